"""Other embedders, made from the one model that the tests download."""

import json

from rumen.models.local_model import TOKENIZER_FILE, WEIGHTS_FILE, download_local_model


def model_folder(folder, configs=None):
    """Returns its name as an embedder."""
    (folder / "onnx").mkdir(parents=True, exist_ok=True)
    for file in (TOKENIZER_FILE, WEIGHTS_FILE):
        (folder / file).symlink_to(download_local_model() / file)
    for file, content in (configs or {}).items():
        (folder / file).parent.mkdir(exist_ok=True)
        (folder / file).write_text(json.dumps(content))
    return f"local:{folder}"
