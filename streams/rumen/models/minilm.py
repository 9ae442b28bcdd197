"""all-MiniLM-L6-v2 on ONNX Runtime: one text in, one vector out, from any number of threads."""

from pathlib import Path

import numpy as np
import onnxruntime
import regex
from tokenizers import Tokenizer, Truncation

from rumen.models.local_model import TOKENIZER_FILE, WEIGHTS_FILE
from rumen.models.vectors import Vector, unit_length

_MAX_TOKENS = 256
# A token covers about four characters, so the first slice nearly always holds all that the model reads.
_SLICE_CHARS = (2_000, 16_000)
_LEAST_READABLE_SHARE = 0.5
_LATIN_WORD = regex.compile(r"(##)?\p{Latin}")
_OTHER_WORD = regex.compile(r"(##)?[\p{L}\p{M}]|\[UNK\]")


class MiniLM:
    def __init__(self, folder: Path) -> None:
        tokenizer = Tokenizer.from_file(folder / TOKENIZER_FILE)
        tokenizer.padding = None
        tokenizer.truncation = Truncation(max_length=_MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        vocabulary = self._tokenizer.get_vocab()
        self._is_latin = np.zeros(len(vocabulary), dtype=bool)
        self._is_word = np.zeros(len(vocabulary), dtype=bool)
        for token, number in vocabulary.items():
            self._is_latin[number] = bool(_LATIN_WORD.match(token))
            self._is_word[number] = bool(_OTHER_WORD.match(token))

        options = onnxruntime.SessionOptions()
        # A text runs on its caller's thread. That costs less than splitting it, and no pool spins.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            folder / WEIGHTS_FILE, options, providers=["CPUExecutionProvider"]
        )

    def embed(self, text: str) -> Vector | None:
        """Never batched: the model scales its activations per run, so batch mates would shift the vector."""
        ids = np.array([self._token_ids(text)], dtype=np.int64)
        if self._is_latin[ids].sum() <= _LEAST_READABLE_SHARE * self._is_word[ids].sum():
            return None
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        (states,) = self._session.run(["last_hidden_state"], inputs)
        return unit_length(states[0].mean(axis=0))

    def _token_ids(self, text: str) -> list[int]:
        for chars in _SLICE_CHARS:
            ids = self._tokenizer.encode(text[:chars].encode(errors="ignore").decode()).ids
            if len(ids) == _MAX_TOKENS or len(text) <= chars:
                break
        return ids
