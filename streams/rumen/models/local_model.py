"""The files of the default embedding model, fetched once."""

from pathlib import Path
from typing import NamedTuple

from rumen.errors import BadInputError, NotRunningError

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
# Pinned: other weights would give vectors that do not compare with those already stored.
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
WEIGHTS_FILE = "onnx/model_quantized.onnx"
TOKENIZER_FILE = "tokenizer.json"


class Recipe(NamedTuple):
    """How a model's makers say that it is to be run."""

    weights: str
    max_tokens: int
    pooling: str = "mean"
    query_prefix: str = ""
    document_prefix: str = ""
    lower_case: bool = False


DEFAULT_RECIPE = Recipe(WEIGHTS_FILE, 256)


class ModelFilesError(BadInputError):
    """A local model that the user named cannot be used."""


def download_local_model() -> Path:
    """The folder that holds both files, in Hugging Face's cache. With them there, no network is touched."""
    from huggingface_hub import hf_hub_download

    try:
        # Given a commit hash, the library answers from its cache without asking the hub.
        hf_hub_download(REPOSITORY, WEIGHTS_FILE, revision=REVISION)
        return Path(hf_hub_download(REPOSITORY, TOKENIZER_FILE, revision=REVISION)).parent
    except Exception as error:  # Its errors share no base class, and vary with its HTTP client.
        raise NotRunningError(
            f"Could not download the embedding model {REPOSITORY} (24 MB) from huggingface.co "
            f"({type(error.__cause__ or error).__name__}). Check the network and the disk, set HF_ENDPOINT "
            "to a mirror, or set RUMEN_EMBEDDER=none to relate by keywords alone."
        ) from error
