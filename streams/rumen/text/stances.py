"""What a clause says has become of a thing that it names. The cues are English; other text only ever affirms."""

import re
from dataclasses import dataclass
from typing import Literal

from rumen.text.names import folded
from rumen.text.vocabulary import STOP_WORDS

Stance = Literal["holds", "ends", "replaces", "resumes"]

_BREAK = re.compile(
    r"(?<=[.!?])\s+|(?<=[。！？;\n])|,\s+(?:and|so)\s|\s(?:but|because|while|whereas|although|though)\s"
    r"|(?:,|\sand)\s(?=(?:I|we|he|she|they)\b)"
)
_SMALL = r"(?: (?:the|a|an|our|my|his|her|their|its|old|using|being))*"
_MOVED = r"(?:moved|switched|migrated|changed|relocated|reverted|upgraded|downgraded|transferred|ported|promoted)"
_GAP = r"(?: \S+){0,5}?"

# Each is matched against the folded words just before the name, or just after it.
_ENDS_BEFORE = re.compile(
    rf"\b(?:no longer(?: \S+){{0,3}}|(?<!is )(?<!are )(?<!was )(?<!were )used to(?: \S+){{1,2}}"
    rf"|stopped \S+ing(?: (?:at|for|in|on|as))?|(?:stepped down|resigned|retired) (?:as|from)"
    rf"|left|quit|dropped|ditched|abandoned|retired|removed|decommissioned|gave up(?: on)?|got rid of"
    rf"|replaced|swapped(?: out)?|instead of|{_MOVED}{_GAP} (?:from|off|off of|out of)){_SMALL}$"
)
_ENDS_AFTER = re.compile(r"(?:was|is|has been|got) (?:replaced|retired|removed|dropped|decommissioned)\b")
_NOT_ANY_MORE = re.compile(r"\b(?:not|\w+n t)\b.*\bany ?(?:more|longer)\b")
_REPLACES_BEFORE = re.compile(
    rf"\b(?:{_MOVED}{_GAP} (?:to|onto)|(?:replaced|swapped){_GAP} (?:with|by|for)"
    rf"|(?:went|gone|are|is|am|re|m) back (?:to|on|at|in)){_SMALL}$"
)
_REPLACES_AFTER = re.compile(r"(?:now )?(?:instead|(?:has )?replaced|replaces)\b")
_NAMES_THE_OLD = re.compile(rf"\b(?:instead of|replaced|replaces|swapped|{_MOVED}{_GAP} (?:from|off))\b")
_AGAIN = re.compile(r"\bagain\b")
_ADDS = re.compile(r"\b(?:also|too|as well|in addition|alongside|second|some|part|partly|half|one of)\b")
_SUPPOSES = re.compile(
    r"\b(?:if|unless|whether|might|could|should|would|(?<= )will|ll|(?:i|we|you|he|she|it|they) may|maybe|perhaps"
    r"|almost|nearly|(?:plan|want|hope|hoping|intend|wish|going)(?:s|es|d|ed|ned|ing|ning)? to|consider(?:s|ed|ing)?"
    r"|thinking (?:of|about))\b"
)
_DENIES = re.compile(rf"\b(?:not|never|\w+n t)\b(?!.* and {_MOVED}\b)")
_PAUSE = re.compile(r"[,:()—–]| - ")
_AFTER_A_NAME = re.compile(
    r"$|\d|(?:\w+ly|\w+day|last|earlier|later|instead|back|anymore|altogether|replace[ds]|got|due|thanks"
    r"|(?:\w+ ){2}ago)\b"
)


@dataclass(frozen=True)
class Clause:
    text: str
    words: str
    """Folded."""

    def _around(self, key: str) -> tuple[str, str]:
        before, _, after = f" {self.words} ".partition(f" {key} ")
        return before.strip(), after.strip()

    def doubts(self, key: str) -> bool:
        """Whether it only asks, plans, supposes or denies."""
        if self.text.rstrip().endswith(("?", "？")):
            return True
        before = self._around(key)[0]
        return bool(_SUPPOSES.search(before) or (_DENIES.search(before) and not _NOT_ANY_MORE.search(self.words)))

    def _stands_alone(self, key: str) -> bool:
        """As Redis does not in "we removed the Redis lock"."""
        after = self._around(key)[1]
        if after.partition(" ")[0] in STOP_WORDS - {"s"} or _AFTER_A_NAME.match(after):
            return True
        return any(f" {folded(phrase)}".endswith(f" {key}") for phrase in _PAUSE.split(self.text))

    def stance(self, key: str) -> Stance:
        before, after = self._around(key)
        if not self._stands_alone(key):
            return "holds"
        if _ENDS_AFTER.match(after) or _NOT_ANY_MORE.search(self.words):
            return "ends"
        if _ENDS_BEFORE.search(before):
            # Moving some of the load off a thing leaves it in use.
            return "holds" if _ADDS.search(before.replace("also", "")) else "ends"
        if _ADDS.search(f"{before} {after}"):
            return "holds"
        if _REPLACES_BEFORE.search(before) or _REPLACES_AFTER.match(after):
            return "replaces"
        return "resumes" if _AGAIN.search(self.words) else "holds"

    def names_the_old(self) -> bool:
        """Whether it says what gave way, so that there is nothing to infer."""
        return bool(_NAMES_THE_OLD.search(self.words)) and not re.search(r"\b(?:replaced|swapped) it\b", self.words)


def clauses(text: str) -> list[Clause]:
    return [Clause(part, words) for part in _BREAK.split(text) if (words := folded(part))]


def is_doubtful(predicate: str) -> bool:
    """Whether a folded predicate is itself a plan or a denial, like `plans to visit`."""
    return bool(_SUPPOSES.search(f" {predicate}") or _DENIES.search(predicate))
