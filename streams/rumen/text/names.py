"""When two spellings are one name."""

import unicodedata

import regex

MAX_NAME_CHARACTERS = 80

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
# C, C++ and C# are three names. Where a script does not mark words, each character counts as one.
_WORD = regex.compile(rf"{_UNSPACED}\p{{M}}*|[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]+[+#]*", regex.V1)
_ACCENTS = regex.compile("[\u0300-\u036f]")


def folded(text: str) -> str:
    """The words alone, without case or accents, with one space between them."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()
    return " ".join(_WORD.findall(unicodedata.normalize("NFC", bare)))


def name_key(name: str) -> str:
    return folded(name).removeprefix("the ")


def names(folded_text: str, key: str) -> bool:
    """Whether the text holds the name as whole words."""
    return f" {key} " in f" {folded_text} "
