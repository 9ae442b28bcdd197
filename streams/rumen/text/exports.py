"""What mem0, the MCP reference server, ChatGPT and Claude write, as memories and conversations."""

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any
from uuid import UUID, uuid5

from rumen.text.conversations import Conversation, Said, texts_in

_DERIVED_IDS = UUID("d2f6b8a4-5c17-4e39-a0d3-7b9e41c6f258")
_MEM0_KEPT = ("user_id", "agent_id", "app_id", "run_id", "actor_id", "categories", "expiration_date")
# Marks for citations and widgets, which only ChatGPT's own page can show.
_CHATGPT_ENTITY = re.compile('\ue200entity\ue202\\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201')
_CHATGPT_MARK = re.compile("\ue200[^\ue200\ue201]*\ue201|[\ue203\ue204\ue206]|【[\\d:]+†[^【】]*】")


def mem0_memory(given: Mapping[str, Any]) -> tuple[dict[str, Any], str]:
    """The row as a line of Rumen's, and its user's space. The project and space are as for an attached mem0."""
    # The JavaScript client writes `userId`.
    row = {re.sub("(?=[A-Z])", "_", key).lower(): value for key, value in given.items()}
    metadata = dict(row.get("metadata") or {})
    expiry = str(row.get("expiration_date"))
    has_expired = re.match(r"\d{4}-\d\d-\d\d", expiry) and expiry[:10] < datetime.now(UTC).date().isoformat()
    user = str(row["user_id"]) if row.get("user_id") is not None else ""
    line = {
        "id": _uuid_for(row["id"], user) if row.get("id") else None,
        "content": row["memory"],
        "project": metadata.get("project") or row.get("agent_id"),
        "created_at": row.get("created_at"),
        "updated_at": row.get("updated_at"),
        "archived": True if has_expired else None,
        "metadata": metadata | {key: row[key] for key in _MEM0_KEPT if row.get(key)},
    }
    return line, f"user={user}" if re.match(r"default\Z|(user|agent|run)=", user) else user


def _uuid_for(key: object, user: str) -> UUID:
    try:
        return UUID(str(key))
    except ValueError:
        return uuid5(_DERIVED_IDS, ascii((user, key)))


def mcp_memories(item: Mapping[str, Any]) -> list[dict[str, Any]]:
    """One for each observation, so that an entity that gains one adds only that."""
    if "relationType" in item:
        return [{"content": f"{item['from']} {item['relationType'].replace('_', ' ')} {item['to']}"}]
    entity = f"{item['name']} ({item['entityType']})" if item["entityType"] else item["name"]
    texts = [f"{entity}: {each}" for each in texts_in(item.get("observations"))]
    return [{"content": text} for text in texts or [entity]]


def chatgpt_conversation(item: Mapping[str, Any]) -> Conversation:
    nodes = item["mapping"]
    leaf = item.get("current_node")
    if leaf not in nodes:
        parents = {node.get("parent") for node in nodes.values()}
        leaves = (key for key in reversed(nodes) if key not in parents)
        leaf = max(leaves, key=lambda key: (nodes[key].get("message") or {}).get("create_time") or 0, default=None)
    branch = _branch(nodes, leaf, lambda node: node.get("parent"))
    messages = [said for node in branch if (said := _chatgpt_message(node.get("message") or {}))]
    return _conversation("chatgpt", item.get("conversation_id") or item.get("id"), item.get("create_time"), messages)


def _chatgpt_message(message: Mapping[str, Any]) -> Said | None:
    role = (message.get("author") or {}).get("role")
    content, metadata = message.get("content") or {}, message.get("metadata") or {}
    if (
        role not in ("user", "assistant")
        # Any other recipient is a tool, and other content is code, reasoning or custom instructions.
        or message.get("recipient") not in (None, "all")
        or content.get("content_type") not in (None, "text", "multimodal_text")
        or message.get("channel") == "analysis"
        or metadata.get("is_visually_hidden_from_conversation")
        or metadata.get("is_user_system_message")
    ):
        return None
    text = "\n\n".join(texts_in(content.get("parts"), ("text", "audio_transcription"), "content_type"))
    if role == "assistant":
        text = _CHATGPT_MARK.sub("", _CHATGPT_ENTITY.sub(r"\1", text))
    return {"speaker": role, "text": text, "id": message.get("id"), "at": message.get("create_time") or None}


def claude_conversation(item: Mapping[str, Any]) -> Conversation:
    branch = item["chat_messages"] or []
    by_id = {each.get("uuid"): each for each in branch}
    # Older exports have no parents, and list one branch.
    if branch[1:] and all(each.get("parent_message_uuid") for each in branch[1:]):
        parents = {each.get("parent_message_uuid") for each in branch}
        if (leaf := item.get("current_leaf_message_uuid")) is None or leaf not in by_id:
            leaves = (key for key in reversed(by_id) if key not in parents)
            leaf = max(leaves, key=lambda key: by_id[key].get("created_at") or "", default=None)
        if parents & by_id.keys():
            branch = _branch(by_id, leaf, lambda message: message.get("parent_message_uuid"))
    return _conversation("claude", item.get("uuid"), item.get("created_at"), list(_claude_messages(branch)))


def _claude_messages(branch: list[Any]) -> Iterator[Said]:
    for message in branch:
        blocks = message.get("content") or []
        texts = texts_in(blocks, ("text", "voice_note"))
        # `text` repeats the blocks, with thinking and a notice for each tool.
        if not texts and (message["sender"] != "assistant" or all(each.get("type") == "text" for each in blocks)):
            texts = texts_in(message.get("text"))
        if speaker := {"human": "user", "user": "user", "assistant": "assistant"}.get(message["sender"]):
            text = "\n\n".join(texts)
            yield {"speaker": speaker, "text": text, "id": message.get("uuid"), "at": message.get("created_at") or None}


def _branch(nodes: Mapping[Any, Any], leaf: object, parent_of: Callable[[Any], object]) -> list[Any]:
    """From the root to the leaf. The other branches were edited or regenerated away."""
    path = {}
    while leaf is not None and leaf in nodes and leaf not in path:
        path[leaf] = nodes[leaf]
        leaf = parent_of(nodes[leaf])
    return list(reversed(path.values()))


def _conversation(maker: str, key: object, began: object, messages: list[Said]) -> Conversation:
    if messages := [each for each in messages if each["text"].strip()]:
        messages[0]["at"] = messages[0]["at"] or began or None
    return Conversation(f"{maker} {key or (began, messages[:1])}", "global", messages)
