"""all-MiniLM-L6-v2 on ONNX Runtime: one text in, one vector out, from any number of threads."""

from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer, Truncation

from rumen.models.legibility import is_legible
from rumen.models.local_model import TOKENIZER_FILE, WEIGHTS_FILE
from rumen.models.vectors import Vector, unit_length

_MAX_TOKENS = 256
# Far more than those tokens cover, unless the text is padding or one unbroken blob.
_MAX_CHARS = 16_000


class MiniLM:
    def __init__(self, folder: Path) -> None:
        tokenizer = Tokenizer.from_file(folder / TOKENIZER_FILE)
        tokenizer.padding = None
        tokenizer.truncation = Truncation(max_length=_MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        self._vocabulary = frozenset(self._tokenizer.get_vocab())

        options = onnxruntime.SessionOptions()
        # A text runs on its caller's thread. That costs less than splitting it, and no pool spins.
        options.intra_op_num_threads = 1
        # A memory plan serves one input length, and texts come in every length.
        options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(folder / WEIGHTS_FILE, options, providers=["CPUExecutionProvider"])

    def embed(self, text: str) -> Vector | None:
        opening = _opening(text)
        return self.vector(opening) if is_legible(opening, self._vocabulary) else None

    def vector(self, text: str) -> Vector | None:
        """Never batched: the model scales its activations per run, so batch mates would shift the vector."""
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        (states,) = self._session.run(["last_hidden_state"], inputs)
        return unit_length(states[0].mean(axis=0))


def _opening(text: str) -> str:
    """A word is at least one token, so later words would never be read."""
    words = text[:_MAX_CHARS].split(maxsplit=_MAX_TOKENS)[:_MAX_TOKENS]
    # The tokenizer refuses half of a surrogate pair.
    return " ".join(words).encode(errors="ignore").decode()
