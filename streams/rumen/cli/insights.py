"""Commands that show what Rumen found, and why."""

from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from rumen.cli.output import AsJson, counted, print_json, print_table, report, say, warn
from rumen.cli.running import given_ids, on_store
from rumen.cli.spaces import checked, is_overlooking, mention_if_empty, point_elsewhere, print_by_space
from rumen.cli.words import in_words
from rumen.errors import BadInputError
from rumen.text.ids import short_id

if TYPE_CHECKING:
    from rumen.db.connection import Connection

app = typer.Typer()

Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="Ids or their first 8 digits; - reads stdin.")]

_SHOWN_BY_DEFAULT = 20
_NO_INSIGHTS = "No insights yet. They come when a memory connects with an earlier one; see `rumen status`."
_WAITING = "None so far. Waiting for a memory that connects with an earlier one; Ctrl-C stops."
_NO_SUCH_INSIGHT = "No insight fits. Check the spelling and case of --project and --category, or leave out a filter."


@app.command(epilog="Example: rumen insights --follow --project checkout")
def insights(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Then print each as it lands or grows.")] = False,
    limit: Annotated[
        int | None,
        typer.Option(min=0, help=f"At most this many. Default: {_SHOWN_BY_DEFAULT}; with --json, all."),
    ] = None,
    project: Annotated[str | None, typer.Option(help="Only those with a source in this project.")] = None,
    category: Annotated[str | None, typer.Option(help="Only those with a source in this category.")] = None,
    kind: Annotated[
        Literal["lesson", "duplicate", "change"] | None, typer.Option(help="Only those of this kind.")
    ] = None,
    dismissed: Annotated[
        bool, typer.Option("--dismissed", help="Only the dismissed. Without it, only --json lists those.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show insights, newest first."""
    from rumen.cli.cards import print_insight
    from rumen.insights import listing, queries

    show = print_json if as_json else print_insight
    most = _SHOWN_BY_DEFAULT if limit is None and not as_json else limit

    async def run(conn: "Connection") -> None:
        revision = await queries.latest_revision(conn)
        wanted = dismissed or (None if as_json and not follow else False)
        found = await queries.newest(conn, limit=most, project=project, category=category, kind=kind, dismissed=wanted)
        for insight in reversed(found) if follow else found:
            show(insight)
        if not found and most != 0:
            await _explain_none(conn, bool(project or category or kind or dismissed), follow=follow, as_json=as_json)
        if follow:
            async for each in listing.follow(lambda: nullcontext(conn), revision, project=project, category=category):
                if isinstance(each, queries.Insight) and kind in (None, each.kind):
                    show(each)
        elif len(found) == most and limit is None:
            say(f"These are the newest {most}. Use --limit for more.")

    on_store(run)


async def _explain_none(conn: "Connection", is_filtered: bool, *, follow: bool, as_json: bool) -> None:
    if follow and not as_json:
        warn(_WAITING)
    elif not as_json:
        say(_NO_SUCH_INSIGHT if is_filtered else _NO_INSIGHTS)
    if await is_overlooking(conn):
        point_elsewhere(on_stderr=as_json)
    elif not as_json:
        await mention_if_empty(conn)


@app.command(epilog="Example: rumen dismiss 1a2b3c4d")
def dismiss(
    insight_id: Annotated[str, typer.Argument(metavar="ID", help="An insight's id, or its first 8 digits.")],
    undo: Annotated[bool, typer.Option("--undo", help="Bring it back, with those that were like it.")] = False,
    as_json: AsJson = False,
) -> None:
    """Hide an insight for good, and others like it. None of them costs a model call again."""
    from rumen.insights import marking

    async def run(conn: "Connection") -> None:
        done = await marking.dismiss(conn, insight_id, undo=undo)
        key, alike = done.id, done.alike
        if as_json:
            print_json(done)
        elif undo:
            say(f"Restored {short_id(key)}.")
        else:
            others = f", and {counted(len(alike), 'insight')} like it" if alike else ""
            say(f"Dismissed {short_id(key)}{others}. `rumen dismiss --undo {short_id(key)}` reverses that.")

    on_store(run)


@app.command(epilog="Example: rumen related 1a2b3c4d")
def related(ids: Ids, as_json: AsJson = False) -> None:
    """Show the five earlier memories most related to each of these."""
    from rumen.ops.why import top_related
    from rumen.search import documents
    from rumen.text.sentences import shorten

    async def run(conn: "Connection") -> None:
        async for memory_id, hits in top_related(conn, await given_ids(conn, ids)):
            if as_json:
                listed = [{"id": hit.id, "score": hit.score, "similarity": hit.similarity} for hit in hits]
                print_json({"id": memory_id, "related": listed})
            elif hits:
                found = {each.id: each for each in await documents.read(conn, [hit.id for hit in hits])}
                print_table(
                    [f"before {short_id(memory_id)}", "score", "similarity", "project", "text"],
                    (
                        (
                            short_id(hit.id),
                            f"{hit.score:.2f}",
                            None if hit.similarity is None else f"{hit.similarity:.2f}",
                            found[hit.id].project,
                            shorten(" ".join(found[hit.id].text.split()), 120),
                        )
                        for hit in hits
                        if hit.id in found
                    ),
                )
            else:
                say(f"{short_id(memory_id)}: no earlier memory is like it, or it is not indexed. See `rumen why`.")

    on_store(run)


@app.command(epilog="Example: rumen why 1a2b3c4d")
def why(ids: Ids, as_json: AsJson = False) -> None:
    """Show what each stage did with these memories, and why."""
    from rumen.ops.why import trails

    async def run(conn: "Connection") -> None:
        wanted = await given_ids(conn, ids)
        steps = await trails(conn, wanted)
        if as_json:
            for step in steps:
                print_json(step)
        elif steps:
            rows = ((short_id(each.id), in_words(each.stage), in_words(each.outcome), each.reason) for each in steps)
            print_table(("id", "stage", "outcome", "reason"), rows)
        known = {step.id for step in steps}
        if unknown := [str(each) for each in wanted if each not in known]:
            raise BadInputError(f"Nothing has the id {', '.join(unknown[:10])}. Copy it whole from where you saw it.")

    on_store(run)


@app.command(epilog="Example: rumen spend --days 7")
def spend(
    days: Annotated[int, typer.Option(min=1, max=36_500, help="How many UTC days back.")] = 30,
    by_space: Annotated[bool, typer.Option("--by-space", help="Give each space its own rows.")] = False,
    space: Annotated[
        str | None, typer.Option(metavar="S", callback=checked, help="Only this space. Default: the whole store.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show model calls, tokens and dollars by day and kind of work."""
    from rumen.engine.paid import ledger

    rows = on_store(lambda conn: ledger.by_day_and_pass(conn, days, space, by_space=by_space))
    if rows and by_space and not as_json:
        print_by_space([row | {"space": row["space"] or "(forgotten spaces)"} for row in rows])
    else:
        report(rows, as_json=as_json, empty="Nothing has been spent.")
