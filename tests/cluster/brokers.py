"""Three brokers that replicate every topic, and give Rumen only the rights that docs/deploy.md lists."""

import asyncio
import subprocess
from pathlib import Path

from aiokafka.protocol.admin import CreateAclsRequest

from rumen.local.java import JAVA_ENVIRONMENT, java_command, login_module, properties
from rumen.local.kafka import PLAIN_LOGIN
from rumen.local.throwaway import settings_from
from rumen.settings import isolated_environment
from rumen.stream.kafka.admin import admin_client
from rumen.stream.retry import retry_for
from tests.support.site import free_port

# As Kafka's protocol numbers them.
_TOPIC, _GROUP = 2, 3
_LITERAL, _PREFIXED = 3, 4
_READ, _WRITE, _CREATE, _DELETE, _ALTER, _DESCRIBE = 3, 4, 5, 6, 7, 8
_ALLOW = 3
_ON_TOPICS, _ON_GROUPS = (_CREATE, _DESCRIBE, _READ, _WRITE, _ALTER, _DELETE), (_DESCRIBE, _READ)
_RIGHTS = [
    (_TOPIC, "rumen.", _PREFIXED, _ON_TOPICS),
    (_TOPIC, "rumen-", _PREFIXED, _ON_TOPICS),
    (_TOPIC, "__debezium-heartbeat.rumen", _LITERAL, _ON_TOPICS),
    (_GROUP, "rumen", _LITERAL, _ON_GROUPS),
    (_GROUP, "rumen-connect", _LITERAL, _ON_GROUPS),
]


class Brokers:
    def __init__(self, folder: Path):
        self._folders = {node: folder / f"broker-{node}" for node in (1, 2, 3)}
        self._ports = {node: (free_port(), free_port()) for node in self._folders}
        self._processes: dict[int, subprocess.Popen] = {}

    def url(self, user: str) -> str:
        return f"kafka://{user}:{user}-password@" + ",".join(f"127.0.0.1:{port}" for port, _ in self._ports.values())

    def __enter__(self):
        for node, folder in self._folders.items():
            folder.mkdir()
            (folder / "broker.properties").write_text(properties(self._configuration(node)))
            command = java_command("kafka.tools.StorageTool", "format", "-t", "three", "-c", "broker.properties")
            subprocess.run(command, cwd=folder, env=JAVA_ENVIRONMENT, check=True, stdout=subprocess.DEVNULL)
            self.start(node)
        return self

    def __exit__(self, *_):
        for node in self._processes:
            self.kill(node)

    def start(self, node: int):
        folder, command = self._folders[node], java_command("kafka.Kafka", "broker.properties")
        with (folder / "log").open("a") as log:
            self._processes[node] = subprocess.Popen(command, cwd=folder, env=JAVA_ENVIRONMENT, stdout=log, stderr=log)

    def kill(self, node: int):
        self._processes[node].kill()
        self._processes[node].wait()

    def grant_rights(self):
        async def grant(admin):
            for kind, name, pattern, operations in _RIGHTS:
                for operation in operations:
                    request = CreateAclsRequest(kind, name, pattern, "User:rumen", "*", operation, _ALLOW)
                    [(code, message)] = (await admin._send_request(request)).creation_responses
                    assert not code, message

        self.ask(grant)

    def partitions(self) -> dict[tuple[str, int], dict]:
        """Each with its `leader`, `replicas` and `isr`."""
        topics = self.ask(lambda admin: admin.describe_topics())
        return {(topic["topic"], each["partition"]): each for topic in topics for each in topic["partitions"]}

    def ask(self, action, user="admin"):
        settings = settings_from({**isolated_environment(self._folders[1]), "RUMEN_KAFKA_URL": self.url(user)})

        async def attempt():
            async with admin_client(settings) as admin:
                return await action(admin)

        return asyncio.run(retry_for(attempt))

    def _configuration(self, node: int) -> dict:
        clients, controller = self._ports[node]
        users = {f"user_{name}": f"{name}-password" for name in ("admin", "rumen")}
        login = login_module(PLAIN_LOGIN, username="admin", password="admin-password", **users)
        return {
            "process.roles": "broker,controller",
            "node.id": node,
            "log.dirs": "data",
            "listeners": f"CLIENTS://127.0.0.1:{clients},CONTROLLER://127.0.0.1:{controller}",
            "listener.security.protocol.map": "CLIENTS:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT",
            "inter.broker.listener.name": "CLIENTS",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": ",".join(f"{each}@127.0.0.1:{port}" for each, (_, port) in self._ports.items()),
            "sasl.enabled.mechanisms": "PLAIN",
            "sasl.mechanism.inter.broker.protocol": "PLAIN",
            "sasl.mechanism.controller.protocol": "PLAIN",
            "listener.name.clients.plain.sasl.jaas.config": login,
            "listener.name.controller.plain.sasl.jaas.config": login,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:admin",
            "auto.create.topics.enable": "false",
            "default.replication.factor": 3,
            "min.insync.replicas": 2,
            "offsets.topic.num.partitions": 3,
            "group.initial.rebalance.delay.ms": 0,
            "log.cleaner.dedupe.buffer.size": 8_000_000,
        }
