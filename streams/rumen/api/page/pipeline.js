// Pipeline: the stages with their lag, spend, work that waits, and the trail of any id.

import { get, load, rest, send } from "./api.js";
import { linePlot } from "./charts.js";
import { button, field, fill, h, loading, prose, route, section, toast } from "./dom.js";
import { count, duration, number } from "./format.js";
import { trailLink } from "./sources.js";
import { DAYS, spendPanel } from "./spend.js";
import { look } from "./status.js";

const LOOK_MS = 2000;
const STAGES = {
  capture: "Postgres to Kafka",
  route: "Picks a lane",
  live: "Index and relate",
  bulk: "Imports and sweeps",
  gate: "Checks the budget",
  calls: "The model writes",
};
const FLOW = [["capture"], ["route"], ["live", "bulk"], ["gate"], ["calls"]];

export function pipeline(params, signal) {
  const [flow, waiting] = [h("div.stack", loading("the stages")), h("div.card")];
  const [lagPlot, drawLag] = linePlot("The age of the oldest waiting event at each stage, over time");
  const [spend, drawSpend] = spendPanel();
  let drawnWaiting;

  async function refresh() {
    get("spend", { days: DAYS }, signal).then(drawSpend, () => {}); // The stages say why the store is away.
    const status = await look(signal);
    fill(flow, problems(status), stages(status), services(status));
    drawLag(lagSeries(await get("lag/history", {}, signal)));
    const failed = status.failed.length ? await get("failed", {}, signal) : [];
    // Drawn only when it differs, so that a button keeps the focus.
    const state = JSON.stringify([status.parked, status.failed, failed]);
    if (state !== drawnWaiting) fill(waiting, waitingWork(status, failed));
    drawnWaiting = state;
  }

  (async () => {
    for (; !signal.aborted; await rest(LOOK_MS)) await load(flow, signal, refresh);
  })();
  return [
    h("div.title", h("h1", "Pipeline")),
    h("section", { "aria-label": "Stages" }, flow),
    h("div.halves", section("Lag", h("div.card", h("p.none", "The age of the oldest event that waits at each stage."), lagPlot)), section("Spend", spend)),
    h("div.halves", section("Parked and failed", waiting), section("Trail", trail(params.get("id"), signal))),
  ];
}

function problems({ stages: checks }) {
  const line = (check) => h("p", h("strong", `${check.stage}: `), prose(check.detail));
  const unwell = checks.filter((check) => !check.ok);
  return unwell.length > 0 && h("div.notice.bad", unwell.map(line));
}

function stages(status) {
  const stage = (name) => {
    const lag = status.lag.find((each) => each.stage === name);
    const isStalled = status.stages.some((check) => check.stage === name && !check.ok);
    const rate = lag?.events_per_second == null ? "–" : number(lag.events_per_second, 1);
    return h(
      `div.card.stage${isStalled ? ".bad" : lag?.seconds ? ".busy" : ""}`,
      { role: "group", "aria-label": name },
      h("p", h("strong", name), h("span", isStalled ? "Stalled" : STAGES[name])),
      h("p.lag", lag ? duration(lag.seconds) : "unknown"),
      h("p", h("span", lag?.events == null ? "count unknown" : `${number(lag.events)} waiting`), name !== "capture" && h("span", `${rate}/s`)),
      lag?.seconds_to_catch_up > 0 && h("p", h("span", `caught up in ${duration(lag.seconds_to_catch_up)}`)),
    );
  };
  return h("ol.flow", FLOW.map((names) => h("li", names.map(stage))));
}

function services({ stages: checks }) {
  const service = (check) => h(check.ok ? "li.health" : "li.health.bad", h("strong", check.stage), check.ok ? check.detail : "problem");
  return h("ul.services", checks.filter((check) => !(check.stage in STAGES)).map(service));
}

function lagSeries(samples) {
  const names = Object.keys(STAGES);
  const now = samples.at(-1)?.at ?? 0;
  const span = 60 * Math.max(1, Math.ceil((now - (samples[0]?.at ?? 0)) / 60));
  const series = names.map((name) => samples.filter((each) => name in each.seconds).map((each) => [1 - (now - each.at) / span, each.seconds[name]]));
  const most = Math.max(1, ...series.flat().map(([, seconds]) => seconds));
  return { names, series, most, format: (seconds) => `${number(seconds, 1)} s`, ends: [`${span / 60} min ago`, "now"] };
}

function waitingWork(status, failed) {
  const retry = (ids) => async () => {
    const { retried } = await send("POST", "failed/retry", { ids });
    toast(`${count(retried, "item")} will be tried again.`);
  };
  const total = status.failed.reduce((sum, each) => sum + each.count, 0);
  if (!total && !status.parked.length) return h("p.none", "Nothing is parked, and nothing has failed.");
  return h(
    "ul.rows",
    status.parked.map((each) => h("li", h("span.outcome.parked", "parked"), h("p", h("strong", `${number(each.count)} for ${each.stage}`), prose(each.reason)))),
    failed.map((each) => h("li", h("span.outcome.failed", "failed"), h("p", h("strong", `${each.stage} `, trailLink(each.id)), prose(each.reason)), button("Retry", retry([each.id])))),
    total > 1 && h("li", button(`Retry all ${number(total)}`, retry(null), "primary.end")),
  );
}

function trail(given, signal) {
  const steps = h("div", h("p.none", "What each stage did with a memory, an episode or an insight."));
  const input = h("input", { value: given, required: true, pattern: "\\s*\\[?#?[0-9a-fA-F\\-]{8,36}\\]?\\s*", placeholder: "1a2b3c4d", "data-focus": Boolean(given) });
  const step = (each) => h("li", h(`span.outcome.${each.outcome}`, each.outcome), h("p", h("strong", each.stage), prose(each.reason)));
  const show = () => {
    const id = input.value.replace(/[^\w-]/g, "");
    history.replaceState(null, "", route("pipeline", { id }));
    load(steps, signal, async () => fill(steps, h("ol.rows", (await get(`why/${id}`, {}, signal)).map(step))));
  };
  if (given) show();
  const onsubmit = (event) => (event.preventDefault(), show());
  return h("div.card", h("form.inline", { onsubmit }, field("An id, or its first 8 digits", input), h("button.primary", "Show trail")), steps);
}
