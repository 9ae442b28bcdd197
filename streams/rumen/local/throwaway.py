"""A stack in a temporary home, which knows nothing of the user's own databases, brokers and keys."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rumen.local import control
from rumen.settings import Settings, isolated_environment, load_settings


@dataclass(frozen=True)
class Throwaway:
    settings: Settings
    env: Mapping[str, str]


def settings_from(env: Mapping[str, str]) -> Settings:
    """As a process with exactly this environment would read them."""
    own = dict(os.environ)
    try:
        os.environ.clear()
        os.environ.update(env)
        return load_settings()
    finally:
        os.environ.clear()
        os.environ.update(own)


@contextmanager
def throwaway_stack(extra: Mapping[str, str], *, workers: int = 1, keep: bool = False) -> Iterator[Throwaway]:
    """With `keep` the stack outlives this process, unless the block fails."""
    home = Path(tempfile.mkdtemp(prefix="rumen-"))
    env = {**isolated_environment(home), **extra}
    kept = False
    try:
        settings = settings_from(env)
        control.start(settings, workers, env, stop_with_parent=not keep)
        yield Throwaway(settings, env)
        kept = keep
    finally:
        if not kept:
            control.stop(Settings.model_construct(home=home), purge=True)
            shutil.rmtree(home)
