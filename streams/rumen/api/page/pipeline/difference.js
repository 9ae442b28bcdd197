// Two texts as one, with the words that go struck out and those that come marked.

import { html } from "../html.js";

/** Runs of `[tag, text]`, by the longest common subsequence of words. */
function compare(before, after) {
  const [old, fresh] = [before, after].map((text) => text.match(/\S+/g) ?? []);
  const common = Array.from({ length: old.length + 1 }, () => new Uint16Array(fresh.length + 1));
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = fresh.length - 1; j >= 0; j--) {
      common[i][j] = old[i] === fresh[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const runs = [];
  const add = (tag, word) => (runs.at(-1)?.[0] === tag ? (runs.at(-1)[1] += ` ${word}`) : runs.push([tag, word]));
  for (let [i, j] = [0, 0]; i < old.length || j < fresh.length; ) {
    if (old[i] === fresh[j]) add("span", old[i++]), j++;
    else if (i < old.length && (j === fresh.length || common[i + 1][j] >= common[i][j + 1])) add("del", old[i++]);
    else add("ins", fresh[j++]);
  }
  return runs;
}

export const Difference = ({ before, after }) => html`
  <p class="stored difference" dir="auto">${compare(before, after).map(([tag, text]) => html`<${tag}>${text}<//>${" "}`)}</p>`;
