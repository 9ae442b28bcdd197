// The list of insights: lessons first, and the newest first within each kind.

import { adjust } from "../address.js";
import { get, getPages } from "../api.js";
import { number } from "../format.js";
import { total } from "../health.js";
import { html } from "../html.js";
import { Action, Choice, Empty, ProjectChoice, Section, loaded, more } from "../parts/controls.js";
import { lengthOf, state, update, useRead } from "../store.js";
import { KINDS } from "../words.js";
import { InsightCard, setMark } from "./insight.js";

const MARKS = { "": "All", unseen: "Unseen", dismissed: "Dismissed" };

export const useCounts = (project) => useRead(["counts", project || null], () => get("insights/counts", { project })).data;

/** As the list is filtered: with no mark, all but the dismissed. */
export const countOf = (counts, kind, mark) =>
  total(counts.filter((each) => (!kind || each.kind === kind) && (mark ? each.mark === mark : each.mark !== "dismissed")));

/** One more than `length`, if there are that many. */
async function fetchInsights({ kind, ...filter }, length) {
  const found = { insights: [], occurrences: [] };
  for (const each of kind ? [kind] : Object.keys(KINDS)) {
    for (const page of await getPages("insights", { ...filter, kind: each }, "insights", length + 1 - found.insights.length)) {
      // One may change its kind between two requests.
      found.insights.push(...page.insights.filter(({ id }) => !found.insights.some((other) => other.id === id)));
      found.occurrences.push(...page.occurrences);
    }
  }
  return { ...found, length };
}

function Undo({ undo: { id, mark, was } }) {
  const done = mark === "dismissed" ? "Dismissed, with any that are like it." : was === "dismissed" ? "Restored." : `Marked ${mark}.`;
  const run = async () => (await setMark(id, was, mark), update({ undo: null }));
  return html`<p class="undo"><span role="status">${done}</span><${Action} kind="link" focus run=${run}>Undo<//></p>`;
}

function Nothing({ isFiltered }) {
  if (isFiltered) return html`<${Empty} title="None here" next="No insight fits these filters." />`;
  const next = "They come when a memory connects with an earlier one. Add some under Memories, or with `rumen import FILE`.";
  return html`<${Empty} title="No insights yet" next=${next} />`;
}

export function Insights({ params }) {
  const known = (name, choices) => (Object.hasOwn(choices, params[name]) ? params[name] : "");
  const filter = { project: params.project ?? "", kind: known("kind", KINDS), mark: known("mark", MARKS) };
  const key = ["insights", filter];
  const [length, showMore] = lengthOf(key);
  const read = useRead(key, () => fetchInsights(filter, length));
  const counts = useCounts(filter.project);
  const projects = useRead(["insight projects"], () => get("insights/projects")).data;

  function list({ insights, occurrences, length }) {
    const card = (insight, place) => html`<${InsightCard} key=${insight.id} ...${{ insight, occurrences, place }} />`;
    const [cards, { undo }] = [insights.slice(0, length).map(card), state];
    if (undo && !insights.some(({ id }) => id === undo.id)) cards.splice(undo.place, 0, html`<${Undo} key="undo ${undo.id}" undo=${undo} />`);
    const isFiltered = Object.values(filter).some(Boolean) || counts?.length > 0;
    if (!insights.length) cards.push(html`<${Nothing} key="nothing" isFiltered=${isFiltered} />`);
    if (insights.length > length) cards.push(more(length, showMore));
    return html`<div class="cards">${cards}</div>`;
  }

  const chip = ([kind, { many, meaning }]) => html`
    <button aria-pressed=${kind === filter.kind} title=${meaning} onClick=${() => adjust({ kind })}>
      ${many} <span>${counts && number(countOf(counts, kind, filter.mark))}</span>
    </button>`;
  const controls = html`
    <${ProjectChoice} names=${projects} value=${filter.project} choose=${(project) => adjust({ project })} />
    <${Choice} label="Show" value=${filter.mark} options=${Object.entries(MARKS)} choose=${(mark) => adjust({ mark })} />`;
  return html`
    <${Section} title="Insights" controls=${controls}>
      <div class="chips" role="group" aria-label="Kind">${[["", { many: "All" }], ...Object.entries(KINDS)].map(chip)}</div>
      ${loaded(read, list)}
    <//>`;
}
