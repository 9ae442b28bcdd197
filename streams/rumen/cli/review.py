"""Commands for what Rumen puts to a person: the briefing, questions and doctrine."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, TypeVar
from uuid import UUID

import typer

from rumen.cli.output import AsJson, print_json, say
from rumen.cli.running import on_store
from rumen.cli.spaces import is_overlooking, point_elsewhere
from rumen.text.ids import short_id

if TYPE_CHECKING:
    from rumen.db.connection import Connection
    from rumen.engine.plugin import Context
    from rumen.features.doctrine.queries import Doctrine
    from rumen.features.questions.queries import Question
    from rumen.ops.briefing import Brief

app = typer.Typer()
doctrine = typer.Typer(
    help="Review the principles that recur across memories.",
    epilog="Example: rumen doctrine list",
    no_args_is_help=True,
)
app.add_typer(doctrine, name="doctrine")

Id = Annotated[str, typer.Argument(metavar="ID", help="The id, or its first 8 digits.")]
Result = TypeVar("Result")

_SOURCE_CHARACTERS = 200


@app.command(epilog="Example: rumen brief --markdown --mark-seen > today.md")
def brief(
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown.")] = False,
    mark_seen: Annotated[bool, typer.Option("--mark-seen", help="Leave these insights out next time.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the briefing. It has the best unseen insights, open questions, doctrine to review and yesterday's spend."""
    from rumen.features.doctrine import review
    from rumen.ops import briefing

    async def run(conn: "Connection") -> None:
        found = await briefing.brief(conn, mark_seen=mark_seen)
        await review.shown(conn, "command", found.doctrine, in_briefing=True)
        if as_json:
            print_json(found)
        elif markdown:
            say(briefing.as_markdown(found))
        else:
            print_briefing(found)
        if not briefing.sections(found) and await is_overlooking(conn):
            point_elsewhere(on_stderr=as_json or markdown)

    on_store(run)


@app.command(epilog="Example: rumen questions --all")
def questions(
    answered_too: Annotated[bool, typer.Option("--all", help="Show answered ones too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show open questions, newest first."""
    from rumen.features.questions.feature import listed

    found = on_store(lambda conn: listed(conn, answered_too=answered_too))
    for question in found:
        (print_json if as_json else print_question)(question)
    if not as_json:
        say("Reply with `rumen answer ID TEXT`." if found else "No open questions.")


@app.command(epilog='Example: rumen answer 1a2b3c4d "We squash-merge everywhere but in ledgerly."')
def answer(
    question_id: Id,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="A sentence that stands without the question.")],
    as_json: AsJson = False,
) -> None:
    """Answer a question. The answer becomes a memory."""
    from rumen.features.questions import feature as questions

    _tell("Answered", _decide(question_id, lambda ctx, key: questions.answer(ctx, key, text)), as_json=as_json)


@doctrine.command("list", epilog="Example: rumen doctrine list --all")
def list_doctrine(
    decided_too: Annotated[bool, typer.Option("--all", help="Show ratified and rejected ones too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the doctrine that awaits review, best first."""
    from rumen.features.doctrine import review

    async def run(conn: "Connection") -> "list[Doctrine]":
        return await review.shown(conn, "command", await review.listed(conn, None if decided_too else review.TO_REVIEW))

    found = on_store(run)
    for each in found:
        (print_json if as_json else print_doctrine)(each)
    if not found and not as_json:
        say("No doctrine to review. It takes three close memories, from two projects or over three weeks.")


@doctrine.command(epilog="Example: rumen doctrine show 1a2b3c4d")
def show(doctrine_id: Id, as_json: AsJson = False) -> None:
    """Show one doctrine with its evidence and its memories."""
    from rumen.cli.cards import wrapped
    from rumen.features.doctrine import review
    from rumen.insights.rules.quotes import excerpt
    from rumen.search import documents
    from rumen.source.ids import resolve_id

    async def run(conn: "Connection") -> None:
        found = await review.show(conn, await resolve_id(conn, doctrine_id))
        await review.shown(conn, "command", [found])
        if as_json:
            print_json(found)
            return
        print_doctrine(found)
        sources = await documents.current(conn, await documents.read(conn, found.source_memory_ids))
        details = {
            "Evidence": [f"{each.get('date')} {each.get('gist')}" for each in found.evidence if isinstance(each, dict)],
            "Recall it when": found.trigger_hints,
            "Memories": [
                f"[#{short_id(each.id)}] {each.project}, {each.created_at.date()}: "
                + excerpt(each.text, _SOURCE_CHARACTERS)
                for each in sources
            ],
        }
        for heading, lines in details.items():
            if lines:
                say("\n".join([heading, *map(wrapped, lines), ""]))

    on_store(run)


@doctrine.command(epilog='Example: rumen doctrine ratify 1a2b3c4d --text "Make every webhook handler idempotent."')
def ratify(
    doctrine_id: Id,
    text: Annotated[str | None, typer.Option(help="Your own wording, in place of the one shown.")] = None,
    shown: Annotated[str | None, typer.Option(help="The `version` that you read. Default: the last one shown.")] = None,
    as_json: AsJson = False,
) -> None:
    """Accept a doctrine. It becomes a memory."""
    from rumen.features.doctrine import review

    _tell(
        "Ratified",
        _decide(doctrine_id, lambda ctx, key: review.ratify(ctx, key, text, version=shown)),
        as_json=as_json,
    )


@doctrine.command(epilog='Example: rumen doctrine reject 1a2b3c4d --reason "Only true of the old API"')
def reject(
    doctrine_id: Id,
    reason: Annotated[str | None, typer.Option(help="Why, for the record.")] = None,
    as_json: AsJson = False,
) -> None:
    """Turn a doctrine down. Its cluster is not raised again."""
    from rumen.features.doctrine import review

    _tell("Rejected", _decide(doctrine_id, lambda ctx, key: review.reject(ctx, key, reason)), as_json=as_json)


def _decide(given_id: str, operation: Callable[["Context", UUID], Awaitable[Result]]) -> Result:
    from rumen.engine.add_memory import command_context
    from rumen.settings import load_settings
    from rumen.source.ids import resolve_id

    async def run(conn: "Connection") -> Result:
        key = await resolve_id(conn, given_id)
        async with command_context(load_settings()) as ctx:
            return await operation(ctx, key)

    return on_store(run)


def _tell(verb: str, decided: "Question | Doctrine", *, as_json: bool) -> None:
    if as_json:
        print_json(decided)
    elif decided.memory_id:
        say(f"{verb} {short_id(decided.id)}. It is now the memory {short_id(decided.memory_id)}.")
    elif decided.parked:
        say(f"{verb} {short_id(decided.id)}. A worker will make it a memory later. {decided.parked}")
    else:
        say(f"{verb} {short_id(decided.id)}.")


def _card(heading: list[str | None], *paragraphs: str | None) -> None:
    from rumen.cli.cards import wrapped

    line = " ".join(" · ".join(filter(None, heading)).split())
    say("\n".join([line, *map(wrapped, filter(None, paragraphs)), ""]))


def print_question(question: "Question") -> None:
    _card(
        [short_id(question.id), question.kind, ", ".join(question.projects)],
        question.question,
        f"Answer: {question.answer}" if question.answer else question.context,
    )


def print_doctrine(found: "Doctrine") -> None:
    sources = f"{len(found.source_memory_ids)} sources"
    heading = [short_id(found.id), found.status, found.rejection_reason, ", ".join(found.projects), sources]
    _card(heading, found.title, found.text, found.parked)


def print_briefing(found: "Brief") -> None:
    from rumen.cli.cards import wrapped
    from rumen.ops import briefing

    for section in briefing.sections(found):
        say(f"{section.heading} · {section.command}")
        for key, text in section.lines.items():
            say(f"  {short_id(key)}  {wrapped(text, ' ' * 12).lstrip()}")
        say("")
    say(briefing.closing(found))
