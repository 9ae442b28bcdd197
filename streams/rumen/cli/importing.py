"""`rumen import` as its user meets it: the files, the one question, progress and the summary."""

import sys
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import typer

from rumen.cli.output import confirm, print_json, say, warn
from rumen.cli.progress import progress_bar
from rumen.db.connection import Connection
from rumen.errors import BadInputError
from rumen.ops.importing import Outcome, import_records
from rumen.spaces import DEFAULT_SPACE
from rumen.text.json_files import BadLine
from rumen.text.record_files import Entry, FileRecord, UserSpaces, read_records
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
_CONVERSATION_OUTCOMES: dict[Outcome, str] = {
    "conversations_added": "added",
    "conversations_grown": "with new messages",
    "conversations_present": "already there",
    "conversations_forgotten": "skipped because they were forgotten",
}
_USERS = {
    "one": "mem0's rows are of one user, so they are in this command's space.",
    "apart": "mem0's rows are of several users, so each user's are in a space of that name. `rumen spaces` lists them.",
    "joined": "mem0's rows are of several users, and are joined in the space that --space names.",
}
_WHAT_IT_TAKES = (
    'Each memory is a JSON object, such as {"content": "What was learnt", "project": "shop"}. '
    "Import also takes mem0's export, the MCP reference server's memory.jsonl, ChatGPT's and Claude's "
    "conversations.json, and Claude Code transcripts. For Markdown notes, use `rumen vault add FOLDER`."
)
_LINES_TO_FIND_A_RECORD = 100
_PROBLEMS_IN_JSON = 100
_MOST_UNREAD_KEYS = 100


class FileImport:
    def __init__(
        self, names: Sequence[str], *, key_is_set: bool, yes: bool, space: str = DEFAULT_SPACE, join_users: bool = False
    ) -> None:
        """Opens each file, so that a missing one or a refusal stops the import before anything is loaded."""
        self._must_ask = key_is_set
        self._yes = yes
        self._unread_keys: dict[str, None] = {}
        self._progress = progress_bar()
        self._bytes_read: dict[str, int] = {}
        self._spaces = UserSpaces(space, join_users)
        self.entries = self._spaces.placed(chain(*[self._look_into(name) for name in dict.fromkeys(names)]))
        # A pipe's size is not known.
        self._bytes = sum(Path(name).stat().st_size for name in set(names)) if all(map(_is_file, names)) else None
        self._counts: Counter[Outcome] = Counter()
        self._problems: list[BadLine] = []

    async def load(self, conn: Connection) -> None:
        task = self._progress.add_task("Importing", total=self._bytes)

        def show(counts: Counter[Outcome]) -> None:
            self._progress.update(task, description=_summary(counts), completed=sum(self._bytes_read.values()))

        with self._progress:
            self._counts = await import_records(
                conn,
                self.entries,
                on_problem=self.show,
                on_kept=lambda difference: warn(f"{difference.place}: {difference.cause}"),
                on_progress=show,
            )

    def report(self, *, as_json: bool) -> None:
        if self._unread_keys:
            warn(f"These keys were not read: {listed(self._unread_keys)}. To keep them, move them into `metadata`.")
        if as_json:
            outcomes: list[Outcome] = [*_OUTCOMES, *_CONVERSATION_OUTCOMES, "messages_added"]
            counts: dict[str, int] = {outcome: self._counts[outcome] for outcome in outcomes}
            problems = [problem._asdict() for problem in self._problems]
            print_json({**counts, "users": self._spaces.users, "problems": problems})
        else:
            say(_summary(self._counts))
            if self._spaces.users:
                say(_USERS[self._spaces.users])
        self.raise_for_problems()

    def raise_for_problems(self) -> None:
        if self._problems:
            raise BadInputError(
                f"Not everything was loaded. Correct the lines named above and import again. {_WHAT_IT_TAKES}"
            )

    def _look_into(self, name: str) -> Iterator[Entry]:
        entries = self._read(name)
        head = []
        for entry in islice(entries, _LINES_TO_FIND_A_RECORD):
            head.append(entry)
            if not isinstance(entry, BadLine):
                break
        if not head:
            warn(f"{_label(name)} is empty, or has nothing to load. If a command wrote it, check that it succeeded.")
        if not _is_file(name):
            return chain(head, entries)
        # Unlike a pipe, a file can be opened again, and there may be too many to hold open.
        entries.close()
        return self._read(name)

    def _read(self, name: str) -> Generator[Entry]:
        label = _label(name)
        try:
            stream = sys.stdin.buffer if name == "-" else Path(name).open("rb")  # noqa: SIM115
        except IsADirectoryError:
            raise BadInputError(f"Cannot read {name}: it is a folder. Name the files in it. {_WHAT_IT_TAKES}") from None
        except OSError as error:
            raise BadInputError(f"Cannot read {name}: {error.strerror}. Name a file, or - for stdin.") from None
        with stream:
            size = Path(name).stat().st_size if _is_file(name) else 0
            for entry in read_records(stream):
                if self._must_ask and isinstance(entry, FileRecord) and entry.record.may_have_lost_tags:
                    self._ask(label)
                if isinstance(entry, FileRecord) and len(self._unread_keys) < _MOST_UNREAD_KEYS:
                    self._unread_keys |= dict.fromkeys(entry.unread_keys)
                if size:
                    # The reader may have closed a short file before it gives the first record.
                    self._bytes_read[name] = size if stream.closed else stream.tell()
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


def _is_file(name: str) -> bool:
    return name != "-" and Path(name).is_file()


def _label(name: str) -> str:
    return "stdin" if name == "-" else typer.format_filename(name)


def _summary(counts: Counter[Outcome]) -> str:
    memories = f"Memories: {_listed(counts, _OUTCOMES)}."
    if not any(counts[each] for each in _CONVERSATION_OUTCOMES):
        return memories
    talk = f"Conversations: {_listed(counts, _CONVERSATION_OUTCOMES)}. Messages: {counts['messages_added']:,} added."
    return f"{memories} {talk}" if any(counts[each] for each in _OUTCOMES) else talk


def _listed(counts: Counter[Outcome], wordings: dict[Outcome, str]) -> str:
    return ", ".join(
        f"{counts[outcome]:,} {wording}"
        for outcome, wording in wordings.items()
        if counts[outcome] or wording == "added"
    )
