"""How much room the local stack has left."""

import os
from dataclasses import dataclass
from pathlib import Path

# Postgres stops when it cannot add a 16 MB segment to its WAL, and what it frees in stopping leaves a few.
_LEAST_BYTES = 64 * 2**20
_LEAST_FILES = 100


@dataclass(frozen=True)
class Disk:
    mount: Path
    free_bytes: int
    free_files: int | None
    """None where the file system sets no limit."""

    @property
    def shortage(self) -> str | None:
        if self.free_files is not None and self.free_files < _LEAST_FILES:
            return f"room for {self.free_files} more files"
        return self.free_space if self.free_bytes < _LEAST_BYTES else None

    @property
    def free_space(self) -> str:
        return f"{self.free_bytes / 2**20:,.0f} MB free"


def disk_of(folder: Path) -> Disk:
    """Leaves out what is reserved for root, as whom Postgres never runs."""
    folder = folder.resolve()
    found = os.statvfs(folder)
    mount = next(path for path in (folder, *folder.parents) if path.is_mount())
    return Disk(mount, found.f_bavail * found.f_frsize, found.f_favail if found.f_files else None)
