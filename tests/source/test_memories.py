"""Remember, forget, import and export on a real Postgres. The memories are model-written."""

from datetime import UTC, datetime
from uuid import UUID

import pytest

from rumen.db.connection import fetch, fetch_column
from rumen.errors import BadInputError, RumenError
from rumen.ops import importing
from rumen.source.forgetting import forget
from rumen.source.memories import remember
from tests.support.memories import exported, load

A, B, C = (str(UUID(digit * 32)) for digit in "abc")
FULL = {
    "id": A,
    "content": "Tabs\tand \\ and\nlines 连接池 <private>as given</private>",
    "source_type": "decision",
    "category": "technical",
    "project": "shop",
    "metadata": {"big": 2**70, "nested": [{"a": None}]},
    "is_active": True,
    "archived": False,
    "superseded_by": None,
    "created_at": "2024-01-31T09:30:00.123456+00:00",
    "updated_at": "2024-02-01T00:00:00+00:00",
    "embedding": f"[{','.join(['0.25'] * 1536)}]",
    "privacy_tags": ["health", 'a "b", c'],
    "source_agent": "codex",
    "source_session_id": "s-1",
}


@pytest.fixture(params=["current", "before tags and hashes"])
async def any_level(request, conn):
    if request.param != "current":
        await age(conn)
    return conn


@pytest.fixture(params=[1, 100], ids=["a chunk each", "one chunk"])
def any_chunking(request, monkeypatch):
    monkeypatch.setattr(importing, "_CHUNK_ROWS", request.param)


async def age(conn):
    for column in ("privacy_tags", "content_hash", "source_agent"):
        await conn.execute(f"ALTER TABLE memory_items DROP {column} CASCADE")


async def active(conn):
    return [row["content"] for row in await exported(conn) if row["is_active"]]


async def test_every_field_survives_import_and_export(conn):
    await conn.execute("SET timezone = 'Asia/Tokyo'")
    assert await load(conn, FULL) == ({"added": 1}, [])
    assert [list(row.items()) for row in await exported(conn)] == [list(FULL.items())]


async def test_undated_lines_keep_the_order_of_the_file(conn):
    texts = [f"note {number}" for number in range(50)]
    await load(conn, *({"content": text} for text in texts))
    assert await active(conn) == texts


async def test_export_filters(conn):
    await load(
        conn,
        {"content": "old", "project": "shop", "created_at": "2023-12-31"},
        {"content": "new", "project": "shop", "created_at": "2024-01-01"},
        {"content": "other", "created_at": "2024-01-01"},
    )
    rows = await exported(conn, project="shop", since=datetime(2024, 1, 1, tzinfo=UTC))
    assert [row["content"] for row in rows] == ["new"]


@pytest.mark.usefixtures("any_chunking")
async def test_a_second_import_adds_nothing_and_revives_nothing(any_level):
    lines = [
        {"content": "no id"},
        {"content": "retired", "is_active": False},
        {"id": A, "content": "twin"},
        {"id": B, "content": "twin", "created_at": "2024-01-01"},
    ]
    assert await load(any_level, *lines) == ({"added": 3, "copies": 1}, [])
    assert await load(any_level, *lines) == ({"present": 3, "copies": 1}, [])
    for row in await exported(any_level):
        await forget(any_level, row["id"])
    assert await load(any_level, *lines) == ({"present": 3, "forgotten": 1}, [])
    assert await active(any_level) == []


@pytest.mark.usefixtures("any_chunking")
async def test_text_remembered_again_after_a_forget_round_trips(conn):
    await forget(conn, str((await remember(conn, "We use Redis")).id))
    await remember(conn, "We use Redis")
    before = await exported(conn)
    await conn.execute("DELETE FROM memory_items")
    assert await load(conn, *before) == ({"added": 2}, [])
    assert await exported(conn) == before


@pytest.mark.usefixtures("any_chunking")
async def test_a_successor_may_come_later_or_never(any_level):
    counts, _ = await load(
        any_level,
        {"content": "first", "superseded_by": B},
        {"content": "orphan", "superseded_by": C},
        {"id": B, "content": "second"},
    )
    assert counts == {"added": 3, "unlinked": 1}
    states = [(row["is_active"], row["superseded_by"]) for row in await exported(any_level)]
    assert states == [(False, B), (False, None), (True, None)]


async def test_a_stored_memory_is_never_overwritten(conn):
    counts, _ = await load(conn, {"id": A, "content": "first"}, {"id": A, "content": "second"})
    assert counts == {"added": 1, "changed": 1}
    assert await active(conn) == ["first"]


async def test_a_row_that_the_store_refuses_costs_no_other(conn):
    await conn.execute("ALTER TABLE memory_items ADD CONSTRAINT known_category CHECK (category = 'technical')")
    lines = [{"content": f"marker {n}", "category": "odd" if n == 3 else None} for n in range(1, 8)]
    assert await load(conn, *lines) == (
        {"added": 6, "bad": 1},
        [("line 3", "breaks the store's rule known_category")],
    )
    with pytest.raises(BadInputError, match="known_category"):
        await remember(conn, "marker", category="odd")


async def test_tags_are_refused_by_a_store_that_cannot_hold_them(conn):
    await age(conn)
    counts, problems = await load(conn, FULL, FULL | {"id": B, "content": "public", "privacy_tags": []})
    assert counts == {"added": 1, "bad": 1}
    assert "privacy tags" in problems[0].cause
    with pytest.raises(BadInputError, match="privacy tags"):
        await remember(conn, "private", privacy_tags=["health"])
    assert await active(conn) == ["public"]


async def test_tags_on_text_that_is_stored_without_them_are_not_lost_silently(conn):
    counts, problems = await load(conn, {"content": "twin"}, {"content": "twin", "privacy_tags": ["health"]})
    assert counts == {"added": 1, "bad": 1}
    assert problems[0].place == "line 2"
    with pytest.raises(BadInputError, match="with no tag"):
        await remember(conn, "twin", privacy_tags=["health"])


async def test_remember_strips_private_blocks_and_finds_a_copy(any_level):
    first = await remember(any_level, "Ask <private>Ann</private> first", project="shop")
    again = await remember(any_level, "Ask <private>Bo</private> first", project="shop")
    assert (first.added, again.added, again.id, again.project) == (True, False, first.id, "shop")
    assert await fetch(any_level, "SELECT content, metadata FROM memory_items") == [
        {"content": "Ask [redacted] first", "metadata": {"had_private_content": True}}
    ]


@pytest.mark.parametrize(
    ("text", "source_type", "cause"),
    [(" ", None, "is empty"), ("<private>a</private>", None, "whole text"), ("a", "insight", "source_type")],
)
async def test_remember_refuses_what_cannot_be_a_memory(conn, text, source_type, cause):
    with pytest.raises(BadInputError, match=cause):
        await remember(conn, text, source_type=source_type)


async def test_forget_archives_once(conn):
    await load(conn, {"id": A, "content": "a", "created_at": "2024-01-01"})
    assert (await forget(conn, A[:8])).changed
    (row,) = await exported(conn)
    assert (row["archived"], row["is_active"], row["updated_at"] > row["created_at"]) == (True, False, True)
    assert not (await forget(conn, A)).changed
    assert await exported(conn) == [row]
    with pytest.raises(BadInputError, match="No memory has the id"):
        await forget(conn, B)


async def test_nothing_outlives_a_transaction_so_a_pooler_may_sit_in_between(conn):
    await load(conn, FULL)
    await exported(conn)
    leftovers = """SELECT relname::text FROM pg_class WHERE relnamespace = pg_my_temp_schema()
        UNION SELECT name FROM pg_cursors WHERE name <> '' UNION SELECT name FROM pg_prepared_statements"""
    assert await fetch_column(conn, leftovers) == []


async def test_a_store_that_was_never_attached_is_not_written_to(conn):
    await load(conn, {"id": A, "content": "a"})
    await conn.execute("DROP SCHEMA rumen CASCADE")
    with pytest.raises(RumenError, match="rumen attach"):
        await load(conn, {"content": "b"})
    with pytest.raises(RumenError, match="rumen attach"):
        await remember(conn, "b")
    with pytest.raises(RumenError, match="rumen attach"):
        await forget(conn, A)
    assert await active(conn) == ["a"]
