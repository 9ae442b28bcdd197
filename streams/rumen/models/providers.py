"""Where requests go, and with which key. The settings alone decide, never the SDKs' own look-ups."""

from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from pydantic import SecretStr

from rumen.errors import BadInputError
from rumen.settings import Settings

_HOSTED_URLS = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
# The SDKs insist on a key, even for a server that wants none.
_NO_KEY = "none"


@dataclass(frozen=True)
class Provider:
    api: Literal["anthropic", "openai"]
    key: SecretStr | None
    custom_url: str | None
    timeout_seconds: float

    @property
    def key_variable(self) -> str:
        return f"{self.api.upper()}_API_KEY"

    @property
    def url_variable(self) -> str:
        return f"{self.api.upper()}_BASE_URL"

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


def openai_provider(settings: Settings) -> Provider:
    return Provider("openai", settings.openai_api_key, settings.openai_base_url, settings.llm_timeout_ms / 1000)


def writing_provider(settings: Settings) -> Provider:
    if not settings.synth_model.startswith("claude"):
        return openai_provider(settings)
    return Provider(
        "anthropic", settings.anthropic_api_key, settings.anthropic_base_url, settings.llm_timeout_ms / 1000
    )
