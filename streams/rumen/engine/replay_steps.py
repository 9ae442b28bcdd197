"""The record of a replay, from which the workers can finish it without the command."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from pydantic import BaseModel

from rumen.db.connection import Connection, fetch, fetch_as
from rumen.db.sql import load_sql
from rumen.engine.plugin import Difference, Plan, ReplayStep

_SQL = load_sql("engine/replay_steps")

FEED_STAGE = 0


class StepResult(BaseModel):
    differences: list[Difference] = []
    calls: list[tuple[int, int]] = []
    """Each prompt's characters, and the tokens that its reply may have."""
    notes: list[str] = []
    error: str = ""

    @classmethod
    def of(cls, plan: Plan) -> "StepResult":
        calls = [(len(each.instructions + each.document()), each.max_output_tokens) for each in plan.prompts]
        return cls(differences=plan.differences, calls=calls, notes=plan.notes)


@dataclass(frozen=True)
class ReplayProgress:
    run: UUID
    left: int
    blocked: str | None


async def add(conn: Connection, steps: Sequence[ReplayStep]) -> None:
    async with conn.cursor() as cursor:
        await cursor.executemany(_SQL["add"], map(vars, steps))


async def due(conn: Connection, run: UUID, limit: int, *, shared: bool) -> list[ReplayStep]:
    """Locks steps of the run's present stage. A shared one is due only until it has been sent."""
    return await fetch_as(conn, ReplayStep, _SQL["due"], {"run": run, "limit": limit, "shared": shared})


async def unfinished(conn: Connection, step_id: UUID) -> ReplayStep | None:
    return next(iter(await fetch_as(conn, ReplayStep, _SQL["unfinished"], {"id": step_id})), None)


async def start(conn: Connection, steps: Sequence[ReplayStep]) -> None:
    await conn.execute(_SQL["start"], {"ids": [step.id for step in steps]})


async def send_again(conn: Connection) -> None:
    await conn.execute(_SQL["send_again"])


async def finish(conn: Connection, step: ReplayStep, result: StepResult) -> None:
    """Leaves the texts out, since a forget would not reach them here."""
    kept = result.model_dump_json(exclude={"differences": {"__all__": {"before", "after"}}})
    await conn.execute(_SQL["finish"], {"id": step.id, "result": kept})


async def progress(conn: Connection) -> dict[UUID, ReplayProgress]:
    """Of each run that is not finished."""
    return {each.run: each for each in await fetch_as(conn, ReplayProgress, _SQL["progress"])}


async def take_results(conn: Connection, run: UUID) -> list[tuple[str, StepResult]]:
    """Removes a finished run. Returns each step's name and result, in order."""
    rows = await fetch(conn, _SQL["take_results"], {"run": run})
    return [(row["name"], StepResult.model_validate(row["result"])) for row in rows]
