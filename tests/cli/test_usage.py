"""What the command line says to someone who has not learnt it yet."""

import re
from datetime import UTC, datetime, timedelta
from importlib.metadata import version

import pytest
from typer.testing import CliRunner

from rumen.cli.main import app
from rumen.cli.moments import moment
from rumen.errors import BadInputError


def run(*arguments):
    return CliRunner().invoke(app, arguments, prog_name="rumen")


@pytest.mark.parametrize("group", [[], ["vault"], ["doctrine"], ["token"]])
def test_no_summary_in_a_list_of_commands_is_cut_short(group):
    listed = run(*group, "-h").stdout.partition("Commands:")[2]
    assert listed
    assert re.findall(r".*\.\.\.$", listed, re.MULTILINE) == []


def test_the_version_is_the_installed_packages():
    assert run("--version").stdout == f"rumen {version('rumen-streams')}\n"


@pytest.mark.parametrize(
    "mistake", ["remember words without quotes", "export out.jsonl", "search", "up --workers -1", "vault add --force"]
)
def test_a_mistake_in_the_arguments_is_followed_by_an_example(mistake):
    done = run(*mistake.split())
    assert (done.exit_code, done.stdout) == (2, "")
    assert re.search(rf"Error: .*\nExample: rumen {mistake.split()[0]} .*\n\Z", done.stderr)


@pytest.mark.parametrize("command", ["export --since", "replay --since", "attach --since", "search words --as-of"])
def test_every_option_for_a_moment_takes_an_age_too(command, monkeypatch, tmp_path):
    monkeypatch.setenv("RUMEN_HOME", str(tmp_path))
    error = run(*command.split(), "yesterday").exception
    assert isinstance(error, BadInputError)
    assert "an age like" in str(error)


def test_an_age_counts_back_from_now():
    before = datetime.now(UTC)
    assert before <= moment("--since", "7d") + timedelta(days=7) <= datetime.now(UTC)
