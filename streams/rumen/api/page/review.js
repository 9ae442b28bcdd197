// What awaits a person's decision: questions, and doctrine.

import { get, send, watch } from "./api.js";
import { action, button, field, fill, h, prose, section, tags, toast } from "./dom.js";
import { count } from "./format.js";
import { cited, sourceCards, sourcesButton, uncited } from "./sources.js";

const MOST_LISTED = 100;

export function decisions(signal, changed) {
  const questions = pile("Questions", "questions", questionCard, "None is open. Rumen asks when memories disagree, or a problem recurs.");
  const doctrine = pile("Doctrine", "doctrine", doctrineCard, "None to review. It takes three close memories, from two projects or over three weeks.");

  function pile(title, path, draw, whenNone) {
    const [list, foot] = [h("div.cards"), h("div.foot")];
    let cards = new Map();
    let showsAll = false;
    const drawnFrom = new WeakMap();

    async function update(items, total) {
      if (showsAll) items = await get(path, { limit: MOST_LISTED, ...(path === "doctrine" && { log: false }) }, signal);
      // A card that stays is left alone, so that a half-written answer survives.
      const decided = (message, result) => {
        toast(result.parked ? `${message} It becomes a memory later. ${result.parked}` : message);
        cards.get(result.id)?.remove();
        changed();
      };
      const kept = new Map([...cards].filter(([, card]) => card.isConnected && card.querySelector("textarea")?.value));
      const open = kept.size ? await get(path, { limit: MOST_LISTED }, signal) : [];
      for (const [id, card] of kept) {
        if (open.some((item) => item.id === id)) continue;
        fill(card, h("p.none", "This question has been withdrawn."), field("Your answer", card.querySelector("textarea")));
        drawnFrom.delete(card);
      }
      for (const item of items) {
        const [old, words] = [cards.get(item.id), JSON.stringify([item.question, item.context, item.title, item.text, item.source_memory_ids])];
        const card = drawnFrom.get(old) === words ? old : draw(item, decided);
        const written = card !== old && old?.querySelector("textarea")?.value;
        if (written) card.querySelector("textarea").value = written;
        drawnFrom.set(card, words);
        kept.set(item.id, card);
      }
      cards = kept;
      for (const child of [...list.children]) if (![...cards.values()].includes(child)) child.remove();
      list.append(...[...cards.values()].filter((card) => !card.isConnected));
      if (!cards.size) fill(list, h("p.none", whenNone));
      const showAll = () => ((showsAll = true), update(items, total));
      fill(foot, !showsAll && total > items.length && button(`Show more (${total - items.length})`, showAll));
    }
    return { element: section(title, list, foot), update };
  }

  return {
    element: [questions.element, doctrine.element],
    update: (brief) =>
      Promise.allSettled([
        questions.update(brief.questions, brief.totals.open_questions),
        doctrine.update(brief.doctrine, brief.totals.doctrine_to_review),
      ]),
  };
}

function questionCard(question, decided) {
  const sources = h("div.stack");
  const text = h("textarea", { rows: 2, required: true, placeholder: "A sentence that stands without the question" });
  const answer = async () => decided("Answered.", await send("POST", `questions/${question.id}/answer`, { text: text.value }));
  return h(
    "form.card.question",
    { onsubmit: action(answer) },
    h("p.meta", tags(question.projects)),
    cited(question.question, question.source_memory_ids),
    question.context && h("details", h("summary", "Why Rumen asks"), cited(question.context, question.source_memory_ids)),
    field("Your answer", text),
    h("div.meta", sourcesButton(question.source_memory_ids, sources), h("button.primary.end", "Answer")),
    sources,
  );
}

function doctrineCard({ id, title, text, projects, source_memory_ids: sources }, decided) {
  const open = async () => doctrineDialog(await get(`doctrine/${id}`, { log: false }), decided);
  return h(
    "article.card.doctrine",
    h("p.meta", tags(projects)),
    title && h("h3", title),
    h("p.stored.gist", uncited(text ?? "")),
    h("div.meta", h("span", count(sources.length, "memory", "memories")), button("Review", open, "primary.end")),
  );
}

async function doctrineDialog(doctrine, decided) {
  const problem = h("p.problem", { role: "alert" });
  const wording = h("textarea", { rows: 7 }, uncited(doctrine.text ?? ""));
  const reason = h("input", { placeholder: "Optional" });
  const decision = (label, kind, verb, done, body) => {
    const decide = async () => {
      const result = await send("POST", `doctrine/${doctrine.id}/${verb}`, body());
      dialog.close();
      decided(done, result);
    };
    return button(label, decide, kind, (message) => fill(problem, prose(message)));
  };
  const gists = doctrine.evidence.filter((each) => each?.gist).map((each) => h("li", [each.date, uncited(String(each.gist))].filter(Boolean).join(": ")));
  const dialog = h(
    "dialog",
    { "aria-labelledby": "doctrine-title", onclose: () => dialog.remove() },
    h("div.bar", h("h2", { id: "doctrine-title" }, doctrine.title ?? "A recurring principle"), button("Close", () => dialog.close(), "quiet.end")),
    h(
      "div.halves",
      h(
        "div.stack",
        field("Wording", wording),
        h("p.none", "Ratified, it becomes a memory that every project can recall. Reword it first if you like."),
        h("p", decision("Ratify", "primary", "ratify", "Ratified.", () => ({ version: doctrine.version, text: wording.value === wording.defaultValue ? null : wording.value }))),
        field("Reason to reject", reason),
        h("p", decision("Reject", "quiet", "reject", "Rejected.", () => ({ reason: reason.value || null }))),
        problem,
      ),
      h("div.stack", h("h3", "Evidence"), gists.length > 0 && h("ul", gists), await sourceCards(doctrine.source_memory_ids)),
    ),
  );
  document.querySelector("main").append(dialog);
  dialog.showModal();
  const stands = async () => {
    const now = await get(`doctrine/${doctrine.id}`, { log: false }).catch((error) => (error.passing ? doctrine : null));
    return now?.version === doctrine.version;
  };
  watch(dialog, stands, () => {
    const typed = wording.value !== wording.defaultValue && field("What you typed", wording);
    const heading = h("h2", { id: "doctrine-title" }, "This doctrine has changed");
    fill(dialog, h("div.bar", heading, button("Close", () => dialog.close(), "quiet.end")), h("p", "Close this, and review it again."), typed);
  });
}
