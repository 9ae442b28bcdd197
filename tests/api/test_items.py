"""Memories by id and by page, over HTTP."""

from tests.support.api import Api
from tests.support.review import day


def test_memories_are_listed_read_and_forgotten_with_no_worker_and_nothing_private_shows(site):
    api = Api(site, {"RUMEN_EXCLUDE_PROJECTS": "diary"})
    shown = [
        str(site.insert(f"Note {each} <private>hush</private> " + "word " * 200, created_at=day(0))) for each in "abc"
    ]
    hidden = [
        site.insert("Tagged", privacy_tags=["mine"]),
        site.insert("Excluded", project="diary"),
        site.insert("Another's", space="ana"),
        outdated := site.insert("We use Redis", project="shop"),
    ]
    blanks = {"project": "", "category": None, "source_type": None, "privacy_tags": None}
    newest = api.post(
        "/memory/remember", json={"text": "We use Valkey", "supersedes": str(outdated)[:8]} | blanks
    ).json()

    first = api.read("/memory/items", limit=2)
    rest = api.read("/memory/items", limit=2, cursor=first["next"])
    assert [each["id"] for each in first["memories"] + rest["memories"]] == [newest["id"], *sorted(shown, reverse=True)]
    assert (rest["next"], rest["memories"][0]["truncated"], "hush" in str(rest)) == (None, True, False)
    assert [each["text"] for each in api.read("/memory/items", project="shop")["memories"]] == ["We use Valkey"]
    assert api.read(f"/memory/items/{shown[0][:8]}")["text"].startswith("Note a [redacted] " + "word " * 199)

    assert api.delete(f"/memory/items/{shown[0][:8]}").json() == {"id": shown[0], "changed": True}
    assert {api.get(f"/memory/items/{each}").status_code for each in (*hidden, shown[0], "00000000")} == {404}
    assert api.delete(f"/memory/items/{hidden[2]}").status_code == 404
    assert api.get("/memory/items/nonsense").status_code == 422
