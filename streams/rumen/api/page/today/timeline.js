// Where and when an insight came up: a line for each project, and a dot for each day.

import { count, day } from "../format.js";
import { total } from "../health.js";
import { html } from "../html.js";

const MOST_LINES = 6;

/** `occurrences` are oldest first. */
export function Timeline({ occurrences }) {
  if (occurrences.length < 2) return null;
  const projects = [...new Set(occurrences.map((each) => each.project))];
  const named = projects.length > MOST_LINES ? projects.slice(0, MOST_LINES - 1) : projects;
  const lines = named.map((name) => [name, occurrences.filter((each) => each.project === name)]);
  if (named !== projects) lines.push([`${projects.length - named.length} others`, occurrences.filter((each) => !named.includes(each.project))]);

  const [first, last] = [occurrences[0], occurrences.at(-1)].map((each) => Date.parse(each.day));
  const dot = (each) => html`
    <i style=${{ left: `${last > first ? (100 * (Date.parse(each.day) - first)) / (last - first) : 0}%` }}
      class=${each.count > 1 ? "several" : null} title="${day(each.day)}: ${count(each.count, "memory", "memories")}" />`;
  const told = lines.map(([name, days]) => `${name}, ${count(total(days), "time")} from ${day(days[0].day)}`);
  return html`
    <div class="timeline" role="img" aria-label="Where and when it came up: ${told.join("; ")}">
      ${lines.map(([name, days]) => html`<bdi>${name}</bdi><span class="line">${days.map(dot)}</span>`)}
      <span class="ends"><span>${day(first)}</span>${last > first && html`<span>${day(last)}</span>`}</span>
    </div>`;
}
