"""The tables that the libraries' clients make, under any name."""

import asyncio

from rumen.ops.attach.doctor import examine
from rumen.ops.attach.sources.choosing import SourceRequest

_COLUMNS = {
    "mem0": "id uuid PRIMARY KEY DEFAULT gen_random_uuid(), vector vector(3), payload jsonb",
    "langgraph": "prefix text, key text DEFAULT gen_random_uuid(), value jsonb NOT NULL, PRIMARY KEY (prefix, key),"
    "created_at timestamptz DEFAULT now(), updated_at timestamptz, expires_at timestamptz, ttl_minutes int",
    "langchain": "id varchar PRIMARY KEY DEFAULT gen_random_uuid(), collection_id uuid, embedding vector,"
    "document varchar, cmetadata jsonb",
    "langchain-store": "langchain_id uuid PRIMARY KEY DEFAULT gen_random_uuid(), content text, embedding vector(3),"
    "langchain_metadata json",
    "llamaindex": "id bigserial PRIMARY KEY, text varchar, metadata_ json, node_id varchar, embedding vector(3)",
    "agno": "memory_id varchar PRIMARY KEY DEFAULT gen_random_uuid(), memory jsonb NOT NULL, input text,"
    "agent_id varchar, team_id varchar, user_id varchar, topics jsonb, created_at bigint, updated_at bigint",
}
_COLUMNS["langchain-store-users"] = _COLUMNS["langchain-store"] + ", user_id integer"
SHAPES = tuple(_COLUMNS)


def create(site, shape, table="t", schema="public"):
    site.sql(f"CREATE SCHEMA IF NOT EXISTS {schema}; CREATE TABLE {schema}.{table} ({_COLUMNS[shape]})")
    if shape == "langchain":
        site.sql(f"CREATE TABLE {schema}.langchain_pg_collection (uuid uuid PRIMARY KEY, name varchar UNIQUE)")


def examined(site, source=None, table=None):
    return asyncio.run(examine(site.settings, request=SourceRequest.of(source and str(source), table)))
