"""The loader of statements, and where SQL may live."""

import re
import tomllib
from collections import Counter
from pathlib import Path

import pytest

import rumen
from rumen.db.sql import blocks, fill, load_sql, quoted

PACKAGE = Path(rumen.__file__).parent
FILES = sorted(path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.sql"))
SHARED = [(name, file) for file in FILES if file.stem == "fragments" for name in blocks(PACKAGE / file, "fragment")]


def layers_from_the_top() -> list[str]:
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
    [layers] = [each["layers"] for each in project["tool"]["importlinter"]["contracts"] if each["type"] == "layers"]
    return re.findall(r"\w+", " ".join(layers))


def test_a_slot_is_filled_once_and_other_braces_are_left_alone() -> None:
    statement = "SELECT '{}', '{name}', @{name} FROM @{table} WHERE terms @> %(terms)s"
    assert fill(statement, name=r"'\1 @{table}'", table="t") == (
        r"SELECT '{}', '{name}', '\1 @{table}' FROM t WHERE terms @> %(terms)s"
    )


def test_a_slot_cannot_be_left_empty() -> None:
    with pytest.raises(KeyError, match="table"):
        fill("SELECT FROM @{table}", name="x")


def test_a_quoted_name_stays_a_name() -> None:
    assert quoted('public.a"; DROP') == '"public"."a""; DROP"'


def test_every_statement_finds_its_fragments_and_marks_its_slots() -> None:
    statements = [text for file in FILES for text in load_sql(str(file.with_suffix(""))).values()]
    assert statements
    assert [text for text in statements if re.search(r"@\w|[^@]\{[a-z_]+\}", text)] == []


def test_no_fragment_hides_a_shared_one() -> None:
    defined = Counter(name for file in FILES for name in blocks(PACKAGE / file, "fragment"))
    assert [name for name, _ in SHARED if defined[name] > 1] == []


def test_a_file_includes_only_fragments_of_its_own_folder_or_a_lower_layer() -> None:
    depth = layers_from_the_top().index
    misplaced = [
        (str(file), name)
        for file in FILES
        for name, home in SHARED
        if re.search(rf"@{name}\b", (PACKAGE / file).read_text())
        and not (file.is_relative_to(home.parent) or depth(home.parts[0]) > depth(file.parts[0]))
    ]
    assert misplaced == []


# Who may name one of the store's own tables, besides source/. All others read them through its fragments.
OWNERS = {
    # Setting up and checking the store.
    "db/migrate.sql": {"items"},
    "ops/attach/": {"items"},
    # The name of a topic.
    "stream/kafka/topics.py": {"items"},
    # This edits and deletes the memories that Rumen wrote.
    "insights/copies.sql": {"items"},
    "features/inbox/": {"inbox", "items"},
    "features/doctrine/links": {"relationships"},
    "features/reinforce/": {"recall_log", "items"},
}


def test_only_the_source_layer_and_their_owners_name_the_stores_tables() -> None:
    named = {
        (path.relative_to(PACKAGE).as_posix(), table)
        for path in [*PACKAGE.rglob("*.sql"), *PACKAGE.rglob("*.py")]
        for table in re.findall(r"public\.memory_(\w+)", path.read_text())
    }
    strays = {
        (file, table)
        for file, table in named
        if not file.startswith("source/")
        and not any(file.startswith(owner) and table in tables for owner, tables in OWNERS.items())
    }
    assert strays == set()
