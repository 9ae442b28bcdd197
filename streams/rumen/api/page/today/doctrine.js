// Doctrine: principles that await a person's decision.

import { adjust, linkHere } from "../address.js";
import { MOST_LISTED, get, send } from "../api.js";
import { count } from "../format.js";
import { html, useEffect } from "../html.js";
import { Sources } from "../memories/sources.js";
import { Dialog, Field, Form, Section, Writing, loaded, more, notify, written } from "../parts/controls.js";
import { Tags, isolated, uncited } from "../parts/text.js";
import { draftOf, lengthOf, setDraft, state, useRead } from "../store.js";
import { notifySaved } from "./questions.js";

const AT_ONCE = 3;
const ABOUT = "Principles that your memories keep coming back to. Ratify one, and every project can recall it.";
const DECIDED = ["ratified", "rejected", "superseded"];

const card = ({ id, title, text, projects, source_memory_ids: sources }) => html`
  <article key=${id} class="card doctrine">
    <p class="meta"><${Tags} names=${projects} /></p>
    ${title && html`<h3 dir="auto">${isolated(title)}</h3>`}
    ${text && html`<p class="stored gist" dir="auto">${isolated(uncited(text), projects)}</p>`}
    <div class="meta">
      <span>${count(sources.length, "memory", "memories")}</span>
      <button class="primary end" onClick=${() => (location.hash = linkHere({ doctrine: id }))}>Review</button>
    </div>
  </article>`;

export function DoctrineList() {
  const [length, showMore] = lengthOf(["doctrine"], AT_ONCE);
  const read = useRead(["doctrine"], () => get("doctrine", { limit: Math.min(length + 1, MOST_LISTED), log: false }));
  const list = (found) =>
    found.length
      ? html`<div class="cards">${[...found.slice(0, length).map(card), found.length > length && more(length, showMore)]}</div>`
      : html`<p class="none">None to review. It takes three close memories, from two projects or over three weeks.</p>`;
  return html`<${Section} title="Doctrine" about=${ABOUT}>${loaded(read, list)}<//>`;
}

function Decision({ doctrine, close }) {
  const { id, version, source_memory_ids: sources } = doctrine;
  const given = uncited(doctrine.text ?? "");
  const kept = draftOf("wording", id);
  // A rewording starts from the sources' words, so it goes when one of them does.
  const draft = kept?.sources.every((each) => sources.includes(each)) ? kept : null;
  useEffect(() => void (kept && !draft && setDraft("wording", id, null)), [draft]);
  const why = draftOf("rejection", id)?.text ?? "";

  async function decide(verb, body) {
    const decided = await send("POST", `doctrine/${id}/${verb}`, body);
    for (const kind of ["wording", "rejection"]) setDraft(kind, id, null);
    close();
    return decided;
  }

  async function ratify() {
    const text = written(draft?.text ?? given, "the wording");
    notifySaved("Ratified.", await decide("ratify", { version, text: text === given ? null : text }));
  }

  const reject = async () => (await decide("reject", { reason: why.trim() || null }), notify("Rejected. It will not be raised again."));
  return html`
    <${Form} class="stack" submit=${ratify}>
      <${Writing} label="Wording" rows="7" text=${draft?.text ?? given} write=${(text) => setDraft("wording", id, { text, sources, quotes: true })} />
      <p class="none">Ratified, it becomes a memory that every project can recall. Reword it first if you like.</p>
      <p><button class="primary">Ratify</button></p>
    <//>
    <${Form} class="inline" submit=${reject}>
      <${Field} label="Reason to reject">
        <input dir="auto" placeholder="Optional" value=${why} onInput=${({ target }) => setDraft("rejection", id, target.value && { text: target.value })} />
      <//>
      <button class="quiet">Reject</button>
    <//>`;
}

export function DoctrineDialog({ id }) {
  const ifThere = (error) => (error.passing ? Promise.reject(error) : null);
  const read = useRead(["doctrine", id], () => get(`doctrine/${encodeURIComponent(id)}`, { log: false }).catch(ifThere));
  const close = () => adjust({ doctrine: null });

  function review(doctrine) {
    if (!doctrine) return html`<p>This doctrine has been withdrawn.</p>`;
    const gists = doctrine.evidence.filter((each) => each?.gist);
    const gist = (each) => html`<li>${each.date && `${each.date}: `}<bdi>${uncited(String(each.gist))}</bdi></li>`;
    return html`
      <div class="halves">
        <div class="stack">
          ${state.who.may_write && !DECIDED.includes(doctrine.status)
            ? html`<${Decision} doctrine=${doctrine} close=${close} />`
            : html`<p class="stored" dir="auto">${uncited(doctrine.text ?? "")}</p><p class="none">Its status is “${doctrine.status}”.</p>`}
        </div>
        <div class="stack">
          <h3>Evidence</h3>
          ${gists.length > 0 && html`<ul class="gists">${gists.map(gist)}</ul>`}
          <${Sources} ids=${doctrine.source_memory_ids} />
        </div>
      </div>`;
  }

  return html`<${Dialog} wide title=${read.data?.title ?? "A recurring principle"} close=${close}>${loaded(read, review)}<//>`;
}
