"""Where the local stack keeps its files within a home."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Layout:
    home: Path

    @property
    def stack(self) -> Path:
        """Holds a folder for each server, with its configuration and data."""
        return self.home / "local-stack"

    @property
    def access_file(self) -> Path:
        return self.stack / "access.json"

    @property
    def records(self) -> Path:
        return self.stack / "processes"

    @property
    def plan_file(self) -> Path:
        """Exists only until the supervisor has acted on it."""
        return self.stack / "plan.json"

    @property
    def served_file(self) -> Path:
        """Exists while the stack may hold a slot in an outside store."""
        return self.stack / "outside-store.json"

    @property
    def logs(self) -> Path:
        return self.home / "logs"

    def log(self, name: str) -> Path:
        return self.logs / f"{name}.log"
