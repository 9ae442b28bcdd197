"""Which question, if any, a group of connected memories raises. Pure rules, with no model."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from itertools import combinations
from uuid import UUID, uuid5

from rumen.features.questions.types import Asking, Kind
from rumen.insights.rules.extractive import Quoted, Span, lesson_text
from rumen.insights.rules.quotes import quotation
from rumen.search.types import Document
from rumen.spaces import id_in
from rumen.text import disagreement
from rumen.text.ids import short_id
from rumen.text.sentences import collapsed, sentences

_LEAST_RETURNS = 3
# Anything briefer is work in progress, which needs no prompting.
_LASTING = timedelta(days=7)
_QUOTE_CHARACTERS = 160


def question_for(notes: Sequence[Document], own: Mapping[UUID, str]) -> Asking | None:
    """`notes` are oldest first, and `own` gives the text of each without its template."""
    return _disagreement(notes, own) or _recurring(notes, own) or _left_open(notes, own)


def _disagreement(notes: Sequence[Document], own: Mapping[UUID, str]) -> Asking | None:
    positions = [note for note in notes if note.source_type in disagreement.STANCE_TYPES]
    for earlier, later in combinations(positions, 2):
        if said := disagreement.disagreement(own[earlier.id], own[later.id]):
            choice = f"{_quote(said[0], earlier)} or {_quote(said[1], later)}"
            return _asking(
                "disagreement", [earlier, later], f"Which holds now, or when does each apply: {choice}?", own
            )
    return None


def _recurring(notes: Sequence[Document], own: Mapping[UUID, str]) -> Asking | None:
    problems = [note for note in notes if note.source_type == "bug_fix" or note.category == "debugging"]
    if (
        len({note.created_at.date() for note in problems}) < _LEAST_RETURNS
        or not _lasts(problems)
        or not any(
            disagreement.is_note(note.text) and disagreement.says_it_returned(own[note.id]) for note in problems[1:]
        )
        or disagreement.says_it_is_cured(notes[-1].text)
    ):
        return None
    earlier = "".join(_citation(note) for note in problems[:-1])
    said = own[problems[-1].id]
    latest = _quote((sentences(said) or [collapsed(said.partition("\n")[0])])[0], problems[-1])
    return _asking(
        "recurring", problems, f"This keeps coming back {earlier}: {latest}. What would stop it for good?", own
    )


def _left_open(notes: Sequence[Document], own: Mapping[UUID, str]) -> Asking | None:
    """Said to be undone twice, and nothing since."""
    ends = {
        note: end for note in notes if disagreement.is_note(note.text) and (end := _open_end(note.text, own[note.id]))
    }
    undone = list(ends)
    if len(undone) < 2 or undone[-1] is not notes[-1] or not _lasts(undone):
        return None
    first, last = undone[0], undone[-1]
    since = f"{_quote(ends[first], first)} was still open on {last.created_at.date()} {_citation(last)}"
    return _asking("open", [first, last], f"{since}. Has it been done, or dropped?", own)


def _open_end(text: str, own: str) -> str | None:
    if end := disagreement.open_end(own):
        return end
    # A label such as `TODO:` may be all that says so. It counts if what follows it is the note's own.
    labelled = (disagreement.open_end(text) or "").partition(":")[2].lstrip("* ")
    return labelled if labelled and labelled in collapsed(own) else None


def _lasts(notes: Sequence[Document]) -> bool:
    return notes[-1].created_at - notes[0].created_at >= _LASTING


def _citation(note: Document) -> str:
    return f"[#{short_id(note.id)}]"


def _quote(sentence: str, note: Document) -> str:
    return f"{quotation(sentence, _QUOTE_CHARACTERS)} {_citation(note)}"


def _asking(kind: Kind, sources: Sequence[Document], question: str, own: Mapping[UUID, str]) -> Asking:
    projects = list(dict.fromkeys(note.project for note in sources))
    span = Span(len(sources), projects, sources[0].created_at, sources[-1].created_at)
    context = lesson_text([Quoted.of(note, own[note.id]) for note in sources], span)
    space = sources[0].space
    return Asking(
        id_in(space, uuid5(sources[0].id, kind)),
        kind,
        question,
        context,
        space,
        projects,
        [note.id for note in sources],
    )
