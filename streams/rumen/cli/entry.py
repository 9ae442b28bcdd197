"""Where the `rumen` command starts."""

import sys


def main() -> None:
    """The hook runs before every prompt, so it does not wait for Typer. Nor may it exit 2, which blocks the prompt."""
    if sys.argv[1:2] == ["hook"] and not {"--help", "-h"} & set(sys.argv):
        from rumen.cli import hook

        hook.run(sys.argv[2:])
    else:
        from rumen.cli.main import main as run_command

        run_command()
