"""The servers of docker-compose.yml, through testcontainers."""

import secrets
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]
FILES = ["docker-compose.yml", "tests/support/compose.yml"]
SECRETS = ("RUMEN_DATABASE_PASSWORD", "RUMEN_KAFKA_PASSWORD", "RUMEN_CONNECT_PASSWORD", "RUMEN_API_TOKEN")


def engine_answers() -> bool:
    return bool(shutil.which("docker")) and all(
        subprocess.run(["docker", *words], capture_output=True).returncode == 0
        for words in (["info"], ["compose", "version"])
    )


def write_variables(path: Path) -> dict[str, str]:
    """Returns the addresses that the servers will have."""
    password = secrets.token_hex(16)
    with ExitStack() as held:
        listeners = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
        postgres, kafka, connect = (each.getsockname()[1] for each in listeners)
    variables = dict.fromkeys(SECRETS, password) | {
        "COMPOSE_PROJECT_NAME": f"rumen-test-{secrets.token_hex(4)}",
        "TEST_POSTGRES_PORT": postgres,
        "TEST_KAFKA_PORT": kafka,
        "TEST_CONNECT_PORT": connect,
    }
    path.write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
    return {
        "DATABASE_URL": f"postgresql://rumen:{password}@127.0.0.1:{postgres}/rumen",
        "RUMEN_KAFKA_URL": f"kafka://rumen:{password}@127.0.0.1:{kafka}",
        "RUMEN_CONNECT_URL": f"http://rumen:{password}@127.0.0.1:{connect}",
    }


@contextmanager
def running_containers(folder: Path):
    from testcontainers.compose import DockerCompose

    endpoints = write_variables(folder / "compose.env")
    with DockerCompose(ROOT, FILES, env_file=str(folder / "compose.env"), services=["postgres", "kafka", "connect"]):
        yield endpoints
