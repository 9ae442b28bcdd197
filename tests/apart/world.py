"""Several spaces with nearly the same memories. Each space's texts hold a marker word of its own."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from random import Random

from rumen.features.graph import episodes
from rumen.features.vault import sync as vault_index
from rumen.insights.rules.groups import first_id
from rumen.registry import PASSES
from tests.features.test_promote import insert_proposal
from tests.features.test_sessions import insert_session
from tests.support.conversations import episode, month
from tests.support.notes import TIME_ZONES, UNRELATED, WEBHOOKS
from tests.support.review import EXPIRED, ROTATION, TABS, close_window, day

# Names that a careless comparison, pattern or quotation would confuse.
SPACES = ("default", "Default ", "%' OR 'a' = 'a")
# Close enough for doctrine under the stand-in's vectors, as EXPIRED is.
_POOLS = [
    f"The {name} crashed because it inherited an open connection pool. Close the connection pool before the fork."
    for name in ("mailer", "indexer", "scheduler")
]
_SERIES = {"bug_fix": (WEBHOOKS, EXPIRED, _POOLS, TIME_ZONES), "decision": (TABS,), "fact": (ROTATION,)}
_DUTIES = ("mirror links", "graph memories", "index doctrine", "decisions", "borrowed words", "count shapes")
_ID = re.compile(r"(?<![0-9a-f-])[0-9a-f]{8}(?![0-9a-f])")
# Each row is a batch of ids that only the workers read.
_BATCHES = {"rumen.replay_steps"}


@dataclass
class World:
    bench: object
    rng: Random
    folder: Path

    def __post_init__(self):
        self.site = self.bench.site
        self.markers = {space: self.invented_word() for space in SPACES}
        self.moved = set()

    def invented_word(self):
        return "".join(self.rng.choice("bgklmnprtvz") + self.rng.choice("aiou") for _ in range(5)).title()

    def project(self, space):
        return f"{self.markers[space].lower()}-app"

    def vault(self, space):
        return self.folder / f"vault-{self.markers[space].lower()}"

    def shuffled(self, items):
        return self.rng.sample(list(items), len(items))

    async def handle(self, ids, feed="memory_items"):
        """In batches that mix the spaces, and before any model work, so that all spaces' tasks wait together."""
        ids = self.shuffled(ids)
        while ids:
            size = self.rng.randint(1, 16)
            await self.bench.handle(*ids[:size], feed=feed, live=self.rng.random() < 0.5)
            del ids[:size]

    async def settle(self):
        """Does all that the workers would."""
        for _ in range(2):
            await self.bench.sweep()
            await close_window(self.bench)
            for duty in _DUTIES:
                await self.bench.duty(duty)
            waiting = {row["kind"] for row in self.site.sql("SELECT DISTINCT kind FROM rumen.queue")}
            for work in (work for each in PASSES for work in each.deferred if work.kind in waiting):
                await self.bench.drain(work.kind)

    async def fill(self):
        memories, talks = [], []
        for space, marker in self.markers.items():
            memories += self._memories(space)
            said = (f"We use {marker} for the cache.", "We use Postgres.", f"We switched from Redis to {marker}.")
            async with self.bench.ctx.store.within(space).transaction() as conn:
                for number, text in enumerate(said):
                    talk = episode(text, f"I work at {marker} Labs.", at=month(number + 1), id=f"talk {number}")
                    talks.append(await episodes.add(conn, talk))
            self.vault(space).mkdir()
            (self.vault(space) / "Compost.md").write_text(f"{marker} turns the compost heap. See [[Shed]].")
            (self.vault(space) / "Shed.md").write_text(f"The padlock key hangs by the {marker} door.")
            found, _ = vault_index.survey(self.vault(space), space, "global")
            await vault_index.add(self.bench.ctx.store, found, lambda _: None)
        await self.handle(memories)
        await self.handle(talks, "episodes")
        # Mnestra's other tables are in `default`.
        marker = self.markers["default"]
        insert_session(self.site, summary=f"[user] {marker}: {WEBHOOKS[0]}\n[assistant] {WEBHOOKS[1]}")
        insert_proposal(self.site, f"{marker}: {WEBHOOKS[3]} Always do so in every service.")
        await self.settle()

    def _memories(self, space):
        marker, projects = self.markers[space], ("shop", self.project(space), "blog")
        return [
            self.site.insert(
                f"{marker}: {text}",
                space=space,
                project=projects[place % 3],
                category=marker.lower(),
                source_type=source_type,
                created_at=day(15 * place + self.rng.random()),
            )
            for source_type, series in _SERIES.items()
            for texts in series
            for place, text in enumerate(texts)
        ] + [
            # All but the last, which gives the graph a fact, are the very same in every space.
            self.site.insert(text, space=space, created_at=day(0))
            for text in (*UNRELATED, f"Alice works on {marker}.")
        ]

    def memory(self, space, words):
        return self.site.value(
            "SELECT id FROM memory_items WHERE space = %s AND strpos(content, %s) > 0 ORDER BY created_at LIMIT 1",
            [space, words],
        )

    async def change(self):
        """In each space one source is edited, one is deleted, and two memories leave for the next space."""
        changed = []
        for space, target in zip(SPACES, (*SPACES[1:], SPACES[0]), strict=True):
            edited, deleted, moved = (self.memory(space, text) for text in (TABS[0], WEBHOOKS[3], TIME_ZONES[1]))
            unmarked = self.site.insert(f"{ROTATION[1]} Ticket {self.rng.randrange(1000)}.", space=space)
            changed.append((space, target, edited, deleted, moved, unmarked))
        await self.handle([each[-1] for each in changed])
        await self.settle()
        for space, target, edited, deleted, moved, unmarked in changed:
            self.site.sql("UPDATE memory_items SET content = content || ' Always.' WHERE id = %s", [edited])
            self.site.sql("DELETE FROM memory_items WHERE id = %s", [deleted])
            self.site.sql("UPDATE memory_items SET space = %s WHERE id = %s", [target, unmarked])
            self.site.sql(
                "UPDATE memory_items SET space = %s, content = replace(content, %s, %s), project = 'moved', "
                "category = NULL WHERE id = %s",
                [target, self.markers[space], self.markers[target], moved],
            )
            # An insight's id follows from that of its first memory.
            self.moved |= {key.hex[:8] for each in (moved, unmarked) for key in (each, first_id(each))}
        await self.handle([key for each in changed for key in each[2:]])
        await self.settle()

    def rows(self):
        """Every row of every table, as its table, its `id`, its `space` and its text."""
        tables = self.site.sql(
            "SELECT format('%I.%I', schemaname, tablename) AS name FROM pg_tables "
            "WHERE schemaname IN ('rumen', 'public')"
        )
        each = (
            "SELECT '{0}' AS name, j ->> 'id' AS id, j ->> 'space' AS space, j::text AS text FROM {0} t, "
            "LATERAL (SELECT to_jsonb(t) - '{{embedding, centroid, summary_embedding, weights, terms}}'::text[]) r (j)"
        )
        names = [table["name"] for table in tables if table["name"] not in _BATCHES]
        return self.site.sql(" UNION ALL ".join(map(each.format, names)))

    def learn_ids(self):
        """An id marks its space too, as do its first 8 digits. One that has moved marks none."""
        self._owners = defaultdict(set)
        for row in self.rows():
            if row["id"] and row["space"] and row["id"][:8] not in self.moved:
                self._owners[row["id"][:8]].add(row["space"])

    def spaces_in(self, text):
        """The spaces whose marker or ids the text holds."""
        found = {space for space, marker in self.markers.items() if marker.lower() in text.lower()}
        return found.union(*(self._owners.get(digits, ()) for digits in _ID.findall(text)))
