"""One screen of what deserves a person's attention."""

import re
from dataclasses import dataclass
from uuid import UUID

from rumen.db.connection import Connection
from rumen.features.doctrine import review
from rumen.features.doctrine.queries import Doctrine
from rumen.features.questions import queries as questions
from rumen.features.questions.queries import Question
from rumen.insights import queries as insights
from rumen.insights.queries import Insight
from rumen.ops import briefing_queries
from rumen.ops.briefing_queries import BriefingTotals
from rumen.text.ids import short_id
from rumen.text.sentences import shorten

_PER_SECTION = 3
_LINE_CHARACTERS = 280
# What could start emphasis, code, a link, an image, a tag or an entity in the middle of a line.
_MARKUP = re.compile(r"[\\`*_<>&~|\[\]]|(?<=\w):(?=//)")


@dataclass(frozen=True)
class Brief:
    insights: list[Insight]
    questions: list[Question]
    doctrine: list[Doctrine]
    totals: BriefingTotals


@dataclass(frozen=True)
class Section:
    heading: str
    lines: dict[UUID, str]
    command: str


async def brief(conn: Connection, *, project: str | None = None, mark_seen: bool = False) -> Brief:
    best = await briefing_queries.best_unseen(conn, _PER_SECTION, project)
    result = Brief(
        sorted(await insights.newest(conn, ids=best), key=lambda each: best.index(each.id)),
        await questions.read(conn, project=project, limit=_PER_SECTION),
        await review.listed(conn, limit=_PER_SECTION, project=project),
        await briefing_queries.totals(conn, review.TO_REVIEW, project),
    )
    if mark_seen:
        await briefing_queries.mark_seen(conn, best)
    return result


def sections(found: Brief) -> list[Section]:
    """Those that have something to show."""
    totals = found.totals
    doctrine = {each.id: ": ".join(filter(None, (each.title, each.text))) for each in found.doctrine}
    parts = (
        ("Unseen insights", totals.unseen_insights, {each.id: each.text for each in found.insights}, "insights"),
        ("Questions", totals.open_questions, {each.id: each.question for each in found.questions}, "answer ID TEXT"),
        ("Doctrine to review", totals.doctrine_to_review, doctrine, "doctrine show ID"),
    )
    return [
        Section(
            f"{name} ({len(lines)} of {total})" if total > len(lines) else name,
            {key: shorten(" ".join(text.split()), _LINE_CHARACTERS) for key, text in lines.items()},
            f"rumen {command}",
        )
        for name, total, lines, command in parts
        if lines
    ]


def closing(found: Brief) -> str:
    totals = found.totals
    spend = (
        f"Yesterday ({totals.yesterday}, UTC): {totals.calls} model call{'s' * (totals.calls != 1)}, ${totals.usd:.2f}."
    )
    return spend if found.insights or found.questions or found.doctrine else f"Nothing needs you. {spend}"


def as_markdown(found: Brief) -> str:
    blocks = ["# Rumen briefing"]
    for section in sections(found):
        items = (f"- `{short_id(key)}` {_escaped(text)}" for key, text in section.lines.items())
        blocks += [f"## {section.heading}", "\n".join(items), f"Next: `{section.command}`"]
    return "\n\n".join([*blocks, closing(found)])


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)
