"""Long work shows how far it has come on a terminal, and says nothing elsewhere."""

import gzip
import json
import re
import sys

import pytest

from rumen.cli import health
from rumen.cli.importing import FileImport
from rumen.stream.monitor import lag
from rumen.stream.monitor.lag import Lag


@pytest.mark.parametrize("on_terminal", [True, False])
async def test_an_import_measures_itself_against_its_files(conn, tmp_path, monkeypatch, capsys, on_terminal):
    plain, packed = tmp_path / "a.jsonl", tmp_path / "b.jsonl.gz"
    plain.write_text(json.dumps({"content": "The first note."}))
    packed.write_bytes(gzip.compress(json.dumps({"content": "The second note."}).encode()))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: on_terminal)
    monkeypatch.setenv("TERM", "xterm")
    await FileImport([str(plain), str(packed)], key_is_set=False, yes=False).load(conn)
    shown = re.sub(r"\x1b\[[0-9;?]*\w", "", capsys.readouterr().err)
    assert re.search(r"100% 0:00:00 +Memories: 2 added" if on_terminal else r"\A\Z", shown), shown


async def test_status_times_the_bulk_lane(monkeypatch):
    samples = iter(
        [Lag("bulk", 6_400 + 640, 1, handled=0, records=110), Lag("bulk", 6_400, 1, handled=10, records=100)]
    )

    async def measure(settings):
        return [Lag("live", 1, 0), next(samples)]

    monkeypatch.setattr(lag, "measure_lag", measure)
    monkeypatch.setattr(health, "_TIMING_SECONDS", 0)
    monkeypatch.setattr(lag, "pace", lambda before, after, _, pace=lag.pace: pace(before, after, 8))
    assert "6,400 rows left, at 80 a second: about 0:01:20 to go" in await health._time_left(None)
