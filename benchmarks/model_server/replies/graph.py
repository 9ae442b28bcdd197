"""Entities and facts from plain English clauses: a subject, a verb, a name or a role, and stock words of change."""

import re
from collections.abc import Iterator
from typing import Any

_WORD = r"(?!I\b)[A-Z][\w+#-]*(?:\.\w+)*"
_NAME = rf"{_WORD}(?: {_WORD})*"
_CLAUSE_BREAK = re.compile(r"(?<=[.!?;])\s+|\n|,? but |(?:,|,? and|,? so) (?=(?:I|we) )")
_OPENER = re.compile(r"^(?:(?:Now|Today|Yesterday|Then|Later|So|Well|Yes|Actually|Last \w+|\w+:),? )+")
_PRONOUN = re.compile(r"\b(?:[Ww]e|I)\b")
_ALIAS = re.compile(rf"({_NAME})(?: \(([\w ]+)\)|,? (?:aka|(?:is )?also known as) ({_NAME}|\w+))")
_ROLE = re.compile(
    r"\b(?:(?:is|am|'m|became)(?: (?:also|now|no longer))* (?:the|an?|our)|as(?: the| an?)?|promoted to|role of)"
    r" ([\w -]+?)(?= (?:at|of|in|for|now|too|again|and|as|since)\b|[.,!?;]|$)"
)
_PURPOSE = re.compile(
    rf"{_NAME} (?:for|as) (?:the |our |an? )?([a-z][a-z ]*?)(?= (?:now|again|since|and|instead|too)\b|[.,!?;]|$)"
    r"|\b(?:moved|switched|migrated) (?:the|our) ([a-z]+)"
)
_YEAR = re.compile(r"\b(?:since|in) (\d{4})\b")
# The words just before a name, and the predicate and type that they give it.
_VERBS = [
    (r"\b(?:work\w* (?:at|for)|joined|left|quit|at)$", "works at", "organization"),
    (r"\b(?:liv\w+ in|based in|relocated to)$", "lives in", "place"),
    (r"\bwork\w* on$", "works on", "project"),
    (r"\bruns? on$", "runs on", "service"),
    (r"\bprefers?$", "prefers", "tool"),
    (r"\breports? to$", "reports to", "person"),
    (r"\b(?:us(?:e[sd]?|ing)|dropped|adopted|replaced|instead of|back (?:on|to))$", "uses", "tool"),
    (r"\b(?:moved|switched|migrated|replaced)\b.*\b(?:to|from|off|with)$", "uses", "tool"),
]
_DOUBT = re.compile(r"\?$|\b(?:[Ii]f|may|almost|plan|not|never)\b|n't\b")
_ENDED = re.compile(r"\b(?:no longer(?: \w+)*|dropped|left|quit|replaced|instead of|from|off)$")
_SWITCHED = re.compile(r"\b(?:moved|switched|migrated|relocated|promoted|replaced|back|instead|again)\b")
_LESSON = re.compile(r"\b(?:[Aa]lways|[Nn]ever|must|skips?)\b")
_ANY_VERB = re.compile(r"(?:\w+ )??(\w+(?:s|ed)(?: (?:to|with|on|in))?)(?: the| an?)?")


def _relations(clause: str, is_person: bool) -> Iterator[tuple[str, str, str]]:
    """Each as predicate, object and the object's type. The clause starts after its subject."""
    roles = [found[1] for found in _ROLE.finditer(clause)] if is_person and " use" not in clause else []
    yield from (("works as", role, "role") for role in roles)
    relation, done = None, 0
    for found in re.finditer(_NAME, clause):
        before, between = clause[: found.start()].strip(), clause[done : found.start()].strip()
        done = found.end()
        if between not in ("and", ",", ", and"):
            relation = next(((verb, kind) for pattern, verb, kind in _VERBS if re.search(pattern, before)), None)
            if is_person and relation and re.search(r"\bmoved\b", before):
                relation = "lives in", "place"
            if not relation and (verb := _ANY_VERB.fullmatch(before)):
                relation = verb[1], "other"
        if relation and not any(found[0] in role for role in roles):
            yield relation[0], found[0], relation[1]


def reply(item: dict[str, Any]) -> dict[str, Any]:
    entities: dict[str, dict[str, Any]] = {}
    facts = []

    def note(name: str, kind: str, summary: str) -> dict[str, Any]:
        entity = entities.setdefault(name, {"name": name, "type": kind, "summary": summary[:160], "aliases": []})
        entity["type"] = kind if entity["type"] == "other" else entity["type"]
        return entity

    for line in item["lines"]:
        for whole in _CLAUSE_BREAK.split(line["text"]):
            for found in _ALIAS.finditer(whole):
                note(found[1], "other", whole)["aliases"].append(found[2] or found[3])
            clause = _OPENER.sub("", _ALIAS.sub(r"\1", whole))
            if not (found := _PRONOUN.search(clause) or re.search(_NAME, clause)):
                continue
            subject = {"we": "We", "The": "We", "Our": "We", "I": line["speaker"] or "We"}.get(found[0], found[0])
            if _DOUBT.search(clause):
                continue
            rest, purpose, year = clause[found.end() :], _PURPOSE.search(clause), _YEAR.search(clause)
            for predicate, thing, kind in _relations(rest, subject != "We"):
                note(subject, "person" if predicate.startswith(("works", "lives", "reports")) else "other", whole)
                note(thing, kind, whole)
                has_ended = _ENDED.search(rest.partition(thing)[0].strip())
                is_switch = _SWITCHED.search(clause)
                facts.append(
                    {
                        "subject": subject,
                        "predicate": predicate,
                        "object": thing,
                        "purpose": (purpose[1] or purpose[2]) if purpose and kind == "tool" else "",
                        "status": "ended" if has_ended else "began" if is_switch else "holds",
                        "single": "object" if is_switch else "no",
                        "line": line["line"],
                        "quote": whole,
                        "when": year[0] if year else "",
                        "since": f"{year[1]}-01-01" if year else "",
                    }
                )
    lessons = [{"quotes": [line["text"]]} for line in item["lines"] if _LESSON.search(line["text"])]
    return {"key": item["key"], "entities": list(entities.values())[:15], "facts": facts[:20], "lessons": lessons[:3]}
