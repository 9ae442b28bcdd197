"""The ordinary words that tables show for some of the names that JSON and metrics use."""

_WORDS = {
    "parked": "on hold",
    "gate": "model queue",
    "calls": "model calls",
    "stamp": "mark as read",
    "surface": "publish",
    "pass": "work",
    "passes": "features",
    "feed": "table",
}


def in_words(name: str) -> str:
    return _WORDS.get(name, name)
