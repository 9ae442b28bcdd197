import json

from rumen.features.graph import episodes
from rumen.text import claude_code, conversations
from rumen.text.episodes import Episode
from tests.support.exports import chatgpt, line, lines, node
from tests.support.memories import load

ASK = node("ask", "root", "user", "Where is the boat?")


def stored(site):
    rows = site.sql("SELECT messages FROM rumen.episodes ORDER BY received_at")
    return [[each["text"] for each in row["messages"] or []] for row in rows]


async def test_a_later_export_adds_only_what_is_new_even_on_another_branch(keyless, conn):
    first = [ASK, node("a", "ask", "assistant", "At the lock.")]
    later = chatgpt(*first, node("b", "ask", "assistant", "At the weir."))
    assert await load(conn, chatgpt(*first)) == ({"conversations_added": 1, "messages_added": 2}, [])
    assert await load(conn, later) == ({"conversations_grown": 1, "messages_added": 1}, [])
    assert await load(conn, later, chatgpt(*first)) == ({"conversations_present": 1}, [])
    assert stored(keyless.site) == [["Where is the boat?", "At the lock.", "At the weir."]]
    await keyless.sweep()
    assert keyless.site.value("SELECT count(*) FROM rumen.turns WHERE at = to_timestamp(1722240000.5)") == 3

    await episodes.forget(conn, keyless.site.value("SELECT id FROM rumen.episodes"))
    assert await load(conn, later) == ({"conversations_forgotten": 1}, [])
    assert stored(keyless.site) == [[]]


async def test_a_long_transcript_is_split_as_the_reader_splits_it_for_ingest(keyless, conn, monkeypatch):
    monkeypatch.setattr(conversations, "MAX_MESSAGES", 3)
    transcript = [line(f"u{number}", str(number)) for number in range(8)]
    assert await load(conn, *transcript[:4]) == ({"conversations_added": 1, "messages_added": 4}, [])
    assert await load(conn, *transcript[:7]) == ({"conversations_grown": 1, "messages_added": 3}, [])
    bodies = claude_code.read_transcript(lines(*transcript).splitlines())
    assert [(await episodes.accept(conn, Episode(**body))).added for body in bodies] == [0, 0, 1]
    assert await load(conn, *transcript) == ({"conversations_present": 1}, [])
    assert stored(keyless.site) == [["0", "1", "2"], ["3", "4", "5"], ["6", "7"]]


async def test_a_session_that_has_been_in_an_excluded_project_is_left_out(keyless, conn):
    keyless.site.sql("UPDATE rumen.installation SET excluded_projects = '{payroll}'")
    for name in ("payroll", "blog"):
        await load(conn, line("1", "Hello", sessionId=name), line("2", name, sessionId=name, cwd=f"/gone/{name}"))
    assert stored(keyless.site) == [["Hello", "blog"]]


async def test_users_of_mem0_are_joined_only_on_request(keyless, tmp_path):
    site = keyless.site

    def files(text, *users):
        for user in users:
            (tmp_path / user).write_text(json.dumps({"results": [{"memory": f"{text} {user}", "user_id": user}]}))
        return [str(tmp_path / user) for user in users]

    def spaces(text):
        rows = site.sql("SELECT space FROM memory_items WHERE content LIKE %s ORDER BY content", [f"{text}%"])
        return [row["space"] for row in rows]

    assert site.json("import", *files("One", "ana"))[0]["users"] == "one"
    assert "several users" in site.run("import", *files("Apart", "ana", "default")).stdout
    assert site.json("import", *files("Apart", "ana", "default"))[0]["present"] == 2
    assert site.json("import", *files("Joined", "ana", "bo"), "--space", "team")[0]["users"] == "joined"
    refused = site.run("import", *files("Refused", "ana", "bo"), env={"RUMEN_SPACE": "team"})
    assert (refused.returncode, "several users" in refused.stderr) == (2, True)
    assert list(map(spaces, ("One", "Apart", "Joined", "Refused"))) == [
        ["default"],
        ["ana", "user=default"],
        ["team", "team"],
        [],
    ]


async def test_a_conversation_goes_to_the_commands_space(keyless, tmp_path):
    (path := tmp_path / "conversations.json").write_text(json.dumps([chatgpt(ASK)]))
    for space in ("ana", "default"):
        done = keyless.site.run("import", str(path), "--space", space)
        assert done.stdout.strip() == "Conversations: 1 added. Messages: 1 added."
    assert keyless.site.value("SELECT array_agg(space ORDER BY space) FROM rumen.episodes") == ["ana", "default"]
