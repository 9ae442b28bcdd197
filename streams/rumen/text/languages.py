"""Tells which of Snowball's languages a text is in, by its grammar words and its spelling."""

import re
from collections import Counter
from functools import lru_cache

import regex

from rumen.text.vocabulary import STOP_WORDS

# By script, each language's grammar words, and a pattern for the letters and endings that are typical of it.
# The first language of a script other than Latin is assumed where nothing points to another.
_SIGNS = {
    "Latin": {
        "german": (
            "aber als auch auf aus bei beim bis das dass dem den der des die diese durch ein eine einem einen einer "
            "für haben hat ich im immer ist jede jeden jedem kein keine mit muss müssen nach nicht noch nur oder "
            "sich sind über und vom von vor war weil wenn werden wir wird wurde wurden zu zum zur",
            "[äöüß]|..(?:ung|keit|heit|lich|isch)e[nrs]?$|...(?:keit|heit|ieren|iert)$",
        ),
        "french": (
            "à après au aux avant avec avons ce ces cette chaque dans de des du elle en est et été il je la le les "
            "mais ne nous ont ou par pas pour que qui se sont sur toujours tous un une vous",
            "[éèêàçœùîôû]|^(?:[ldjnc]|qu)'[aeiouh]..|...(?:eaux|aient|euses?)$",
        ),
        "spanish": (
            "al antes cada como con de del después el en es está están fue hay hemos la las lo los más para pero "
            "por porque que se siempre sin su sus todas todos un una y",
            "[ñáéíóú]|..(?:cion|ciones|idad|idades|mientos?|amos|aron)$",
        ),
        "portuguese": (
            "antes ao aos cada com da das de depois dos é em está foi foram mais mas na não nas nos o os para "
            "pela pelo por porque que são se sem sempre todas todos um uma",
            "[ãõçáéíóúâê]|..(?:idade|idades|amos|aram)$",
        ),
        "italian": (
            "abbiamo al alla che con da dei del della delle di dopo è e gli ha il la le lo nel nella non ogni per "
            "perché prima sempre si sono sul sulla un una",
            "[àèìòù]$|..(?:zion[ei]|iamo|aggio)$|^(?:dell|nell|all|l)'[aeiou]..",
        ),
        "catalan": ("abans al amb cada de del dels el els en és la les per perquè però que un una", "[àèòç·]|..cions$"),
        "romanian": ("care cu de din după este fiecare în înainte la nu pe pentru să se și sunt un", "[ășțşţâî]"),
        "dutch": (
            "aan als bij dat de deze die een elke en het ik maar met moet naar niet om omdat op te uit van voor "
            "werd wij worden wordt zijn",
            "..(?:ingen|heid|heden|lijke?)$",
        ),
        "swedish": ("är att av den det efter en ett för från har innan inte med och på som till varje vi", "[åäö]"),
        "danish": ("af blev den det efter en er et fra før har hver ikke med og på som til vi", "[åæø]"),
        "norwegian": ("av ble den det en er et etter fra før har hver ikke med og på som til vi å", "[åæø]"),
        "finnish": ("aina ei ennen että ja jälkeen joka kanssa koska kun mutta oli ovat se", "[äö]|...(?:ssa|ksen)$"),
        "estonian": ("aga alati ei enne et iga ja kui mis ning oli pärast sest või", "[õäöü]"),
        "polish": (
            "ale być czy dla jak jest każdym na nie od oraz po przed przez są się w we z za zawsze że ze",
            "[ąćęłńśźżó]|..(?:owych|owej|owego|owy|anie|eniem|aniu|eniu|acji|acja|amy|imy|ujemy)$",
        ),
        "czech": ("ale byl byla je jsme jsou k na nebo po před při protože se v vždy z za že", "[ěřůčšžýáíé]"),
        "serbian": ("ali da je jer kao koji na nije od posle prije sa se smo su svaki u uvek uvijek za", "[čćđšž]"),
        "hungarian": ("az előtt egy és hogy kell meg mert minden mindig nem után van volt", "[őűáéíóöúü]"),
        "turkish": (
            "ama bir bu çünkü da daha de değil gibi için ile olarak önce sonra ve veya zaman",
            "[ığşçöüİ]|...(?:leri|lerin|lerde|lerden|larda|lardan|iyor|uyor|yoruz)$",
        ),
        "lithuanian": ("buvo iš ir į kad kaip nes prieš su visada yra", "[ėįųūąęčšž]"),
        "indonesian": (
            "akan dan dari dengan di ini itu kami karena ke pada sebelum setiap tidak untuk yang",
            "",
        ),
        "basque": ("baina bat da dira ditu dugu du eta ez izan", "...(?:aren|etan|tzen|ekin)$"),
        "irish": ("agus ag ar bhí gach leis ní níl roimh sé sí tá", "[áéíóú]"),
        "esperanto": ("antaŭ ĉiu estas estis kaj kun la ni", "[ĉĝĥĵŝŭ]|..ojn$"),
    },
    "Cyrillic": {"russian": ("в и не что это", "[ыэъёйяью]"), "serbian": ("да је од са се су", "[ђјљњћџ]")},
    "Arabic": {"arabic": ("إلى على في من", "[ةيكى]"), "persian": ("از است به در را", "[پچژگکی]")},
    "Devanagari": {"hindi": ("और के में से है हैं", ""), "nepali": ("छ छन् र थियो पनि", "हरू")},
    "Greek": {"greek": ("", "")},
    "Armenian": {"armenian": ("", "")},
    "Tamil": {"tamil": ("", "")},
    "Hebrew": {"yiddish": ("און איז דער ניט מיט פון", "[װױײ]")},
}
# Hebrew itself has no stemmer.
_NEVER_ASSUMED = ("Latin", "Hebrew")
# English grammar that is as much at home in another language.
_SHARED = "a also am an are as at be do for had has he her i in is me most no of on so to was we"
_ENGLISH = STOP_WORDS - set(_SHARED.split())
# These turn up in English notes too, so one of them alone shows nothing.
_ALSO_IN_ENGLISH = """
    ag al ale ar au av az bat bis care com con da dan dat de del den der des di die din dos du e ei el em en er es et
    eta ez fra ha hat hay il im ini ir ja k ke la las le les lo los mas meg met mit na nas ne ni non nos nu o od om op
    os par para pas pe per po pour sa se sem si sin som su sur sus te til till todos u um un v van ve vi volt w war y
    yang z za ze
"""
_DOUBTFUL = frozenset(_ALSO_IN_ENGLISH.split())
_SAMPLE_CHARS = 2000
_PUNCTUATION = ".,;:!?¿¡()«»„“”\"'،؟।"
_MOST_TIED = 3

_SCRIPT = regex.compile("|".join(rf"(?P<{script}>\p{{{script}}})" for script in _SIGNS))
_FOREIGN_LETTER = re.compile(r"[^\W\x00-\x7f]")
_PLAIN_WORD = regex.compile(r"[\p{L}\p{M}'·]+")
_GRAMMAR = {(script, name): set(words.split()) for script in _SIGNS for name, (words, _) in _SIGNS[script].items()}
_SPELLING = {
    (script, name): re.compile(pattern) for script in _SIGNS for name, (_, pattern) in _SIGNS[script].items() if pattern
}
_ANY_SPELLING = re.compile("|".join(pattern.pattern for pattern in _SPELLING.values()))
_ANY_GRAMMAR = frozenset().union(*_GRAMMAR.values()) - STOP_WORDS


def languages_of(text: str) -> set[tuple[str, str]]:
    """For each script in the text, its language, or the few that fit equally well. English is never among them."""
    sample = text[:_SAMPLE_CHARS]
    lowered = set(sample.lower().split())
    english = len(lowered & _ENGLISH)
    is_plain = sample.isascii() or not _FOREIGN_LETTER.search(sample)
    if is_plain and english >= max(1, len(lowered & _ANY_GRAMMAR)):
        return set()
    words = {word.strip(_PUNCTUATION) for word in sample.replace("’", "'").split()}
    signs: Counter[tuple[str, str]] = Counter()
    for each in filter(None, (_signs(word[:40]) for word in words)):
        signs.update(each)
    found = set()
    for script in {"Latin"} if is_plain else set(map(script_of, words)) - {""}:
        points = {(script, name): signs[script, name] for name in _SIGNS[script]}
        best = max(points.values())
        if best >= 2 and (script != "Latin" or best > 3 * english):
            found.update([language for language in points if points[language] == best][:_MOST_TIED])
        elif script not in _NEVER_ASSUMED:
            found.add(next(iter(points)))
    return found


def script_of(word: str) -> str:
    """Empty for a script that no stemmer reads."""
    letter = _SCRIPT.search(word)
    return (letter and letter.lastgroup) or ""


def written_in(script: str) -> list[str]:
    return list(_SIGNS.get(script, ()))


def is_grammar(word: str, script: str, language: str) -> bool:
    return word in _GRAMMAR[script, language]


@lru_cache(maxsize=20_000)
def _signs(word: str) -> dict[tuple[str, str], int]:
    """Points by language: 3 for its grammar, 2 for its letters, and 1 for what may as well be a name or English."""
    lower = word.lower()
    if not _PLAIN_WORD.fullmatch(word) or lower in STOP_WORDS or (word[1:] != lower[1:] and word.isascii()):
        return {}
    if lower not in _ANY_GRAMMAR and not _ANY_SPELLING.search(lower):
        return {}
    points = 1 if word != lower or word.isascii() else 2
    spelt = {language: points for language, pattern in _SPELLING.items() if pattern.search(lower)}
    return spelt | {language: 1 if lower in _DOUBTFUL else 3 for language in _GRAMMAR if lower in _GRAMMAR[language]}
