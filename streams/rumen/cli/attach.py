"""`rumen doctor`, `attach` and `detach`."""

from typing import Annotated

import typer

from rumen.cli.output import AsJson, Yes, print_json

app = typer.Typer()


@app.command(epilog="Example: DATABASE_URL=postgresql://owner:secret@db.example.com/postgres rumen doctor")
def doctor(as_json: AsJson = False) -> None:
    """Check whether a store suits Rumen. It gives the fix for each finding, and writes nothing."""
    import asyncio

    from rumen.cli.attaching import refuse_problems, settings_for_store, show_findings
    from rumen.ops.attach.doctor import examine

    examination = asyncio.run(examine(settings_for_store()))
    if as_json:
        for finding in examination.findings:
            print_json(finding)
    else:
        show_findings(examination.findings)
    refuse_problems(examination)


@app.command(epilog="Example: rumen attach --since 2026-01-01 --writes stamp,links")
def attach(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing. It allows no write by itself.")] = False,
    since: Annotated[
        str | None, typer.Option(metavar="WHEN", help="Leave alone rows from before then: a date, or an age like 7d.")
    ] = None,
    writes: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help="What Rumen may do to your tables: stamp, promote, reinforce, links, insights. At first: none.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add Rumen to the Mnestra store that DATABASE_URL names.

    It first shows what that adds and costs. It saves the settings in the home, and is safe to repeat.
    """
    from rumen.cli.attaching import run_attach

    run_attach(since, writes, yes=yes, as_json=as_json)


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
