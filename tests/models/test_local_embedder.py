import asyncio
import itertools
import json
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from rumen.models.embedders import open_embedder
from rumen.models.local_embedder import LocalEmbedder
from rumen.models.local_model import download_local_model
from rumen.models.onnx_model import OnnxModel
from rumen.settings import isolated_environment

# Model-written: the same four unrelated sentences in each language.
UNRELATED = json.loads(Path(__file__).with_name("unrelated_texts.json").read_text(encoding="utf-8"))
NEAR = 0.5


@pytest.fixture(scope="module")
def model():
    return OnnxModel(download_local_model())


@pytest.fixture
async def embedder(configure):
    embedder = open_embedder("local", configure())
    yield embedder
    await embedder.close()


def closest_pair(vectors) -> float:
    readable = [vector for vector in vectors if vector is not None]
    return max((float(one @ other) for one, other in itertools.combinations(readable, 2)), default=0.0)


async def test_a_paraphrase_is_nearest_and_free(embedder, ledger):
    query, *others = await embedder.embed(
        ["Postgres had no free connections left at peak traffic.", *UNRELATED["English"]],
        ledger,
        urgent=False,
    )

    assert (query.dtype, query.shape) == (np.float32, (384,))
    assert np.linalg.norm(query) == pytest.approx(1, abs=1e-5)
    assert query @ others[0] > 0.3 > max(query @ other for other in others[1:])
    assert ledger.reservations == []


async def test_a_vector_does_not_depend_on_its_batch(embedder, ledger):
    together = await embedder.embed(UNRELATED["English"], ledger, urgent=False)
    alone = [(await embedder.embed([text], ledger, urgent=True))[0] for text in UNRELATED["English"]]
    np.testing.assert_array_equal(together, alone)


async def test_urgent_text_passes_stuck_bulk_work(embedder, ledger, monkeypatch):
    unstuck, embed = threading.Event(), OnnxModel.embed
    monkeypatch.setattr(OnnxModel, "embed", lambda self, text: unstuck.wait() if text == "bulk" else embed(self, text))
    await embedder.warm()
    bulk = asyncio.create_task(embedder.embed(["bulk"] * 1000, ledger, urgent=False))
    await asyncio.sleep(0)
    try:
        (vector,) = await asyncio.wait_for(embedder.embed(["the pool ran dry"], ledger, urgent=True), 60)
        assert vector is not None
        assert not bulk.done()
    finally:
        unstuck.set()
        await bulk


def test_exactly_the_first_256_tokens_are_read(model):
    def ending_in(word: str, after: int):
        return model.embed("pool " * after + word + " pie" * 100_000)

    # Two of the tokens mark the start and the end.
    assert not np.array_equal(ending_in("train", after=253), ending_in("snow", after=253))
    np.testing.assert_array_equal(ending_in("train", after=254), ending_in("snow", after=254))


@pytest.mark.parametrize("language", ["Chinese", "Russian", "Arabic", "Thai", "Polish", "Vietnamese", "Spanish"])
def test_unrelated_texts_are_not_neighbours_for_sharing_a_language(model, language):
    texts = UNRELATED[language]
    assert closest_pair(map(model.vector, texts)) > NEAR > closest_pair(map(model.embed, texts))


@pytest.mark.parametrize("text", ["", " \n", "🎉🎉", "404 - 500", "在 Postgres 里，连接池在高负载下耗尽了。"])
def test_text_with_little_to_read_has_no_vector(model, text):
    assert model.embed(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "pgbouncer",
        "KeyError in getUserById() at src/auth/jwt_utils.py:88 when kubelet restarts",
        "The menu shows 保存 where it should show the English label 🎉",
        "half a pair \ud83d and a \x00 in the text",
    ],
    ids=["jargon", "code", "quotation", "broken"],
)
def test_untidy_english_has_a_vector(model, text):
    assert model.embed(text) is not None


def download_through(url: str, home: Path, **variables: str) -> subprocess.CompletedProcess[str]:
    program = """
import sys
sys.addaudithook(lambda event, _: print("connected") if event == "socket.connect" else None)
from rumen.models.local_model import download_local_model
download_local_model()
"""
    environment = {**isolated_environment(home), "HF_ENDPOINT": url, **variables}
    return subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)


def test_a_downloaded_model_needs_no_network(model, stand_in, tmp_path):
    result = download_through(stand_in.url, tmp_path)
    assert (result.returncode, result.stdout) == (0, "")


def test_a_failed_download_names_the_ways_out(stand_in, tmp_path):
    result = download_through(stand_in.url, tmp_path, HF_HUB_CACHE=str(tmp_path))
    assert "RUMEN_EMBEDDER=none" in result.stderr.splitlines()[-1]


async def test_a_text_that_was_expected_is_embedded_once_and_no_differently(monkeypatch):
    embedder, texts = LocalEmbedder(), ["The disk is full.", "The cache is stale."]
    plain = await embedder.embed(texts, None, urgent=True)
    embedded, embed = [], embedder._model.embed
    monkeypatch.setattr(embedder._model, "embed", lambda text: embedded.append(text) or embed(text))
    embedder.expect(texts[:1])
    assert [each.tolist() for each in await embedder.embed(texts, None, urgent=True)] == [
        each.tolist() for each in plain
    ]
    assert sorted(embedded) == sorted(texts)
    await embedder.close()
