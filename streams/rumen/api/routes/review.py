"""What Rumen puts to a person: the briefing, questions and doctrine."""

from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Body, Depends, HTTPException, Query

from rumen.api.fields import Limit, Name, Text
from rumen.api.inputs import Asker, Rumen
from rumen.errors import BadInputError
from rumen.features.doctrine import review
from rumen.features.doctrine.queries import Doctrine
from rumen.features.questions import feature as questions
from rumen.features.questions import queries
from rumen.features.questions.queries import Question
from rumen.ops import briefing
from rumen.ops.briefing import Brief

router = APIRouter(tags=["review"])

OptionalText = Annotated[Text | None, Body(embed=True)]


def _is_noted(
    caller: Asker,
    log: Annotated[bool, Query(description="Count the doctrine as shown, for a ratify with no `version`.")] = True,
) -> bool:
    return bool(log and caller.may_write)


Noted = Annotated[bool, Depends(_is_noted)]


@router.get("/brief", summary="Get the briefing: the best unseen insights, questions, doctrine and yesterday's spend")
async def brief(rumen: Rumen, noted: Noted, project: Name | None = None) -> Brief:
    async with rumen.transaction() as conn:
        found = await briefing.brief(conn, project=project or None)
        await review.shown(conn, "api", found.doctrine if noted else [], in_briefing=True)
        return found


@router.get("/questions", summary="List open questions, newest first")
async def list_questions(rumen: Rumen, all: bool = False, limit: Limit = 20) -> list[Question]:
    """With `all`, answered ones too."""
    async with rumen.transaction() as conn:
        return await questions.listed(conn, answered_too=all, limit=limit)


@router.post("/questions/{id}/answer", summary="Answer a question; the answer becomes a memory")
async def answer_question(rumen: Rumen, id: UUID, text: Annotated[Text, Body(embed=True)]) -> Question:
    async with rumen.transaction() as conn:
        if not await queries.read(conn, only=id, answered_too=True):
            raise HTTPException(404, "No question has this id. It may have been withdrawn.")
    async with rumen.deciding() as ctx:
        return await questions.answer(ctx, id, text)


@router.get("/doctrine", summary="List the doctrine that awaits review, best first")
async def list_doctrine(rumen: Rumen, noted: Noted, all: bool = False, limit: Limit = 20) -> list[Doctrine]:
    """With `all`, ratified and rejected ones too."""
    async with rumen.transaction() as conn:
        found = await review.listed(conn, None if all else review.TO_REVIEW, limit)
        return await review.shown(conn, "api", found) if noted else found


async def _known(rumen: Rumen, id: UUID) -> Doctrine:
    async with rumen.transaction() as conn:
        try:
            return await review.show(conn, id)
        except BadInputError as error:
            raise HTTPException(404, str(error)) from None


Known = Annotated[Doctrine, Depends(_known)]


@router.get("/doctrine/{id}", summary="Show one doctrine with its evidence")
async def show_doctrine(rumen: Rumen, known: Known, noted: Noted) -> Doctrine:
    if noted:
        async with rumen.transaction() as conn:
            await review.shown(conn, "api", [known])
    return known


@router.post("/doctrine/{id}/ratify", summary="Accept a doctrine; it becomes a memory")
async def ratify_doctrine(
    rumen: Rumen, known: Known, text: OptionalText = None, version: OptionalText = None
) -> Doctrine:
    """`text` is your own wording, in place of the one shown. If `version` is no longer the doctrine's, it gets 409."""
    async with rumen.deciding() as ctx:
        return await review.ratify(ctx, known.id, text, version=version, surface="api")


@router.post("/doctrine/{id}/reject", summary="Turn a doctrine down; its cluster is not raised again")
async def reject_doctrine(rumen: Rumen, known: Known, reason: OptionalText = None) -> Doctrine:
    async with rumen.deciding() as ctx:
        return await review.reject(ctx, known.id, reason)
