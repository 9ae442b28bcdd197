"""Keeps of the model's reply only what it has quoted from the passage. Its reading of those words stands."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from rumen.features.graph import grounding
from rumen.features.graph.lessons import quoted_lessons
from rumen.features.graph.observations import UNNAMED, WE, Claim, Mention, Observed, Stance
from rumen.features.graph.passages import Line
from rumen.features.graph.predicates import ONE_OBJECT, ONE_SUBJECT, STATES
from rumen.features.graph.prompt import TYPES, GraphReply, NamedEntity, QuotedFact
from rumen.text.limits import MAX_MESSAGE_CHARACTERS
from rumen.text.names import MAX_NAME_CHARACTERS, folded, name_key, names
from rumen.text.redaction import REDACTED
from rumen.text.sentences import shorten
from rumen.text.terms import terms
from rumen.text.vocabulary import STOP_WORDS

_SUMMARY_CHARACTERS = 240
_PHRASE_CHARACTERS = 60
# A speaker's day may be ahead of UTC's.
_TIME_ZONES = timedelta(days=1)


@dataclass
class _Entity:
    key: str
    name: str
    type: str
    summary: str = ""
    aliases: dict[str, str] = field(default_factory=dict)
    """Names, by their keys."""


@dataclass(frozen=True)
class _Evidence:
    """A fact's quotation, as it was found."""

    line: Line
    offset: int
    quote: str
    words: str
    """The quotation, its context and their speakers, folded."""


def reflect(reply: GraphReply, lines: Sequence[Line]) -> Observed:
    passage = _Passage(lines)
    for named in reply.entities:
        passage.add_entity(named)
    for named in reply.entities:
        passage.add_details(named)
    claims = list(dict.fromkeys(claim for fact in reply.facts for claim in passage.claims(fact)))
    return Observed(list(passage.mentions(claims)), claims, quoted_lessons(reply.lessons or [], lines))


class _Passage:
    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines = lines
        self._words = [folded(line.text) for line in lines]
        self._speakers = [name_key(line.speaker) for line in lines]
        self._text = "\n".join(f"{line.speaker}: {line.text}" for line in lines)
        self._all_words = " | ".join([*self._words, *self._speakers])
        # English inflects no names, and there a looser match would take "redirect" for Redis.
        self._inflected = any(each.isalpha() and not each.isascii() for each in self._text)
        self._entities = {WE: _Entity(WE, "We", "organization")}

    def add_entity(self, named: NamedEntity) -> _Entity | None:
        key, kind = name_key(named.name), (named.type or "").strip().lower()
        if key not in self._entities and self._is_name(named.name):
            kind = kind if kind in TYPES[:-1] else "person" if key in self._speakers else "other"
            self._entities[key] = _Entity(key, _one_line(named.name), kind)
        return self._entities.get(key)

    def _is_name(self, name: str) -> bool:
        key = name_key(name)
        if key in ("", "i", WE, folded(REDACTED)) or max(len(name), len(key) // 2) > MAX_NAME_CHARACTERS:
            return False
        is_filler = key in STOP_WORDS and not name.isupper()
        return key in self._speakers or (not is_filler and self._has(self._all_words, key))

    def _has(self, words: str, *keys: str) -> bool:
        return any(grounding.has_name(words, key, inflected=self._inflected) for key in keys)

    def _names(self, words: str, entity: _Entity) -> bool:
        return self._has(words, entity.key, *entity.aliases)

    def add_details(self, named: NamedEntity) -> None:
        entity = self._entities.get(name_key(named.name))
        if entity is None or entity.key == WE:
            return
        summary = shorten(_one_line(named.summary or ""), _SUMMARY_CHARACTERS)
        entity.summary = summary if grounding.supports(self._text, summary) else entity.summary
        for alias in filter(self._is_name, named.aliases or ()):
            if (key := name_key(alias)) != entity.key and self._same_thing(entity.key, key):
                entity.aliases[key] = _one_line(alias)

    def _same_thing(self, one: str, other: str) -> bool:
        return grounding.look_alike(one, other) or any(
            grounding.introduces(line.text, speaker, *pair)
            for line, speaker in zip(self._lines, self._speakers, strict=True)
            for pair in ((one, other), (other, one))
        )

    def _find(self, quotation: str | None, hint: int | None) -> int | None:
        """The line that the model names if that has these words, or else the only one that does."""
        wanted = folded(quotation or "")
        holders = [number for number, words in enumerate(self._words) if wanted and names(words, wanted)]
        return hint if hint in holders else holders[0] if len(holders) == 1 else None

    def _evidence(self, fact: QuotedFact) -> _Evidence | None:
        if (number := self._find(fact.quote, fact.line)) is None:
            return None
        quote, context = folded(fact.quote), folded(fact.context or "")
        parts = [quote, self._speakers[number]]
        for words, speaker in zip(self._words, self._speakers, strict=True):
            parts += [context, speaker] if context and names(words, context) else []
        return _Evidence(self._lines[number], self._words[number].find(quote), quote, " | ".join(parts))

    def claims(self, fact: QuotedFact) -> Iterator[Claim]:
        subject, thing = (self.add_entity(NamedEntity(name=name)) for name in (fact.subject, fact.object))
        evidence, predicate = self._evidence(fact), folded(fact.predicate)
        if not (evidence and subject and subject is not thing and _is_said(predicate, evidence)):
            return
        line = evidence.line
        if (at := _since(fact, line)) is None:
            return
        purpose = grounding.said_words(shorten(_one_line(fact.purpose or ""), _PHRASE_CHARACTERS), self._text)
        place = line.position * MAX_MESSAGE_CHARACTERS + line.start + evidence.offset
        claim = Claim(line.source, at, place, subject.key, predicate, UNNAMED, "other", purpose, "ends")
        # Whatever closes a fact must be quoted as being about it.
        is_about_subject = subject.key == WE or self._names(evidence.words, subject)
        if fact.status == "ended":
            if is_about_subject and thing and self._names(evidence.words, thing):
                yield replace(claim, object=thing.key, object_type=thing.type)
            elif is_about_subject and not fact.object.strip() and predicate in ONE_OBJECT and subject.type == "person":
                yield claim
        # To work at "We" says little, and would pass for a change of employer.
        elif fact.status in ("holds", "began") and thing and thing.key != WE:
            claim = replace(claim, object=thing.key, object_type=thing.type, stance="holds")
            yield claim
            if is_about_subject and predicate in STATES:
                yield from self._changes(fact, claim, evidence)

    def _changes(self, fact: QuotedFact, new: Claim, evidence: _Evidence) -> Iterator[Claim]:
        """What a new fact does to others."""
        old = self.add_entity(NamedEntity(name=fact.replaces or ""))
        if old and old.key not in (new.subject, new.object) and self._names(evidence.words, old):
            if old.type == "person" != new.object_type:
                yield replace(new, subject=old.key, stance="ends")
            else:
                yield replace(new, object=old.key, object_type=old.type, stance="ends")
        if not self._names(f"{evidence.words} | {folded(evidence.line.text)}", self._entities[new.object]):
            return
        bare = f"{new.subject} {new.predicate} {new.object} {new.purpose}"
        is_change = fact.status == "began" and grounding.says_more(evidence.quote, bare)
        stances: dict[Stance, bool] = {
            "replaces": fact.single in ("object", "both") and (is_change or new.predicate in ONE_OBJECT),
            "takes_over": fact.single in ("subject", "both") and is_change and new.predicate in ONE_SUBJECT,
        }
        yield from (replace(new, stance=stance) for stance, applies in stances.items() if applies)

    def mentions(self, claims: Sequence[Claim]) -> Iterator[Mention]:
        """One for each line that names an entity or makes a claim about it. The last has the summary."""
        for entity in self._entities.values():
            about = [claim for claim in claims if entity.key in (claim.subject, claim.object)]
            moments = {claim.source: claim.at for claim in sorted(about, key=lambda each: each.at, reverse=True)}
            named = [
                line
                for line, words in zip(self._lines, self._words, strict=True)
                if line.source in moments or (entity.key != WE and self._names(words, entity))
            ] or [line for line in self._lines if entity.key != WE and self._names(name_key(line.speaker), entity)][:1]
            for line in named:
                mention = Mention(line.source, line.at, entity.key, entity.name, entity.type)
                if moments.get(line.source, line.at) < line.at:
                    yield replace(mention, at=moments[line.source])
                yield replace(mention, summary=entity.summary) if line is named[-1] else mention
            for key, alias in entity.aliases.items():
                yield Mention(named[0].source, named[0].at, key, alias, entity.type, same_as=entity.key)


def _one_line(text: str) -> str:
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def _is_said(predicate: str, evidence: _Evidence) -> bool:
    if predicate in STATES:
        return True
    is_quoted = set(terms(evidence.line.text)).issuperset(terms(predicate) or [""]) or names(evidence.quote, predicate)
    return 0 < len(predicate) <= _PHRASE_CHARACTERS and is_quoted


def _since(fact: QuotedFact, line: Line) -> datetime | None:
    """An earlier day counts only with words of the line that give it. None for what is yet to come."""
    with suppress(ValueError, OverflowError):
        day = datetime.strptime(fact.since or "", "%Y-%m-%d").replace(tzinfo=UTC)
        if day - _TIME_ZONES > line.at:
            return None
        if (
            day.year >= 1000
            and day + _TIME_ZONES <= line.at
            and fact.when
            and names(folded(line.text), folded(fact.when))
        ):
            return day
    return line.at
