"""Replies to writing requests, in each API's format."""

import importlib
import json
import time
import uuid
from typing import Any

from benchmarks.model_server.scripts import Script
from benchmarks.model_server.tokens import count_tokens, first_tokens
from benchmarks.model_server.wire import ChatRequest, MessagesRequest

_PONDERING_TOKENS = 1000
_SHORT_CONTEXT_TOKENS = 2048


def _derived_reply(task: str, items: list[dict[str, Any]]) -> str:
    module = importlib.import_module(f"benchmarks.model_server.replies.{task}")
    return json.dumps({"items": [module.reply(item) for item in items]}, ensure_ascii=False)


def _scripted_text(task: str, items: list[dict[str, Any]], script: Script) -> str:
    match script.mode:
        case "literal":
            return script.reply if isinstance(script.reply, str) else json.dumps(script.reply)
        case "garbage":
            return "Well, these {notes} are certainly [interesting, and"
        case "empty":
            return ""
        case "cut_off":
            return _derived_reply(task, items)[:-8]
        case "fenced":
            return f"Here is the result:\n```json\n{_derived_reply(task, items)}\n```\nAnything {{else}}?"
        case "thinking":
            return f'<think>\nThey want {{"items": [{{"key": ...\n</think>\n{_derived_reply(task, items)}'
        case _:
            return _derived_reply(task, items)


def writing_body(
    request: MessagesRequest | ChatRequest, task: str, items: list[dict[str, Any]], script: Script
) -> dict[str, Any]:
    whole = _scripted_text(task, items, script)
    limit = request.limit() or len(whole)
    thought = min(_PONDERING_TOKENS, limit) if script.mode == "pondering" else 0
    text = first_tokens(whole, limit - thought)
    cut_off = script.mode == "cut_off" or text != whole
    read, written = sum(map(count_tokens, request.texts())), count_tokens(text) + thought
    if script.mode == "short_context":
        read = min(read, _SHORT_CONTEXT_TOKENS)
    refused = script.mode == "refusal"
    if isinstance(request, MessagesRequest):
        thinking = [{"type": "thinking", "thinking": "", "signature": "signed"}] if thought else []
        return {
            "id": f"msg_{uuid.uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": request.model,
            "content": thinking + ([{"type": "text", "text": text}] if text else []),
            "stop_reason": "refusal" if refused else "max_tokens" if cut_off else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": read, "output_tokens": written},
        }
    message = {"role": "assistant", "content": text or None, "refusal": "I cannot help." if refused else None}
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": request.model,
        "choices": [{"index": 0, "message": message, "finish_reason": "length" if cut_off else "stop"}],
        "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
    }
