"""Log lines: a time, a level, a `[rumen-*]` tag, an event and its fields. Never memory text."""

import logging
import sys
from typing import cast

import structlog


def logger(stage: str = "") -> structlog.stdlib.BoundLogger:
    """A logger whose lines carry `[rumen-STAGE]`, or plain `[rumen]`."""
    tag = f"rumen-{stage}" if stage else "rumen"
    return cast(
        structlog.stdlib.BoundLogger,
        structlog.wrap_logger(
            logging.getLogger(tag),
            processors=[structlog.processors.LogfmtRenderer(key_order=["event"], bool_as_flag=False)],
            wrapper_class=structlog.stdlib.BoundLogger,
            cache_logger_on_first_use=True,
        ),
    )


def log_to_stderr() -> None:
    """For long-running processes: Rumen's lines, and other libraries' errors."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s [%(name)s] %(message)s"))
    # The SDKs log whole requests when their own debug variables are set.
    handler.addFilter(lambda record: record.name.startswith("rumen") or record.levelno >= logging.ERROR)
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
