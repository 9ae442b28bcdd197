"""Embeddings from hashed words: the same on every run, and close for texts that share words."""

import base64
import re
import zlib
from typing import Any

import numpy as np

from benchmarks.model_server.scripts import Script
from benchmarks.model_server.tokens import count_tokens
from benchmarks.model_server.wire import EmbeddingsRequest

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")


def embedding(text: str, dimensions: int = 1536) -> np.ndarray:
    vector = np.zeros(dimensions, dtype="<f4")
    for word in set(_WORD.findall(text.casefold())) or {text}:
        vector[zlib.crc32(word.encode()) % dimensions] += 1
    return vector / np.linalg.norm(vector)


def embeddings_body(request: EmbeddingsRequest, script: Script) -> dict[str, Any]:
    data = []
    for index, text in enumerate([] if script.mode in {"empty", "garbage"} else request.texts()):
        vector = embedding(text, request.dimensions)
        encoded = base64.b64encode(vector).decode() if request.encoding_format == "base64" else vector.tolist()
        data.append({"object": "embedding", "index": index, "embedding": encoded})
    tokens = sum(map(count_tokens, request.texts()))
    return {
        "object": "list",
        "model": request.model,
        # The API promises an index, not an order.
        "data": script.reply if script.mode == "literal" else data[::-1],
        "usage": {"prompt_tokens": tokens, "total_tokens": tokens},
    }
