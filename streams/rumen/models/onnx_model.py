"""An embedding model on ONNX Runtime: one text in, one vector out, from any number of threads."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer, Truncation

from rumen.models.legibility import is_english_only, is_legible
from rumen.models.local_model import DEFAULT_RECIPE, TOKENIZER_FILE, Recipe
from rumen.models.vectors import Vector, unit_length

# Far more than a model's tokens cover, unless the text is padding or one unbroken blob.
_MAX_CHARS = 16_000
_POOLED_OUTPUT = "sentence_embedding"
_POOLING: Mapping[str, Callable[[Vector], Vector]] = {
    "mean": lambda states: states.mean(axis=0),
    "cls": lambda states: states[0],
    "max": lambda states: states.max(axis=0),
    "lasttoken": lambda states: states[-1],
}


class OnnxModel:
    def __init__(self, folder: Path, recipe: Recipe = DEFAULT_RECIPE) -> None:
        self._recipe = recipe
        tokenizer = Tokenizer.from_file(folder / TOKENIZER_FILE)
        tokenizer.padding = None
        tokenizer.truncation = Truncation(max_length=recipe.max_tokens)
        self._tokenizer = tokenizer.compile()
        vocabulary = self._tokenizer.get_vocab()
        self._english = frozenset(vocabulary) if is_english_only(vocabulary) else None

        options = onnxruntime.SessionOptions()
        # A text runs on its caller's thread. That costs less than splitting it, and no pool spins.
        options.intra_op_num_threads = 1
        # A memory plan serves one input length, and texts come in every length.
        options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(
            folder / recipe.weights, options, providers=["CPUExecutionProvider"]
        )
        self._inputs = {each.name for each in self._session.get_inputs()}
        outputs = [each.name for each in self._session.get_outputs()]
        self._output = next(name for name in (_POOLED_OUTPUT, "last_hidden_state", outputs[0]) if name in outputs)
        if self._output != _POOLED_OUTPUT and recipe.pooling not in _POOLING:
            raise ValueError(f"its vectors need a step that its ONNX file lacks: {recipe.pooling}")

    def embed(self, text: str) -> Vector | None:
        return self._read(self._recipe.document_prefix, text)

    def embed_query(self, text: str) -> Vector | None:
        return self._read(self._recipe.query_prefix, text)

    def vector(self, text: str) -> Vector | None:
        """Never batched: a quantized model scales its activations per run, so batch mates would shift the vector."""
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.arange(ids.size, dtype=np.int64)[None],
        }
        ((states,),) = self._session.run([self._output], {name: inputs[name] for name in self._inputs & inputs.keys()})
        pooled = states if states.ndim == 1 else _POOLING[self._recipe.pooling](states)
        return unit_length(pooled.astype(np.float32))

    def _read(self, prefix: str, text: str) -> Vector | None:
        opening = _opening(text, self._recipe.max_tokens)
        if not opening or (self._english and not is_legible(opening, self._english)):
            return None
        return self.vector(prefix + (opening.lower() if self._recipe.lower_case else opening))


def _opening(text: str, tokens: int) -> str:
    """A word is at least one token, so later words would never be read."""
    words = text[:_MAX_CHARS].split(maxsplit=tokens)[:tokens]
    # The tokenizer refuses half of a surrogate pair.
    return " ".join(words).encode(errors="ignore").decode()
