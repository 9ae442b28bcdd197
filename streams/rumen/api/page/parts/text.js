// Text, with its commands, ids and quotations set apart.

import { linkHere } from "../address.js";
import { shortId } from "../format.js";
import { html, useState } from "../html.js";

export const CITATION = /\s*\[#([0-9a-f]{8})\]/g;
const QUOTATION = /(?<=“)(?:[^“”]|“[^“”]*”)+(?=”)/;
const ID = /(?<!webhook )\b([0-9a-f]{8}(?:-[0-9a-f-]{27})?)\b/;
const EXCERPT_CHARACTERS = 700;

/** Splits by a pattern that has one group, and draws the matches and the rest each in their own way. */
export const marked = (text, pattern, match, rest = (part) => part) =>
  text.split(pattern).map((part, index) => (index % 2 ? match(part) : rest(part)));

export const IdLink = ({ id }) => html`<a class="id" href=${linkHere({ id })} title="What Rumen did with it">${shortId(id)}</a>`;

/** For Rumen's own messages, in which `backticks` mark commands. */
export const prose = (text, rest) => marked(text, /`([^`]*)`/, (part) => html`<code>${part}</code>`, rest);

/** A reason, in which ids are links. */
export const reason = (text) => prose(text, (part) => marked(part, ID, (id) => html`<${IdLink} id=${id} />`));

export const uncited = (text) => text.replace(CITATION, "");

/** Each quotation and name keeps its own writing direction, and leaves that of the sentence alone. */
export function isolated(text, names = []) {
  const foreign = names.filter((name) => /[^ -~]/.test(name)).sort((one, other) => other.length - one.length);
  const patterns = [QUOTATION.source, ...foreign.map((name) => name.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"))];
  return marked(text, new RegExp(`(${patterns.join("|")})`), (part) => html`<bdi>${part}</bdi>`);
}

export function Tags({ names, most = 4 }) {
  const tags = names.slice(0, most).map((name) => html`<bdi class="tag">${name}</bdi>`);
  return [tags, names.length > most && html`<span>+${names.length - most}</span>`];
}

/** Stored text. A long one is cut short until the reader asks for the rest. */
export function Excerpt({ text }) {
  const [isWhole, setWhole] = useState(false);
  const isCut = !isWhole && text.length > EXCERPT_CHARACTERS * 1.2;
  return html`
    <p class="stored written">${isCut ? `${text.slice(0, EXCERPT_CHARACTERS)}…` : text}</p>
    ${isCut && html`<button type="button" class="link" onClick=${() => setWhole(true)}>Show all</button>`}`;
}
