"""Postgres refuses to run as root, and any other user is shut out of root's private folders."""

import os
import pwd
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rumen.errors import RumenError

_USUAL_NOBODY = 65534


@dataclass(frozen=True)
class Account:
    wrapper: tuple[str, ...] = ()
    """Goes before a command, and replaces itself with it."""
    owner: tuple[int, int] | None = None
    """The user and group that must own the data, if that needs seeing to."""

    def take_over(self, folder: Path) -> None:
        if self.owner and folder.stat().st_uid != self.owner[0]:
            # The folder itself goes last, so that an interrupted handover is taken up again.
            for path in (*folder.rglob("*"), folder):
                os.chown(path, *self.owner, follow_symlinks=False)


def postgres_account(program: str) -> Account:
    """The first way of not being root that this machine allows. No folder's permissions change."""
    if os.geteuid() != 0:
        return Account()
    for account in _ways_to_leave_root():
        with suppress(OSError):
            if subprocess.run([*account.wrapper, program, "--version"], capture_output=True).returncode == 0:
                return account
    raise RumenError(
        "Postgres does not run as root, and this machine offers no way around that. Run Rumen as an "
        "ordinary user or, on Linux, install util-linux for its `setpriv`."
    )


def _ways_to_leave_root() -> list[Account]:
    try:
        nobody = pwd.getpwnam("nobody")
        user, group = nobody.pw_uid, nobody.pw_gid
    except KeyError:
        user = group = _USUAL_NOBODY

    def nobody_with(capability: str) -> Account:
        wrapper = (
            "setpriv",
            f"--reuid={user}",
            f"--regid={group}",
            "--clear-groups",
            "--no-new-privs",
            f"--inh-caps=+{capability}",
            f"--ambient-caps=+{capability}",
            "--securebits=+no_setuid_fixup",  # Without it access(2) ignores the capability.
        )
        return Account(wrapper, (user, group))

    return [
        nobody_with("dac_read_search"),
        # Containers usually lack the narrower capability above, and forbid the namespace below.
        nobody_with("dac_override"),
        Account(("unshare", "--user", f"--map-user={user}", f"--map-group={group}"), (0, os.getegid())),
    ]
