"""The demo and the tutorial, as a stranger runs them."""

import re
import socket

import pytest

from tests.local.homes import Home
from tests.support.tutorial import follow_tutorial


def test_the_demo_derives_everything_live_touches_nothing_the_shell_names_and_cleans_up(home: Home, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as trap:
        address = f"127.0.0.1:{trap.getsockname()[1]}"
        done = home.rumen(
            "demo",
            TMPDIR=str(tmp_path),
            DATABASE_URL=f"postgresql://me@{address}/mine",
            RUMEN_KAFKA_URL=f"kafka://{address}",
            ANTHROPIC_API_KEY="mine",
            ANTHROPIC_BASE_URL=f"http://{address}",
        )
        trap.setblocking(False)
        with pytest.raises(BlockingIOError):
            trap.accept()

    assert done.returncode == 0, done.stderr
    cards = re.findall(r"● (?:new|strengthened) after [\d,]+ ms.*?\n\n", done.stdout, re.DOTALL)
    assert len(cards) >= 7
    for card in cards:
        assert set(re.findall(r"\[#(\w{8})\]", card)) == set(re.findall(r"^ +#(\w{8}) ", card, re.MULTILINE))
    assert float(re.search(r"recall_boost\s+of\s+(\d\.\d+)", done.stdout)[1]) > 1
    for heading in ("as doctrine", "Rumen asks", "The briefing"):
        assert heading in done.stdout
    assert list(tmp_path.glob("rumen-*")) == []
    assert not home.path.exists()


def test_the_tutorials_commands_run_and_print_what_it_says(home: Home, tmp_path):
    del home.env["RUMEN_EMBEDDER"]
    follow_tutorial(home.env, tmp_path)
