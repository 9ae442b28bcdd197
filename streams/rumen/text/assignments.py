"""Secrets that only the name beside them gives away: `password=x`, `--token x`, `the password is x`."""

import re
from collections.abc import Iterator
from typing import Literal

from rumen.text.patterns import any_of, word_set

_NAME_START = re.compile("pass|pwd|secret|token|key|credential|auth")
# The name and the value may be fields of one record, as in a container's list of variables.
_VALUE_FIELD = r"(?:,\s{0,40}|:?[ \t]{0,8}\r?\n[ \t]{0,40}|:\s{0,40}\{\s{0,40}|(?<=[\"']) )\\?[\"']?value\\?[\"']?"
_NAME = re.compile(
    r"(?P<name>pass(?:word|wd|phrase|code)?|pwd|secret|token|key|credentials?|auth)(?:_base|_?\d\d?)?\b(?:"
    r"(?:\\?[\"'`]\]?|\*\*)?"
    rf"(?:{_VALUE_FIELD})?"
    r"(?P<sign>[ \t]{0,40}(?::=|=>|=(?!=)|:(?!:))(?:\*\* )?[ \t]{0,40}|>(?=[^<\s]))"
    r"|(?P<verb>(?: (?:for|of|on|to)(?: [\w.@-]{1,40}){1,3}?)?"
    r"(?: (?:is|was)(?: now| still| set to| changed to)?:?|:) )"
    r"|[ \t]{1,8})(?=\S)",
    re.IGNORECASE,
)
_VALUE = any_of(
    r"(?P<quote>\\?[\"'`])(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\n])){1,512}+)(?P=quote)",
    r"[\"'`]?(?P<bare><[\w .-]{1,40}>|[^\s\"'`]\S{0,120})",
)
_BARE_VALUE = re.compile(r"\S(?:(?![&;][\w-]{1,40}=|</)\S)*+")
_CLOSING_MARKS = ".,;:!?)]}\"'`"
_CLAUSE_END = re.compile(r"[ \t]{0,8}(?:[\r\n(#]|\Z)| (?:for|on|in|and|but|until|now) ")

# Where a secret is kept, or a blank for it, as opposed to the secret.
REFERENCE = any_of(
    r"\[redacted\]|\$[{(]|\$[A-Z_]+\b|\$[a-z_]+\Z|\{\{|%[(s]|[<{][\w .-]+[>}]|[*.…]+\Z|[\[{(|]\Z",
    r"(?:os|process|env|self|this|settings|config|secrets|args)\.[A-Za-z_]",
    r"[A-Za-z_.]+[(\[][\"')]|[a-z_]+\([a-z_]+[,)]|\w+\.[\w.]+\(",
    r"\(?(?i:none|null|nil|true|false|undefined|unset|str|string|bytes|int|secretstr|await|new)\Z",
    r"(?:~|\.\.?)/|/(?:etc|run|var|home|path|opt|tmp|Users)/|https?://",
)
PLAIN_WORD = re.compile(r"[(\[]?(?:[A-Z]?[a-z]+(?:[-'’/][a-z]+)*|[A-Z]+|[^\x00-\x7f]+)")
# What follows "the password is" in a sentence that does not give it away.
PREDICATE = any_of(
    r"[a-z]+(?:ed|ing|ly|ble|ive|ory|al)|case-\w+|plain[a-z-]*|an?|the|no|not|never|always|also|only|too|very",
    "in|on|at|for|to|from|of|under|with|and|or|is|when|still|now|then|just|already|what|that|this|it|its|my",
    "your|our|their|wrong|right|empty|blank|(?:in)?correct|(?:in)?valid|weak|strong|long|short|(?:un|re)?set",
    "sent|kept|read|shown|hidden|(?:un)?known|written|given|taken|lost|stolen|forgotten|same|different|present",
    "absent|fine|ok|stale|old|good|bad|(?:in)?secure|safe|there|here|flag|option|argument|yes",
    flags=re.IGNORECASE,
)
# These follow "is" as well, but after a colon or an option any of them is a password.
STATES = word_set(
    """
    open due overdue late early next first last new newer older obsolete temporary permanent unique common rare fake
    real slow slower quick fast faster high low cheap free small large big longer shorter weaker stronger simpler
    easier harder better worse best unclear clear unsafe risky tricky flaky buggy pointless useless worthless
    redundant sufficient irrelevant relevant urgent constant static dynamic explicit implicit ambiguous obvious
    dangerous tedious somewhere elsewhere everywhere nowhere anywhere inside outside online offline live idle stuck
    linear complete incomplete compliant current public private random ready done gone broken enough
    """
)

_PREFIX = re.compile(r"\s?[\w.-]*+")  # matched against the text before the name, reversed
_KIND_OF_KEY = re.compile(
    r"(?:api|access|secret|private|signing|encryption|master|licen[cs]e|account|role|auth|app)[ _.-]?\Z", re.I
)
_HARMLESS_PREFIX = re.compile(
    r"(?:primary|foreign|partition|sort|cache|row|public|config|expected|unknown|illegal|next|per|[eb]os|pad"
    r"|unk|start|end|max)[ _]?\Z",
    re.IGNORECASE,
)
_SETTING_NAME = re.compile(r"[a-z][a-z\d-]*(?:\.[A-Za-z-]+)+|\d{1,7}")
_HASH = re.compile(r"[0-9a-f-]+")
_RECORD_OF_SECRETS = re.compile(r"(?:secrets|passwords|api_?keys)\\?[\"']?\s{0,8}[:=]\s{0,8}\{([^{}]{1,4000}+)")
_FIELD = re.compile(r"[:=]\s{0,8}(\\?[\"'])((?:(?!\1)[^\n]){1,512}+)\1")


def assigned_secrets(text: str, lowered: str) -> Iterator[tuple[int, int]]:
    """Their spans, in order. `lowered` is the text in lower case, at the same length."""
    done = 0
    for start in _NAME_START.finditer(lowered):
        name = _NAME.match(text, start.start()) if start.start() >= done else None
        value = name and _VALUE.match(text, name.end())
        if name and value and _is_secret(name, value):
            span = value.span("quoted") if value["quoted"] else _bare_span(text, value.start("bare"))
            done = span[1]
            yield span


def listed_secrets(text: str, lowered: str) -> Iterator[tuple[int, int]]:
    """The values of a record that is named for them, as in `"secrets": {"db": "x"}`."""
    for record in _RECORD_OF_SECRETS.finditer(lowered):
        for field in _FIELD.finditer(text, *record.span(1)):
            if not REFERENCE.match(field[2]):
                yield field.span(2)


def _bare_span(text: str, start: int) -> tuple[int, int]:
    value = next(_BARE_VALUE.finditer(text, start))[0]
    return start, start + max(1, len(value.rstrip(".,;)]}\"'`")))


def _is_secret(name: re.Match[str], found: re.Match[str]) -> bool:
    """The surer the name is to mean a secret, the less the value has to look like one."""
    written = found["quoted"] or found["bare"]
    value = found["quoted"] or written.rstrip(_CLOSING_MARKS)
    if not value.strip() or REFERENCE.match(written) or REFERENCE.match(value):
        return False
    prefix = next(_PREFIX.finditer(name.string[max(0, name.start() - 40) : name.start()][::-1]))[0][::-1]
    meaning = _meaning(prefix, name["name"])
    sign = name["sign"] or ""
    if meaning == "doubtful":
        return bool(sign or name["verb"]) and _is_opaque(value) and not _HASH.fullmatch(value)
    if meaning == "token" and (len(value) < 4 or _SETTING_NAME.fullmatch(value)):
        return False
    if "=" in sign or sign == ">" or (found["quoted"] and (sign or name["verb"])):
        return True
    if not sign and re.fullmatch(r"--[\w-]*", prefix):
        return not value.startswith("-") and not PREDICATE.fullmatch(value)
    if sign or (name["verb"] and meaning == "password"):
        return _is_stated_value(value, found) and not (value in STATES and not sign and ":" not in name["verb"])
    # With only a space or an `is` between them, the two are usually neighbours in a sentence.
    mixed = len(value) >= 6 and re.search(r"[A-Za-z]\d", value) is not None
    if meaning == "password":
        return mixed or found["quote"] == "'"
    return _is_opaque(value) or (mixed and bool(name["verb"]))


def _is_stated_value(value: str, found: re.Match[str]) -> bool:
    if not PLAIN_WORD.fullmatch(value):
        return len(value) >= 4
    ends_clause = value != found["bare"] or _CLAUSE_END.match(found.string, found.end()) is not None
    return ends_clause and not PREDICATE.fullmatch(value)


def _meaning(prefix: str, name: str) -> Literal["password", "token", "doubtful"]:
    word = name.lower()
    in_variable = prefix.endswith("_")
    if word in ("pass", "pwd"):
        return "password" if in_variable or (word == "pwd" and name != "PWD") else "doubtful"
    if word.startswith("pass"):
        return "password"
    if _HARMLESS_PREFIX.search(prefix):
        return "doubtful"
    if word == "key":
        named = (in_variable and (prefix + name).isupper()) or _KIND_OF_KEY.search(prefix)
        return "token" if named else "doubtful"
    return "doubtful" if word == "auth" and not in_variable else "token"


def _is_opaque(value: str) -> bool:
    return (
        len(value) >= 12
        and re.fullmatch(r"[\w+/=.~-]+", value, re.ASCII) is not None
        and len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]", value)) >= 3
    )
