// Citations, and the sources that they open in place.

import { confinedTo, get, watch } from "./api.js";
import { action, button, fill, h, route } from "./dom.js";
import { count, day } from "./format.js";

const CITATION = /\s*\[#([0-9a-f]{8})\]/;
const AT_ONCE = 10;

export const trailLink = (id) =>
  h(...(confinedTo() ? ["span.id"] : ["a.id", { href: route("pipeline", { id }), title: "Show its trail" }]), `#${id.slice(0, 8)}`);

/** Long text is cut short until the reader asks for the rest. */
export function excerpt(text, render = (part) => h("p.stored", part), most = 700) {
  if (text.length <= most * 1.2) return render(text);
  const place = h("div");
  return fill(place, render(`${text.slice(0, most)}…`), button("Show all", () => fill(place, render(text)), "link"));
}

function sourceCard(id, source) {
  if (!source) return h("div.source", h("p.meta", trailLink(id), "It has been forgotten or made private."));
  const about = [h("span.tag", source.project), h("span", `${source.kind} · ${day(source.created_at)}`), trailLink(id)];
  return h("div.source", h("p.meta", about), excerpt(source.text));
}

export async function sourceCards(ids) {
  const [first, others] = [ids.slice(0, AT_ONCE), ids.slice(AT_ONCE)];
  const found = first.length ? await get("memory/sources", { id: first }) : [];
  const more = h("div.stack");
  if (others.length) fill(more, button(`Show more (${others.length})`, async () => fill(more, await sourceCards(others)), "link"));
  const cards = fill(h("div.stack"), first.map((id) => sourceCard(id, found.find((source) => source.id === id))), more);
  const stands = async () => JSON.stringify(await get("memory/sources", { id: first })) === JSON.stringify(found);
  if (found.length) watch(cards, stands, async () => cards.replaceWith(await sourceCards(ids)));
  return cards;
}

function opener(selector, label, ids, place, attributes = {}) {
  let opened = null;
  const toggle = async () => {
    if (opened) opened.remove();
    opened = opened ? null : place.appendChild(h("div.stack", await sourceCards(ids)));
    control.ariaExpanded = String(Boolean(opened));
  };
  const control = h(selector, { type: "button", "aria-expanded": "false", onclick: action(toggle), ...attributes }, label);
  return control;
}

export const sourcesButton = (ids, place, label = count(ids.length, "source")) => ids.length > 0 && opener("button.link", label, ids, place);

/** Paragraphs in which each citation of one of `ids` is a button. */
export function cited(paragraphs, ids) {
  const numbers = new Map();
  return [paragraphs].flat().map((text) => {
    const place = h("div.stack");
    const parts = text.split(CITATION).map((part, index) => {
      if (index % 2 === 0) return part;
      const id = ids.find((each) => each.startsWith(part));
      if (!id) return ` [#${part}]`;
      if (!numbers.has(id)) numbers.set(id, String(numbers.size + 1));
      return opener("button.citation", numbers.get(id), [id], place, { "aria-label": `Source ${numbers.get(id)}` });
    });
    return h("div.cited", h("p.stored", parts), place);
  });
}

export const uncited = (text) => text.replaceAll(new RegExp(CITATION, "g"), "");
