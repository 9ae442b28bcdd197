"""The routes on a real store, with the passes driven by hand."""

import asyncio
import json
from uuid import UUID, uuid4

from rumen.api.following import Following
from rumen.api.guard import MAX_BODY_BYTES
from rumen.api.services import open_services
from rumen.insights import queries as insights
from rumen.text.limits import MAX_QUERY_CHARACTERS
from tests.support.api import Api
from tests.support.notes import TIME_ZONES, WEBHOOKS
from tests.support.review import TABS, add_series, derive_again, load_sample, scanned_cluster
from tests.support.site import eventually


def listed(api, **query):
    return [each["id"] for each in api.read("/insights", **query)["insights"]]


def next_insight(lines):
    return next(json.loads(line[6:]) for line in lines if line.startswith("data: "))


async def test_remember_search_cite_and_read_a_source(api, keyless):
    site, memory = keyless.site, {"text": f"{WEBHOOKS[0]} <private>quokkaberry</private>", "project": "shop"}
    first, again = (api.post("/memory/remember", json=memory) for _ in range(2))
    assert (first.status_code, again.status_code) == (201, 200)
    memory_id = first.json()["id"]
    assert api.post("/memory/remember", json=memory | {"privacy_tag": ["x"]}).status_code == 422
    tagged = api.post("/memory/remember", json={"text": WEBHOOKS[1], "privacy_tags": ["mine"]}).json()["id"]
    await keyless.handle(UUID(memory_id), UUID(tagged))
    await keyless.settle()

    [hit] = api.search("webhook delivered twice")
    assert (hit["id"], hit["kind"], hit["tier"], hit["sources"]) == (memory_id, "memory", 2, [memory_id])
    assert api.search("webhook delivered twice", project="other", log=False) == []
    assert api.search("webhook charged twice", log=False)
    [cut] = api.search("webhook", project="Shop", since="2000-01-01", max_chars=40, log=False)
    assert (cut["truncated"], len(cut["text"]) <= 40) == (True, True)
    assert api.search("webhook", until="2000-01-01") == []
    assert api.read("/memory/search", q="webhook", project="shopp")["near_projects"] == ["shop"]
    assert api.post("/memory/citations", json={"ids": [memory_id]}).json() == {"reinforced": 1}
    assert site.sql("SELECT cited FROM memory_recall_log") == [{"cited": True}]

    [source] = api.read("/memory/sources", id=[memory_id, tagged, str(uuid4())])
    assert source["text"].startswith(WEBHOOKS[0])
    assert "quokkaberry" not in source["text"]
    assert ("extract", "done") in [(step["stage"], step["outcome"]) for step in api.read(f"/why/{memory_id[:8]}")]
    site.sql("UPDATE memory_items SET archived = true")
    assert api.read("/memory/sources", id=memory_id) == []


async def test_insights_come_in_pages_and_stay_dismissed(api, keyless):
    await load_sample(keyless)
    keyless.site.sql("UPDATE rumen_insights SET created_at = date_trunc('minute', created_at)")
    every, paged, cursor = listed(api, limit=100), [], ""
    while cursor is not None:
        page = api.read("/insights", limit=3, cursor=cursor)
        paged, cursor = paged + [each["id"] for each in page["insights"]], page["next"]
    assert paged == every
    assert len(every) == len(keyless.insights()) > 6
    project = api.read("/insights/projects")[-1]
    assert set(listed(api, project=project)) == {str(i["id"]) for i in keyless.insights() if project in i["projects"]}

    dismissed, seen, _ = api.read("/brief")["insights"]
    for insight, mark in ((dismissed, "dismissed"), (seen, "seen")):
        assert api.put(f"/insights/{insight['id']}/mark", json={"mark": mark}).status_code == 204
    assert api.put(f"/insights/{uuid4()}/mark", json={"mark": "seen"}).status_code == 404
    await derive_again(keyless, list(map(UUID, dismissed["source_memory_ids"])))
    [derived] = api.read("/insights", mark="dismissed")["insights"]
    assert derived["id"] == dismissed["id"]
    assert derived["revision"] > dismissed["revision"]
    assert listed(api, mark="seen") == [seen["id"]]
    assert dismissed["id"] not in listed(api, limit=100)
    assert api.read("/brief")["totals"]["unseen_insights"] == len(every) - 2


async def test_the_stream_filters_resumes_and_ends_with_the_server(api, keyless):
    start = {"Last-Event-ID": str(api.read("/insights")["revision"])}
    with api.stream("GET", "/insights/stream?project=clock") as live:
        await add_series(keyless, WEBHOOKS[:2], project="shop")
        await add_series(keyless, TIME_ZONES, project="clock")
        assert next_insight(live.iter_lines())["projects"] == ["clock"]
    with api.stream("GET", "/insights/stream", headers=start) as resumed:
        lines = resumed.iter_lines()
        assert [next_insight(lines)["projects"] for _ in range(2)] == [["shop"], ["clock"]]
        keyless.site.stop(api.process)
        assert not any(line.startswith("data:") for line in lines)
    assert "ERROR" not in keyless.site.logs()


async def test_followers_share_one_poll(keyless, monkeypatch):
    await add_series(keyless, TIME_ZONES)
    polls, real = [], insights.latest_revisions
    monkeypatch.setattr(insights, "latest_revisions", lambda *given: polls.append(1) or real(*given))
    async with open_services(keyless.site.settings) as services:
        following = Following(services, asyncio.Event())
        found = await asyncio.gather(*(anext(following.after(0, services, None, b"Bearer any")) for _ in range(30)))
    assert (len(polls), len({insight.id for insight in found})) == (1, 1)


async def test_questions_doctrine_spend_and_failures(api, bench):
    site = bench.site
    await scanned_cluster(bench)
    await add_series(bench, TABS, source_type="decision")
    [question], [doctrine] = api.read("/questions"), api.read("/doctrine")

    answered = api.post(f"/questions/{question['id']}/answer", json={"text": "Applications pin."}).json()
    assert site.value("SELECT content FROM memory_items WHERE id = %s", [answered["memory_id"]]) == "Applications pin."
    assert api.post(f"/doctrine/{doctrine['id']}/ratify").json()["memory_id"]
    assert api.post(f"/doctrine/{doctrine['id']}/reject").status_code == 422
    assert (api.read("/questions"), api.read("/doctrine")) == ([], [])
    assert api.read(f"/doctrine/{doctrine['id']}")["status"] == "ratified"
    for path in ("/questions/{}/answer", "/doctrine/{}/ratify", "/doctrine/{}/reject"):
        body = {"reason" if path.endswith("reject") else "text": "Yes."}
        assert api.post(path.format(uuid4()), json=body).status_code == 404

    spend = api.read("/spend")
    assert spend["caps"] == {"calls_soft": 100, "calls_hard": 500, "usd": 2}
    assert sum(row["calls"] for row in spend["spend"]) == site.value("SELECT calls FROM rumen.ledger") > 0
    assert api.read("/spend", by_space=True)["spend"] == [row | {"space": "default"} for row in spend["spend"]]
    assert api.read("/spend", space="another")["spend"] == []

    site.sql("INSERT INTO rumen.dead_letters SELECT gen_random_uuid(), NULL, 'route', 'x' FROM generate_series(1, 3)")
    first, *_ = api.read("/failed")
    assert api.post("/failed/retry", json={"ids": [first["id"]]}).json() == {"retried": 1}
    assert api.read("/status")["failed"] == [{"stage": "route", "pass": "route", "count": 2, "reason": "x"}]
    served, printed = api.read("/status"), json.loads(site.run("status", "--json").stdout)
    assert (printed.keys(), printed["failed"]) == (served.keys(), served["failed"])
    assert api.post("/failed/retry").json() == {"retried": 2}


def test_bad_input_is_refused_in_json(api, site):
    def posted(content, **headers):
        return api.post("/memory/ingest", content=content, headers={"Content-Type": "application/json"} | headers)

    api.say("Hello.", id="one")
    answers = {
        "long body": (413, posted(b" " * (MAX_BODY_BYTES + 1))),
        "long chunked body": (413, posted(iter([b" " * 2**16] * (MAX_BODY_BYTES // 2**16 + 1)))),
        "long query": (422, api.get("/memory/search", params={"q": "x" * (MAX_QUERY_CHARACTERS + 1)})),
        "no date": (422, api.get("/memory/search?q=x&as_of=yesterday")),
        "no cursor": (422, api.get("/insights?cursor=%00")),
        "cut JSON": (422, posted(b'{"messages": [')),
        "deep JSON": (400, posted(b"[" * 100_000)),
        "half a character": (422, posted(b'{"messages": "\\ud800"}')),
        "a form": (422, api.post("/memory/remember", data={"text": "Hello."})),
        "a taken id": (409, posted(b'{"id": "one", "messages": [{"speaker": "Bo", "text": "Other."}]}')),
        "no episode": (404, api.delete(f"/memory/episodes/{uuid4()}")),
        "no file": (404, api.get("/page/..%2Fapp.py")),
    }
    for name, (status, answer) in answers.items():
        assert (name, answer.status_code, type(answer.json()["detail"])) == (name, status, str)
    assert api.search("\0a", project="\0a") == []
    assert site.value("SELECT count(*) FROM rumen.episodes") == 1


def test_it_outlasts_a_missing_schema_and_a_store_that_goes_away(site, shared_servers):
    name = site.env["RUMEN_NAMESPACE"]
    site.sql("ALTER SCHEMA rumen RENAME TO elsewhere")
    api = Api(site, {"RUMEN_DB_CONNECT_TIMEOUT_MS": "2000"})
    assert [api.get(path).status_code for path in ("/readyz", "/insights", "/memory/search?q=x")] == [503] * 3
    site.sql("ALTER SCHEMA elsewhere RENAME TO rumen")
    assert listed(api) == []

    disconnect = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s"
    shared_servers.sql(disconnect, [name])
    api.say("No request fails on a dead connection.")

    shared_servers.sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    shared_servers.sql(disconnect, [name])
    assert [api.get(path).status_code for path in ("/healthz", "/readyz", "/insights")] == [200, 503, 503]
    assert 'rumen_healthy{stage="store"} 0.0' in api.get("/metrics").text
    shared_servers.sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert api.read("/readyz") == {"status": "ok"}
    eventually(lambda: api.get("/insights").is_success)
