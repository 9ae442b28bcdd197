// Spend against the day's budget, and the last two weeks' calls by what they were for.

import { wholeStore } from "../api.js";
import { day, dollars, number } from "../format.js";
import { html } from "../html.js";
import { Section, loaded } from "../parts/controls.js";
import { useRead } from "../store.js";
import { nameOf } from "../words.js";
import { Plot, colour } from "./charts.js";

const DAYS = 14;

const sum = (rows, name) => rows.reduce((total, row) => total + row[name], 0);

/** Work can wait before the bar is full: a call must fit at its worst-case cost, and imports get only half. */
function Meter({ label, used, cap, format, holdsUp }) {
  const note = used >= cap ? "Used up" : holdsUp && "Too little is left for the work that waits";
  return html`
    <div class="meter ${note ? "warn" : ""}">
      <p>${label}<span><strong>${format(used)}</strong> of ${format(cap)}</span></p>
      <span class="track"><i style=${{ width: `${used ? Math.min(100, (100 * used) / cap) : 0}%` }} /></span>
      ${note && html`<p class="note">${note}</p>`}
    </div>`;
}

function CallsPlot({ today, caps, spend }) {
  const dates = Array.from({ length: DAYS }, (_, index) => new Date(Date.parse(today) - (DAYS - 1 - index) * 864e5).toISOString().slice(0, 10));
  const days = dates.map((date) => spend.filter((row) => row.day === date && row.calls));
  const passes = [...new Set(days.flat().map((row) => row.pass))].sort();
  // A limit that is far out of reach would flatten the bars.
  const most = Math.max(2, Math.min(caps.calls_soft, caps.calls_hard, 1000), ...days.map((rows) => sum(rows, "calls"))) * 1.1;

  function draw(x, y) {
    const bar = (rows, place) => rows.map((row, index) => {
      const below = sum(rows.slice(0, index), "calls");
      return html`
        <rect class=${colour(passes.indexOf(row.pass))} x=${x((place + 0.15) / DAYS)} width=${x(0.7 / DAYS) - x(0)}
          y=${y(below + row.calls)} height=${y(0) - y(row.calls)} />`;
    });
    const limit = (text, value) => value <= most && html`
      <line class="cap" x1=${x(0)} x2=${x(1)} y1=${y(value)} y2=${y(value)} /><text x=${x(0) + 4} y=${y(value) - 4}>${text}</text>`;
    return [days.map(bar), caps.calls_soft < caps.calls_hard && limit("past this, insights only quote", caps.calls_soft), limit("daily limit", caps.calls_hard)];
  }

  return html`
    <${Plot} label="Model calls by day" names=${passes.map(nameOf)} most=${most} draw=${draw}
      format=${(calls) => number(calls, 1)} ends=${[day(dates[0], false), "today (UTC)"]} />`;
}

const row = (each) => html`
  <tr>
    <td>${day(each.day, false)}</td><td>${nameOf(each.pass)}</td>
    <td>${number(each.calls)}</td><td>${number(each.input_tokens + each.output_tokens)}</td><td>${dollars(each.usd)}</td>
  </tr>`;

export function Spend({ status }) {
  const read = useRead(["spend"], () => wholeStore.get("spend", { days: DAYS }));
  const holdsUp = (setting) => status?.parked.some((each) => each.reason.includes(setting));

  function panel({ today, caps, spend }) {
    const spent = spend.filter((each) => each.day === today);
    return html`
      <div class="halves">
        <${Meter} label="Calls today" used=${sum(spent, "calls")} cap=${caps.calls_hard} format=${number} holdsUp=${holdsUp("RUMEN_MAX_LLM_CALLS")} />
        <${Meter} label="Dollars today" used=${sum(spent, "usd")} cap=${caps.usd} format=${dollars} holdsUp=${holdsUp("RUMEN_MAX_USD")} />
      </div>
      <${CallsPlot} ...${{ today, caps, spend }} />
      ${spend.length > 0 && html`
        <details>
          <summary>By day</summary>
          <table>
            <thead><tr>${["Day", "For", "Calls", "Tokens", "Dollars"].map((name) => html`<th>${name}</th>`)}</tr></thead>
            <tbody>${spend.map(row)}</tbody>
          </table>
        </details>`}`;
  }

  return html`<${Section} title="Spend"><div class="card">${loaded(read, panel)}</div><//>`;
}
