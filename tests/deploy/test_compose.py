import json
import subprocess
from urllib.parse import urlsplit

import pytest

from rumen.resources import shipped
from tests.support.containers import FILES, ROOT, SECRETS, write_variables
from tests.support.programs import program


def config(env_file, files=FILES[:1]):
    options = [word for file in files for word in ("-f", file)]
    command = [program("docker-compose", "docker-compose"), *options, "--env-file", env_file]
    return subprocess.run([*command, "config", "--format", "json"], cwd=ROOT, env={}, capture_output=True, text=True)


@pytest.fixture
def env_file(tmp_path):
    (tmp_path / "env").write_text("".join(f"{name}=secret-{place}\n" for place, name in enumerate(SECRETS)))
    return tmp_path / "env"


def services(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(env_file, secret):
    env_file.write_text(env_file.read_text().replace(secret, "OTHER"))
    done = config(env_file)
    assert done.returncode != 0
    assert secret in done.stderr


def test_services_are_private_checked_and_wired_together(env_file):
    found = services(config(env_file))

    published = {(name, port["host_ip"]) for name, each in found.items() for port in each.get("ports", [])}
    assert published == {("postgres", "127.0.0.1"), ("api", "127.0.0.1")}
    assert {name for name, each in found.items() if "healthcheck" not in each} == {"migrate"}
    assert all(found[name]["volumes"][0]["type"] == "volume" for name in ("postgres", "kafka"))
    assert all((ROOT / mount["source"]).exists() for mount in found["connect"]["volumes"])
    for name in ("worker", "api"):
        assert found[name]["depends_on"]["migrate"]["condition"] == "service_completed_successfully"
    store, kafka, connect = (
        urlsplit(found["api"]["environment"][name]) for name in ("DATABASE_URL", "RUMEN_KAFKA_URL", "RUMEN_CONNECT_URL")
    )
    assert store.password == found[store.hostname]["environment"]["POSTGRES_PASSWORD"]
    assert store.password == found["connect"]["environment"]["RUMEN_DATABASE_PASSWORD"]
    assert f'user_rumen="{kafka.password}"' in " ".join(found[kafka.hostname]["environment"].values())
    assert connect.password == found[connect.hostname]["environment"]["RUMEN_CONNECT_PASSWORD"]


def test_the_images_have_the_local_stacks_versions(env_file):
    found = services(config(env_file))
    for service, pom in (("kafka", "kafka"), ("connect", "debezium")):
        version = found[service]["image"].partition(":")[2]
        assert f">{version}<" in (shipped("connectors") / pom / "pom.xml").read_text()


def test_connect_starts_on_the_shared_settings(env_file, tmp_path):
    launcher = tmp_path / "bin" / "connect-distributed.sh"
    launcher.parent.mkdir()
    launcher.write_text('#!/bin/sh\ncat "$1" "${KAFKA_LOG4J_OPTS#-Dlog4j2.configurationFile=}" users.properties\n')
    launcher.chmod(0o700)
    env = services(config(env_file))["connect"]["environment"] | {
        "PATH": "/usr/bin:/bin",
        "TMPDIR": str(tmp_path),
        "RUMEN_CONNECTORS": str(shipped("connectors")),
        "KAFKA_HOME": str(tmp_path),
        "KAFKA_CONNECT_PLUGINS_DIR": "/kafka/connect",
    }

    written = subprocess.check_output(["bash", ROOT / "deploy/compose/connect.sh"], env=env, text=True)

    assert written.startswith((shipped("connectors") / "connect-worker.properties").read_text())
    assert written.count('password="secret-1";') == 4
    assert "rootLogger.appenderRef.console.ref=console" in written
    assert written.endswith("rumen=secret-2\n")


def test_the_tests_own_containers_answer_where_the_tests_look(tmp_path):
    endpoints = write_variables(tmp_path / "env")
    found = services(config(tmp_path / "env", FILES))
    published = {int(port["published"]) for port in found["postgres"]["ports"]}
    assert published == {urlsplit(url).port for url in endpoints.values()}
    assert endpoints["RUMEN_KAFKA_URL"].endswith(found["connect"]["environment"]["RUMEN_BROKER"])
