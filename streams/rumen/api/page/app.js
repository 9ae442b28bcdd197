// Signs in, and shows the view that the address names.

import { confinedTo, isSignedIn, rest, signIn } from "./api.js";
import { action, field, fill, h, prose } from "./dom.js";
import { pipeline } from "./pipeline.js";
import { search } from "./search.js";
import { look } from "./status.js";
import { today } from "./today.js";

const VIEWS = new Map(Object.entries({ today, search, pipeline }));
const STATUS_MS = 30_000;

const main = document.querySelector("main");
let leaving = new AbortController();
let shownOn;

async function show(event) {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token !== null) {
    history.replaceState(null, "", "#/today");
    await signIn(token);
  }
  leaving.abort();
  leaving = new AbortController();
  shownOn = new Date().toDateString();
  if (!isSignedIn()) return fill(main, signInForm());
  const [, path, query] = location.hash.match(/^#?\/?(\w*)\??(.*)$/);
  const isOperator = confinedTo() === null;
  const name = VIEWS.has(path) && (isOperator || path !== "pipeline") ? path : "today";
  document.querySelector('nav a[href="#/pipeline"]').hidden = !isOperator;
  document.getElementById("health").hidden ||= !isOperator;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.textContent} · Rumen`;
  }
  fill(main, VIEWS.get(name)(new URLSearchParams(query), leaving.signal));
  if (event) scrollTo(0, 0);
  (main.querySelector("[data-focus]") ?? (event && main))?.focus();
  if (isOperator && name !== "pipeline") keepLooking(leaving.signal);
}

async function keepLooking(signal) {
  while (!signal.aborted) await rest(await look(signal).then(() => STATUS_MS, () => STATUS_MS / 10));
}

function signInForm() {
  const token = h("input", { type: "password", required: true, autocomplete: "off" });
  const submit = action(async () => {
    if (!(await signIn(token.value.trim()))) throw new Error("That token was refused, or Rumen does not answer.");
    show();
  });
  document.getElementById("health").hidden = true;
  return h(
    "form.card.sign-in",
    { onsubmit: submit },
    h("h1", "Sign in"),
    h("p", prose("Open the link that `rumen up` prints, or paste a token: your space's, or the `RUMEN_API_TOKEN` from `rumen env`.")),
    field("Token", token),
    h("button.primary", "Sign in"),
  );
}

addEventListener("hashchange", show);
addEventListener("signedout", show);
// A tab that was left open overnight starts the day afresh.
addEventListener("visibilitychange", () => document.hidden || shownOn === new Date().toDateString() || show());
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, textarea, select, dialog")) return;
  event.preventDefault();
  if (location.hash.startsWith("#/search")) main.querySelector("input")?.focus();
  else location.hash = "#/search";
});
show();
