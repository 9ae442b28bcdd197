import numpy as np
import pytest

from benchmarks.model_server.embeddings import embedding
from rumen.errors import BadInputError
from rumen.models.onnx_model import OnnxModel
from rumen.search.generations import build, head_for
from rumen.search.scale import PROBES, stretch_in_store
from rumen.search.vectors import on_table_of
from tests.support.bench import open_bench
from tests.support.embedders import model_folder
from tests.support.notes import TIME_ZONES, UNRELATED, WEBHOOKS
from tests.support.redo import load_sample, predicted, redo, snapshot, sources_of_insights
from tests.support.searching import searching, texts

RECEIPTS = UNRELATED[-1]
SMALL = "openai:text-embedding-3-small@"


def in_use(site):
    return site.value("SELECT embedder FROM rumen.installation")


def widths(site, name):
    return [row["n"] for row in site.sql(on_table_of(name, "SELECT vector_dims(embedding) AS n FROM @{vectors}"))]


def scale(site):
    return site.sql("SELECT stretch, sampled FROM rumen.embedders WHERE name = %s", [in_use(site)])[0]


@pytest.fixture
def narrow(tmp_path, monkeypatch):
    """The default model with one more dimension that all texts share, so that no cosine is much under 0.8."""
    name = model_folder(tmp_path / "narrow", {"sentence_bert_config.json": {"max_seq_length": 255}})
    vector = OnnxModel.vector

    def narrowed(self, text):
        found = vector(self, text)
        return np.append(found * 0.2**0.5, np.float32(0.8**0.5)) if self._recipe.max_tokens == 255 else found

    monkeypatch.setattr(OnnxModel, "vector", narrowed)
    return name


async def test_a_dry_run_predicts_a_change_to_a_folder_and_search_follows_untold(site, narrow):
    async with open_bench(site, {"RUMEN_EMBEDDER": "none"}) as bench:
        await load_sample(bench)
        await bench.add(RECEIPTS)
    async with open_bench(site, {"RUMEN_EMBEDDER": narrow}) as bench:
        before, untouched = sources_of_insights(site), snapshot(site)
        forecast = await redo(bench, dry_run=True)
        assert snapshot(site) == untouched
        await redo(bench)
        assert forecast.embedder == in_use(site)
        assert before != sources_of_insights(site) == predicted(before, forecast)
        measured = scale(site)
        assert measured["sampled"] == 32
        assert measured["stretch"] == pytest.approx(5, rel=0.1)
        again = await redo(bench)
        assert (again.embedder, again.differences, scale(site)) == (None, [], measured)
    async with open_bench(site) as bench, searching(bench) as recall:
        assert (await texts(recall, "tax paperwork deadline"))[0] == RECEIPTS
        assert await texts(recall, "who won the football world cup") == []
    assert set(widths(site, in_use(site))) == {385}


async def test_a_tiny_store_with_narrow_cosines_connects_and_finds_only_what_is_related(site, narrow):
    async with open_bench(site, {"RUMEN_EMBEDDER": narrow}) as bench, searching(bench) as recall:
        assert await texts(recall, "tax paperwork deadline") == []
        for text in UNRELATED:
            await bench.add(text)
        pair = [await bench.add(text) for text in WEBHOOKS[:2]]
        assert list(sources_of_insights(site).values()) == [sorted(pair)]
        assert await texts(recall, "tax paperwork deadline") == [RECEIPTS]
        assert await texts(recall, "who won the football world cup") == []
        assert scale(site)["sampled"] == 0

        await bench.handle(*site.insert_many([f"{one} {other}" for one in PROBES[:5] for other in PROBES[5:]]))
        assert scale(site)["sampled"] == 32


def test_a_store_that_is_all_alike_moves_the_scale_only_so_far():
    assert stretch_in_store([np.ones(4, np.float32) / 2] * 40, probed=4) == 5


async def test_changed_files_are_never_mixed_in_and_a_redo_adopts_them(site, tmp_path):
    name = model_folder(tmp_path / "model")
    async with open_bench(site, {"RUMEN_EMBEDDER": name}) as bench:
        await bench.add(TIME_ZONES[0])
    old = in_use(site)
    (tmp_path / "model" / "sentence_bert_config.json").write_text('{"max_seq_length": 64}')

    async with open_bench(site, {"RUMEN_EMBEDDER": name}) as bench:
        outcome, reason = bench.outcome(await bench.add(RECEIPTS), "index")
        assert (outcome, len(widths(site, old))) == ("parked", 1)
        assert "rumen replay --redo" in reason
        await redo(bench)
        await bench.drain("old vectors")
    assert (len(widths(site, old)), len(widths(site, in_use(site)))) == (0, 2)


async def test_another_width_is_another_generation_and_the_stores_vectors_are_not_reused(site, model):
    async with open_bench(site, model.openai_env | {"RUMEN_EMBEDDER": f"{SMALL}1536"}) as bench:
        await bench.add(RECEIPTS, embedding=str(list(map(float, embedding("something else", 1536)))))
        await bench.ctx.embedders(in_use(site)).close()
    assert [each["body"]["input"] for each in model.requests()] == [list(PROBES), [RECEIPTS]]
    assert site.value("SELECT sum(usd) FROM rumen.spend") > 0

    async with open_bench(site, model.openai_env | {"RUMEN_EMBEDDER": f"{SMALL}256"}) as bench:
        assert (await redo(bench, dry_run=True)).usd > 0
        assert len(model.requests()) == 2
        await redo(bench)
        await bench.drain("old vectors")
        await bench.ctx.embedders(in_use(site)).close()
    assert (widths(site, f"{SMALL}1536"), widths(site, in_use(site))) == ([], [256])


@pytest.mark.parametrize(
    ("width", "env", "reason"),
    [
        (768, {"RUMEN_EMBEDDER_PRICE": "0"}, "not 768 wide for my-model, but 3072"),
        (3072, {"RUMEN_EMBEDDER_PRICE": "1", "RUMEN_MAX_USD_PER_DAY": "0"}, "RUMEN_MAX_USD_PER_DAY"),
        (3072, {}, "RUMEN_EMBEDDER_PRICE"),
    ],
)
async def test_a_server_that_cannot_be_used_leaves_the_index_as_it_is(site, conn, model, width, env, reason):
    async with open_bench(site) as bench:
        await bench.add(RECEIPTS)
    name = f"openai:my-model@{width}"
    async with open_bench(site, model.openai_env | env | {"RUMEN_EMBEDDER": name}) as bench:
        if not env:
            with pytest.raises(BadInputError, match=reason):
                await redo(bench, dry_run=True)
        await head_for(conn, name)
        await bench.drain("generation")
        await bench.ctx.embedders(name).close()
    assert reason in (await build(conn)).blocked
    assert (in_use(site), widths(site, name)) == ("local", [])
