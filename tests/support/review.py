"""Model-written notes that raise doctrine and questions, and the steps that the tests of both share."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import rumen.local
from rumen.features.doctrine.scan import scan
from tests.support.notes import WEBHOOKS

TABS = (
    "Decided to pin every dependency version in the lockfile. Builds have to be repeatable.",
    "Decided not to pin dependency versions in the lockfile. Builds should pick up security fixes.",
)
EXPIRED = (
    "The staging certificate expired and the browser refused the site. Renewed the certificate by hand.",
    "The staging certificate expired again, and the browser refused the site. Renewed it by hand.",
    "Browser refused the site: an expired staging certificate, renewed by hand like the others.",
)
ROTATION = (
    "The database password has never been rotated. TODO: rotate the database password and update the vault.",
    "Rotating the database password in the vault is still open; nobody has rotated it.",
)


def day(number):
    return datetime(2026, 3, 1, tzinfo=UTC) + timedelta(days=number)


async def add_series(bench, texts, *, source_type="bug_fix", days_apart=15, **columns):
    return [
        await bench.add(text, source_type=source_type, created_at=day(days_apart * position), **columns)
        for position, text in enumerate(texts)
    ]


async def close_window(bench):
    """What the worker does when a window closes. Only link events say what to scan."""
    memories, bench.linked = bench.linked, set()
    if memories:
        await scan(bench.ctx, memories)


async def scanned_cluster(bench, texts=WEBHOOKS[:3]):
    ids = await add_series(bench, texts)
    await close_window(bench)
    await bench.settle()
    return ids


async def load_sample(bench):
    lines = (Path(rumen.local.__file__).parent / "sample.jsonl").read_text().splitlines()
    fields = ("content", "project", "source_type", "category", "created_at")
    await bench.handle(*(bench.site.insert(**{name: json.loads(line)[name] for name in fields}) for line in lines))
    await bench.settle()


async def change(bench, memory_id, assignments="archived = true, is_active = false"):
    """By default, forgets it."""
    bench.site.sql(f"UPDATE memory_items SET {assignments} WHERE id = %s", [memory_id])
    await bench.handle(memory_id)
    await bench.settle()


async def derive_again(bench, ids):
    """Withdraws all that came from these unchanged memories, and handles them anew."""
    bench.site.sql("DELETE FROM rumen.outcomes WHERE id = ANY (%s)", [ids])
    await bench.handle(*ids)
    await bench.settle()


def add_edge(site, source, target, kind, **columns):
    columns |= {"source_id": source, "target_id": target, "relationship_type": kind}
    marks = ", ".join(f"%({name})s" for name in columns)
    site.sql(f"INSERT INTO memory_relationships ({', '.join(columns)}) VALUES ({marks})", columns)


def as_attached(site):
    """The store then needs a vector with each memory, and allows no write by default."""
    site.sql("UPDATE rumen.installation SET owns_store = false")


def registry(site):
    return site.sql("SELECT * FROM doctrine_registry ORDER BY created_at")


async def grow(bench, text=WEBHOOKS[3]):
    memory_id = await bench.add(text, source_type="decision")
    await close_window(bench)
    await bench.settle()
    return memory_id
