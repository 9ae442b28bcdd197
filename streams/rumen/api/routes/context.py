"""What an agent is given unasked. `rumen hook` reads these."""

from typing import Annotated

from fastapi import APIRouter, Body, Query

from rumen.api.fields import MAX_LISTED, Name, Words
from rumen.api.inputs import Rumen
from rumen.ops import context
from rumen.ops.context import ContextNote
from rumen.search import queries

router = APIRouter(prefix="/context", tags=["context"])

Projects = Annotated[list[Name], Query(min_length=1, max_length=MAX_LISTED)]


@router.get("", summary="Get a project's doctrine and lessons")
async def get_context(rumen: Rumen, project: Projects) -> list[ContextNote]:
    """For the first project, and nothing if any is excluded."""
    async with rumen.transaction() as conn:
        return [] if await queries.excluded(conn, project) else await context.opening(conn, project[0])


@router.post("", summary="Get the little that clearly bears on a prompt")
async def bearing_on_prompt(
    rumen: Rumen, project: Projects, prompt: Annotated[Words, Body(embed=True)]
) -> list[ContextNote]:
    """Nothing if any project is excluded. The prompt is neither stored nor logged, so a read-only token may ask."""
    async with rumen.transaction(live=True) as conn:
        if await queries.excluded(conn, project):
            return []
    if not (bearing := await rumen.bearing_on(prompt)):
        return []
    async with rumen.transaction(live=True) as conn:
        return await context.best_of(conn, bearing)


@router.get("/excluded", summary="Tell which of these projects are excluded")
async def excluded_projects(rumen: Rumen, project: Projects) -> list[str]:
    async with rumen.transaction(live=True) as conn:
        return await queries.excluded(conn, project)
