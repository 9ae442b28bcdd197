"""Retiring a stored memory, by `remember` and by import. The memories are model-written."""

import json
from uuid import uuid4

import pytest

from rumen.errors import BadInputError, ConflictError
from rumen.ops import importing
from rumen.source.forgetting import forget
from rumen.source.memories import remember
from tests.support.memories import exported, load

A, B, C = (str(uuid4()) for _ in range(3))


async def states(conn, *names):
    return [tuple(row[name] for name in names) for row in await exported(conn)]


async def test_a_correction_retires_the_old_memory_and_is_as_private(site, conn):
    old = site.ok("remember", "We use Redis", "--project", "shop", "--tag", "mine").strip()
    [new] = site.json("remember", "We use Valkey", "--supersedes", old[:8])
    assert await states(conn, "project", "privacy_tags", "is_active", "superseded_by") == [
        ("shop", ["mine"], False, new["id"]),
        ("shop", ["mine"], True, None),
    ]
    assert site.json("remember", "We use Valkey", "--supersedes", old) == [new | {"added": False}]


async def test_a_memory_that_cannot_be_superseded_saves_nothing(conn):
    old, forgotten = [str((await remember(conn, text)).id) for text in ("We use Redis", "We use Memcached")]
    new = await remember(conn, "We use Valkey", supersedes=old)
    await forget(conn, forgotten)
    before = await exported(conn)
    with pytest.raises(ConflictError, match=f"{new.id} has superseded"):
        await remember(conn, "We use no cache", supersedes=old)
    with pytest.raises(ConflictError, match="no longer active"):
        await remember(conn, "We use no cache", supersedes=forgotten)
    with pytest.raises(BadInputError, match="No memory has the id"):
        await remember(conn, "We use no cache", supersedes=A)
    await conn.execute("ALTER TABLE memory_items ADD CONSTRAINT no_category CHECK (category IS NULL)")
    with pytest.raises(BadInputError, match="no_category"):
        await remember(conn, "We use no cache", category="odd", supersedes=str(new.id))
    assert await exported(conn) == before


async def test_a_text_that_is_already_there_becomes_the_successor(conn):
    old, twin = await remember(conn, "We use Redis"), await remember(conn, "We use Valkey")
    assert (await remember(conn, "We use Valkey", supersedes=str(old.id))).id == twin.id
    assert await states(conn, "superseded_by") == [(str(twin.id),), (None,)]


@pytest.mark.parametrize("rows_at_once", [1, 100])
@pytest.mark.parametrize("has_older_export", [False, True])
async def test_a_text_that_supersedes_itself_round_trips(conn, monkeypatch, rows_at_once, has_older_export):
    monkeypatch.setattr(importing, "_CHUNK_ROWS", rows_at_once)
    old = await remember(conn, "We use Redis")
    older = await exported(conn)
    assert (await remember(conn, "We use Redis", privacy_tags=["mine"], supersedes=str(old.id))).added
    newer = await exported(conn)
    await conn.execute("DELETE FROM memory_items")
    if has_older_export:
        await load(conn, *older)
    await load(conn, *newer)
    assert await exported(conn) == newer


@pytest.mark.parametrize(
    ("said", "state"),
    [
        ({"superseded_by": B}, (False, False, B, ["old"])),
        ({"archived": True}, (False, True, None, ["old"])),
        ({"is_active": False}, (False, False, None, ["old"])),
        ({"privacy_tags": ["new"]}, (True, False, None, ["old", "new"])),
    ],
)
async def test_import_retires_and_tags_a_stored_id_and_never_undoes_that(conn, said, state):
    line, names = {"id": A, "content": "first"}, ("is_active", "archived", "superseded_by", "privacy_tags")
    await load(conn, line | {"privacy_tags": ["old"]})
    lines = [line | said, {"id": B, "content": "second"}]
    assert await load(conn, *lines) == ({"updated": 1, "added": 1}, [])
    assert await load(conn, *lines) == ({"present": 2}, [])
    await load(conn, line | {"is_active": True, "archived": False, "privacy_tags": []})
    assert (await states(conn, *names))[0] == state


async def test_a_later_line_of_the_same_file_may_retire_or_tag_an_id(conn):
    first, second = {"id": A, "content": "first"}, {"id": B, "content": "second"}
    lines = [first, second, first | {"superseded_by": B}, second | {"privacy_tags": ["mine"]}]
    assert await load(conn, *lines) == ({"added": 2, "updated": 2}, [])
    assert await states(conn, "superseded_by", "privacy_tags") == [(B, []), (None, ["mine"])]


async def test_what_import_does_not_take_over_is_named(site, conn):
    await load(conn, {"id": A, "content": "first", "superseded_by": B}, {"id": B, "content": "second"})
    lines = [
        {"id": A, "content": "first", "superseded_by": C},
        {"id": B, "content": "second", "project": "diary"},
        {"id": C, "content": "third", "timestamp": 1706693400, "mood": "calm"},
        {"content": "fourth", "supersedes": C},
    ]
    done = site.run("import", "-", "--json", stdin="\n".join(map(json.dumps, lines)))
    assert json.loads(done.stdout).items() >= {"added": 1, "changed": 2, "bad": 1}.items()
    for words in (
        "line 1: the stored memory keeps its own `superseded_by`",
        "line 2: the stored memory keeps its own `project`",
        "line 4: supersedes is not read",
        "keys were not read: `mood`.",
    ):
        assert words in done.stderr
    assert await states(conn, "project", "superseded_by") == [("global", None), ("global", B), ("global", None)]
    assert (await exported(conn))[0]["created_at"] == "2024-01-31T09:30:00+00:00"
