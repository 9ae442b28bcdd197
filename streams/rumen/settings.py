"""One typed settings object, read from the environment and from `.env` in the home."""

import os
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from dotenv import dotenv_values
from pydantic import AliasChoices, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from rumen.errors import BadInputError, NotRunningError

EmbedderName = Literal["local", "openai", "none"]
Service = Literal["DATABASE_URL", "RUMEN_KAFKA_URL", "RUMEN_CONNECT_URL"]

_OUR_VARIABLES = ("RUMEN_", "DATABASE_URL", "SUPABASE_DB_URL", "PG", "DOCTRINE_SCAN_", "GRAPH_")
_PROVIDER_VARIABLES = ("ANTHROPIC_", "OPENAI_")


def _split_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


_COMMAS = BeforeValidator(_split_commas)


def default_home() -> Path:
    return Path(os.environ.get("RUMEN_HOME") or platformdirs.user_data_dir("rumen")).expanduser().absolute()


def downloads_dir() -> Path:
    """Shared by every home."""
    return platformdirs.user_cache_path("rumen")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="RUMEN_",
        env_ignore_empty=True,
        env_file_encoding="utf-8-sig",
        extra="ignore",
        frozen=True,
        use_attribute_docstrings=True,
    )

    home: Path
    """State of one local stack. Default: the user's data directory."""
    database_url: SecretStr | None = Field(
        None, validation_alias=AliasChoices("DATABASE_URL", "SUPABASE_DB_URL")
    )
    """The store. Unset means the embedded one."""
    replication_url: SecretStr | None = None
    """A direct connection for Debezium, where `DATABASE_URL` is a pooler."""
    kafka_url: SecretStr | None = None
    """An outside Kafka, as `kafka://[user:password@]host:port[,host:port]`, or `kafkas://` for TLS."""
    connect_url: SecretStr | None = None
    """An outside Kafka Connect, as `http[s]://[user:password@]host:port`."""
    namespace: str = Field("rumen", pattern=r"^[a-z][a-z0-9_]{0,39}$")
    """Names the topics, group, connector, slot and publication, so that stores can share servers."""

    anthropic_api_key: SecretStr | None = Field(None, validation_alias="ANTHROPIC_API_KEY")
    """Lets Claude write."""
    anthropic_base_url: str | None = Field(None, validation_alias="ANTHROPIC_BASE_URL")
    """Another address for the Anthropic API."""
    openai_api_key: SecretStr | None = Field(None, validation_alias="OPENAI_API_KEY")
    """Lets OpenAI embed, and write if `RUMEN_SYNTH_MODEL` is not a Claude model."""
    openai_base_url: str | None = Field(None, validation_alias="OPENAI_BASE_URL")
    """Any OpenAI-compatible server."""
    synth_model: str = "claude-haiku-4-5"
    """The writing model. Names that start with `claude` go to Anthropic, others to OpenAI."""
    model_price: Annotated[tuple[Decimal, Decimal] | None, NoDecode, _COMMAS] = None
    """Dollars per million input and output tokens, as `IN,OUT`, for a model with no known price."""
    llm_timeout_ms: int = Field(30_000, gt=0)
    """How long one model call may take."""
    embedder: EmbedderName | None = None
    """`local`, `openai` or `none`. Unset keeps the index's; a new index takes `openai` if it has a key."""

    max_llm_calls_soft: int = Field(100, ge=0)
    """Model calls per UTC day after which new insights are extractive."""
    max_llm_calls_hard: int = Field(500, ge=0)
    """Model calls per UTC day after which none goes out."""
    max_usd_per_day: Decimal = Field(Decimal(2), ge=0)
    """Dollars per UTC day, embeddings included."""

    exclude_projects: Annotated[tuple[str, ...], NoDecode, _COMMAS] = ()
    """Projects to treat as private, also after the fact, separated by commas."""

    db_connect_timeout_ms: int = Field(15_000, gt=0)
    """How long to wait for a database connection."""
    db_query_timeout_ms: int = Field(30_000, gt=0)
    """How long one query may take."""

    @property
    def endpoints_file(self) -> Path:
        """`KEY=value` lines that the local stack writes for the services that it runs."""
        return self.home / "endpoints.env"

    def local_endpoints(self) -> dict[str, str]:
        return {name: value for name, value in dotenv_values(self.endpoints_file).items() if value}

    def outside_url(self, service: Service) -> str | None:
        """Where the settings point a service, unless that is this home's own stack (as after `rumen env`)."""
        secret = {
            "DATABASE_URL": self.database_url,
            "RUMEN_KAFKA_URL": self.kafka_url,
            "RUMEN_CONNECT_URL": self.connect_url,
        }[service]
        url = secret.get_secret_value() if secret else None
        return None if url == self.local_endpoints().get(service) else url

    def url(self, service: Service) -> str:
        url = self.outside_url(service) or self.local_endpoints().get(service)
        if not url:
            raise NotRunningError(
                f"No stack has been started in {self.home}. Run `rumen up --detach`, or set {service}."
            )
        return url


def load_settings(home: Path | None = None) -> Settings:
    home = home or default_home()
    try:
        return Settings(home=home, _env_file=home / ".env")
    except ValidationError as error:
        # Pydantic's own message repeats the value, which may be a secret.
        problems = (f"{variable_name(str(item['loc'][0]))}: {item['msg']}" for item in error.errors())
        raise BadInputError(f"Bad setting. {'; '.join(problems)}.") from None


def variable_name(field: str) -> str:
    return field if field.isupper() else f"RUMEN_{field.upper()}"


def isolated_environment(home: Path, *, keep_keys: bool = False) -> Mapping[str, str]:
    """This process's environment, less every database, broker and key that the shell happens to name."""
    dropped = _OUR_VARIABLES if keep_keys else _OUR_VARIABLES + _PROVIDER_VARIABLES
    kept = {name: value for name, value in os.environ.items() if not name.upper().startswith(dropped)}
    return kept | {"RUMEN_HOME": str(home)}
