"""Turning text into vectors."""

from collections.abc import Sequence
from typing import Protocol

from rumen.models.metering import Meter
from rumen.models.providers import can_embed
from rumen.models.vectors import Vector
from rumen.settings import EmbedderName, Settings


class Embedder(Protocol):
    name: str
    """Identifies the vector space: vectors compare only under one name."""

    async def warm(self) -> None:
        """Load now what the first `embed` would otherwise wait for."""

    def expect(self, texts: Sequence[str]) -> None:
        """These are about to be embedded urgently. An embedder that is free and already loaded may begin."""

    async def embed(self, texts: Sequence[str], meter: Meter, *, urgent: bool) -> list[Vector | None]:
        """A unit vector per text, or None where the model cannot read it. Urgent work overtakes the rest."""

    async def close(self) -> None: ...


def open_embedder(kind: EmbedderName, settings: Settings) -> Embedder | None:
    """None for `none`, and for `openai` without a key. No model or SDK is loaded until `warm` or `embed`."""
    if kind == "local":
        from rumen.models.local_embedder import LocalEmbedder

        return LocalEmbedder()
    if kind == "openai" and can_embed(settings):
        from rumen.models.openai_embedder import OpenAIEmbedder

        return OpenAIEmbedder(settings)
    return None
