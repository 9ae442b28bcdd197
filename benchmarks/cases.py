"""Small inputs after other memory tools' bug reports, all in one store."""

import json
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.lab import Figure, Lab
from benchmarks.recall import search


def measure(lab: Lab) -> Iterator[Figure]:
    lines = (lab.data / "cases" / "cases.jsonl").read_text("utf-8").split("\n")
    cases = list(map(json.loads, filter(None, lines)))
    with lab.stack() as stack, stack.http() as http, tempfile.TemporaryDirectory() as vault:
        stack.load([_dated(memory) for case in cases for memory in case.get("memories", ())])
        for number, case in enumerate(cases):
            if "note" in case:
                Path(vault, f"Note {number}.md").write_text(case["note"], "utf-8")
            if "episode" in case:
                http.post("/memory/ingest", json=case["episode"]).raise_for_status()
            if "file" in case:
                stack.rumen("import", "-", "--yes", stdin=case["file"])
        stack.rumen("vault", "add", vault)
        stack.rumen("wait")
        firsts = {case["name"]: search(http, **case["search"])[:1] for case in cases}
    failed = [case["name"] for case in cases if not any(case["first"] in hit["text"] for hit in firsts[case["name"]])]
    yield Figure(f"cases that fail, of {len(cases)}", len(failed), "", at_most=0, floor=", ".join(failed))


def _dated(memory: dict) -> dict:
    record = dict(memory)
    if "days_ago" in record:
        record["created_at"] = (datetime.now(UTC) - timedelta(days=record.pop("days_ago"))).isoformat()
    return record
