"""OpenAI's embeddings, in the vector space that Mnestra stores use."""

import asyncio
import base64
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Annotated

import numpy as np
from more_itertools import constrained_batches
from pydantic import BaseModel, BeforeValidator, NonNegativeInt

from rumen.logs import logger
from rumen.models.attempt import Answer, Endpoint, LenientUsage
from rumen.models.failures import BadReplyError, ModelRefusedError
from rumen.models.metering import Meter
from rumen.models.prices import EMBEDDING_PRICE, OPENAI_EMBEDDING_MODEL, TokenCounts
from rumen.models.providers import embedding_provider
from rumen.models.vectors import Vector, unit_length
from rumen.settings import Settings

if TYPE_CHECKING:
    from openai import AsyncOpenAI

log = logger("index")

_DIMENSIONS = 1536
# The API's limits are in tokens. A token covers at least one byte, so bytes keep within them in any script.
_MAX_INPUT_BYTES = 8191
_MAX_REQUEST_BYTES = 300_000
# The API takes 2,048, but that reply would be 17 MB to parse on the event loop.
_MAX_REQUEST_INPUTS = 512


def _packed(embedding: object) -> bytes:
    """Some compatible servers send a list of numbers, whichever encoding was asked for."""
    if isinstance(embedding, str):
        return base64.b64decode(embedding)
    try:
        return np.array(embedding, dtype="<f4").tobytes()
    except TypeError as error:
        raise ValueError("not numbers") from error


class _Embedding(BaseModel):
    index: int
    embedding: Annotated[bytes, BeforeValidator(_packed)]


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt


class _Embeddings(Answer):
    data: list[_Embedding]
    usage: LenientUsage[_Usage] = None

    def tokens(self) -> TokenCounts | None:
        return TokenCounts(self.usage.prompt_tokens) if self.usage else None


class OpenAIEmbedder:
    name = f"{OPENAI_EMBEDDING_MODEL}@{_DIMENSIONS}"

    def __init__(self, settings: Settings) -> None:
        self._provider = embedding_provider(settings)
        self._provider.check()
        self._connection: tuple[AsyncOpenAI, Endpoint] | None = None
        self._connecting = asyncio.Lock()

    async def warm(self) -> None:
        await self._connected()

    def expect(self, texts: Sequence[str]) -> None:
        """Nothing is sent before its source has been checked and its cost reserved."""

    async def embed(self, texts: Sequence[str], meter: Meter, *, urgent: bool) -> list[Vector | None]:
        """Calls do not queue behind each other, so urgency changes nothing."""
        inputs = [_clipped(text) for text in texts]
        vectors: dict[str, Vector | None] = {}
        distinct = filter(str.strip, dict.fromkeys(inputs))
        for batch in constrained_batches(distinct, _MAX_REQUEST_BYTES, _MAX_REQUEST_INPUTS, lambda t: len(t.encode())):
            vectors.update(zip(batch, await self._request(list(batch), meter), strict=True))
        return [vectors.get(text) for text in inputs]

    async def close(self) -> None:
        if self._connection:
            await self._connection[0].close()

    async def _request(self, batch: list[str], meter: Meter) -> list[Vector | None]:
        client, endpoint = await self._connected()
        send = partial(
            client.embeddings.with_raw_response.create,
            model=OPENAI_EMBEDDING_MODEL,
            input=batch,
            dimensions=_DIMENSIONS,
            encoding_format="base64",
        )
        worst_case = EMBEDDING_PRICE.most_usd(sum(len(text.encode()) for text in batch))
        answer, usage = await endpoint.attempt(send, _Embeddings, meter, worst_case=worst_case, calls=0)
        log.info("embedding call", model=self.name, texts=len(batch), **(asdict(usage) if usage else {}))
        return self._in_order(answer, len(batch))

    def _in_order(self, answer: _Embeddings, count: int) -> list[Vector | None]:
        label = self._provider.label
        packed = {item.index: item.embedding for item in answer.data}
        if packed.keys() != set(range(count)):
            raise BadReplyError(f"{label} did not return one vector for each of {count} texts. Try again.")
        if any(len(vector) != _DIMENSIONS * 4 for vector in packed.values()):
            raise ModelRefusedError(
                f"{label} returns vectors that are not {_DIMENSIONS} wide, so it does not serve "
                f"{OPENAI_EMBEDDING_MODEL}. Set RUMEN_EMBEDDER=local."
            )
        return [unit_length(np.frombuffer(packed[index], dtype="<f4")) for index in range(count)]

    async def _connected(self) -> tuple["AsyncOpenAI", Endpoint]:
        async with self._connecting:
            # Importing the SDK takes long enough to stall the event loop.
            self._connection = self._connection or await asyncio.to_thread(self._connect)
            return self._connection

    def _connect(self) -> tuple["AsyncOpenAI", Endpoint]:
        import openai.resources.embeddings

        from rumen.models.openai_client import open_client

        EMBEDDING_PRICE.usd(TokenCounts(1))  # Loads the price list, off the event loop too.
        return open_client(self._provider), Endpoint(self._provider, EMBEDDING_PRICE, openai.APIError)


def _clipped(text: str) -> str:
    return text[:_MAX_INPUT_BYTES].encode(errors="ignore")[:_MAX_INPUT_BYTES].decode(errors="ignore")
