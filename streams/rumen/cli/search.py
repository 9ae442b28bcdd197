"""Commands that search the memory, and add vaults to it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rumen.cli.output import AsJson, Yes, confirm, counted, print_json, report, say, warn
from rumen.cli.running import on_store
from rumen.cli.spaces import point_elsewhere
from rumen.errors import BadInputError
from rumen.text.ids import short_id
from rumen.text.limits import MAX_SEARCH_HITS

if TYPE_CHECKING:
    from rumen.db.connection import Connection

app = typer.Typer()
vault = typer.Typer(help="Search Obsidian vaults too.", epilog="Example: rumen vault add ~/Notes", no_args_is_help=True)
app.add_typer(vault, name="vault")

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The vault's top folder.")]

_SHOWN_SOURCES = 4


@app.command(epilog='Example: rumen search "why did we leave Redis" --project shop')
def search(
    query: Annotated[list[str], typer.Argument(metavar="QUERY", help="A name, some words or a question.")],
    project: Annotated[str | None, typer.Option(help="Only in this project and in `global`.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=MAX_SEARCH_HITS, help="At most this many.")] = 10,
    as_of: Annotated[
        str | None, typer.Option(metavar="WHEN", help="Answer as of then: a date, or an age like 7d.")
    ] = None,
    since: Annotated[str | None, typer.Option(metavar="WHEN", help="Only what was written then or later.")] = None,
    until: Annotated[str | None, typer.Option(metavar="WHEN", help="Only what was written before then.")] = None,
    max_chars: Annotated[
        int | None, typer.Option(min=1, help="At most this much text in all; by default 8,000 characters.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Search all that Rumen knows. That is memories, insights, doctrine, conversations, facts and vaults."""
    from rumen.cli import searching
    from rumen.cli.moments import moment
    from rumen.settings import load_settings

    settings = load_settings()
    times = {"as_of": moment("--as-of", as_of), "since": moment("--since", since), "until": moment("--until", until)}
    answer = searching.search(settings, q=" ".join(query), project=project, limit=limit, max_chars=max_chars, **times)
    if answer.get("notice"):
        warn(str(answer["notice"]))
    for hit in answer["results"]:
        (print_json if as_json else _print_hit)(hit)
    if not answer["results"] and not as_json:
        narrowed = "leave out --project and the dates" if project or any(times.values()) else "see `rumen status`"
        say(f"Nothing is close to that. Try other words, or {narrowed}.")
    if not answer["results"] and searching.may_overlook_spaces(settings):
        point_elsewhere(on_stderr=as_json)


def _print_hit(hit: dict[str, Any]) -> None:
    from rumen.cli.cards import wrapped

    sources = [short_id(source) for source in hit["sources"] if source != hit["id"]]
    cited = ", ".join(sources[:_SHOWN_SOURCES] + ["…"] * (len(sources) > _SHOWN_SOURCES))
    parts = (
        short_id(hit["id"]),
        f"outdated {hit['kind']}" if hit.get("outdated") else hit["kind"],
        f"tier {hit['tier']}",
        f"score {hit['score']:.2f}",
        hit.get("path") or ", ".join(hit.get("projects") or [hit["project"]]),
        hit["created_at"][:10],
        f"from {cited}" if cited and not hit.get("path") else "",
    )
    lines = [hit["text"], *(f"Fact: {fact['text']}" for fact in hit.get("facts", ()))]
    text = "\n".join(wrapped(" ".join(line.split())) for line in lines)
    say(f"{' '.join(' · '.join(filter(None, parts)).split())}\n{text}\n")


@vault.command(epilog="Example: rumen vault add ~/Notes")
def add(
    folder: Folder,
    project: Annotated[str, typer.Option(help="Answer only this project's searches; `global` answers all.")] = "global",
    yes: Yes = False,
) -> None:
    """Index a vault and have the workers watch it. Rumen never writes to it."""
    from rumen.db import workers
    from rumen.db.pool import open_store
    from rumen.features.vault import sync as vault_index
    from rumen.settings import load_settings
    from rumen.text.records import storable
    from rumen.text.redaction import safe_name

    settings = load_settings()
    found, listing = vault_index.survey(folder, settings.space, safe_name(storable(project)))
    whereabouts = on_store(lambda conn: vault_index.whereabouts(settings, conn))
    say(f"{found.path} has {counted(len(listing.stamps), 'note')}. {whereabouts.notice}")
    if whereabouts.leaves_machine:
        confirm("Their text will leave this machine. Go on?", yes=yes)
    for path in listing.too_large:
        warn(f"Skipping {storable(path)}: it is larger than 1 MiB. Split it to have it indexed.")
    for path in listing.unreadable:
        warn(f"Skipping {storable(path)}: it cannot be read. Check its permissions.")

    async def run(conn: "Connection") -> bool:
        async with open_store(settings) as store:
            await vault_index.add(store, found, lambda left: warn(f"{counted(left, 'note')} to go."))
        return bool(await workers.running(conn))

    if on_store(run):
        say("Indexed. A worker now adds the vectors, and follows changes if it can see the folder.")
    else:
        say("Indexed by keywords. Run `rumen up --detach --workers 1` to add the vectors and follow changes.")


@vault.command("list", epilog="Example: rumen vault list --json")
def list_vaults(as_json: AsJson = False) -> None:
    """Show the vaults and how much of each is indexed."""
    from rumen.search import vaults

    report(on_store(vaults.sizes), as_json=as_json, empty="No vaults yet. Add one with `rumen vault add DIR`.")


@vault.command(epilog="Example: rumen vault remove ~/Notes")
def remove(folder: Folder) -> None:
    """Take a vault's text out of the index. The folder is left as it is."""
    from rumen.db.connection import caller_space
    from rumen.features.vault import sync as vault_index
    from rumen.search import vaults

    paths = (str(folder.expanduser().absolute()), str(folder.expanduser().resolve()))

    async def run(conn: "Connection") -> str:
        for each in await vaults.read(conn):
            if each.path in paths and each.space == await caller_space(conn):
                async with conn.transaction():
                    await vault_index.remove(conn, each)
                return each.path
        raise BadInputError(f"{paths[0]!r} is not a vault. See `rumen vault list`.")

    say(f"Removed {on_store(run, long_work=True)} from the index.")
