// Replay: preview what today's settings would change and cost, then have the workers do it.

import { wholeStore } from "../api.js";
import { clock, count, dollars, number, shortId } from "../format.js";
import { html, useRef, useState } from "../html.js";
import { Action, Field, Form, Section, loaded } from "../parts/controls.js";
import { prose, uncited } from "../parts/text.js";
import { state, update, useRead } from "../store.js";
import { nameOf } from "../words.js";
import { Difference } from "./difference.js";

const AT_ONCE = 10;
const ABOUT = "After an upgrade or a change of model or settings, a replay works out the old results again, in all spaces. Marks and decisions stay.";
const ACTIONS = { added: "done", changed: "parked", withdrawn: "failed" };

// It answers only when it is done, however long that takes.
const redo = (scope, dry_run) => wholeStore.send("POST", "replay", { ...scope, dry_run }, { signal: null });

const changesIn = (report) => Object.values(report.counts).reduce((sum, each) => sum + each, 0);

const hasWork = (report) => changesIn(report) > 0 || report.gaps > 0 || Boolean(report.embedder);

function summary(report) {
  if (!hasWork(report)) return "Nothing differs under today's settings.";
  const parts = [
    ...Object.entries(report.counts).map(([action, amount]) => `${count(amount, "result")} ${action}`),
    report.gaps > 0 && `${count(report.gaps, "missed row")} handled`,
    report.embedder && `the index rebuilt with ${report.embedder}`,
  ];
  return `${parts.filter(Boolean).join(", ")}. Cost: about ${count(report.calls, "model call")} and ${dollars(report.usd)}.`;
}

const notes = (report) => report.notes.map((note) => html`<p class="none">${prose(note)}</p>`);

const versionsById = (versions) => new Map(versions.map(({ id, version }) => [id, version]));

/** Shown only while all that it came from is as the preview found it. */
function Wording({ difference: { id, action, sources, before, after }, previewed }) {
  // The present insight stands for its own sources, some of which the replay may take from it.
  const origins = before ? [id, ...sources] : sources;
  const read = useRead(["versions", ...origins], () => wholeStore.getEach("replay/versions", origins).then(versionsById));
  const [old, fresh] = [uncited(before ?? ""), uncited(after ?? (action === "withdrawn" ? "" : (before ?? "")))];
  return loaded(read, (present) =>
    origins.every((each) => present.has(each) && present.get(each) === previewed.get(each))
      ? html`
        <${Difference} before=${old} after=${fresh} />
        ${old === fresh && html`<p class="none">Its new wording, if any, is known only after the replay.</p>`}`
      : html`<p class="none">It or a source has changed since this preview. Preview again to see its text.</p>`);
}

function change(difference, previewed) {
  const { id, stage, action, before, after } = difference;
  return html`
    <li class="stack">
      <p class="meta"><span class="outcome ${ACTIONS[action]}">${action}</span><span>${nameOf(stage)}</span><span class="id">${shortId(id)}</span></p>
      ${(before || after) && html`<${Wording} difference=${difference} previewed=${previewed} />`}
    </li>`;
}

function Preview({ report, at, start }) {
  const [length, setLength] = useState(AT_ONCE);
  const shown = report.differences.slice(0, length);
  const previewed = versionsById(report.versions);
  return html`
    <div class="bar verdict">
      <p role="status"><strong>Preview at ${clock(at)}: </strong>${summary(report)}</p>
      ${hasWork(report) && html`<${Action} kind="primary end" run=${start}>Start replay<//>`}
    </div>
    ${notes(report)}
    ${shown.length > 0 && html`<ul class="changes">${shown.map((each) => change(each, previewed))}</ul>`}
    ${shown.length < changesIn(report) && html`
      <p class="meta">
        These are the first ${shown.length}.
        ${length < report.differences.length && html`<${Action} run=${() => setLength(length + AT_ONCE)}>Show more<//>`}
      </p>`}`;
}

/** Of any replay, also one that a command began. */
function Progress({ runs }) {
  const left = runs.reduce((sum, run) => sum + run.left, 0);
  const most = useRef(0);
  most.current = Math.max(most.current, left);
  const idle = most.current ? "Waiting for the model" : "Starting";
  return html`
    <div class="meter verdict">
      <p>Replay under way<span role="status">${left ? `${number(left)} of ${number(most.current)} left` : idle}</span></p>
      <span class="track"><i style=${{ width: `${most.current ? 100 * (1 - left / most.current) : 0}%` }} /></span>
      ${runs.map(({ blocked }) => blocked && html`<p class="problem">Held up: ${blocked}</p>`)}
    </div>`;
}

export function Replay() {
  const [typed, setTyped] = useState({ since: "", project: "" });
  const [preview, setPreview] = useState(null);
  const { data: runs = [] } = useRead(["replay"], () => wholeStore.get("replay"));
  const { isRunning, report, error } = state.replay ?? {};
  const type = (name) => (event) => (setTyped({ ...typed, [name]: event.target.value }), setPreview(null));

  async function plan() {
    const scope = { since: typed.since || null, project: typed.project.trim() || null };
    if (!isRunning) update({ replay: null });
    setPreview({ scope, report: await redo(scope, true), at: Date.now() });
  }

  async function start() {
    setPreview(null);
    update({ replay: { isRunning: true } });
    update({ replay: await redo(preview.scope, false).then((done) => ({ report: done }), (failure) => ({ error: failure })) });
  }

  return html`
    <${Section} title="Replay">
      <div class="card">
        <p class="none">${ABOUT}</p>
        <${Form} class="scope" submit=${plan}>
          <${Field} label="Since"><input type="date" max="9999-12-30" value=${typed.since} onInput=${type("since")} /><//>
          <${Field} label="Only project"><input dir="auto" maxlength="200" placeholder="All" value=${typed.project} onInput=${type("project")} /><//>
          <button class="primary">Preview</button>
          <p class="none if-busy">Working it out. Nothing is changed, and no model is called.</p>
        <//>
        ${(isRunning || runs.length > 0) && html`<${Progress} runs=${runs} />`}
        ${preview && html`<${Preview} ...${preview} start=${start} />`}
        ${report && html`<p class="verdict" role="status"><strong>Replay finished: </strong>${summary(report)}</p>${notes(report)}`}
        ${error && html`<p class="problem" role="alert">${prose(error.message)}</p>`}
      </div>
    <//>`;
}
