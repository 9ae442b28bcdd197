"""Estimates what reading a store's existing memories will cost."""

import math
from dataclasses import dataclass
from decimal import Decimal

from rumen.embedder_names import is_hosted, parts_of
from rumen.insights.prompt import EXCERPT_CHARACTERS
from rumen.models.gateway import missing_key_reason
from rumen.models.prices import embedding_price, likely_embedding_usd, likely_usd
from rumen.ops.attach.catalog import Memories
from rumen.settings import EmbedderName, Settings

# About one memory in eight earns an insight, and one call writes eight from some three excerpts each.
_MEMORIES_PER_CALL = 64
_EXCERPTS_PER_CALL = 24
_INSTRUCTION_CHARACTERS = 3000
_OUTPUT_TOKENS_PER_CALL = 900

# The text with its terms and weights; a memory's outcomes and links; its vector, in the table and in the index.
_BYTES_PER_CHARACTER = 3
_BYTES_PER_MEMORY = 1800
_VECTOR_BYTES: dict[EmbedderName, int] = {"none": 0, "local": 2200, "openai": 8300}


@dataclass(frozen=True)
class BackfillCost:
    memories: int
    reused_vectors: int
    embedding_usd: Decimal
    model_calls: int
    model_usd: Decimal
    disk_bytes: int


def _vector_bytes(embedder: EmbedderName) -> int:
    if embedder in _VECTOR_BYTES:
        return _VECTOR_BYTES[embedder]
    # A local model's width is not known until it is loaded.
    return _VECTOR_BYTES["local"] * (parts_of(embedder).width or 768) // 384


def backfill_cost(settings: Settings, embedder: EmbedderName, memories: Memories) -> BackfillCost:
    reuses = embedder == "openai"
    characters = memories.characters_to_embed if reuses else memories.characters
    calls = 0 if missing_key_reason(settings) else math.ceil(memories.count / _MEMORIES_PER_CALL)
    excerpt = min(EXCERPT_CHARACTERS, memories.characters // max(1, memories.count))
    prompt = _INSTRUCTION_CHARACTERS + _EXCERPTS_PER_CALL * excerpt
    return BackfillCost(
        memories=memories.count,
        reused_vectors=memories.reusable if reuses else 0,
        embedding_usd=likely_embedding_usd(characters, embedding_price(settings, embedder))
        if is_hosted(embedder)
        else Decimal(0),
        model_calls=calls,
        model_usd=calls * likely_usd(settings, prompt, _OUTPUT_TOKENS_PER_CALL) if calls else Decimal(0),
        disk_bytes=memories.characters * _BYTES_PER_CHARACTER
        + memories.count * (_BYTES_PER_MEMORY + _vector_bytes(embedder)),
    )
