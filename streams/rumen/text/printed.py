"""How the lines that programs print begin."""

from rumen.text.patterns import any_of

ANSI = any_of(
    r"(?:\x1b|\\x1b|\\033|\\u001b|\\e|\^\[)\[[0-9;?]{0,20}[A-Za-z]",
    r"\x1b\][^\x07\x1b]*+\x07?",
    r"\[[0-9;]{1,12}m(?!\w*\])",  # a colour whose escape character was lost
)

STACK_FRAME = any_of(
    r'Traceback \(most|File "[^"]+", line \d|During handling of the above|The above exception was',
    r"at (?:async |new )?\S+ ?(?:\(\S*(?::\d|\.\w|Native|Unknown|<)|\[as )|at \S+:\d+(?::\d+)?(?: \{)?\Z",
    r"Caused by: \S+(?:Error|Exception)|\.\.\. \d+ (?:more|common)|Exception in thread",
    r"goroutine \d+|panic: |thread '[^']*'.{0,12} panicked|stack backtrace:",
    r"#\d+\s+0x|\d+:\s+(?:0x[0-9a-f]+|\w+::)|(?:from )?\S+:\d+:in ",
)
EXCEPTION = any_of(r"(?:Uncaught )?[\w.$]*\w(?:Error|Exception|Warning|Interrupt)(?: \[\w+\])?(?::|\Z)")

_LEVEL = r"(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|CRITICAL|LOG)"
_TIME = r"\[?(?:\d{2,4}[-/]\d\d[-/]\d\d[T _]|[A-Z][a-z]{2} +\d+ )?\d\d?:\d\d:\d\d"

# Nobody starts a note like this.
CERTAIN_OUTPUT = any_of(
    # Logs
    rf"{_TIME}.{{0,50}}(?:\b{_LEVEL}\b|\[\w+\]|\|)|\[{_LEVEL}\]|{_LEVEL}:[\w.]+:",
    r"[IWEF]\d{4} \d\d:|\[ *\d+\.\d{3,}\]|\S+ \S+ \S+ \[\d\d/\w{3}/|(?:time|ts|level)=\S+ \w+=",
    # Package managers and builds
    r"npm (?:WARN|ERR!|warn|error|notice|info|http) |\[notice\]|(?:Get|Hit|Ign|Err):\d|WARNING: .*\bpip\b",
    r"Step \d+/\d+ :|#\d+ (?:\[|DONE|CACHED|\d)|---> |\[ *\d+(?:/\d+|%)\]|Requirement already satisfied",
    # Git and files
    r'(?:remote|hint): |\(use "git|diff --git|@@ |\+\+\+ |--- a/|[-dl][-r][-w][-xs][-rwxst]{6}',
    # Test runners and compilers
    r"(?:PASS|FAIL|PASSED|FAILED|SKIPPED|ERROR|ok|--- (?:PASS|FAIL):|=== RUN)\s+\S*(?:[/.:_]\w|Test)",
    r"E {3}|[✓✔✗✕✘√○] .*\d ?m?s\)|test\S* \S+ \.\.\. |\S+::\S+ [A-Z]{4}",
    r"\S+:\d+(?::\d+)?:? (?:- |fatal )?(?:error|warning|note|[A-Z]+\d+)\b|\S+\(\d+,\d+\): |\d* *\|(?:  |\Z)",
    # Spinners and bars
    r"[⠀-⣿▀-▟━]",
)

# Programs usually start like this, but so may a note about one.
LIKELY_OUTPUT = any_of(
    # Prompts and agents' tool calls
    r"(?:\(\S+\) )?(?:\[?[\w.-]+@[\w.-]+[: ][^$#%]{0,80}[$#%](?: |\Z)|[$%❯➜λ] |(?:ba|z)?sh-[\d.]+[$#])",
    r"PS [A-Z]:\\|[A-Z]:\\\S*>|>>>|\w+=[#>] |(?:mysql|sqlite)> |In \[\d+\]:",
    r"[⏺⎿]|[A-Z]\w+\(.*\)\Z|<[\w-]+>.*</[\w-]+>\Z|\[(?:Tool|Request interrupted)",
    # Logs and errors
    rf"{_TIME}|{_LEVEL}\s+[\[a-z-]|(?:TRACE|DEBUG|INFO|ERROR|FATAL|LOG|[EW]):|=> |[✓✔✗✕✘√○─-╿]",
    r"(?:[Ee]rror|fatal|[Uu]sage)(?:\[\w+\]| TS\d+| response from daemon)?: |= note: |(?:= )?help: |--> ",
    r"[A-Z]{1,3}\d{3,4} \[|\S+\.\w+:\d+: \S+\Z|\S+\.\w+: In |collected \d+ items?",
    r"[a-z/-]\S*: .*(?:[Nn]o such|not found|denied|cannot|\*\*\*|\(\d+\) |a directory|Nothing to|refused)",
    r"[a-z]+: (?:failed to|unable to|could not|invalid|unrecognized) |test result: |For more information",
    r"(?:GET|POST|PUT|PATCH|DELETE|HEAD) /\S* (?:HTTP|\d{3})|HTTP/[\d.]+ \d{3}|\d+ bytes from ",
    r'[{\[]\s*["{]|"[\w-]+": ',
    # Git
    r"On branch \S+\Z|Your branch (?:is|and)|nothing (?:added )?to commit|no changes added|Untracked files",
    r"Changes (?:not staged|to be)|(?:modified|deleted|new file|renamed): +\S+\Z|CONFLICT \(|HEAD is now",
    r"Switched to (?:a new )?branch|Already (?:up.to.date|on ')|Everything up-to-date|Automatic merge",
    r"(?:Author|Merge): .*(?:@|\d)|Date: .*\d:\d|\[[\w/.-]+ (?:\(root-commit\) )?[0-9a-f]{7,}\]",
    r"(?=[a-f]*\d)[0-9a-f]{7,12}:? (?:\(|[A-Z]|\w+[:(])|commit [0-9a-f]{40}|(?:create|delete) mode \d",
    r"(?:To|From) \S+[:/]\S+\Z|branch '\S+' set up|Initialized empty Git|Saved working directory",
    # Package managers, builds and processes
    r"Successfully (?:installed|built|tagged|uninstalled|rebased|compiled)|Installing collected",
    r"Collecting [\w.-]+\Z|Found existing installation|Finished .* in [\d.]+m?s\Z",
    r"(?:added|removed|changed|audited|found) \d+ (?:packages?|\w* ?vulnerabilit)|up to date,",
    r"\d+ packages? (?:are|is) looking|run `npm|[\w@/.-]+@\d+\.\d+\.\d+ \S+\Z|Sending build context",
    r"Segmentation fault(?: \(|\Z)|(?:BUILD|Build) (?i:succe|fail)\w+(?: in \d|\W*\Z)",
    r"Press (?i:ctrl\S+ to (?:quit|stop|exit)|enter to|any key)",
    r"\[?(?:Process|Command|Container|\S+) .{0,30}exit(?:ed)? (?:with )?(?:code|status):? \d+\W*\Z",
    r"(?:Server |App )?(?:[Ll]istening|[Rr]unning|[Ss]erving) (?:on|at) (?:port \d+|\S+:\d+\S*)\Z",
)

# Anywhere in a line: a rule, a bar, a transfer rate, a time to the second, or a tally of tests and files.
METER = any_of(
    r"[=#*_.~^█━-]{5}|\d% ?[|\[(]|\[ *\d+%\]|\d ?[kKMG]i?B/s(?![\w ]{9})|\d(?:it/s|s/it)\b|\d:\d\d:\d\d",
    r"\d (?:passed|failed|skipped|passing|failing|files? changed|problems?|errors?)(?:[,;]| in \d| \(|\Z)",
)

COMMAND = any_of(
    r"(?:[A-Z_]+=\S+ )*(?:sudo )?(?:git|npm|npx|pnpm|yarn|pip3?|uv|poetry|python3?|pytest|node|deno|bun|cargo"
    r"|go|make|mvn|gradle|docker(?:-compose)?|kubectl|helm|terraform|aws|gcloud|gh|brew|apt(?:-get)?|systemctl"
    r"|psql|curl|wget|ssh|scp|rsync|ls|cd|pwd|cat|cp|mv|rm|mkdir|touch|chmod|chown|grep|rg|find|sed|awk|tail"
    r"|head|echo|export|source|kill|ps|tar|vim?|tsc|ruff|mypy|eslint|bundle|which|\./\S+)(?: |\Z)",
    r"[a-z][\w.-]* (?:\w+ )?--?[A-Za-z]",
)
