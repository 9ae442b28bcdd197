"""The mapping files that ship with Rumen, and the shapes by which their tables are known."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

from rumen.db.sql import quoted
from rumen.ops.attach.sources.files import MappingFile, as_toml, parse
from rumen.ops.attach.sources.queries import Relation

MNESTRA = "mnestra"


@dataclass(frozen=True)
class Preset:
    name: str
    file: str
    columns: Sequence[str]
    """Those that tell its table from others."""
    has_users: bool = True
    """False where the library has no idea of a user, so that applications name theirs as they like."""

    def load(self, table: Relation | None = None) -> MappingFile:
        """With `table` in place of its usual one. A table that it joins is looked for in the same schema."""
        toml = (files("rumen.source") / "presets" / f"{self.file}.toml").read_text("utf-8")
        if table:
            usual = parse(toml, self.name, self.file).table
            toml = toml.replace(f"table = {as_toml(usual)}", f"table = {as_toml(table.name)}")
            toml = toml.replace("FROM public.", f"FROM {quoted(table.schema)}.")
        return MappingFile(parse(toml, self.name, self.file), toml)


_LANGCHAIN_STORE = ("langchain_id", "content", "langchain_metadata")

# The first that fits a table is its preset.
PRESETS = (
    Preset("mem0", "mem0", ("id", "vector", "payload")),
    Preset("langgraph", "langgraph", ("prefix", "key", "value", "created_at", "expires_at")),
    Preset("langchain", "langchain", ("id", "collection_id", "document", "cmetadata"), has_users=False),
    Preset("langchain", "langchain-store-users", (*_LANGCHAIN_STORE, "user_id"), has_users=False),
    Preset("langchain", "langchain-store", _LANGCHAIN_STORE, has_users=False),
    Preset("llamaindex", "llamaindex", ("id", "text", "metadata_", "node_id"), has_users=False),
    Preset("agno", "agno", ("memory_id", "memory", "user_id", "agent_id", "team_id", "created_at")),
)
NAMES = (MNESTRA, *dict.fromkeys(preset.name for preset in PRESETS))


def named(name: str | None) -> list[Preset]:
    return [preset for preset in PRESETS if preset.name == name]


def fitting(table: Relation) -> Preset | None:
    return next((preset for preset in PRESETS if set(preset.columns) <= table.columns.keys()), None)


def recognised(relations: Sequence[Relation]) -> list[tuple[Preset, Relation]]:
    """mem0 keeps its entities and its telemetry in tables of the same shape as its memories."""
    found = [(preset, table) for table in relations if table.kind in "rp" and (preset := fitting(table))]
    mem0 = [table for preset, table in found if preset.name == "mem0"]
    sidecars = {name for table in mem0 for name in (f"{table.name}_entities", f"{table.schema}.mem0migrations")}
    return [(preset, table) for preset, table in found if not (table in mem0 and table.name in sidecars)]
