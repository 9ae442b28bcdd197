// Search: hits with their tier and sources, under a picture of the entity if the query names one.

import { get, load, watch } from "./api.js";
import { empty, field, fill, h, loading, route, section } from "./dom.js";
import { count, day } from "./format.js";
import { neighbourhood, period } from "./neighbourhood.js";
import { cited, excerpt, sourcesButton, trailLink } from "./sources.js";

const TIERS = { 1: "name", 2: "index", 3: "vault" };
const HITS = 20;

export function search(params, signal) {
  const { q = "", project, as_of } = Object.fromEntries(params);
  const results = h("div.results");
  const onsubmit = (event) => {
    event.preventDefault();
    const wanted = route("search", Object.fromEntries(new FormData(event.target)));
    if (wanted === location.hash) run();
    else location.hash = wanted;
  };

  const run = () =>
    load(fill(results, loading("results")), signal, async () => {
      const [{ results: hits, notice }, around] = await Promise.all([
        // Any site can link here, so a search from the page reinforces nothing.
        get("memory/search", { q, project, as_of, limit: HITS, log: false }, signal),
        get("memory/entity", { name: q, project, as_of }, signal),
      ]);
      fill(
        results,
        notice && h("p.meta", notice),
        around && neighbourhood(around, as_of, (name) => route("search", { q: name, project, as_of })),
        hits.length
          ? section(count(hits.length, "result"), h("div.cards", hits.map(hitCard)))
          : empty("Nothing found", "Rumen leaves out what is off topic. Try other words, or clear the project and the date."),
      );
      const ids = [...new Set(hits.flatMap((hit) => [hit.id, hit.sources[0] ?? hit.id]))];
      const look = async () => JSON.stringify(await get("memory/sources", { id: ids }, signal));
      const [drawn, seen] = [results.lastElementChild, ids.length && (await look())];
      if (seen) watch(drawn, async () => (await look()) === seen, run);
    });

  if (q.trim()) run();
  else fill(results, empty("Ask in your own words", "Search covers memories, insights, conversations, facts and vault notes. A name alone, such as a person or a tool, also draws what is known of it."));
  return [
    h("div.title", h("h1", "Search")),
    h(
      "form.search",
      { role: "search", onsubmit },
      field("Words or a name", h("input", { name: "q", type: "search", value: q, required: true, maxlength: 2000, "data-focus": true })),
      field("Project", h("input", { name: "project", value: project, placeholder: "All", maxlength: 200 })),
      field("As of", h("input", { name: "as_of", type: "date", value: as_of })),
      h("button.primary", "Search"),
    ),
    results,
  ];
}

function hitCard(hit) {
  const sources = h("div.stack");
  const others = hit.sources.filter((id) => id !== hit.id);
  return h(
    "article.card.hit",
    h(
      "p.meta",
      h(`span.tier.tier-${hit.tier}`, `Tier ${hit.tier} · ${TIERS[hit.tier]}`),
      h("strong", hit.outdated ? `outdated ${hit.kind}` : hit.kind),
      hit.projects.filter(Boolean).map((project) => h("span.tag", project)),
      h("span.end", hit.t_valid ? period(hit) : day(hit.created_at)),
    ),
    excerpt(hit.text, (text) => cited(text, hit.sources)),
    hit.facts.map((fact) => h("p.meta", `Fact: ${fact.text}`)),
    hit.truncated && h("div.meta", sourcesButton([hit.id], sources, "Whole text")),
    h("div.meta", sourcesButton(others, sources) || trailLink(hit.id), hit.path && h("code", hit.path), h("span.end", `score ${hit.score.toFixed(2)}`)),
    sources,
  );
}
