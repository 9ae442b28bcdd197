"""The local Connect against a broker with TLS from a private authority, and SCRAM."""

import subprocess
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from rumen.local import control
from rumen.local.java import JAVA_ENVIRONMENT, java_command, properties
from tests.local.homes import Home
from tests.support.site import free_port

PASSWORD = 'p@ss/w\\o"rd'


def write_certificate(folder: Path) -> None:
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=localhost")
    now, day = datetime.now(UTC), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "authority.pem").write_bytes(certificate)
    (folder / "broker.pem").write_bytes(private + certificate)


@pytest.fixture
def broker_port(home: Home, tmp_path: Path) -> Iterator[int]:
    control.fetch(home.settings)
    write_certificate(tmp_path)
    secure, inner, controller = free_port(), free_port(), free_port()
    listeners = f"SECURE://localhost:{secure},INNER://127.0.0.1:{inner},CONTROLLER://127.0.0.1:{controller}"
    configuration = {
        "process.roles": "broker,controller",
        "node.id": 1,
        "log.dirs": "data",
        "listeners": listeners,
        "listener.security.protocol.map": "SECURE:SASL_SSL,INNER:PLAINTEXT,CONTROLLER:PLAINTEXT",
        "inter.broker.listener.name": "INNER",
        "controller.listener.names": "CONTROLLER",
        "controller.quorum.voters": f"1@127.0.0.1:{controller}",
        "sasl.enabled.mechanisms": "SCRAM-SHA-512",
        "listener.name.secure.scram-sha-512.sasl.jaas.config": (
            "org.apache.kafka.common.security.scram.ScramLoginModule required;"
        ),
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": "broker.pem",
        "offsets.topic.replication.factor": 1,
        "offsets.topic.num.partitions": 1,
        "group.initial.rebalance.delay.ms": 0,
        "log.cleaner.dedupe.buffer.size": 8_000_000,
    }
    (tmp_path / "broker.properties").write_text(properties(configuration))
    formatting = java_command(
        "kafka.tools.StorageTool",
        "format",
        "--cluster-id=outside",
        "--config=broker.properties",
        f"--add-scram=SCRAM-SHA-512=[name=alice,password={PASSWORD}]",
    )
    subprocess.run(formatting, cwd=tmp_path, env=JAVA_ENVIRONMENT, check=True)
    command = java_command("kafka.Kafka", "broker.properties")
    with subprocess.Popen(command, cwd=tmp_path, env=JAVA_ENVIRONMENT) as broker:
        yield secure
        control.stop(home.settings)
        broker.kill()


def test_connect_joins_it_under_the_namespace(
    home: Home, broker_port: int, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    url = f"kafkas://alice:{quote(PASSWORD, safe='')}@localhost:{broker_port}?mechanism=SCRAM-SHA-512"
    home.env |= {"RUMEN_KAFKA_URL": url, "RUMEN_NAMESPACE": "second"}
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    home.start_servers()
    assert set(home.pids()) == {"supervisor", "postgres", "connect"}
    assert "RUMEN_KAFKA_URL" not in home.settings.local_endpoints()
    assert control.endpoints(home.settings)["RUMEN_KAFKA_URL"] == url
    assert (tmp_path / "data" / "second-connect-configs-0").is_dir()
