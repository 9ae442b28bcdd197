// One insight, and its marks.

import { send } from "../api.js";
import { ago } from "../format.js";
import { html } from "../html.js";
import { Cited, useSources } from "../memories/sources.js";
import { Action } from "../parts/controls.js";
import { IdLink, Tags } from "../parts/text.js";
import { state, update } from "../store.js";
import { KINDS } from "../words.js";
import { Timeline } from "./timeline.js";

/** An insight that no model wrote is the lesson, then where and when it came up, then a line for each source. */
export function paragraphs({ method, text }) {
  return method === "extractive" ? text.split(/(?<=\[#\w{8}\]\.|\d{4}\.) (?=(?:In|On|First|Then|Seen|Noted|That)\b)/) : [text];
}

/** `was` lets the API refuse a change that was asked for on an out-of-date card. */
export const setMark = (id, mark, was) => send("PUT", `insights/${id}/mark`, { mark, was });

/** `place` is its position in a list, where Undo is offered if a mark takes it out. */
export function InsightCard({ insight, occurrences, place }) {
  const { id, kind, projects, source_memory_ids: ids } = insight;
  const [sourcesButton, sources] = useSources(ids);
  const was = insight.dismissed ? "dismissed" : insight.seen ? "seen" : "unseen";
  const choices = {
    unseen: { seen: "Mark seen", dismissed: "Dismiss" },
    seen: { unseen: "Mark unseen", dismissed: "Dismiss" },
    dismissed: { unseen: "Restore" },
  }[was];
  const action = ([mark, label]) => {
    const run = async () => {
      await setMark(id, mark, was);
      update({ undo: place === undefined ? null : { id, mark, was, place } });
    };
    return html`<${Action} run=${run}>${label}<//>`;
  };
  return html`
    <article class="card insight ${insight.method} ${was}">
      <p class="meta">
        <strong class="kind ${kind}" title=${KINDS[kind].meaning}>${KINDS[kind].one}</strong><${Tags} names=${projects} />
        <time class="end" datetime=${insight.created_at}>${ago(insight.created_at)}</time>
      </p>
      <div class="body"><${Cited} paragraphs=${paragraphs(insight)} ids=${ids} names=${projects} /></div>
      ${kind !== "duplicate" && html`<${Timeline} occurrences=${occurrences.filter((each) => each.insight === id)} />`}
      <div class="meta">
        ${sourcesButton}<span>confidence ${insight.confidence.toFixed(2)}</span>
        <span>${insight.method === "model" ? "written by a model" : "quoted from its sources"}</span><${IdLink} id=${id} />
        ${state.who.may_write && html`<span class="actions end">${Object.entries(choices).map(action)}</span>`}
      </div>
      ${sources}
    </article>`;
}
