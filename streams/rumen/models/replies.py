"""Finds the usable items in a reply, whatever the model wrapped around them."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import json_repair
from pydantic import BaseModel

from rumen.text.nesting import map_strings
from rumen.text.records import UNSTORABLE

ItemT = TypeVar("ItemT", bound=BaseModel)

_TAG = r"(?:think|thinking|thought|reasoning)"
# Thinking opens a line, and may be cut off. A chat template may have written its opening tag already.
# A JSON string holds no line break, so neither pattern takes a tag that an item merely mentions.
_THINKING = re.compile(rf"^[ \t]*<{_TAG}>.*?(?:</{_TAG}>|\Z)", re.DOTALL | re.MULTILINE)
_END_OF_THINKING = re.compile(rf"^[ \t]*</{_TAG}>|</{_TAG}>[ \t\r]*\n", re.MULTILINE)
_ITEMS_START = re.compile(r"""(?<!\\)(?:"items"|'items'|\{\s*items)\s*:\s*\[""")
# Without an `items` list: a list under any name or none, or else an item that stands alone.
_OTHER_START = re.compile(r"""\[(?=\s*\{)|(?=\{\s*["']key["'])""")
# A string that never closes takes the rest of the text, so that no brace in it can end an item.
_STRING = r'"(?:[^"\\]|\\.)*+"?'
_STRING_OR_BRACE = re.compile(rf"{_STRING}|[{{}}]", re.DOTALL)
_NEXT_OBJECT = re.compile(rf"(?:[\s,\d]|null|{_STRING})*+(?=\{{)", re.DOTALL)


def parse_items(reply: str, item_type: type[ItemT], keys: Iterable[object]) -> list[ItemT]:
    """The first complete and valid item for each key that was asked about, in the reply's order."""
    unanswered = {str(key): key for key in keys}
    items = []
    for source in _complete_objects(without_thinking(reply)):
        try:
            fields = map_strings(_decode(source), lambda text: UNSTORABLE.sub("", text))
            if not isinstance(fields, dict) or (key := str(fields.get("key"))) not in unanswered:
                continue
            if isinstance(unanswered[key], str):
                fields["key"] = key  # Models drop the quotes around "1".
            items.append(item_type.model_validate(fields))
        except (ValueError, RecursionError):
            continue
        del unanswered[key]
    return items


def without_thinking(reply: str) -> str:
    return _END_OF_THINKING.split(_THINKING.sub("", reply))[-1]


def _complete_objects(text: str) -> Iterator[str]:
    start = _ITEMS_START if _ITEMS_START.search(text) else _OTHER_START
    position = 0
    while found := start.search(text, position):
        position = found.end()
        while gap := _NEXT_OBJECT.match(text, position):
            end = _end_of_object(text, gap.end())
            if end is None:
                return
            yield text[gap.end() : end]
            position = end


def _end_of_object(text: str, start: int) -> int | None:
    depth = 0
    for token in _STRING_OR_BRACE.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(token.group(), 0)
        if depth == 0:
            return token.end()
    return None


def _decode(source: str) -> Any:
    """Only whole objects get here: repair would just as happily close one that was cut off."""
    try:
        return json.loads(source, strict=False)
    except json.JSONDecodeError:
        return json_repair.loads(source, skip_json_loads=True)
