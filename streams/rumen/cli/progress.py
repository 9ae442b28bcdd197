"""How far long work has come, and the time left. It goes to stderr, and only to a terminal."""

import sys

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn


def progress_bar() -> Progress:
    """A task with no total shows only that it moves."""
    return Progress(
        BarColumn(20),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        "{task.description}",
        console=Console(stderr=True),
        transient=True,
        # Rich ends even a hidden display with a blank line.
        disable=not sys.stderr.isatty(),
    )
