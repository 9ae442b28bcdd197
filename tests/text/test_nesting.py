import io
import json

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from rumen.text.limits import MAX_NESTING
from rumen.text.nesting import Nesting
from rumen.text.notes import read_note
from rumen.text.record_files import FileRecord, read_records

TEXTS = st.text('[]{}"\\a é')
VALUES = st.recursive(TEXTS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner))


def depth_of(value):
    if isinstance(value, str):
        return 0
    return 1 + max(map(depth_of, value.values() if isinstance(value, dict) else value), default=0)


@seed(1)
@given(VALUES, st.integers(1, 9))
def test_the_depth_is_the_value_s_wherever_the_text_is_cut(value, size):
    data, nesting = json.dumps(value).encode(), Nesting()
    for start in range(0, len(data), size):
        nesting = nesting.after(data[start : start + size])
    assert nesting == Nesting(deepest=depth_of(value))


def test_an_item_is_read_up_to_the_limit_and_named_past_it():
    def item(levels):
        return '{"content": "a", "metadata": {"a": ' + "[" * (levels - 3) + "]" * (levels - 3) + "}}"

    first, second = read_records(io.BytesIO(f"[{item(MAX_NESTING)}, {item(MAX_NESTING + 1)}]".encode()))
    assert isinstance(first, FileRecord)
    assert (second.place, "nested too deeply" in second.cause) == ("item 2, line 1", True)


@pytest.mark.parametrize(
    "costly",
    ["[" * 100 + "]" * 100, "\n" + "- " * 100 + "x", "[&a word, " + "*a, " * 100 + "]"],
    ids=["brackets", "dashes", "aliases"],
)
def test_front_matter_that_is_costly_to_parse_is_text(costly):
    assert read_note("Note.md", b"---\ntitle: Other\nmore: [&a [word], *a]\n---\nBody").names == ["Note", "Other"]
    note = read_note("Note.md", f"---\ntitle: Other\nmore: {costly}\n---\nBody".encode())
    assert (note.names, "Body" in note.sections[-1]) == (["Note"], True)
