// An entity, a line to each neighbour, and beside each a bar for the time in which that fact held.

import { day } from "../format.js";
import { html, useState } from "../html.js";
import { Tags } from "../parts/text.js";

const DRAWN_AT_FIRST = 12;

export const period = (fact) => (fact.t_invalid ? `${day(fact.t_valid)} – ${day(fact.t_invalid)}` : `since ${day(fact.t_valid)}`);

/** None of what is known of the entity holds any more. */
export const isPast = (facts) => facts.length > 0 && facts.every((fact) => !fact.valid);

function Fan({ entity, neighbours, facts, asOf, linkTo }) {
  const moment = asOf ? Date.parse(asOf) : Date.now();
  const times = facts.flatMap((fact) => [fact.t_valid, fact.t_invalid]).filter(Boolean).map(Date.parse);
  const [first, last] = [Math.min(moment, ...times), Math.max(Date.now(), moment, ...times)];
  // A fact that began a moment ago still needs room for a bar.
  const share = (time) => (last > first ? ((time - first) / (last - first)) * 97 : 0);

  function row(fact) {
    const isOutgoing = fact.subject === entity.id;
    const node = [entity, ...neighbours].find(({ id }) => id === (isOutgoing ? fact.object : fact.subject));
    const span = { left: `${share(Date.parse(fact.t_valid))}%`, right: fact.t_invalid ? `${100 - share(Date.parse(fact.t_invalid))}%` : 0 };
    return html`
      <li key=${fact.id} class=${fact.valid ? null : "closed"} title=${fact.text}>
        <span class="edge">
          <span class="predicate">${!isOutgoing && "← "}<bdi>${fact.predicate}</bdi>${isOutgoing && " →"}</span>
          ${node && html`<a class="node" dir="auto" href=${linkTo(node)}>${node.name}</a>`}
        </span>
        <span class="period">
          ${period(fact)}<span class="track"><i style=${span} />${asOf && html`<b style=${{ left: `${share(moment)}%` }} />`}</span>
        </span>
      </li>`;
  }

  const middle = facts.length / 2;
  const line = (fact, index) => html`<path class=${fact.valid ? null : "closed"} d="M0 ${middle}C.55 ${middle} .45 ${index + 0.5} 1 ${index + 0.5}" />`;
  return html`
    <div class="fan">
      <bdi class="node centre">${entity.name}</bdi>
      <div class="lines"><svg viewBox="0 0 1 ${facts.length}" preserveAspectRatio="none" aria-hidden="true">${facts.map(line)}</svg></div>
      <ul>${facts.map(row)}</ul>
    </div>`;
}

export function Neighbourhood({ facts, ...rest }) {
  const [showsAll, setShowsAll] = useState(false);
  const shown = showsAll ? facts : facts.slice(0, DRAWN_AT_FIRST);
  const { name, type, project, aliases, summary } = rest.entity;
  const others = aliases.filter((alias) => alias !== name);
  return html`
    <section class="card neighbourhood" aria-label="Neighbourhood">
      <div class="bar">
        <h2 dir="auto">${name}</h2>${isPast(facts) && html`<span class="outcome parked">outdated</span>`}
        <p class="meta"><span>${type}</span><${Tags} names=${[project]} />${others.length > 0 && html`also <${Tags} names=${others} />`}</p>
      </div>
      ${summary && html`<p class="stored written">${summary}</p>`}
      ${shown.length > 0 && html`<${Fan} ...${rest} facts=${shown} />`}
      ${shown.length < facts.length && html`<button class="link" onClick=${() => setShowsAll(true)}>Show all ${facts.length}</button>`}
    </section>`;
}
