import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rumen.models.replies import parse_items
from tests.models.support import Insight

A = '{"key": "a", "text": "first"}'
B = '{"key": "b", "text": "second"}'
BOTH = f'{{"items": [{A}, {B}]}}'
DRAFT = '{"items": [{"key": "a", "text": "a draft"}]}'


def texts(reply: str, keys: str = "ab") -> list[str]:
    return [item.text for item in parse_items(reply, Insight, keys)]


@pytest.mark.parametrize(
    "reply",
    [
        f"```json\n{BOTH}\n```",
        f'You asked for {{"items": [...]}}, with one " in it. Here: {BOTH} Done {{really}}.',
        f"<think>{DRAFT}</think>{BOTH}",
        f"Let me see.\n<thinking>\n{DRAFT}\n</thinking>\n{BOTH}",
        f"{DRAFT}\n</think>\n{BOTH}",
        f'{{"items": [{A[:-1]},}}, {B},],}}',
        f'{{"items": [{A} {B}]}}',
        BOTH.replace('"', "'"),
        '{items: [{key: "a", text: "first"}, {key: "b", text: "second"}]}',
        f"[{A}, {B}]",
        f"1. {A}\n2. {B}",
        f'{{"items": [{A}]}}\n{{"items": [{B}]}}',
        f'{{"items": [{A}, null, "stray }}", 7, {B}]}}',
        f'{{"results": [{A}, {B}]}}',
    ],
)
def test_items_are_found_in_whatever_wraps_them(reply):
    assert texts(reply) == ["first", "second"]


@pytest.mark.parametrize(
    "bad",
    [
        '{"key": "a"}',
        '{"key": "a", "text": ""}',
        '{"key": "a", "text": ["no"]}',
        '{"key": "never asked", "text": "made up"}',
        '{"key": "a", "text": ' + "[" * 5000 + "]" * 5000 + "}",
    ],
    ids=["incomplete", "invalid", "mistyped", "unasked", "nested"],
)
def test_a_bad_item_costs_only_itself(bad):
    assert texts(f'{{"items": [{bad}, {B}]}}') == ["second"]


def test_a_key_is_answered_once():
    assert texts(f'{{"items": [{A}, {{"key": "a", "text": "again"}}]}}') == ["first"]


def test_a_key_may_lose_its_quotes():
    assert texts('{"items": [{"key": 1, "text": "first"}]}', keys="1") == ["first"]


def test_a_draft_in_unfinished_thinking_is_no_answer():
    assert texts(f"<think>\nPerhaps {DRAFT}, or") == []


def test_characters_that_postgres_refuses_are_dropped():
    assert texts(r'{"items": [{"key": "a", "text": "fir\u0000s\ud83dt \ud83c\udf89"}]}') == ["first 🎉"]


tricky_text = st.lists(
    st.sampled_from(["{", "}", "]", '"', "'", "\\", "\n", "```", "<think>", "</think>", "'items': [", A, "池"]),
    min_size=3,
    max_size=8,
).map("".join)


@settings(max_examples=40, deadline=None)
@given(st.lists(tricky_text, min_size=3, max_size=3), st.sampled_from([None, 2]))
def test_wherever_a_reply_is_cut_exactly_its_complete_items_survive(written, indent):
    items = [json.dumps({"key": key, "text": text}, indent=indent) for key, text in zip("abc", written, strict=True)]
    reply = f'{{"items": [{", ".join(items)}]}}'
    for length in range(len(reply) + 1):
        complete = sum(item in reply[:length] for item in items)
        assert texts(reply[:length], "abc") == written[:complete]
