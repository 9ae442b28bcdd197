"""A vault's files. They are only ever read, and no symbolic link is followed."""

import os
import stat
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

MAX_NOTE_BYTES = 2**20


@dataclass
class Listing:
    inode: str
    stamps: dict[str, str] = field(default_factory=dict)
    """For each note, by its path within the vault, something that changes whenever it does."""
    sizes: dict[str, int] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    """Folders whose notes are unknown, as prefixes of their paths."""
    too_large: list[str] = field(default_factory=list)


def list_notes(root: Path) -> Listing | None:
    """None if the folder cannot be seen from here. Hidden files and folders, such as `.trash`, are left out."""
    try:
        if root.resolve() != root:
            return None
        listing = Listing(str(root.stat().st_ino))
    except OSError:
        return None
    waiting = [""]
    while waiting:
        prefix = waiting.pop()
        try:
            with os.scandir(root / prefix) as entries:
                waiting += _list_folder(listing, prefix, [each for each in entries if not each.name.startswith(".")])
            listing.folders.append(str(root / prefix))
        except OSError:
            listing.unreadable.append(prefix)
    return listing if listing.folders else None


def _list_folder(listing: Listing, prefix: str, entries: list[os.DirEntry[str]]) -> list[str]:
    for entry in entries:
        if entry.name.lower().endswith(".md") and entry.is_file(follow_symlinks=False):
            try:
                status = entry.stat(follow_symlinks=False)
            except FileNotFoundError:
                continue
            if status.st_size > MAX_NOTE_BYTES:
                listing.too_large.append(prefix + entry.name)
            else:
                listing.sizes[prefix + entry.name] = status.st_size
                listing.stamps[prefix + entry.name] = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return [f"{prefix}{entry.name}/" for entry in entries if entry.is_dir(follow_symlinks=False)]


def read_file(root: Path, path: str) -> tuple[bytes, datetime] | None:
    """The content and when it was written. None if it is no longer a plain file that can be read."""
    file = root / path
    try:
        if file.parent.resolve() != file.parent:
            return None
        # Opening a pipe would wait for a writer.
        with open(file, "rb", opener=lambda name, how: os.open(name, how | os.O_NOFOLLOW | os.O_NONBLOCK)) as opened:
            status = os.fstat(opened.fileno())
            if not stat.S_ISREG(status.st_mode):
                return None
            return opened.read(MAX_NOTE_BYTES), datetime.fromtimestamp(status.st_mtime, UTC)
    except (OSError, ValueError, OverflowError):
        return None
