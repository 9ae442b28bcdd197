"""Reaching the Kafka broker outside Faust: its address, and creating the topics."""

import ssl
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from typing import Any, TypeVar

from aiokafka.admin import AIOKafkaAdminClient, NewPartitions, NewTopic
from aiokafka.errors import KafkaError, TopicAlreadyExistsError, for_code

from rumen.errors import NotRunningError, RumenError
from rumen.kafka_url import KafkaAddress, parse_kafka_url
from rumen.settings import Settings
from rumen.stream.kafka import markers
from rumen.stream.kafka.topics import Topics

Client = TypeVar("Client")

_REQUEST_TIMEOUT_MS = 10_000
_MOST_REPLICAS = 3

markers.show_to_consumers()


def address(settings: Settings) -> KafkaAddress:
    return parse_kafka_url(settings.url("RUMEN_KAFKA_URL"))


def client_options(settings: Settings) -> dict[str, Any]:
    """For any aiokafka client."""
    kafka = address(settings)
    return {
        "bootstrap_servers": kafka.servers,
        "security_protocol": kafka.security_protocol,
        "ssl_context": ssl.create_default_context() if kafka.tls else None,
        "sasl_mechanism": kafka.mechanism,
        "sasl_plain_username": kafka.username,
        "sasl_plain_password": kafka.password,
        "request_timeout_ms": _REQUEST_TIMEOUT_MS,
    }


@contextmanager
def plain_errors(settings: Settings) -> Iterator[None]:
    try:
        yield
    except (KafkaError, TimeoutError) as error:
        servers = ", ".join(address(settings).servers)
        raise NotRunningError(
            f"Kafka does not answer at {servers}, or refuses the login ({type(error).__name__}). "
            "Run `rumen up`, or check RUMEN_KAFKA_URL."
        ) from None


@asynccontextmanager
async def started(settings: Settings, kind: type[Client], **options: Any) -> AsyncIterator[Client]:
    """An aiokafka client. Its own context manager would leave it open after a failed start."""
    client: Any = kind(**client_options(settings), **options)
    with plain_errors(settings):
        try:
            await client.start()
            yield client
        finally:
            await (client.close() if kind is AIOKafkaAdminClient else client.stop())


admin_client = partial(started, kind=AIOKafkaAdminClient)


async def create_topics(settings: Settings, tables: Iterable[str]) -> bool:
    """True if any was missing, or too narrow: RUMEN_PARTITIONS was raised, or a broker made it when asked about it."""
    topics = Topics(settings.namespace, settings.partitions).all(tables)
    async with admin_client(settings) as admin:
        widths = {each["topic"]: len(each["partitions"]) for each in await admin.describe_topics()}
        if narrow := [topic for topic in topics if 0 < widths.get(topic.name, 0) < topic.partitions]:
            await admin.create_partitions({topic.name: NewPartitions(topic.partitions) for topic in narrow})
        missing = [topic for topic in topics if topic.name not in widths]
        if not missing:
            return bool(narrow)
        replicas = min(_MOST_REPLICAS, len((await admin.describe_cluster())["brokers"]))
        response = await admin.create_topics(
            [NewTopic(topic.name, topic.partitions, replicas, topic_configs=topic.config) for topic in missing]
        )
    for name, code, *reasons in response.topic_errors:
        if code and for_code(code) is not TopicAlreadyExistsError:
            failure = NotRunningError if for_code(code).retriable else RumenError
            cause = ": ".join(filter(None, [for_code(code).__name__, *reasons]))
            raise failure(f"Kafka did not create the topic {name} ({cause}). Check its ACLs and its rules for topics.")
    return True
