// Pipeline: the stages with their lag, spend, work that waits or has failed, and replay.

import { linkHere } from "../address.js";
import { MOST_LISTED, wholeStore } from "../api.js";
import { count, duration, number } from "../format.js";
import { total } from "../health.js";
import { html, useState } from "../html.js";
import { Step } from "../memories/trail.js";
import { Action, Field, Form, Section, more, notify } from "../parts/controls.js";
import { IdLink } from "../parts/text.js";
import { lengthOf, state, useRead } from "../store.js";
import { nameOf } from "../words.js";
import { Lag } from "./lag.js";
import { Replay } from "./replay.js";
import { Spend } from "./spend.js";

const FLOW = [
  { capture: "Postgres to Kafka" },
  { route: "Sorts new from bulk" },
  { live: "Indexed and compared", bulk: "Also bursts and replays" },
  { gate: "Needs a free call", parked: "Needs a key, budget or time" },
  { calls: "The model writes" },
];
const SERVICES = ["store", "broker", "connector", "workers", "writer", "embedder"];

function Stage({ name, about, status }) {
  const lag = status?.lag.find((each) => each.stage === name);
  const isStalled = status?.stages.some((check) => check.stage === name && !check.ok);
  const waiting = lag?.events == null ? "count unknown" : `${number(lag.events)} waiting`;
  const busy = name === "parked" ? "held" : "busy";
  return html`
    <div class="card stage ${isStalled ? "bad" : !lag ? "unknown" : lag.seconds ? busy : ""}" role="group" aria-label=${nameOf(name)}>
      <strong>${nameOf(name)}</strong><span>${isStalled ? "Stalled" : about}</span>
      <p class="lag">${lag ? duration(lag.seconds) : "unknown"}</p>
      <p><span>${waiting}</span>${lag?.events_per_second > 0 && html`<span>${number(lag.events_per_second, 1)}/s</span>`}</p>
      ${lag?.seconds_to_catch_up > 0 && html`<span>caught up in ${duration(lag.seconds_to_catch_up)}</span>`}
    </div>`;
}

function Services({ status }) {
  const others = (status?.stages ?? []).map((check) => check.stage).filter((name) => !FLOW.some((step) => name in step));
  const service = (name) => {
    const check = status?.stages.find((each) => each.stage === name);
    const isPaused = status?.pauses.some((pause) => pause.role === name);
    const isMissing = ["writer", "embedder"].includes(name) && !status?.[name];
    const [level, detail] =
      !check ? ["unknown", "unknown"]
      : !check.ok ? ["bad", "problem"]
      : isPaused ? ["warn", "failing"]
      : isMissing ? ["unknown", status.workers.length ? "none" : "unknown"]
      : ["good", check.detail];
    return html`<li key=${name} class="health ${level}"><strong>${nameOf(name)}</strong> ${detail}</li>`;
  };
  return html`<ul class="services">${[...new Set([...SERVICES, ...others])].map(service)}</ul>`;
}

async function fetchFailed(length) {
  const failed = [];
  for (let offset = 0; offset === failed.length && offset < length; offset += MOST_LISTED) {
    failed.push(...(await wholeStore.get("failed", { offset, limit: Math.min(length - offset, MOST_LISTED) })));
  }
  return failed;
}

function Waiting({ status }) {
  const [length, showMore] = lengthOf(["failed"]);
  const { data: failed, error } = useRead(["failed"], () => fetchFailed(length));
  const isKnown = failed && !error && status?.stages.some((check) => check.stage === "store" && check.ok);
  if (!isKnown) return html`<p class="none">Unknown, until the database answers.</p>`;
  if (!failed.length && !status.parked.length) return html`<p class="none">Nothing is on hold, and nothing has failed.</p>`;

  const retry = (ids, label, kind) => {
    const run = async () => notify(`${count((await wholeStore.send("POST", "failed/retry", { ids })).retried, "item")} will be tried again.`);
    return state.who.may_write && html`<${Action} kind=${kind} run=${run}>${label}<//>`;
  };
  const held = ({ stage, count, reason }) => html`
    <${Step} key=${stage + reason} outcome="parked" title="${nameOf(stage)}: ${number(count)}" why=${reason} />`;
  const letter = ({ id, feed, stage, reason }) => html`
    <${Step} key=${id + feed + stage} outcome="failed" title=${html`${nameOf(stage)} <${IdLink} id=${id} />`} why=${reason}>${retry([id], "Retry")}<//>`;
  const all = Math.max(total(status.failed), failed.length);
  return html`
    <ul class="rows">${status.parked.map(held)}${failed.map(letter)}</ul>
    ${failed.length > 1 && html`
      <div class="actions">${all > failed.length && more(failed.length, showMore)}${retry(null, `Retry all ${number(all)}`, "primary end")}</div>`}`;
}

function LookUp() {
  const [typed, setTyped] = useState("");
  const open = () => {
    const id = typed.replace(/[\s[\]#]/g, "").toLowerCase();
    if (!/^[0-9a-f-]{8,36}$/.test(id)) throw new Error("Give an id, or its first 8 digits.");
    location.hash = linkHere({ id });
  };
  return html`
    <${Form} class="card inline" submit=${open}>
      <${Field} label="An id, or its first 8 digits">
        <input placeholder="1a2b3c4d" value=${typed} onInput=${(event) => setTyped(event.target.value)} />
      <//>
      <button class="primary">Look up</button>
    <//>`;
}

export function Pipeline({ status: { data: status } }) {
  const step = (stages) => html`<li>${Object.entries(stages).map(([name, about]) => html`<${Stage} ...${{ name, about, status }} />`)}</li>`;
  return html`
    <div class="title"><h1>Pipeline</h1><p>How long the oldest item has waited at each stage, in all spaces.</p></div>
    <section aria-label="Stages"><ol class="flow">${FLOW.map(step)}</ol><${Services} status=${status} /></section>
    <div class="halves level"><${Lag} /><${Spend} status=${status} /></div>
    <div class="halves">
      <${Section} title="On hold and failed"><div class="card"><${Waiting} status=${status} /></div><//>
      <${Section} title="What happened to an item"><${LookUp} /><//>
    </div>
    ${state.who.may_write && html`<${Replay} />`}`;
}
