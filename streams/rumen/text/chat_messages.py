"""What was said in a message of OpenAI's Chat Completions or Responses, or of Anthropic's Messages."""

import re
from typing import Any

from rumen.text.patterns import word_set
from rumen.text.unknown import listed

TOOL_ROLES = ("tool", "function")

# What the clients keep beside a message or a text. None of it says who spoke, when, or in which words.
_BESIDE_A_MESSAGE = word_set(
    """
    tool_calls tool_call_id function_call annotations audio refusal reasoning reasoning_content reasoning_details
    thinking_blocks cache_control type status phase parsed model stop_reason stop_sequence stop_details usage container
    context_management diagnostics
    """
)
_BESIDE_A_TEXT = word_set(
    "type annotations citations logprobs parsed parsed_output cache_control prompt_cache_breakpoint"
)
_TEXT_KEYS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}
# The types of blocks and items that hold nobody's words. Both providers name each new tool by these patterns.
_NOT_SAID = re.compile(
    r"""
    \w+_call(_output)? | (\w+_)?tool_\w+ | mcp_\w+ | program(_output)? | additional_tools | search_result
    | (redacted_)?thinking | reasoning(_\w+)? | compaction(_trigger)? | item_reference
    | configuration_update | current_time_reminder | fallback
    | (input_|output_)?(image|audio|video|file)(_url|_file)? | document | container_upload
    """,
    re.VERBOSE,
)


def plain_message(given: dict[str, Any]) -> dict[str, Any]:
    """The message with its words as one string, less what clients keep beside them. Unknown fields stay."""
    fields = {name: value for name, value in given.items() if value is not None}
    has_words = "content" in fields or "text" in fields
    if _is_not_said(fields.get("type")) and not (has_words and fields.keys() & {"role", "speaker"}):
        if fields["type"] == "item_reference" and str(fields.get("id")).startswith("msg_"):
            raise ValueError("is an `item_reference` to a message, whose words Rumen cannot fetch: send the message")
        return {"role": "tool", "content": ""}
    if fields.get("speaker", fields.get("role")) in TOOL_ROLES and not isinstance(fields.get("content", ""), str):
        fields["content"] = ""
    for name in fields.keys() & {"content", "text"}:
        if isinstance(fields[name], list):
            fields[name] = _joined(*map(_words_of_block, fields[name]))
    spoken = _joined(fields.get("refusal"), _transcript(fields.get("audio")))
    if not has_words and (spoken or given.keys() & {"content", "text", "tool_calls", "function_call", "audio"}):
        fields["content"] = ""
    if spoken and isinstance(fields.get("content"), str):
        fields["content"] = _joined(fields["content"], spoken)
    unused = {"role", "name"} if "speaker" in fields else set() if fields.get("name") else {"name"}
    return {name: value for name, value in fields.items() if name not in unused and name not in _BESIDE_A_MESSAGE}


def _is_not_said(kind: object) -> bool:
    return isinstance(kind, str) and bool(_NOT_SAID.fullmatch(kind))


def _words_of_block(block: object) -> object:
    if isinstance(block, str):
        return block
    if not isinstance(block, dict) or not isinstance(kind := block.get("type"), str):
        raise ValueError("has a block of `content` with no `type`")
    if _is_not_said(kind):
        return _transcript(block)
    if not (key := _TEXT_KEYS.get(kind)):
        raise ValueError(f"has a block of the unknown type {listed([kind])}: send its words as `text`, or leave it out")
    if unknown := [name for name in block if name != key and name not in _BESIDE_A_TEXT and block[name] is not None]:
        raise ValueError(f"has a block of `content` with unknown fields: {listed(unknown)}")
    if not isinstance(block.get(key), str):
        raise ValueError(f"has a block of `content` whose `{key}` is not a string")
    return block[key]


def _transcript(audio: object) -> object:
    return audio.get("transcript") if isinstance(audio, dict) else None


def _joined(*texts: object) -> str:
    return "\n\n".join(each for each in texts if each and isinstance(each, str))
