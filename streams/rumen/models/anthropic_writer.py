"""Writing through Anthropic's Messages API."""

from typing import Any

import anthropic
from anthropic.types import OutputConfigParam
from pydantic import BaseModel, NonNegativeInt, OnErrorOmit

from rumen.models.attempt import LenientUsage, RawResponse, sdk_timeout
from rumen.models.prices import TokenCounts
from rumen.models.providers import Provider
from rumen.models.writer import Completion, Request, Schema, Writer


class _Usage(BaseModel):
    input_tokens: NonNegativeInt
    output_tokens: NonNegativeInt
    cache_read_input_tokens: NonNegativeInt | None = None
    cache_creation_input_tokens: NonNegativeInt | None = None


class _TextBlock(BaseModel):
    text: str


class _Message(Completion):
    content: list[OnErrorOmit[_TextBlock]]
    stop_reason: str | None = None
    usage: LenientUsage[_Usage] = None

    def text(self) -> str:
        if self.stop_reason == "schema_enforcement_failed":
            return ""
        return "".join(block.text for block in self.content)

    def was_cut_off(self) -> bool:
        return self.stop_reason in {"max_tokens", "model_context_window_exceeded"}

    def was_declined(self) -> bool:
        return self.stop_reason == "refusal"

    def tokens(self) -> TokenCounts | None:
        if self.usage is None:
            return None
        read, written = self.usage.cache_read_input_tokens or 0, self.usage.cache_creation_input_tokens or 0
        return TokenCounts(self.usage.input_tokens + read + written, self.usage.output_tokens, read, written)


class AnthropicWriter(Writer):
    completion_type = _Message
    sdk_error = anthropic.APIError

    def __init__(self, provider: Provider, model: str) -> None:
        self._model = model
        headers: dict[str, Any] = dict.fromkeys(provider.foreign_headers, anthropic.omit)
        self._client = anthropic.AsyncAnthropic(
            api_key=provider.plain_key,
            base_url=provider.url,
            # ANTHROPIC_CUSTOM_HEADERS could otherwise swap the key.
            default_headers=headers | {"X-Api-Key": provider.plain_key},
            # A redirect would take the key and the text to a server that nobody named.
            http_client=anthropic.DefaultAsyncHttpxClient(follow_redirects=False),
            max_retries=0,
            timeout=sdk_timeout(provider),
            # Its spans can be told, by an environment variable, to carry prompts.
            open_telemetry=False,
        )
        # The SDK imports this on first use, which would otherwise delay the first insight.
        self._messages = self._client.messages.with_raw_response

    def schema(self, reply_type: type[BaseModel]) -> Schema:
        return anthropic.transform_schema(reply_type)

    async def send(self, request: Request) -> RawResponse:
        dialect = request.dialect
        output: OutputConfigParam = {"effort": "low"} if dialect.effort == "low" else {}
        if dialect.enforce_schema:
            output["format"] = {"type": "json_schema", "schema": request.schema}
        return await self._messages.create(
            model=self._model,
            max_tokens=request.max_output_tokens,
            system=request.system,
            messages=[{"role": "user", "content": request.user}],
            output_config=output or anthropic.omit,
            thinking={"type": "disabled"} if dialect.effort == "none" else anthropic.omit,
        )

    async def close(self) -> None:
        await self._client.close()
