// Search: hits with their sources, under a picture of the entity if the query names one.

import { linkTo } from "../address.js";
import { MOST_LISTED, get } from "../api.js";
import { count, day } from "../format.js";
import { html, useLayoutEffect, useRef, useState } from "../html.js";
import { MemoryActions } from "../memories/editing.js";
import { useProjects } from "../memories/memories.js";
import { Cited, useSources } from "../memories/sources.js";
import { Empty, Field, ProjectChoice, Section, loaded, more } from "../parts/controls.js";
import { IdLink, Tags, prose } from "../parts/text.js";
import { lengthOf, useRead } from "../store.js";
import { capitalised } from "../words.js";
import { Neighbourhood, isPast, period } from "./neighbourhood.js";

const FOUND = { 1: "found by name", 2: "found in the index", 3: "found in a vault" };
const KINDS = { entity: "Name", turn: "Message" };
const ABOUT =
  "Search covers memories, insights, conversations, facts and vault notes. A name alone, such as a person or a tool, also draws what is known of it.";

function endOfDay(date) {
  const moment = new Date(`${date}T23:59:59.999`);
  if (!(moment.getUTCFullYear() <= 9999)) throw new Error("“As of” needs a date with a year of four digits.");
  return moment.toISOString();
}

async function find({ q, project, as_of: date }, limit) {
  const as_of = date && endOfDay(date);
  const [found, around] = await Promise.all([
    // Any site can link here, so a search from the page reinforces nothing.
    get("memory/search", { q, project, as_of, limit, log: false }),
    get("memory/entity", { name: q, project, as_of }),
  ]);
  const results = found.results.map((hit) => (hit.id === around?.entity.id && isPast(around.facts) ? { ...hit, outdated: true } : hit));
  return { ...found, results, around, asOf: as_of, limit };
}

function Hit({ hit }) {
  const [sourcesButton, sources] = useSources(hit.sources.filter((id) => id !== hit.id));
  const [wholeButton, whole] = useSources(hit.truncated ? [hit.id] : [], "Whole text");
  return html`
    <article class="card hit ${hit.outdated ? "outdated" : ""}">
      <p class="meta">
        <strong>${KINDS[hit.kind] ?? capitalised(hit.kind)}</strong>${hit.outdated && html`<span class="outcome parked">outdated</span>`}
        <${Tags} names=${hit.projects.filter(Boolean)} />
        <span class="end">${hit.t_valid ? period(hit) : day(hit.created_at)}</span>
      </p>
      ${["insight", "doctrine"].includes(hit.kind)
        ? html`<${Cited} paragraphs=${[hit.text]} ids=${hit.sources} names=${hit.projects} />`
        : html`<p class="stored written">${hit.text}</p>`}
      ${hit.facts.map((fact) => html`<p class="none">Fact: <bdi>${fact.text}</bdi></p>`)}
      <div class="meta">
        ${wholeButton}${sourcesButton}<span>${FOUND[hit.tier]}, score ${hit.score.toFixed(2)}</span>
        ${hit.kind !== "entity" && html`<${IdLink} id=${hit.id} />`}${hit.path && html`<code>${hit.path}</code>`}
        ${hit.kind === "memory" && html`<${MemoryActions} id=${hit.id} />`}
      </div>
      ${whole}${sources}
    </article>`;
}

function Results({ query }) {
  const key = ["search", query];
  const [length, showMore] = lengthOf(key);
  const read = useRead(key, () => find(query, Math.min(length, MOST_LISTED)));
  const linkToNode = ({ name, project }) => linkTo("search", { ...query, q: name, project });

  function list(hits, limit) {
    const isFull = hits.length === limit;
    const cards = hits.map((hit) => html`<${Hit} key=${hit.id} hit=${hit} />`);
    return html`
      <${Section} title=${isFull ? `The best ${limit} results` : count(hits.length, "result")}>
        <div class="cards">${[...cards, isFull && limit < MOST_LISTED && more(limit, showMore)]}</div>
        ${isFull && limit === MOST_LISTED && html`<p class="none">To see others, add words or choose a project.</p>`}
      <//>`;
  }

  return loaded(read, ({ results, notice, around, asOf, limit }) => html`
    ${notice && html`<p class="notice">${prose(notice)}</p>`}
    ${around && html`<${Neighbourhood} key=${around.entity.id} ...${around} asOf=${asOf} linkTo=${linkToNode} />`}
    ${results.length
      ? list(results, limit)
      : html`<${Empty} title="Nothing found" next="Rumen leaves out what is off topic. Try other words, or clear the project and the date." />`}`);
}

export function Search({ params: { q = "", project = "", as_of = "" } }) {
  const query = { q, project: project.trim(), as_of };
  const [typed, setTyped] = useState(query);
  const words = useRef();
  useLayoutEffect(() => setTyped(query), [q, project, as_of]);
  useLayoutEffect(() => words.current.focus({ preventScroll: true }), []);
  const type = (name) => (event) => setTyped({ ...typed, [name]: event.target.value });
  const submit = (event) => (event.preventDefault(), (location.hash = linkTo("search", typed)));
  return html`
    <div class="title"><h1>Search</h1></div>
    <form class="search" role="search" onSubmit=${submit}>
      <${Field} label="Words or a name">
        <input ref=${words} type="search" dir="auto" required maxlength="2000" value=${typed.q} onInput=${type("q")} />
      <//>
      <${ProjectChoice} names=${useProjects()} value=${typed.project} choose=${(name) => setTyped({ ...typed, project: name })} />
      <${Field} label="As of"><input type="date" max="9999-12-30" value=${typed.as_of} onInput=${type("as_of")} /><//>
      <button class="primary">Search</button>
    </form>
    <div class="results">${q.trim() ? html`<${Results} query=${query} />` : html`<${Empty} title="Ask in your own words" next=${ABOUT} />`}</div>`;
}
