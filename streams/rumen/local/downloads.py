"""Fetches the stack's programs, once for all homes."""

import asyncio
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies

from rattler import Client, Gateway, InstallerReporter, VirtualPackage, install, solve
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TimeElapsedColumn

from rumen.errors import RumenError
from rumen.local.files import locked, private_folder
from rumen.local.java import JAVA_ENVIRONMENT, JVM_OPTIONS, trust_options
from rumen.local.programs import JAVA, Download, Jars, Packages
from rumen.local.tools import run_tool
from rumen.settings import downloads_dir

_ADVICE = (
    "Check the network and the free disk space, then try again: what has arrived is kept. "
    "Behind a proxy, set HTTPS_PROXY; behind a private certificate authority, set SSL_CERT_FILE."
)


def fetch(downloads: Sequence[Download]) -> None:
    """In order: jars need Java."""
    cache = downloads_dir() / "unfinished"
    columns = ("{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    console = Console(stderr=True)
    console.print(f"Downloading into {downloads_dir()}, once.", markup=False, highlight=False, soft_wrap=True)
    with Progress(*columns, console=console) as progress:
        tasks = {download: progress.add_task(download.title, total=None, start=False) for download in downloads}
        with locked(private_folder(downloads_dir())):
            for download, task in tasks.items():
                progress.start_task(task)
                if not download.is_complete():  # Another home may have fetched it meanwhile.
                    # Mypy takes the callbacks that do nothing by default for abstract ones.
                    reporter = _Reporter(progress, task)  # type: ignore[abstract]
                    _fetch_one(download, private_folder(cache), reporter)
                progress.update(task, total=1, completed=1)
            shutil.rmtree(cache, ignore_errors=True)


class _Reporter(InstallerReporter):
    """Moves one bar as packages arrive."""

    def __init__(self, progress: Progress, task: TaskID) -> None:
        self._progress = progress
        self._task = task
        self._arrived: list[int] = []

    def expect(self, size: int) -> None:
        self._progress.update(self._task, total=size)

    def on_download_start(self, cache_entry: int) -> int:
        self._arrived.append(0)
        return len(self._arrived) - 1

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self._arrived[download_idx] = progress
        self._progress.update(self._task, completed=sum(self._arrived))


def _fetch_one(download: Download, cache: Path, reporter: _Reporter) -> None:
    # Programs have their own path written into them, so the folder is filled in place and marked last.
    shutil.rmtree(download.folder, ignore_errors=True)
    if isinstance(download, Packages):
        try:
            asyncio.run(_install_packages(download, cache, reporter))
        except Exception as error:  # Rattler's errors share no base class.
            raise RumenError(f"Could not download {download.title}: {error}\n{_ADVICE}") from None
    elif isinstance(download, Jars):
        try:
            _copy_jars(download, cache)
        except RumenError as error:
            raise RumenError(f"{error}\n{_ADVICE}") from None
    os.sync()  # The mark must not reach the disk before the files do.
    download.mark_complete()


async def _install_packages(packages: Packages, cache: Path, reporter: _Reporter) -> None:
    client = Client.default_client()
    records = await solve(
        ["conda-forge"],
        packages.specs,
        gateway=Gateway(cache_dir=cache / "index", client=client),
        virtual_packages=VirtualPackage.detect(),
    )
    reporter.expect(sum(record.size or 0 for record in records))
    await install(records, packages.folder, cache_dir=cache / "packages", client=client, reporter=reporter)


def _copy_jars(jars: Jars, cache: Path) -> None:
    shutil.copyfile(jars.pom, cache / "pom.xml")
    options = [*JVM_OPTIONS, *trust_options(cache), *_proxy_options()]
    run_tool(
        f"download {jars.title}",
        [
            JAVA.program("mvn"),
            "--batch-mode",
            "--quiet",
            "--strict-checksums",
            "--update-snapshots",  # Otherwise a failed download is remembered for a day.
            f"-Dmaven.repo.local={cache / 'maven'}",
            f"-DoutputDirectory={jars.jars}",
            "dependency:copy-dependencies",
        ],
        folder=cache,
        env={
            **os.environ,
            **JAVA_ENVIRONMENT,
            "PATH": os.environ.get("PATH", os.defpath),
            "JAVA_HOME": str(Path(JAVA.program("java")).resolve().parents[1]),
            "MAVEN_OPTS": " ".join([*options, os.environ.get("MAVEN_OPTS", "")]),
        },
    )


def _proxy_options() -> list[str]:
    """Maven does not read HTTPS_PROXY."""
    address = getproxies().get("https")
    if not address:
        return []
    proxy = urlsplit(address if "://" in address else f"//{address}")
    return [
        "-Daether.connector.http.useSystemProperties=true",
        f"-Dhttps.proxyHost={proxy.hostname}",
        f"-Dhttps.proxyPort={proxy.port or 80}",
    ]
