"""Which programs the stack runs, and where they are once downloaded."""

import platform
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from rumen.local.plan import fingerprint
from rumen.resources import shipped
from rumen.settings import downloads_dir

# A data folder can be opened only by the major version that made it.
POSTGRES_MAJOR = "18"
_COMPLETE = ".complete"


@dataclass(frozen=True)
class Download(ABC):
    name: str
    title: str

    @property
    @abstractmethod
    def pins(self) -> object: ...

    @property
    def folder(self) -> Path:
        """Named after what it holds, so that new pins never disturb a running stack."""
        return downloads_dir() / f"{self.name}-{fingerprint(self.pins, platform.machine())[:10]}"

    def is_complete(self) -> bool:
        return (self.folder / _COMPLETE).exists()

    def mark_complete(self) -> None:
        (self.folder / _COMPLETE).touch()


@dataclass(frozen=True)
class Packages(Download):
    """From conda-forge."""

    specs: tuple[str, ...]

    @property
    def pins(self) -> object:
        return self.specs

    def program(self, name: str) -> str:
        return str(self.folder / "bin" / name)


@dataclass(frozen=True)
class Jars(Download):
    """From Maven's repository, as a pom in `connectors/` names them."""

    @property
    def pom(self) -> Path:
        return shipped("connectors") / self.name / "pom.xml"

    @property
    def pins(self) -> object:
        return self.pom.read_bytes()

    @property
    def jars(self) -> Path:
        return self.folder / "jars"


POSTGRES = Packages("postgres", "PostgreSQL and pgvector", (f"postgresql {POSTGRES_MAJOR}.*", "pgvector >=0.8.1"))
JAVA = Packages("java", "Java and Maven", ("openjdk 21.*", "maven 3.9.*"))
KAFKA = Jars("kafka", "Kafka and Connect")
DEBEZIUM = Jars("debezium", "Debezium")
