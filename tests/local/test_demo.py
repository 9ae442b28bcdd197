"""The demo and the tutorial, as a stranger runs them."""

import json
import re
import socket

import pytest

from rumen.cli import demo_show
from rumen.cli.importing import FileImport
from tests.local.homes import Home
from tests.support.notes import TIME_ZONES, WEBHOOKS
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


async def test_the_demo_shows_the_insights_of_every_space_that_a_file_names(streaming, tmp_path, capsys):
    texts = {"ana": [*WEBHOOKS[:2], *TIME_ZONES], "tom": WEBHOOKS[:2]}
    lines = [
        json.dumps({"content": text, "space": space, "project": f"app {number}"})
        for space in texts
        for number, text in enumerate(texts[space])
    ]
    (file := tmp_path / "users.jsonl").write_text("\n".join(lines))
    streaming.start_worker({"RUMEN_DOCTRINE_WINDOW_SECONDS": "1"})
    await demo_show._Show(FileImport([str(file)], key_is_set=False, yes=True)).run(streaming.settings)
    shown = capsys.readouterr().out
    assert sorted(re.findall(r"● new .* · space (\w+)", shown)) == ["ana", "ana", "tom"]
    assert "6 memories gave 3 insights" in shown
    assert "Unseen insights" in shown.partition("The rest is from the space ana")[2]
