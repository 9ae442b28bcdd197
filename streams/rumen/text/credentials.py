"""What a credential looks like: by its own shape, by the name beside it, or by being random.

Every pattern must take linear time. So each repeat is bounded, or possessive behind a check that it
starts at the edge of its run, or else certain to consume what it scans.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

REDACTED = "[redacted]"

_PROVIDER_TOKEN = r"""
    (?<![A-Za-z0-9])(?P<secret>(?:
        sk-(?:ant|proj|svcacct|admin|or|live|test)-[\w-]{4} | sk-(?=[\w-]{0,60}[A-Z0-9])[\w-]{16}
      | sk-[a-z]{20} | [sr]k_(?:live|test)_\w{8} | whsec_\w{12}
      | gh[pousr]_\w{12} | github_pat_\w{12} | gl(?:pat|rt|dt|ptt)-[\w-]{12}
      | xox[a-z]-[\w-]{8} | xapp-\d-[\w-]{8} | A[KS]IA[A-Z0-9]{12} | AIza[\w-]{20} | GOCSPX-[\w-]{12}
      | ya29\.[\w-]{12} | SG\.[\w-]{16,64}\.[\w-]{16} | hv[sb]\.[\w-]{20} | pypi-Ag[\w-]{16}
      | (?:hf|npm|gsk|r8|sbp|shpat|shpss|lin_api|ntn|do[por]_v1|sntry[su])_[A-Za-z0-9]{20}
      | (?:xai|pplx|tvly)-[A-Za-z0-9]{20} | (?:sb_secret|dckr_pat)_[\w-]{12} | AGE-SECRET-KEY-1
      | (?:dapi|SK|key-)[0-9a-f]{32} | \d{8,10}:AA[\w-]{30}
    )[\w-]*+)"""
_JWT = r"(?<![\w-])(?P<secret>eyJ[\w-]{8,}+\.[\w-]++(?:\.[\w-]++)*+)"
# With no END line the key is cut off: take whatever reads as its body, JSON-escaped or not.
_PRIVATE_KEY = r"""
    (?P<secret>-{3,5}\ ?BEGIN\ [A-Z0-9 ]{0,30}PRIVATE\ KEY(?:\ BLOCK)?\ ?-*+(?:
        (?:(?!---)[\s\S])*+-++\ ?END\ [A-Z0-9 ]{0,30}PRIVATE\ KEY(?:\ BLOCK)?\ ?-*+
      | (?:(?:[\s>]|\\[nr])*+(?:(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*+|[A-Za-z0-9+/=]{16,}+))*+
        (?:(?:[\s>]|\\[nr])++[A-Za-z0-9+/=]++(?=\.\.\.|[\r\n"\\]|\Z))?
    ))"""
_URL_PASSWORD = r"://[^\s:/@]{0,128}:(?!\d{1,5}[/?#,\"'])(?P<secret>[^\s/]{1,256}|[^\s@]{1,128})@(?=[\w\[])"
_WEBHOOK = r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]{16,}+)"
_AUTHORIZATION = r"""
    authorization\\?["']?\]?[ \t]{0,8}[:=][ \t]{0,8}\\?["']?
    (?P<scheme>(?:bearer|basic|token|bot|apikey|negotiate|ntlm)[ \t]{1,8})?+(?P<secret>[\w.~+/=:-]++)"""
_BEARER = r"\bbearer[ \t]{1,8}(?P<secret>[\w~+/=-]{8}[\w.~+/=-]*+)"
_COOKIE = (
    r"""cookie["']?:[ \t]{0,8}["']?(?P<secret>[\w.-]{1,64}=[^\s;"']++(?:;\ ?[\w.-]{1,64}=[^\s;"']*+)*+)"""
)
_CURL_USER = r"""\bcurl\b[^\n]{0,200}?\ (?:-u\ ?|--user[ =])["']?[^\s:]{1,64}:(?P<secret>[^\s"']++)"""
_SHORT_OPTION = r"""
    \b(?:(?:mysql|mariadb)\w{0,8}\b[^\n]{0,200}?\ -p | (?:sshpass|docker\ login\b[^\n]{0,200}?)\ -p\ ?
    | redis-cli\b[^\n]{0,200}?\ -a\ )(?P<secret>\S++)"""

_VALUE = r"""
    (?:(?P<quote>\\?["'`])(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\n])){1,512}+)(?P=quote)
    | ["'`]?(?P<bare>[^\s"'`]\S*+))"""
_NAMED = rf"""
    (?P<name>pass(?:word|wd|phrase|code)?|pwd|secret|token|key|credentials?|auth)(?:_base|_?\d{{1,2}})?\b
    (?: (?:\\?["'`]\]?|\*\*)?(?P<sign>[ \t]{{0,40}}(?::=|=>|=(?!=)|:(?!:))(?:\*\*\ )?[ \t]{{0,40}}|>(?=[^<\s]))
      | (?P<verb>(?:\ (?:for|of|on|to)(?:\ [\w.@-]{{1,40}}){{1,3}}?)?
          \ (?:is|was)(?:\ (?:now|still|set\ to|changed\ to))?:?\ )
      | [ \t]{{1,8}}
    )(?=\S)"""
_NAME = re.compile(_NAMED, re.IGNORECASE | re.VERBOSE)
_NAMED_VALUE = re.compile(_VALUE, re.VERBOSE)
_NAME_PREFIX = re.compile(r"[\w.-]*\ ?\Z")
_SECRET_KEY_KIND = re.compile(
    r"(?:api|access|secret|private|signing|encryption|master|licen[cs]e|account|role|auth|app)[ _.-]?\Z", re.I
)
_REFERENCE = re.compile(
    r"""\[redacted\] | \$[{(] | \$[A-Z_]+\b | \$[a-z_]+\Z | \{\{ | %[(s] | [<{][\w .-]+[>}] | [*.…]+\Z | [\[{(|]\Z
    | (?:os|process|env|self|this|settings|config|secrets|args)\.[A-Za-z_] | [A-Za-z_.]+[(\[](?:["')]|[a-z_]+\b)
    | (?i:none|null|nil|true|false|undefined|str|string|bytes|int|secretstr|await|new)\Z | (?:~|\.\.?)/
    | /(?:etc|run|var|home|path|opt|tmp|Users)/ | https?://""",
    re.VERBOSE,
)
_PLAIN_WORD = re.compile(r"[(\[]?(?:[A-Z]?[a-z]+(?:[-'’/][a-z]+)*|[A-Z]+|[^\x00-\x7f]+)")
# What follows "the password is" in a sentence that does not give it away.
_PREDICATE = re.compile(
    r"""\w+(?:ed|ing|ly|ble|ive|ory|al) | an? | the | not | no | never | always | also | only | too | very | in
    | on | at | for | to | from | of | under | with | still | now | then | just | already | wrong | right | empty
    | blank | (?:in)?correct | (?:in)?valid | weak | strong | long | short | set | unset | reset | sent | kept
    | read | shown | hidden | (?:un)?known | written | given | taken | lost | stolen | same | different | part
    | what | that | this | it | its | my | your | our | their | one | present | absent | fine | ok | plain\w*
    | case-\w+ | stale | old | good | bad | secure | safe | there | here | longer | shorter | more | less""",
    re.IGNORECASE | re.VERBOSE,
)
_CLOSING_MARKS = ".,;:!?)]}\"'`"

_LONG_RUN = r"(?<![\w+/-])(?P<secret>[\w+/-]{24,}+={0,2})"
_HEX_ID = re.compile(r"(?<![A-Za-z0-9])(?:0x)?(?:[0-9a-f]{4,}+|[0-9A-F]{4,}+)(?![A-Za-z0-9])")
_SYLLABLE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
# Random text changes between capitals, small letters and digits about every second character.
_RANDOM_SYLLABLE_LENGTH = 2.7


def _is_random(run: str) -> bool:
    one_case = run.islower() or run.isupper()
    if one_case and "/" in run:
        return False
    syllables = _SYLLABLE.findall(_HEX_ID.sub("", run))
    length = sum(map(len, syllables))
    if one_case:
        return max(map(len, re.split("[_-]", run))) >= 24 <= length and len(syllables) >= 8
    return length >= 22 and length / len(syllables) < _RANDOM_SYLLABLE_LENGTH


def _is_unlike_a_word(value: str, shortest: int) -> bool:
    return len(value) >= shortest and not _PLAIN_WORD.fullmatch(value)


def _is_opaque(value: str) -> bool:
    return (
        len(value) >= 12
        and re.fullmatch(r"[\w+/=.~-]+", value, re.ASCII) is not None
        and len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]", value)) >= 3
    )


class _Shape(NamedTuple):
    clues: tuple[str, ...]
    """The pattern runs only if the lower-cased text holds one of these, which is far cheaper to ask."""
    pattern: re.Pattern[str]
    confirm: Callable[[re.Match[str]], bool]

    def hide(self, match: re.Match[str]) -> str:
        if _REFERENCE.match(match["secret"]) or not self.confirm(match):
            return match[0]
        start, end = match.span("secret")
        return match.string[match.start() : start] + REDACTED + match.string[end : match.end()]


def _shape(
    clues: str, pattern: str, flags: int = 0, confirm: Callable[[re.Match[str]], bool] = bool
) -> _Shape:
    return _Shape(tuple(clues.split()), re.compile(pattern, flags | re.VERBOSE | re.ASCII), confirm)


_IN_CONTEXT = (
    _shape("private", _PRIVATE_KEY),
    _shape("@", _URL_PASSWORD),
    _shape("hooks", _WEBHOOK),
    _shape(
        "authorization",
        _AUTHORIZATION,
        re.IGNORECASE,
        lambda match: _is_unlike_a_word(match["secret"].rstrip(".:"), 6) or _ends_clause(match, "scheme"),
    ),
    _shape("bearer", _BEARER, re.IGNORECASE, lambda match: _is_unlike_a_word(match["secret"].rstrip("."), 8)),
    _shape("cookie", _COOKIE, re.IGNORECASE),
    _shape("curl", _CURL_USER),
    _shape("mysql mariadb sshpass login redis-cli", _SHORT_OPTION),
    _shape("eyj", _JWT),
)
_ON_ITS_OWN = (
    _shape("", _PROVIDER_TOKEN),
    _shape("", _LONG_RUN, confirm=lambda match: _is_random(match["secret"])),
)
_NAME_CLUES = ("pass", "pwd", "secret", "token", "key", "credential", "auth")
_SHORTEST_TOKEN = 11


def hide_credentials(text: str) -> str:
    lowered = text.lower()
    for shape in _IN_CONTEXT:
        if any(clue in lowered for clue in shape.clues):
            text = shape.pattern.sub(shape.hide, text)
    # Few words are long enough to be tokens, so look at those alone before reading the whole text.
    long_words = " ".join([word for word in text.split() if len(word) >= _SHORTEST_TOKEN])
    for shape in _ON_ITS_OWN:
        if shape.pattern.sub(shape.hide, long_words) != long_words:
            text = shape.pattern.sub(shape.hide, text)
    return _hide_named_values(text) if any(clue in lowered for clue in _NAME_CLUES) else text


def _ends_clause(match: re.Match[str], given: str) -> bool:
    return bool(match[given]) and match.string[match.end() : match.end() + 1] in "\r\n\"'`"


def _hide_named_values(text: str) -> str:
    kept: list[str] = []
    done = 0
    for name in _NAME.finditer(text):
        value = _NAMED_VALUE.match(text, name.end(), name.end() + 600) if name.start() >= done else None
        if value and _is_secret(name, value):
            start, end = value.span("quoted") if value["quoted"] else _bare_span(text, value.start("bare"))
            kept += text[done:start], REDACTED
            done = end
    return "".join([*kept, text[done:]])


_BARE_END = re.compile(r"\s|\Z|[&;][\w-]{1,40}=|</")


def _bare_span(text: str, start: int) -> tuple[int, int]:
    stop = _BARE_END.search(text, start + 1)
    return start, start + len(text[start : stop.start() if stop else None].rstrip(".,;)]}\"'`") or "x")


def _is_secret(name: re.Match[str], found: re.Match[str]) -> bool:
    """The surer the name is to mean a secret, the less the value has to look like one."""
    written = found["quoted"] or found["bare"]
    value = found["quoted"] or written.rstrip(_CLOSING_MARKS)
    if not value.strip() or _REFERENCE.match(written) or _REFERENCE.match(value):
        return False
    before = _NAME_PREFIX.search(name.string[max(0, name.start() - 40) : name.start()])
    prefix = before[0] if before else ""
    kind = _kind_of_name(prefix, name["name"])
    if kind == "doubtful":
        return bool(name["sign"] or name["verb"]) and _is_opaque(value) and not _HEX_ID.match(value)
    if prefix.startswith("--") and not prefix.endswith(" ") and not name["sign"]:
        return not value.startswith("-") and not _PREDICATE.fullmatch(value)
    if name["sign"]:
        last_on_line = name.string[found.end() : found.end() + 1] in "\r\n"
        if found["quoted"] or "=" in name["sign"] or name["sign"] == ">":
            return kind == "password" or len(value) >= 4
        return _is_unlike_a_word(value, 4) or (last_on_line and not _PREDICATE.fullmatch(value))
    if kind == "password" and name["verb"]:
        return bool(found["quoted"]) or not _PREDICATE.fullmatch(value)
    if kind == "password":
        return found["quote"] == "'" or (_is_unlike_a_word(value, 6) and any(map(str.isdigit, value)))
    return _is_opaque(value) or bool(name["verb"] and len(value) >= 6 and re.search(r"[A-Za-z]\d", value))


def _kind_of_name(prefix: str, name: str) -> str:
    word = name.lower()
    joined = prefix.endswith(("_", "-", "."))
    if word in ("password", "passwd", "passphrase", "passcode") or (
        word in ("pass", "pwd") and prefix[-1:] == "_"
    ):
        return "password"
    if word == "key":
        variable = prefix.endswith("_") and (prefix + name).isupper() and not _TABLE_KEY.search(prefix)
        return "token" if variable or _SECRET_KEY_KIND.search(prefix) else "doubtful"
    if word == "pwd" and name != "PWD":
        return "password"
    if word in ("pass", "pwd", "auth"):
        return "token" if joined and word == "auth" and prefix.endswith("_") else "doubtful"
    return "doubtful" if word == "token" and _PARSER_TOKEN.search(prefix) else "token"


_TABLE_KEY = re.compile(r"(?:PRIMARY|FOREIGN|PARTITION|SORT|CACHE|ROW|PUBLIC|CONFIG)_\Z")
_PARSER_TOKEN = re.compile(
    r"(?:expected|invalid|unknown|illegal|next|per|eos|bos|pad|unk|start|end)[ _]?\Z", re.I
)
