"""The last release, installed from the repository's own history."""

import importlib.metadata
import subprocess
import sys
import sysconfig
import tomllib
import venv
from dataclasses import dataclass
from pathlib import Path

import pytest
from packaging.requirements import Requirement

COMMIT = "f3a1c27"
ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Release:
    source: Path
    python: str


def install(folder: Path) -> Release:
    """Its environment has this one's libraries, those that only it needs, and none of the present code."""
    source, environment = folder / "source", folder / "venv"
    _unpack(source)
    venv.create(environment, symlinks=True)
    libraries = [path for path in sys.path if Path(path).name in ("site-packages", "dist-packages")]
    # Python reads no further .pth file in these folders, so an editable install of the present code stays out.
    own = Path(sysconfig.get_path("purelib", "venv", {"base": str(environment)}))
    (own / "release.pth").write_text("".join(f"{path}\n" for path in [source / "streams", *libraries]))
    if missing := _missing_libraries(source):
        pinned = ["--no-deps", "--constraint", source / "constraints.txt", "--target", own]
        subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *pinned, *missing], check=True)
    return Release(source, str(environment / "bin" / "python"))


def migrations(source: Path, *folders: str) -> dict[str, bytes]:
    """By the name under which a store records each."""
    paths = (path for folder in folders for path in (source / "migrations" / folder).glob("*.sql"))
    return {f"{path.parent.name}/{path.name}": path.read_bytes() for path in paths}


def _unpack(source: Path) -> None:
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.fail(
            f"The upgrade tests need commit {COMMIT}, and git says: {archive.stderr.decode().strip()}\n"
            "Run them in a full clone. In a shallow one, run `git fetch --unshallow` first.",
            pytrace=False,
        )
    source.mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=source, check=True)


def _missing_libraries(source: Path) -> list[str]:
    wanted = tomllib.loads((source / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    missing = []
    for requirement in map(Requirement, wanted):
        found = next(iter(importlib.metadata.distributions(name=requirement.name)), None)
        if not found or not requirement.specifier.contains(found.version, prereleases=True):
            missing.append(requirement.name)
    return missing
