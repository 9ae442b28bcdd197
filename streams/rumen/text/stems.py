"""Stems by each language's own rules. They are marked with the language, so that none is taken for an English term."""

import unicodedata
from functools import lru_cache

import regex
import Stemmer

from rumen.text.languages import is_grammar, languages_of, script_of, written_in
from rumen.text.redaction import REDACTED
from rumen.text.terms import is_weak, terms

# Letters alone. What touches a digit or an underscore is an identifier, and is not inflected.
_WORD = regex.compile(r"(?<!\w)\p{L}[\p{L}\p{M}]{2,40}(?!\w)")
_ACCENTS = regex.compile("[\u0300-\u036f]")
# Their rules may take a word's last letters for an ending: `fatura` gives `fatur`, but `faturalar` gives `fatura`.
_CUT_UNEVENLY = ("turkish", "hungarian", "polish", "finnish", "estonian", "basque")
_LAST_VOWEL = regex.compile("[aeiouyıäöüąę]$")


def stems(text: str) -> list[str]:
    """One for each word, in the text's language. English text has none."""
    languages = sorted(languages_of(text))
    words = _words(text) if languages else []
    return [stem for script, language in languages for word in words for stem in _stems(word, script, language)[:1]]


def possible_stems(query: str) -> dict[str, set[str]]:
    """For each term, its word's stems in every language of its script, since a query is too short to tell."""
    found: dict[str, set[str]] = {}
    for word in _words(query):
        script = script_of(word)
        if each := {stem for language in written_in(script) for stem in _stems(word, script, language)}:
            found.setdefault(terms(word)[-1], set()).update(each)
    return found


def _words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text.replace(REDACTED, " ")))


@lru_cache(maxsize=20_000)
def _stems(word: str, script: str, language: str) -> tuple[str, ...]:
    """Its stem, then those that its other forms may have. None if it is of another script, or says little."""
    lower = (word.replace("I", "ı") if language == "turkish" else word).replace("İ", "i").lower()
    if script_of(word) != script or is_grammar(lower, script, language) or all(map(is_weak, terms(word))):
        return ()
    stemmer = Stemmer.Stemmer(language, 0)
    forms = [stemmer.stemWord(lower)]
    if language in _CUT_UNEVENLY:
        forms += [each for each in (stemmer.stemWord(forms[0]), lower, _LAST_VOWEL.sub("", lower)) if len(each) > 2]
    # The rules need the accents, so those go afterwards.
    return tuple(f"{language}:{_ACCENTS.sub('', unicodedata.normalize('NFD', each))}" for each in forms)
