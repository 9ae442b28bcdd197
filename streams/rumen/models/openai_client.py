"""The OpenAI SDK's client, as the writer and the embedder both use it."""

from typing import Any

import openai

from rumen.models.attempt import sdk_timeout
from rumen.models.providers import Provider


def open_client(provider: Provider) -> openai.AsyncOpenAI:
    headers: dict[str, Any] = dict.fromkeys(provider.foreign_headers, openai.omit)
    return openai.AsyncOpenAI(
        api_key=provider.plain_key,
        # OPENAI_CUSTOM_HEADERS could otherwise swap the key.
        default_headers=headers | {"Authorization": f"Bearer {provider.plain_key}"},
        base_url=provider.url,
        # A redirect would take the text to a server that nobody named.
        http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False),
        max_retries=0,
        timeout=sdk_timeout(provider),
    )
