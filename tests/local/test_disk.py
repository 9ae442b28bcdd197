"""`rumen status` on a home whose disk is full."""

import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from rumen.stream.monitor.health import examine

# In a mount namespace of its own, where an ordinary user may mount, and which takes the mount away with it.
UNSHARE = ("unshare", "--map-root-user", "--mount")
ON_A_SMALL_DISK = """
mount -t tmpfs -o "$1" small "$2"
mkdir "$RUMEN_HOME"
touch "$RUMEN_HOME/endpoints.env"
eval "$3" 2>/dev/null || true
exec "$0" -m rumen status --json
"""


@pytest.mark.parametrize(
    ("options", "filling", "detail"),
    [
        ("size=1m", 'cat /dev/zero >"$2/filler"', "is full, with 0 MB free"),
        ("size=1g,nr_inodes=20", 'touch "$2"/{1..20}', "is full, with room for 0 more files"),
        ("size=1g", "", "has 1,024 MB free"),
    ],
)
def test_status_names_the_disk(kafka, site, tmp_path, options, filling, detail):
    disk = tmp_path.resolve() / "disk"
    disk.mkdir()
    trial = [*UNSHARE, "mount", "-t", "tmpfs", "small", disk]
    if not shutil.which("unshare") or subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("This machine lets no user mount a tmpfs in a namespace.")
    done = subprocess.run(
        [*UNSHARE, "bash", "-ec", ON_A_SMALL_DISK, sys.executable, options, disk, filling],
        env=site.env | {"RUMEN_HOME": str(disk / "home")},
        capture_output=True,
        text=True,
    )
    check = json.loads(done.stdout)["stages"][0]
    assert (check["stage"], check["ok"]) == ("disk", not filling)
    assert f"The disk at {disk} {detail}" in check["detail"]
    assert ("Unhealthy: disk" in done.stderr) == bool(filling)


async def test_a_full_disk_is_named_before_the_store_that_it_has_stopped(kafka, site, monkeypatch):
    """Needs no mount. The space that is left is reserved for root, and Postgres never runs as root."""
    site.env["DATABASE_URL"] += "_absent"
    settings = site.settings
    full = SimpleNamespace(f_frsize=4096, f_bfree=10**6, f_bavail=3, f_files=0, f_favail=0)
    monkeypatch.setattr(os, "statvfs", lambda _: full)
    assert (await examine(settings)).problems[0].stage == "store", "with no local stack, the home holds no data"

    settings.home.mkdir()
    settings.endpoints_file.touch()
    assert [check.stage for check in (await examine(settings)).problems][:2] == ["disk", "store"]


def test_a_command_says_that_the_stores_disk_is_full(site):
    site.sql(
        "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';"
        "CREATE TRIGGER refuse BEFORE INSERT ON memory_items EXECUTE FUNCTION refuse()"
    )
    done = site.run("remember", "The nightly export needs a week of snapshots.")
    assert done.returncode == 1
    assert "The store's disk is full" in done.stderr
