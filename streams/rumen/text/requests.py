"""Takes the words of asking off a query, and leaves its subject."""

import re

from rumen.text.terms import terms

_TALKS = "conversations?|discussions?|chats?|sessions|messages|questions|requests"
_ASKING = re.compile(
    r"\b(?:(?:can|could|would) you(?: please)?(?: (?:list|provide|give|tell|show|remind|walk|explain|help|summari[sz]e)"
    r"(?: me)?(?: through)?)?|do you (?:remember|recall|know)|(?:please )?(?:tell|remind) me"
    r"|an? (?:\w+ )?(?:summary|overview|recap) of"
    rf"|(?:throughout|through|across|during|in|from|over) (?:all )?(?:our|my) (?:\w+ )?(?:{_TALKS})"
    r"|(?:did )?I (?:mention(?:ed)?|br(?:ing|ought) up))\b",
    re.IGNORECASE,
)


def subject_of(query: str) -> str:
    """The query itself, if it has no other words."""
    subject = " ".join(_ASKING.sub(" ", query).split())
    return subject if terms(subject) else query
