"""The messages are model-written, in the shapes of the providers' SDKs."""

import pytest
from pydantic import ValidationError

from rumen.text.episodes import Episode

CALL = {"id": "c1", "type": "function", "function": {"name": "book", "arguments": "{}"}}


def text(words, kind="text", **fields):
    return {"type": kind, "text": words} | fields


def said(*messages):
    return [(each["speaker"], each["text"]) for each in Episode(messages=list(messages)).said() if each["text"]]


def test_chat_completions():
    assert said(
        {"role": "user", "content": [text("One"), {"type": "image_url", "image_url": {"url": "x"}}, text("Two")]},
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
        {"role": "assistant", "tool_calls": [CALL]},
        {"speaker": "assistant", "text": None},
        {"role": "tool", "tool_call_id": "c1", "content": "x" * 2_000_000},
        {"role": "tool", "tool_call_id": "c1", "content": [text("output")]},
        {"role": "function", "name": "book", "content": "output"},
        {"role": "assistant", "content": None, "refusal": "I cannot."},
        {"role": "assistant", "content": None, "audio": {"id": "a", "data": "AAAA", "transcript": "Aloud."}},
    ) == [("user", "One\n\nTwo"), ("assistant", "I cannot."), ("assistant", "Aloud.")]


def test_responses():
    reply = [text("Done.", "output_text", annotations=[], logprobs=[]), {"type": "refusal", "refusal": "No more."}]
    assert said(
        {"role": "user", "content": [text("Book it", "input_text"), {"type": "input_file", "file_id": "f"}]},
        {"type": "reasoning", "id": "rs_1", "summary": [], "content": [text("Hm", "reasoning_text")]},
        {"type": "function_call", "call_id": "c1", "name": "book", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c1", "output": "output"},
        {"type": "additional_tools", "role": "developer", "tools": []},
        {"type": "message", "id": "msg_1", "role": "assistant", "phase": "final_answer", "content": reply},
    ) == [("user", "Book it"), ("assistant", "Done.\n\nNo more.")]


def test_anthropic():
    reply = [
        {"type": "thinking", "thinking": "Hm", "signature": "s"},
        text("Looking.", citations=None),
        {"type": "tool_use", "id": "t", "name": "look", "input": {}},
        {"type": "web_search_tool_result", "tool_use_id": "t", "content": []},
    ]
    result = {"type": "tool_result", "tool_use_id": "t", "content": [text("output")]}
    assert said(
        {"id": "msg_1", "type": "message", "role": "assistant", "content": reply, "usage": {}, "container": {}},
        {"role": "user", "content": [result, text("Go on", cache_control={"type": "ephemeral"})]},
    ) == [("assistant", "Looking."), ("user", "Go on")]


@pytest.mark.parametrize(
    ("message", "named"),
    [
        ({"role": "user", "content": [{"type": "sticker", "words": "Hi"}]}, "sticker"),
        ({"role": "user", "content": [text("Hi", private=True)]}, "private"),
        ({"role": "user", "content": [text({"value": "Hi"})]}, "not a string"),
        ({"role": "user", "content": [{"text": "Hi"}]}, "no `type`"),
        ({"role": "user", "content": None, "parts": ["Hi"]}, "parts"),
        ({"role": "user"}, "text"),
        ({"type": "item_reference", "id": "msg_1"}, "item_reference"),
    ],
)
def test_what_may_hold_words_or_change_something_is_refused_by_name(message, named):
    with pytest.raises(ValidationError, match=named):
        said(message)
