from unittest import mock
from uuid import UUID

from rumen.db import workers
from rumen.insights import reweigh
from tests.support.bench import open_bench
from tests.support.languages import INFLECTED
from tests.support.notes import UNRELATED, WEBHOOKS
from tests.support.searching import searching, texts

NOTES = [text for text, _ in INFLECTED.values()]
KEYWORDS = {"RUMEN_EMBEDDER": "none"}
MISCOUNTED = """
    SELECT count(*) FROM (SELECT * FROM rumen.frequencies WHERE term <> 0 AND documents <> 0) counted FULL JOIN (
        SELECT space, term, count(*) FROM rumen.documents, unnest(terms) term WHERE kind = 'memory' GROUP BY 1, 2
    ) held USING (space, term) WHERE documents IS DISTINCT FROM count"""


async def test_another_form_of_a_word_is_found_by_keywords(site):
    english = "The second server has a new rack."
    async with open_bench(site, KEYWORDS) as bench, searching(bench) as recall:
        await bench.handle(*site.insert_many([*NOTES, *UNRELATED, english]))

        for text, query in INFLECTED.values():
            assert await texts(recall, query) == [text]
        assert await texts(recall, "зелёная трава") == []
        # The German note holds this word twice over, as a term and as a stem.
        one, other = await recall.search("server")
        assert (one.text, other.text) == (english, INFLECTED["german"][0])


async def test_what_was_indexed_without_stems_gains_them_and_nothing_else_changes(site):
    kept = "SELECT id, arrival, hash, routine FROM rumen.documents ORDER BY id"
    english = "SELECT id, xmin::text FROM rumen.documents WHERE text <> ALL (%s) ORDER BY id"
    weighed = "SELECT text, weights::text, ARRAY(SELECT unnest(terms) ORDER BY 1) FROM rumen.documents WHERE id = %s"
    text, query = INFLECTED["russian"]
    async with open_bench(site, KEYWORDS) as bench, searching(bench) as recall:
        with mock.patch("rumen.search.bm25.stems", return_value=[]):
            await bench.handle(*(ids := site.insert_many([*NOTES, *UNRELATED, WEBHOOKS[0]])))
            await bench.add(WEBHOOKS[0] + " It happened again.")
        assert await texts(recall, query) == []
        before = site.sql(kept), site.sql(english, [NOTES]), bench.insights()
        assert bench.insights()

        await bench.duty(reweigh.NAME)

        assert await texts(recall, query) == [text]
        assert (site.sql(kept), site.sql(english, [NOTES]), bench.insights()) == before
        assert site.value(MISCOUNTED) == 0
        assert site.sql(weighed, [ids[0]]) == site.sql(weighed, [await bench.add(text, project="fresh")])
        site.sql("DELETE FROM memory_items WHERE id = ANY (%s)", [ids[:5]])
        await bench.handle(*ids[:5])
        assert site.value(MISCOUNTED) == 0
        async with bench.ctx.store.transaction() as conn:
            assert await workers.claim_duties(conn, UUID(int=1), {reweigh.NAME: 0}) == []
