"""Tier 2 where there is a graph: it leads to more turns and memories, and says which are outdated."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from uuid import UUID

from rumen.db.connection import Connection
from rumen.search import graph, queries
from rumen.search.fusion import best_first, fuse, most_asked_about, replacements, with_successors, with_walk
from rumen.search.graph_queries import FactInfo
from rumen.search.hits import AttachedFact, Hit
from rumen.search.latest import latest_first
from rumen.search.matching import SPARE_MATCHES, SearchRequest
from rumen.search.relevance import SearchMatch
from rumen.search.showing import hit_for, sources_to_check, supported

_SEEDS = 3
_FACTS_PER_HIT = 3
_LEAD = 1.01


async def hits_for(conn: Connection, request: SearchRequest, found: Sequence[SearchMatch]) -> list[Hit]:
    """Best first. A fact comes with its source, and has a place of its own only if that would stay empty."""
    as_of, limit, scores = request.as_of, request.limit, {each.id: each.score for each in found}
    # A query that names only a time asks for what was said then, and the graph would lead out of it.
    by_time = bool(request.period and request.period.is_all)
    reached = await _reached(conn, request, found, [] if by_time else found[:_SEEDS])
    valid = await graph.facts_at(conn, reached, as_of)
    facts = [_fact_hit(fact, reached[fact.id]) for fact in valid.values() if request.covers(fact.t_valid)]
    for fact in facts:
        reached[fact.sources[0]] = max(fact.score, reached.get(fact.sources[0], 0))

    stated = await graph.facts_of(conn, {*scores, *reached}, as_of)
    replaced = replacements(stated, scores, request.text)
    # A question that states nothing itself is as outdated as its answer.
    replaced |= {each.id: replaced[each.answer] for each in found if each.answer in replaced and each.id not in stated}
    visible = await queries.visible(
        conn, {*scores, *reached, *sources_to_check(facts), *filter(None, replaced.values())}
    )
    shown = {key: each for key, each in visible.items() if each.kind != "fact" and request.covers(each.created_at)}

    def written(scored: Mapping[UUID, float]) -> list[Hit]:
        return best_first(hit_for(shown[key], score) for key, score in scored.items() if key in shown)

    listed = fuse(latest_first(written(scores), request.text, found)[:limit], written(reached), limit)
    if by_time:
        listed, replaced = [replace(hit, outdated=hit.id in replaced) for hit in listed], {}
    if listed and (source := most_asked_about(stated, scores)) in replaced and source in shown:
        # The query is about a change, so its outcome leads, also over the question that the old fact answered.
        listed = [hit_for(shown[source], listed[0].score * _LEAD), *(hit for hit in listed if hit.id != source)]
    listed = with_successors(listed, replaced, {key: hit_for(each, 0) for key, each in shown.items()}, limit)

    def facts_in(hit: Hit) -> list[UUID]:
        held = [each.fact for each in stated.get(hit.id, ()) if not each.closed]
        return sorted(held, key=lambda fact: -scores.get(fact, 0))[:_FACTS_PER_HIT]

    valid |= await graph.facts_at(conn, {fact for hit in listed for fact in facts_in(hit)} - valid.keys(), as_of)
    listed = [replace(hit, facts=[_stated(valid[key]) for key in facts_in(hit) if key in valid]) for hit in listed]
    return _filled(listed, supported(facts, visible), limit)


async def _reached(
    conn: Connection, request: SearchRequest, found: Sequence[SearchMatch], seeds: Sequence[SearchMatch]
) -> dict[UUID, float]:
    """The best of the facts that matched and of what a walk from the seeds leads to, with their scores."""
    depths = await graph.walk(conn, [each.id for each in seeds], projects=request.projects, as_of=request.as_of)
    reached = {each.id: each.score for each in found if each.kind == "fact"}
    reached |= with_walk({each.id: each.score for each in found}, depths)
    return dict(sorted(reached.items(), key=lambda each: -each[1])[: request.limit + SPARE_MATCHES])


def _filled(listed: Sequence[Hit], facts: Sequence[Hit], limit: int) -> list[Hit]:
    """Facts take the places that are left, and never come before their own source."""
    ceilings = {hit.id: hit.score for hit in listed if not hit.outdated}
    spare = [replace(hit, score=min(hit.score, ceilings.get(hit.sources[0], 1))) for hit in facts]
    return best_first([*listed, *best_first(spare)[: limit - len(listed)]])


def _fact_hit(fact: FactInfo, score: float) -> Hit:
    return Hit(
        fact.id, "fact", 2, fact.text, score, fact.sources, fact.project, fact.t_valid,
        t_valid=fact.t_valid, t_invalid=fact.t_invalid,
    )  # fmt: skip


def _stated(fact: FactInfo) -> AttachedFact:
    return AttachedFact(fact.id, fact.text, fact.t_valid, fact.t_invalid)
