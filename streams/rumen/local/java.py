"""How the stack starts and configures a JVM."""

import json
import os
import ssl
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from rumen.local.files import write_private
from rumen.local.programs import JAVA, KAFKA

# No keys and no JAVA_TOOL_OPTIONS. The locale lets Java open paths that are not ASCII.
JAVA_ENVIRONMENT = {"PATH": os.defpath, "LC_ALL": "C.UTF-8", "MALLOC_ARENA_MAX": "2"}

# For a small heap and a quick start.
JVM_OPTIONS = ("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")
_SERVER_OPTIONS = (
    "-Xms64m",
    "-Xmx256m",
    "-XX:+ExitOnOutOfMemoryError",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd HH:mm:ss,SSS",
)


def java_command(main_class: str, *arguments: str, options: Sequence[str] = ()) -> list[str]:
    """With Kafka on the classpath."""
    # The first run saves its loaded classes as it exits, which takes 40% off every later start.
    class_cache = (
        f"-XX:SharedArchiveFile={KAFKA.folder / main_class}.jsa",
        "-XX:+AutoCreateSharedArchive",
        "-XX:+VerifySharedSpaces",  # A damaged archive is then made again, rather than crashing the JVM.
        "-Xlog:cds*=off",
    )
    every_option = (*JVM_OPTIONS, *_SERVER_OPTIONS, *class_cache, *options)
    return [JAVA.program("java"), *every_option, "-cp", str(KAFKA.jars / "*"), main_class, *arguments]


def properties(values: Mapping[str, object]) -> str:
    # A JSON string's escapes are also those of a properties file.
    return "".join(f"{name}={json.dumps(str(value))[1:-1]}\n" for name, value in values.items())


def login_module(module: str, **options: str) -> str:
    """One JAAS entry."""
    quoted = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in options.items())
    return f"{module} required {' '.join(quoted)};"


def trust_options(folder: Path) -> list[str]:
    """Makes a JVM that runs in `folder` trust what Python trusts, private authorities included.

    The downloaded JDK has a trust store of its own, which stays in use if Python finds no certificate.
    """
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import NoEncryption, pkcs12

    authorities: list[pkcs12.PKCS12Certificate] = []
    for encoded in ssl.create_default_context().get_ca_certs(binary_form=True):
        # Some old public roots break today's encoding rules.
        with warnings.catch_warnings(action="ignore"), suppress(ValueError):
            certificate = x509.load_der_x509_certificate(encoded)
            authorities.append(pkcs12.PKCS12Certificate(certificate, str(len(authorities)).encode()))
    if not authorities:
        return []
    write_private(folder / "trusted.p12", pkcs12.serialize_java_truststore(authorities, NoEncryption()))
    return ["-Djavax.net.ssl.trustStore=trusted.p12", "-Djavax.net.ssl.trustStoreType=PKCS12"]
