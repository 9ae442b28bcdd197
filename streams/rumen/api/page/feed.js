// The list of insights, a page at a time, with new ones arriving at the top.

import { follow, get, load, send, watch } from "./api.js";
import { button, empty, field, fill, h, loading, route, tags, toast } from "./dom.js";
import { ago, count } from "./format.js";
import { cited, sourcesButton, trailLink, uncited } from "./sources.js";

// Past this many, as in an import, arrivals are counted instead of drawn.
const MOST_ARRIVALS = 50;
const IDS_AT_ONCE = 50;
const MARKS = { "": "All", unseen: "Unseen", dismissed: "Dismissed" };

/** An extractive insight is the lesson, then where and when it came up, then a line for each source. */
function paragraphs({ method, text }) {
  return method === "extractive" ? text.split(/(?<=\[#\w{8}\]\.|\d{4}\.) (?=(?:In|On|First|Then|Seen|Noted|That)\b)/) : [text];
}

export function gist(insight) {
  return uncited(paragraphs(insight)[0]);
}

export function feed(params, signal, changed) {
  const filter = { project: params.get("project") ?? "", mark: Object.hasOwn(MARKS, params.get("mark")) ? params.get("mark") : "" };
  const [list, foot, overflow, live] = [h("div.cards"), h("div.foot"), h("div.foot"), h("span.live", { role: "status" })];
  const cards = new Map();
  const drawnFrom = new WeakMap();
  let leaving, skipped, arrivals;

  function draw(insight, isDismissed = filter.mark === "dismissed") {
    const card = insightCard(insight, isDismissed, (mark) => setMark(insight, mark));
    cards.get(insight.id)?.replaceWith(card);
    cards.set(insight.id, card);
    drawnFrom.set(card, { revision: insight.revision, isDismissed });
    return card;
  }

  function remove(id) {
    if (!cards.has(id)) return;
    cards.get(id).remove();
    cards.delete(id);
    if (!cards.size && !foot.hasChildNodes()) fill(list, nothing(filter));
    changed();
  }

  /** The stream says nothing until a worker has acted, nor of a change to a dismissed insight. Forgotten words must go. */
  async function recheck(held, current) {
    const { insights } = await get("insights", { id: held.map(([id]) => id) }, current);
    for (const [id, card] of held) {
      const [insight, drawn] = [insights.find((each) => each.id === id), drawnFrom.get(card)];
      if (cards.get(id) !== card || insight?.revision === drawn.revision) continue;
      if (insight) {
        draw(insight, drawn.isDismissed).hidden = card.hidden;
        changed();
      } else {
        remove(id);
      }
    }
  }

  watch(list, async () => {
    for (const held = [...cards]; held.length; ) await recheck(held.splice(0, IDS_AT_ONCE), leaving.signal);
    return true;
  });

  function putFirst(card) {
    if (!list.querySelector("article")) fill(list);
    list.prepend(card);
    return card;
  }

  async function setMark(insight, mark) {
    await send("PUT", `insights/${insight.id}/mark`, { mark });
    const card = draw({ ...insight, seen: mark !== "unseen" }, mark === "dismissed");
    card.hidden = mark === "dismissed";
    const neighbour = card.parentNode?.querySelector(`#${card.id} ~ article:not([hidden])`);
    (card.hidden ? neighbour : card.querySelector(".actions button"))?.focus();
    toast(card.hidden ? "Dismissed." : "", button("Undo", () => setMark(insight, insight.seen ? "seen" : "unseen"), "link"));
    changed();
  }

  function receive(insight) {
    changed();
    if (cards.has(insight.id)) return draw(insight, false);
    if (filter.mark === "dismissed" || (filter.mark && insight.seen)) return;
    if (++arrivals <= MOST_ARRIVALS) return putFirst(draw(insight)).classList.add("arrived");
    fill(overflow, button(`Show ${count(skipped.add(insight.id).size, "newer insight")}`, restart, "primary"));
  }

  function append(page) {
    list.append(...page.insights.filter((insight) => !cards.has(insight.id)).map((insight) => draw(insight)));
    const older = async () => append(await get("insights", { ...filter, cursor: page.next }, leaving.signal));
    fill(foot, page.next && button("Show older", older));
  }

  function restart() {
    leaving?.abort();
    [leaving, skipped, arrivals] = [new AbortController(), new Set(), 0];
    const current = AbortSignal.any([signal, leaving.signal]);
    cards.clear();
    for (const place of [foot, overflow, live]) fill(place);
    load(fill(list, loading("insights")), current, async () => {
      const page = await get("insights", filter, current);
      fill(list, !page.insights.length && nothing(filter));
      append(page);
      const connected = (isLive) => current.aborted || fill(live, isLive ? "Live" : "Reconnecting").classList.toggle("bad", !isLive);
      follow({ project: filter.project }, page.revision, current, { receive, remove, connected });
    });
  }

  function chooser(name, choices) {
    const onchange = (event) => {
      filter[name] = event.target.value;
      history.replaceState(null, "", route("today", filter));
      restart();
    };
    return h("select", { onchange }, options(choices, filter[name]));
  }

  const projects = chooser("project", [["", "All"], ...(filter.project ? [[filter.project, filter.project]] : [])]);
  load(h("div"), signal, async () => {
    const names = [...new Set([...(await get("insights/projects", {}, signal)), filter.project])].filter(Boolean).sort();
    fill(projects, options([["", "All"], ...names.map((name) => [name, name])], filter.project));
  });
  restart();
  const controls = h("div.controls", field("Project", projects), field("Show", chooser("mark", Object.entries(MARKS))));
  return {
    element: h("section", { "aria-label": "Insights" }, h("div.bar", h("h2", "Insights"), live, controls), overflow, list, foot),
    reveal: (insight) => (cards.get(insight.id) ?? putFirst(draw(insight, false))).focus(),
  };
}

const options = (choices, chosen) => choices.map(([value, label]) => h("option", { value, selected: value === chosen }, label));

const nothing = (filter) =>
  filter.project || filter.mark
    ? empty("None here", "No insight fits these filters. Choose All to see the rest.")
    : empty("No insights yet", "They come when a memory connects with an earlier one. Add some with `rumen import FILE` or `rumen remember TEXT`.");

function insightCard(insight, isDismissed, mark) {
  const sources = h("div.stack");
  const actions = isDismissed
    ? button("Restore", () => mark("seen"))
    : [button(insight.seen ? "Mark unseen" : "Mark seen", () => mark(insight.seen ? "unseen" : "seen")), button("Dismiss", () => mark("dismissed"))];
  return h(
    `article.card.insight.${insight.method}${insight.seen ? ".seen" : ""}`,
    { id: `insight-${insight.id}`, tabindex: -1 },
    h("p.meta", tags(insight.projects), h("time.end", { datetime: insight.created_at }, ago(insight.created_at))),
    h("div.body", cited(paragraphs(insight), insight.source_memory_ids)),
    h(
      "div.meta",
      sourcesButton(insight.source_memory_ids, sources),
      h("span", insight.kind),
      h("span", `confidence ${insight.confidence.toFixed(2)}`),
      h("span", insight.method === "model" ? "model-written" : "extractive"),
      trailLink(insight.id),
      h("span.actions.end", actions),
    ),
    sources,
  );
}
