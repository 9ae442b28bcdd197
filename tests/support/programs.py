"""Programs that tests need and Rumen does not, fetched once from conda-forge."""

from pathlib import Path

from rumen.local.downloads import fetch
from rumen.local.programs import Packages


def program(package: str, executable: str) -> Path:
    download = Packages(package, package, (package,))
    if not download.is_complete():
        fetch([download])
    return Path(download.program(executable))
