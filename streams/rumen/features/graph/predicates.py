"""One spelling for the relations that models word in many ways."""

import re

from rumen.text.names import folded

_WORDINGS = {
    "uses": r"use[sd]?|using|adopt(?:s|ed)|rel(?:y|ies) on",
    "runs on": r"(?:runs?|running|hosted|deployed) (?:on|to)",
    "depends on": r"depends? on",
    "prefers": r"prefer(?:s|red)?",
    "works at": r"work(?:s|ed|ing)? (?:at|for)|employed (?:at|by)",
    "works as": r"work(?:s|ed|ing)? as|serves as|(?:holds )?(?:role|title|position)(?: of)?",
    "works on": r"work(?:s|ed|ing)? on",
    "lives in": r"(?:live[sd]?|living|resides|based) in",
    "member of": r"member of",
    "reports to": r"reports? to",
}
STATES = tuple(_WORDINGS)
"""Relations that last until something changes. Only these can be replaced."""

_HELPING = re.compile(r"^(?:(?:is|are|was|were|has|have|had|now|also|still|currently) )+")
_BEING = re.compile(r"is(?: an?| the)?|are|was|has|became|joined")
_ARRIVING = re.compile(r"(?:mov|switch|migrat|chang|relocat|revert|upgrad|promot)(?:e|es|ed)(?: back)?(?: to)?")
_LEAVING = re.compile(
    r"left|quit|dropped|abandoned|replaced|no longer.*|stopped.*|used to.*|former.*|(?:resigned|stepped down).*"
    r"|(?:mov|switch|migrat)(?:e|es|ed)(?: away)? (?:from|off)"
)
_USUAL = {"place": "lives in", "role": "works as", "organization": "works at", "project": "works on"}
_NOT_USED = ("person", "event")


def canonical(predicate: str, *, subject_is_person: bool, object_type: str) -> tuple[str, bool]:
    """The folded predicate, with a verb of change turned into the state it changes; and whether that was leaving."""
    whole = folded(predicate)
    bare = _HELPING.sub("", whole)
    for state, wording in _WORDINGS.items():
        if re.fullmatch(wording, bare):
            return state, False
    if (object_type == "role" and _BEING.fullmatch(bare)) or (bare, object_type) == ("joined", "organization"):
        return _USUAL[object_type], False
    leaving = bool(_LEAVING.fullmatch(bare))
    if object_type in _NOT_USED or not (leaving or _ARRIVING.fullmatch(bare)):
        return whole, False
    return _USUAL.get(object_type, "uses") if subject_is_person or object_type == "place" else "uses", leaving


def for_we(predicate: str) -> str:
    """`uses` as in `We use`."""
    verb, space, rest = predicate.partition(" ")
    plural = {"is": "are", "was": "were", "has": "have", "does": "do"}.get(verb)
    return (plural or re.sub(r"(?<=sh|ch|ss)es$|(?<!s)s$", "", re.sub(r"(?<=\w\w)ies$", "y", verb))) + space + rest
