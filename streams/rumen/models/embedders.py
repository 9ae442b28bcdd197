"""Turning text into vectors."""

import asyncio
from collections.abc import Sequence
from typing import Protocol

from rumen.embedder_names import BUILT_IN, fits, is_hosted, parts_of
from rumen.models.metering import Meter
from rumen.models.prices import embedding_price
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

    async def embed(
        self, texts: Sequence[str], meter: Meter, *, urgent: bool, as_query: bool = False
    ) -> list[Vector | None]:
        """A unit vector per text, or None where the model cannot read it. Urgent work overtakes the rest."""

    async def close(self) -> None: ...


def open_embedder(kind: EmbedderName, settings: Settings) -> Embedder | None:
    """None for `none`, and for a hosted one without a key. No model or SDK is loaded until `warm` or `embed`."""
    if kind.startswith("local"):
        from rumen.models.local_embedder import LocalEmbedder

        return LocalEmbedder(kind)
    if is_hosted(kind) and can_embed(settings, kind):
        from rumen.models.openai_embedder import OpenAIEmbedder

        return OpenAIEmbedder(settings, kind)
    return None


async def pinned(wanted: EmbedderName, settings: Settings, *known: EmbedderName | None) -> EmbedderName:
    """Its whole name, once it is known to be usable as far as that costs nothing.

    A model from the hub stays at the revision that one of the `known` names has.
    """
    if wanted in BUILT_IN:
        return wanted
    if not parts_of(wanted).is_folder and (same := [name for name in known if name and fits(wanted, name)]):
        return same[0]
    if is_hosted(wanted):
        embedding_price(settings, wanted)
        return wanted
    from rumen.models.named_model import load

    return (await asyncio.to_thread(load, wanted))[1]
