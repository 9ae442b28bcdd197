"""What agents and their users say to keep a conversation going: it reads as prose and holds no lesson."""

import re

from rumen.text.lines import explains
from rumen.text.patterns import any_of, word_set

_LEAD_IN = r"(?:(?:ok(?:ay)?|alright|great|perfect|good|sure|now|next|first|then|so|hmm+|actually|wait),? )*+"
_ADVERB = r"(?:now |also |first |just |quickly |go ahead and )?"
_LOOK = (
    r"(?:(?:double-)?check|look|take a|have a|(?:re-?)?(?:read|run)|see|try|search|grep|find|open|inspect"
    r"|examine|verify|confirm|investigate|explore|review|start by|begin|continue|proceed|move on|dig)"
)
_CHANGE = r"(?:test|fix|update|edit|add|create|write|apply|implement|make|do|get|commit|push)"
_BUSY = r"(?:check|look|read|(?:re-?)?runn|search|wait|work|try|open|updat|analy[sz]|investigat)ing"
_STOCK_OPENING = any_of(
    rf"{_LEAD_IN}(?:let me |(?:let's|i need to|i should) {_ADVERB}{_LOOK}\b)",
    rf"{_LEAD_IN}(?:i'll|i will|i'm going to) {_ADVERB}(?:{_LOOK}|{_CHANGE} (?:the|that|this|those|it|a))\b",
    rf"{_LEAD_IN}(?:i'm |i am )?{_BUSY} (?:(?:at|for|into|on|the|that|this|it) )*+"
    r"(?:\S+|.{0,40}(?:\.\.\.|…| now\W*| again\W*))\Z",
    r"(?:would you like|do you want|want) me to |(?:shall|should) i |(?:is there )?anything else",
    r"(?:you're|you are) (?:absolutely )?(?:right|correct|welcome)\W*\Z|(?:i apologi[sz]e|sorry) for ",
    r"here(?:'s| is| are) (?:the|a|an|what) .{0,40}:\Z|(?:can|could) you (?:please )?(?:try|check|run|look)",
    r"keep going\W*\Z|(?:好的|好吧|谢谢你?|收到|明白了?|完成了?|没问题|了解|はい|ありがとう|\W)++\Z",
)
# A sentence made of nothing but these words is about no subject in particular.
_EMPTY_WORDS = word_set(
    """a an the this that these those it it's its that's there here i i've i'm me you your is are was were be
    been has have had do did and or but so then now all everything anything nothing no not of to for with on
    at up out off as just still again too very much lot more one what how please yes yeah yep nope oh ah hmm
    um well let let's know will can should
    ok okay alright sure thanks thank thx ty cool nice great good fine perfect excellent awesome lgtm hi hello
    hey bye cheers sorry right exactly agreed understood noted got gotcha sounds makes sense idea catch point
    question problem worries help helps hope happy glad welcome moment sec second minute hold hang back wait
    go going ahead continue continuing proceed proceeding moving next step try trying retry retrying see
    look looks looking seems think thinking found check checked checking run ran running
    done finished complete completed ready set success successful successfully succeeded succeeds pass passes
    passed passing green clean cleanly failed failing work works worked working expected correct correctly
    fixed resolved applied made saved updated created edited written added committed pushed compiles
    test tests build lint file files change changes edit code output error errors issue issues task fix"""
)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\.\.\.)\s+")
_LONGEST_FILLER = 240
_MOST_EMPTY_WORDS = 12


def is_filler(line: str) -> bool:
    if len(line) > _LONGEST_FILLER:
        return False
    sentences = _SENTENCE_END.split(line.lower().replace("’", "'"))
    return all(map(_is_filler_sentence, sentences)) and not explains(line.replace("—", ""))


def _is_filler_sentence(sentence: str) -> bool:
    if _STOCK_OPENING.match(sentence):
        # What follows a colon or a `but` is a finding, as in `Let me check: the cache ignores the locale`.
        return not re.search(r": \w|\bbut\b|\bsince\b|\bbefore\b", sentence)
    # Counts and a file's name add nothing to `42 tests pass` or `The file a.py has been updated`.
    words = re.findall(r"[^\W_]+(?:'\w+)?", re.sub(r"\b\d+ (?=\w)|(?<=file )\S*[./]\w+", "", sentence))
    return len(words) <= _MOST_EMPTY_WORDS and _EMPTY_WORDS.issuperset(words) and not _is_rule(words)


def _is_rule(words: list[str]) -> bool:
    """As in `Tests should pass`, `Do not edit these files` and `Run lint on all changes`."""
    if len(words) > 4 and words[0] in ("run", "check", "test", "fix"):
        return True
    return words[:2] == ["do", "not"] or ("should" in words[1:] and words[0] not in ("that", "it", "this"))
