"""The last release fills a home, and the present code takes it over."""

import subprocess
from pathlib import Path

import psutil
import pytest

from rumen.local import control
from rumen.settings import isolated_environment
from tests.attach.stores import mnestra_store
from tests.support.notes import UNRELATED
from tests.support.site import Site, eventually
from tests.support.tutorial import follow_tutorial
from tests.upgrade import contents
from tests.upgrade.contents import ANSWER, LATE_LESSON, LESSONS, PRIVATE, TURN, VAULT_NOTE, Filled
from tests.upgrade.release import ROOT, migrations

QUICK = {"RUMEN_DOCTRINE_WINDOW_SECONDS": "1"}

pytestmark = pytest.mark.timeout(600)


def test_no_released_migration_has_changed(release):
    released, present = (migrations(source, "store", "rumen") for source in (release.source, ROOT))
    assert released
    assert [name for name in released if present.get(name) != released[name]] == []


def test_an_embedded_store_is_upgraded_after_a_stop(release, model, tmp_path):
    env = {**isolated_environment(tmp_path / "home"), **QUICK}
    old, new = Site(env | model.env, tmp_path, release.python), Site(env | model.env, tmp_path)
    try:
        filled, before = use(old, release.source, "store", "rumen")
        old.ok("down")
        take_over(new, filled, before, "store", "rumen")
        follow_tutorial(env, tmp_path)
    finally:
        control.stop(new.settings, purge=True)


def test_an_attached_store_is_upgraded_while_its_stack_runs(release, model, shared_servers, tmp_path):
    with mnestra_store(shared_servers, tmp_path, "036", original=True) as store:
        store.site.insert(UNRELATED[4])
        # A memory goes into an attached store only with an OpenAI vector. The release takes these two settings for it.
        openai = {"OPENAI_API_KEY": "stand-in-key", "OPENAI_BASE_URL": f"{model.url}/v1"}
        # The shell names no store, so both versions go by what `rumen attach` saved.
        env = {**isolated_environment(store.site.settings.home), **QUICK}
        old = Site(env | model.env | openai, tmp_path, release.python)
        new = Site(env | model.env | model.openai_env, tmp_path)
        try:
            old.ok("attach", "--yes", "--writes", "links", env=store.site.env | {"RUMEN_EMBEDDER": "local"})
            filled, before = use(old, release.source, "rumen")
            owners_rows = store.checksums()
            take_over(new, filled, before, "rumen")
            assert owners_rows.items() <= store.checksums().items()
            assert new.json("status")[0]["writes"] == ["links"]
            follow_tutorial(env | model.openai_env, tmp_path)
            assert store.slots() == {}
        finally:
            control.stop(new.settings, purge=True)


def use(old: Site, source: Path, *folders: str):
    """Leaves the stack running with no worker, and a lesson's notices in Kafka."""
    old.ok("up", "--detach")
    assert_runs(old, source, *folders)
    filled = contents.fill(old)
    hits = contents.search(old, TURN, VAULT_NOTE, ANSWER, LESSONS["seen"][0])
    assert {kind for kind, _ in hits.values()} >= {"memory", "doctrine", "turn", "fact", "note"}
    old.wait()
    eventually(lambda: not waiting(old))
    old.ok("up", "--detach", "--workers", "0")
    contents.load(old, LATE_LESSON)
    eventually(lambda: waiting(old) >= len(LATE_LESSON))
    return filled, (contents.stored(old, filled), contents.marks(old), hits)


def take_over(new: Site, filled: Filled, before, *folders: str) -> None:
    stored, marks, hits = before

    # With no worker yet, this is what the migrations alone have left.
    new.ok("up", "--detach", "--workers", "0")
    assert contents.stored(new, filled) == stored
    assert contents.marks(new) == marks
    assert waiting(new) >= len(LATE_LESSON)

    new.ok("up", "--detach", "--workers", "1")
    assert_runs(new, ROOT, *folders)
    new.wait()
    eventually(lambda: not waiting(new))
    assert contents.insight_on(new, LATE_LESSON) not in marks
    now = contents.stored(new, filled)
    assert lost(stored, now, *stored.keys() - {"spend"}) == []
    assert sum(row["calls"] for row in now["spend"]) > sum(row["calls"] for row in stored["spend"])
    assert marks.items() <= contents.marks(new).items()
    found = contents.search(new, TURN, VAULT_NOTE, ANSWER, LESSONS["seen"][0], PRIVATE, UNRELATED[3])
    assert [hit for key, hit in hits.items() if hit[0] != "insight" and found.get(key) != hit] == []
    assert not filled.hidden & found.keys()

    # A redo may choose and word insights anew. What a person decided stays.
    new.ok("replay", "--redo")
    new.wait()
    assert filled.marks.items() <= contents.marks(new).items()
    assert lost(stored, contents.stored(new, filled), "memories", "answers", "doctrine", "episodes", "vaults") == []
    assert new.json("failed") == []


def lost(before, after, *names: str) -> list[dict]:
    return [row for name in names for row in before[name] if row not in after[name]]


def waiting(site: Site) -> int:
    return sum(lag["events"] for lag in site.json("lag") if lag["stage"] in ("route", "live", "bulk"))


def assert_runs(site: Site, source: Path, *folders: str) -> None:
    """The worker and the API run the code in `source`, and the store has exactly its migrations."""
    children = {child.name: child for child in control.children(site.settings)}
    for name in ("worker-1", "api"):
        process = psutil.Process(children[name].pid)
        command = [process.cmdline()[0], "-P", "-c", "import rumen; print(rumen.__file__)"]
        imported = subprocess.run(command, env=process.environ(), capture_output=True, text=True, check=True).stdout
        assert Path(imported.strip()).samefile(source / "streams/rumen/__init__.py")
    store = Site({"DATABASE_URL": site.settings.url("DATABASE_URL")}, site.folder)
    assert {row["name"] for row in store.sql("SELECT name FROM rumen.migrations")} == migrations(
        source, *folders
    ).keys()
