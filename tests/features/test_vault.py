import asyncio
import os
import shutil
from contextlib import asynccontextmanager, suppress

import pytest

from rumen.errors import BadInputError
from rumen.features.vault import feature as vault
from rumen.features.vault import sync as vault_index
from rumen.features.vault.files import MAX_NOTE_BYTES
from tests.support.bench import open_bench
from tests.support.searching import searching

NOTES = {
    "Garden/Compost.md": "\ufeff---\r\naliases: [Black Gold]\r\n---\r\nTurn the heap. Needs ![[Shed#Tools]].\r\n",
    "Shed.md": "# Tools\n\nThe padlock key hangs by the door. <private>Or use 4711.\n\n# More\n\nSecret</private>",
    "Diary.md": "---\nbroken: [\n---\nOn Sunday I dealt with [[black gold|the pile]].",
    "Taxes.md": "Quarterly returns are due in April. Write links like `[[Compost]]`.",
    ".trash/Old.md": "A deleted note about zeppelins.",
}


@pytest.fixture
def folder(tmp_path):
    root = (tmp_path / "vault").resolve()
    for path, text in NOTES.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(text.encode())
    return root


async def add(bench, folder, project="global"):
    added, _ = vault_index.survey(folder, "default", project)
    await vault_index.add(bench.ctx.store, added, lambda _: None)
    await bench.drain("embed")
    return added


async def paths(recall, q, **options):
    return [hit.path for hit in await recall.search(q, **options)]


def indexed(site):
    return {row["path"] for row in site.sql("SELECT path FROM rumen.notes")}


@asynccontextmanager
async def watching(bench):
    task = asyncio.create_task(vault.watch(bench.ctx))
    try:
        yield task
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


async def test_notes_answer_by_name_text_and_links_when_memory_is_unsure(keyless, folder):
    await add(keyless, folder)
    async with searching(keyless) as recall:
        [best, *linked] = await recall.search("black gold", project="any")
        assert (best.path, best.kind, best.tier, best.score) == ("Garden/Compost.md", "note", 3, 1)
        assert {hit.path for hit in linked} == {"Shed.md", "Diary.md"}
        assert await paths(recall, "when must I file with the revenue office each quarter") == ["Taxes.md"]
        assert await paths(recall, "where is the padlock key") == ["Shed.md", "Garden/Compost.md"]
        assert await paths(recall, "zeppelins") == await paths(recall, "4711") == []

        await keyless.add("The padlock key to the shed is under the mat.")
        assert [hit.tier for hit in await recall.search("where is the padlock key")] == [2]
        assert [hit.path for hit in await recall.search("shed") if hit.tier == 3] == ["Shed.md"]

        await add(keyless, folder, "home")
        assert await paths(recall, "black gold", project="any") == []
        assert (await paths(recall, "black gold", project="home"))[0] == "Garden/Compost.md"
    assert "Secret" not in keyless.site.dump_of_rumen()


async def test_the_watcher_follows_every_kind_of_change(keyless, folder):
    await add(keyless, folder)
    async with searching(keyless) as recall, watching(keyless) as watcher:

        async def shows(q, expected):
            # Well short of the periodic comparison, so that only the watcher can have done it.
            async with asyncio.timeout(15):
                while await paths(recall, q) != expected:
                    await asyncio.sleep(0.05)

        (folder / "Taxes.md").write_text("Xylophones are deductible.")
        await shows("xylophones", ["Taxes.md"])
        assert "Quarterly" not in keyless.site.dump_of_rumen()
        (folder / "Money").mkdir()
        (folder / "Taxes.md").rename(folder / "Money/Levies.md")
        await shows("xylophones", ["Money/Levies.md"])
        (folder / "Money").rename(folder / "Cash")
        await shows("xylophones", ["Cash/Levies.md"])
        (folder / "Cash/Levies.md").unlink()
        await shows("xylophones", [])
        shutil.rmtree(folder / "Cash")
        (folder / "Cash").mkdir()
        for word in ("marimbas", "trombones"):
            (folder / "Cash/New.md").write_text(f"About {word}.")
            await shows(word, ["Cash/New.md"])

        keyless.site.ok("vault", "remove", folder)
        await asyncio.wait_for(watcher, 15)
    assert (
        keyless.site.sql("SELECT FROM rumen.documents UNION ALL SELECT FROM rumen.frequencies WHERE documents <> 0")
        == []
    )


async def test_odd_files_are_left_alone_and_nothing_is_written(keyless, folder, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "Elsewhere.md").write_text("Not part of the vault.")
    (folder / "Link.md").symlink_to(outside / "Elsewhere.md")
    (folder / "Linked").symlink_to(outside)
    (folder / "Huge.md").write_text("word " * (MAX_NOTE_BYTES // 4))
    (folder / "Binary.md").write_bytes(bytes(range(256)))
    (folder / "Empty.md").touch()
    os.mkfifo(folder / "Pipe.md")
    before = {path: path.lstat().st_ctime_ns for path in [folder, *folder.rglob("*")]}

    await add(keyless, folder)
    assert indexed(keyless.site) == {*NOTES, "Binary.md", "Empty.md"} - {".trash/Old.md"}
    assert {path: path.lstat().st_ctime_ns for path in [folder, *folder.rglob("*")]} == before
    for wrong, message in ((folder / "Garden", "overlaps"), (folder / "Shed.md", "not a folder")):
        with pytest.raises(BadInputError, match=message):
            await add(keyless, wrong)


async def test_only_a_worker_that_sees_the_folder_may_empty_it(keyless, folder, tmp_path):
    site, added = keyless.site, await add(keyless, folder)
    whole = indexed(site)
    folder.rename(tmp_path / "elsewhere")
    await keyless.duty("watch vaults")
    folder.mkdir()
    await vault_index.sync(keyless.ctx.store, added)
    assert indexed(site) == whole

    folder.rmdir()
    (tmp_path / "elsewhere").rename(folder)
    for excluded, expected in ((["global"], set()), ([], whole)):
        site.sql("UPDATE rumen.installation SET excluded_projects = %s", [excluded])
        await vault_index.sync(keyless.ctx.store, added)
        assert indexed(site) == expected
    for note in folder.rglob("*.md"):
        note.unlink()
    await vault_index.sync(keyless.ctx.store, added)
    assert site.sql("SELECT FROM rumen.documents") == []


async def test_adding_asks_before_text_leaves_and_an_edit_pays_for_one_section(site, model, folder):
    (folder / "Long.md").write_text("# One\n\nFirst part.\n\n# Two\n\nSecond part.")
    async with open_bench(site, model.openai_env | {"RUMEN_EMBEDDER": "openai"}) as bench:
        refused = site.run("vault", "add", folder)
        assert (refused.returncode, indexed(site)) == (2, set())
        assert "will be stored in the database" in refused.stdout
        assert "sent to OpenAI" in refused.stdout
        site.ok("vault", "add", folder, "--yes")
        assert site.json("vault", "list") == [{"path": str(folder), "project": "global", "notes": 5, "sections": 6}]

        await bench.drain("embed")
        assert "4711" not in str([request["body"]["input"] for request in model.requests()])
        model.reset()
        (folder / "Long.md").write_text("# One\n\nFirst part.\n\n# Two\n\nChanged part.")
        await add(bench, folder)
        assert [request["body"]["input"] for request in model.requests()] == [["Long > Two\n\nChanged part."]]
