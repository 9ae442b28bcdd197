"""Each library's table, written by SQL and read through its preset."""

import json

import pytest

from rumen.ops.attach.sources.presets import PRESETS
from tests.attach.libraries import SHAPES, create
from tests.support.bench import open_bench
from tests.support.mapped import installing, shown
from tests.support.notes import TIME_ZONES, WEBHOOKS

COLLECTION = "00000000-0000-4000-8000-000000000001"
# For a text and a user: the row's columns, the text's first, and the space that it is in.
ROWS = {
    "mem0": lambda text, user: ({"payload": json.dumps({"data": text, "user_id": user})}, user),
    "langgraph": lambda text, user: ({"value": json.dumps({"text": text}), "prefix": f"u.{user}"}, f"u.{user}"),
    "langchain": lambda text, user: (
        {"document": text, "collection_id": COLLECTION, "cmetadata": json.dumps({"user_id": user})},
        f"notes/{user}",
    ),
    "langchain-store": lambda text, user: (
        {"content": text, "langchain_metadata": json.dumps({"user_id": user})},
        user,
    ),
    "langchain-store-users": lambda text, user: ({"content": text, "user_id": user}, user),
    "llamaindex": lambda text, user: ({"text": text, "metadata_": json.dumps({"user_id": user})}, user),
    "agno": lambda text, user: ({"memory": json.dumps(text), "user_id": user, "created_at": 1_780_000_000}, user),
}


@pytest.mark.parametrize("shape", SHAPES)
async def test_an_insight_appears_changes_and_goes_with_a_users_own_rows(bare, shape):
    [mapping] = (preset.load().mapping for preset in PRESETS if preset.file == shape)
    schema, name = mapping.table.split(".")
    bare.sql("CREATE EXTENSION vector")
    create(bare, shape, name, schema)
    if shape == "langchain":
        bare.sql("INSERT INTO langchain_pg_collection VALUES (%s, 'notes')", [COLLECTION])
    await installing(bare, mapping)

    def insert(text, user):
        row, _ = ROWS[shape](text, user)
        statement = f"INSERT INTO {mapping.table} ({', '.join(row)}) VALUES ({', '.join(['%s'] * len(row))})"
        [key] = bare.sql(f"{statement} RETURNING {', '.join(mapping.key)}", [*row.values()])
        return json.loads(json.dumps(key, default=str))

    def change(key, statement, *values):
        condition = " AND ".join(f"{column} = %s" for column in key)
        bare.sql(f"{statement} WHERE {condition}", [*values, *key.values()])

    async def cited(user):
        found = await shown(bench, ROWS[shape]("", user)[1])
        return [sorted(each.source_keys, key=str) for each in found]

    async with open_bench(bare) as bench:
        keys = sorted((insert(text, "1") for text in WEBHOOKS[:3]), key=str)
        insert(WEBHOOKS[3], "2")
        await bench.sweep()
        assert (await cited("1"), await cited("2")) == ([keys], [])

        column, value = next(iter(ROWS[shape](TIME_ZONES[0], "1")[0].items()))
        change(keys[0], f"UPDATE {mapping.table} SET {column} = %s", value)
        assert await cited("1") == []
        await bench.sweep()
        assert await cited("1") == [keys[1:]]

        change(keys[1], f"DELETE FROM {mapping.table}")
        assert await cited("1") == []
        await bench.sweep()
        assert bench.insights() == []
