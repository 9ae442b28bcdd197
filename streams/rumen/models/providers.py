"""Where requests go, and with which key. The settings alone decide, never the SDKs' own look-ups."""

import os
import re
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from pydantic import SecretStr

from rumen.errors import BadInputError
from rumen.settings import EmbedderName, Settings

_HOSTED_URLS = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
# The SDKs insist on a key, even for a server that wants none.
_NO_KEY = "none"
# Other servers also give out keys that start with `sk-`. The last mark is "OpenAI" in base64.
_ISSUED_BY_OPENAI = re.compile(r"\A\s*sk-(?:proj|svcacct|admin|None)-|T3BlbkFJ")

NO_EMBEDDER_KEY = "the embedder has no key (set OPENAI_API_KEY, or RUMEN_EMBEDDER_URL and RUMEN_EMBEDDER_KEY)"


@dataclass(frozen=True)
class Provider:
    api: Literal["anthropic", "openai"]
    key: SecretStr | None
    custom_url: str | None
    timeout_seconds: float
    role: Literal["WRITER", "EMBEDDER"] | None = None
    """Set where the address and key are that role's own."""
    key_advice: str | None = None
    """What to set, where the key that was given is withheld."""

    @property
    def key_variable(self) -> str:
        return self.key_advice or (f"RUMEN_{self.role}_KEY" if self.role else f"{self.api.upper()}_API_KEY")

    @property
    def url_variable(self) -> str:
        return f"RUMEN_{self.role}_URL" if self.role else f"{self.api.upper()}_BASE_URL"

    @property
    def url(self) -> str:
        return self.custom_url or _HOSTED_URLS[self.api]

    @property
    def is_hosted(self) -> bool:
        return self.url.rstrip("/") == _HOSTED_URLS[self.api]

    @property
    def label(self) -> str:
        """For messages. The address itself may hold a password."""
        company = "Anthropic" if self.api == "anthropic" else "OpenAI"
        return company if self.is_hosted else f"The server at {self.url_variable}"

    @property
    def lacks_key(self) -> bool:
        return not self.key and (self.api == "anthropic" or self.is_hosted)

    @property
    def plain_key(self) -> str:
        return (self.key.get_secret_value().strip() if self.key else "") or _NO_KEY

    @property
    def foreign_headers(self) -> list[str]:
        """Those that the SDK adds from the environment. They can hold a key, and are not for a role's own server."""
        lines = os.environ.get(f"{self.api.upper()}_CUSTOM_HEADERS", "").splitlines() if self.role else []
        return [line.partition(":")[0].strip() for line in lines if ":" in line]

    def check(self) -> None:
        """Refuse at start-up what would otherwise fail every request, looking like a network fault."""
        if not (self.plain_key.isascii() and self.plain_key.isprintable()):
            raise BadInputError(f"{self.key_variable} holds a character that no key has. Copy the key again.")
        if not _is_web_address(self.url):
            raise BadInputError(f"{self.url_variable} is not an address. Write it as http[s]://host:port/path.")


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return url.isprintable() and parts.scheme in {"http", "https"} and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def writing_provider(settings: Settings) -> Provider:
    is_claude, seconds = settings.synth_model.startswith("claude"), settings.llm_timeout_ms / 1000
    if settings.writer_url:
        api: Literal["anthropic", "openai"] = "anthropic" if is_claude else "openai"
        return Provider(api, settings.writer_key, settings.writer_url, seconds, "WRITER")
    if is_claude:
        return Provider("anthropic", settings.anthropic_api_key, settings.anthropic_base_url, seconds)
    return _shared_provider(settings)


def embedding_provider(settings: Settings, name: EmbedderName | None = "openai") -> Provider:
    # A server that was named for another model may answer to any name, and its vectors would pass for OpenAI's.
    is_for_another = name == "openai" and (settings.embedder or "").startswith("openai:")
    if not settings.embedder_url or is_for_another:
        return _shared_provider(settings)
    return Provider("openai", settings.embedder_key, settings.embedder_url, settings.llm_timeout_ms / 1000, "EMBEDDER")


def can_embed(settings: Settings, name: EmbedderName = "openai") -> bool:
    """Whether this hosted embedder is set up. Only its own server is asked without a key."""
    provider = embedding_provider(settings, name)
    return not provider.lacks_key if provider.role else provider.key is not None


def new_index_embedder(settings: Settings) -> EmbedderName:
    provider = embedding_provider(settings)
    # A server that was named for the writer seldom has OpenAI's embedding model.
    is_the_writers = provider == writing_provider(settings) and not _is_openai(provider.url)
    return settings.embedder or ("openai" if can_embed(settings) and not is_the_writers else "local")


def _shared_provider(settings: Settings) -> Provider:
    """Many shells hold an OpenAI key for other programs, so naming another server is no consent to send it there."""
    key, url, seconds = settings.openai_api_key, settings.openai_base_url, settings.llm_timeout_ms / 1000
    if key and url and _ISSUED_BY_OPENAI.search(key.get_secret_value()) and not _is_openai(url):
        advice = "RUMEN_WRITER_KEY with RUMEN_WRITER_URL, since OpenAI's own key is not sent to OPENAI_BASE_URL"
        return Provider("openai", None, url, seconds, key_advice=advice)
    return Provider("openai", key, url, seconds)


def _is_openai(url: str) -> bool:
    """Its regional addresses count too."""
    return _is_web_address(url) and f".{urlsplit(url).hostname}".endswith(".api.openai.com")
