// An entity, a line to each neighbour, and beside each a bar for the time in which that fact held.

import { button, fill, h, svg } from "./dom.js";
import { day } from "./format.js";

const DRAWN_AT_FIRST = 12;

export const period = (fact) => (fact.t_invalid ? `${day(fact.t_valid)} – ${day(fact.t_invalid)}` : `since ${day(fact.t_valid)}`);

export function neighbourhood({ entity, neighbours, facts }, asOf, linkTo) {
  const picture = h("div");
  const names = new Map([entity, ...neighbours].map((node) => [node.id, node.name]));

  function draw(shown) {
    const moment = asOf ? Date.parse(asOf) : Date.now();
    const times = shown.flatMap((fact) => [fact.t_valid, fact.t_invalid]).filter(Boolean).map(Date.parse);
    const [first, last] = [Math.min(moment, ...times), Math.max(Date.now(), moment, ...times)];
    // A fact that began a moment ago still needs room for a bar.
    const share = (time) => (last > first ? ((time - first) / (last - first)) * 97 : 0);

    const row = (fact) => {
      const isOutgoing = fact.subject === entity.id;
      const name = names.get(isOutgoing ? fact.object : fact.subject) ?? "?";
      const parts = [h("span.predicate", isOutgoing ? `${fact.predicate} →` : `← ${fact.predicate}`), h("a.node", { href: linkTo(name) }, name)];
      const span = { left: `${share(Date.parse(fact.t_valid))}%`, right: fact.t_invalid ? `${100 - share(Date.parse(fact.t_invalid))}%` : 0 };
      return h(
        fact.valid ? "li" : "li.closed",
        { title: fact.text },
        h("span.edge", parts),
        h("span.period", period(fact), h("span.track", h("i", { style: span }), asOf && h("b", { style: { left: `${share(moment)}%` } }))),
      );
    };
    const line = (fact, index) => svg(fact.valid ? "path" : "path.closed", { d: `M0 ${shown.length / 2}C.55 ${shown.length / 2} .45 ${index + 0.5} 1 ${index + 0.5}` });
    fill(
      picture,
      h(
        "div.fan",
        h("span.node.centre", entity.name),
        h("div.lines", svg("svg", { viewBox: `0 0 1 ${shown.length}`, preserveAspectRatio: "none", "aria-hidden": "true" }, shown.map(line))),
        h("ul", shown.map(row)),
      ),
      shown.length < facts.length && button(`Show all ${facts.length}`, () => draw(facts), "link"),
    );
  }

  if (facts.length) draw(facts.slice(0, DRAWN_AT_FIRST));
  const aliases = entity.aliases.filter((alias) => alias !== entity.name);
  return h(
    "section.card.neighbourhood",
    { "aria-label": "Neighbourhood" },
    h("div.bar", h("h2", entity.name), h("p.meta", h("span", entity.type), h("span.tag", entity.project), aliases.length > 0 && `also ${aliases.join(", ")}`)),
    entity.summary && h("p.stored", entity.summary),
    picture,
  );
}
