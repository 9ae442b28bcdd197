"""Brings the stored graph in step with the observations, under `lock_derived`."""

import hashlib
from collections.abc import Collection

from rumen.db import outcomes
from rumen.db.connection import Connection
from rumen.db.outcomes import Outcome
from rumen.features.graph import facts, observations
from rumen.features.graph.derivation import facts_from
from rumen.features.graph.entities import entities_from
from rumen.features.graph.episodes import FEED
from rumen.features.graph.facts import Fact
from rumen.features.graph.observations import UNNAMED, Graph, Touched
from rumen.search import documents
from rumen.search.entries import entry_for
from rumen.search.types import Document


async def reconcile(conn: Connection, touched: Touched) -> None:
    for graph, keys in touched.items():
        await _reconcile(conn, graph, keys)


async def _reconcile(conn: Connection, graph: Graph, touched: Collection[str]) -> None:
    keys = await observations.linked_keys(conn, graph, set(touched) - {UNNAMED})
    before = await facts.entities(conn, graph, keys)
    after = entities_from(graph, await observations.spellings(conn, graph, keys))
    if before != after:
        await facts.replace_entities(conn, {entity.id for entity in before.values()}, after)
    # A fact names its object, so a merge, a split or a new spelling reaches the subjects that point at it.
    if UNNAMED in touched or any(before[key] != after.get(key) for key in before):
        keys = await observations.linked_keys(conn, graph, {*keys, *await observations.subjects_of(conn, graph, keys)})
    claims = await observations.claims_by(conn, graph, keys)
    objects = await observations.linked_keys(conn, graph, {claim.object for claim in claims})
    reaching = await observations.reaching(conn, graph, objects)
    entities = await facts.entities(conn, graph, {*keys, *objects, *(claim.subject for claim in reaching)})
    subjects = {entity.id for entity in before.values()} | {entities[key].id for key in keys if key in entities}
    await _write(conn, await facts.about(conn, subjects), facts_from(claims, reaching, entities))


async def _write(conn: Connection, before: Collection[Fact], after: Collection[Fact]) -> None:
    old, new = {fact.id: fact for fact in before}, {fact.id: fact for fact in after}
    changed = [key for key in old | new if old.get(key) != new.get(key)]
    if not changed:
        return
    await facts.replace(conn, changed, [new[key] for key in changed if key in new])

    # A new source, or an end, leaves the document and its vector as they are.
    was, now = ({key: _document(each[key]) for key in changed if key in each} for each in (old, new))
    reworded = [key for key in changed if was.get(key) != now.get(key)]
    written = [now[key] for key in reworded if key in now]
    change = await documents.replace(conn, reworded, [entry_for(document) for document in written])
    await outcomes.clear(conn, reworded)
    # Parked, so that each gets its vector whatever becomes of this worker.
    await outcomes.record(
        conn, [Outcome(each.id, "index", FEED, each.hash, "parked", "about to be embedded") for each in written]
    )
    await documents.count_terms(conn, change)


def _document(fact: Fact) -> Document:
    version = hashlib.blake2b(fact.text.encode(), digest_size=16).hexdigest()
    return Document(fact.id, "fact", version, fact.project, fact.t_valid, fact.text, space=fact.space)
