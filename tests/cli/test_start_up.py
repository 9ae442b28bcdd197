"""The commands that people run most load only what they use."""

import subprocess
import sys

import pytest

from rumen.registry import FEEDS
from rumen.settings import isolated_environment
from rumen.stream.kafka.topics import FEED_TABLES

WORKERS_ONLY = {"rumen.registry", "faust", "numpy", "onnxruntime", "anthropic", "openai", "fastapi"}


def test_the_topics_know_exactly_the_feeds_tables():
    assert sorted(FEED_TABLES) == sorted(feed.table for feed in FEEDS.values())


@pytest.mark.parametrize(
    ("command", "unused"),
    [
        ("--help", {"pydantic", "asyncio", "rich"}),
        ("remember words", {"aiokafka", "httpx2", "rich"}),
        ("insights", {"aiokafka", "httpx2", "rich"}),
        ("status", set()),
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
