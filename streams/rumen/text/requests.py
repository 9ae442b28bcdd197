"""Takes the words of asking off a query, and leaves its subject."""

import re

from rumen.text.terms import terms

_TALKS = "conversations?|discussions?|chats?|sessions|messages|questions|requests"
_ASKING = re.compile(
    r"\b(?:(?:can|could|would) you(?: please)?(?: (?:list|provide|give|tell|show|remind|walk|explain|help|summari[sz]e)"
    r"(?: me)?(?: through)?)?|do you (?:remember|recall|know)|(?:please )?(?:tell|remind) me"
    r"|an? (?:\w+ )?(?:summary|overview|recap) of"
    rf"|(?:throughout|through|across|during|in|from|over) (?:all )?(?:our|my) (?:\w+ )?(?:{_TALKS})"
    r"|did I (?:mention|say)(?: that)?(?= I\b)|I (?:mentioned|brought up))\b",
    re.IGNORECASE,
)
_OWN_AFFAIRS = re.compile(r"\b(?:(?:did|have|had|was|am) I|I['’]ve|my)\b", re.IGNORECASE)


def subject_of(query: str) -> str:
    """The query itself, if it has no other words."""
    subject = " ".join(_ASKING.sub(" ", query).split())
    return subject if terms(subject) else query


def is_about_the_asker(query: str) -> bool:
    return bool(_OWN_AFFAIRS.search(query))
