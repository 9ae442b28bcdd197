"""The relations that the model is asked to use, so that two passages name one relation alike."""

import re

HAS_VALUE = "has value"
# One speaker's word for a relation may be another of its family. No two have a predicate in common.
_FAMILIES = (
    ("uses", "runs on", "written in", "depends on"),
    ("owns", "leads", "works on"),
    ("works at", "member of"),
    ("works as",),
    ("reports to",),
    ("lives in",),
    ("prefers",),
    (HAS_VALUE,),
)
STATES = {predicate: family[0] for family in _FAMILIES for predicate in family}
"""Each with its family. They last until something changes, and only they can be replaced."""
ONE_OBJECT = frozenset({"works at", "reports to", "lives in", HAS_VALUE})
"""Stating another object is enough to replace one of these. Any other needs a change to be told."""
ONE_SUBJECT = frozenset({"owns", "leads", "works as"})
"""These can pass from one subject to another."""


def family(predicate: str) -> str:
    return STATES.get(predicate, predicate)


def as_verb(predicate: str, *, plural: bool) -> str:
    """As it stands in a sentence, such as `We use`."""
    phrase = {"member of": "is in", "written in": "is written in"}.get(predicate, predicate)
    if not plural:
        return phrase
    verb, space, rest = phrase.partition(" ")
    irregular = {"is": "are", "was": "were", "has": "have", "does": "do"}.get(verb)
    return (irregular or re.sub(r"(?<=sh|ch|ss)es$|(?<!s)s$", "", re.sub(r"(?<=\w\w)ies$", "y", verb))) + space + rest
