"""The manual agrees with the code."""

import re
from pathlib import Path

import pytest

from docs.reference.generate import leaf_commands, pages

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PACKAGE = ROOT / "streams" / "rumen"
# Files in the home, a user's own file in an example, and a benchmark's data.
NOT_SOURCE = re.compile(r"(logs|kafka|connect|local-stack|src|vault)/")
SOURCE = re.compile(r".*(\.(py|sql|toml)|/|/.*\.(json|yml|js|md))")


def test_the_reference_is_current():
    stale = [path.name for path, text in pages().items() if path.read_text("utf-8") != text]
    assert not stale, "run `make reference`"


def test_every_command_has_an_example_of_itself():
    assert [name for name, command in leaf_commands() if name not in (command.epilog or "")] == []


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*MANUAL, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = MANUAL[0].read_text("utf-8")
    assert [page.name for page in MANUAL[1:] if f"({page.relative_to(ROOT)})" not in readme] == []


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_the_source_paths_that_a_page_names_exist(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    # A word in capitals stands for a name of the reader's choice.
    names = re.findall(r"`([a-z_][a-z\d_./-]*)`", prose)
    paths = {name for name in names if SOURCE.fullmatch(name) and not NOT_SOURCE.match(name)}
    roots = (ROOT, PACKAGE, PACKAGE / "features" / "doctrine")  # The last is for the files that any feature may have.
    assert [path for path in paths if not any((root / path).exists() for root in roots)] == []
