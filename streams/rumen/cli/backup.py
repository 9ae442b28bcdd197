"""`rumen backup` and `rumen restore`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from rumen.cli.output import AsJson, Yes, confirm, print_json, say, warn
from rumen.errors import BadInputError

app = typer.Typer()


@app.command(epilog="Example: rumen backup ~/backups/rumen.backup")
def backup(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A file or a folder. Default: a dated name, in this folder.")
    ] = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Copy Rumen's own database to one file, while it runs."""
    from rumen.local.backup import back_up
    from rumen.settings import load_settings

    file = file or Path()
    if file.is_dir():
        file /= f"rumen-{datetime.now().astimezone():%Y%m%d-%H%M%S}.backup"
    if str(file) == "-" or (file.exists() and not file.is_file()):
        raise BadInputError(f"A backup cannot be written to {file}. Name a regular file.")
    if file.exists():
        confirm(f"Replace {file}?", yes=yes)
    back_up(load_settings(), file.resolve())
    size = file.stat().st_size
    if as_json:
        print_json({"file": str(file.absolute()), "bytes": size})
    else:
        say(f"Wrote {file} ({size / 2**20:,.1f} MB). It holds every memory, and only you can read it.")


@app.command(epilog="Example: rumen restore ~/backups/rumen.backup")
def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What `rumen backup` wrote.")],
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Replace Rumen's own database with a backup, while it runs."""
    from rumen.local import backup
    from rumen.settings import load_settings

    settings = load_settings()
    backup.require_embedded(settings)
    backup.check(file)
    confirm(
        f"Replace the database in {settings.home} with {file}? "
        "What was added since that backup is lost, and what was forgotten since comes back.",
        yes=yes,
    )
    warn("Restoring. Readers and writers wait until it is done.")
    backup.restore(settings, file)
    if as_json:
        print_json({"file": str(file.absolute()), "restored": True})
    else:
        say(f"Restored {file}.")
