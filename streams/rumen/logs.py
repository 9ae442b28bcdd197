"""Log lines: a time, a level, a `[rumen-*]` tag, an event and its fields. Never memory text."""

import logging
import sys
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from structlog.stdlib import BoundLogger


class _OnFirstUse:
    """Importing structlog takes a tenth of a second, and most commands never log."""

    def __init__(self, tag: str) -> None:
        self._tag = tag

    def __getattr__(self, method: str) -> object:
        import structlog

        render = structlog.processors.LogfmtRenderer(key_order=["event"], bool_as_flag=False)
        bound = structlog.stdlib.BoundLogger(logging.getLogger(self._tag), [render], {})
        setattr(self, method, getattr(bound, method))
        return getattr(bound, method)


def logger(stage: str = "") -> "BoundLogger":
    """A logger whose lines carry `[rumen-STAGE]`, or plain `[rumen]`."""
    return cast("BoundLogger", _OnFirstUse(f"rumen-{stage}" if stage else "rumen"))


def log_to_stderr() -> None:
    """For long-running processes: Rumen's lines, and other libraries' errors."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s [%(name)s] %(message)s"))
    # The SDKs log whole requests when their own debug variables are set.
    handler.addFilter(lambda record: record.name.partition("-")[0] == "rumen" or record.levelno >= logging.ERROR)
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)


def describe(error: BaseException) -> str:
    """The kind of error and where it arose. Its message is left out, since it may quote a row."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if "rumen" in Path(frame.filename).parts]
    trail = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in reversed(frames[-4:]))
    return f"{type(error).__name__} at {trail}" if trail else type(error).__name__
