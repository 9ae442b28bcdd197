"""When two spellings are one name."""

import unicodedata

import regex

MAX_NAME_CHARACTERS = 80

# C, C++ and C# are three names.
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*[+#]*")
_ACCENTS = regex.compile("[\u0300-\u036f]")


def folded(text: str) -> str:
    """The words alone, without case or accents, with one space between them."""
    return " ".join(_WORD.findall(_ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()))


def name_key(name: str) -> str:
    return folded(name).removeprefix("the ")
