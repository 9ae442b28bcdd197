"""The settings that `rumen attach` keeps in the home's `.env`."""

import io
from collections.abc import Mapping
from pathlib import Path

from dotenv.parser import parse_stream

from rumen import env_file
from rumen.errors import RumenError
from rumen.local.files import private_folder, write_private

_ENCODING = "utf-8-sig"
_STORE = ("DATABASE_URL", "SUPABASE_DB_URL")


def read(home: Path) -> dict[str, str]:
    return {name: line.value for name, line in env_file.read(home / ".env", _STORE).items() if line.value}


def write(home: Path, values: Mapping[str, str | None]) -> Path:
    """None removes a name. Every other line stays as it is."""
    path = home / ".env"
    try:
        private_folder(home)
        before = path.read_text(_ENCODING) if path.exists() else ""
        entries = parse_stream(io.StringIO(before))
        kept = "".join(entry.original.string for entry in entries if (entry.key or "").upper() not in values)
        lines = [kept.removesuffix("\n")] if kept else []
        lines += [f"{name}={_quoted(value)}" for name, value in values.items() if value is not None]
        write_private(path.resolve(), "".join(f"{line}\n" for line in lines), durable=True)
    except OSError as error:
        raise RumenError(f"Cannot write {path}: {error.strerror}. Check its owner, or set RUMEN_HOME.") from None
    return path


def _quoted(value: str) -> str:
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
