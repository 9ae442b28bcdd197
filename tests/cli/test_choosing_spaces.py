"""`--space`, RUMEN_SPACE and `rumen spaces`."""

import pytest

from rumen.errors import BadInputError
from tests.cli.test_usage import run
from tests.support.notes import WEBHOOKS
from tests.support.review import add_series
from tests.support.site import settings_from


@pytest.mark.parametrize("name", ["", "  ", "x" * 201, "\udcff"], ids=["empty", "blank", "long", "not UTF-8"])
def test_a_bad_name_is_refused(name, tmp_path):
    for command in ("insights", "doctrine list", "mcp", "token create", "token list"):
        done = run(*command.split(), "--space", name)
        assert (done.exit_code, "--space" in done.stderr) == (2, True)
    with pytest.raises(BadInputError, match="RUMEN_SPACE"):
        settings_from({"RUMEN_HOME": str(tmp_path), "RUMEN_SPACE": name})


async def test_a_reader_of_an_empty_default_is_pointed_to_the_other_spaces(keyless):
    site, odd = keyless.site, "tom\n9  9  ana\x1b[2J"
    assert "rumen spaces" not in site.ok("insights")
    await add_series(keyless, WEBHOOKS[:2], space="ana")
    await keyless.add(WEBHOOKS[0], space=odd)

    for command in (["insights"], ["brief"], ["search", "webhook"]):
        assert "`rumen spaces` lists them, and --space" in site.ok(*command)
    assert "rumen spaces" not in site.ok("insights", "--space", odd)
    assert [each["space"] for each in site.json("insights", "--space", "ana", env={"RUMEN_SPACE": odd})] == ["ana"]

    assert [line.split(None, 5) for line in site.ok("spaces").splitlines()] == [
        ["memories", "turns", "notes", "insights", "tokens", "space"],
        ["2", "0", "0", "1", "0", "ana"],
        ["1", "0", "0", "0", "0", r"'tom\n9  9  ana\x1b[2J'"],
    ]
