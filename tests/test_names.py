"""A public class's name says which class it is."""

import ast
from collections import defaultdict
from pathlib import Path

import rumen


def test_no_two_public_classes_share_a_name() -> None:
    package = Path(rumen.__file__).parent
    homes = defaultdict(list)
    for path in package.rglob("*.py"):
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(str(path.relative_to(package)))
    assert "Settings" in homes
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
