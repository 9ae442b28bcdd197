"""What the person and Claude said in a Claude Code transcript. Needs only the standard library, to start quickly."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby
from pathlib import Path, PureWindowsPath
from typing import Any

from rumen.text.conversations import Conversation, Said, texts_in

HOOK_TAG = "rumen-hook"
"""Frames what `rumen hook` adds, which is left out even where Claude repeats it."""

_NOT_SAID = ("isSidechain", "isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isApiErrorMessage", "teamName")
# Claude Code, hooks and editors write these in the person's name.
_WRAPPER = re.compile(
    r"<(system-reminder|[a-z-]{1,30}-hook|(?:local-)?command-[a-z]{1,9}|bash-(?:input|stdout|stderr)|ide_[a-z_]{1,20}"
    r"|task-notification|(?:teammate|agent|cross-session)-message)[\s>]"
)
_NOTICE = re.compile(
    r"\[Request interrupted by user|Caveat: The messages below|This session is being continued from a previous"
    r"|[A-Z][A-Za-z]+(?::\S+)? (?:hook (?:feedback|success|additional context):|hook blocking error"
    r"|operation blocked by hook)|<(tick|goal)>[^<]*</\1>\Z"
)
_COMMAND_WORDS = re.compile(r"<command-args>([^<]*(?:<(?!/?command-args>)[^<]*)*)</command-args>")


def read_transcript(lines: Iterable[str | bytes]) -> Iterator[dict[str, Any]]:
    """Bodies for `POST /memory/ingest`. A longer transcript gives the same ones, with more messages at the end."""
    for session in sessions(entries(lines)):
        yield from session.episodes()


def entries(lines: Iterable[str | bytes]) -> Iterator[dict[str, Any]]:
    for line in lines:
        # The last line may be half written.
        with suppress(ValueError, RecursionError):
            if is_entry(entry := json.loads(line)):
                yield entry


def is_entry(value: object) -> bool:
    """Whether it is a line of a transcript, and not a memory that happens to have a `type`."""
    if not isinstance(value, dict) or not isinstance(kind := value.get("type"), str):
        return False
    if "content" in value:
        return kind in ("system", "queue-operation") and bool(value.keys() & {"sessionId", "parentUuid"})
    if kind in ("user", "assistant") and isinstance(value.get("message"), dict):
        return True
    return bool(value.keys() & {"sessionId", "parentUuid", "leafUuid", "messageId"}) or kind == "summary"


def sessions(lines: Iterable[dict[str, Any]]) -> Iterator[Conversation]:
    """In the file's order, which a rewind does not change. Read each one's messages before the next session."""
    spoken = ((entry, said) for entry in lines if (said := _said_in(entry)))
    for session_id, group in groupby(spoken, lambda pair: pair[0].get("sessionId")):
        entry, first = next(group)
        messages = chain([first], (said for _, said in group))  # noqa: B031
        name = f"claude-code {session_id or first['id']}"
        yield Conversation(name, project_of(str(entry.get("cwd") or "")), _once_each(messages))


def project_of(folder: str) -> str:
    """The name of the repository that the folder is in. If this machine has none there, the folder's own."""
    # Claude Code's own worktrees are inside their repository, and are removed after the session.
    folder = re.split(r"[/\\]\.claude[/\\]worktrees[/\\]", folder)[0]
    path = Path(folder)
    with suppress(OSError, ValueError, RuntimeError):
        for root in (path, *path.parents) if path.is_absolute() else ():
            # A folder that is gone was hardly part of a home, or a whole disk, that is kept in git.
            if (git := root / ".git").exists() and (path.is_dir() or root not in (Path.home(), root.parent)):
                worktree = git.is_file() and re.search(r"([^/\s][^/]*)/\.git/worktrees/", git.read_text())
                return worktree[1] if worktree else root.name or "global"
    # This kind of path takes both separators.
    return PureWindowsPath(folder).name.strip() or "global"


def _once_each(messages: Iterable[Said]) -> Iterator[Said]:
    """Resuming a session can write its lines again."""
    seen: set[str] = set()
    for message in messages:
        if message["id"] is None or str(message["id"]) not in seen:
            seen.add(str(message["id"]))
            yield message


def _said_in(entry: dict[str, Any]) -> Said | None:
    speaker, body = entry["type"], entry.get("message")
    attachment = entry.get("attachment")
    # What the person typed while Claude was working. All other attachments are from hooks, tools and Claude Code.
    if isinstance(attachment, dict) and attachment.get("type") == "queued_command":
        if attachment.get("commandMode", "prompt") != "prompt" or _is_automatic(attachment):
            return None
        speaker, body = "user", {"content": attachment.get("prompt")}
    if speaker not in ("user", "assistant") or not isinstance(body, dict):
        return None
    if _is_automatic(entry) or body.get("model") == "<synthetic>":
        return None
    texts = texts_in(body.get("content"))
    own = (typed(each) if speaker == "user" else _without(HOOK_TAG, each) for each in texts)
    text = "\n\n".join(filter(None, own)).strip()
    if text in ("", "(no content)"):
        return None
    return {"speaker": speaker, "text": text, "id": entry.get("uuid"), "at": entry.get("timestamp")}


def _is_automatic(entry: dict[str, Any]) -> bool:
    origin = entry.get("origin")
    return any(map(entry.get, _NOT_SAID)) or (isinstance(origin, dict) and origin.get("kind", "human") != "human")


def typed(text: str) -> str:
    """The person's own words. Of a slash command, those are its arguments, unless they are one word like `opus`."""
    text = text.strip()
    if _NOTICE.match(text):
        return ""
    if text.startswith("<command-") and (words := _COMMAND_WORDS.search(text)):
        return words[1].strip() if len(words[1].split()) > 1 else ""
    for tag in dict.fromkeys(_WRAPPER.findall(text)):
        text = _without(tag, text)
    return text.strip()


def _without(tag: str, text: str) -> str:
    """Each wrapper ends at the last closing tag before the next one opens, since a hook's text may hold such a tag."""
    before, *wrapped = re.split(f"(?=<{tag}[\\s>])", text)
    closing = f"</{tag}>"
    if closing not in text:
        # A tag in mid-sentence is only being talked about.
        return text if before.strip() or not wrapped else ""
    return before + "".join(each.rpartition(closing)[2] for each in wrapped if closing in each)
