"""What is ratified is what was shown, and its borrowed words go with their sources."""

import pytest

from rumen.features.doctrine import review
from rumen.resources import shipped
from rumen.search import queries as search
from tests.support.api import Api
from tests.support.notes import WEBHOOKS
from tests.support.review import change, scanned_cluster

MEMORIES = "SELECT content FROM memory_items WHERE source_type = 'doctrine'"
OWN = "Never trust a sender to call only once."


@pytest.mark.parametrize(
    ("wording", "status", "left"),
    [(None, "candidate", None), (OWN + " {}", "drafted", OWN + " [withdrawn]"), (OWN, "ratified", OWN)],
)
async def test_borrowed_words_go_with_their_source_and_a_persons_own_stay(keyless, site, conn, wording, status, left):
    ids = await scanned_cluster(keyless)
    [shown] = await review.listed(conn)
    [source] = (each for each in ids if each.hex[:8] in shown.text)
    memory_id = (await review.ratify(keyless.ctx, shown.id, wording and wording.format(shown.text))).memory_id
    await keyless.handle(memory_id)
    assert await search.visible(conn, [memory_id])

    site.sql("UPDATE memory_items SET privacy_tags = '{legal}' WHERE id = %s", [source])
    assert bool(await search.visible(conn, [memory_id])) == (status == "ratified")
    assert (str(memory_id) in site.ok("export")) == (status == "ratified")
    await change(keyless, source, "privacy_tags = '{legal}'")

    [row] = site.sql("SELECT status, doctrine_text AS text FROM doctrine_registry")
    assert row == {"status": status, "text": left}
    assert site.sql(MEMORIES) == ([{"content": OWN}] if status == "ratified" else [])
    assert (await review.ratify(keyless.ctx, shown.id)).memory_id


async def test_a_wording_that_changed_after_it_was_shown_is_refused(keyless, site):
    await scanned_cluster(keyless, WEBHOOKS)
    api = Api(site)
    [shown], path = site.json("doctrine", "list"), f"/doctrine/{api.read('/doctrine')[0]['id']}"
    site.sql("UPDATE doctrine_registry SET status = 'drafted', doctrine_text = 'Words that nobody has read.'")
    site.ok("brief")
    api.read("/brief")

    refused = site.run("doctrine", "ratify", shown["id"])
    assert (refused.returncode, "has changed" in refused.stderr) == (2, True)
    assert api.post(f"{path}/ratify").status_code == 409
    version = api.read(path)["version"]
    assert api.post(f"{path}/ratify", json={"version": shown["version"], "text": OWN}).status_code == 409
    assert site.sql(MEMORIES) == []
    assert api.post(f"{path}/ratify", json={"version": version}).status_code == 200
    assert site.value(MEMORIES) == "Words that nobody has read."


@pytest.mark.parametrize("is_reworded", [False, True])
@pytest.mark.parametrize("is_withdrawn", [False, True])
async def test_the_migration_finds_what_was_ratified_before_it(keyless, site, conn, is_withdrawn, is_reworded):
    ids = await scanned_cluster(keyless)
    [shown] = await review.listed(conn)
    await review.ratify(keyless.ctx, shown.id, f"{OWN} {shown.text}" if is_reworded else None)
    site.sql("UPDATE memory_items SET archived = true WHERE id = ANY (%s)", [ids])
    site.sql("DELETE FROM rumen.borrowings")
    if is_withdrawn:
        site.sql("UPDATE doctrine_registry SET cluster_member_ids = '{}'")
        site.sql("UPDATE doctrine_registry SET doctrine_text = NULL WHERE %s", [not is_reworded])
    migration = (shipped("migrations") / "rumen/014_withdrawal.sql").read_text()
    site.sql(migration[migration.index("INSERT INTO rumen.borrowings") :])

    await keyless.duty("borrowed words")
    assert site.sql(MEMORIES) == []
    [row] = site.sql("SELECT status, doctrine_text FROM doctrine_registry")
    assert row["status"] == ("drafted" if is_reworded else "candidate")
    assert (OWN in str(row), "webhook" in str(row).lower()) == (is_reworded, False)
