"""Other tests trust the stand-in's counts, scripts and strictness."""

import httpx2
import pytest

from benchmarks.model_server.embeddings import embedding
from benchmarks.model_server.state import Counts
from tests.models.support import insight_prompt

MESSAGE = {"role": "user", "content": insight_prompt("ab").document()}
WRITE = {"model": "m", "max_tokens": 500, "messages": [MESSAGE]}
EMBED = {"model": "m", "input": ["pool"]}
OPEN_SCHEMA = {"format": {"type": "json_schema", "schema": {"type": "object"}}}


@pytest.fixture
def post(stand_in):
    with httpx2.Client(base_url=stand_in.url, headers={"authorization": "Bearer k"}, trust_env=False) as http:
        yield lambda route, body, **options: http.post(f"/v1/{route}", json=body, **options).status_code


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("messages", WRITE | {"temperature": 0}),
        ("messages", WRITE | {"output_config": OPEN_SCHEMA}),
        ("chat/completions", WRITE | {"max_completion_tokens": 500}),
        ("embeddings", EMBED | {"input": ["pool", ""]}),
        ("embeddings", EMBED | {"input": ["pool"] * 2049}),
        ("embeddings", EMBED | {"input": "pool " * 8192}),
    ],
)
def test_it_rejects_what_the_real_apis_reject(post, stand_in, route, body):
    assert post(route, body) == 400
    assert stand_in.counts().rejected == 1


def test_it_wants_a_key(post):
    assert post("messages", WRITE, headers={"authorization": ""}) == 401


def test_it_counts_what_arrives_until_reset(post, stand_in):
    post("messages", WRITE | {"system": "abc"})
    post("embeddings", EMBED)
    chars = len(MESSAGE["content"]) + 3
    assert stand_in.counts() == Counts(1, 2, chars, embedding_requests=1, embedding_inputs=1)
    assert [request["task"] for request in stand_in.requests()] == ["insight", "embeddings"]

    stand_in.reset()
    assert (stand_in.counts(), stand_in.requests()) == (Counts(), [])


def test_counted_scripts_go_before_the_standing_one_and_keep_to_their_task(post, stand_in):
    stand_in.script("status", status=503, times=None)
    stand_in.script("status", status=429, times=2, task="insight")
    assert post("embeddings", EMBED) == 503
    assert [post("messages", WRITE) for _ in range(3)] == [429, 429, 503]

    stand_in.clear_scripts()
    assert post("messages", WRITE) == 200


def test_latency_can_be_changed(post, stand_in):
    stand_in.set_latency(3600)
    with pytest.raises(httpx2.ReadTimeout):
        post("messages", WRITE, timeout=0.1)


def test_texts_that_share_words_are_close():
    pool = embedding("the pool ran dry")
    assert pool @ embedding("Pool ran dry again") > 0.7 > pool @ embedding("apple pie on Sunday")
