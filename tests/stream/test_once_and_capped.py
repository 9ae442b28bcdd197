"""The promises Once and Capped, against workers that start, stop and die."""

from collections import Counter
from functools import partial

from rumen.stream.kafka.topics import Topics
from tests.support import kafka
from tests.support.notes import related_pairs
from tests.support.site import eventually

KEYWORDS = {"RUMEN_EMBEDDER": "none"}
# The sweep would find a row whose notice was lost, and so hide the loss.
WORKER_WITHOUT_SWEEP = """
from rumen import registry
registry.DUTIES[:] = [duty for duty in registry.DUTIES if duty.name != "sweep"]
from rumen.cli.pipeline import worker
worker()
"""


def start_without_sweep(site, env):
    worker = site.spawn("-c", WORKER_WITHOUT_SWEEP, env=env)
    site.await_worker(worker)
    return worker


def assert_each_pair_has_one_insight(site, pairs):
    found = site.sql("SELECT source_memory_ids AS ids FROM rumen_insights")
    assert Counter(frozenset(row["ids"]) for row in found) == Counter(map(frozenset, pairs))
    assert site.value("SELECT sum(insights_generated) FROM rumen_jobs") == len(pairs)


def test_ten_starts_on_a_backlog_and_a_kill_under_load_lose_and_repeat_nothing(streaming, model):
    site = streaming
    env = KEYWORDS | model.env | {"RUMEN_MAX_LLM_CALLS_SOFT": "100000", "RUMEN_MAX_LLM_CALLS_HARD": "100000"}
    changes = [Topics(site.settings.namespace).changes("public.memory_items")]
    texts = iter(related_pairs(400))
    pairs = []

    def write(count):
        ids = site.insert_many(text for _ in range(count) for text in next(texts))
        pairs.extend(zip(ids[::2], ids[1::2], strict=True))

    # The first start writes to the budget table, so that each later one has a changelog to recover.
    for _ in range(10):
        write(20)
        eventually(lambda: len(kafka.records(site, changes)) >= 2 * len(pairs))
        worker = start_without_sweep(site, env)
        eventually(lambda: site.value("SELECT count(*) FROM rumen_insights") >= len(pairs) - 15)
        site.stop(worker)

    worker = start_without_sweep(site, env)
    site.wait()
    with model.holding():
        write(20)
        model.wait_until(lambda counts: counts.held)
        write(180)
        eventually(lambda: site.value("SELECT count(*) FROM rumen.documents") > 2 * 220, pause=0.005)
        worker.kill()
    start_without_sweep(site, env)
    site.wait()

    assert_each_pair_has_one_insight(site, pairs)
    assert site.value("SELECT documents FROM rumen.frequencies WHERE term = 0") == site.value(
        "SELECT count(*) FROM rumen.documents WHERE kind = 'memory'"
    )
    assert "were skipped" not in site.logs()
    assert {each["method"] for each in site.json("insights")} == {"model"}


def test_two_workers_never_pass_the_hard_cap_and_the_rest_is_upgraded_once_it_lifts(streaming, model):
    site = streaming
    env = KEYWORDS | model.env
    workers = [site.start_worker(env | {"RUMEN_MAX_LLM_CALLS_HARD": "20"}, wait=False) for _ in range(2)]
    for worker in workers:
        site.await_worker(worker)
    texts = [text for pair in related_pairs(360, seed=1) for text in pair]

    ids = site.insert_many(texts[:680])
    for start in range(680, 720, 2):
        ids += site.insert_many(texts[start : start + 2])
        eventually(partial(site.sql, "SELECT 1 FROM rumen_insights WHERE %s = ANY (source_memory_ids)", [ids[-1]]))
    site.wait()

    assert model.counts().calls == 20
    assert sum(row["calls"] for row in site.json("spend")) == 20
    methods = Counter(each["method"] for each in site.json("insights"))
    assert methods.total() == 360
    assert methods["extractive"] > 8 * 20

    for worker in workers:
        site.stop(worker)
    site.start_worker(env | {"RUMEN_MAX_LLM_CALLS_SOFT": "500"})
    site.wait()
    assert {each["method"] for each in site.json("insights")} == {"model"}
    assert model.counts().calls > 40
    assert_each_pair_has_one_insight(site, list(zip(ids[::2], ids[1::2], strict=True)))


def test_a_backlog_too_long_to_hold_in_memory_is_read_to_its_end(streaming):
    site = streaming
    site.insert_many(f"/tmp/file-{number}.txt" for number in range(100))
    for _ in range(120):
        site.sql("UPDATE memory_items SET recall_count = recall_count + 1")
    pair = site.insert_many(related_pairs(1)[0])
    eventually(lambda: any((lag["events"] or 0) > 12_100 for lag in site.json("lag")))
    worker = start_without_sweep(site, KEYWORDS)
    eventually(lambda: worker.poll() is not None or site.sql("SELECT 1 FROM rumen_insights"))
    assert worker.poll() is None, site.logs()[-2000:]
    assert_each_pair_has_one_insight(site, [pair])
