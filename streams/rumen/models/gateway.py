"""The one way to a writing model. It makes one metered attempt; the caller owns retries."""

import re
import time
from dataclasses import asdict, replace
from decimal import Decimal
from functools import partial

import httpx2
import orjson
from pydantic import BaseModel, create_model

from rumen.logs import logger
from rumen.models.attempt import Endpoint
from rumen.models.failures import BadReplyError, DeclinedError, ModelError, ModelUnavailableError
from rumen.models.metering import Meter, Usage
from rumen.models.prices import FRAMING_TOKENS, Price, likely_tokens, most_tokens, writing_price
from rumen.models.prompts import Prompt
from rumen.models.providers import Provider, writing_provider
from rumen.models.replies import ItemT, parse_items, without_thinking
from rumen.models.writer import Completion, Dialect, Request, Schema, Writer
from rumen.settings import Settings

log = logger("synthesize")

_ABOUT_SCHEMAS = re.compile(r"response_format|json_schema|output[_ ](config|format)|structured output", re.I)
_ABOUT_THINKING = re.compile(r"thinking|reasoning|effort", re.I)
# The parameter is known, but this model cannot do without thinking.
_MUST_THINK = re.compile(r"disabled|between_tools|\bnone\b|\blow\b", re.I)
_BAD_PARAMETER_STATUSES = {400, 422, 501}
THINKING_TOKENS = 4000
# No server cuts a prompt to less. One that reports fewer tokens is not counting them.
_SHORTEST_CUT_TOKENS = 1000


class Gateway:
    def __init__(self, provider: Provider, price: Price, writer: Writer) -> None:
        self.model = price.model
        self._writer = writer
        self._endpoint = Endpoint(provider, price, writer.sdk_error)
        self._schemas: dict[type[BaseModel], Schema] = {}
        # Compatible servers may ignore a schema or the limit's newer name, and say nothing.
        compatible = provider.api == "openai" and not provider.is_hosted
        self._dialect = Dialect(describe_schema=compatible, old_limit_name=compatible)

    async def ask(self, prompt: Prompt, item_type: type[ItemT], meter: Meter) -> list[ItemT]:
        """One or more valid items, at most one per key. Raises `ModelError` or `OverBudgetError`."""
        request = self._request(prompt, item_type)
        call = log.bind(model=self.model, task=prompt.task, asked=len(prompt.items))
        started = time.monotonic()
        try:
            completion, usage = await self._endpoint.attempt(
                partial(self._writer.send, request),
                self._writer.completion_type,
                meter,
                worst_case=self._worst_case_usd(request),
                calls=1,
                explain=partial(self._change_dialect, request.dialect),
            )
        except ModelError as error:
            call.warning("model call failed", reason=str(error))
            raise
        fault = self._fault_of(request, completion, usage)
        items = [] if fault else parse_items(completion.text(), item_type, (item["key"] for item in prompt.items))
        if _thought_too_long(request, completion):
            self._dialect = replace(self._dialect, thinks=True)
        call.info(
            "model call",
            answered=len(items),
            cut_off=completion.was_cut_off(),
            ms=round((time.monotonic() - started) * 1000),
            **(asdict(usage) if usage else {"usage": "unreported"}),
        )
        if not items:
            raise fault or self._nothing_usable(request, completion)
        return items

    async def close(self) -> None:
        await self._writer.close()

    def _request(self, prompt: Prompt, item_type: type[BaseModel]) -> Request:
        if item_type not in self._schemas:
            reply_type = create_model("Reply", items=(list[item_type], ...))  # type: ignore[valid-type]
            self._schemas[item_type] = self._writer.schema(reply_type)
        schema, system = self._schemas[item_type], prompt.instructions
        if self._dialect.describe_schema:
            system += f"\n\nReply with only a JSON object that fits this schema: {orjson.dumps(schema).decode()}"
        limit = prompt.max_output_tokens + (THINKING_TOKENS if self._dialect.thinks else 0)
        return Request(system, prompt.document(), schema, limit, self._dialect)

    def _worst_case_usd(self, request: Request) -> Decimal:
        billed_text = request.system + request.user + orjson.dumps(request.schema).decode()
        return self._endpoint.price.most_usd(most_tokens(billed_text) + FRAMING_TOKENS, request.max_output_tokens)

    def _change_dialect(self, used: Dialect, response: httpx2.Response) -> ModelError | None:
        """When a server rejects a parameter that we can do without, later attempts leave it out."""
        if response.status_code not in _BAD_PARAMETER_STATUSES:
            return None
        if used.old_limit_name and "max_completion_tokens" in response.text:
            self._dialect, rejected = replace(self._dialect, old_limit_name=False), "max_tokens"
        elif used.effort and _ABOUT_THINKING.search(response.text):
            must_think = used.effort == "none" and _MUST_THINK.search(response.text)
            self._dialect = replace(self._dialect, effort="low" if must_think else None, thinks=True)
            rejected = "a request not to think" if used.effort == "none" else "a request to think little"
        elif used.enforce_schema and _ABOUT_SCHEMAS.search(response.text):
            self._dialect = replace(self._dialect, enforce_schema=False, describe_schema=True)
            rejected = "a reply schema"
        else:
            return None
        return ModelUnavailableError(
            f"{self.model} does not take {rejected}. The next attempt does without it.", retry_after=0
        )

    def _fault_of(self, request: Request, completion: Completion, usage: Usage | None) -> BadReplyError | None:
        """Why the reply must not be used, whatever it holds."""
        if completion.was_declined():
            return DeclinedError(f"{self.model} refused this text. Edit it, or choose another RUMEN_SYNTH_MODEL.")
        if usage and not self._endpoint.provider.is_hosted and _was_shortened(request, usage):
            return BadReplyError(
                f"{self.model} read only {usage.input_tokens} tokens of a longer prompt. "
                "Give its server a context of 16384 tokens or more (for Ollama, OLLAMA_CONTEXT_LENGTH)."
            )
        return None

    def _nothing_usable(self, request: Request, completion: Completion) -> BadReplyError:
        if completion.was_cut_off():
            cause = f"used its {request.max_output_tokens} output tokens before it finished one item"
        else:
            cause = "replied with no valid item" if completion.text().strip() else "replied with no text"
        return BadReplyError(f"{self.model} {cause}. If this is common, choose another RUMEN_SYNTH_MODEL.")


def _thought_too_long(request: Request, completion: Completion) -> bool:
    """A server may ignore the request not to think. Most of the limit then goes on what is not the reply."""
    shown = likely_tokens(len(without_thinking(completion.text())))
    return completion.was_cut_off() and shown < request.max_output_tokens / 2


def _was_shortened(request: Request, usage: Usage) -> bool:
    """Ollama cuts a prompt that is too long for its context, and says nothing. Each word takes a token at least."""
    return _SHORTEST_CUT_TOKENS <= usage.input_tokens < len(re.findall(r"[^\W_]+", f"{request.system} {request.user}"))


def missing_key_reason(settings: Settings) -> str | None:
    provider = writing_provider(settings)
    if not provider.lacks_key:
        return None
    return f"{provider.key_variable} is not set. Set it to let {settings.synth_model} write."


def open_gateway(settings: Settings) -> Gateway | None:
    """None when the writing model has no key. Raises `BadInputError` when it has no price."""
    provider = writing_provider(settings)
    if provider.lacks_key:
        return None
    provider.check()
    price = writing_price(settings)
    # Each SDK is slow to import and large in memory, so only the one in use is loaded.
    if provider.api == "anthropic":
        from rumen.models.anthropic_writer import AnthropicWriter

        return Gateway(provider, price, AnthropicWriter(provider, price.model))
    from rumen.models.openai_writer import OpenAIWriter

    return Gateway(provider, price, OpenAIWriter(provider, price.model))
