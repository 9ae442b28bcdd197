"""`rumen import` as its user meets it: the files, the one question, progress and the summary."""

import sys
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import typer
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

from rumen.cli.output import confirm, print_json, say, warn
from rumen.db.connection import Connection
from rumen.errors import BadInputError
from rumen.ops.importing import Outcome, import_records
from rumen.text.record_files import BadLine, FileRecord, read_records
from rumen.text.unknown import listed

_OUTCOMES: dict[Outcome, str] = {
    "added": "added",
    "present": "already there",
    "updated": "already there, and now retired or tagged as their lines say",
    "copies": "skipped as copies of a memory in the same project",
    "changed": "skipped because the store has another version under the same id",
    "forgotten": "skipped because the same text was forgotten or superseded",
    "bad": "not loaded",
    "unlinked": "kept inactive, though the memory that superseded them is missing",
}
_LINES_TO_FIND_A_RECORD = 100
_PROBLEMS_IN_JSON = 100
_MOST_UNREAD_KEYS = 100


class FileImport:
    def __init__(self, names: Sequence[str], *, key_is_set: bool, yes: bool) -> None:
        """Opens each file, so that a missing one or a refusal stops the import before anything is loaded."""
        self._must_ask = key_is_set
        self._yes = yes
        self._unread_keys: dict[str, None] = {}
        self._progress = Progress(
            SpinnerColumn(),
            "{task.description}",
            TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
        )
        self.entries = chain.from_iterable([self._look_into(name) for name in dict.fromkeys(names)])
        self._counts: Counter[Outcome] = Counter()
        self._problems: list[BadLine] = []

    async def load(self, conn: Connection) -> None:
        task = self._progress.add_task("Importing")
        # Rich ends even a hidden display with a blank line.
        self._progress.disable = not sys.stderr.isatty()
        with self._progress:
            self._counts = await import_records(
                conn,
                self.entries,
                on_problem=self.show,
                on_kept=lambda difference: warn(f"{difference.place}: {difference.cause}"),
                on_progress=lambda counts: self._progress.update(task, description=_summary(counts)),
            )

    def report(self, *, as_json: bool) -> None:
        if self._unread_keys:
            warn(f"These keys were not read: {listed(self._unread_keys)}. To keep them, move them into `metadata`.")
        if as_json:
            counts: dict[str, int] = {outcome: self._counts[outcome] for outcome in _OUTCOMES}
            print_json({**counts, "problems": [problem._asdict() for problem in self._problems]})
        else:
            say(f"Memories: {_summary(self._counts)}.")
        self.raise_for_problems()

    def raise_for_problems(self) -> None:
        if self._problems:
            raise BadInputError(
                "Not everything was loaded. Correct the lines named above and import again. "
                'Each memory is a JSON object, such as {"content": "What was learnt", "project": "shop"}.'
            )

    def _look_into(self, name: str) -> Iterator[FileRecord | BadLine]:
        entries = self._read(name)
        head = []
        for entry in islice(entries, _LINES_TO_FIND_A_RECORD):
            head.append(entry)
            if isinstance(entry, FileRecord):
                break
        if not head:
            warn(f"{_label(name)} is empty. If a command wrote it, check that the command succeeded.")
        if name == "-" or not Path(name).is_file():
            return chain(head, entries)
        # Unlike a pipe, a file can be opened again, and there may be too many to hold open.
        entries.close()
        return self._read(name)

    def _read(self, name: str) -> Generator[FileRecord | BadLine]:
        label = _label(name)
        try:
            stream = sys.stdin.buffer if name == "-" else Path(name).open("rb")  # noqa: SIM115
        except OSError as error:
            raise BadInputError(f"Cannot read {name}: {error.strerror}. Name a file, or - for stdin.") from None
        with stream:
            for entry in read_records(stream):
                if self._must_ask and isinstance(entry, FileRecord) and entry.record.may_have_lost_tags:
                    self._ask(label)
                if isinstance(entry, FileRecord) and len(self._unread_keys) < _MOST_UNREAD_KEYS:
                    self._unread_keys |= dict.fromkeys(entry.unread_keys)
                yield entry._replace(place=f"{label}, {entry.place}")

    def _ask(self, label: str) -> None:
        if self._progress.live.is_started:
            self._progress.stop()
        confirm(
            f"{label} looks like a Mnestra export, and those leave privacy tags out. A model key is set, so "
            "memories that were tagged private may be sent to the model's provider. Import anyway?",
            yes=self._yes,
        )
        self._must_ask = False

    def show(self, problem: BadLine) -> None:
        warn(f"{problem.place}: {problem.cause}")
        if len(self._problems) < _PROBLEMS_IN_JSON:
            self._problems.append(problem)


def _label(name: str) -> str:
    return "stdin" if name == "-" else typer.format_filename(name)


def _summary(counts: Counter[Outcome]) -> str:
    return ", ".join(
        f"{counts[outcome]:,} {wording}"
        for outcome, wording in _OUTCOMES.items()
        if counts[outcome] or outcome == "added"
    )
