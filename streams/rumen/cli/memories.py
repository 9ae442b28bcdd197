"""Commands that put memories in and take them out."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from rumen.cli.output import AsJson, Yes, confirm, counted, print_json, say, warn
from rumen.cli.running import on_store
from rumen.cli.spaces import choose, shown
from rumen.errors import BadInputError, RumenError
from rumen.text.limits import MAX_RECORD_CHARACTERS

if TYPE_CHECKING:
    from rumen.db.connection import Connection

app = typer.Typer()


@app.command("import", epilog="Example: rumen import memories.jsonl conversations.json")
def import_(
    ctx: typer.Context,
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...", help="JSON Lines or a JSON array, plain or gzip, bzip2, xz or zstd. `-` is stdin."
        ),
    ],
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Load memories and conversations from files. Loading a file twice adds nothing.

    It takes JSON objects with `content`, mem0's export, the MCP reference server's memory.jsonl, ChatGPT's and Claude's
    conversations.json, and Claude Code transcripts. Several users of mem0 get a space each, unless --space names one.
    """
    from rumen.cli.importing import FileImport
    from rumen.settings import load_settings

    settings = load_settings()
    # The key may be set only where the workers run.
    named = (settings.anthropic_api_key, settings.openai_api_key, settings.writer_url, settings.embedder_url)
    key_is_set = any(named) or on_store(_workers_use_a_provider)
    job = FileImport(files, key_is_set=key_is_set, yes=yes, space=settings.space, join_users="space" in ctx.meta)
    on_store(job.load, long_work=True)
    job.report(as_json=as_json)


async def _workers_use_a_provider(conn: "Connection") -> bool:
    from rumen.db import workers
    from rumen.embedder_names import is_hosted
    from rumen.search import vectors

    return is_hosted(await vectors.embedder_in_use(conn)) or any(each.model for each in await workers.running(conn))


@app.command(epilog="Example: rumen export --project billing --since 2025-01-31 > billing.jsonl")
def export(
    project: Annotated[str | None, typer.Option(help="Only this project.")] = None,
    since: Annotated[
        str | None, typer.Option(metavar="WHEN", help="Only memories made from then: a date, or an age like 7d.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Changes nothing: the output is JSON Lines.")] = False,
) -> None:
    """Write memories to stdout as JSON Lines. Forgotten ones and privacy tags are included."""
    import asyncio
    from contextlib import aclosing

    from rich.console import Console

    from rumen.cli.moments import moment
    from rumen.db.connection import connect
    from rumen.settings import load_settings
    from rumen.source.memories import export_lines

    start = moment("--since", since)

    # Export only reads, so unlike other commands it works on a store that was never attached.
    async def write() -> int:
        count = 0
        async with (
            connect(load_settings(), long_work=True) as conn,
            aclosing(export_lines(conn, project=project, since=start)) as lines,
        ):
            async for line in lines:
                output.write(f"{line}\n".encode())
                count += 1
        output.flush()
        return count

    output, on_screen = sys.stdout.buffer, sys.stdout.isatty()
    try:
        with Console(stderr=True, quiet=on_screen).status("Exporting"):
            count = asyncio.run(write())
    except BrokenPipeError:
        raise  # as from `| head`, which Typer ends quietly
    except OSError as error:
        raise RumenError(f"The export is incomplete: {error.strerror}. Write it somewhere else.") from None
    warn(f"Exported {counted(count, 'memory', 'memories')}.")


@app.command(epilog='Example: rumen remember "Retry webhooks with an idempotency key" --project billing')
def remember(
    text: Annotated[str, typer.Argument(help="What to remember, in quotes. `-` reads it from stdin.")],
    project: Annotated[
        str | None, typer.Option(help="The project that it belongs to. Default: global, or the superseded memory's.")
    ] = None,
    category: Annotated[str | None, typer.Option(help="Such as technical, workflow or debugging.")] = None,
    source_type: Annotated[
        str, typer.Option("--type", help="Such as fact, decision, preference, bug_fix or architecture.")
    ] = "fact",
    tags: Annotated[
        list[str] | None,
        typer.Option("--tag", help="A privacy tag, which keeps Rumen from reading the memory. May be repeated."),
    ] = None,
    supersedes: Annotated[
        str | None, typer.Option(metavar="ID", help="Retire this memory, which the new one corrects or replaces.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add one memory, less its <private> blocks, and print its id."""
    from contextlib import nullcontext

    from rumen.ops import remember as remembering
    from rumen.settings import load_settings

    content = _read_stdin() if text == "-" else text
    memory = on_store(
        lambda conn: remembering.remember(
            load_settings(),
            lambda: nullcontext(conn),
            content,
            project=project,
            category=category,
            source_type=source_type,
            privacy_tags=tags or (),
            supersedes=supersedes,
        )
    )
    if as_json:
        print_json(memory)
        return
    if not memory.added:
        outcome = "That memory supersedes the old one" if supersedes else "Nothing was added"
        warn(f"This text is already there, in project {memory.project}. {outcome}.")
    say(str(memory.id))


def _read_stdin() -> str:
    try:
        text = typer.get_text_stream("stdin", encoding="utf-8-sig").read(MAX_RECORD_CHARACTERS + 1)
    except UnicodeError:
        raise BadInputError("Standard input is not UTF-8 text. Convert it, as with `iconv -t UTF-8`.") from None
    if len(text) > MAX_RECORD_CHARACTERS:
        raise BadInputError("Standard input is too long for one memory. For a file of many, use `rumen import -`.")
    return text


@app.command(epilog="Example: rumen forget 1a2b3c4d")
def forget(
    memory_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="A memory's id, or its first 8 digits.")
    ] = None,
    erase: Annotated[
        bool, typer.Option("--erase", help="Delete the row for good, and its text in the inbox and in its session.")
    ] = False,
    space: Annotated[
        str | None,
        typer.Option(metavar="S", callback=choose, help="The memory's space. With no ID, forget this whole space."),
    ] = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Forget one memory, or all that Rumen holds for a space. Whatever Rumen derived from it is withdrawn."""
    from rumen.source import forgetting

    if memory_id is None:
        if space is None:
            raise BadInputError("Give a memory's id, or --space S to forget a whole space. RUMEN_SPACE does not count.")
        _forget_space(space, yes=yes, as_json=as_json)
        return
    if erase:
        _erase(memory_id, as_json=as_json)
        return
    memory = on_store(lambda conn: forgetting.forget(conn, memory_id))
    if as_json:
        print_json(memory)
    else:
        say(f"Forgot {memory.id}." if memory.changed else f"{memory.id} was already forgotten.")


def _forget_space(space: str, *, yes: bool, as_json: bool) -> None:
    from rumen.ops.forget_space import forget_space
    from rumen.settings import load_settings

    confirm(f"Delete all that Rumen holds for the space {shown(space)}? This cannot be undone.", yes=yes)
    done = on_store(lambda _: forget_space(load_settings(), space))
    if as_json:
        print_json(done)
        return
    if done.changed:
        say(f"Forgot the space {shown(space)}. Memories erased: {done.erased}.")
    else:
        say(f"Rumen holds nothing for the space {shown(space)}. `rumen spaces` lists the spaces.")
    if done.left:
        say(
            f"Rows left in the store's own tables: {done.left}. Delete them with the client that wrote them. "
            "Rumen ignores each until its text changes."
        )


def _erase(memory_id: str, *, as_json: bool) -> None:
    from rumen.ops.erase import withdraw_now
    from rumen.settings import load_settings
    from rumen.source import forgetting

    erased = on_store(lambda conn: forgetting.erase(conn, memory_id))
    try:
        on_store(lambda _: withdraw_now(load_settings(), erased))
    except RumenError as error:
        raise RumenError(f"Erased {erased.id}, but a worker has yet to withdraw what came from it. {error}") from None
    if as_json:
        print_json({"id": erased.id, "changed": True, "erased": True})
    else:
        say(f"Erased {erased.id}.")
