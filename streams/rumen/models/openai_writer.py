"""Writing through chat completions, which OpenAI and every compatible server speak."""

import openai
from openai.types.shared_params import ResponseFormatJSONSchema
from pydantic import BaseModel, NonNegativeInt

from rumen.models.attempt import LenientUsage, RawResponse
from rumen.models.openai_client import open_client
from rumen.models.prices import TokenCounts
from rumen.models.providers import Provider
from rumen.models.writer import Completion, Request, Schema, Writer


class _PromptDetails(BaseModel):
    cached_tokens: NonNegativeInt | None = None
    cache_write_tokens: NonNegativeInt | None = None


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt
    completion_tokens: NonNegativeInt
    prompt_tokens_details: _PromptDetails | None = None


class _Part(BaseModel):
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _ChatCompletion(Completion):
    choices: list[_Choice]
    usage: LenientUsage[_Usage] = None

    def text(self) -> str:
        content = (self.choices[0].message.content if self.choices else None) or ""
        return content if isinstance(content, str) else "".join(part.text for part in content)

    def was_cut_off(self) -> bool:
        return any(choice.finish_reason == "length" for choice in self.choices)

    def was_declined(self) -> bool:
        return any(choice.message.refusal or choice.finish_reason == "content_filter" for choice in self.choices)

    def tokens(self) -> TokenCounts | None:
        if self.usage is None:
            return None
        prompt, details = self.usage.prompt_tokens, self.usage.prompt_tokens_details or _PromptDetails()
        read = min(details.cached_tokens or 0, prompt)
        written = min(details.cache_write_tokens or 0, prompt - read)
        return TokenCounts(prompt, self.usage.completion_tokens, read, written)


class OpenAIWriter(Writer):
    completion_type = _ChatCompletion
    sdk_error = openai.APIError

    def __init__(self, provider: Provider, model: str) -> None:
        self._model = model
        self._client = open_client(provider)
        # The SDK imports this on first use, which would otherwise delay the first insight.
        self._completions = self._client.chat.completions.with_raw_response

    def schema(self, reply_type: type[BaseModel]) -> Schema:
        # The SDK's only public way to a strict schema.
        return openai.pydantic_function_tool(reply_type)["function"]["parameters"]

    async def send(self, request: Request) -> RawResponse:
        dialect, limit = request.dialect, request.max_output_tokens
        output: ResponseFormatJSONSchema = {
            "type": "json_schema",
            "json_schema": {"name": "reply", "schema": request.schema, "strict": True},
        }
        return await self._completions.create(
            model=self._model,
            messages=[
                {"role": "system", "content": request.system},
                {"role": "user", "content": request.user},
            ],
            response_format=output if dialect.enforce_schema else openai.omit,
            max_tokens=limit if dialect.old_limit_name else openai.omit,
            max_completion_tokens=openai.omit if dialect.old_limit_name else limit,
            reasoning_effort=dialect.effort or openai.omit,
            # Some compatible servers stream unless told not to.
            stream=False,
        )

    async def close(self) -> None:
        await self._client.close()
