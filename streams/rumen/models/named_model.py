"""A local model that the user names: finds its files on the hub or in a folder, and reads how it is to be run."""

import hashlib
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from rumen.embedder_names import MOST_WIDTH, Named, parts_of
from rumen.models.local_model import TOKENIZER_FILE, ModelFilesError, Recipe
from rumen.models.onnx_model import OnnxModel
from rumen.settings import EmbedderName, downloads_dir

_WEIGHTS = ("onnx/model.onnx", "model.onnx", "onnx/model_quantized.onnx", "model_quantized.onnx")
# Time grows with the square of the length. Most models that do not state theirs have this one.
_MOST_TOKENS = 512
_POOLING_FLAGS = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max"}

_Find = Callable[[str], Path | None]


def load(name: EmbedderName) -> tuple[OnnxModel, EmbedderName]:
    """The model, and its name with the width and revision that it turns out to have."""
    named = parts_of(name)
    try:
        folder, find = _in_folder(named) if named.is_folder else _on_hub(named)
        recipe = _recipe(find, named)
        revision = _digest(folder, recipe) if named.is_folder else folder.name
        if named.revision not in (None, revision):
            raise ModelFilesError(
                f"The files in {named.model} are not those that the index was built with. Put those back, or run "
                f"`RUMEN_EMBEDDER=local:{named.model} rumen replay --redo`."
            )
        model = OnnxModel(folder, recipe)
        if (vector := model.vector("width")) is None:
            raise ValueError("it gives no usable vector")
    except ModelFilesError:
        raise
    except Exception as error:  # The runtime's, the tokenizer's and the hub's errors share no base class.
        reason = (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
        raise ModelFilesError(f"The embedding model {named.model} cannot be loaded: {reason}") from error
    if named.width not in (None, len(vector)) or len(vector) > MOST_WIDTH:
        wanted = f"not {named.width}. Leave the width out" if named.width else f"and the most is {MOST_WIDTH}"
        raise ModelFilesError(f"The vectors of {named.model} are {len(vector)} wide, {wanted}.")
    return model, str(named._replace(width=len(vector), revision=revision))


def _in_folder(named: Named) -> tuple[Path, _Find]:
    folder = Path(named.model)
    if not (folder / TOKENIZER_FILE).is_file():
        raise ModelFilesError(f"There is no {folder / TOKENIZER_FILE}. Name the model's folder in RUMEN_EMBEDDER.")
    return folder, lambda file: folder / file if (folder / file).is_file() else None


def _on_hub(named: Named) -> tuple[Path, _Find]:
    """With a revision whose files are in Hugging Face's cache, no network is touched."""
    from huggingface_hub import hf_hub_download, list_repo_files

    try:
        folder = Path(hf_hub_download(named.model, TOKENIZER_FILE, revision=named.revision)).parent
    except Exception as error:
        raise ModelFilesError(
            f"Could not download {TOKENIZER_FILE} of {named.model} from Hugging Face ({type(error).__name__}). Check "
            "the model's name in RUMEN_EMBEDDER, the network and HF_ENDPOINT. A folder starts with /, ./ or ~."
        ) from error

    # A mirror's answer for a missing file looks like an outage, so only the listing says which files there are.
    listing = downloads_dir() / "models" / f"{folder.name}.json"
    if listing.is_file():
        files = json.loads(listing.read_text("utf-8"))
    else:
        files = list_repo_files(named.model, revision=folder.name)
        listing.parent.mkdir(parents=True, exist_ok=True)
        draft = listing.with_suffix(f".{uuid4().hex}")
        draft.write_text(json.dumps(files), "utf-8")
        draft.replace(listing)
    download = partial(hf_hub_download, named.model, revision=folder.name)
    return folder, lambda file: Path(download(file)) if file in files else None


def _recipe(find: _Find, named: Named) -> Recipe:
    def config(file: str) -> Any:
        try:
            return json.loads(path.read_text("utf-8-sig")) if (path := find(file)) else {}
        except ValueError:
            raise ValueError(f"its {file} is not JSON") from None

    if not (weights := next(filter(find, _WEIGHTS), None)):
        raise ModelFilesError(f"{named.model} has no ONNX file. Name a model that has one of {', '.join(_WEIGHTS)}.")
    find(f"{weights}_data")  # A large model keeps its weights beside its graph.
    modules = {each["type"].rpartition(".")[2]: each["path"] for each in config("modules.json")}
    pooling = config(f"{modules.get('Pooling', '1_Pooling')}/config.json")
    flags = [key.removeprefix("pooling_mode_") for key, on in pooling.items() if "pooling_mode_" in key and on]
    steps = [_POOLING_FLAGS.get(flag, flag) for flag in flags] or [str(pooling.get("pooling_mode", "mean"))]
    steps += sorted(modules.keys() - {"Transformer", "Pooling", "Normalize"})
    own = config("sentence_bert_config.json")
    length = own.get("max_seq_length") or config("tokenizer_config.json").get("model_max_length") or _MOST_TOKENS
    usage = config("config_sentence_transformers.json")
    prompts = usage.get("prompts") or {}

    def prefix(*names: str) -> str:
        return next(filter(None, map(prompts.get, (*names, usage.get("default_prompt_name")))), "")

    return Recipe(
        weights,
        int(min(length, _MOST_TOKENS)),
        " and ".join(steps),
        prefix("query"),
        prefix("document", "passage", "corpus"),
        bool(own.get("do_lower_case")),
    )


def _digest(folder: Path, recipe: Recipe) -> str:
    digest = hashlib.sha256(json.dumps(recipe).encode())
    for path in filter(
        Path.is_file, (folder / TOKENIZER_FILE, folder / recipe.weights, folder / f"{recipe.weights}_data")
    ):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]
