"""A replay of a healthy store, and a dry run against the real one."""

import json
from collections.abc import Iterator
from typing import Any

from benchmarks.lab import CAPS_LIFTED, Figure, Lab, Running, milliseconds

_OTHER_THRESHOLD = {"RUMEN_RELATE_LEAD": "0.15"}


def _insights(stack: Running) -> dict[str, dict[str, Any]]:
    return {each["id"]: each for each in stack.json("insights")}


def _seconds(stack: Running, *arguments: str) -> float:
    return milliseconds(lambda: stack.rumen("replay", *arguments)) / 1000


def measure(lab: Lab) -> Iterator[Figure]:
    reports = lab.reports[: lab.size(len(lab.reports), 150)]
    with lab.stack(lab.model.env | CAPS_LIFTED) as stack:
        stack.load(reports)
        stack.rumen("wait")
        before, calls = _insights(stack), lab.model.counts().calls

        yield Figure(f"Gap-filling replay of {len(reports):,} memories", _seconds(stack), "s", at_most=10)
        yield Figure("Redo with unchanged settings", _seconds(stack, "--redo"), "s")
        yield Figure("Model calls by both", lab.model.counts().calls - calls, "calls", at_most=0)
        after = _insights(stack)
        changed = sum(before.get(key) != after.get(key) for key in before | after)
        yield Figure("Insights changed by both", changed, "insights", at_most=0)

        forecast = json.loads(stack.rumen("replay", "--redo", "--dry-run", "--json", env=_OTHER_THRESHOLD))
        stack.rumen("up", "--detach", env=_OTHER_THRESHOLD)
        yield Figure("Redo after changing a threshold", _seconds(stack, "--redo"), "s")
        expected = {key: sorted(each["source_memory_ids"]) for key, each in after.items()} | {
            each["id"]: None if each["action"] == "withdrawn" else sorted(each["sources"])
            for each in forecast["differences"]
            if each["stage"] in ("relate", "synthesize")
        }
        found = {key: sorted(each["source_memory_ids"]) for key, each in _insights(stack).items()}
        wrong = sum(expected.get(key) != found.get(key) for key in expected | found)
        yield Figure("Differences that the dry run listed", len(forecast["differences"]), "insights", at_least=1)
        yield Figure("Insights that the dry run got wrong", wrong, "insights", at_most=0)
        made = lab.model.counts().calls - calls
        yield Figure("Model calls by that redo", made, "calls", floor=f"{forecast['calls']} predicted")
