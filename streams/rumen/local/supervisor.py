"""The background process that keeps a plan's children running.

It knows nothing of Postgres or Kafka, and imports little, since it stays in memory beside them.
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from rumen.local.layout import Layout
from rumen.local.logfiles import open_log, rotate_if_full
from rumen.local.plan import Child, read_plan
from rumen.local.processes import ProcessId
from rumen.local.records import SUPERVISOR, ProcessRecord, stop_recorded
from rumen.local.release import release_slot
from rumen.logs import log_to_stderr, logger

BUSY_TICK_SECONDS = 0.05
IDLE_TICK_SECONDS = 0.2
FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 10
# A child that ran for this long was healthy, so its next restart is prompt again.
HEALTHY_AFTER_SECONDS = 10

log = logger("stack")


class Supervised:
    """One child, through all of its restarts."""

    def __init__(self, child: Child, layout: Layout) -> None:
        self.child = child
        self.record = ProcessRecord(child.name, stop_signal=child.stop_signal, stop_order=child.stop_order)
        self._layout = layout
        self._process: subprocess.Popen[bytes] | None = None
        self._start_at = 0.0
        self._pause = 0.0
        self.record.save(layout)

    def tend(self) -> None:
        if self._process and (exit_code := self._process.poll()) is not None:
            self._note_exit(exit_code)
        elif self._is_due():
            self._start()
        rotate_if_full(self._layout.log(self.child.name))

    def reap(self) -> None:
        if self._process:
            self._process.wait()

    def kill(self) -> None:
        """The next `tend` restarts it."""
        if self._process:
            self._process.kill()
            self._process.wait()

    def _is_due(self) -> bool:
        if self.record.state == "waiting":
            check = self.child.precondition
            return not check or subprocess.run(check, env={}, capture_output=True).returncode == 0
        return self.record.state == "restarting" and time.monotonic() >= self._start_at

    def _start(self) -> None:
        if self.record.state == "restarting":
            self.record.restarts += 1
        self._start_at = time.monotonic()
        try:
            with open_log(self._layout.log(self.child.name)) as output:
                if self.child.runs_once:
                    output.truncate(0)  # What it says is relayed, and must be from this run.
                self._process = subprocess.Popen(
                    self.child.command,
                    cwd=self.child.folder,
                    env=self.child.env,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                    preexec_fn=self._prepare_own_process,
                )
        except (OSError, subprocess.SubprocessError) as error:
            log.error("cannot_start", child=self.child.name, cause=str(error))
            self._note_exit(1)
            return
        self._note_running(self._process.pid)
        log.info("started", child=self.child.name, pid=self._process.pid)

    def _prepare_own_process(self) -> None:
        # The child records itself, so that no kill of the supervisor leaves one unrecorded.
        self._note_running(os.getpid())
        self.record.save(self._layout)
        if self.child.timer_slack_ns:
            with suppress(OSError):
                Path("/proc/self/timerslack_ns").write_text(str(self.child.timer_slack_ns))

    def _note_running(self, pid: int) -> None:
        self.record.state, self.record.process = "running", ProcessId.of(pid)

    def _note_exit(self, exit_code: int) -> None:
        log.info("exited", child=self.child.name, code=exit_code)
        self._process = self.record.process = None
        self.record.exit_code = exit_code
        if self.child.runs_once:
            self.record.state = "failed" if exit_code else "done"
        else:
            was_healthy = time.monotonic() - self._start_at > HEALTHY_AFTER_SECONDS
            longer = min(max(2 * self._pause, FIRST_PAUSE_SECONDS), LONGEST_PAUSE_SECONDS)
            self._pause = 0 if was_healthy else longer
            self._start_at = time.monotonic() + self._pause
            self.record.state = "restarting"
        self.record.save_if_possible(self._layout)


class Supervisor:
    def __init__(self, layout: Layout, owner: ProcessId | None) -> None:
        self._layout = layout
        self._owner = owner
        self._children: dict[str, Supervised] = {}
        self._asked_to_stop = False

    def run(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._ask_to_stop)
        try:
            while self._is_wanted():
                self._tick()
        finally:
            self._stop([name for name, each in self._children.items() if not each.child.stop_order])
            # While Connect still runs, so that it forgets its place in the slot too.
            with suppress(OSError):
                if failure := release_slot(self._layout):
                    log.error("slot_kept", cause=failure)
            self._stop(list(self._children))
        ProcessRecord(SUPERVISOR, "stopped", ProcessId.of(os.getpid())).save_if_possible(self._layout)

    def _ask_to_stop(self, *_: object) -> None:
        self._asked_to_stop = True

    def _is_wanted(self) -> bool:
        abandoned = self._owner is not None and not self._owner.is_alive()
        # With the home deleted, no `rumen down` could find these processes.
        return not self._asked_to_stop and not abandoned and self._layout.records.exists()

    def _tick(self) -> None:
        if self._layout.plan_file.exists():
            self._adopt(read_plan(self._layout.plan_file))
            self._layout.plan_file.unlink()
        for each in self._children.values():
            if each.child.storage_marker and not Path(each.child.storage_marker).exists():
                self._replace_storage(each.child)
            each.tend()
        rotate_if_full(self._layout.log(SUPERVISOR))
        busy = any(
            each.record.state == ("running" if each.child.runs_once else "waiting") for each in self._children.values()
        )
        time.sleep(BUSY_TICK_SECONDS if busy else IDLE_TICK_SECONDS)

    def _replace_storage(self, child: Child) -> None:
        log.warning("storage_lost", child=child.name)
        for name in self._children.keys() & {child.name, *child.shares_storage_with}:
            self._children[name].kill()
        shutil.rmtree(Path(child.storage_marker).parent, ignore_errors=True)
        try:
            subprocess.run(child.new_storage, cwd=child.folder, env=child.env, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            log.error("cannot_make_storage", child=child.name, cause=type(error).__name__)
            time.sleep(1)

    def _adopt(self, plan: list[Child]) -> None:
        self._stop([name for name, each in self._children.items() if each.child.runs_once or each.child not in plan])
        for child in plan:
            if child.name not in self._children:
                self._children[child.name] = Supervised(child, self._layout)

    def _stop(self, names: list[str]) -> None:
        stop_recorded(self._layout, [self._children[name].record for name in names])
        for name in names:
            self._children.pop(name).reap()
            log.info("stopped", child=name)


def main(home: str, owner_pid: str | None = None) -> None:
    """Returns at once, leaving the supervisor in the background and on record."""
    layout = Layout(Path(home))
    owner = ProcessId.of(int(owner_pid)) if owner_pid else None
    if pid := os.fork():
        ProcessRecord(SUPERVISOR, "running", ProcessId.of(pid)).save(layout)
        return
    os.setsid()
    os.umask(0o077)
    with open_log(layout.log(SUPERVISOR)) as output:
        os.dup2(output.fileno(), sys.stdout.fileno())
        os.dup2(output.fileno(), sys.stderr.fileno())
    for descriptor in map(int, (path.name for path in list(Path("/dev/fd").iterdir()))):
        if descriptor > 2:
            os.closerange(descriptor, descriptor + 1)  # Among them is the caller's lock on the home.
    log_to_stderr()
    Supervisor(layout, owner).run()


if __name__ == "__main__":
    main(*sys.argv[1:])
