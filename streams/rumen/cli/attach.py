"""`rumen doctor`, `attach` and `detach`."""

from typing import Annotated

import typer

from rumen.cli.output import AsJson, Yes, print_json, say

app = typer.Typer()

Source = Annotated[
    str | None,
    typer.Option(
        "--source",
        metavar="NAME|FILE",
        help="mnestra, mem0, langgraph, langchain, llamaindex, agno, or a mapping file. Left out, it is recognised.",
    ),
]
SourceTable = Annotated[
    str | None, typer.Option("--table", metavar="TABLE", help="The table to read, where several hold memories.")
]


@app.command(epilog="Example: DATABASE_URL=postgresql://owner:secret@db.example.com/postgres rumen doctor")
def doctor(
    source: Source = None,
    table: SourceTable = None,
    print_mapping: Annotated[
        bool,
        typer.Option("--print-mapping", help="Only print the mapping that attach would use, to start a file from."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check whether a store suits Rumen. It gives the fix for each finding, and writes nothing."""
    import asyncio

    from rumen.cli.attaching import refuse_problems, settings_for_store, show_findings
    from rumen.ops.attach.doctor import examine, mapping_file
    from rumen.ops.attach.sources import presets
    from rumen.ops.attach.sources.choosing import SourceRequest

    request, settings = SourceRequest.of(source, table), settings_for_store()
    if print_mapping:
        shipped = [] if settings.outside_url("DATABASE_URL") else presets.named(request.preset)
        toml = shipped[0].load().toml if shipped else asyncio.run(mapping_file(settings, request))
        return print_json({"mapping": toml}) if as_json else say(toml.rstrip())
    examination = asyncio.run(examine(settings, request=request))
    if as_json:
        for finding in examination.findings:
            print_json(finding)
    else:
        show_findings(examination.findings)
    return refuse_problems(examination)


@app.command(epilog="Example: rumen attach --source mem0 --table memories --since 2026-01-01")
def attach(
    source: Source = None,
    table: SourceTable = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing. It allows no write by itself.")] = False,
    since: Annotated[
        str | None, typer.Option(metavar="WHEN", help="Leave alone rows from before then: a date, or an age like 7d.")
    ] = None,
    writes: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help="On a Mnestra store, what Rumen may write: stamp (mark sessions as read), promote (settle the inbox), "
            "reinforce (set recall boosts), links, insights (copy them as memories). At first: none.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add Rumen to the memory store that DATABASE_URL names.

    It first shows how it reads the store, and what it adds and costs.
    It saves the settings in Rumen's folder, and is safe to repeat.
    """
    from rumen.cli.attaching import run_attach
    from rumen.ops.attach.sources.choosing import SourceRequest

    run_attach(SourceRequest.of(source, table), since, writes, yes=yes, as_json=as_json)


@app.command(epilog="Example: rumen detach --purge")
def detach(
    purge: Annotated[
        bool, typer.Option("--purge", help="Also remove all that Rumen added, after showing it and asking.")
    ] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Take Rumen off an attached store.

    It removes the connector, the replication slot and the publication, and stops the local stack.
    """
    from rumen.cli.attaching import run_detach

    run_detach(purge=purge, yes=yes, as_json=as_json)
