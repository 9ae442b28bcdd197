"""What a credential looks like: by its own shape, by where it stands, or by being random.

Every pattern must take linear time. So each repeat is bounded, or possessive behind a check that it
starts at the edge of its run, or else certain to consume what it scans.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rumen.text.assignments import PLAIN_WORD, REFERENCE, assigned_secrets, listed_secrets
from rumen.text.passwords import stated_passwords
from rumen.text.personal_numbers import personal_numbers

# A token starts a word, or follows an escape such as `\n` or `%3D`.
_PROVIDER_TOKEN = r"""
    (?:(?<![A-Za-z0-9]) | (?<=\\[nrt]) | (?<=%[0-9A-F]{2}) | (?=sk-ant-))(?:
        sk-(?:ant|proj|svcacct|admin|or|live|test)-[\w-]{4} | sk-(?=[\w-]{0,60}[A-Z0-9])[\w-]{16}
      | sk-[a-z]{20} | [sr]k_(?:live|test)_\w{8} | whsec_\w{12}
      | gh[pousr]_\w{12} | github_pat_\w{12} | gl(?:pat|rt|dt|ptt)-[\w-]{12}
      | xox[a-z]-[\w-]{8} | xapp-\d-[\w-]{8} | A[KS]IA[A-Z0-9]{12} | AIza[\w-]{20} | GOCSPX-[\w-]{12}
      | ya29\.[\w-]{12} | SG\.[\w-]{16,64}\.[\w-]{16} | hv[sb]\.[\w-]{20} | pypi-Ag[\w-]{16}
      | (?:hf|npm|gsk|r8|sbp|shpat|shpss|lin_api|ntn|do[por]_v1|sntry[su])_[A-Za-z0-9]{20}
      | (?:xai|pplx|tvly)-[A-Za-z0-9]{20} | (?:sb_secret|dckr_pat)_[\w-]{12} | AGE-SECRET-KEY-1
      | (?:dapi|SK|key-)[0-9a-f]{32} | \d{8,10}:AA[\w-]{30}
    )[\w-]*+"""
_JWT = r"(?:(?<![\w-])|(?<=\\[nrt]))(?P<secret>eyJ[\w-]{8,}+(?:\.[\w-]++)++)"
# With no END line the key was cut off: take whatever reads as its body, JSON-escaped or not.
_PRIVATE_KEY = r"""
    (?P<secret>-{3,5}\ ?BEGIN\ [A-Z0-9 ]{0,30}PRIVATE\ KEY(?:\ BLOCK)?\ ?-{0,5}(?:
        (?:(?!---\ ?(?:BEGIN|END))[\s\S])*+---\ ?END\ [A-Z0-9 ]{0,30}PRIVATE\ KEY(?:\ BLOCK)?(?:\ ?-++)?
      | (?:(?:[\s>]|\\[nr])*+(?:(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*+|[A-Za-z0-9+/=]{16,}+))*+
        (?:(?:[\s>]|\\[nr])++[A-Za-z0-9+/=]++(?=\.\.\.|[\r\n"\\…]|\Z))?
    ))"""
_URL_PASSWORD = r"""://[^\s:/]{0,128}:(?!\d{1,5}[/?#,"'])(?P<secret>[^\s/]{1,256}|[^\s@]{1,128})@(?=[\w\[])"""
_WEBHOOK = r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]{16,}+)"
_AUTHORIZATION = r"""(?i)
    authorization\\?["']?\]?[ \t]{0,8}[:=][ \t]{0,8}\\?["']?
    (?P<scheme>(?:bearer|basic|token|bot|apikey|negotiate|ntlm)[ \t]{1,8})?+(?P<secret>[\w.~+/=:-]++)"""
_BEARER = r"(?i)\bbearer[ \t]{1,8}(?P<secret>[\w~+/=-]{8}[\w.~+/=-]*+)"
_COOKIE = r"""(?i)cookie["']?:\ ?["']?(?P<secret>[\w.-]{1,64}=[^\s;"']++(?:;\ ?[\w.-]{1,64}=[^\s;"']*+)*+)"""
_CURL_USER = r"""\bcurl\b[^\n]{0,200}?\ (?:-u\ ?|--user[ =])["']?[^\s:]{1,64}:(?P<secret>[^\s"']++)"""
_SHORT_OPTION = r"""
    \b(?:(?:mysql|mariadb)\w{0,8}\b[^\n]{0,200}?\ -p | (?:sshpass|docker\ login\b[^\n]{0,200}?)\ -p\ ?
    | redis-cli\b[^\n]{0,200}?\ -a\ )(?P<secret>\S++)"""
_CHINESE_LABEL = r"(?:密码|密碼|口令|密钥|パスワード)\ ?[是为為は:：=]{1,2}\ ?(?P<secret>[!-~]{4,}+)"

_LONG_RUN = re.compile(r"(?:(?<![\w+/-])(?!(?<=\\)[nrt])|(?<=\\[nrt]))[\w+/-]{24,}+={0,2}", re.ASCII)
_DIRECTORY = re.compile(r"(?:\A|/)[a-z]{3,}/")
_PATH_SEGMENT = re.compile(r"[^/]{24,}")
_HEX_ID = re.compile(r"[0-9a-f]{12,}|[0-9A-F]{12,}|(?<![^\W_])(?:[0-9a-f]{4,}+|[0-9A-F]{4,}+)(?![^\W_])")
_SYLLABLE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
# Random text changes between capitals, small letters and digits about every second character.
_RANDOM_SYLLABLE_LENGTH = 2.7
_SHORTEST_TOKEN = 11

Span = tuple[int, int]


class _Shape(NamedTuple):
    clues: tuple[str, ...]
    """The pattern runs only if the lower-cased text holds one of these, which is far cheaper to ask."""
    pattern: re.Pattern[str]
    confirm: Callable[[re.Match[str]], bool]


def _shape(clues: str, pattern: str, confirm: Callable[[re.Match[str]], bool] = bool) -> _Shape:
    return _Shape(tuple(clues.split()), re.compile(pattern, re.VERBOSE | re.ASCII), confirm)


def _is_no_word(match: re.Match[str]) -> bool:
    return len(match["secret"]) >= 6 and not PLAIN_WORD.fullmatch(match["secret"].rstrip(".:"))


def _is_header_value(match: re.Match[str]) -> bool:
    ends_header = match.string[match.end() : match.end() + 1] in "\r\n\"'`"
    return _is_no_word(match) or (ends_header and bool(match["scheme"]))


_IN_CONTEXT = (
    _shape("private", _PRIVATE_KEY),
    _shape("@", _URL_PASSWORD),
    _shape("hooks", _WEBHOOK),
    _shape("authorization", _AUTHORIZATION, _is_header_value),
    _shape("bearer", _BEARER, _is_no_word),
    _shape("cookie", _COOKIE),
    _shape("curl", _CURL_USER),
    _shape("mysql mariadb sshpass login redis-cli", _SHORT_OPTION),
    _shape("密 口 パ", _CHINESE_LABEL),
    _shape("eyj", _JWT),
)
_PROVIDER = re.compile(_PROVIDER_TOKEN, re.VERBOSE | re.ASCII)


def credential_spans(text: str) -> Iterator[Span]:
    """In no order, and some may overlap."""
    # The one letter whose lower case is longer would shift every position after it.
    lowered = text.replace("İ", "I").lower()
    for clues, pattern, confirm in _IN_CONTEXT:
        if any(clue in lowered for clue in clues):
            for match in pattern.finditer(text):
                if confirm(match) and not REFERENCE.match(match["secret"]):
                    yield match.span("secret")
    yield from assigned_secrets(text, lowered)
    yield from listed_secrets(text, lowered)
    yield from stated_passwords(text, lowered)
    yield from personal_numbers(text)
    # Few words are long enough to be tokens, so look at those alone before reading the whole text.
    long_words = " ".join([word for word in text.split() if len(word) >= _SHORTEST_TOKEN])
    if _PROVIDER.search(long_words):
        yield from (match.span() for match in _PROVIDER.finditer(text))
    if any(_random_runs(long_words)):
        yield from _random_runs(text)


def _random_runs(text: str) -> Iterator[Span]:
    for run in _LONG_RUN.finditer(text):
        # A slash is a letter of base64, unless the run reads as a path.
        parts = _PATH_SEGMENT.finditer(text, *run.span()) if _DIRECTORY.search(run[0]) else [run]
        yield from (part.span() for part in parts if _is_random(part[0]))


def _is_random(run: str) -> bool:
    one_case = run.islower() or run.isupper()
    # Names in one case have separators and random text has none, so there only the longest part counts.
    judged = max(re.split("[/_-]", run), key=len) if one_case else run
    syllables = _SYLLABLE.findall(_HEX_ID.sub("", judged))
    length = sum(map(len, syllables))
    if one_case:
        return length >= 24 and len(syllables) >= 8
    return length >= 22 and length / len(syllables) < _RANDOM_SYLLABLE_LENGTH
