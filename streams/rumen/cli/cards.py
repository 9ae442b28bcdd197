"""How an insight looks in a terminal."""

import shutil
import textwrap
from typing import TYPE_CHECKING

from rumen.cli.output import say
from rumen.text.ids import short_id

if TYPE_CHECKING:
    from rumen.insights.queries import Insight

_WIDEST = 110
_MOST_PROJECTS = 5


def wrapped(text: str, indent: str = "  ") -> str:
    width = min(_WIDEST, shutil.get_terminal_size().columns)
    return textwrap.fill(text, width, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False)


def heading(insight: "Insight") -> str:
    projects = insight.projects[:_MOST_PROJECTS] + ["…"] * (len(insight.projects) > _MOST_PROJECTS)
    parts = (
        short_id(insight.id),
        insight.kind,
        " ".join(", ".join(projects).split()),
        f"{len(insight.source_memory_ids)} sources",
        f"confidence {insight.confidence:.2f}",
        insight.method,
    )
    return " · ".join(parts)


def print_insight(insight: "Insight") -> None:
    say(f"{heading(insight)} · {insight.created_at.astimezone():%Y-%m-%d %H:%M}\n{wrapped(insight.text)}\n")
