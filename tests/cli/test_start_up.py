"""The commands that people run most load only what they use."""

import subprocess
import sys

import pytest

from rumen.settings import isolated_environment

WORKERS_ONLY = {"rumen.registry", "faust", "numpy", "onnxruntime", "anthropic", "openai", "fastapi"}


@pytest.mark.parametrize(
    ("command", "unused"),
    [
        ("--help", {"pydantic", "asyncio", "rich"}),
        ("remember words", {"aiokafka", "httpx2", "rich"}),
        ("insights", {"aiokafka", "httpx2", "rich"}),
        ("status", set()),
        ("lag", set()),
    ],
)
def test_a_command_loads_nothing_slow_that_it_does_not_use(command, unused, tmp_path):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "rumen", *command.split()],
        env=isolated_environment(tmp_path),
        capture_output=True,
        text=True,
    )
    assert "Usage:" in done.stdout or "No stack has been started" in done.stderr
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert loaded & (WORKERS_ONLY | unused) == set()
