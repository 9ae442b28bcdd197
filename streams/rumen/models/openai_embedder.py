"""Embeddings from OpenAI's API or a server like it. `openai` alone is the vector space that Mnestra stores use."""

import asyncio
import base64
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Annotated

import numpy as np
from more_itertools import constrained_batches
from pydantic import BaseModel, BeforeValidator, NonNegativeInt

from rumen.embedder_names import OPENAI_MODEL, OPENAI_WIDTH, parts_of
from rumen.errors import BadInputError
from rumen.logs import logger
from rumen.models.attempt import Answer, Endpoint, LenientUsage
from rumen.models.failures import BadReplyError, ModelRefusedError
from rumen.models.metering import Meter
from rumen.models.prices import TokenCounts, embedding_price
from rumen.models.providers import embedding_provider
from rumen.models.vectors import Vector, unit_length
from rumen.settings import EmbedderName, Settings

if TYPE_CHECKING:
    from openai import AsyncOpenAI

log = logger("index")

# The API's limits are in tokens. A token covers at least one byte, so bytes keep within them in any script.
_MAX_INPUT_BYTES = 8191
_MAX_REQUEST_BYTES = 300_000
# The API takes 2,048, but that reply would be 17 MB to parse on the event loop.
_MAX_REQUEST_INPUTS = 512
# Other servers' models often read only 512 tokens, and take few texts at once.
_OTHER_INPUT_BYTES, _OTHER_REQUEST_INPUTS = 1500, 32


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
    name = f"{OPENAI_MODEL}@{OPENAI_WIDTH}"

    def __init__(self, settings: Settings, name: EmbedderName = "openai") -> None:
        _, self._model, width, _ = parts_of(name)
        self._width = width or OPENAI_WIDTH
        self.name = f"{self._model}@{self._width}"
        self._price = partial(embedding_price, settings, name)
        # These can be asked for any width. Another model may refuse the very question.
        self._is_openais = "text-embedding-3" in self._model
        self._provider = embedding_provider(settings, name)
        self._provider.check()
        self._connection: tuple[AsyncOpenAI, Endpoint] | None = None
        self._connecting = asyncio.Lock()

    async def warm(self) -> None:
        with suppress(BadInputError):  # Each request then says why it cannot be made.
            await self._connected()

    def expect(self, texts: Sequence[str]) -> None:
        """Nothing is sent before its source has been checked and its cost reserved."""

    async def embed(
        self, texts: Sequence[str], meter: Meter, *, urgent: bool, as_query: bool = False
    ) -> list[Vector | None]:
        """Calls do not queue behind each other, so urgency changes nothing."""
        most_bytes, most_inputs = (
            (_MAX_INPUT_BYTES, _MAX_REQUEST_INPUTS) if self._is_openais else (_OTHER_INPUT_BYTES, _OTHER_REQUEST_INPUTS)
        )
        inputs = [_clipped(text, most_bytes) for text in texts]
        vectors: dict[str, Vector | None] = {}
        distinct = filter(str.strip, dict.fromkeys(inputs))
        for batch in constrained_batches(distinct, _MAX_REQUEST_BYTES, most_inputs, lambda t: len(t.encode())):
            vectors.update(zip(batch, await self._request(list(batch), meter), strict=True))
        return [vectors.get(text) for text in inputs]

    async def close(self) -> None:
        if self._connection:
            await self._connection[0].close()

    async def _request(self, batch: list[str], meter: Meter) -> list[Vector | None]:
        try:
            client, endpoint = await self._connected()
        except BadInputError as error:
            raise ModelRefusedError(str(error)) from None
        from openai import omit  # Loaded by now.

        send = partial(
            client.embeddings.with_raw_response.create,
            model=self._model,
            input=batch,
            dimensions=self._width if self._is_openais else omit,
            encoding_format="base64",
        )
        worst_case = endpoint.price.most_usd(sum(len(text.encode()) for text in batch))
        answer, usage = await endpoint.attempt(send, _Embeddings, meter, worst_case=worst_case, calls=0)
        log.info("embedding call", model=self.name, texts=len(batch), **(asdict(usage) if usage else {}))
        return self._in_order(answer, len(batch))

    def _in_order(self, answer: _Embeddings, count: int) -> list[Vector | None]:
        label = self._provider.label
        packed = {item.index: item.embedding for item in answer.data}
        if packed.keys() != set(range(count)):
            raise BadReplyError(f"{label} did not return one vector for each of {count} texts. Try again.")
        if other := {len(vector) // 4 for vector in packed.values() if len(vector) != self._width * 4}:
            raise ModelRefusedError(
                f"{label} returns vectors that are not {self._width} wide for {self._model}, but {max(other)}. "
                f"Name its model, as RUMEN_EMBEDDER=openai:MODEL@{max(other)}, or set RUMEN_EMBEDDER=local."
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

        price = self._price()
        price.usd(TokenCounts(1))  # Loads the price list, off the event loop too.
        return open_client(self._provider), Endpoint(self._provider, price, openai.APIError)


def _clipped(text: str, most: int) -> str:
    return text[:most].encode(errors="ignore")[:most].decode(errors="ignore")
