"""A home for a test, cut off from whatever the shell names, and ways to look at its stack."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from unittest import mock

import psutil
import psycopg

from rumen.local import control
from rumen.local.records import ProcessRecord
from rumen.settings import Settings, isolated_environment, load_settings
from tests.support.site import eventually


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.env = {**isolated_environment(path), "RUMEN_EMBEDDER": "none"}

    @property
    def settings(self) -> Settings:
        with mock.patch.dict(os.environ, self.env, clear=True):
            return load_settings(self.path)

    def start_servers(self) -> None:
        control.start(self.settings, 0, self.env, migrate=False, stop_with_parent=True)

    def spawn(self, *arguments: str, **variables: str) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [sys.executable, *arguments],
            env=self.env | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def rumen(self, *arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
        with self.spawn("-m", "rumen", *arguments, **variables) as process:
            output, errors = process.communicate()
        return subprocess.CompletedProcess(arguments, process.returncode, output, errors)

    def children(self) -> dict[str, ProcessRecord]:
        return {child.name: child for child in control.children(self.settings)}

    def pids(self) -> dict[str, int]:
        return {name: child.pid for name, child in self.children().items() if child.pid}

    def kill(self, name: str) -> None:
        child = self.children()[name]
        os.kill(child.pid, signal.SIGKILL)
        eventually(lambda: not child.is_alive())

    def processes(self) -> list[psutil.Process]:
        """Found by their working folder, so as not to rely on the records under test."""
        return [
            process
            for process in psutil.process_iter(["cwd"])
            if process.info["cwd"] and Path(process.info["cwd"]).is_relative_to(self.path.resolve())
        ]

    def sql(self, statement: str, *parameters: object) -> list[tuple]:
        with psycopg.connect(self.settings.url("DATABASE_URL"), autocommit=True) as connection:
            cursor = connection.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else []
