"""The checks on a model's verdict, against replies that a real model wrote."""

import json
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID

import pytest

from rumen.insights.prompt import InsightReply, checked
from rumen.search.types import Document

ITEMS = json.loads(Path(__file__).with_name("insight_replies.json").read_text("utf-8"))["items"]


def verdict_on(item, **changes):
    at = datetime(2026, 1, 5, tzinfo=UTC)
    shown = [
        Document(UUID(each["id"]), "memory", "", each["project"], at, each["text"], space="default")
        for each in item["memories"]
    ]
    return checked(InsightReply(**item["reply"] | changes), shown)


def test_each_reply_is_taken_as_the_model_meant_it():
    webhooks, caches, releases, squashing, german = map(verdict_on, ITEMS)
    assert webhooks.outliers == {UUID(ITEMS[0]["memories"][2]["id"])}
    assert webhooks.written.text == ITEMS[0]["reply"]["text"]
    assert [(each.finding, each.written) for each in (caches, releases)] == [("unrelated", None), ("routine", None)]
    assert (squashing.written.change, german.written.change) == (True, False)


@pytest.mark.parametrize("changes", [{"outliers": ["deadbeef"]}, {"text": ""}, {"text": "Be idempotent."}])
def test_an_unknown_outlier_or_an_uncited_text_is_asked_for_again(changes):
    assert verdict_on(ITEMS[0], **changes) is None


def test_a_pair_with_an_outlier_is_unrelated():
    assert verdict_on(ITEMS[3], outliers=[f"#{ITEMS[3]['memories'][0]['id']}"]).finding == "unrelated"
