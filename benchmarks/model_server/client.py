"""Starts the stand-in as a subprocess, and wraps its control routes."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import httpx2

from benchmarks.model_server.scripts import Mode
from benchmarks.model_server.state import Counts

KEY = "stand-in-key"
_REPOSITORY = Path(__file__).parents[2]


class StandIn:
    url: str

    def __init__(self, latency: float = 0.0, port: int = 0) -> None:
        self._arguments = ["--port", str(port), "--latency", str(latency), "--until-stdin-closes"]

    def __enter__(self) -> Self:
        command = [sys.executable, "-m", "benchmarks.model_server", *self._arguments]
        with ExitStack() as stack:
            process = stack.enter_context(
                subprocess.Popen(command, cwd=_REPOSITORY, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            )
            stack.callback(process.kill)
            assert process.stdout
            self.url = process.stdout.readline().strip()
            if not self.url:
                raise RuntimeError("The stand-in model server did not start. Its error is on stderr.")
            self._http = stack.enter_context(httpx2.Client(base_url=self.url, trust_env=False, timeout=60))
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    @property
    def env(self) -> dict[str, str]:
        return {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": self.url}

    @property
    def openai_env(self) -> dict[str, str]:
        return {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{self.url}/v1"}

    def counts(self) -> Counts:
        return Counts(**self._get("counts"))

    def requests(self) -> list[dict[str, Any]]:
        """Each as `{"path", "task", "body"}`, oldest first."""
        return self._get("requests")

    def reset(self) -> None:
        """Forget counts, requests and scripts, release what is held, and restore the starting latency."""
        self._post("reset")

    def set_latency(self, seconds: float) -> None:
        self._post("latency", seconds=seconds)

    def script(self, mode: Mode, *, times: int | None = 1, **options: Any) -> None:
        """Answer the next `times` requests this way, or all with None. The options are `Script`'s fields."""
        self._post("script", mode=mode, times=times, **options)

    def clear_scripts(self) -> None:
        self._post("clear-scripts")

    def hold(self, task: str | None = None) -> None:
        """Requests still arrive and are counted, but get no reply until `release`."""
        self._post("hold", task=task)

    def release(self) -> None:
        self._post("release")

    @contextmanager
    def holding(self, task: str | None = None) -> Iterator[None]:
        self.hold(task)
        try:
            yield
        finally:
            self.release()

    def wait_until(self, condition: Callable[[Counts], object], timeout: float = 30.0) -> Counts:
        """As in `wait_until(lambda counts: counts.held)`."""
        deadline = time.monotonic() + timeout
        while not condition(counts := self.counts()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"After {timeout:g} s the stand-in stands at {counts}.")
            time.sleep(0.01)
        return counts

    def _get(self, route: str) -> Any:
        return self._http.get(f"/control/{route}").raise_for_status().json()

    def _post(self, route: str, **options: Any) -> None:
        response = self._http.post(f"/control/{route}", json=options)
        if response.is_error:
            raise ValueError(response.text)
