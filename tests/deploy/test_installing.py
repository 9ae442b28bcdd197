"""What pip is told to install, on machines other than this one."""

import tomllib

import pytest
from packaging.requirements import Requirement

from tests.support.containers import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def allows(package, version, machine):
    lines = [*PROJECT["dependencies"], *(ROOT / "constraints.txt").read_text().splitlines()]
    rules = [each for each in map(Requirement, lines) if each.name == package]
    return all(version in each.specifier for each in rules if not each.marker or each.marker.evaluate(machine))


@pytest.mark.parametrize(("package", "last_wheel"), [("onnxruntime", "1.23.2"), ("cryptography", "48.0.1")])
def test_an_older_mac_may_take_the_last_version_that_has_a_wheel_for_it(package, last_wheel):
    assert allows(package, last_wheel, {"sys_platform": "darwin", "platform_machine": "x86_64"})
    assert not allows(package, last_wheel, {"sys_platform": "linux", "platform_machine": "x86_64"})


def test_an_intel_mac_does_not_compile_cryptography():
    assert not allows("cryptography", "49.0.0", {"sys_platform": "darwin", "platform_machine": "x86_64"})


def test_the_image_gets_the_versions_that_are_tested():
    assert "--constraint constraints.txt" in (ROOT / "Dockerfile").read_text()
    assert "!constraints.txt" in (ROOT / ".dockerignore").read_text().split()
