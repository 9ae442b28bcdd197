"""Memories written through each library's own client, on the real stream. `make clients` runs these."""

import json
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.notes import TIME_ZONES, UNRELATED, WEBHOOKS
from tests.support.site import eventually

PYTHON = Path(__file__).parents[2] / ".venv-clients" / "bin" / "python"
# The preset that is recognised, its table, and the space of a user.
LIBRARIES = {
    "mem0": ("mem0", "public.mem0", "{}"),
    "langgraph": ("langgraph", "public.store", "memories.{}"),
    "langchain": ("langchain", "public.langchain_pg_embedding", "notes/{}"),
    "langchain-store": ("langchain", "public.Agent Notes", "{}"),
    "langchain-store-users": ("langchain", "public.Agent Notes", "{}"),
    "llamaindex": ("llamaindex", "public.data_notes", "{}"),
    "agno": ("agno", "ai.agno_memories", "{}"),
}
EDITED = (
    "A retried webhook shipped two pianos. Make every webhook handler idempotent by storing the event id and "
    "skipping duplicates of pianos."
)


class Application:
    """A library's client on a database of its own, with Rumen attached and a worker running."""

    def __init__(self, library, site, process):
        self.site, self.process = site, process
        name, table, self.space = LIBRARIES[library]
        for text in UNRELATED:
            self.call("add", "alice", "home", text)
        self.call("add", "bob", "shop", WEBHOOKS[2])
        if library in ("langgraph", "agno"):
            # These two work without pgvector.
            assert "CREATE EXTENSION vector;" in site.run("doctor").stdout
            site.sql("CREATE EXTENSION vector")
        [attached] = site.json("attach", "--yes")
        seen = attached["source"]
        assert (seen["name"], seen["table"], seen["memories"], seen["spaces"]) == (name, table, 7, 2)
        assert {(row["space"], row["project"]) for row in seen["sample"]} == {
            (self.space.format("alice"), "home"),
            (self.space.format("bob"), "shop"),
        }
        site.env["RUMEN_NAMESPACE"] = attached["namespace"]
        site.start_worker()
        # From here on the next sweep is minutes away, so only the stream can tell of a change.
        eventually(lambda: site.sql("SELECT 1 FROM rumen.duties WHERE name = 'sweep'"))
        site.wait()

    def call(self, *request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        reply = self.process.stdout.readline()
        assert reply, f"the client failed on {request[0]}"
        return json.loads(reply)

    def insights(self, user="alice"):
        return self.site.json("insights", "--space", self.space.format(user))

    def await_insight(self, keys):
        def cited(insight):
            return sorted(json.dumps(key, sort_keys=True) for key in insight["source_keys"])

        wanted = sorted(json.dumps(key, sort_keys=True) for key in keys)
        [insight] = eventually(lambda: [each for each in self.insights() if cited(each) == wanted])
        return insight

    def await_none(self):
        """Readers hide it at once. Only a worker deletes it."""
        eventually(lambda: not self.site.sql("SELECT 1 FROM rumen_insights"))
        assert self.insights() == []

    def add_pair(self, texts=WEBHOOKS):
        return [self.call("add", "alice", project, text) for project, text in zip(("pay", "ship"), texts, strict=False)]


@pytest.fixture
def application(kafka, shared_servers, tmp_path):
    assert PYTHON.exists(), "run `make clients`"
    with ExitStack() as stack:

        def start(library):
            site = stack.enter_context(shared_servers.site(tmp_path, migrated=False))
            # The tests' role is called rumen, and would otherwise make its tables in the schema of that name.
            site.sql(f"ALTER DATABASE {site.env['RUMEN_NAMESPACE']} SET search_path = public")
            stack.callback(site.run, "detach")
            stack.callback(site.close)
            command = [PYTHON, "-P", Path(__file__).with_name("client.py"), library, site.env["DATABASE_URL"]]
            process = subprocess.Popen(
                command, cwd=tmp_path, env=site.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return Application(library, site, process)

        yield start


@pytest.mark.parametrize("library", LIBRARIES)
def test_an_insight_appears_changes_and_goes(application, library):
    app = application(library)
    first, second = app.add_pair()
    assert "pianos" not in app.await_insight([first, second])["text"]
    # His note on the same subject is in neither her insight nor one of his own.
    assert app.insights("bob") == []

    second = app.call("update", second, "alice", "ship", EDITED)
    eventually(lambda: "pianos" in app.await_insight([first, second])["text"])

    app.call("delete", second)
    app.await_none()


@pytest.mark.parametrize("drop", ["delete_collection", "reset"])
def test_mem0_drops_its_table_and_makes_it_again(application, drop):
    app = application("mem0")
    app.await_insight(app.add_pair())
    app.call(drop)
    app.await_none()
    if drop == "delete_collection":
        # The client that dropped the table does not make it again until it is reset.
        app.call("reset")
    keys = app.add_pair(TIME_ZONES)
    app.await_insight(keys)
    app.call("delete", keys[0])
    app.await_none()


def test_the_terse_facts_that_mem0_writes_connect(application):
    app = application("mem0")
    facts = ("Gets migraines after red wine", "Woke up with a migraine after two glasses of red wine")
    app.await_insight([app.call("add", "alice", "", fact) for fact in facts])


def test_a_mem0_memory_counts_until_its_expiration_date(application):
    app = application("mem0")
    keys = app.add_pair()
    app.await_insight(keys)
    app.call("expire", keys[0], "2020-01-01")
    app.await_none()
    app.call("expire", keys[0], "2999-01-01")
    app.await_insight(keys)


def test_a_langgraph_read_renews_the_ttl_at_no_cost_and_an_item_expires_unswept(application):
    app = application("langgraph")
    keys = app.add_pair()
    app.await_insight(keys)
    app.site.wait()
    expiry = "SELECT max(expires_at) FROM store"
    work = "SELECT array_agg(xmin::text ORDER BY id, stage) FROM rumen.outcomes"
    expires, done = app.site.value(expiry), app.site.value(work)
    assert app.call("read", keys[0]) == WEBHOOKS[0]
    app.site.wait()
    assert app.site.value(expiry) > expires
    assert app.site.value(work) == done

    app.call("update", keys[0], "alice", "pay", WEBHOOKS[0], 0.05)
    app.await_none()
    assert app.site.sql("SELECT 1 FROM store WHERE key = %s", [keys[0]["key"]])
