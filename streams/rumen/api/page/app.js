// The frame around every view, and the page's start.

import { chooseSpace, linkBack, linkTo, readAddress, restoreScroll } from "./address.js";
import { keepReading, wholeStore } from "./api.js";
import { keepFocusNear } from "./focus.js";
import { Notices, healthOf, useStatus } from "./health.js";
import { html, render, useLayoutEffect, useRef } from "./html.js";
import { Memories } from "./memories/memories.js";
import { Trail } from "./memories/trail.js";
import { Choice, Disconnected, Toast } from "./parts/controls.js";
import { Pipeline } from "./pipeline/pipeline.js";
import { Search } from "./search/search.js";
import { SignIn, openSession, signOut } from "./session.js";
import { chosenSpace, drawWith, state, useRead } from "./store.js";
import { DoctrineDialog } from "./today/doctrine.js";
import { Today } from "./today/today.js";

const VIEWS = [
  { name: "today", title: "Today", View: Today },
  { name: "memories", title: "Memories", View: Memories },
  { name: "search", title: "Search", View: Search },
  { name: "pipeline", title: "Pipeline", View: Pipeline, isOperators: true },
];
const SPACES_SECONDS = 30;

const Brand = () => html`<a class="brand" href=${linkTo("today")}><img src="page/icon.svg" alt="" width="26" height="26" />Rumen</a>`;

function Space() {
  const { operator, space } = state.who;
  const { data = [] } = useRead(operator && ["spaces"], () => wholeStore.get("spaces/names"), SPACES_SECONDS);
  if (!operator) return html`<bdi class="tag" title="Your space">${space}</bdi>`;
  const names = [...new Set([space, ...data, chosenSpace() ?? space])];
  const choose = (name) => chooseSpace(name === space ? "" : name);
  return names.length > 1 && html`
    <${Choice} label="Space" value=${chosenSpace() ?? space} options=${names.map((name) => [name, name])} choose=${choose} />`;
}

function SignedIn() {
  const { view, params } = state.place;
  const views = VIEWS.filter((each) => state.who.operator || !each.isOperators);
  const { name, title, View } = views.find((each) => each.name === view) ?? views[0];
  const status = useStatus(name === "pipeline");
  const health = healthOf(status);
  const [main, shown] = [useRef(), useRef(name)];
  useLayoutEffect(() => {
    document.title = `${title} · Rumen`;
    if (shown.current !== name && !main.current.contains(document.activeElement)) main.current.focus({ preventScroll: true });
    shown.current = name;
  }, [name]);
  useLayoutEffect(restoreScroll);

  const link = (each) => html`<a href=${linkBack(each.name)} aria-current=${each.name === name ? "page" : null}>${each.title}</a>`;
  const dialog = params.id ? html`<${Trail} id=${params.id} />` : params.doctrine && html`<${DoctrineDialog} id=${params.doctrine} />`;
  return html`
    <header class="masthead">
      <div class="column">
        <${Brand} />
        <nav aria-label="Views">${views.map(link)}</nav>
        <div class="standing">
          <${Space} />
          <span id="health" class="health ${health.level}" role="status">${health.summary}</span>
        </div>
      </div>
      ${!dialog && html`<${Disconnected} />`}
    </header>
    <main class="column" tabindex="-1" ref=${main}>
      <${Notices} health=${health} all=${name === "pipeline"} />
      <${View} key=${`${name} ${chosenSpace()}`} params=${params} status=${status} />
      ${dialog || html`<${Toast} />`}
    </main>
    <footer class="column"><button class="link" onClick=${() => signOut()}>Sign out</button></footer>`;
}

function App() {
  if (state.who) return html`<${SignedIn} />`;
  return html`
    <header class="masthead"><div class="column"><${Brand} /></div></header>
    <main class="column">${state.who === null && html`<${SignIn} />`}</main>`;
}

function onAddress() {
  if (location.hash.startsWith("#token=") || state.who === undefined) openSession();
  readAddress();
}

const root = document.getElementById("app");
history.scrollRestoration = "manual";
drawWith(() => render(html`<${App} />`, root));
keepFocusNear(root);
keepReading();
addEventListener("hashchange", onAddress);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, textarea, select, dialog")) return;
  event.preventDefault();
  if (state.place.view === "search") document.querySelector("input[type=search]")?.focus();
  else location.hash = linkBack("search");
});
onAddress();
