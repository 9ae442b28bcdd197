// Today: the briefing, then insights as they land, beside what awaits a decision.

import { confinedTo, get, load, watch } from "./api.js";
import { fill, h, loading, prose, tags } from "./dom.js";
import { feed, gist } from "./feed.js";
import { dollars, number } from "./format.js";
import { decisions } from "./review.js";
import { onStatus } from "./status.js";

const REFRESH_MS = 1000;

export function today(params, signal) {
  const briefing = h("section.briefing", { "aria-label": "Briefing" }, loading("the briefing"));
  const notice = h("div.end");
  const review = decisions(signal, refreshSoon);
  const insights = feed(params, signal, refreshSoon);
  let timer, drawn, lists;
  let picked = [];

  function refresh() {
    timer = null;
    load(briefing, signal, async () => {
      const brief = await get("brief", { log: false }, signal);
      picked = brief.insights;
      // Drawn only when it differs, so that a button keeps the focus.
      const state = JSON.stringify([brief.totals, brief.insights]);
      if (state !== drawn || !briefing.querySelector(".figures")) fill(briefing, figures(brief.totals), picks(brief.insights, insights.reveal));
      drawn = state;
      review.update(brief);
    });
  }

  function refreshSoon() {
    timer ??= setTimeout(refresh, REFRESH_MS);
  }

  // The briefing's counts check every source, so it is fetched again only when one of these short lists changes.
  async function refreshIfChanged() {
    const asked = [get("questions", { limit: 100 }, signal), get("doctrine", { limit: 20, log: false }, signal)];
    const now = JSON.stringify(await Promise.all(asked));
    const standing = picked.length ? (await get("insights", { id: picked.map(({ id }) => id) }, signal)).insights : [];
    if (now !== lists || standing.length < picked.length) refreshSoon();
    lists = now;
    return true;
  }

  watch(briefing, refreshIfChanged);
  refresh();
  let looks = 0;
  onStatus(signal, (status) => {
    fill(notice, advice(status));
    if (looks++) refreshSoon(); // Doctrine comes later than the insights that lead to it.
  });
  const date = new Date().toLocaleDateString("en-GB", { weekday: "long", day: "numeric", month: "long" });
  return [
    h("div.title", h("h1", "Today"), h("p", date), confinedTo() && h("span.tag", { title: "Your space" }, confinedTo()), notice),
    briefing,
    h("div.split", insights.element, h("div.aside", review.element)),
  ];
}

function figures(totals) {
  const goTo = (name) => () => document.querySelector(`section[aria-label=${name}]`).scrollIntoView();
  const figure = (value, label, place) => h("div", h("dt", h("button", { onclick: place }, label)), h("dd", value));
  return h(
    "dl.figures",
    figure(number(totals.unseen_insights), "Unseen insights", goTo("Insights")),
    figure(number(totals.open_questions), "Open questions", goTo("Questions")),
    figure(number(totals.doctrine_to_review), "Doctrine to review", goTo("Doctrine")),
    !confinedTo() && figure(dollars(totals.usd), "Spent yesterday", () => (location.hash = "#/pipeline")),
  );
}

function picks(insights, reveal) {
  const pick = (insight) =>
    h("button.pick", { onclick: () => reveal(insight) }, h("span.meta", tags(insight.projects, 3)), h("span.gist", gist(insight)));
  return insights.length > 0 && h("div.picks", h("h2", "Read first"), h("div", insights.map(pick)));
}

function advice(status) {
  const problem = status.stages.find((stage) => !stage.ok);
  if (problem) return h("p.notice.bad", h("strong", "New memories may have to wait. "), prose(problem.detail));
  if (status.writer) return null;
  return h(
    "p.notice",
    h("strong", "No model key. "),
    prose("For written insights instead of quotations, set `ANTHROPIC_API_KEY` and run `rumen up`."),
  );
}
