"""The MCP tools. A tool's docstring is what the agent reads."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any

from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic_core import to_jsonable_python

from rumen.api.fields import Characters, Ids, Limit, Moment, Name, Text, Words
from rumen.api.services import Services
from rumen.errors import BadInputError
from rumen.features.questions import feature as questions
from rumen.features.questions.queries import Question
from rumen.insights import listing, marking
from rumen.insights.marking import Dismissal
from rumen.insights.queries import Insight
from rumen.ops import briefing, lookup
from rumen.ops.briefing import Brief
from rumen.ops.lookup import FetchedItem, MemoryPage
from rumen.search.hits import Hit
from rumen.source import forgetting
from rumen.source.forgetting import Forgotten
from rumen.source.ids import resolve_id
from rumen.source.memories import Remembered
from rumen.text.records import SourceType

_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_LOGS = ToolAnnotations(read_only_hint=False, destructive_hint=False, idempotent_hint=False, open_world_hint=False)
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, idempotent_hint=True, open_world_hint=False)
_REMOVES = ToolAnnotations(read_only_hint=False, destructive_hint=True, idempotent_hint=True, open_world_hint=False)

ToolCall = Callable[..., Awaitable[Any]]


@dataclass(frozen=True)
class Found:
    result: list[Hit]
    near_projects: list[str]
    notice: str | None


class Tools:
    def __init__(self, rumen: Callable[[], Awaitable[Services]], *, may_write: bool, allow_forget: bool) -> None:
        self._rumen = rumen
        self._may_write = may_write
        self._allow_forget = allow_forget

    def offered(self) -> dict[ToolCall, ToolAnnotations]:
        reading = (self.search, self.get, self.memories, self.insights, self.brief, self.questions)
        offered: dict[ToolCall, ToolAnnotations] = dict.fromkeys(reading, _READS)
        if self._may_write:
            # Each search then adds to the recall log, which changes later rankings.
            offered |= {self.search: _LOGS, self.cite: _ADDS, self.answer: _ADDS, self.remember: _ADDS}
            offered[self.dismiss] = _REMOVES
            if self._allow_forget:
                offered |= {self.remember: _REMOVES, self.forget: _REMOVES}
        return offered

    async def search(
        self,
        query: Words,
        project: Name | None = None,
        limit: Limit = 10,
        as_of: Moment | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        max_chars: Characters | None = None,
    ) -> Annotated[CallToolResult, Found]:
        """Search memories, insights, conversations, facts and notes, best first. An off-topic query finds nothing.

        A name alone gives what is known of it. The query may name a time, such as "last week", a version, a hash or
        an id. `as_of` answers as of a past date. `since` and `until` keep to what was written from the one and before
        the other. `max_chars` bounds the text of the reply, by default at 8,000. To read more of a `truncated` hit,
        `get` its id.
        """
        answer = await (await self._rumen()).search(
            query,
            project=project,
            limit=limit,
            as_of=as_of,
            since=since,
            until=until,
            max_chars=max_chars,
            log=self._may_write,
        )
        found = to_jsonable_python(Found(answer.results, answer.near_projects, answer.notice))
        texts = [*(json.dumps(hit, ensure_ascii=False) for hit in found["result"]), *filter(None, [answer.notice])]
        return CallToolResult(content=[TextContent(text=text) for text in texts], structured_content=found)

    async def get(self, id: Name) -> FetchedItem:
        """Read one memory, insight or other hit in full, by its id or by the 8 digits that a citation gives."""
        async with (await self._rumen()).transaction() as conn:
            return await lookup.get(conn, id)

    async def memories(self, project: Name | None = None, limit: Limit = 20, cursor: Name | None = None) -> MemoryPage:
        """List memories, newest first. For more, pass the reply's `next` as `cursor`."""
        async with (await self._rumen()).transaction() as conn:
            return await lookup.memories(conn, project=project, limit=limit, cursor=cursor)

    async def cite(self, ids: Ids) -> int:
        """Report the ids of the search hits that you used, so that they rank higher. Returns how many counted."""
        return await (await self._rumen()).cite(ids)

    async def remember(
        self,
        text: Text,
        project: Name | None = None,
        category: Name | None = None,
        source_type: SourceType = "fact",
        supersedes: Name | None = None,
    ) -> Remembered:
        """Save one memory. Write it so that it stands alone: what happened, why, and what to do about it.

        `supersedes` is the id of a memory that this one corrects, which is then retired. It works only where the
        `forget` tool is offered. `project` defaults to that memory's, or else to `global`.
        """
        if supersedes and not self._allow_forget:
            raise BadInputError(
                "Nothing was saved: `supersedes` retires a memory, which needs `rumen mcp --allow-forget` "
                "or `/mcp?allow_forget=true`. "
                "Save the correction without it, or ask the user to run `rumen remember --supersedes`."
            )
        return await (await self._rumen()).remember(
            text, project=project, category=category, source_type=source_type, supersedes=supersedes
        )

    async def insights(self, project: Name | None = None, limit: Limit = 10) -> list[Insight]:
        """List the connections that Rumen has found between memories, newest first."""
        async with (await self._rumen()).transaction() as conn:
            return await listing.page(conn, limit=limit, project=project)

    async def dismiss(self, insight_id: Name, undo: bool = False) -> Dismissal:
        """Hide an insight that is wrong or useless, and others like it. `undo` brings them back."""
        async with (await self._rumen()).transaction() as conn:
            return await marking.dismiss(conn, insight_id, undo=undo)

    async def brief(self, project: Name | None = None) -> Brief:
        """Get the briefing: the best unseen insights, open questions, doctrine to review and yesterday's spend."""
        async with (await self._rumen()).transaction() as conn:
            return await briefing.brief(conn, project=project)

    async def questions(self, limit: Limit = 10) -> list[Question]:
        """List the questions that Rumen has for the user, newest first."""
        async with (await self._rumen()).transaction() as conn:
            return await questions.listed(conn, limit=limit)

    async def answer(self, question_id: Name, text: Text) -> Question:
        """Record the user's answer to a question. It becomes a memory, so it must stand without the question."""
        rumen = await self._rumen()
        async with rumen.transaction() as conn:
            key = await resolve_id(conn, question_id)
        async with rumen.deciding() as ctx:
            return await questions.answer(ctx, key, text)

    async def forget(self, memory_id: Name) -> Forgotten:
        """Forget one memory, and withdraw all that was derived from it. Do this only when the user asks."""
        async with (await self._rumen()).transaction() as conn:
            return await forgetting.forget(conn, memory_id)
