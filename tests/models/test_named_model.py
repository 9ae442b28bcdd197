import json

import numpy as np
import pytest

from rumen.embedder_names import checked, fits
from rumen.models import named_model
from rumen.models.local_model import REPOSITORY, REVISION, ModelFilesError, download_local_model
from rumen.models.named_model import load
from rumen.models.onnx_model import OnnxModel
from tests.support.embedders import model_folder

TEXT = "The disk is full."


def test_a_folder_is_run_as_its_own_files_say(tmp_path):
    default = OnnxModel(download_local_model())
    plain, name = load(model_folder(tmp_path / "plain"))
    assert name.startswith(f"local:{tmp_path}/plain@384#")
    assert np.array_equal(plain.embed(TEXT), default.embed(TEXT))

    prompts = {"prompts": {"query": "query: ", "passage": "passage: "}}
    prefixed, _ = load(model_folder(tmp_path / "prefixed", {"config_sentence_transformers.json": prompts}))
    assert np.array_equal(prefixed.embed(TEXT), default.embed(f"passage: {TEXT}"))
    assert np.array_equal(prefixed.embed_query(TEXT), default.embed(f"query: {TEXT}"))

    short, _ = load(model_folder(tmp_path / "short", {"sentence_bert_config.json": {"max_seq_length": 7}}))
    assert np.array_equal(short.embed(f"{TEXT} Delete the old logs."), default.embed(TEXT))

    pooling = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
    first_token, _ = load(model_folder(tmp_path / "cls", {"1_Pooling/config.json": pooling}))
    assert first_token.embed(TEXT) @ default.embed(TEXT) < 0.9


def test_a_hub_name_is_pinned_to_its_commit_and_listed_once(tmp_path, monkeypatch):
    listings = [["tokenizer.json", "onnx/model_quantized.onnx"]]
    monkeypatch.setattr(named_model, "downloads_dir", lambda: tmp_path)
    monkeypatch.setattr("huggingface_hub.list_repo_files", lambda *_, **__: listings.pop())
    _, name = load(f"local:{REPOSITORY}#{REVISION}")
    assert name == load(name)[1] == f"local:{REPOSITORY}@384#{REVISION}"


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("tokenizer.json", None, "There is no .*tokenizer.json"),
        ("onnx/model_quantized.onnx", None, "has no ONNX file"),
        ("model.onnx", "not a model", "cannot be loaded"),
        ("modules.json", "{", "modules.json is not JSON"),
        ("modules.json", json.dumps([{"type": "models.Dense", "path": "2_Dense"}]), "lacks: mean and Dense"),
    ],
)
def test_a_folder_that_cannot_be_used_says_why(tmp_path, file, content, message):
    name = model_folder(tmp_path)
    (tmp_path / file).unlink() if content is None else (tmp_path / file).write_text(content)
    with pytest.raises(ModelFilesError, match=message):
        load(name)


def test_a_wrong_width_is_refused(tmp_path):
    with pytest.raises(ModelFilesError, match="384 wide, not 768"):
        load(f"{model_folder(tmp_path)}@768")


@pytest.mark.parametrize("name", ["bert", "local:", "local:bert", "openai:nomic", "openai:a@0", "openai:a@4001"])
def test_a_name_that_is_not_whole_is_refused(name):
    with pytest.raises(ValueError, match=r"give|width"):
        checked(name)


def test_each_embedder_has_one_spelling(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert checked("local:./models/e5/") == f"local:{tmp_path}/models/e5"
    assert checked("openai:text-embedding-3-large@1536") == "openai"
    assert checked("openai:@cf/bge:v1.5@768") == "openai:@cf/bge:v1.5@768"
    assert fits("local:a/b", f"local:a/b@384#{REVISION}")
    assert not fits("openai:a@256", "openai:a@512")
