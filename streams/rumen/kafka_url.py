"""Reads `kafka[s]://[user:password@]host:port[,host:port][?mechanism=...]`."""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote

from rumen.errors import BadInputError

MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
DEFAULT_PORT = 9092

# urlsplit refuses a list of hosts that holds an IPv6 address.
_URL = re.compile(r"(?i:kafka(?P<tls>s)?)://(?:(?P<login>[^/?#]*)@)?(?P<hosts>[^/?#@]+)/?(?:\?(?P<query>.*))?")
_SERVER = re.compile(r"(?P<host>[\w.-]+|\[[0-9a-fA-F:.]+\])(?::(?P<port>[0-9]{1,5}))?")


@dataclass(frozen=True)
class KafkaAddress:
    servers: list[str]
    """Each as `host:port`."""
    tls: bool
    username: str | None
    password: str | None = field(repr=False)
    mechanism: str

    @property
    def security_protocol(self) -> str:
        """The name that both the Java clients and aiokafka use."""
        transport = "SSL" if self.tls else "PLAINTEXT"
        return f"SASL_{transport}" if self.username else transport


def parse_kafka_url(url: str) -> KafkaAddress:
    parts = _URL.fullmatch(url.strip())
    if not parts:
        raise _bad("it does not have the expected form")
    username, _, password = (parts["login"] or "").partition(":")
    if bool(username) != bool(password):
        raise _bad("a login needs both a user and a password")
    options = dict(parse_qsl(parts["query"] or "", keep_blank_values=True))
    if options and not username:
        raise _bad("an option is given, but no user and password")
    mechanism = options.pop("mechanism", "PLAIN").upper()
    if options or mechanism not in MECHANISMS:
        raise _bad(f"the only option is `mechanism`, one of {', '.join(MECHANISMS)}")
    return KafkaAddress(
        servers=[_server(text) for text in parts["hosts"].split(",")],
        tls=bool(parts["tls"]),
        username=unquote(username) or None,
        password=unquote(password) or None,
        mechanism=mechanism,
    )


def _server(text: str) -> str:
    parts = _SERVER.fullmatch(text.strip())
    if not parts or not 0 < (port := int(parts["port"] or DEFAULT_PORT)) < 65536:
        raise _bad("a server is not a valid host:port")
    return f"{parts['host']}:{port}"


def _bad(cause: str) -> BadInputError:
    # No part of the URL is repeated: a mistyped one can have its password anywhere.
    return BadInputError(
        f"Bad setting. RUMEN_KAFKA_URL: {cause}. Write kafka://[user:password@]host:port[,host:port], "
        "or kafkas:// for TLS, and percent-encode the password."
    )
