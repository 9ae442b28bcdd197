"""Keeps of the model's reply only what the passage supports."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from rumen.features.graph import predicates
from rumen.features.graph.observations import Claim, Mention, Observed
from rumen.features.graph.passages import Line
from rumen.features.graph.prompt import TYPES, GraphReply, NamedEntity, StatedFact
from rumen.text.episodes import MAX_MESSAGE_CHARACTERS
from rumen.text.names import MAX_NAME_CHARACTERS, folded, name_key, names
from rumen.text.redaction import REDACTED
from rumen.text.sentences import shorten
from rumen.text.stances import Clause, Stance, clauses, is_doubtful
from rumen.text.terms import terms

WE = "we"
_GROUP = frozenset({WE, "us", "our", "team", "our team"})
_SELF = frozenset({"i", "me", "my"})
_OTHERS = frozenset({"he", "she", "it", "they", "you", "him", "his", "her", "its", "their", "them", "your"})
_NOT_NAMES = _GROUP | _SELF | _OTHERS | {"", folded(REDACTED)}
_ALIAS_CUE = r"(?:(?:is |which is )?(?:also )?(?:known as|called|short for|goes by)|aka|a k a|stands for)(?: the)?"
_SUMMARY_CHARACTERS = 240
_PHRASE_CHARACTERS = 60
# Shorter than this, one name that begins another is usually another thing, as Java is to JavaScript.
_SHARED_START = 6


@dataclass
class _Entity:
    key: str
    name: str
    type: str
    summary: str = ""
    aliases: dict[str, str] = field(default_factory=dict)
    """Names, by their keys."""

    def key_in(self, words: str) -> str | None:
        return next((key for key in (self.key, *self.aliases) if names(words, key)), None)


def reflect(reply: GraphReply, lines: Sequence[Line]) -> Observed:
    passage = _Passage(lines)
    for named in reply.entities:
        passage.add_entity(named)
    for named in reply.entities:
        passage.add_details(named)
    claims = list(dict.fromkeys(claim for fact in reply.facts for claim in passage.claims(fact)))
    return Observed(list(passage.mentions(claims)), claims)


class _Passage:
    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines = lines
        self._words = [folded(line.text) for line in lines]
        self._clauses = [clauses(line.text) for line in lines]
        self._speakers = [name_key(line.speaker) for line in lines]
        self._all_words = " | ".join([*self._words, *self._speakers])
        self._entities = {WE: _Entity(WE, "We", "organization")}

    def add_entity(self, named: NamedEntity) -> _Entity | None:
        key, kind = name_key(named.name), (named.type or "").strip().lower()
        if not self._is_name(named.name):
            return None
        kind = kind if kind in TYPES[:-1] else "person" if key in self._speakers else "other"
        return self._entities.setdefault(key, _Entity(key, _one_line(named.name), kind))

    def _is_name(self, name: str) -> bool:
        key = name_key(name)
        short = max(len(name), len(key) // 2) <= MAX_NAME_CHARACTERS
        return short and key not in _NOT_NAMES and names(self._all_words, key)

    def add_details(self, named: NamedEntity) -> None:
        entity = self._entities.get(name_key(named.name))
        if entity is None or entity.key == WE:
            return
        summary = shorten(_one_line(named.summary or ""), _SUMMARY_CHARACTERS)
        entity.summary = summary if self._supports(summary) else entity.summary
        for alias in filter(self._is_name, named.aliases or ()):
            if (key := name_key(alias)) != entity.key and self._same_thing(entity.key, key):
                entity.aliases[key] = _one_line(alias)

    def _supports(self, summary: str) -> bool:
        """Every name and number in it is in the text, and so are most of its words."""
        known = set(terms(self._all_words)) | set(terms(" ".join(line.text for line in self._lines)))
        marked = [word for word in summary.split() if word != word.lower() or any(map(str.isdigit, word))]
        said = terms(summary)
        return known.issuperset(terms(" ".join(marked))) and 2 * sum(each in known for each in said) > len(said)

    def _same_thing(self, one: str, other: str) -> bool:
        short, long = sorted((one, other), key=len)
        initials = "".join(word[0] for word in long.split())
        if names(long, short) or (len(short) > 1 and short == initials):
            return True
        if len(short) >= _SHARED_START and long.startswith(short):
            return True
        for line, words, speaker in zip(self._lines, self._words, self._speakers, strict=True):
            bracketed = folded(re.sub(r"\(([^(),]*)\)", r" aka \1 ", line.text))
            for first, second in ((one, other), (other, one)):
                if re.search(rf"(?:^| ){re.escape(first)} {_ALIAS_CUE} {re.escape(second)}(?: |$)", bracketed):
                    return True
                if first == speaker and any(names(words, f"{cue} {second}") for cue in ("call me", "my name is")):
                    return True
        return False

    def claims(self, fact: StatedFact) -> list[Claim]:
        """From the line that the model names, or failing that from the only line that supports the fact."""
        if fact.line in range(len(self._lines)) and (found := list(self._claims_in(fact, fact.line or 0))):
            return found
        elsewhere = [found for number in range(len(self._lines)) if (found := list(self._claims_in(fact, number)))]
        return elsewhere[0] if len(elsewhere) == 1 else []

    def _resolve(self, name: str, number: int) -> _Entity | None:
        key = name_key(name)
        if key in _SELF:
            name, key = self._lines[number].speaker, self._speakers[number] or WE
        if key in _GROUP:
            return self._entities[WE]
        return self._entities.get(key) or self.add_entity(NamedEntity(name=name))

    def _claims_in(self, fact: StatedFact, number: int) -> Iterator[Claim]:
        subject, thing = self._resolve(fact.subject, number), self._resolve(fact.object, number)
        if subject is None or thing is None or subject is thing:
            return
        subject = self._group_for_speaker(subject, number)
        predicate, leaving = predicates.canonical(
            fact.predicate, subject_is_person=subject.type == "person", object_type=thing.type
        )
        line = self._lines[number]
        if not (self._takes_part(subject, number) and self._is_said(predicate, line)):
            return
        for order, clause, stance in self._evidence(subject, predicate, thing, number):
            if leaving and stance != "ends":
                continue
            purpose = _one_line(fact.purpose or "")
            is_said = len(purpose) <= _PHRASE_CHARACTERS and set(terms(line.text)).issuperset(terms(purpose) or [""])
            place = line.position * MAX_MESSAGE_CHARACTERS + line.start + order
            at = _since(fact.since, clause, line.at)
            claim = Claim(
                line.source, at, place, subject.key, predicate, thing.key, thing.type, purpose * is_said, stance
            )
            yield from self._with_the_old(claim, clause)

    def _group_for_speaker(self, subject: _Entity, number: int) -> _Entity:
        """Models often put the speaker for "we", and the next speaker's "we" would then be someone else."""
        words = set(self._words[number].split())
        only_we = WE in words and not words & _SELF and not subject.key_in(self._words[number])
        return self._entities[WE] if only_we and subject.key == self._speakers[number] else subject

    def _pronouns(self, entity: _Entity, number: int) -> frozenset[str]:
        speaker = self._speakers[number]
        if entity.key == WE:
            return _GROUP if speaker else _GROUP | _SELF
        return _SELF if speaker in (entity.key, *entity.aliases) else _OTHERS

    def _takes_part(self, entity: _Entity, number: int) -> bool:
        words = self._words[number]
        has_pronoun = not self._pronouns(entity, number).isdisjoint(words.split())
        return has_pronoun or bool(entity.key_in(words) or entity.key_in(self._speakers[number]))

    def _is_said(self, predicate: str, line: Line) -> bool:
        if predicate in predicates.STATES:
            return True
        wording = terms(predicate)
        in_line = set(terms(line.text)).issuperset(wording) if wording else names(folded(line.text), predicate)
        return 0 < len(predicate) <= _PHRASE_CHARACTERS and in_line

    def _evidence(
        self, subject: _Entity, predicate: str, thing: _Entity, number: int
    ) -> list[tuple[int, Clause, Stance]]:
        """The clauses that tell of a change, or else the first that affirms the fact."""
        found: list[tuple[int, Clause, Stance]] = []
        for order, clause in enumerate(self._clauses[number]):
            key = thing.key_in(clause.words)
            if key is None and thing.key == self._speakers[number]:
                key = next((word for word in clause.words.split() if word in _SELF), None)
            if key is None or self._is_about_another(clause, key, subject, number):
                continue
            if is_doubtful(predicate):
                found.append((order, clause, "holds"))
            elif not clause.doubts(key):
                stance = clause.stance(key)
                found.append((order, clause, stance if stance == "ends" or predicate in predicates.STATES else "holds"))
        return [each for each in found if each[2] != "holds"] or found[:1]

    def _is_about_another(self, clause: Clause, key: str, subject: _Entity, number: int) -> bool:
        """As "Bob left Acme" is, for a fact about Alice."""
        before = f" {clause.words} ".partition(f" {key} ")[0]
        if subject.key_in(clause.words) or not self._pronouns(subject, number).isdisjoint(clause.words.split()):
            return False
        people = (each for each in self._entities.values() if each.type == "person")
        return any(each.key_in(before) for each in people) or (subject.type == "person" and names(before, "i"))

    def _with_the_old(self, claim: Claim, clause: Clause) -> Iterator[Claim]:
        """Where the text names what gave way, that ends, whether or not the model said so, and nothing else does."""
        if claim.stance != "replaces" or not clause.names_the_old():
            yield claim
            return
        for old in self._entities.values():
            if (key := old.key_in(clause.words)) and old.key != claim.object and clause.stance(key) == "ends":
                yield replace(claim, object=old.key, object_type=old.type, stance="ends")
        yield replace(claim, stance="holds")

    def mentions(self, claims: Sequence[Claim]) -> Iterator[Mention]:
        """One for each line that names an entity or makes a claim about it. The last has the summary."""
        for entity in self._entities.values():
            about = [claim for claim in claims if entity.key in (claim.subject, claim.object)]
            moments = {claim.source: claim.at for claim in sorted(about, key=lambda each: each.at, reverse=True)}
            named = [
                line
                for line, words in zip(self._lines, self._words, strict=True)
                if line.source in moments or (entity.key != WE and entity.key_in(words))
            ] or [line for line in self._lines if entity.key != WE and entity.key_in(name_key(line.speaker))][:1]
            for line in named:
                mention = Mention(line.source, line.at, entity.key, entity.name, entity.type)
                if moments.get(line.source, line.at) < line.at:
                    yield replace(mention, at=moments[line.source])
                yield replace(mention, summary=entity.summary) if line is named[-1] else mention
            for key, alias in entity.aliases.items():
                yield Mention(named[0].source, named[0].at, key, alias, entity.type, same_as=entity.key)


def _one_line(text: str) -> str:
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def _since(since: str | None, clause: Clause, said_at: datetime) -> datetime:
    """An earlier date counts only if the clause names its year."""
    with suppress(ValueError):
        began = datetime.strptime(since or "", "%Y-%m-%d").replace(tzinfo=UTC)
        if began.year >= 1000 and names(clause.words, str(began.year)):
            return min(began, said_at)
    return said_at
