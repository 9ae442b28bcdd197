import pytest

from rumen.errors import BadInputError
from rumen.kafka_url import KafkaAddress, parse_kafka_url


def test_a_bare_host_means_plain_text_on_the_usual_port() -> None:
    address = parse_kafka_url("kafka://broker")
    assert address == KafkaAddress(["broker:9092"], False, None, None, "PLAIN")
    assert address.security_protocol == "PLAINTEXT"


def test_tls_several_hosts_and_an_encoded_login() -> None:
    address = parse_kafka_url("kafkas://me:hunter%402@a.example:1,[::1]:2/?mechanism=scram-sha-256")
    assert address == KafkaAddress(["a.example:1", "[::1]:2"], True, "me", "hunter@2", "SCRAM-SHA-256")
    assert address.security_protocol == "SASL_SSL"
    assert "hunter" not in repr(address)


@pytest.mark.parametrize(
    "url",
    [
        "broker:9092",
        "http://me:hunter2@broker",
        "kafka://",
        "kafka://hunter2@broker",
        "kafka://me:hunter2",
        "kafka://me:hunter2/x@broker",
        "kafka://me:hunter2@broker:99999",
        "kafka://me:hunter2@a,,b",
        "kafka://me:hunter2@broker?mechanism=GSSAPI",
        "kafka://me:hunter2@broker?verify=no",
        "kafka://broker?mechanism=PLAIN",
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(url: str) -> None:
    with pytest.raises(BadInputError, match="RUMEN_KAFKA_URL") as refusal:
        parse_kafka_url(url)
    assert "hunter2" not in str(refusal.value)
