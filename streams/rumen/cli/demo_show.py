"""The demo itself: memories go in by SQL, and all that is shown is read back from the store."""

import asyncio
import shlex
import signal
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from importlib.resources import files
from itertools import islice
from uuid import UUID

from rumen.cli.cards import heading, wrapped
from rumen.cli.demo_rest import show_the_rest
from rumen.cli.importing import FileImport
from rumen.cli.output import counted, say
from rumen.cli.spaces import shown
from rumen.db.connection import Connection, connect
from rumen.db.pool import Store, open_store
from rumen.errors import BadInputError
from rumen.insights import listing
from rumen.insights import queries as insights
from rumen.insights.queries import Insight
from rumen.local.throwaway import throwaway_stack
from rumen.models.gateway import missing_key_reason
from rumen.ops import space_sizes
from rumen.ops.importing import import_records
from rumen.ops.wait import until_handled
from rumen.search import documents
from rumen.setting_sources import as_text
from rumen.settings import Settings, load_settings, variable_of
from rumen.spaces import DEFAULT_SPACE
from rumen.text.ids import short_id
from rumen.text.record_files import Entry, FileRecord
from rumen.text.records import Record
from rumen.text.sentences import shorten

# The first memories go in one at a time, as an agent saves them. The rest of a large file is a backfill.
_ONE_AT_A_TIME = 100
_SECONDS_BETWEEN = 0.1
_POLL_SECONDS = 0.05
_SOURCES_SHOWN = 5
_MODEL_SETTINGS = (
    "anthropic_api_key",
    "anthropic_base_url",
    "openai_api_key",
    "openai_base_url",
    "writer_url",
    "writer_key",
    "synth_model",
    "model_price",
    "llm_timeout_ms",
    "max_llm_calls_soft",
    "max_llm_calls_hard",
    "max_usd_per_day",
    "exclude_projects",
)


def run_demo(file: str | None, *, use_model: bool, keep: bool, yes: bool) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    extra = {"RUMEN_EMBEDDER": "local", "RUMEN_DOCTRINE_WINDOW_SECONDS": "2"} | (_model_env() if use_model else {})
    job = FileImport([file or str(files("rumen.local") / "sample.jsonl")], key_is_set=use_model, yes=yes)
    say("Starting Postgres, Kafka, Debezium and a Faust worker in a temporary folder.")
    with throwaway_stack(extra, keep=keep) as stack:
        say(f"Streaming {file or 'a few months of a developer’s notes (a model-written sample)'} into the store.")
        if not use_model:
            say("No model is used, so each insight quotes its sources. With --model, your key writes them.")
        say("")
        asyncio.run(_Show(job).run(stack.settings))
        if keep:
            home = f"RUMEN_HOME={shlex.quote(str(stack.settings.home))}"
            say(f"The stack is still up. Try `{home} rumen insights`; `{home} rumen down --purge` ends it.")
    job.raise_for_problems()


def _model_env() -> dict[str, str]:
    settings = load_settings()
    if reason := missing_key_reason(settings):
        raise BadInputError(f"--model needs a key. {reason}")
    values = {name: getattr(settings, name) for name in _MODEL_SETTINGS}
    return {variable_of(name): as_text(value) for name, value in values.items() if value is not None}


class _Show:
    def __init__(self, job: FileImport) -> None:
        self._job = job
        self._committed: dict[UUID, float] = {}
        self._shown: set[UUID] = set()
        self._shown_to: defaultdict[str, int] = defaultdict(int)
        self._delays: list[float] = []

    async def run(self, settings: Settings) -> None:
        async with connect(settings) as writer, open_store(settings) as store:
            watching = asyncio.create_task(self._watch(store))
            added = await self._stream(writer)
            await until_handled(writer, lambda _: None)
            while not watching.done() and await self._unshown(writer):
                await asyncio.sleep(_SECONDS_BETWEEN)
            if not watching.cancel():
                watching.result()
            in_spaces = Counter({each.space: each.insights for each in await space_sizes.sizes(writer)})
        found = in_spaces.total()
        typical = f", typically {statistics.median(self._delays) * 1000:,.0f} ms after the commit" if found else ""
        say(f"{counted(added, 'memory', 'memories')} gave {counted(found, 'insight')}{typical}.\n")
        if found:
            [(space, _)] = in_spaces.most_common(1)
            if in_spaces.keys() != {DEFAULT_SPACE}:
                say(f"The rest is from the space {shown(space)}, which has the most insights. --space chooses it.\n")
            await show_the_rest(settings.model_copy(update={"space": space}))

    async def _stream(self, conn: Connection) -> int:
        added = 0
        for entry in islice(self._job.entries, _ONE_AT_A_TIME):
            added += await self._load(conn, [entry])
            await asyncio.sleep(_SECONDS_BETWEEN)
        return added + await self._load(conn, self._job.entries)

    async def _load(self, conn: Connection, entries: Iterable[Entry]) -> int:
        chunk: list[Record] = []

        def noting() -> Iterator[Entry]:
            for entry in entries:
                if isinstance(entry, FileRecord):
                    chunk.append(entry.record)
                yield entry

        def committed(_: object) -> None:
            # Only now, since an id may depend on its space.
            self._committed.update(dict.fromkeys((each.id for each in chunk), time.monotonic()))
            chunk.clear()

        return (await import_records(conn, noting(), on_problem=self._job.show, on_progress=committed))["added"]

    async def _watch(self, store: Store) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            async with store.transaction() as conn:
                changed = await self._unshown(conn)
            for space, latest in changed.items():
                async for insight in listing.changes(store.within(space).transaction, self._shown_to[space], latest):
                    if isinstance(insight, Insight):
                        await self._show(store, insight)
                self._shown_to[space] = latest

    async def _unshown(self, conn: Connection) -> dict[str, int]:
        latest = await insights.latest_revisions(conn)
        return {space: revision for space, revision in latest.items() if revision > self._shown_to[space]}

    async def _show(self, store: Store, insight: Insight) -> None:
        now = time.monotonic()
        delay = now - max(self._committed.get(source, now) for source in insight.source_memory_ids)
        self._delays.append(delay)
        verb = "strengthened" if insight.id in self._shown else "new"
        place = "" if insight.space == DEFAULT_SPACE else f" · space {shown(insight.space)}"
        async with store.transaction() as conn:
            sources = await documents.read(conn, insight.source_memory_ids[-_SOURCES_SHOWN:])
        say(f"● {verb} after {delay * 1000:,.0f} ms · {heading(insight)}{place}\n{wrapped(insight.text)}")
        for source in sources:
            line = " ".join(f"{source.created_at:%Y-%m-%d} {source.project}: {source.text[:300]}".split())
            say(f"    #{short_id(source.id)} {shorten(line, 64)}")
        say("")
        self._shown.add(insight.id)
