"""Watches the vaults that this worker can see."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import aclosing
from pathlib import Path
from uuid import UUID

from rumen.db.sql import load_sql
from rumen.engine.plugin import Context, Duty, Pass
from rumen.features.vault.files import list_notes
from rumen.search import vaults
from rumen.search.vaults import Vault

_WAKE_MS = 500
_SETTLE_MS = 200
# Network and container mounts may report no changes.
_COMPARE_SECONDS = 30


async def watch(ctx: Context) -> None:
    """Lasts as long as there is something to watch. Every worker runs it, since each may see other folders."""
    while known := await _vaults(ctx):
        if not (folders := await _folders(known)):
            return await _sync(ctx, known)
        try:
            await _watch(ctx, known, folders)
        except OSError:
            # A folder went before its watch was set, or the system allows no more watches.
            return await _sync(ctx, known)
    return None


async def _watch(ctx: Context, known: Sequence[Vault], folders: set[str]) -> None:
    """Returns when there are other vaults or folders to watch."""
    from watchfiles import awatch

    # Folder by folder, since a recursive watch would follow symbolic links.
    changes = awatch(
        *folders,
        recursive=False,
        watch_filter=None,
        debounce=_SETTLE_MS,
        rust_timeout=_WAKE_MS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    due = 0.0
    async with aclosing(changes):
        async for changed in changes:
            if changed or time.monotonic() >= due:
                await _sync(ctx, known)
                due = time.monotonic() + _COMPARE_SECONDS
                # A folder that was deleted and made again has lost its watch.
                if any(path in folders for _, path in changed) or await _folders(known) != folders:
                    return
            if await _vaults(ctx) != known:
                return


async def _vaults(ctx: Context) -> list[Vault]:
    async with ctx.store.transaction() as conn:
        return await vaults.read(conn)


async def _folders(known: Sequence[Vault]) -> set[str]:
    listings = [await asyncio.to_thread(list_notes, Path(vault.path)) for vault in known]
    # The watcher takes only names that are valid Unicode. The others are still compared.
    return {folder for listing in listings if listing for folder in listing.folders if folder.isprintable()}


async def _sync(ctx: Context, known: Sequence[Vault]) -> None:
    from rumen.features.vault.sync import sync

    for vault in known:
        await sync(ctx.store, vault)


async def _read_again(ctx: Context, exposed: Sequence[UUID]) -> int:
    async with ctx.store.transaction() as conn:
        changed = await vaults.unstamp_notes(conn, exposed)
    await _sync(ctx, [vault for vault in await _vaults(ctx) if vault.id in changed])
    return 0


PASS = Pass(
    duties=[Duty("watch vaults", 0, watch)], on_remask=_read_again, close_sources=load_sql("search/vaults")["close"]
)
