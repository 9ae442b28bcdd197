"""What a user puts into a home, and reads back, through public commands and routes. The notes are model-written."""

import json
from dataclasses import dataclass
from uuid import uuid4

import httpx2

from tests.support.api import bearer
from tests.support.notes import TIME_ZONES, UNRELATED
from tests.support.review import TABS, day
from tests.support.site import Site, eventually

# Each is one lesson, learnt in several projects, under the mark that its insight gets.
LESSONS = {
    "seen": (
        *TIME_ZONES,
        "Reminders went out an hour late because timestamps were stored in local time. Store timestamps in UTC and "
        "convert them only for display.",
    ),
    "dismissed": (
        "Adding an index locked the orders table for ten minutes. Always create an index concurrently on a large "
        "table, so that writes are not blocked.",
        "The deploy blocked writes while an index was built on the large events table. Create the index "
        "concurrently, so that the table is not locked.",
    ),
    "unseen": (
        "Totals were a cent off because money was held in floating point. Keep money as integer cents, which have "
        "no rounding errors.",
        "Refunds had rounding errors since money was held in floating point. We now keep money as integer cents.",
    ),
}
LATE_LESSON = (
    "The container ran out of memory reading a whole CSV export at once. Stream large CSV files row by row.",
    "Loading a large CSV file whole ran the importer out of memory. Stream the CSV row by row instead.",
)
PROJECTS = ("ledger", "dashboard", "calendar")
PRIVATE = "The surprise party for Zoë is at the lighthouse."
ANSWER = "Applications pin their dependencies, and libraries do not."
TURN = "Marisol works at Tidewater Labs."
VAULT_NOTE = "Descale the espresso machine with citric acid every March."

_INSIGHT = ("id", "text", "method", "source_memory_ids", "projects", "created_at")
_MEMORY = ("id", "content", "project", "source_type", "created_at", "privacy_tags", "archived")
_EPISODE = ("episode_id", "received_at", "state", "turns", "entities", "facts")
_SPEND = ("day", "pass", "calls", "input_tokens", "output_tokens", "usd")


@dataclass(frozen=True)
class Filled:
    """The ids that the user was given."""

    marks: dict[str, str]
    hidden: set[str]
    episode: str


def api(site: Site) -> httpx2.Client:
    endpoints = site.settings.local_endpoints()
    return httpx2.Client(
        base_url=endpoints["RUMEN_API_URL"],
        headers=bearer(endpoints["RUMEN_API_TOKEN"]),
        event_hooks={"response": [httpx2.Response.raise_for_status]},
        trust_env=False,
        timeout=60,
    )


def load(site: Site, *lessons: tuple[str, ...]) -> None:
    lines = (
        json.dumps({"content": text, "project": PROJECTS[n], "source_type": "decision", "created_at": str(day(15 * n))})
        for lesson in lessons
        for n, text in enumerate(lesson)
    )
    site.ok("import", "-", "--yes", stdin="\n".join(lines))


def fill(site: Site) -> Filled:
    """Needs a running stack with a worker and a writer."""
    load(site, *LESSONS.values(), TABS, UNRELATED[:3])
    private = str(uuid4())
    site.ok("import", "-", "--yes", stdin=json.dumps({"id": private, "content": PRIVATE, "privacy_tags": ["personal"]}))
    forgotten = site.ok("remember", UNRELATED[3]).strip()
    site.ok("forget", forgotten)
    vault = site.folder / "vault"
    vault.mkdir()
    (vault / "Kitchen.md").write_text(f"# Espresso machine\n\n{VAULT_NOTE}\n")
    site.ok("vault", "add", vault, "--yes")

    with api(site) as http:
        episode = http.post("/memory/ingest", json={"messages": [{"role": "user", "content": TURN}]}).json()
        site.wait()
        [draft] = eventually(lambda: [each for each in site.json("doctrine", "list") if each["status"] == "drafted"])
        site.ok("doctrine", "ratify", draft["id"])
        [question] = (each for each in site.json("questions") if "lockfile" in str(each))
        site.ok("answer", question["id"], ANSWER)
        site.wait()

        given = {insight_on(site, lesson): mark for mark, lesson in LESSONS.items()}
        for insight, mark in given.items():
            http.put(f"/insights/{insight}/mark", json={"mark": mark})
    return Filled(given, {forgotten, private}, episode["episode_id"])


def insight_on(site: Site, lesson: tuple[str, ...]) -> str:
    ids = {each["id"] for each in site.json("export") if each["content"] in lesson}
    [found] = (each["id"] for each in site.json("insights") if set(each["source_memory_ids"]) == ids)
    return found


def marks(site: Site) -> dict[str, str]:
    with api(site) as http:
        pages = {mark: http.get("/insights", params={"mark": mark}).json() for mark in LESSONS}
    return {each["id"]: mark for mark, page in pages.items() for each in page["insights"]}


def stored(site: Site, filled: Filled) -> dict[str, list[dict]]:
    """Only the fields that hold what was stored, so that a later version may show more."""
    with api(site) as http:
        listings = {
            "memories": (site.json("export"), _MEMORY),
            "insights": (http.get("/insights", params={"id": list(marks(site))}).json()["insights"], _INSIGHT),
            "answers": (site.json("questions", "--all"), ("id", "question", "answer", "answered_at", "memory_id")),
            "doctrine": (site.json("doctrine", "list", "--all"), ("id", "status", "title", "text", "memory_id")),
            "episodes": ([http.get(f"/memory/episodes/{filled.episode}").json()], _EPISODE),
            "vaults": (site.json("vault", "list"), ("path", "project", "notes", "sections")),
            "spend": (site.json("spend", "--days", "2"), _SPEND),
        }
    assert all(rows for rows, _ in listings.values()), listings
    return {name: [{key: row[key] for key in keys} for row in rows] for name, (rows, keys) in listings.items()}


def search(site: Site, *queries: str) -> dict[str, tuple[str, str]]:
    """The kind and text of each hit, by its id."""
    with api(site) as http:
        pages = [http.get("/memory/search", params={"q": query}).json() for query in queries]
    return {hit["id"]: (hit["kind"], hit["text"]) for page in pages for hit in page["results"]}
