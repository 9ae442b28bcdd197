"""A backup is pg_dump's custom format, and then a line that pg_restore ignores, by which Rumen checks it."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pydantic import BaseModel, ValidationError

from rumen.errors import BadInputError

_MARK = b"\nrumen-backup "
_LONGEST_SEAL_BYTES = 2**16


class _Seal(BaseModel):
    migrations: list[str]
    sha256: str


def _digest(file: IO[bytes], size: int) -> str:
    digest = hashlib.sha256()
    file.seek(0)
    while chunk := file.read(min(2**20, size - file.tell())):
        digest.update(chunk)
    return digest.hexdigest()


@contextmanager
def sealing(path: Path, migrations: list[str]) -> Iterator[Path]:
    """Yields a draft that only its owner can read. It replaces `path` once it is whole and on the disk."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".rumen-backup.") as folder:
        draft = Path(folder) / "draft"
        draft.touch(0o600)
        yield draft
        with draft.open("r+b") as file:
            seal = _Seal(migrations=migrations, sha256=_digest(file, file.seek(0, os.SEEK_END)))
            file.write(_MARK + seal.model_dump_json().encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


def migrations_in(path: Path) -> list[str]:
    """Refuses a file that is not a whole backup."""
    try:
        with path.open("rb") as file:
            start = file.seek(max(0, file.seek(0, os.SEEK_END) - _LONGEST_SEAL_BYTES))
            before, _, line = file.read().rpartition(_MARK)
            seal = _Seal.model_validate_json(line)
            if _digest(file, start + len(before)) == seal.sha256:
                return seal.migrations
        fault = "is damaged"
    except ValidationError:
        fault = "is cut short, or was not made by `rumen backup`"
    except OSError as error:
        fault = f"cannot be read ({error.strerror or 'it is not a regular file'})"
    raise BadInputError(f"{path} {fault}. Nothing was changed. Name another backup.")
