"""The `rumen` command in a process of its own, forked from one that has done the imports and nothing else.

Those are most of what a short command costs. Tests with a stack of their own, and `test_start_up.py`, start it
from nothing.
"""

import gc
import multiprocessing
import os
import runpy
import subprocess
import sys

_CONTEXT = multiprocessing.get_context("forkserver")
# No test sets a variable that these read on import. Each child imports the main module again, which is pytest's.
_MODULES = """
    anthropic genai_prices openai pytest rich.progress rich.table structlog uvloop
    rumen.api.app rumen.api.server rumen.cli.importing rumen.cli.main rumen.ops.why rumen.registry
    rumen.stream.monitor.status rumen.stream.worker
"""
_CONTEXT.set_forkserver_preload(_MODULES.split())


def _run(arguments, env, out, err):
    gc.freeze()
    os.environ.clear()
    os.environ.update(env)
    for descriptor, path in ((1, out), (2, err)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    sys.argv, sys.dont_write_bytecode = ["rumen", *arguments], False
    runpy.run_module("rumen", run_name="__main__")


class ForkedCommand:
    """As much of `subprocess.Popen` as the tests use. It has no input, and appends its output to these files."""

    def __init__(self, arguments, env, out, err):
        self.args = arguments
        self._process = _CONTEXT.Process(target=_run, args=(arguments, env, out, err))
        self._process.start()
        self.pid, self.terminate, self.kill = self._process.pid, self._process.terminate, self._process.kill

    def poll(self):
        return self._process.exitcode

    def send_signal(self, number):
        os.kill(self.pid, number)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()
