// Signing in and out.

import { request } from "./api.js";
import { html, useState } from "./html.js";
import { Field, Form, notify } from "./parts/controls.js";
import { prose } from "./parts/text.js";
import { dropDrafts, state, update } from "./store.js";

const TOKEN = "rumen-token";
const REFUSED = "This token was refused. Run `rumen up` for a fresh link.";

/** Keeps the token only if it works, so that a link from elsewhere cannot sign the reader out. */
async function signIn(token) {
  if (!/^[!-~]+$/.test(token)) throw new Error(REFUSED);
  const response = await request("whoami", { token }).catch((error) => {
    throw error.passing ? error : new Error(REFUSED);
  });
  const who = { ...(await response.json()), token };
  localStorage.setItem(TOKEN, token);
  if (state.who && state.who.token !== token) location.reload(); // Nothing of another token's may stay on screen.
  else update({ who, refusal: null });
}

export function signOut(refusal = null) {
  localStorage.removeItem(TOKEN);
  if (!refusal) dropDrafts();
  update({ who: null, refusal, undo: null, replay: null, toast: null });
}

const tokenIn = (link) => new URLSearchParams(link.split("#")[1]).get("token");

/** With the token in the address, or else the one that the browser has kept. */
export async function openSession() {
  const [linked, kept] = [tokenIn(location.hash), localStorage.getItem(TOKEN)];
  if (linked !== null) history.replaceState(null, "", "#/today");
  let refusal = null;
  for (const token of new Set([linked, !state.who && kept].filter(Boolean))) {
    try {
      await signIn(token);
      break;
    } catch (error) {
      refusal = error.message;
    }
  }
  if (!state.who) update({ who: null, refusal });
  else if (refusal) notify(`${refusal} You are still signed in with the earlier one.`, { lasting: true });
}

addEventListener("refused", () => signOut(REFUSED));

export function SignIn() {
  const [typed, setTyped] = useState("");
  const submit = () => (update({ refusal: null }), signIn(tokenIn(typed.trim()) ?? typed.trim()));
  return html`
    <${Form} class="card sign-in" submit=${submit}>
      <h1>Sign in</h1>
      <p>${prose("Open or paste the link that `rumen up` prints. A space's token works too.")}</p>
      <${Field} label="Link or token">
        <input type="password" required autocomplete="off" value=${typed} onInput=${(event) => setTyped(event.target.value)} />
      <//>
      <button class="primary">Sign in</button>
      ${state.refusal && html`<p class="problem" role="alert">${prose(state.refusal)}</p>`}
    <//>`;
}
