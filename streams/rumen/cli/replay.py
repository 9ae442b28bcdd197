"""Commands that reprocess: replay, and failed work."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated, Final

import typer

from rumen.cli.cards import wrapped
from rumen.cli.output import AsJson, counted, print_json, print_table, report, say, warn
from rumen.errors import BadInputError
from rumen.text.ids import short_id

if TYPE_CHECKING:
    from rumen.db.connection import Connection
    from rumen.engine.plugin import Difference
    from rumen.ops.replay.redo import Report

app = typer.Typer()

_ACTIONS: Final = ("added", "changed", "withdrawn")
_LISTED = 20


@app.command(epilog="Example: RUMEN_RELATE_LEAD=0.15 rumen replay --redo --dry-run --since 7d")
def replay(
    since: Annotated[
        str | None, typer.Option(metavar="WHEN", help="Only rows made or changed from then: a date, or an age like 7d.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="WHEN", help="Only rows made or changed up to then.")] = None,
    only_pass: Annotated[
        str | None, typer.Option("--pass", metavar="NAME", help="Only this kind of work, such as relate or synthesize.")
    ] = None,
    project: Annotated[str | None, typer.Option(help="Only rows in this project.")] = None,
    redo: Annotated[
        bool, typer.Option("--redo", help="Also derive again what other thresholds, models or prompts made.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Change nothing; show the difference and its cost.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Go over past changes again and fill any gaps. The workers must be running."""
    import asyncio
    import logging

    from rich.console import Console
    from rich.progress import Progress, TaskID

    from rumen.cli.moments import moment
    from rumen.engine.redo_queries import ReplayScope
    from rumen.ops.replay import command as replaying
    from rumen.settings import load_settings

    scope = ReplayScope(moment("--since", since), moment("--until", until), project)
    if scope.since and scope.until and scope.since > scope.until:
        raise BadInputError(
            "--since is later than --until. Swap them: the older comes first, as in --since 7d --until 1d."
        )
    request = replaying.ReplayRequest(scope, only_pass, redo, dry_run)
    settings = load_settings()
    # aiokafka logs each attempt to reach a broker, and the report says all that the passes would.
    logging.disable(logging.ERROR)

    console = Console(stderr=True)
    bars: dict[str, TaskID] = {}
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:

        def show(step: str, done: int, total: int) -> None:
            if step not in bars and total:
                bars[step] = progress.add_task(step)
                if not console.is_terminal:
                    warn(f"{step}: {total:,}")
            if total:
                progress.update(bars[step], completed=done, total=total)

        result = asyncio.run(replaying.replay(settings, request, show))
    if as_json:
        counts = Counter(each.action for each in result.differences)
        print_json(vars(result) | {action: counts[action] for action in _ACTIONS})
    else:
        _describe(result, redo=redo)


def _describe(result: "Report", *, redo: bool) -> None:
    gaps = f"{'Would fill' if result.dry_run else 'Filled'} {counted(result.gaps, 'gap')}" if result.gaps else "No gaps"
    say(f"Read {counted(result.notices, 'change')}. {gaps}.")
    if result.embedder:
        say(f"The index {'would change' if result.dry_run else 'has changed'} to the {result.embedder} embedder.")
    if result.differences:
        print_table(
            ("work", "action", "id", "sources"),
            (
                (each.stage, each.action, short_id(each.id), " ".join(short_id(source) for source in each.sources))
                for each in result.differences[:_LISTED]
            ),
        )
        for each in result.differences[:_LISTED]:
            _show_texts(each)
        if len(result.differences) > _LISTED:
            say(f"These are the first {_LISTED}. --json lists them all.")
    if redo:
        counts = Counter((each.stage, each.action) for each in result.differences)
        for stage in dict.fromkeys(stage for stage, _ in counts):
            say(f"{stage}: {', '.join(f'{counts[stage, action]:,} {action}' for action in _ACTIONS)}.")
        if result.differences or result.embedder:
            say(f"Cost: about {counted(result.calls, 'model call')} and ${result.usd:.4f}.")
        else:
            say("No result differs under today's settings.")
    for note in result.notes:
        say(note)
    if result.dry_run:
        say("This was a dry run: nothing was changed.")


def _show_texts(difference: "Difference") -> None:
    texts = {"- ": difference.before, "+ ": difference.after}
    if difference.before != difference.after:
        lines = (wrapped(sign + text) for sign, text in texts.items() if text)
        say("\n".join(["", f"{short_id(difference.id)} {difference.action}", *lines]))


@app.command(epilog="Example: rumen failed --retry")
def failed(
    retry: Annotated[bool, typer.Option("--retry", help="Have the workers try all of it again.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the work that Rumen has given up on, with the reasons."""
    from rumen.cli.running import on_store
    from rumen.db import dead_letters

    async def run(conn: "Connection") -> list[dead_letters.Letter]:
        async with conn.transaction():
            return await (dead_letters.retry(conn) if retry else dead_letters.failures(conn))

    found = on_store(run)
    report([vars(each) for each in found], as_json=as_json, empty="Nothing has failed.")
    if found and not as_json:
        say(
            "They will be tried again; `rumen wait` returns when they have been."
            if retry
            else "Use --retry to try again."
        )
