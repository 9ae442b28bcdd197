import json
import random
from datetime import UTC, datetime
from uuid import uuid4

import orjson
import pytest

from rumen.search.fitting import fitted
from rumen.search.hits import AttachedFact, Hit
from rumen.text.excerpts import excerpt, pieces
from rumen.text.metadata import shown_metadata

NOW = datetime.now(UTC)
PARTS = ["word ", "A stop. ", "\n\n", "\n", "缓存失效。", "x" * 90, "İß ", " "]


def hit(text, kind="turn", facts=()):
    stated = [AttachedFact(uuid4(), each, NOW, None) for each in facts]
    return Hit(uuid4(), kind, 2, text, 1, [], "global", NOW, facts=stated)


@pytest.mark.parametrize("seed", range(30))
def test_a_reply_keeps_its_bound_and_its_first_hit(seed):
    rng = random.Random(seed)
    texts = ["Ana: " + "".join(rng.choices(PARTS, k=rng.choice([3, 40, 400]))) for _ in range(rng.randint(1, 12))]
    hits = [hit(text, facts=["Ana uses Valkey"] * rng.randrange(3)) for text in texts]
    assert all("".join(text[start:end] for start, end in pieces(text)) == text for text in texts)
    for bound in (None, 1, 3, 50, 700, 100_000):
        shown = fitted(hits, "stop 缓存", bound, {})
        assert sum(len(part.text) for each in shown for part in (each, *each.facts)) <= (bound or 8_000)
        assert shown[0].id == hits[0].id
        assert all(each.truncated == (each.text != whole.text) for each, whole in zip(shown, hits, strict=False))
    assert shown == hits


@pytest.mark.parametrize("most", [60, 300, 900])
@pytest.mark.parametrize("place", [0, 37, 100])
def test_an_excerpt_holds_the_match_in_whole_words(most, place):
    lines = ["The shelf holds another ledger."] * 100
    lines.insert(place, "The key is in München.")
    shown = excerpt(" ".join(lines), most, ["munchen", "shelf"])
    assert "München" in shown
    assert set(shown.strip("…").split()) <= set(" ".join(lines).split())
    assert (shown[0] == "…", shown[-1] == "…") == (place > 0, place < 100)


def test_a_cut_turn_keeps_its_speaker():
    [shown] = fitted([hit("Ana: " + "Nothing to add. " * 100 + "Buy quinces.")], "quinces", 200, {})
    assert (shown.text[:6], shown.text[-8:]) == ("Ana: …", "quinces.")


def test_metadata_is_the_callers_own_redacted_and_bounded():
    kept = {"ticket": "OPS-12", "tries": 3, "tags": ["a", None, True], "by": {"team": "core"}}
    hidden = {"db": {"password": "Quartz#8830"}, "note": "see <private>Lena</private>"}
    stored = {"log": "x" * 5_000, "embedding_model": "m", "rumen_question_id": "q", **kept, **hidden}
    assert shown_metadata(json.dumps(stored)) == kept | {"db": {"password": "[redacted]"}, "note": "see [redacted]"}
    assert shown_metadata("[1]") == shown_metadata(None) == {}


def test_metadata_below_a_secrets_key_is_redacted():
    stored = {"password": {"staging": "Quartz#8830", "old": [{"value": "Basalt#1207"}]}}
    shown = {"password": {"staging": "[redacted]", "old": [{"value": "[redacted]"}]}}
    assert shown_metadata(json.dumps(stored)) == shown


def test_a_number_too_large_for_json_writers_is_shown_as_text():
    shown = shown_metadata(json.dumps({"trace": 2**70, "tries": -3, "share": 0.5}))
    assert orjson.loads(orjson.dumps(shown)) == {"trace": str(2**70), "tries": -3, "share": 0.5}


def test_a_value_is_redacted_by_the_name_beside_it():
    region = {"name": "REGION", "value": "eu"}
    shown = shown_metadata(json.dumps({"env": [{"name": "DB_PASSWORD", "value": "marmalade"}, region]}))
    assert shown == {"env": [{"name": "DB_PASSWORD", "value": "[redacted]"}, region]}
