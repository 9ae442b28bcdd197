// Questions that await an answer.

import { MOST_LISTED, get, send } from "../api.js";
import { html } from "../html.js";
import { Cited, useSources } from "../memories/sources.js";
import { Action, Form, Section, Writing, loaded, more, notify, written } from "../parts/controls.js";
import { Tags } from "../parts/text.js";
import { draftOf, draftedIds, lengthOf, setDraft, state, useRead } from "../store.js";

const AT_ONCE = 3;

const useQuestions = () => useRead(["questions"], () => get("questions", { limit: MOST_LISTED }));

/** For an answer or a ratified doctrine. */
export const notifySaved = (done, { parked }) => notify(parked ? `${done} It becomes a memory later. ${parked}` : `${done} It is now a memory.`);

/** With no `question`, that has gone, and only what the person typed is left. */
function QuestionCard({ id, question }) {
  const { projects = [], source_memory_ids: ids = [] } = question ?? {};
  const [sourcesButton, sources] = useSources(ids);
  const text = draftOf("answer", id)?.text;
  const write = (typed) => setDraft("answer", id, typed && { text: typed });
  const cited = (paragraph) => html`<${Cited} paragraphs=${[paragraph]} ids=${ids} names=${projects} />`;

  async function answer() {
    const answered = await send("POST", `questions/${id}/answer`, { text: written(text, "your answer") });
    write("");
    notifySaved("Answered.", answered);
  }

  return html`
    <article class="card question">
      ${question
        ? html`
          <p class="meta"><${Tags} names=${projects} /></p>
          ${cited(question.question)}
          ${question.context && html`<details><summary>Why Rumen asks</summary>${cited(question.context)}</details>`}`
        : html`<p class="none">This question has been withdrawn, or answered elsewhere.</p>`}
      <${Form} class="stack" submit=${answer}>
        ${state.who.may_write && html`
          <${Writing} label="Your answer" text=${text} write=${write} placeholder="A sentence that stands without the question" />`}
        <div class="meta">
          ${sourcesButton}
          ${question ? state.who.may_write && html`<button class="primary end">Answer</button>` : html`<${Action} kind="quiet end" run=${() => write("")}>Discard<//>`}
        </div>
      <//>
      ${sources}
    </article>`;
}

export function Questions() {
  const [length, showMore] = lengthOf(["questions"], AT_ONCE);

  function list(open) {
    const shown = open.filter(({ id }, place) => place < length || draftOf("answer", id)).map(({ id }) => id);
    const cards = [...new Set([...shown, ...draftedIds("answer")])].map(
      (id) => html`<${QuestionCard} key=${id} id=${id} question=${open.find((each) => each.id === id)} />`,
    );
    if (!cards.length) return html`<p class="none">None is open. Rumen asks when memories disagree, or a problem recurs.</p>`;
    return html`<div class="cards">${[...cards, shown.length < open.length && more(length, showMore)]}</div>`;
  }

  return html`<${Section} title="Questions">${loaded(useQuestions(), list)}<//>`;
}
