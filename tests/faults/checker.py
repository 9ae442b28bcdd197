"""Compares what Rumen holds with the writer's record and the model server's count. Each function lists findings."""

import json
import re
from collections.abc import Callable, Sequence

from tests.faults.scenes import spaces_marked_in
from tests.faults.writer import Change

Sql = Callable[..., list[dict]]

_HOLE = re.compile(r"Offsets \d+ to \d+ of \S+ were skipped")
_STATE = """
    SELECT id, d.text, e.reason, r.id IS NOT NULL AS related
    FROM unnest(%s::uuid[]) id
    LEFT JOIN rumen.documents d USING (id)
    LEFT JOIN (SELECT id, reason FROM rumen.outcomes WHERE stage = 'extract') e USING (id)
    LEFT JOIN (SELECT id FROM rumen.outcomes WHERE stage = 'relate') r USING (id)"""
_NEVER = {
    "terms are counted more or less often than they occur": """
        SELECT term FROM rumen.frequencies f FULL JOIN (
            SELECT term, space, count(*) FROM rumen.documents, unnest(array_remove(terms, 0) || 0) term
            WHERE kind = 'memory' GROUP BY term, space
        ) truth USING (term, space) WHERE coalesce(f.documents, 0) <> coalesce(truth.count, 0)""",
    "memories are a source of two insights, or of one twice": """
        SELECT source FROM rumen_insights, unnest(source_memory_ids) source GROUP BY source HAVING count(*) > 1""",
    "insights rest on a memory that is gone": """
        SELECT i.id FROM rumen_insights i, unnest(source_memory_ids) source
        WHERE NOT EXISTS (SELECT FROM {table} m WHERE m.id = source AND NOT m.archived)""",
    "insights rest on a memory of another space": """
        SELECT i.id FROM rumen_insights i JOIN {table} m ON m.id = ANY (source_memory_ids) AND m.space <> i.space""",
    "links join two spaces": """
        SELECT low FROM rumen.links JOIN {table} a ON a.id = low JOIN {table} b ON b.id = high
        WHERE a.space <> b.space""",
    "steps of a redo have failed": "SELECT id FROM rumen.replay_steps WHERE result ->> 'error' <> ''",
    "patterns have no insight, or insights no pattern": """
        SELECT id FROM rumen.patterns p FULL JOIN rumen_insights i USING (id) WHERE p.id IS NULL OR i.id IS NULL""",
    "rows became dead letters": "SELECT id FROM rumen.dead_letters",
}


def unhandled(sql: Sql, record: Sequence[Change], upto: int | None = None, *, every_stage=False) -> list[Change]:
    """Of the first `upto` changes, those that have no outcome and were not overwritten."""
    latest = {change.id: change for change in record}
    changes = [change for change in record[:upto] if latest[change.id] is change]
    states = {row["id"]: row for row in sql(_STATE, [[change.id for change in changes]])}
    return [change for change in changes if not _is_handled(change, states[change.id], every_stage)]


def _is_handled(change: Change, state: dict, every_stage: bool) -> bool:
    if change.kind in ("add", "edit"):
        return state["text"] == change.text and (state["related"] or not every_stage)
    # A memory that came and went while notices were lost has left no trace. Nor has a mapped row that was never read.
    deleted = {"deleted", None} if change.excused or change.mapped else {"deleted"}
    reasons = {"forgotten", "expired: its `live` is not true"} if change.kind == "forget" else deleted
    return state["text"] is None and state["reason"] in reasons


def wrong_effects(sql: Sql, table: str = "memory_items") -> list[str]:
    return [f"{len(rows)} {what}" for what, query in _NEVER.items() if (rows := sql(query.format(table=table)))]


def mixed_spaces(sql: Sql, requests: Sequence[dict]) -> list[str]:
    """`requests` are those that the model server got."""
    texts = sql("SELECT space, text FROM rumen.documents UNION ALL SELECT space, insight_text FROM rumen_insights")
    found = {
        "texts hold words of another space": [row for row in texts if spaces_marked_in(row["text"]) - {row["space"]}],
        "model calls mix spaces": [each for each in requests if len(spaces_marked_in(json.dumps(each))) > 1],
    }
    return [f"{len(cases)} {what}" for what, cases in found.items() if cases]


def overspending(sql: Sql, calls_received: int, cap: int) -> list[str]:
    days = [row["calls"] for row in sql("SELECT calls FROM rumen.ledger")]
    findings = []
    if calls_received > cap * max(1, len(days)):
        findings.append(f"the model server got {calls_received} calls, past the cap of {cap}")
    if calls_received > sum(days):
        findings.append(f"the model server got {calls_received} calls, and the ledger has {sum(days)}")
    return findings


def holes(logs: str) -> list[str]:
    """The dispatcher saves the events by stopping, but Faust had lost them."""
    return [f"a worker stopped on a hole: {found}" for found in _HOLE.findall(logs)]
