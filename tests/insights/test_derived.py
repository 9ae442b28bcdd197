from datetime import UTC, datetime
from uuid import uuid4

from rumen.insights.rules.extractive import Quoted, Span, lesson_text
from rumen.insights.searchable import substance
from rumen.search.types import Document
from tests.support.notes import TIME_ZONES
from tests.support.review import add_series
from tests.support.searching import found, searching


def test_the_substance_of_an_extractive_insight_is_its_quotations():
    said = ["The log said: “disk full”, so the export job stopped", "The export job now checks the disk first"]
    days = [datetime(2024, month, 1, tzinfo=UTC) for month in (3, 5)]
    shown = [
        Quoted(uuid4(), "a", days[0], said[0], said[0], is_session=True),
        Quoted(uuid4(), "b", days[1], said[1], said[1]),
    ]
    for projects, last in ((["a", "b"], days[1]), (["a"], days[1]), (["a"], days[0])):
        text = lesson_text(shown, Span(2, projects, days[0], last))
        assert substance(Document(uuid4(), "insight", "", "a", last, text, space="default")).text == ". ".join(said)
        assert substance(Document(uuid4(), "memory", "", "a", last, text, space="default")).text == text


async def test_an_extractive_insight_is_not_found_by_its_stock_wording(keyless):
    await add_series(keyless, TIME_ZONES)
    await keyless.drain("embed")
    [insight] = keyless.insights()
    async with searching(keyless) as recall:
        assert insight["id"] in await found(recall, "timestamps in local time")
        for query in ("seen twice across", "webhook delivered twice"):
            assert await found(recall, query) == []
