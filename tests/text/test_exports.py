import io
import json
import subprocess
import sys
import tracemalloc
from datetime import UTC, datetime

import pytest

from rumen.text import claude_code, json_files
from rumen.text.json_files import BadLine
from rumen.text.limits import MAX_RECORD_CHARACTERS
from rumen.text.record_files import UserSpaces, read_records
from tests.support.exports import chatgpt, line, lines, node

ROW = {"id": "7", "memory": "Likes tea", "user_id": "sam", "created_at": "2025-11-01T02:13:32-07:00", "metadata": None}


def read(data):
    return list(read_records(io.BytesIO((data if isinstance(data, str) else json.dumps(data)).encode())))


def said(data):
    return [(each.speaker, each.text) for entry in read(data) for each in entry.episode.messages]


def text(words):
    return {"type": "text", "text": words}


@pytest.mark.parametrize(
    "data",
    [
        [ROW],
        {"count": 1, "next": None, "results": [ROW], "relations": []},
        "\ufeff" + json.dumps({"results": [ROW]}, indent=2).replace("\n", "\r\n"),
        '{"results": [\n' + json.dumps(ROW) + "\n]}",
        {"memories": [{"id": "7", "memory": "Likes tea", "userId": "sam", "createdAt": ROW["created_at"]}]},
        lines({"results": []}, {"results": [ROW]}),
    ],
)
def test_mem0s_rows_read_alike_in_every_form(data):
    (entry,), (plain,) = read(data), read(ROW)
    assert (entry.record, entry.user) == (plain.record, "sam")
    assert (entry.record.content, entry.record.created_at.hour) == ("Likes tea", 9)


def test_an_expired_row_is_inactive():
    rows = read([ROW | {"expiration_date": day} for day in ("2020-01-01", "2999-01-01")])
    assert [each.record.is_active for each in rows] == [False, True]


@pytest.mark.parametrize(
    "extra", [{"results": [1]}, {"memory": "b"}, {"mapping": {}}, {"type": "user", "sessionId": "s"}]
)
def test_a_line_with_content_is_a_memory_whatever_else_it_has(extra):
    assert [each.record.content for each in read(extra | {"content": "a"})] == ["a"]


def test_the_mcp_servers_observations_and_relations_are_memories():
    entity = {"type": "entity", "name": "Ana", "entityType": "person", "observations": ["Rows", "Sings"]}
    relation = {"type": "relation", "from": "Ana", "to": "Acme", "relationType": "works_at"}
    assert [each.record.content for each in read(lines(entity, relation))] == [
        "Ana (person): Rows",
        "Ana (person): Sings",
        "Ana works at Acme",
    ]


@pytest.mark.parametrize("current", ["last", None])
def test_chatgpt_gives_the_visible_messages_of_the_current_branch(current):
    spoken = {"content_type": "audio_transcription", "text": "Aloud"}
    conversation = chatgpt(
        node("system", "root", "system", "marker"),
        node("hidden", "system", "user", "marker", metadata={"is_visually_hidden_from_conversation": True}),
        node("ask", "hidden", "user", {"content_type": "image_asset_pointer"}, "Look", spoken, kind="multimodal_text"),
        node("think", "ask", "assistant", "marker", kind="thoughts"),
        node("call", "think", "assistant", "marker", recipient="python"),
        node("tool", "call", "tool", "marker"),
        node("last", "tool", "assistant", "A lock.\ue200cite\ue202turn0search1\ue201", create_time=1722240060.123456),
        node("regenerated", "ask", "assistant", "marker", create_time=1722240030),
        current_node=current,
    )
    assert said([conversation]) == [("user", "Look\n\nAloud"), ("assistant", "A lock.")]
    assert read([conversation])[0].episode.messages[0].at == datetime.fromtimestamp(1722240000.5, UTC)


def test_claude_gives_the_words_of_its_latest_branch():
    def message(key, parent, sender, **fields):
        return {"uuid": key, "parent_message_uuid": parent, "sender": sender, "created_at": "2025-01-31"} | fields

    blocks = [{"type": "thinking", "thinking": "marker"}, {"type": "tool_result", "content": [text("marker")]}]
    messages = [
        message("a", "00000000-0000-4000-8000-000000000000", "human", text="Hello", content=[]),
        message("b", "a", "assistant", text="Retried"),
        message("c", "a", "assistant", text="marker Hi", content=[*blocks, text("Hi")]),
    ]
    assert said([{"uuid": "c", "chat_messages": messages}]) == [("user", "Hello"), ("assistant", "Hi")]
    flat = [each | {"parent_message_uuid": None} for each in messages]
    assert len(said([{"uuid": "c", "chat_messages": flat}, {"uuid": "d", "chat_messages": []}])) == 3


def test_a_transcript_gives_only_what_the_person_and_claude_said():
    def attached(key, **attachment):
        return {"type": "attachment", "sessionId": "s1", "uuid": key, "attachment": attachment}

    reminder = "<system-reminder>marker </system-reminder> marker</system-reminder>"
    transcript = lines(
        {"type": "summary", "summary": "marker", "leafUuid": "x"},
        {"type": "file-history-snapshot", "messageId": "x", "snapshot": {}},
        {"type": "queue-operation", "sessionId": "s1", "content": "marker"},
        {"type": "system", "sessionId": "s1", "content": "marker"},
        line("1", [text("<ide_opened_file>marker</ide_opened_file>"), text("Stream the rows.")]),
        line("1", "Stream the rows."),
        *(line(flag, "marker", **{flag: True}) for flag in ("isMeta", "isSidechain", "isCompactSummary")),
        line("2", [{"type": "thinking", "thinking": "marker"}, text("I will."), {"type": "tool_use"}], "assistant"),
        line("3", [{"type": "tool_result", "content": "marker"}, text("[Request interrupted by user]")]),
        line("4", "<command-name>/model</command-name>\n<command-args>marker</command-args>"),
        line("5", "<command-message>marker</command-message>\n<command-args>fix the export</command-args>"),
        line("6", "<local-command-stdout>marker</local-command-stdout>"),
        line("7", "Stop hook feedback:\nmarker"),
        line("8", "<user-prompt-submit-hook>marker</user-prompt-submit-hook>"),
        line("9", f"Use a <div>.\n{reminder}"),
        line("10", "What is a <system-reminder> for?"),
        line("11", "marker", origin={"kind": "task-notification"}),
        line("tick", "<tick>marker</tick>"),
        attached("12", type="hook_additional_context", content=["marker"]),
        attached("13", type="queued_command", prompt="And test it."),
        attached("14", type="queued_command", prompt="marker", commandMode="task-notification"),
    )
    words = ["Stream the rows.", "I will.", "fix the export", "Use a <div>.", "What is a <system-reminder> for?"]
    assert [words for _, words in said(transcript)] == [*words, "And test it."]
    (body,) = claude_code.read_transcript((transcript + '{"type": "us').splitlines())
    assert (body["id"], body["project"], len(body["messages"])) == (read(transcript)[0].episode.id, "shop", 6)


def test_the_project_is_the_repository_also_from_a_subfolder_or_a_worktree(tmp_path):
    for folder in ("shop/.git", "shop/src", "branch"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "branch/.git").write_text(f"gitdir: {tmp_path}/shop/.git/worktrees/branch\n")
    folders = [str(tmp_path / "shop/src"), str(tmp_path / "branch"), "C:\\code\\shop", ""]
    assert list(map(claude_code.project_of, folders)) == ["shop", "shop", "shop", "global"]


def test_a_folder_that_is_gone_still_has_its_repository(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for folder in (".git", "shop/.git"):
        (tmp_path / folder).mkdir(parents=True)
    folders = [f"{tmp_path}/shop/old/src", "C:\\shop\\.claude\\worktrees\\fix", f"{tmp_path}/blog"]
    assert list(map(claude_code.project_of, folders)) == ["shop", "shop", "blog"]


def test_the_reader_of_transcripts_imports_no_library():
    script = (
        "import sys; before = set(sys.modules); import rumen.text.claude_code; "
        "print({name.split('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "{'rumen'}"


def test_a_long_message_is_split_whole_and_after_redaction():
    words = "word " * 12_790
    pieces = said(lines(line("1", f"{words}<private>{'marker ' * 50}</private> {words}end")))
    assert len(pieces) == 2
    assert "".join(piece for _, piece in pieces) == f"{words}[redacted] {words}end"


def test_a_conversation_may_be_longer_than_a_memory():
    bulk = "x" * MAX_RECORD_CHARACTERS
    conversation = chatgpt(node("a", "root", "tool", bulk), node("b", "a", "user", "Hi"))
    transcript = lines(line("1", [{"type": "image", "source": bulk}, text("Hi")]))
    assert said([conversation]) == said(transcript) == [("user", "Hi")]


def test_half_an_emoji_in_an_array_costs_nothing_else_wherever_a_piece_ends(monkeypatch):
    data = [{"content": "a\ud83d b\ude00 \ud83d😀 \\ud83d é\\\ud83d"}]
    for size in range(12, 40):
        monkeypatch.setattr(json_files, "_PIECE_CHARACTERS", size)
        assert [each.record.content for each in read(data)] == ["a� b� �😀 \\ud83d é\\�"]


@pytest.mark.parametrize(
    ("data", "found"),
    [
        ("# Notes\n\n- marker\n", "rumen vault add"),
        ("id,text\n1,marker\n", "CSV"),
        ("PK\x03\x04\x00marker", "ZIP"),
        ("<html>marker</html>", "HTML"),
        ({"note": "marker"}, "`note`"),
        ([{"mapping": "marker"}], "`mapping`"),
        ([chatgpt(node("a", "root", "user", "Hi", create_time="marker"))], "not a date"),
    ],
)
def test_an_unknown_file_is_named_once_without_its_text(data, found):
    (problem,) = read(data)
    assert (found in problem.cause, "marker" in problem.cause) == (True, False)


@pytest.mark.parametrize(
    ("start", "unit", "end"),
    [
        ('{"results": [', json.dumps(ROW | {"memory": "a" * 50_000}) + ",", json.dumps(ROW) + "]}"),
        ("[", json.dumps(chatgpt(node("a", "root", "user", "a" * 50_000))) + ",", '{"mapping": {}}]'),
        ("", lines(line(None, "a" * 50_000)), ""),
    ],
    ids=["mem0", "chatgpt", "transcript"],
)
def test_memory_does_not_grow_with_an_export(start, unit, end):
    stream = io.BytesIO((start + unit * 500 + end).encode())
    tracemalloc.start()
    try:
        assert {type(each) is BadLine for each in UserSpaces("default", False).placed(read_records(stream))} == {False}
        assert tracemalloc.get_traced_memory()[1] < 8_000_000
    finally:
        tracemalloc.stop()
