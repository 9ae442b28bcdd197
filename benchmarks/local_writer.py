"""A real model behind a compatible server, whose address is in WRITER_URL: how many of its replies can be used."""

import os
from collections import Counter
from collections.abc import Iterator

import psycopg
from more_itertools import map_reduce

from benchmarks.lab import Figure, Lab, until, until_handled
from benchmarks.lessons import read_lines

_SETTINGS = {"RUMEN_SYNTH_MODEL": "local", "RUMEN_MODEL_PRICE": "0,0", "RUMEN_LLM_TIMEOUT_MS": "600000"}
_INSERT = """
    INSERT INTO memory_items (id, content, project, created_at)
    VALUES (%(id)s, %(content)s, %(project)s, %(created_at)s)"""
_RESULTS = ("an insight", "a verdict of unrelated or routine", "nothing usable")


def measure(lab: Lab) -> Iterator[Figure]:
    """Each pair teaches one lesson in two projects, gets one call, and is then deleted."""
    results = Counter()
    with lab.stack(_SETTINGS | {"RUMEN_WRITER_URL": os.environ["WRITER_URL"]}) as stack, stack.connect() as conn:
        for pair in _pairs(lab):
            if result := _ask_once(conn, pair):
                results[result] += 1
            if results.total() == lab.size(12, 2):
                break
    for name in _RESULTS:
        yield Figure(f"of {results.total()} replies: {name}", results[name], "")


def _pairs(lab: Lab) -> Iterator[list[dict]]:
    memories = {each["id"]: each for each in read_lines(lab.data / "lessons" / "memories.jsonl")}
    labels = (each for each in read_lines(lab.data / "lessons" / "labels.jsonl") if each["lesson"])
    for notes in map_reduce(labels, lambda each: each["lesson"], lambda each: memories[each["id"]]).values():
        if len(by_project := {each["project"]: each for each in notes}) > 1:
            yield list(by_project.values())[:2]


def _ask_once(conn: psycopg.Connection, pair: list[dict]) -> str | None:
    """None if Rumen does not group the two, and so does not ask."""
    ids = [each["id"] for each in pair]
    for note in pair:
        conn.execute(_INSERT, note)
    until_handled(conn, ids)
    refused = conn.execute("SELECT 1 FROM rumen.outcomes WHERE id = %s AND stage = 'synthesize'", ids[:1]).fetchone()
    insight = conn.execute("SELECT method, insight_text FROM rumen.patterns JOIN rumen_insights USING (id)").fetchone()
    conn.execute("DELETE FROM memory_items")
    until(lambda: not conn.execute("SELECT 1 FROM rumen.documents UNION ALL SELECT 1 FROM rumen.tasks").fetchone())
    if insight and insight[0] == "model":
        print(f"    {insight[1]!r}", flush=True)
        return _RESULTS[0]
    return _RESULTS[2] if insight else _RESULTS[1] if refused else None
