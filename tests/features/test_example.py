"""The feature that docs/contributing.md shows, added to a copy of the source as that page says."""

import shutil
from pathlib import Path

from tests.support.notes import WEBHOOKS
from tests.support.site import eventually

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "docs" / "example"
REGISTRY_LINE = '    "features.titles.feature",\n'


def test_the_page_gives_the_line_that_is_added():
    assert f"`{REGISTRY_LINE.strip()}`" in (ROOT / "docs" / "contributing.md").read_text("utf-8")


def source_with_the_example(folder: Path) -> Path:
    """One folder, one migration and one line."""
    for name in ("streams", "migrations", "connectors"):
        shutil.copytree(ROOT / name, folder / name)
    package = folder / "streams" / "rumen"
    shutil.copytree(EXAMPLE / "titles", package / "features" / "titles")
    shutil.copy(EXAMPLE / "pins.sql", folder / "migrations" / "rumen" / "999_pins.sql")
    registry = package / "registry.py"
    registry.write_text(registry.read_text().replace(",\n)\n", f",\n{REGISTRY_LINE})\n", 1))
    return package


def test_a_new_feature_is_captured_paid_for_redone_and_withdrawn(kafka, site, model, tmp_path):
    package = source_with_the_example(tmp_path / "source")
    site.env |= model.env | {"PYTHONPATH": str(package.parent)}
    site.forks = False

    def answer_with(title):
        model.script("literal", task="titles", times=None, reply={"items": [{"key": "0", "title": title}]})

    def title():
        return site.value("SELECT title FROM rumen.pins")

    def calls():
        return sum(request["task"] == "titles" for request in model.requests())

    answer_with("Verify webhooks first")
    site.ok("migrate")
    worker = site.start_worker()
    memory = site.insert(WEBHOOKS[0])
    site.wait()
    # With no sweep to find the pin, only change capture can announce it.
    site.sql("UPDATE rumen.duties SET due_at = 'infinity' WHERE name = 'sweep'")
    site.sql("INSERT INTO rumen.pins (id) VALUES (%s)", [memory])
    assert eventually(title) == "Verify webhooks first"
    assert site.sql("SELECT calls FROM rumen.spend WHERE pass = 'titles'") == [{"calls": 1}]

    site.stop(worker)
    feature = package / "features" / "titles" / "feature.py"
    feature.write_text(feature.read_text().replace('"titles-1"', '"titles-2"'))
    answer_with("Check the signature")
    site.start_worker()
    site.ok("replay", "--redo", "--pass", "titles", "--dry-run")
    assert (title(), calls()) == ("Verify webhooks first", 1)
    for _ in range(2):
        site.ok("replay", "--redo", "--pass", "titles")
        assert (title(), calls()) == ("Check the signature", 2)

    site.ok("forget", memory)
    eventually(lambda: title() is None)
    assert "Check the signature" not in site.dump_of_rumen()
