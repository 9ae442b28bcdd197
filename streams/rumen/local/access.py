"""The ports and passwords of one home, which last from run to run."""

import json
import random
import secrets
import socket
from collections.abc import Collection
from dataclasses import asdict, dataclass

from rumen.errors import RumenError
from rumen.local.files import write_private
from rumen.local.layout import Layout

HOST = "127.0.0.1"
USER = "rumen"

_PORTS_NEEDED = {"postgres": 1, "kafka": 2, "connect": 1, "api": 1}
# Below the range that outgoing connections draw from, so that none takes a port during a restart.
_PORT_RANGE = range(20_000, 32_000)


@dataclass(frozen=True)
class Access:
    ports: list[int]
    password: str

    @property
    def port(self) -> int:
        return self.ports[0]

    def url(self, scheme: str) -> str:
        return f"{scheme}://{USER}:{self.password}@{HOST}:{self.port}"


def settle_access(layout: Layout, *, running: Collection[str]) -> dict[str, Access]:
    """What each server had before, except for a port that something else has taken since."""
    saved = _read(layout)
    spoken_for = {port for access in saved.values() for port in access.ports}
    settled = {}
    for name, count in _PORTS_NEEDED.items():
        before = saved.get(name) or Access([0] * count, secrets.token_hex(24))
        ports = [
            port if port and (name in running or _is_free(port)) else _claim_port(spoken_for) for port in before.ports
        ]
        settled[name] = Access(ports, before.password)
    if settled != saved:
        document = {name: asdict(access) for name, access in settled.items()}
        write_private(layout.access_file, json.dumps(document), durable=True)
    return settled


def accepts_connections(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((HOST, port)) == 0


def _read(layout: Layout) -> dict[str, Access]:
    try:
        return {name: Access(**each) for name, each in json.loads(layout.access_file.read_bytes()).items()}
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError, AttributeError):
        raise RumenError(
            f"{layout.access_file} is damaged. Restore it from a backup, "
            "or delete the local data with `rumen down --purge`."
        ) from None


def _claim_port(spoken_for: set[int]) -> int:
    # Not the global generator: two programs that seed it alike would race for the same ports.
    for port in random.SystemRandom().sample(_PORT_RANGE, 500):
        if port not in spoken_for and _is_free(port):
            spoken_for.add(port)
            return port
    raise RumenError(f"No free port was found on {HOST}. Check that the loopback interface is up.")


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        # As the servers do, so that connections left over from the last run do not count.
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except OSError:
            return False
        return True
