"""Brings the index in step with a vault's folder."""

import asyncio
import hashlib
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from urllib.parse import urlsplit
from uuid import NAMESPACE_URL, UUID, uuid5

from rumen.db.connection import Connection
from rumen.db.pool import Store, lock_rows
from rumen.embedder_names import is_hosted
from rumen.errors import BadInputError
from rumen.features.vault.files import MAX_NOTE_BYTES, Listing, list_notes, read_file
from rumen.models.providers import embedding_provider, new_index_embedder
from rumen.search import documents, vaults, vectors
from rumen.search.entries import entry_for
from rumen.search.types import Document, Entry
from rumen.search.vaults import StoredNote, Vault
from rumen.settings import Settings
from rumen.spaces import id_in
from rumen.text.names import name_key
from rumen.text.notes import read_note
from rumen.text.records import storable
from rumen.text.redaction import redact

_LOOPBACK = ("127.0.0.1", "::1")

_Read = tuple[StoredNote, list[Entry]]


def survey(folder: Path, space: str, project: str) -> tuple[Vault, Listing]:
    """What adding this folder would index."""
    root = folder.expanduser().resolve()
    listing = list_notes(root)
    if listing is None or storable(str(root)) != str(root):
        raise BadInputError(f"{storable(str(folder))} is not a folder that can be read. Give the vault's top folder.")
    return Vault(id_in(space, uuid5(NAMESPACE_URL, root.as_uri())), str(root), space, project, listing.inode), listing


@dataclass(frozen=True)
class Whereabouts:
    notice: str
    leaves_machine: bool


async def whereabouts(settings: Settings, conn: Connection) -> Whereabouts:
    """Where a vault's text would be stored and sent."""
    host, is_remote = conn.info.host, not (conn.info.host.startswith("/") or conn.info.hostaddr in _LOOPBACK)
    store = f"the database {conn.info.dbname} on {host}" if settings.outside_url("DATABASE_URL") else "the local store"
    in_use = await vectors.embedder_in_use(conn)
    is_sent = is_hosted(in_use or new_index_embedder(settings)) or is_hosted(settings.embedder)
    provider = urlsplit(embedding_provider(settings, settings.embedder or in_use).custom_url or "").hostname or "OpenAI"
    sent = f"sent to {provider} for embedding" if is_sent else "sent to no model provider"
    notice = f"Their text, less private blocks and credentials, will be stored in {store} and {sent}."
    return Whereabouts(f"{notice} Whoever may search can read it.", is_remote or is_sent)


async def add(store: Store, vault: Vault, show: Callable[[int], None]) -> None:
    async with store.transaction() as conn:
        await lock_rows(conn, [vault.id])
        for other in [each for each in await vaults.read(conn) if each.space == vault.space]:
            if other.id == vault.id and other.project != vault.project:
                await remove(conn, other)
            elif other.id != vault.id and os.path.commonpath([other.path, vault.path]) in (other.path, vault.path):
                raise BadInputError(f"That overlaps the vault {other.path}. Run `rumen vault remove` on it first.")
        await vaults.add(conn, vault)
    await sync(store, vault, show)


async def remove(conn: Connection, vault: Vault) -> None:
    await lock_rows(conn, [vault.id])
    await _write(conn, [each.id for each in await vaults.stamps(conn, vault.id)], [])
    await vaults.remove(conn, vault.id)


async def sync(store: Store, vault: Vault, show: Callable[[int], None] = lambda _: None) -> None:
    """`show` is called with how many notes are left. Any number of processes may do this at once."""
    while left := await _step(store, vault.id):
        show(left)


async def _step(store: Store, vault_id: UUID) -> int:
    async with store.transaction() as conn:
        # Listing and reading under the lock means that an older version is never written over a newer one.
        await lock_rows(conn, [vault_id])
        vault = next((each for each in await vaults.read(conn) if each.id == vault_id), None)
        if vault is None:
            return 0
        listing = Listing(vault.inode) if vault.excluded else await asyncio.to_thread(list_notes, Path(vault.path))
        if listing is None:
            return 0
        held = {each.id: each for each in await vaults.stamps(conn, vault_id)}
        paths = await asyncio.to_thread(lambda: {_note_id(vault, path): path for path in listing.stamps})
        if listing.inode != vault.inode and held and not held.keys() & paths.keys():
            # Some other folder has that name here: an empty mount point, or one on another machine.
            return 0
        unknown = tuple(map(_shown, listing.unreadable))
        gone = [key for key, note in held.items() if key not in paths and not note.path.startswith(unknown)]
        changed = [path for key, path in paths.items() if key not in held or held[key].stamp != listing.stamps[path]]
        # One commit takes as much text as the largest note may have.
        totals = zip(changed, accumulate(listing.sizes[path] for path in changed), strict=True)
        batch = {path: listing.stamps[path] for path, total in totals if total <= MAX_NOTE_BYTES}
        if gone or batch:
            await _write(conn, gone, await asyncio.to_thread(_read_all, vault, batch))
    return len(changed) - len(batch)


def _note_id(vault: Vault, path: str) -> UUID:
    return UUID(bytes=hashlib.blake2b(os.fsencode(path), key=vault.id.bytes, digest_size=16).digest())


def _shown(path: str) -> str:
    return redact(storable(path))


def _read_all(vault: Vault, stamps: Mapping[str, str]) -> list[_Read]:
    return [_read(vault, path, stamp) for path, stamp in stamps.items()]


def _read(vault: Vault, path: str, stamp: str) -> _Read:
    note_id, shown = _note_id(vault, path), _shown(path)
    if not (found := read_file(Path(vault.path), path)):
        # It is tried again when its stamp changes, as it does with its permissions.
        return StoredNote(note_id, vault.id, shown, stamp, [], [], [], []), []
    content, written_at = found
    note = read_note(shown, content)
    # A section is named by its text, so one that an edit leaves alone keeps its vector.
    sections = {uuid5(note_id, text): text for text in note.sections}
    entries = [
        entry_for(
            Document(key, "note", key.hex, vault.project, written_at, text, session=str(note_id), space=vault.space)
        )
        for key, text in sections.items()
    ]
    names = [key for name in note.names if (key := name_key(name))]
    return StoredNote(note_id, vault.id, shown, stamp, names, note.addresses, note.links, list(sections)), entries


async def _write(conn: Connection, gone: Collection[UUID], read: Collection[_Read]) -> None:
    notes = [note for note, _ in read]
    former = await vaults.replace_notes(conn, [*gone, *(note.id for note in notes)], notes)
    entries = {entry.document.id: entry for _, sections in read for entry in sections}
    new = {key: entry for key, entry in entries.items() if key not in former}
    change = await documents.replace(conn, former - entries.keys(), list(new.values()))
    await documents.await_vectors(conn, new)
    await documents.count_terms(conn, change)
