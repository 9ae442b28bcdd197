// Whatever has an id: its text, and what each stage did with it. It opens over the view, which keeps its place.

import { adjust } from "../address.js";
import { get } from "../api.js";
import { day, shortId } from "../format.js";
import { html } from "../html.js";
import { Dialog, loaded } from "../parts/controls.js";
import { Excerpt, Tags, reason } from "../parts/text.js";
import { useRead } from "../store.js";
import { InsightCard } from "../today/insight.js";
import { capitalised, nameOf } from "../words.js";
import { MemoryCard } from "./memories.js";
import { useSources } from "./sources.js";

const OUTCOMES = { parked: "on hold" };

export const Step = ({ outcome, title, why, children }) => html`
  <li>
    <span class="outcome ${outcome}">${OUTCOMES[outcome] ?? outcome}</span>
    <p><strong>${title}</strong>${reason(why)}</p>
    ${children}
  </li>`;

function Other({ item }) {
  const [button, sources] = useSources(item.sources);
  return html`
    <article class="card">
      <p class="meta"><${Tags} names=${item.projects} /><span class="end">${day(item.created_at)}</span></p>
      <${Excerpt} text=${item.text} />${button}${sources}
    </article>`;
}

async function look(id) {
  const ifThere = (path) => get(`${path}/${encodeURIComponent(id)}`).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
  const [item, steps] = await Promise.all([ifThere("memory/items"), ifThere("why")]);
  return { item, steps, page: item?.kind === "insight" && (await get("insights", { id: item.id })) };
}

function subject({ item, steps, page }) {
  if (page?.insights?.length) return html`<${InsightCard} key=${item.id} insight=${page.insights[0]} occurrences=${page.occurrences} />`;
  if (item?.kind === "memory") return html`<${MemoryCard} key=${item.id} memory=${item} />`;
  if (item) return html`<${Other} key=${item.id} item=${item} />`;
  return html`<p>${steps ? "It has no text to show. It may be forgotten, replaced or private." : "Nothing in this space has this id."}</p>`;
}

export function Trail({ id }) {
  const read = useRead(["trail", id], () => look(id));
  const step = (each) => html`<${Step} outcome=${each.outcome} title=${nameOf(each.stage)} why=${each.reason} />`;
  return html`
    <${Dialog} title="${capitalised(read.data?.item?.kind ?? "item")} ${shortId(id)}" close=${() => adjust({ id: null })}>
      ${loaded(read, (found) => html`
        ${subject(found)}
        ${found.steps && html`<section aria-label="Trail"><h3>What Rumen did with it</h3><ol class="rows">${found.steps.map(step)}</ol></section>`}`)}
    <//>`;
}
