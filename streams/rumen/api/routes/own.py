"""What callers may know of their own token and rows."""

from dataclasses import dataclass

from fastapi import APIRouter, HTTPException

from rumen.api.fields import Name
from rumen.api.inputs import Asker, Rumen
from rumen.ops.why import Step, trails
from rumen.source.ids import resolve_id

router = APIRouter(tags=["own"])


@dataclass(frozen=True)
class Rights:
    space: str
    operator: bool
    may_write: bool


@router.get("/whoami", summary="Show the space that this request acts in, and what its token may do")
async def whoami(rumen: Rumen, caller: Asker) -> Rights:
    return Rights(rumen.settings.space, caller.space is None, caller.may_write)


@router.get("/why/{id}", summary="Show what each stage did with a row")
async def why(rumen: Rumen, id: Name) -> list[Step]:
    """Takes an id, or its first 8 digits."""
    async with rumen.transaction() as conn:
        if steps := await trails(conn, [await resolve_id(conn, id)]):
            return steps
    raise HTTPException(404, "No stage has handled a row with this id.")
