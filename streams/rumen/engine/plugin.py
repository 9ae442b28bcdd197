"""What a pass is, and what it is given to work with."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Generic, Literal, Protocol, TypeVar
from uuid import UUID, uuid4

from rumen.db.connection import Connection
from rumen.db.outcomes import Row
from rumen.db.pool import Store, lock_derived
from rumen.engine.totals import Charge
from rumen.models.metering import Meter
from rumen.settings import EmbedderName, Settings, Write

if TYPE_CHECKING:
    from pydantic import BaseModel, TypeAdapter

    from rumen.models.embedders import Embedder
    from rumen.models.gateway import Gateway
    from rumen.models.prompts import Prompt
    from rumen.search.ranking import Ranked
    from rumen.search.types import Document


# Unusable replies after which a task fails.
MAX_ATTEMPTS = 5

Item = TypeVar("Item", bound="BaseModel")
Subject = TypeVar("Subject")

Show = Callable[[str, int, int], None]
"""Is told a step's name, how much of it is done, and of how much."""


@dataclass(frozen=True)
class ReplayStep:
    run: UUID
    stage: int
    name: str
    ids: list[UUID]
    shared: bool = True
    embedder: EmbedderName | None = None
    started: bool = False
    id: UUID = field(default_factory=uuid4)


class Notifier(Protocol):
    """Wake-up calls, sent after a commit. Postgres holds the work itself, so a lost one only delays it."""

    async def notify(self, rows: Sequence[Row], *, live: bool) -> None:
        """Has these rows handled."""

    async def send_steps(self, steps: Sequence[ReplayStep]) -> None:
        """Has these steps of a replay done, in the bulk lane."""

    def links_changed(self, memories: Collection[UUID]) -> None:
        """Has these memories' clusters scanned. It does not wait for the broker, so that no insight does."""

    async def wake_gate(self, incarnation: str | None = None) -> None:
        """Has the gate look at the queue of paid work, and reconcile this incarnation of the ledger."""

    def report_spend(self, charge: Charge) -> None:
        """Sends a spend event in the background."""

    async def publish(self, events: Sequence[tuple[UUID, bytes]]) -> None:
        """Takes each CloudEvent with its subject, and returns once the events topic has them all."""


@dataclass(frozen=True)
class Context:
    settings: Settings
    store: Store
    notifier: Notifier
    passes: Sequence["Pass"]
    writer: "Gateway | None"
    embedders: Callable[[EmbedderName], "Embedder | None"]
    worker_id: UUID
    in_worker: bool = True
    events_recorded: asyncio.Event = field(default_factory=asyncio.Event)
    """Wakes this worker's publisher of events."""

    @property
    def why_no_writer(self) -> str:
        """The reason to park paid work with. Empty if there is a writer."""
        from rumen.models.gateway import missing_key_reason

        return "" if self.writer else missing_key_reason(self.settings) or ""

    def announce_links(self, conn: Connection, memories: Collection[UUID]) -> None:
        """Sends a link event once this transaction has committed."""
        if memories:
            self.store.after_commit(conn, lambda: self.notifier.links_changed(memories))


class _NoNotifier:
    async def notify(self, rows: Sequence[Row], *, live: bool) -> None: ...

    async def send_steps(self, steps: Sequence[ReplayStep]) -> None: ...

    def links_changed(self, memories: Collection[UUID]) -> None: ...

    async def wake_gate(self, incarnation: str | None = None) -> None: ...

    def report_spend(self, charge: Charge) -> None: ...

    async def publish(self, events: Sequence[tuple[UUID, bytes]]) -> None:
        raise NotImplementedError("only a worker publishes")


def outside_worker(settings: Settings, store: Store, embedders: Callable[[EmbedderName], "Embedder | None"]) -> Context:
    """For a command or a search, which sends no notices: change capture announces what it writes."""
    return Context(settings, store, _NoNotifier(), (), None, embedders, uuid4(), in_worker=False)


@dataclass(frozen=True)
class Feed:
    """A captured table, and what to do when its rows change."""

    name: str
    handle: Callable[[Context, Sequence[UUID], bool], Awaitable[None]]
    """Takes ids and whether they are live. Any id may come again, at once or much later."""
    unfinished: Callable[[Connection, Collection[UUID]], Awaitable[list[UUID]]]
    """Which of these ids have work outstanding. The sweep and `rumen wait` both ask."""
    schema: str = "public"
    subject: str = "id"
    """The column whose value the handler is given. A delete carries only `id`."""
    listings: Sequence[str] = ()
    """Between them they list every id that may be unfinished, as `Walk.listing` does. Default: the table's own."""
    forgotten: Callable[[Connection, Collection[UUID]], Awaitable[list[UUID]]] | None = None
    """Which of these ids are gone, edited or private and not yet withdrawn. They overtake a backfill."""
    withdraw: Callable[[Context, Sequence[UUID], bool], Awaitable[None]] | None = None
    """A quicker `handle` for those."""

    @property
    def table(self) -> str:
        return f"{self.schema}.{self.name}"


class NoKeyError(Exception):
    """The worker that ran the gate has a key, and this one does not."""


@dataclass
class Call:
    """One request to the writing model, for a few tasks of one kind and one space."""

    ctx: Context
    id: UUID
    work: "PaidWork"
    keys: Sequence[UUID]
    space: str
    live: bool
    meter: Meter
    answered: bool = False

    async def ask(self, prompt: "Prompt", item_type: type[Item]) -> list[Item]:
        """One attempt, within the budget. Let its errors pass: `run_call` knows what each means."""
        if self.ctx.writer is None:
            raise NoKeyError(self.ctx.why_no_writer)
        items = await self.ctx.writer.ask(prompt, item_type, self.meter)
        self.answered = True
        return items


@dataclass(frozen=True)
class Input(Generic[Subject]):
    """What the model is to be shown for one task."""

    subject: Subject
    sources: Sequence["Document"] = ()
    """Checked before the request, and again before its answer is kept."""
    reply_key: str = ""


@dataclass(frozen=True)
class PaidWork:
    """A kind of task that needs the writing model. `calls.run_call` takes these steps, and checks the sources."""

    name: str
    per_call: int
    load: Callable[[Call, Connection], Awaitable[Mapping[UUID, Input[Any] | None]]]
    """The call's tasks that still need an answer. None sets a task aside, because a source has changed."""
    ask: Callable[[Call, Mapping[UUID, Any]], Awaitable[Mapping[UUID, Any]]]
    """Takes each task's subject, makes one request with `Call.ask`, and returns the answers that are valid."""
    commit: Callable[[Call, Connection, Mapping[UUID, Any], Mapping[UUID, Any]], Awaitable[Collection[UUID]]]
    """Takes the subjects and the answers whose sources stand. Returns the tasks that it ends; the rest go again."""
    cached_as: "TypeAdapter[Any] | None" = None
    """The type of an answer, if inputs have a `reply_key`."""
    follow_up: Callable[[Call, Collection[UUID]], Awaitable[None]] | None = None
    """Runs outside any transaction, before these tasks end. It may run again after a crash."""
    lock: Callable[[Connection, Collection[str]], Awaitable[None]] = lock_derived
    """Takes the tasks' spaces. Held during `load`, `commit` and the two hooks."""
    on_parked: Callable[[Context, Connection, Sequence[UUID]], Awaitable[None]] | None = None
    on_failed: Callable[[Context, Connection, UUID, str], Awaitable[None]] | None = None
    """Takes a task that has used its last attempt, and why."""
    max_attempts: Callable[[Settings], int] = lambda _: MAX_ATTEMPTS
    stops_at_soft_cap: bool = False


@dataclass(frozen=True)
class Duty:
    """Periodic work. The worker that runs it holds a lease, and is cancelled if it loses that."""

    name: str
    seconds_between: float
    """With 0 there is no lease: every worker runs it at each heartbeat."""
    run: Callable[[Context], Awaitable[None]]


@dataclass(frozen=True)
class Walk:
    """Periodic work on each row of a table that may be large. `engine/walks.py` does it a page at a time."""

    name: str
    listing: str
    """A SELECT of one table's UUID column, as `id`, which an index must be able to order.

    It may add `suspect`, false for a row that needs no visit, and a numeric `rank`, by which the sweep sends rows.
    """
    visit: Callable[[Context, Mapping[UUID, Decimal]], Awaitable[bool | None]]
    """Takes a page's suspects with their ranks. True has the next page follow at once."""


@dataclass(frozen=True)
class Deferred:
    """A kind of work in the queue. An id leaves it when `handle` returns, unless it has been queued again."""

    kind: str
    handle: Callable[[Context, Sequence[UUID]], Awaitable[None]]
    batch: int = 64
    needs: Write | None = None
    """Nothing is claimed until RUMEN_WRITES allows this."""
    newest_first: bool = False
    apart: bool = False
    """Each id is handled by itself, up to `batch` at once, so that a slow one delays no other."""


@dataclass(frozen=True)
class Difference:
    """A result that a redo adds, changes or withdraws."""

    stage: str
    action: Literal["added", "changed", "withdrawn"]
    id: UUID
    sources: Sequence[UUID] = field(default_factory=list)
    before: str | None = field(default=None, compare=False)
    """Its present text. Only a dry run reports the texts, because a worker must not keep copies of them."""
    after: str | None = field(default=None, compare=False)
    """Its coming text, as far as that is known without a model call."""


@dataclass
class Plan:
    """What a redo would do to some results. A dry run reports it, and a worker also carries it out."""

    differences: list[Difference] = field(default_factory=list)
    prompts: list["Prompt"] = field(default_factory=list)
    """One for each call that no cached reply spares, for the estimate of the cost."""
    commit: Callable[[Connection], Awaitable[None]] | None = None
    """Runs under `lock_derived`. A source may have been forgotten since the plan was made."""
    follow_up: Callable[[], Awaitable[None]] | None = None
    """Runs after that, outside any transaction."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Redo:
    """A name for `rumen replay --pass`, and how `--redo` brings its results to the present rules."""

    name: str
    feeds: Sequence[str]
    """The feeds whose topics a replay of it reads."""
    plan: Callable[[Context, Sequence[UUID]], Awaitable[Plan]] | None = None
    """Takes a batch of ids and writes nothing. A result that is up to date must give no difference."""
    select: Callable[[Connection, Collection[UUID]], Awaitable[list[UUID]]] | None = None
    """Turns the feeds' rows into the ids that `plan` takes, if those are not the rows' own."""
    sequential: bool = False
    """One worker plans all the ids at once. Otherwise the workers share them."""
    by_default: bool = True
    """Otherwise only `--pass` runs it."""


@dataclass(frozen=True)
class Ability:
    """What a pass can do in a store, as `rumen doctor` reports it and `rumen attach` offers it."""

    name: str
    needs: Mapping[str, str] = field(default_factory=dict)
    """Each `table` or `table.column` of the owner's, with the Mnestra migration that adds it."""
    write: str = ""
    """What it does to the owner's tables, if anything. RUMEN_WRITES allows that by `name`."""
    embedded: bool = True
    """Whether the embedded store allows that write by default."""
    purge: str = ""
    """As `Pass.purge`, for that write. A mapped store has no abilities, so it is not run there."""


@dataclass(frozen=True)
class Pass:
    """The hooks run inside the transaction that they are told about, under `lock_derived` for its spaces alone."""

    version: str = ""
    """Of its prompt and rules. A redo needs workers that have the same."""
    feeds: Sequence[Feed] = ()
    paid: Sequence[PaidWork] = ()
    duties: Sequence[Duty] = ()
    walks: Sequence[Walk] = ()
    """The sweep does these, before it looks at the feeds."""
    deferred: Sequence[Deferred] = ()
    redos: Sequence[Redo] = ()
    abilities: Sequence[Ability] = ()
    shared_tables: Sequence[str] = ()
    """Its tables in `public`, which the original Rumen may have made already."""
    purge: str = ""
    """SQL that takes back what it wrote outside the schema `rumen`, and reports each count with RAISE INFO."""
    close_sources: str = ""
    """SQL that stops any of `%(ids)s` from being read again, when their space is forgotten. Deleting comes later."""
    for_webhooks: Mapping[str, str] = field(default_factory=dict)
    """By the noun in an event's type: SQL for the `text` and fields of `%(id)s` in `%(space)s`, if it is intact."""
    retention: Mapping[str, str] = field(default_factory=dict)
    """Named statements that delete old rows. Each is repeated until it deletes fewer than `%(limit)s`.

    One that no index serves takes `@in_blocks`, and is then run on one stretch of its table at a time.
    """
    on_related: (
        Callable[[Context, Connection, EmbedderName, Mapping[UUID, Sequence["Ranked"]]], Awaitable[None]] | None
    ) = None
    """Takes each signal's earlier neighbours, best first."""
    on_surfaced: Callable[[Context, Connection, Sequence[UUID]], Awaitable[None]] | None = None
    """Takes the ids of insights that were written or changed."""
    on_drafted: Callable[[Context, Connection, Sequence[UUID]], Awaitable[None]] | None = None
    """Takes the ids of doctrine that the model has drafted."""
    on_sweep: Callable[[Context, Connection], Awaitable[None]] | None = None
    """Sends again the events that Kafka may have lost. It and `on_expired` run without the lock."""
    on_expired: Callable[[Connection, Sequence[UUID]], Awaitable[None]] | None = None
    """Takes the ids of rows that were deleted too long ago for any topic to name them."""
    on_withdrawn: Callable[[Context, Connection, Sequence[UUID]], Awaitable[None]] | None = None
    """Takes the ids of documents and insights that are gone, and removes what was derived from them."""
    on_remask: Callable[[Context, Sequence[UUID]], Awaitable[int]] | None = None
    """Masks the text that no feed will bring again, outside any transaction, once the redaction rules have changed.

    Takes the documents that the new rules would mask, and returns how many other texts it masked.
    """
