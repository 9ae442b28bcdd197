"""The embedded broker, which is its own controller."""

import base64
import uuid

from rumen.local.access import HOST, USER, Access, accepts_connections
from rumen.local.files import private_folder, write_private
from rumen.local.java import JAVA_ENVIRONMENT, java_command, login_module, properties
from rumen.local.layout import Layout
from rumen.local.plan import Child, fingerprint
from rumen.local.programs import JAVA, KAFKA
from rumen.local.tools import all_or_nothing, run_tool
from rumen.settings import Service

PLAIN_LOGIN = "org.apache.kafka.common.security.plain.PlainLoginModule"

_ONE_SMALL_BROKER = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "auto.create.topics.enable": "false",
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "share.coordinator.state.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    # The default alone would fill half of the heap.
    "log.cleaner.dedupe.buffer.size": 8 * 1024 * 1024,
    "num.network.threads": 2,
    "num.io.threads": 4,
    "background.threads": 2,
    # An idle controller would otherwise write to disk twice a second.
    "metadata.max.idle.interval.ms": 0,
}


class Kafka:
    name = "kafka"
    service: Service = "RUMEN_KAFKA_URL"
    downloads = (JAVA, KAFKA)

    def __init__(self, layout: Layout, access: Access) -> None:
        self._access = access
        self._folder = layout.stack / self.name
        self.url = access.url("kafka")

    def answers(self) -> bool:
        return accepts_connections(self._access.port)

    def prepare(self) -> Child:
        private_folder(self._folder)
        if not (self._folder / "data").exists():
            self._format_storage()
        configuration = self._write_configuration("data")
        return Child(
            self.name,
            java_command("kafka.Kafka", "server.properties"),
            str(self._folder),
            JAVA_ENVIRONMENT,
            fingerprint(configuration),
            stop_order=2,
            # Formatting writes this last.
            storage_marker=str(self._folder / "data" / "meta.properties"),
            new_storage=_format_command(),
            shares_storage_with=["connect"],
        )

    def _format_storage(self) -> None:
        with all_or_nothing(self._folder / "data") as draft:
            self._write_configuration(draft.name)
            run_tool("create Kafka's storage", _format_command(), folder=self._folder, env=JAVA_ENVIRONMENT)

    def _write_configuration(self, data_folder: str) -> str:
        clients, controller = (f"{HOST}:{port}" for port in self._access.ports)
        password = self._access.password
        login = login_module(PLAIN_LOGIN, username=USER, password=password, **{f"user_{USER}": password})
        configuration = properties(
            {
                **_ONE_SMALL_BROKER,
                "log.dirs": data_folder,  # Relative, since Kafka would split a path at a comma.
                "listeners": f"CLIENTS://{clients},CONTROLLER://{controller}",
                "advertised.listeners": f"CLIENTS://{clients},CONTROLLER://{controller}",
                "listener.security.protocol.map": "CLIENTS:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT",
                "inter.broker.listener.name": "CLIENTS",
                "controller.listener.names": "CONTROLLER",
                "controller.quorum.voters": f"1@{controller}",
                "sasl.enabled.mechanisms": "PLAIN",
                "sasl.mechanism.inter.broker.protocol": "PLAIN",
                "sasl.mechanism.controller.protocol": "PLAIN",
                "listener.name.clients.plain.sasl.jaas.config": login,
                "listener.name.controller.plain.sasl.jaas.config": login,
            }
        )
        write_private(self._folder / "server.properties", configuration)
        return configuration


def _format_command() -> list[str]:
    cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
    return java_command("kafka.tools.StorageTool", "format", f"--cluster-id={cluster_id}", "--config=server.properties")
