// The controls and frames that every view uses.

import { html, useLayoutEffect, useRef, useState } from "../html.js";
import { state, update } from "../store.js";
import { prose, reason } from "./text.js";

const TOAST_MS = 8000;

export function notify(message, { lasting = false } = {}) {
  const toast = { message };
  update({ toast });
  if (!lasting) setTimeout(() => state.toast === toast && update({ toast: null }), TOAST_MS);
}

export const Toast = () => html`
  <div class="toast" role="status">
    ${state.toast && html`
      <div>
        <span>${reason(state.toast.message)}</span>
        <button class="link" onClick=${() => update({ toast: null })}>OK</button>
      </div>`}
  </div>`;

export const Disconnected = () =>
  !state.connected && html`
    <p class="offline" role="alert">${prose("Rumen does not answer, so this page is out of date. Run `rumen up --detach`, and it will reconnect.")}</p>`;

/** Runs one at a time. The control is never disabled, which would take the focus from it. */
function useTask(run, onError) {
  const [isBusy, setBusy] = useState(false);
  const start = async (event) => {
    event.preventDefault();
    // The second half of a double click may land on the next card's button.
    if (isBusy || event.detail > 1) return;
    setBusy(true);
    try {
      await run();
    } catch (error) {
      onError(error.message);
    } finally {
      setBusy(false);
    }
  };
  return [isBusy, start];
}

/** With `focus`, it takes the focus from a control that it has replaced. */
export function Action({ run, kind = "quiet", focus, children }) {
  const [isBusy, start] = useTask(run, (message) => notify(message, { lasting: true }));
  const button = useRef();
  useLayoutEffect(() => void (focus && document.activeElement === document.body && button.current.focus({ preventScroll: true })), []);
  return html`<button type="button" ref=${button} class=${kind} aria-busy=${isBusy} onClick=${start}>${children}</button>`;
}

/** Says under its fields why they were refused. */
export function Form({ submit, children, ...attributes }) {
  const [problem, setProblem] = useState(null);
  const [isBusy, start] = useTask(() => (setProblem(null), submit()), setProblem);
  return html`
    <form ...${attributes} aria-busy=${isBusy} onSubmit=${start}>
      ${children}${problem && html`<p class="problem" role="alert">${prose(problem)}</p>`}
    </form>`;
}

/** The text, unless it is blank. */
export function written(text, what) {
  if (!text?.trim()) throw new Error(`Write ${what} first.`);
  return text;
}

export const Field = ({ label, children }) => html`<label class="field"><span>${label}</span>${children}</label>`;

export function Writing({ label, text = "", write, focus, rows = 2, placeholder }) {
  const area = useRef();
  useLayoutEffect(() => void (focus && area.current.focus()), []);
  return html`
    <${Field} label=${label}>
      <textarea ref=${area} dir="auto" rows=${rows} placeholder=${placeholder} value=${text} onInput=${(event) => write(event.target.value)} />
    <//>`;
}

/** `options` are `[value, label]`. */
export const Choice = ({ label, value = "", options, choose }) => html`
  <${Field} label=${label}>
    <select value=${value} onChange=${(event) => choose(event.target.value)}>
      ${options.map(([each, text]) => html`<option key=${each} value=${each}>${text}</option>`)}
    </select>
  <//>`;

export function ProjectChoice({ names = [], value = "", choose }) {
  const options = [...new Set([...names, value])].filter(Boolean).sort().map((name) => [name, name]);
  return html`<${Choice} label="Project" value=${value} options=${[["", "All"], ...options]} choose=${choose} />`;
}

/** Put it last in a list. It is replaced as the list grows, so the focus passes to the item before the new ones. */
export const more = (shown, run, label = "Show more") => html`<p key=${`after ${shown}`} class="foot"><${Action} run=${run}>${label}<//></p>`;

export const Section = ({ title, about, controls, children }) => html`
  <section aria-label=${title}>
    <div class="bar"><h2>${title}</h2>${controls && html`<div class="controls">${controls}</div>`}</div>
    ${about && html`<p class="none">${about}</p>`}${children}
  </section>`;

export const Empty = ({ title, next }) => html`<div class="empty"><strong>${title}</strong><p>${prose(next)}</p></div>`;

/** Draws a read's data, or says why there is none. */
export function loaded({ data, error }, draw) {
  if (data !== undefined) return draw(data);
  if (error) return html`<${Empty} title=${error.passing ? "Unknown for now" : "That did not work"} next=${error.message} />`;
  return state.connected ? html`<p class="loading" aria-busy="true">Loading…</p>` : html`<p class="loading">Unknown</p>`;
}

export function Dialog({ title, close, wide, children }) {
  const dialog = useRef();
  useLayoutEffect(() => {
    const element = dialog.current;
    element.showModal();
    return () => element.close(); // Which gives the focus back.
  }, []);
  return html`
    <dialog ref=${dialog} class=${wide ? "wide" : null} aria-labelledby="dialog-title" onClose=${({ target }) => target.isConnected && close()}>
      <div class="bar"><h2 id="dialog-title" dir="auto">${title}</h2><button class="quiet end" onClick=${close}>Close</button></div>
      <${Disconnected} />${children}<${Toast} />
    </dialog>`;
}
