"""Model-written data in the shapes that other tools export."""

import json


def node(key, parent, role, *parts, kind="text", **fields):
    message = {"id": key, "author": {"role": role}, "content": {"content_type": kind, "parts": list(parts)}}
    return {"id": key, "parent": parent, "message": message | fields}


def chatgpt(*nodes, **fields):
    mapping = {"root": {"id": "root", "parent": None, "message": None}} | {each["id"]: each for each in nodes}
    return {"id": "c1", "create_time": 1722240000.5, "mapping": mapping, "current_node": nodes[-1]["id"]} | fields


def line(key, content, role="user", **fields):
    entry = {"type": role, "sessionId": "s1", "uuid": key, "timestamp": "2026-02-03T09:00:00Z", "cwd": "/gone/shop"}
    return entry | {"message": {"role": role, "content": content}} | fields


def lines(*documents):
    return "".join(json.dumps(each) + "\n" for each in documents)
