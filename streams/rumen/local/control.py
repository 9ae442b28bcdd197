"""Starts, inspects and stops the local stack of one home."""

import os
import shutil
import signal
import stat
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from urllib.parse import quote

from rumen.errors import BadInputError, NotRunningError, RumenError
from rumen.local.files import locked, private_folder
from rumen.local.layout import Layout
from rumen.local.logfiles import LogFollower, last_lines, older_log, recent_text
from rumen.local.plan import write_plan
from rumen.local.processes import end_processes
from rumen.local.records import STOP_GRACE_SECONDS, SUPERVISOR, ProcessRecord, read_records, stop_recorded
from rumen.local.release import note_served, release_slot, served_store
from rumen.local.stack import API, MIGRATE, WORKER_PREFIX, Stack, check_outside_urls, needed_downloads, outside_urls
from rumen.local.tools import run_tool
from rumen.logs import logger
from rumen.models.local_model import download_local_model
from rumen.models.providers import new_index_embedder
from rumen.settings import Settings

# Generous, for crash recovery on a slow disk. `rumen migrate` has limits of its own.
START_TIMEOUT_SECONDS = 180
RESTARTS_BEFORE_GIVING_UP = 3
_POLL_SECONDS = 0.1


class SlotKeptError(RumenError):
    """The stack has stopped, but an outside store still has its slot."""


def fetch(settings: Settings) -> None:
    """Downloads whichever programs and model the settings need and this machine lacks, showing progress."""
    if missing := [download for download in needed_downloads(settings) if not download.is_complete()]:
        from rumen.local import downloads

        downloads.fetch(missing)
    if new_index_embedder(settings) == "local":
        download_local_model()


def start(
    settings: Settings,
    workers: int | None = None,
    env: Mapping[str, str] | None = None,
    *,
    migrate: bool = True,
    stop_with_parent: bool = False,
) -> None:
    """Returns once changes flow. On a running stack, changes only what differs.

    `workers` defaults to as many as are running, or else one. `env` is the environment of Rumen's own
    children, by default this process's; `settings` should have been read from the same. With `migrate` off,
    the servers answer but the store is left as it is. `stop_with_parent` ends a newly started stack when
    the calling process ends, however it ends.
    """
    layout = Layout(settings.home)
    env = os.environ if env is None else env
    check_outside_urls(settings)
    _check_logins(settings)
    with _explaining_file_errors():
        _make_home(layout)
        fetch(settings)
        with locked(layout.home):
            was_running = is_running(settings)
            if not was_running:
                _stop_all(layout)  # A killed supervisor leaves its children behind.
            present = [child.name for child in children(settings)]
            if workers is None:
                workers = sum(name.startswith(WORKER_PREFIX) for name in present) if was_running else 1
            stack = Stack(settings, env, running=present)
            plan = stack.prepare(workers=workers, migrate=migrate)
            try:
                write_plan(layout.plan_file, plan)
                if not was_running:
                    _launch_supervisor(layout, env, stop_with_parent=stop_with_parent)
                while layout.plan_file.exists():
                    _check_supervisor(layout)
                    time.sleep(_POLL_SECONDS / 5)
                _switch_store(layout, stack.outside_store() if migrate else None)
            except BaseException:
                if not was_running:
                    _stop_all(layout)
                raise
        # Without the lock, so that `rumen down` can end a start that hangs.
        try:
            _await_ready(layout, stack, migrate=migrate)
        except NotRunningError:
            raise
        except BaseException as error:
            if isinstance(error, RumenError) or not was_running:
                with suppress(SlotKeptError):  # Why it did not start matters more.
                    stop(settings)
            raise


def stop(settings: Settings, *, purge: bool = False) -> bool:
    """Ends every process of the stack, and says whether there was any. `purge` also deletes its data."""
    layout = Layout(settings.home)
    with _explaining_file_errors():
        if not layout.stack.exists():
            return False
        with locked(layout.home):
            was_any = _stop_all(layout)
            # The supervisor has done this, unless it was killed or the store did not answer.
            failure = release_slot(layout)
            if purge:
                _purge(layout)
                settings.endpoints_file.unlink(missing_ok=True)
    if failure:
        raise SlotKeptError(f"The stack is stopped. {failure}")
    return was_any


def serves(settings: Settings) -> bool:
    """Whether this home's stack was last started for the outside store in these settings."""
    return (served_store(Layout(settings.home)) or {}).get("namespace") == settings.namespace


def is_running(settings: Settings) -> bool:
    """Whether the supervisor is. `children` tells how the rest are doing."""
    with _explaining_file_errors():
        supervisor = read_records(Layout(settings.home)).get(SUPERVISOR)
    return supervisor is not None and supervisor.is_alive()


def children(settings: Settings) -> list[ProcessRecord]:
    """The supervisor and its children, each with `name`, `pid`, `state` and `restarts`. Empty when down."""
    with _explaining_file_errors():
        records = read_records(Layout(settings.home)).values()
    return [
        replace(record, state="dead", process=None) if record.process and not record.is_alive() else record
        for record in records
        if record.state != "stopped"
    ]


def endpoints(settings: Settings) -> dict[str, str]:
    """The variables that reach the running stack."""
    if not any(child.pid for child in children(settings)):
        raise NotRunningError(f"No stack is running in {settings.home}. Run `rumen up --detach`.")
    return {str(service): url for service, url in outside_urls(settings).items()} | settings.local_endpoints()


def page_link(settings: Settings) -> str:
    """Opens the page signed in. A browser sends the fragment to no server."""
    local = settings.local_endpoints()
    return f"{local['RUMEN_API_URL']}/#token={quote(local['RUMEN_API_TOKEN'], safe='')}"


def follow(settings: Settings, show: Callable[[str], None]) -> None:
    """Shows each new log line until the stack is stopped."""
    layout = Layout(settings.home)
    logs = LogFollower(layout.logs)
    while is_running(settings):
        for line in logs.new_lines():
            show(line)
        time.sleep(5 * _POLL_SECONDS)
    if any(child.name == SUPERVISOR and child.state == "dead" for child in children(settings)):
        raise RumenError(f"The supervisor died. See {layout.log(SUPERVISOR)}, then run `rumen up` again.")


@contextmanager
def _explaining_file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RumenError(
            f"Cannot use {error.filename or 'the home'}: {error.strerror}. Check its owner and the free "
            "disk space, or set RUMEN_HOME to another folder."
        ) from None


def _check_logins(settings: Settings) -> None:
    if not (outside_urls(settings) or settings.replication_url):
        return
    import asyncio

    from rumen.stream.capture.logins import check_logins

    # In a thread, since the caller may have an event loop running.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, check_logins(settings)).result()


def _make_home(layout: Layout) -> None:
    home = private_folder(layout.home)
    # A folder that others use too, named as the home by mistake, is not ours to close.
    is_shared = home.stat().st_mode & stat.S_ISVTX or any(path.name != ".env" for path in home.iterdir())
    if not is_shared and home.stat().st_uid == os.geteuid():
        home.chmod(0o700)
    for folder in (layout.stack, layout.records, layout.logs):
        private_folder(folder)


def _launch_supervisor(layout: Layout, env: Mapping[str, str], *, stop_with_parent: bool) -> None:
    owner = [str(os.getpid())] if stop_with_parent else []
    command = [sys.executable, "-P", "-m", "rumen.local.supervisor", str(layout.home), *owner]
    run_tool("start the supervisor", command, folder=layout.home, env=env)


def _switch_store(layout: Layout, store: dict[str, str] | None) -> None:
    before = served_store(layout)
    if before and before["namespace"] != (store or {}).get("namespace") and (failure := release_slot(layout)):
        logger("stack").warning("earlier store", cause=failure)
    note_served(layout, store)


def _stop_all(layout: Layout) -> bool:
    before = read_records(layout)
    was_any = any(record.is_alive() for record in before.values())
    if (supervisor := before.get(SUPERVISOR)) and supervisor.process:
        end_processes({supervisor.process: signal.SIGTERM}, grace_seconds=5 * STOP_GRACE_SECONDS)
    stop_recorded(layout, [record for record in read_records(layout).values() if record.state != "stopped"])
    layout.plan_file.unlink(missing_ok=True)
    return was_any


def _purge(layout: Layout) -> None:
    """Deletes only what the stack made: the home may hold the user's own files."""
    for name in read_records(layout):
        layout.log(name).unlink(missing_ok=True)
        older_log(layout.log(name)).unlink(missing_ok=True)
    if layout.logs.exists() and not any(layout.logs.iterdir()):
        layout.logs.rmdir()
    shutil.rmtree(layout.stack)


def _await_ready(layout: Layout, stack: Stack, *, migrate: bool) -> None:
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    # The counts seen, not their difference: a full disk leaves a record many restarts behind.
    restarts_seen: defaultdict[str, set[int]] = defaultdict(set)
    silent = stack.servers
    while True:
        records = read_records(layout)
        _check_supervisor(layout)
        for name, record in records.items():
            if record.state == "failed":
                raise _relayed_error(layout, record)
            restarts_seen[name].add(record.restarts)
            if len(restarts_seen[name]) > RESTARTS_BEFORE_GIVING_UP:
                raise _log_error(layout, name, "keeps exiting")
        silent = [server for server in silent if not server.answers()]
        if silent and time.monotonic() > deadline:
            raise _log_error(layout, silent[0].name, f"did not answer in {START_TIMEOUT_SECONDS} s")
        is_waiting = any(record.state == "waiting" for record in records.values())
        if not silent and not is_waiting and (not migrate or records[MIGRATE].state == "done"):
            if not migrate or stack.api_answers():
                return
            if time.monotonic() > deadline:
                raise _log_error(layout, API, "did not answer")
        time.sleep(_POLL_SECONDS)


def _check_supervisor(layout: Layout) -> None:
    supervisor = read_records(layout).get(SUPERVISOR)
    if supervisor is None or supervisor.state == "stopped":
        raise NotRunningError("The stack was stopped while it was starting. Run `rumen up` again.")
    if not supervisor.is_alive():
        raise _log_error(layout, SUPERVISOR, "died")


def _relayed_error(layout: Layout, record: ProcessRecord) -> RumenError:
    """A command's own message, where it left one."""
    _, found, message = f"\n{recent_text(layout.log(record.name))}".rpartition("\nrumen: ")
    if not found:
        return _log_error(layout, record.name, "failed")
    return (BadInputError if record.exit_code == BadInputError.exit_code else RumenError)(message.strip())


def _log_error(layout: Layout, name: str, problem: str) -> RumenError:
    log = layout.log(name)
    return RumenError(
        f"The stack did not start: {name} {problem}. Its log, {log}, ends:\n{last_lines(recent_text(log))}"
    )
