"""Finds the folders that ship beside the code."""

from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).parent


def shipped(folder: Literal["connectors", "migrations"]) -> Path:
    """The folder is inside the package in a wheel, and at the root of a checkout."""
    packaged = _PACKAGE / folder
    return packaged if packaged.is_dir() else _PACKAGE.parents[1] / folder
