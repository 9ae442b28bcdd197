"""One typed settings object, read from the environment and from `.env` in the home."""

import os
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from rumen.embedder_names import checked
from rumen.env_file import Assignment, bad_setting
from rumen.errors import BadInputError, NotRunningError
from rumen.setting_sources import ENDPOINTS_FILE, default_home, endpoints_in, given, parse_list
from rumen.spaces import DEFAULT_SPACE, Space

WRITE_SCOPE = "rumen:write"
"""A JWT needs it to do more than read."""

EmbedderName = str
"""As `embedder_names.py` spells it."""
Write = Literal["stamp", "promote", "reinforce", "links", "insights"]
Service = Literal["DATABASE_URL", "RUMEN_KAFKA_URL", "RUMEN_CONNECT_URL"]

_OUR_VARIABLES = (
    "RUMEN_",
    "DATABASE_URL",
    "SUPABASE_DB_URL",
    "PG",
    "DOCTRINE_SCAN_",
    "GRAPH_",
    "ANTHROPIC_",
    "OPENAI_",
)


PARTITIONS = 8
_LIST = BeforeValidator(parse_list)
# Postgres takes no longer time limit.
_MOST_MS = 2**31 - 1


def downloads_dir() -> Path:
    """Shared by every home."""
    return platformdirs.user_cache_path("rumen")


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    home: Path
    """State of one local stack. Default: the user's data directory."""
    database_url: SecretStr | None = Field(None, validation_alias=AliasChoices("DATABASE_URL", "SUPABASE_DB_URL"))
    """The store. Unset means the embedded one."""
    replication_url: SecretStr | None = None
    """A direct connection for Debezium, where `DATABASE_URL` is a pooler."""
    kafka_url: SecretStr | None = None
    """An outside Kafka, as `kafka://[user:password@]host:port[,host:port]`, or `kafkas://` for TLS."""
    connect_url: SecretStr | None = None
    """An outside Kafka Connect, as `http[s]://[user:password@]host:port`."""
    namespace: str = Field("rumen", pattern=r"^[a-z][a-z0-9_]{0,39}$")
    """Names the topics, group, connector, slot and publication, so that stores can share servers."""
    partitions: int = Field(PARTITIONS, gt=0, le=256)
    """Of each topic of work, and so the most workers that can share it. Existing topics are widened to it."""
    space: Space = DEFAULT_SPACE
    """The space that commands and the MCP server act in. Workers serve every space."""

    anthropic_api_key: SecretStr | None = Field(None, validation_alias="ANTHROPIC_API_KEY")
    """Lets Claude write."""
    anthropic_base_url: str | None = Field(None, validation_alias="ANTHROPIC_BASE_URL")
    """Another address for the Anthropic API."""
    openai_api_key: SecretStr | None = Field(None, validation_alias="OPENAI_API_KEY")
    """Lets OpenAI embed, and write if `RUMEN_SYNTH_MODEL` is not a Claude model."""
    openai_base_url: str | None = Field(None, validation_alias="OPENAI_BASE_URL")
    """Another address for both uses of `OPENAI_API_KEY`. A key that OpenAI issued is not sent there."""
    writer_url: str | None = None
    """The writer's own server, in place of `ANTHROPIC_BASE_URL` or `OPENAI_BASE_URL` and their keys."""
    writer_key: SecretStr | None = None
    """The key for `RUMEN_WRITER_URL`, if it wants one. It goes nowhere else."""
    embedder_url: str | None = None
    """The embedder's own server, in place of `OPENAI_BASE_URL` and its key."""
    embedder_key: SecretStr | None = None
    """The key for `RUMEN_EMBEDDER_URL`, if it wants one. It goes nowhere else."""
    synth_model: str = "claude-haiku-5-5"
    """The writing model. Names that start with `claude` go to Anthropic, others to OpenAI."""
    model_price: Annotated[tuple[Decimal, Decimal] | None, _LIST] = None
    """Dollars per million input and output tokens, as `IN,OUT`, for a model with no known price."""
    llm_timeout_ms: int = Field(30_000, gt=0)
    """How long one model call may take."""
    calls_in_flight: int = Field(8, gt=0, le=256)
    """Model calls at a time for each worker, for live work and for bulk work each."""
    embedder: EmbedderName | None = None
    """`local`, `openai`, `none`, `local:MODEL` or `openai:MODEL@WIDTH`. Unset keeps the index's, or chooses one."""
    embedder_price: Decimal | None = Field(None, ge=0)
    """Dollars per million tokens for the model in `openai:MODEL@WIDTH`, if it has no known price."""

    max_llm_calls_soft: int = Field(100, ge=0)
    """Model calls per UTC day after which new insights are extractive."""
    max_llm_calls_hard: int = Field(500, ge=0)
    """Model calls per UTC day after which none goes out."""
    max_usd_per_day: Decimal = Field(Decimal(2), ge=0)
    """Dollars per UTC day, embeddings included."""

    exclude_projects: Annotated[tuple[str, ...], _LIST] = ()
    """Projects to treat as private, also after the fact, separated by commas or as a JSON array."""

    writes: Annotated[tuple[Literal[Write, "none"], ...] | None, _LIST] = None
    """What Rumen may do to the store's own tables, or `none`. Embedded: all but `insights`. Attached: none."""

    relate_lead: float | None = Field(None, ge=0, le=1)
    """The margin by which a match must beat the rest. A lower one gives more insights. Default: the embedder's."""
    link_threshold: float | None = Field(None, gt=0, le=1, validation_alias="GRAPH_INFERENCE_THRESHOLD")
    """The cosine from which two memories are linked. Default: the embedder's."""
    links_per_memory: int = Field(8, gt=0, le=20, validation_alias="GRAPH_INFERENCE_PER_ROW_K")
    """The most links that one memory makes to earlier ones."""
    doctrine_window_seconds: int = Field(30, gt=0)
    """How long touched clusters are collected before they are scanned together."""
    doctrine_max_llm_calls: int = Field(10, ge=0, validation_alias="DOCTRINE_SCAN_MAX_LLM_CALLS")
    """The most drafts that one doctrine scan asks the model for, in each space."""
    session_quiet_seconds: float = Field(120, ge=0)
    """How long an ended session must stay unchanged before Rumen reads it."""

    promote_rate_cap_24h: int = Field(50, gt=0)
    """Promotions per agent in any 24 hours."""
    promote_max_attempts: int = Field(5, gt=0)
    """Unusable verdicts after which a proposal is rejected."""

    reinforce_window_days: int = Field(90, gt=0)
    """How far back the recall log counts."""
    reinforce_max_boost: float = Field(2.0, ge=1, le=2)
    """The highest `recall_boost`."""
    reinforce_halflife_days: float = Field(30, gt=0)
    """Days without a recall in which a boost halves."""
    reinforce_cited_weight: float = Field(3, ge=0)
    """What a citation counts for."""
    reinforce_surfaced_weight: float = Field(1, ge=0)
    """What a recall that was not cited counts for."""
    reinforce_alltime_weight: float = Field(0.5, ge=0)
    """What a recall from before the window counts for."""
    reinforce_usage_scale: float = Field(12, gt=0)
    """The weighted use that earns 63% of the full boost."""
    reinforce_dry_run: bool = False
    """Work out boosts and record them, but write none."""

    graph_memories: bool = False
    """Read facts from memories as well as from conversations. This sends every memory to the model."""

    api_url: str | None = None
    """Where commands find the API. Unset means the local stack's."""
    api_token: SecretStr | None = None
    """The API's own bearer token. Unset means the local stack's."""
    oidc_issuer: str | None = None
    """Also accept this issuer's tokens. They may only read, unless they have the scope `rumen:write`."""
    oidc_audience: str | None = None
    """The audience that those tokens must name."""
    oidc_space_claim: str | None = None
    """The claim that confines each of those tokens to a space. One that lacks it is then refused."""

    db_connect_timeout_ms: int = Field(15_000, gt=0)
    """How long to wait for a database connection."""
    db_query_timeout_ms: int = Field(30_000, gt=0, le=_MOST_MS)
    """How long one query may take. In a migration, import, export or purge, only how long it may wait for a lock."""

    @field_validator("writes")
    @classmethod
    def _none_stands_alone(cls, writes: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if writes and "none" in writes and len(set(writes)) > 1:
            raise ValueError("give either `none` or the writes to allow")
        return writes

    @field_validator("embedder")
    @classmethod
    def _names_an_embedder(cls, name: str | None) -> str | None:
        return name and checked(name)

    @field_validator("writer_key", "embedder_key")
    @classmethod
    def _key_has_an_address(cls, key: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        address = str(info.field_name).replace("_key", "_url")
        if key and not info.data.get(address):
            raise ValueError(f"set {variable_of(address)} too, to the server that this key is for")
        return key

    @property
    def endpoints_file(self) -> Path:
        """`KEY=value` lines that the local stack writes for the services that it runs."""
        return self.home / ENDPOINTS_FILE

    def local_endpoints(self) -> dict[str, str]:
        return endpoints_in(self.endpoints_file)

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
    variables = {field: _variables_of(field) for field in Settings.model_fields}
    sources = given(home, {name for names in variables.values() for name in names})
    lines: dict[str, Assignment] = {}
    for field, names in variables.items():
        if found := [source[name] for source in sources for name in names if name in source]:
            lines[names[0] if Settings.model_fields[field].validation_alias else field] = found[0]
    try:
        return Settings.model_validate({key: line.value for key, line in lines.items()} | {"home": home})
    except ValidationError as error:
        # Pydantic's own message repeats the value, which may be a secret.
        faults = ((lines[str(item["loc"][0])], item["msg"].removeprefix("Value error, ")) for item in error.errors())
        problems = dict.fromkeys(str(bad_setting(line.place, f"{line.name}: {fault}.")) for line, fault in faults)
        raise BadInputError(" ".join(problems)) from None


def variable_of(field: str) -> str:
    """The environment variable behind a field."""
    return _variables_of(field)[0]


def _variables_of(field: str) -> list[str]:
    alias = Settings.model_fields[field].validation_alias or f"RUMEN_{field.upper()}"
    return [str(name) for name in (alias.choices if isinstance(alias, AliasChoices) else [alias])]


def isolated_environment(home: Path) -> Mapping[str, str]:
    """This process's environment, less every database, broker and key that the shell happens to name."""
    kept = {name: value for name, value in os.environ.items() if not name.upper().startswith(_OUR_VARIABLES)}
    return kept | {"RUMEN_HOME": str(home)}
