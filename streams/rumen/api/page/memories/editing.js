// Adding, correcting and forgetting a memory.

import { adjust } from "../address.js";
import { get, send } from "../api.js";
import { shortId } from "../format.js";
import { html, useState } from "../html.js";
import { Action, Choice, Field, Form, Writing, notify, written } from "../parts/controls.js";
import { draftOf, setDraft, state } from "../store.js";

const TYPES = ["fact", "decision", "preference", "bug_fix", "architecture", "code_context"];

export const typeName = (type) => type.replaceAll("_", " ");

export function NewMemory({ projects = [], project }) {
  const draft = { text: "", project: project ?? "", source_type: "fact", ...draftOf("memory") };
  const change = (name) => (value) => setDraft("memory", "", { ...draft, [name]: value });
  async function add() {
    const memory = { ...draft, text: written(draft.text, "the memory"), project: draft.project.trim() };
    const { id, added } = await send("POST", "memory/remember", memory);
    change("text")("");
    notify(added ? `Added as ${shortId(id)}.` : `The project has this already, as ${shortId(id)}.`);
  }
  return html`
    <${Form} class="card" aria-label="Add a memory" submit=${add}>
      <${Writing} label="What should be remembered?" rows="4" text=${draft.text} write=${change("text")}
        placeholder="What happened, why, and what to do next time" />
      <div class="pair">
        <${Field} label="In project">
          <input list="projects" dir="auto" maxlength="200" placeholder="global" value=${draft.project}
            onInput=${(event) => change("project")(event.target.value)} />
        <//>
        <${Choice} label="Type" value=${draft.source_type} options=${TYPES.map((type) => [type, typeName(type)])} choose=${change("source_type")} />
      </div>
      <datalist id="projects">${projects.map((name) => html`<option value=${name} />`)}</datalist>
      <p><button class="primary">Add memory</button></p>
    <//>`;
}

function Correction({ id, draft, focus }) {
  async function save() {
    const { category, source_type } = draft;
    const memory = { text: written(draft.text, "the corrected text"), supersedes: id, category };
    const saved = await send("POST", "memory/remember", TYPES.includes(source_type) ? { ...memory, source_type } : memory);
    setDraft("correction", id, null);
    if (id.startsWith(state.place.params.id)) adjust({ id: saved.id });
    notify(`Corrected. ${shortId(saved.id)} replaces it.`);
  }
  return html`
    <${Form} class="stack editing" submit=${save}>
      <${Writing} label="Corrected text" rows="4" focus=${focus} text=${draft.text} write=${(text) => setDraft("correction", id, { ...draft, text })} />
      ${draft.text.includes("[redacted]") && html`<p class="none">What is shown as [redacted] is saved so.</p>`}
      <p class="actions">
        <button class="primary">Save correction</button>
        <${Action} run=${() => setDraft("correction", id, null)}>Cancel<//>
      </p>
    <//>`;
}

/** Put it in the row of details under a memory's text. */
export function MemoryActions({ id }) {
  const [asked, ask] = useState(null);
  const draft = draftOf("correction", id);
  if (!state.who.may_write) return null;

  async function correct() {
    const { text, category, source_type } = await get(`memory/items/${id}`); // What is on screen may be an excerpt.
    setDraft("correction", id, { text, category, source_type, quotes: true });
    ask("correct");
  }

  async function forget() {
    await send("DELETE", `memory/items/${id}`);
    notify("Forgotten, with all that Rumen drew from it.");
  }

  if (draft) return html`<${Correction} id=${id} draft=${draft} focus=${asked === "correct"} />`;
  if (asked === "forget") {
    return html`
      <span key="asking" class="actions end">
        Forget it, and all that came from it?
        <${Action} kind="danger" run=${forget}>Yes, forget it<//><${Action} focus run=${() => ask(null)}>Keep it<//>
      </span>`;
  }
  return html`<span key="choice" class="actions end"><${Action} run=${correct}>Correct<//><${Action} run=${() => ask("forget")}>Forget<//></span>`;
}
