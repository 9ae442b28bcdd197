// Lag over time, as the workers recorded it. A time with no sample is drawn as a gap, never as a line.

import { wholeStore } from "../api.js";
import { number } from "../format.js";
import { html, useState } from "../html.js";
import { Choice, Section, loaded } from "../parts/controls.js";
import { useRead } from "../store.js";
import { nameOf } from "../words.js";
import { Plot, colour } from "./charts.js";

const STAGES = ["capture", "route", "live", "bulk", "gate", "calls"];
const SPANS = { 10: "10 minutes", 60: "1 hour", 1440: "24 hours" };
// Workers take a sample every 10 s.
const GAP_SECONDS = 30;
const LABELLED_GAP_PIXELS = 90;

/** The runs of samples that have no gap in them. */
function runsOf(samples) {
  const starts = samples.flatMap((each, index) => (index && each.at - samples[index - 1].at <= GAP_SECONDS ? [] : [index]));
  return starts.map((start, index) => samples.slice(start, starts[index + 1]));
}

function LagPlot({ samples, minutes }) {
  const now = Math.max(Date.now() / 1000, samples.at(-1)?.at ?? 0);
  const since = now - 60 * minutes;
  const runs = runsOf(samples.filter((each) => each.at >= since));
  const gaps = [...runs, null]
    .map((run, index) => [runs[index - 1]?.at(-1).at ?? since, run?.[0].at ?? now])
    .filter(([from, to]) => to - from > GAP_SECONDS);

  function draw(x, y, top) {
    const at = (time) => x((time - since) / (now - since));
    const gap = ([from, to]) => html`
      <rect class="gap" x=${at(from)} width=${at(to) - at(from)} y=${y(top)} height=${y(0) - y(top)} />
      ${at(to) - at(from) > LABELLED_GAP_PIXELS && html`<text x=${at((from + to) / 2)} y=${y(top * 0.7)} text-anchor="middle">not measured</text>`}`;
    // The first point is given twice, so that a run of one sample shows as a dot.
    const points = (run, stage) => [run[0], ...run].map((each) => `${at(each.at)},${y(each.seconds[stage] ?? 0)}`).join(" ");
    const lines = STAGES.map((stage, index) => runs.map((run) => html`<polyline class=${colour(index)} points=${points(run, stage)} />`));
    return [gaps.map(gap), lines.reverse()];
  }

  const most = runs.flat().reduce((highest, each) => Math.max(highest, ...STAGES.map((stage) => each.seconds[stage] ?? 0)), 1);
  return html`
    <${Plot} label="Lag at each stage over time" names=${STAGES.map(nameOf)} most=${most} draw=${draw}
      format=${(seconds) => `${number(seconds, 1)} s`} ends=${[`${SPANS[minutes]} ago`, "now"]} />`;
}

export function Lag() {
  const [minutes, setMinutes] = useState("10");
  const read = useRead(["lag", minutes], () => wholeStore.get("lag/history", { minutes }), minutes === "10" ? 4 : 15);
  return html`
    <${Section} title="Lag" controls=${html`<${Choice} label="Over" value=${minutes} options=${Object.entries(SPANS)} choose=${setMinutes} />`}>
      <div class="card">
        <p class="none">How long the oldest item had waited at each stage. Grey is a time in which no worker could measure that.</p>
        ${loaded(read, (samples) => html`<${LagPlot} samples=${samples} minutes=${minutes} />`)}
      </div>
    <//>`;
}
