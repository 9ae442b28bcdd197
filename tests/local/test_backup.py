"""Backups on a real Postgres. `test_commands.py` restores one under a whole running stack."""

import asyncio
import re
import stat

import pytest

from rumen.db import migrate
from rumen.errors import RumenError
from rumen.local import backup, backup_file
from rumen.stream.capture import provision
from tests.support.notes import TIME_ZONES, WEBHOOKS


def embedded(site):
    """Makes the site's database pass for its home's own."""
    site.settings.home.mkdir(exist_ok=True)
    site.settings.endpoints_file.write_text(f"DATABASE_URL={site.env['DATABASE_URL']}\n")
    return site


def contents(site):
    return sorted(site.dump_of_rumen().splitlines()), site.sql("SELECT t::text FROM memory_items t ORDER BY id")


@pytest.fixture
def file(site, tmp_path):
    (tmp_path / "backups").mkdir()
    embedded(site)
    return tmp_path / "backups" / "Zoë's store.backup"


@pytest.fixture
def restore(monkeypatch):
    """With no Kafka to resume."""

    async def nothing(*_):
        pass

    def run(site, file):
        backup.check(file)
        backup.restore(site.settings, file)

    monkeypatch.setattr(provision, "start_capture", nothing)
    return run


async def test_all_comes_back_but_the_access_that_was_taken_away(bench, site, file, restore):
    await bench.handle(*site.insert_many(WEBHOOKS[:2]))
    await bench.settle()
    site.sql("DELETE FROM rumen.workers")
    site.sql("INSERT INTO rumen.tokens SELECT gen_random_uuid(), s::bytea, s, true FROM unnest('{ana,bo}'::text[]) s")
    site.sql("INSERT INTO rumen.webhooks (space, format, url, secret) VALUES ('bo', 'slack', 'http://bo.invalid', '')")
    [written] = site.json("backup", file.parent)
    [file] = file.parent.iterdir()
    assert (str(file), file.stat().st_size, stat.S_IMODE(file.stat().st_mode)) == (*written.values(), 0o600)
    whole = contents(site)

    site.sql("DELETE FROM rumen.tokens WHERE space = 'bo'; DELETE FROM rumen.webhooks")
    expected = contents(site)
    await bench.handle(*site.insert_many(TIME_ZONES))
    site.sql("DELETE FROM memory_items; CREATE TABLE rumen.later (id uuid REFERENCES memory_items)")
    await asyncio.to_thread(restore, site, file)
    assert contents(site) == expected != whole
    assert [each["method"] for each in site.json("insights")] == ["model"]

    # On another machine, or after the store has been wrecked.
    site.sql("DROP SCHEMA rumen CASCADE")
    await asyncio.to_thread(restore, site, file)
    assert contents(site) == whole


def test_an_older_backup_is_migrated(bare, tmp_path, restore, monkeypatch):
    site, shipped = embedded(bare), migrate._shipped
    with monkeypatch.context() as older:
        older.setattr(migrate, "_shipped", lambda **options: dict(list(shipped(**options).items())[:-1]))
        asyncio.run(provision.migrate_store(site.settings, create_store=True))
        site.insert(WEBHOOKS[0])
        backup.back_up(site.settings, tmp_path / "old")
    site.sql("DELETE FROM memory_items")
    restore(site, tmp_path / "old")
    assert WEBHOOKS[0] in site.ok("export")


def test_a_backup_that_cannot_be_used_changes_nothing(site, file, restore):
    site.insert(WEBHOOKS[0])
    gone = f"{site.settings.namespace}_gone"
    site.sql(f"CREATE ROLE {gone}; GRANT SELECT ON memory_items TO {gone}")
    backup.back_up(site.settings, file)
    site.sql(f"DROP OWNED BY {gone}; DROP ROLE {gone}")
    site.insert(WEBHOOKS[1])
    before, good = contents(site), file.read_bytes()

    def sealed(data):
        with backup_file.sealing(file, []) as draft:
            draft.write_bytes(data)
        return file.read_bytes()

    for data, cause in [
        (good[:-200], "cut short"),
        (b"", "not made by `rumen backup`"),
        (good.replace(b"memory_items", b"memory_itemz", 1), "damaged"),
        (good.replace(b'"migrations":[', b'"migrations":["rumen/999_later.sql",'), "A newer Rumen"),
        # These two fail only once the store has been emptied.
        (sealed(good[: good.rindex(b"\nrumen-backup") - 100]), "as it was"),
        (good, "as it was.*_gone.* does not exist"),
    ]:
        file.write_bytes(data)
        with pytest.raises(RumenError, match=re.compile(cause, re.DOTALL)):
            restore(site, file)
        assert contents(site) == before, cause


def test_nothing_is_replaced_without_consent_or_in_an_outside_store(site, file):
    site.ok("backup", file)
    first = file.read_bytes()
    site.insert(WEBHOOKS[0])
    for command in ("backup", "restore"):
        done = site.run(command, file)
        assert (done.returncode, "--yes" in done.stderr) == (2, True)
    assert "No backup was written" in site.run("backup", file.parent / "missing" / "folder").stderr

    site.settings.endpoints_file.unlink()
    for command in ("backup", "restore"):
        done = site.run(command, file, "--yes")
        assert (done.returncode, "outside database" in done.stderr) == (2, True)
    assert [path.read_bytes() for path in file.parent.iterdir()] == [first]
    assert site.value("SELECT count(*) FROM memory_items") == 1
