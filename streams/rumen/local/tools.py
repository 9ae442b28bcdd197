"""Runs the programs that set something up and then end."""

import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from rumen.errors import RumenError
from rumen.local.files import private_folder
from rumen.local.logfiles import last_lines


def run_tool(purpose: str, command: Sequence[str], *, folder: Path, env: Mapping[str, str]) -> None:
    """`purpose` completes "Could not ..."."""
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            close_fds=False,  # Hands on the locks that the caller holds.
        )
    except OSError as error:
        raise RumenError(f"Could not {purpose}: {error}.") from None
    if done.returncode:
        raise RumenError(f"Could not {purpose}:\n{last_lines(done.stdout)}")


@contextmanager
def all_or_nothing(folder: Path) -> Iterator[Path]:
    """Yields an empty draft that becomes `folder` unless filling it fails or is interrupted."""
    draft = folder.with_name(f"{folder.name}.partial")
    shutil.rmtree(draft, ignore_errors=True)
    yield private_folder(draft)
    draft.rename(folder)
