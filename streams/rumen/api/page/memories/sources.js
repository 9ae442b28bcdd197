// Citations, and the sources that they open in place.

import { getEach } from "../api.js";
import { count, day } from "../format.js";
import { html, useState } from "../html.js";
import { loaded, more } from "../parts/controls.js";
import { CITATION, Excerpt, IdLink, Tags, isolated, marked } from "../parts/text.js";
import { lengthOf, useRead } from "../store.js";
import { MemoryActions } from "./editing.js";

const AT_ONCE = 10;

function Source({ id, source }) {
  if (!source) return html`<div class="source"><p class="meta"><${IdLink} id=${id} />It has been forgotten or made private.</p></div>`;
  return html`
    <div class="source">
      <${Excerpt} text=${source.text} />
      <div class="meta">
        <${Tags} names=${[source.project]} /><span>${source.kind} · ${day(source.created_at)}</span><${IdLink} id=${id} />
        ${source.kind === "memory" && html`<${MemoryActions} id=${id} />`}
      </div>
    </div>`;
}

export function Sources({ ids }) {
  const key = ["sources", ...ids];
  const [length, showMore] = lengthOf(key, AT_ONCE);
  const read = useRead(key, async () => {
    const asked = ids.slice(0, length);
    const found = await getEach("memory/sources", asked);
    return asked.map((id) => ({ id, source: found.find((each) => each.id === id) }));
  });
  return loaded(read, (sources) => html`
    <div class="stack sources">
      ${[...sources.map((each) => html`<${Source} key=${each.id} ...${each} />`), sources.length < ids.length && more(sources.length, showMore)]}
    </div>`);
}

/** A button that shows the sources, and the sources while it is pressed. */
export function useSources(ids, label = count(ids.length, "source")) {
  const [isOpen, setOpen] = useState(false);
  if (!ids.length) return [];
  const button = html`<button type="button" class="link" aria-expanded=${isOpen} onClick=${() => setOpen(!isOpen)}>${label}</button>`;
  return [button, isOpen && html`<${Sources} ids=${ids} />`];
}

/** Paragraphs in which each citation of one of `ids` is a button. `names` are the projects that they may name. */
export function Cited({ paragraphs, ids, names }) {
  const [open, setOpen] = useState([]);
  const citedIn = (text) => [...text.matchAll(CITATION)].map(([, digits]) => ids.find((id) => id.startsWith(digits))).filter(Boolean);
  const numbered = [...new Set(paragraphs.flatMap(citedIn))];

  return paragraphs.map((text, place) => {
    const isOpen = (id) => open.includes(`${place} ${id}`);
    const toggle = (id) => setOpen(isOpen(id) ? open.filter((each) => each !== `${place} ${id}`) : [...open, `${place} ${id}`]);
    const citation = (digits) => {
      const index = numbered.findIndex((id) => id.startsWith(digits));
      if (index < 0) return ` [#${digits}]`;
      return html`
        <button type="button" class="citation" aria-label="Source ${index + 1}" aria-expanded=${isOpen(numbered[index])}
          onClick=${() => toggle(numbered[index])}>${index + 1}</button>`;
    };
    return html`
      <div class="cited">
        <p class="stored" dir="auto">${marked(text, CITATION, citation, (part) => isolated(part, names))}</p>
        ${[...new Set(citedIn(text))].filter(isOpen).map((id) => html`<${Sources} key=${id} ids=${[id]} />`)}
      </div>`;
  });
}
