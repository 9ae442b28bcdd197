from uuid import UUID

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rumen.text.citations import checked, cited

A, B = UUID("a" * 32), UUID("b" * 32)


@pytest.mark.parametrize(
    ("text", "tidy"),
    [
        ("Alike [#aaaaaaaa] [#bbbbbbbb].", "Alike [#aaaaaaaa] [#bbbbbbbb]."),
        ("Alike\n[#AAAAAAAA, #bbbbbbbb].", "Alike [#aaaaaaaa][#bbbbbbbb]."),
        (f"Alike [#{A}].", "Alike [#aaaaaaaa]."),
        ("Alike <private>x</private> [#aaaaaaaa].", "Alike [redacted] [#aaaaaaaa]."),
        ("Alike.", None),
        ("[#aaaaaaaa]", None),
        ("Alike [#aaaaaaaa] [#cccccccc].", None),
        ("Alike [#aaaaaaaa] (#cccccccc).", None),
        ("Alike [#aaaaaaaa] [#1].", None),
        ("Alike [#aaaaaaaa] " + "and so on " * 500, None),
    ],
)
def test_checked(text, tidy):
    assert checked(text, [A, B]) == tidy


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.sampled_from(["[#", "]", "[", "#", "aaaaaaaa", "cccccccc", " ", ",", "word"]), max_size=14))
def test_whatever_passes_cites_something_and_only_what_was_shown(parts):
    tidy = checked("".join(parts), [A])
    assert tidy is None or cited(tidy) == ["aaaaaaaa"]
