"""Gives an outside store's slot back when the stack stops, so that no WAL piles up there in the meantime.

The stack notes which store it serves, since whoever stops it may have other settings, or none.
"""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from rumen.local.files import write_private
from rumen.local.layout import Layout

_TIMEOUT_SECONDS = 25
_CONNECT_TIMEOUT_MS = 5000


def served_store(layout: Layout) -> dict[str, str] | None:
    """The settings, by field name, of the outside store whose slot this home may hold."""
    with suppress(FileNotFoundError, ValueError):
        return dict(json.loads(layout.served_file.read_bytes()))
    return None


def note_served(layout: Layout, store: dict[str, str] | None) -> None:
    if store:
        write_private(layout.served_file, json.dumps(store), durable=True)
    else:
        layout.served_file.unlink(missing_ok=True)


def release_slot(layout: Layout) -> str | None:
    """Says what is left to do if it fails, in which case a later call tries again."""
    if not (store := served_store(layout)):
        return None
    # In a process of its own, as the supervisor must stay small and cannot wait for ever.
    command = [sys.executable, "-P", "-m", "rumen.local.release", str(layout.home)]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=_TIMEOUT_SECONDS, start_new_session=True)
        if done.returncode == 0:
            note_served(layout, None)
            return None
        cause = done.stderr.strip().rpartition("\n")[2]
    except subprocess.TimeoutExpired:
        cause = f"No answer in {_TIMEOUT_SECONDS} s."
    return (
        f"The store's replication slot was not released. {cause} Until it is, it holds WAL up to the server's limit. "
        f"Run `rumen down` again, or in the store: SELECT pg_drop_replication_slot('{store['namespace']}');"
    )


def main(home: str) -> None:
    import asyncio

    from pydantic import SecretStr

    from rumen.errors import RumenError
    from rumen.ops.attach.attachment import release
    from rumen.settings import Settings

    noted = served_store(Layout(Path(home))) or {}
    fields: dict[str, Any] = {
        name: SecretStr(value) if name.endswith("_url") else value for name, value in noted.items()
    }
    settings = Settings.model_construct(home=Path(home), db_connect_timeout_ms=_CONNECT_TIMEOUT_MS, **fields)
    try:
        asyncio.run(release(settings))
    except RumenError as error:
        sys.exit(str(error).partition(" Run `")[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
