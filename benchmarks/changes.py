"""Facts that change, on conversations with an answer key. A real model's recorded replies stand in for the writer."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path

import httpx2

from benchmarks.lab import CAPS_LIFTED, Figure, Lab, until
from rumen.text.names import folded, name_key, names

RECORDED = Path(__file__).parent / "recorded"
FACTS = """
    SELECT f.project, ARRAY(SELECT key FROM rumen.names WHERE entity_id = f.subject) AS subject, f.text,
           ARRAY(SELECT key FROM rumen.names WHERE entity_id = f.object) AS object, f.t_valid, f.t_invalid
    FROM rumen.facts f"""
_TARGETS = {
    "share of the key's facts that are present": {"at_least": 0.9},
    "share of the facts that end that are closed": {"at_least": 0.85},
    "facts closed wrongly": {"at_most": 0},
    "plans, questions and denials stored": {"at_most": 0},
}


def measure(lab: Lab) -> Iterator[Figure]:
    for name, folder in (("changes", lab.data / "changes"), ("more changes", RECORDED / "more_changes")):
        key = json.loads((folder / "key.json").read_text("utf-8"))
        with lab.stack(lab.model.env | CAPS_LIFTED) as stack, stack.http() as http:
            for episode, reply in conversations(folder):
                lab.model.script("literal", task="graph", reply=reply)
                path = "/memory/episodes/" + http.post("/memory/ingest", json=episode).json()["episode_id"]
                until(lambda path=path: http.get(path).json()["state"] == "done", pause=0.02)
            stack.rumen("wait")
            with stack.connect() as conn:
                found = scores(conn.execute(FACTS).fetchall(), key)
            yield from (Figure(f"{name}: {what}", value, "", **_TARGETS[what]) for what, value in found.items())
            stale = sum(_is_stale_first(http, query, key) for query in key["queries"])
            count = f"{stale} of {len(key['queries'])}"
            yield Figure(f"{name}: stale answer first", stale / len(key["queries"]), "", at_most=0.1, floor=count)


def conversations(folder: Path) -> list[tuple[dict, dict]]:
    """Each with the reply that a model gave when it was shown that conversation's request."""
    replies = {each["id"]: each["reply"] for each in _lines(RECORDED / f"{folder.name}.jsonl")}
    return [(episode, replies[episode["id"]]) for episode in _lines(folder / "conversations.jsonl")]


def _lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


def periods_of(wanted: Mapping, facts: Sequence[tuple]) -> list[tuple[str, str | None]]:
    """The first and last day of each stored fact with this subject and object, under any predicate."""
    subjects, objects = ({name_key(name) for name in wanted[end]} for end in ("subject", "object"))
    return [
        (began.date().isoformat(), ended and ended.date().isoformat())
        for project, subject, _, thing, began, ended in facts
        if project == wanted["project"] and subjects.intersection(subject) and objects.intersection(thing)
    ]


def verdict(wanted: Mapping, facts: Sequence[tuple]) -> str:
    """`missing`, `open`, `closed`, or `closed wrongly`: while it still held, by a month or more."""
    ending = wanted["to"] or "9999"
    periods = [each for each in periods_of(wanted, facts) if each[0] < ending and (each[1] or "9999") > wanted["from"]]
    if not periods:
        return "missing"
    if any(ended is None for _, ended in periods):
        return "open"
    return (
        "closed" if wanted["to"] and _days(max(ended for _, ended in periods), wanted["to"]) < 31 else "closed wrongly"
    )


def _days(first: str, second: str) -> int:
    return (date.fromisoformat(second) - date.fromisoformat(first)).days


def scores(facts: Sequence[tuple], key: Mapping) -> dict[str, float]:
    """Takes the rows of `FACTS`."""
    verdicts = [verdict(each, facts) for each in key["facts"]]
    stored = sum(
        any(began <= each["at"] < (ended or "9999") for began, ended in periods_of(each, facts))
        for each in key["non_facts"]
    )
    figures = (
        1 - verdicts.count("missing") / len(verdicts),
        verdicts.count("closed") / sum(bool(each["to"]) for each in key["facts"]),
        verdicts.count("closed wrongly"),
        stored,
    )
    return dict(zip(_TARGETS, figures, strict=True))


def _is_stale_first(http: httpx2.Client, query: Mapping, key: Mapping) -> bool:
    """A hit stands for a fact if it is a turn that states it, or a fact that names both its ends."""
    facts = {each["id"]: each for each in key["facts"]}

    def stands_for(hit: Mapping, fact: Mapping) -> bool:
        if hit["kind"] != "fact":
            return hit.get("message_id") in fact["stated_in"]
        return all(
            any(names(folded(hit["text"]), name_key(each)) for each in fact[end]) for end in ("subject", "object")
        )

    for hit in http.get("/memory/search", params={"q": query["q"], "project": query["project"]}).json()["results"]:
        for side in ("current", "stale"):
            if any(stands_for(hit, facts[each]) for each in query[side]):
                return side == "stale"
    return False
