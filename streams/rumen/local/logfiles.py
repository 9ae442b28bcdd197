"""Bounded log files. Children write to them directly, so a dead supervisor breaks no pipe."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

MAX_LOG_BYTES = 5_000_000


def open_log(path: Path) -> BinaryIO:
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab")


def older_log(path: Path) -> Path:
    return path.with_suffix(".log.1")


def rotate_if_full(path: Path) -> None:
    """Copies and truncates, because the writer keeps the file open."""
    with suppress(OSError):
        if path.stat().st_size > MAX_LOG_BYTES:
            newest = _tail(path, MAX_LOG_BYTES)
            os.truncate(path, 0)
            older_log(path).unlink(missing_ok=True)
            with open_log(older_log(path)) as older:
                older.write(newest)


def recent_text(path: Path) -> str:
    return _tail(path, 64_000).decode(errors="replace") if path.exists() else ""


def last_lines(text: str, count: int = 12) -> str:
    """The end of a program's output, less Java's stack frames, which bury the cause."""
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith(("\tat ", "\t..."))]
    return "\n".join(f"  {line}" for line in lines[-count:])


def _tail(path: Path, size: int) -> bytes:
    with path.open("rb") as log:
        log.seek(max(0, path.stat().st_size - size))
        return log.read(size)


class LogFollower:
    """Yields the lines that a folder's logs have gained since the last poll."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._positions = {path: path.stat().st_size for path in folder.glob("*.log")}

    def new_lines(self) -> Iterator[str]:
        for path in sorted(self._folder.glob("*.log")):
            with suppress(FileNotFoundError), path.open("rb") as log:
                position = self._positions.get(path, 0)
                start = log.seek(position if position <= path.stat().st_size else 0)
                whole_lines, newline, _ = log.read().rpartition(b"\n")
                self._positions[path] = start + len(whole_lines) + len(newline)
                for line in whole_lines.decode(errors="replace").splitlines():
                    yield f"{path.stem} | {line}"
