"""What the features declare agrees with the few names that have to be known without loading them."""

import inspect
import re
from importlib import import_module
from pathlib import Path
from typing import get_args

import pytest

from rumen import features
from rumen.cli.attach import attach
from rumen.registry import ABILITIES, PASSES
from rumen.settings import Write

FOLDERS = [path.parent.name for path in Path(features.__file__).parent.glob("*/__init__.py")]


@pytest.mark.parametrize("folder", FOLDERS)
def test_each_feature_is_registered_once(folder):
    declared = import_module(f"rumen.features.{folder}.feature").PASS
    assert sum(each is declared for each in PASSES) == 1


def test_the_setting_and_the_help_name_exactly_the_declared_writes():
    writes = tuple(ability.name for ability in ABILITIES if ability.write)
    assert writes == get_args(Write)
    [option] = inspect.signature(attach).parameters["writes"].annotation.__metadata__
    assert f": {', '.join(writes)}." in re.sub(r" \(.*?\)", "", option.help)


async def test_the_embedded_store_allows_every_write_but_copies_of_insights(keyless):
    assert keyless.site.value("SELECT writes FROM rumen.installation") == ["links", "promote", "reinforce", "stamp"]
