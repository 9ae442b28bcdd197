"""The tutorial, as a stranger runs it."""

import re
import subprocess
import sys
from pathlib import Path

_TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


def follow_tutorial(env: dict[str, str], folder: Path) -> None:
    """Runs its commands in one shell, and checks that they print what it says."""
    tutorial = _TUTORIAL.read_text("utf-8")
    # The first block installs Rumen, which has been done.
    _, *blocks = re.findall(r"```sh\n(.*?)```", tutorial, re.DOTALL)
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", "".join(blocks)],
        env=env | {"PATH": f"{Path(sys.executable).parent}:{env['PATH']}", "COLUMNS": "200"},
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-2000:]
    printed = " ".join(done.stdout.split())
    # Ids, dates and scores differ from run to run, and the tutorial leaves them out.
    promised = [part for block in re.findall(r"```text\n(.*?)```", tutorial, re.DOTALL) for part in block.split("…")]
    assert len(promised) > 10, "the tutorial shows no output"
    missing = [part for part in promised if " ".join(part.split()) not in printed]
    assert not missing, f"{missing} not in:\n{done.stdout}"
