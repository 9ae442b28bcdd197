"""Sentences that give a password away: `I changed the password to x`, `DB pass: x`, `x is the password`.

The surer the wording is to give one, the less the value has to look like one.
"""

import re
from collections.abc import Iterator

from rumen.text.assignments import PLAIN_WORD, PREDICATE, REFERENCE, STATES
from rumen.text.patterns import any_of, word_set

Span = tuple[int, int]

# Matched in lower case. A name that ends a longer word, as in `Datenbankpasswort` or `db_pw`, counts.
_NAME = re.compile(
    r"(?:(?P<sure>pass ?(?:words?|phrase)|passcode|passwd|passwort|kennwort|wachtwoord|mot de passe|contraseña|senha"
    r"|lösenord|passord|adgangskode|salasana|hasło|heslo|jelszó|şifre(?:si)?|парол[ья]|mật khẩu|kata sandi)"
    r"|(?P<short>pwd?|pass|pin(?: code| number)?)|(?P<login>credentials|creds|log ?in|logged in|sign(?:ed)? in))"
    r"(?![a-z0-9_])|(?P<unspaced>密码|密碼|口令|パスワード|비밀번호|암호)"
)
# Looking for these is far cheaper than running the pattern.
_CLUES = (
    *word_set("pass pw pin creds credential login woord kennwort seña senha lösenord adgangskode salasana hasło heslo"),
    *word_set("jelszó şifre парол khẩu sandi 密 口令 パスワード 비밀번호 암호"),
    *("log in", "logged in", "sign in", "signed in"),
)
_QUALIFIER = re.compile(
    r"(?:\b(?:db|database|admin|root|user|sudo|ssh|s?ftp|smtp|vpn|wi-?fi|router|login|account|e?mail|server|redis|mysql"
    r"|postgres|pg|mongo|ldap|prod|staging|master|temp|default|my|our|your|his|her|their|card|sim|door|bank)[ _/-]"
    r"|\b(?:user(?:name)?|login)\b[ :=]{1,3}\S{1,60}[ ,;/\n]{1,3}(?:and )?)\Z"
)
_CHANGE = re.compile(r"\b(?:(?:re)?set(?:ting|s)?|chang(?:e[ds]?|ing)|updated?|rotated?|switched|swapped|made)\b")
_USE = re.compile(r"\b(?:with|using|use[ds]?|and|enter(?:ed)?|typed?|try|tried) (?:(?:the|a|my|new|default) ){0,2}\Z")
# In `the cost of a password in support time is x`, the verb belongs to another noun.
_NO_SUBJECT = re.compile(r"(?:\b(?:(?<!value )of|with|about|keep|store|put)|(?<!say|ink)ing) (?:the|an?) (?:\w+ )?\Z")
_ADVICE = re.compile(r"(?:\bnot|n['’]t|\bnever) use ")
# What follows these is a host or a product, as in `the password for worker12`.
_PLACE = re.compile(r" (?:on|at|for|through|via|under|the) \Z")
_PURPOSES = word_set("stop avoid prevent block keep make get regain satisfy comply meet force fix test lock protect")
_LOGS_IN = re.compile(r"\bwith \Z|\b(?:log|sign|connect|user)(?!.*(?:name|user|mail|login) and \Z)(?! and \Z)")
# What the password is for, as in `password for the staging database`.
_OWNER = r"(?: \([^()\n]{1,40}\)| (?:for|of|on|to|in|at|i|we|you)(?: [\w.@'’/-]{1,40}){1,6}?)??"
_STATES = re.compile(
    _OWNER + r"(?:(?:['’]s| (?:is|was|are|remains|stays|becomes|became|(?:will|should) be|ha[sd] been|got))"
    r"(?: (?:now|still|just|currently|always|simply|actually))?(?: (?:(?:re)?set|changed|updated|rotated) to)?:?"
    r"| (?:(?:re)?set|changed|updated|rotated) to:?"
    r"| (?:ist|lautet|est|es|é|è|är|er|to jest)(?: (?:jetzt|maintenant|ahora|agora))?:?)\s{1,8}"
)
_LABELS = re.compile(_OWNER + r"[*_`\"']{0,2}(?: {0,8}(?:[:：=]|->|=>|→)[*_]{0,2}\s{0,8}| [-–—|] )(?=\S)")
_BECOMES = re.compile(_OWNER + r"(?: from (?P<old>\S{1,80}))?(?: back)? to:? ")
_NEXT_TO = re.compile(" ")
_PAIR = re.compile(
    _OWNER + r"(?::| (?:is|are|was|were|with|as|using):?) (?!\w+://)[`\"']?[\w.@-]{1,60}[`\"']?(?: ?/ ?|:| and )"
)
_COMES_FIRST = re.compile(
    r"(?<!\S)(?P<value>\S{1,80}) (?P<link>is|was|as|for) (?:(?:now|still) )?(?:the|my|our|your|his|her|their|its|a) "
    r"(?:[\w-]{1,30} ){0,3}\Z"
)
_VALUE = any_of(
    r"[\"“„«]([^\n\"“”»]{1,128})[\"”“»]", r"['‘]([^\n'’]{1,128})['’]", r"`([^\n`]{1,128})`", r"(?P<bare>[^\s，。]++)"
)
_TOKEN = re.compile(r"[!-~]++")
_SENTENCE_END = re.compile(r"[.?;](?:\s|\Z)|[。\n]")
_CLAUSE_END = re.compile(
    r"[.,;!)]?[ \t]{0,8}(?:[\r\n(]|\Z)|[.,;!)] | (?:for|on|and|but|until|now|today|yesterday|last|this|because|so) "
    r"| (?:now|today|yesterday|again)\b"
)
_WORDS = re.compile(r"[^\W\d_]{2,20}+(?: [^\W\d_]{2,20}+){1,9}?(?=" + _CLAUSE_END.pattern + ")")
_OPENING, _CLOSING = "([*\"'`", ".,;:?)]*\"'`"

# Not a password, although it mixes letters with digits or signs.
_TECHNICAL = any_of(
    r"(?i:(?:sha|md|aes|des|rsa|rc|argon|pbkdf|base|utf|oauth|saml|pkcs|tls|ssl|https?|ipv|x|ntlm|krb|wpa|fido|jdk|java"
    r"|python|log|win|rfc|iso|fips|scram|hmac|ed|ec|ssh|hs|rs|bip|auth|[su]?int|route|hive|hadoop)[-#v]?\d{1,5}"
    r"(?:id|[a-z]|-[a-z]+)?|1password|(?:scram|hmac|pbkdf2)-.*)",
    r"[A-Z][A-Z0-9]+-\d+|#\d+|[vV]?\d[\d.,:/x+-]*[a-zA-Z%]{0,5}|\d+\+?-[a-z-]+|[a-z]\d{1,2}[a-z]s?|[0-9a-f]{7}|[0-9a-f]{40}",
    r"(?=.*[/\\]).*[/\\.].*[/\\.].*|.*(?:\w\.[A-Za-z]{2}|\d\.\d|[=()<>\[\]{}\"`|\\]|::|\w#[a-z]+[A-Z]).*|[-@$./~:].*",
    r"[A-Z]\w*[a-z]\w*#\D\w*|[A-Z0-9]+(?:_[A-Z0-9]+)+|(?:[A-Za-z][a-z]*\d?[A-Z]?){1,2}(?:[A-Z][a-z]+){2,}\d?",
)
# Words of sentences about passwords.
_JARGON = word_set(
    """
    password passwords passphrase pass user users username name email emails login account admin's field fields input
    box form hash hashes salt policy rule rules reset resets manager file files variable variables env environment
    config configuration setting settings parameter argument property value string text cleartext character characters
    bool boolean number entry entries properties credentials combination pair supplied provided
    chars digits letters symbols length minimum maximum least strength complexity expiry expiration expire expires
    rotation protection authentication auth verification validation confirmation prompt recovery storage support
    change changes check checks toggle visibility sensitive insensitive case something anything nothing whatever one
    another other any some each every all both same new default random unique public private secret secrets vault
    keychain keystore token key keys bcrypt scrypt argon kerberos ldap match matches work works fail fails failure
    error errors be been being are was were has have had do does did can cannot could may might must should would will
    we you they he she it i me us them which who where why how if as by than so but because via per into out up down
    off over until since today yesterday tomorrow about after before without between through
    necessary unnecessary mandatory important ready done gone
    broken simple easy hard safer better enough part up-to-date read-only write-only see ask tbd todo n/a redacted
    falsch richtig leer ungültig abgelaufen erforderlich nicht faux vide requis obligatoire expiré incorrecta correcta
    obligatoria segura inválida incorreta obrigatória
    """
)
_BEFORE = 120
_AFTER = 200
_NEAR_WORDS = 8


def stated_passwords(text: str, lowered: str) -> Iterator[Span]:
    """In no order, and some may overlap. `lowered` is the text in lower case, at the same length."""
    if not any(clue in lowered for clue in _CLUES):
        return
    for name in _NAME.finditer(lowered):
        start, end = name.span()
        if not name["sure"] and not name["unspaced"] and lowered[start - 1 : start].isalpha():
            continue
        before = _SENTENCE_END.split(lowered[max(0, start - _BEFORE) : start])[-1]
        if name["login"]:
            if pair := _PAIR.match(lowered, end):
                yield from _value(text, pair.end(), plain=False)
        elif name[0].startswith("pin"):
            yield from _pin(text, lowered, name)
        elif name[0] != "pass" or _QUALIFIER.search(lowered, max(0, start - _BEFORE), start):
            yield from _by_wording(text, lowered, name, before)
            yield from _by_looks(text, end, is_changed=bool(_CHANGE.search(before)))
        elif label := _LABELS.match(lowered, end):
            yield from (span for span in _value(text, label.end(), plain=False) if _is_mixed(text[slice(*span)]))


def _by_wording(text: str, lowered: str, name: re.Match[str], before: str) -> Iterator[Span]:
    start, end = name.span()
    is_one = not name[0].endswith("words")
    if (becomes := _BECOMES.match(lowered, end)) and _CHANGE.search(before):
        yield from _value(text, becomes.end(), plain=is_one)
        if becomes["old"]:
            yield from _value(text, becomes.start("old"), plain=False)
    if link := _STATES.match(lowered, end) or _LABELS.match(lowered, end):
        is_about_it = link.re is _LABELS or link[0].count(" ") <= 3 or not _NO_SUBJECT.search(before)
        yield from _value(text, link.end(), plain=is_one and is_about_it and "\n" not in link[0])
    elif is_one and _NEXT_TO.match(lowered, end) and _USE.search(before):
        yield from _value(text, end + 1, plain=bool(_LOGS_IN.search(before)), words=False)
    if is_one and (first := _COMES_FIRST.search(before)):
        at = start - len(before) + first.start("value")
        lead = before[: first.start("value")]
        is_used = first["link"] == "as" and bool(_USE.search(lead)) and not _ADVICE.search(lead)
        quoted = re.search(r"([\"'`])[^\"'`]+\1\Z", before[: first.end("value")])
        at = start - len(before) + quoted.start() if quoted else at
        yield from _value(text, at, plain=is_used, words=False, is_whole=True)


def _value(text: str, at: int, *, plain: bool, words: bool = True, is_whole: bool = False) -> Iterator[Span]:
    """The password that starts here, if one does.

    With `plain` it may be an ordinary word, and with `words` several. They must end a clause, unless the wording
    that follows shows that the value `is_whole`.
    """
    found = _VALUE.match(text, at, at + _AFTER)
    if not found or REFERENCE.match(found[0]):
        return
    is_quoted = found["bare"] is None
    start, end = found.span(found.lastindex or 0) if is_quoted else _trimmed(found)
    value = text[start:end]
    if len(value) < 4 or REFERENCE.match(value) or "[redacted" in value:
        return
    stands_alone = is_quoted or is_whole or _CLAUSE_END.match(text, end) is not None
    if _looks_like_one(value) or (value.isdigit() and stands_alone and (plain or not is_whole)):
        yield start, end
    elif plain and not _TECHNICAL.fullmatch(value):
        phrase = _WORDS.match(text, start) if words and not is_quoted else None
        if phrase and _is_passphrase(phrase[0].split()):
            yield phrase.span()
        elif stands_alone and not _is_prose(value):
            yield start, end


def _by_looks(text: str, end: int, *, is_changed: bool) -> Iterator[Span]:
    """Whatever looks like a password soon after the name, in any wording and any language."""
    if text[end : end + 1] in tuple("./-(=&"):
        return
    sentence_end = _SENTENCE_END.search(text, end, end + _AFTER)
    stop = sentence_end.start() if sentence_end else end + _AFTER
    for _, token in zip(range(_NEAR_WORDS), _TOKEN.finditer(text, end, end + 2 * _AFTER), strict=False):
        start, stop_of_value = _trimmed(token)
        value = text[start:stop_of_value]
        is_place = not is_changed and value.replace("-", "").isalnum() and _PLACE.search(text, end, start)
        if token.start() < stop and _looks_like_one(value) and not REFERENCE.match(value) and not is_place:
            yield start, stop_of_value


def _pin(text: str, lowered: str, name: re.Match[str]) -> Iterator[Span]:
    """In lower case the word is mostly a verb, or a part of a chip."""
    start, end = name.span()
    if text.startswith("PIN", start) or name[0] != "pin" or _QUALIFIER.search(lowered, max(0, start - _BEFORE), start):
        for link in (_STATES, _LABELS, _BECOMES, _NEXT_TO):
            if (found := link.match(lowered, end)) and (pin := re.match(r"\d{4,12}\b", text[found.end() :][:13])):
                yield found.end(), found.end() + pin.end()


def _trimmed(token: re.Match[str]) -> Span:
    start = token.end() - len(token[0].lstrip(_OPENING))
    return start, max(start, token.start() + len(token[0].rstrip(_CLOSING)))


def _is_mixed(value: str) -> bool:
    return bool(re.search(r"[A-Za-z]", value) and re.search(r"\d|[!@#$%^&*].", value))


def _looks_like_one(value: str) -> bool:
    return 6 <= len(value) <= 128 and " " not in value and _is_mixed(value) and not _TECHNICAL.fullmatch(value)


def _is_prose(word: str) -> bool:
    is_name_in_code = re.fullmatch(r"[A-Z]+|\w*_\w*|.*(?i:pass).*", word) is not None
    is_predicate = word in STATES or bool(PLAIN_WORD.fullmatch(word) and PREDICATE.fullmatch(word))
    return is_name_in_code or is_predicate or word.lower() in _JARGON


def _is_passphrase(words: list[str]) -> bool:
    """Three or more words with none of those that hold a sentence together."""
    binding = [word for word in words if word.lower() in _JARGON or (len(word) <= 4 and PREDICATE.fullmatch(word))]
    opens_a_clause = words[0] in _PURPOSES or re.search(r"(?:ed|ing|ly)\Z", words[0])
    return len(words) >= 3 and not binding and not opens_a_clause
