// Memories: what the store holds, newest first, and why Rumen skipped any of it.

import { adjust, linkHere } from "../address.js";
import { get, getPages } from "../api.js";
import { ago } from "../format.js";
import { html } from "../html.js";
import { Choice, Empty, ProjectChoice, Section, loaded, more } from "../parts/controls.js";
import { Excerpt, IdLink, Tags, reason } from "../parts/text.js";
import { lengthOf, state, useRead } from "../store.js";
import { MemoryActions, NewMemory, typeName } from "./editing.js";

const SHOWN = [["", "All"], ["true", "Skipped"]];

export const useProjects = () => useRead(["projects"], () => get("memory/projects")).data;

export const MemoryCard = ({ memory }) => html`
  <article class="card memory">
    <p class="meta">
      <${Tags} names=${memory.projects} /><span>${typeName(memory.source_type ?? "")}</span>
      <time class="end" datetime=${memory.created_at}>${ago(memory.created_at)}</time>
    </p>
    <${Excerpt} text=${memory.text} />
    ${memory.skipped && html`<p class="meta"><span class="outcome parked">skipped</span><span>${reason(memory.skipped)}</span></p>`}
    <div class="meta">
      <${IdLink} id=${memory.id} />${memory.truncated && html`<a href=${linkHere({ id: memory.id })}>Whole text</a>`}
      <${MemoryActions} id=${memory.id} />
    </div>
  </article>`;

export function Memories({ params: { project, skipped } }) {
  const key = ["memories", project, skipped];
  const [length, showMore] = lengthOf(key);
  const read = useRead(key, () => getPages("memory/items", { project, skipped: skipped && true }, "memories", length));
  const projects = useProjects();

  function list(pages) {
    const memories = pages.flatMap((page) => page.memories);
    if (!memories.length && (project || skipped)) return html`<${Empty} title="None here" next="No memory fits these filters." />`;
    if (!memories.length) return html`<${Empty} title="No memories yet" next="Add one here, or many with \`rumen import FILE\`." />`;
    const cards = memories.map((memory) => html`<${MemoryCard} key=${memory.id} memory=${memory} />`);
    return html`<div class="cards">${[...cards, pages.at(-1).next && more(cards.length, showMore, "Show older")]}</div>`;
  }

  const controls = html`
    <${ProjectChoice} names=${projects} value=${project} choose=${(name) => adjust({ project: name })} />
    <${Choice} label="Show" value=${skipped} options=${SHOWN} choose=${(value) => adjust({ skipped: value })} />`;
  return html`
    <div class="title"><h1>Memories</h1><p>Private and forgotten ones are not listed, and secrets are masked.</p></div>
    <div class="split reversed">
      ${state.who.may_write && html`<${Section} title="Add"><${NewMemory} projects=${projects} project=${project} /><//>`}
      <${Section} title="Newest first" controls=${controls}>${loaded(read, list)}<//>
    </div>`;
}
