"""The settings that decide what is derived: which ones each result was made under, and whose count."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from rumen.embedder_names import fits
from rumen.engine import redo_queries
from rumen.engine.plugin import Context, Duty, Pass
from rumen.errors import RumenError
from rumen.logs import logger
from rumen.models.providers import can_embed
from rumen.search import generations
from rumen.settings import Settings, variable_of

log = logger("index")

_DECIDING = (
    "relate_lead",
    "link_threshold",
    "links_per_memory",
    "synth_model",
    "graph_memories",
    *(name for name in Settings.model_fields if name.startswith("reinforce_")),
)
_PRICING = ("model_price", "max_llm_calls_soft", "max_llm_calls_hard", "max_usd_per_day")
_BUILT_IN = "the version of Rumen"


def _of(settings: Settings, passes: Sequence[Pass]) -> dict[str, Any]:
    built_in = " ".join(each.version for each in passes if each.version)
    return settings.model_dump(mode="json", include={*_DECIDING, *_PRICING}) | {_BUILT_IN: built_in}


async def _announce(ctx: Context) -> None:
    abilities = {"writes": ctx.writer is not None, "has_openai_key": can_embed(ctx.settings)}
    async with ctx.store.transaction(durable=False) as conn:
        if not await redo_queries.announce(conn, ctx.worker_id, _of(ctx.settings, ctx.passes) | abilities):
            return
        embedders = await generations.embedders(conn)
    if (wanted := ctx.settings.embedder) and not any(fits(wanted, each) for each in embedders):
        log.warning(
            f"RUMEN_EMBEDDER is {wanted}, but the index was built with {embedders[0]}, which stays in use. "
            f"To change it, run `RUMEN_EMBEDDER={wanted} rumen replay --redo`."
        )


ANNOUNCE = Duty("announce rules", 0, _announce)
PASS = Pass(duties=[ANNOUNCE])


@dataclass(frozen=True)
class InForce:
    settings: Settings
    """The workers' values, except where the command was given its own."""
    conflicts: list[str]
    """Where the command's own differ from the workers'. Only a dry run may go on."""
    writes: bool
    has_openai_key: bool


def in_force(own: Settings, passes: Sequence[Pass], workers: Sequence[Mapping[str, Any]]) -> InForce:
    """Workers go on with their own settings, so a result made under others would not be kept up."""
    mine, theirs = _of(own, passes), workers[0]
    if split := [name for name in (*_DECIDING, _BUILT_IN) if any(each[name] != theirs[name] for each in workers)]:
        raise RumenError(
            f"The running workers differ in {', '.join(map(_named, split))}. Restart them with the same settings."
        )
    adopted = {
        name: TypeAdapter(Settings.model_fields[name].rebuild_annotation()).validate_python(theirs[name])
        for name in (*_DECIDING, *_PRICING)
        if name not in own.model_fields_set or (name in _PRICING and name != "model_price")
    }
    conflicts = [
        f"{_named(name)} is {mine[name]} here and {'unset' if theirs[name] is None else theirs[name]} in the workers"
        for name in _DECIDING
        if name not in adopted and mine[name] != theirs[name]
    ]
    if mine[_BUILT_IN] != theirs[_BUILT_IN]:
        conflicts.append("the workers run another version of Rumen")
    return InForce(
        own.model_copy(update=adopted),
        conflicts,
        writes=any(each["writes"] for each in workers),
        has_openai_key=all(each["has_openai_key"] for each in workers),
    )


def _named(field: str) -> str:
    return field if field == _BUILT_IN else variable_of(field)
