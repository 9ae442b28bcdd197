import gzip
import io
import json
import tracemalloc
from datetime import UTC, datetime

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from rumen.errors import BadInputError
from rumen.text.json_files import BadLine
from rumen.text.limits import MAX_MEMORY_BYTES, MAX_RECORD_CHARACTERS
from rumen.text.record_files import FileRecord, read_records
from rumen.text.records import VECTOR_WIDTH, to_record

DOCUMENTS = [{"content": "Café\u2028opens"}, {"content": "使用连接池", "project": "shop"}]
LINES = "".join(json.dumps(document, ensure_ascii=False) + "\n" for document in DOCUMENTS)
ID = "3f2a9c1e-7b4d-4e8a-9c21-5d6e7f8a9b0c"


def read(data: bytes | str) -> list[str | BadLine]:
    stream = io.BytesIO(data.encode() if isinstance(data, str) else data)
    return [entry.record.content if isinstance(entry, FileRecord) else entry for entry in read_records(stream)]


@pytest.mark.parametrize(
    "data",
    [
        LINES,
        LINES.rstrip(),
        "\ufeff" + LINES.replace("\n", "\n\ufeff"),
        LINES.replace("\n", "\r\n"),
        "\n" + LINES.replace("\n", "\n \n"),
        gzip.compress(LINES.encode(), mtime=0),
        json.dumps(DOCUMENTS),
        "\ufeff\n" + json.dumps(DOCUMENTS, indent=2),
        "\n".join(json.dumps(document, indent=2) for document in DOCUMENTS),
    ],
)
def test_the_usual_forms_of_a_file_read_alike(data):
    assert read(data) == [document["content"] for document in DOCUMENTS]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"content": "marker', "not valid JSON"),
        (b'"marker"', "not a JSON object"),
        (b'{"text": "marker"}', "content is missing"),
        (b'{"content": " "}', "content is empty"),
        (b'{"content": ["marker"]}', "content must be a string"),
        (b'{"content": "marker caf\xe9"}', "not UTF-8"),
        (b'{"content": "a", "id": "marker"}', "id is not a UUID"),
        (b'{"content": "a", "created_at": "marker"}', "created_at is not a date"),
        (b'{"content": "a", "source_type": "marker"}', "source_type should be 'fact'"),
        (b'{"content": "a", "privacy_tags": "marker"}', "privacy_tags should be a valid list"),
        (b'{"content": "a", "metadata": {"marker": NaN}}', "metadata holds NaN"),
        (b'{"content": "a", "embedding": "[1,2,3]"}', "embedding has 3 dimensions, not 1536"),
        (b'{"content": "a", "embedding": ["marker"]}', "embedding must be a list of finite numbers"),
        pytest.param(b'{"content": "%s"}' % (b"a" * (MAX_MEMORY_BYTES + 1)), "limit of 256 KiB", id="large"),
        pytest.param(b"a" * (MAX_RECORD_CHARACTERS + 1), "longer than", id="long"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_line_is_named_without_its_text_and_costs_no_other(line, cause):
    before, problem, after = read(b'{"content": "before"}\n\n' + line + b'\n{"content": "after"}')
    assert (before, problem.place, after) == ("before", "line 3", "after")
    assert cause in problem.cause
    assert "marker" not in problem.cause


def test_an_array_goes_on_past_a_bad_item_and_stops_at_bad_json():
    assert read('[{"content": "a"}, {}, {"content": "b"},\n{"content": marker}, {"content": "c"}]') == [
        "a",
        BadLine("item 2", "content is missing"),
        "b",
        BadLine("item 4, line 2", "not valid JSON; nothing after this was read"),
    ]


@pytest.mark.parametrize("data", ['[{"content": "a"}, {"cont', gzip.compress(b'{"content": "a"}\n' * 9, mtime=0)[:-6]])
def test_a_file_that_is_cut_off_says_so(data):
    assert "cut off" in read(data)[-1].cause


def test_utf16_is_named():
    assert all("not UTF-8" in problem.cause for problem in read(LINES.encode("utf-16")))


def test_characters_that_postgres_cannot_hold_are_replaced():
    record = to_record({"content": "a\x00b\ud83d", "metadata": {"\x00k": ["v\x00\x00"]}})
    assert (record.content, record.metadata) == ("a�b�", {"�k": ["v"]})


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-01-31T09:30:00Z",
        "2024-01-31 10:30:00+01",
        "2024-01-31 09:30",
        "2024/01/31 09:30",
        "31/01/2024 09:30",
        "1/31/2024 9:30 AM",
        "January 31, 2024 09:30 UTC",
        "Wed, 31 Jan 2024 04:30:00 -0500",
        "Wed Jan 31 2024 10:30:00 GMT+0100 (Central European Standard Time)",
        1706693400,
        "1706693400000",
    ],
)
def test_dates_in_the_usual_spellings(spelling):
    record = to_record({"content": "a", "created_at": spelling})
    assert record.created_at == datetime(2024, 1, 31, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("spelling", "cause"),
    [
        ("01/02/2024", "ambiguous"),
        ("1.2.24", "ambiguous"),
        ("March 2024", "lacks a day"),
        ("2024-01-31 09:30 CST", "time zone"),
        ("2024-02-30", "not a date"),
        ("2024-31-01", "not a date"),
        (45322, "not a date"),
    ],
)
def test_an_unclear_date_is_refused(spelling, cause):
    with pytest.raises(BadInputError, match=cause):
        to_record({"content": "a", "created_at": spelling})


def test_a_vector_is_a_string_or_an_array():
    vector = [0.25] * VECTOR_WIDTH
    for given_as in (vector, str(vector)):
        assert json.loads(to_record({"content": "a", "embedding": given_as}).embedding) == vector


def test_keys_in_another_style_are_not_ignored():
    assert to_record({"Content": "a", "privacyTags": ["health"], "novel": 1}).privacy_tags == ["health"]


def test_spaces_around_a_project_are_dropped():
    assert to_record({"content": "a", "project": " shop "}).project == "shop"


def test_a_line_with_no_id_always_gets_the_same_one():
    assert to_record({"content": "a"}).id == to_record({"content": "a", "id": None}).id
    assert to_record({"content": "a"}).id != to_record({"content": "a", "archived": True}).id


@pytest.mark.parametrize("state", [{"archived": True}, {"superseded_by": ID}, {"is_active": "false"}])
def test_any_sign_of_being_retired_makes_a_record_inactive(state):
    assert not to_record({"content": "a"} | state).is_active


def test_only_an_export_without_the_tags_key_may_have_lost_tags():
    exported = {"id": ID, "content": "a", "is_active": True}
    assert to_record(exported).may_have_lost_tags
    assert not to_record(exported | {"privacy_tags": []}).may_have_lost_tags
    assert not to_record({"id": ID, "content": "a"}).may_have_lost_tags


@pytest.mark.parametrize(
    ("start", "unit", "end"),
    [(b"[", b'{"content": "%s"},' % (b"a" * 50_000), b"{}]"), (b"", b"a" * 50_000, b"")],
    ids=["array", "endless line"],
)
def test_memory_does_not_grow_with_the_file(start, unit, end):
    stream = io.BytesIO(start + unit * 800 + end)
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_records(stream))
        assert tracemalloc.get_traced_memory()[1] < 15_000_000
    finally:
        tracemalloc.stop()


TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\x00�")).filter(str.strip)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.from_regex(r"[\d/:. TZ+-]+", fullmatch=True),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=4,
)
FIELDS = st.sampled_from(list(type(to_record({"content": "a"})).model_fields))


@seed(1)
@settings(deadline=None)
@given(st.lists(TEXTS, max_size=4), st.booleans())
def test_any_text_comes_back_as_written(texts, escaped):
    documents = [json.dumps({"content": text}, ensure_ascii=escaped) for text in texts]
    assert read("\n".join(documents)) == read(f"[{','.join(documents)}]") == texts


@seed(1)
@settings(max_examples=300, deadline=None)
@given(st.dictionaries(FIELDS, VALUES, max_size=3))
def test_any_line_gives_one_record_or_one_problem(fields):
    assert len(read(json.dumps({"content": "a"} | fields))) == 1
