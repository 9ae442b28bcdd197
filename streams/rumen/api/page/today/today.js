// Today: the briefing, then insights as they land, beside what awaits a decision.

import { adjust, linkHere, linkTo } from "../address.js";
import { followInsights, get } from "../api.js";
import { dollars, number } from "../format.js";
import { html, useEffect } from "../html.js";
import { loaded } from "../parts/controls.js";
import { Tags, isolated, prose, uncited } from "../parts/text.js";
import { state, useRead } from "../store.js";
import { DoctrineList } from "./doctrine.js";
import { paragraphs } from "./insight.js";
import { Insights, countOf, useCounts } from "./insights.js";
import { Questions } from "./questions.js";

const NO_KEY = "For written insights instead of quotations, set `ANTHROPIC_API_KEY` and run `rumen up`.";

const scrollToSection = (name) => document.querySelector(`section[aria-label=${name}]`).scrollIntoView();

function showUnseenLessons() {
  adjust({ kind: "lesson", mark: "unseen", project: null });
  scrollToSection("Insights");
}

const pick = (insight) => html`
  <a key=${insight.id} class="pick" href=${linkHere({ id: insight.id })}>
    <span class="meta"><${Tags} names=${insight.projects} most=${3} /></span>
    <span class="gist" dir="auto">${isolated(uncited(paragraphs(insight)[0]), insight.projects)}</span>
  </a>`;

function Briefing() {
  const read = useRead(["brief"], () => get("brief", { log: false }));
  const counts = useCounts();
  const lessons = counts && countOf(counts, "lesson", "unseen");
  const figure = (value, label, go) => html`<div><dt><button onClick=${go}>${label}</button></dt><dd>${value}</dd></div>`;
  return html`
    <section class="briefing" aria-label="Briefing">
      ${loaded(read, ({ totals, insights }) => html`
        <dl class="figures">
          ${figure(counts ? number(lessons) : "…", lessons === 1 ? "Unseen lesson" : "Unseen lessons", showUnseenLessons)}
          ${figure(number(totals.open_questions), totals.open_questions === 1 ? "Open question" : "Open questions", () => scrollToSection("Questions"))}
          ${figure(number(totals.doctrine_to_review), "Doctrine to review", () => scrollToSection("Doctrine"))}
          ${state.who.operator && figure(dollars(totals.usd), "Spent yesterday", () => (location.hash = linkTo("pipeline")))}
        </dl>
        ${insights.length > 0 && html`<div class="picks"><h2>Read first</h2><div>${insights.map(pick)}</div></div>`}`)}
    </section>`;
}

export function Today({ params, status: { data: status } }) {
  useEffect(() => {
    const leaving = new AbortController();
    followInsights(leaving.signal);
    return () => leaving.abort();
  }, []);
  const date = new Date().toLocaleDateString("en-GB", { weekday: "long", day: "numeric", month: "long" });
  return html`
    <div class="title">
      <h1>Today</h1><p>${date}</p>
      ${status?.workers.length > 0 && !status.writer && html`<p class="hint end"><strong>No model key. </strong>${prose(NO_KEY)}</p>`}
    </div>
    <${Briefing} />
    <div class="split"><${Insights} params=${params} /><div class="aside"><${Questions} /><${DoctrineList} /></div></div>`;
}
