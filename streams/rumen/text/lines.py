"""Tells the lines that a person wrote from those that a program printed."""

import re
from collections.abc import Iterator
from enum import Enum, auto


class Kind(Enum):
    PROSE = auto()
    HEADING = auto()
    CODE = auto()
    OUTPUT = auto()
    TRACE = auto()
    PATHS = auto()
    IDS = auto()
    SCRAP = auto()


_ANSI = re.compile(
    r"(?:\x1b|\\x1b|\\033|\\u001b|\\e)\[[0-9;?]{0,20}[A-Za-z]|\x1b\][^\x07\x1b]*+\x07?|\[[0-9;]{1,12}m"
)
_MARKER = re.compile(r"(?:[-*•>]\s+|\d{1,2}[.)]\s+|\[(?:user|assistant|human|system|tool)\]\s*)+", re.I)
_FENCE = re.compile(r"```|~~~|\{(?:code|noformat)\b[^}]{0,60}\}")
_HEADING = re.compile(
    r"""(?:\#{1,6}|h[1-6]\.)\s | \*\*[^*]{1,60}\*\*:?\Z | <!-- | \[[ xX]\]\s
    | (?:steps?\ to\ reproduce|(?:expected|actual)(?:\ (?:results?|behaviou?r))?|description|environment
        |additional\ (?:information|context)|stack\ ?trace|user[ -]agent|build\ (?:id|identifier)|reproducible)
      \s?(?::.{0,12})?\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_TRACE = re.compile(
    r"""Traceback\ \(most | File\ "[^"]+",\ line\ \d | at\ (?:async\ |new\ )?\S+\ ?(?:\(|\[as\ ) | at\ \S+:\d+
    | Caused\ by:\ \S+(?:Error|Exception) | \.\.\.\ \d+\ (?:more|common) | Exception\ in\ thread | goroutine\ \d+
    | \#\d+\s+0x | thread\ '[^']*'.{0,12}\ panicked | from\ \S+:\d+:in\ | During\ handling\ of\ the\ above
    | The\ above\ exception\ was | \d+:\s+(?:0x[0-9a-f]+|\w+::) | stack\ backtrace: | panic:\ """,
    re.VERBOSE,
)
# Nobody starts a note like this, whatever follows.
_PRINTED = re.compile(
    r"""(?:\(\S+\)\ )?(?:\[?[\w.-]+@[\w.-]+[:\ ][^$\#%]{0,80}[$\#%](?:\ |\Z) | PS\ [A-Z]:\\ | [A-Z]:\\\S*> | >>>
        | [$❯➜λ]\ | \w+=[\#>]\ | (?:ba|z)?sh-[\d.]+[$\#] | In\ \[\d+\]:)
    | \[?\d{2,4}[-/]\d\d[-/]\d\d[T\ _]\d\d:\d\d:\d\d | \[?\d\d:\d\d:\d\d | [A-Z][a-z]{2}\ +\d+\ \d\d:\d\d:\d\d
    | [IWEF]\d{4}\ \d\d: | \[\ *\d+\.\d+\] | \S+\ \S+\ \S+\ \[\d\d/\w{3}/ | (?:time|ts|level)=\S+\ \w+=
    | npm\ (?:WARN|ERR!|warn|error|notice|info|http)\ | (?:remote|hint):\ | (?:Get|Hit|Ign|Err):\d | \(use\ "git
    | (?:PASS|FAIL|PASSED|FAILED|SKIPPED|ERROR|ok|---\ (?:PASS|FAIL):|===\ RUN)\s+\S*(?:[/.:_]\w|Test)
    | [✓✔✗✕✘√○⠀-⣿]\ | [─-▟] | (?:diff\ --git|@@\ |\+\+\+\ |---\ a/) | [-dl][-r][-w][-xs][-rwxst]{6}
    | (?:Step\ \d+/\d+|\#\d+\ (?:\[|DONE|CACHED|\d)|=>\ |--->\ |\[\ *\d+(?:/\d+|%)\]) | E\ {3} | \[notice\]
    | \S+:\d+(?::\d+)?:\ (?:fatal\ )?(?:error|warning|note|[A-Z]+\d+)\b | \S+\(\d+,\d+\):\ | \d*\ +\|(?:\ |\Z)""",
    re.VERBOSE,
)
_EXCEPTION = re.compile(r"(?:Uncaught\ )?[\w.$]*(?:Error|Exception|Warning|Interrupt)(?:\ \[\w+\])?(?::|\Z)")
# Programs usually start like this, but so may a note about one.
_LIKELY_PRINTED = re.compile(
    r"""\[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|NOTICE|LOG|DETAIL|HINT|E|W)(?:\]|:|\ +[\[a-z-]) | INFO\b
    | (?:error|warning|fatal|note|help|info|usage)(?:\[\w+\]|\ TS\d+)?: | (?:-?bash|zsh|sh|make(?:\[\d+\])?|curl
        |ls|cat|cp|mv|rm|mkdir|grep|ssh|sudo|tar|psql|/\S+):\ .*(?:[Nn]o\ such|not\ found|denied|cannot|\*\*\*|\(\d+\)
        |directory|Nothing|refused|error|exists)
    | On\ branch\ \S+\Z | Your\ branch\ (?:is|and) | nothing\ (?:added\ )?to\ commit | no\ changes\ added
    | Changes\ (?:not\ staged|to\ be) | Untracked\ files | (?:modified|deleted|new\ file|renamed):\ \ 
    | Switched\ to\ (?:a\ new\ )?branch | Already\ (?:up.to.date|on\ ') | Everything\ up-to-date | HEAD\ is\ now
    | (?:Author|Date|Merge):\ .*(?:@|\d) | \[[\w/.-]+\ (?:\(root-commit\)\ )?[0-9a-f]{7,}\]
    | (?=[a-f]*\d)[0-9a-f]{7,12}:?\ (?:\(|[A-Z]|\w+[:(]) | CONFLICT\ \( | Requirement\ already\ satisfied
    | Successfully\ (?:installed|built|tagged|uninstalled|rebased|compiled) | Installing\ collected
    | (?:added|removed|changed|audited|found)\ \d+\ (?:packages?|\w*\ ?vulnerabilit) | up\ to\ date,
    | \d+\ packages?\ (?:are|is)\ looking | run\ `npm | Segmentation\ fault(?:\ \(|\Z) | (?:BUILD|Build)\ (?i:succe|fail)\w+(?:\ in|\W*\Z)
    | (?:Process|Command|Container)\ .{0,30}(?:exit(?:ed)?\ (?:with\ )?(?:code|status)) | Press\ (?i:ctrl|enter|any)
    | (?:GET|POST|PUT|PATCH|DELETE|HEAD)\ /\S*\ (?:HTTP|\d{3}) | HTTP/[\d.]+\ \d{3} | test\ \S+\ \.\.\.
    | .{0,80}(?:[=\#*_.~^-]{5}|\d%\ ?[|\[(]|\d\ ?[kKMG]i?B/s|\d(?:it|s)/(?:s|it)\b|\[\ *\d+%\])""",
    re.VERBOSE,
)
_COMMAND = re.compile(
    r"""(?:sudo\ )?(?:git|npm|npx|pnpm|yarn|pip3?|uv|poetry|python3?|pytest|node|deno|bun|cargo|go|make|mvn|gradle
    |docker(?:-compose)?|kubectl|helm|terraform|aws|gcloud|gh|brew|apt(?:-get)?|systemctl|psql|curl|wget|ssh|scp
    |rsync|ls|cd|pwd|cat|cp|mv|rm|mkdir|touch|chmod|chown|grep|rg|find|sed|awk|tail|head|echo|export|source|kill
    |ps|tar|vim?|tsc|ruff|mypy|eslint|bundle|which|\./\S+)(?:\ |\Z)""",
    re.VERBOSE,
)
_CODE = re.compile(
    r"""(?:def|class|function|fn|func)\ \w+\ ?[(:{] | (?:const|let|var)\ \w+\ ?[=:] | from\ \S+\ import\ 
    | import\ [\w.]+;?\Z | [\w.\[\]]+\ [-+]?=\ \S+\Z | [{\[]\s*["{] | "[\w-]+":\ | .*(?:\);|\{)\Z""",
    re.VERBOSE,
)
_PROGRESS_VERB = re.compile(
    r"(?:[A-Z][a-z-]+(?:ing|ed)|Built|Ran|Found|Done|Wrote|Ready|Total|Tests?|Time)\b"
)
_PATH = re.compile(
    r"(?:[A-Za-z]:)?[\w.@~*+\[\]-]*(?:[/\\][\w.@~*+\[\]-]*)+(?::\d+)*|[\w.-]*\.[a-z]\w{0,5}(?::\d+)*"
)
_ID = re.compile(r"\w+://\S+|www\.\S+|(?:\w+[:_-])?(?=[a-fA-F-]*\d)[0-9a-fA-F-]{7,}|\#\d+|[A-Z]+-\d+")
_WORD = re.compile(r"[^\W\d_]+(?:['’/-][^\W\d_]+)*")
_QUOTED = re.compile(r"\"[^\"]*\"|(?<!\w)'[^']*'")
_PUNCTUATION = ".,;:!?()\"'`*“”‘’«»¿¡…"
# Letters of scripts that terminals seldom print, some of which put no spaces between words.
_OTHER_SCRIPT = re.compile(r"[\u0370-\u1dff\u3040-\u9fff\uac00-\ud7af]")

# The words that hold a sentence together, which commands and status lines do without.
_GRAMMAR = frozenset(
    """a an the is are was were be been has have had does do doesn't don't isn't can can't cannot won't will
    would we our i my you it its this that these they when if but than only not after before while without
    needs need requires breaks fails hangs ignores takes uses causes crashes leaks works over every""".split()
)
_EXPLANATION = re.compile(
    r"""\b(?:because|unless|instead|rather\ than|so\ that|otherwise|means|turn(?:s|ed)\ out|root\ cause|caused\ by\ \w
    |due\ to|fix(?:ed)?\ (?:is|was|by|it\ by|with)|fix:|solved|solution|workaround|lesson|remember|prefers?|always|never
    |avoid|decided|from\ now\ on|going\ forward|happens|whenever|only\ (?:when|if|on|after)|the\ (?:cause|culprit|trick)
    |we|our)(?!\w)|,\ so\ """,
    re.IGNORECASE | re.VERBOSE,
)
# A line's start says what it is, and a bound keeps every pattern's cost fixed.
_TELLING_CHARACTERS = 400


def explains(text: str) -> bool:
    """Whether the text gives a reason, a rule or a remedy."""
    return _EXPLANATION.search(text) is not None


def classified_lines(text: str) -> Iterator[tuple[Kind, str]]:
    """Each line that is not blank, without its colours or its list marker."""
    fenced = in_traceback = False
    for raw in text.splitlines():
        line = _ANSI.sub("", raw).strip() if "[" in raw or "\x1b" in raw else raw.strip()
        if not line:
            continue
        if _FENCE.match(line):
            fenced ^= len(_FENCE.findall(line)) % 2 == 1
            yield Kind.CODE, line
        elif fenced:
            yield Kind.CODE, line
        elif in_traceback and raw[0].isspace():
            yield Kind.TRACE, line
        else:
            in_traceback = line.startswith(("Traceback (", 'File "'))
            if marker := _MARKER.match(line):
                line = line[marker.end() :]
            yield _kind(line[:_TELLING_CHARACTERS]), line


def _kind(line: str) -> Kind:
    if _TRACE.match(line):
        return Kind.TRACE
    if _PRINTED.match(line):
        return Kind.OUTPUT
    if _HEADING.match(line):
        return Kind.HEADING
    kind = _likely_kind(line)
    return Kind.PROSE if kind is not Kind.PROSE and " " in line and explains(line) else kind


def _likely_kind(line: str) -> Kind:
    tokens = [token for piece in line.split() if (token := piece.strip(_PUNCTUATION))]
    if len(_OTHER_SCRIPT.findall(line)) >= 2 and not (len(tokens) == 1 and _is_path_to_a_file(line)):
        return Kind.PROSE
    if _EXCEPTION.match(line):
        return Kind.TRACE
    if _LIKELY_PRINTED.match(line):
        return Kind.OUTPUT
    if _CODE.match(line):
        return Kind.CODE
    words = [token for token in tokens if token.isalpha() or _WORD.fullmatch(token)]
    if len(words) >= 12:
        return Kind.PROSE
    return _kind_of_short_line(line, tokens, words)


def _is_path_to_a_file(token: str) -> bool:
    return re.fullmatch(r"\S*[/\\]\S*\.[a-z]{1,5}", token) is not None


def _kind_of_short_line(line: str, tokens: list[str], words: list[str]) -> Kind:
    if tokens and all(_PATH.fullmatch(token) for token in line.replace(",", " ").split()):
        return (
            Kind.PATHS
            if any(map(_WORD.search, tokens)) and ("/" in line or "\\" in line or "." in line.strip("."))
            else Kind.SCRAP
        )
    if tokens and all(map(_ID.fullmatch, tokens)):
        return Kind.IDS
    if len(tokens) < 2 or not words:
        return Kind.SCRAP
    grammar = sum(word.lower() in _GRAMMAR for word in _QUOTED.sub("", line).split())
    if grammar:
        return Kind.PROSE
    columns = "   " in line or "\t" in line or line.count("  ") > 1
    if columns or _COMMAND.match(line):
        return Kind.OUTPUT
    figures = len(tokens) - len(words)
    if _PROGRESS_VERB.match(line) and (line.endswith(("...", "…", "done.")) or (figures and len(words) <= 3)):
        return Kind.OUTPUT
    return Kind.OUTPUT if figures >= 2 and figures >= len(words) - 1 else Kind.PROSE
