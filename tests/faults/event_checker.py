"""Compares the events with the insights, and the topic and the webhooks with the events. Each lists findings."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime

from more_itertools import map_reduce

from tests.faults.checker import Sql

_CREATED, _WITHDRAWN = "rumen.insight.created", "rumen.insight.withdrawn"


def misrecorded(sql: Sql) -> list[str]:
    """An insight is created once, may change, and is withdrawn once. Its id may then be used again."""
    standing, misplaced = set(), 0
    for event in sql("SELECT subject, type FROM rumen.events WHERE type ~ 'insight' ORDER BY revision"):
        misplaced += (event["type"] == _CREATED) == (event["subject"] in standing)
        (standing.discard if event["type"] == _WITHDRAWN else standing.add)(event["subject"])
    differing = standing ^ {row["id"] for row in sql("SELECT id FROM rumen_insights")}
    return _findings({"events are doubled or out of place": misplaced, "insights differ from their events": differing})


def unpublished(sql: Sql, published: Sequence[dict], since: datetime) -> list[str]:
    """`published` is what the topic holds. It may have lost the events from before `since`."""
    firsts = {event["id"]: event for event in reversed(published)}
    in_order = [firsts[key] for key in dict.fromkeys(event["id"] for event in published)]
    sequences = map_reduce(in_order, lambda event: event["subject"], lambda event: event["sequence"])
    recorded = {str(row["id"]) for row in sql("SELECT id FROM rumen.events WHERE at > %s", [since])}
    return _findings(
        {
            "events are not on the topic": recorded - firsts.keys(),
            "insights have their events out of order on the topic": [
                each for each in sequences.values() if each != sorted(each)
            ],
        }
    )


def undelivered(sql: Sql, accepted: Mapping[str, Sequence[bytes]]) -> list[str]:
    """`accepted` has the bodies that each space's receiver took. A summary stands for the events in it."""
    got = set()
    for space, bodies in accepted.items():
        for message in map(json.loads, bodies):
            got |= {(space, event["id"]) for event in message["data"].get("events", [message])}
    recorded = {(row["space"], str(row["id"])) for row in sql("SELECT space, id FROM rumen.events")}
    return _findings({"events reached no webhook": recorded - got, "events reached a wrong webhook": got - recorded})


def _findings(found: Mapping[str, object]) -> list[str]:
    return [f"{each if isinstance(each, int) else len(each)} {what}" for what, each in found.items() if each]
