import json

import ml_dtypes
import numpy as np
import pytest
from scipy.special import erf, softmax

from nedviewer.stream.stream import Stories
from nedviewer.support.errors import InputError
from nedviewer.support.files import get_cache_directory
from nedviewer.support.progress import Progress
from nedviewer.text.embeddings import bert_graph, cache
from nedviewer.text.embeddings.encoder import EmbeddingEncoder
from nedviewer.text.embeddings.model_files import ModelReference, resolve_model_files
from tests.embedding_models import (
    VOCABULARY,
    create_bert_weights,
    create_safetensors_model,
    create_tiny_model,
    create_token_table,
)

STORIES = Stories.from_texts(["shut  blast a", "", "b"], ["Port", "", ""])
TOKEN_IDS = [VOCABULARY.index(token) for token in ("port", "shut", "blast", "a")]


@pytest.fixture
def model_directory(tmp_path):
    return create_tiny_model(tmp_path / "tiny")


def encode_stories(directory, max_token_count=40, stories=STORIES, is_legacy=False):
    files = resolve_model_files(ModelReference(str(directory)), Progress(), is_legacy=is_legacy)
    return EmbeddingEncoder(files, max_token_count, Progress()).encode_stories(stories)


def write_config(directory, name, content):
    (directory / name).parent.mkdir(exist_ok=True)
    (directory / name).write_text(json.dumps(content))


def compute_cosine(first, second):
    first, second = first.astype(float), second.astype(float)
    return first @ second / np.sqrt((first @ first) * (second @ second))


def compute_bert_states(token_ids, first_position):
    """An oracle: the forward pass of BERT in floating point."""
    weights = create_bert_weights()

    def apply_linear(states, name):
        return states @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def apply_norm(states, name):
        states = (states - states.mean(axis=1, keepdims=True)) / states.std(axis=1, keepdims=True)
        return states * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    indices = {"word": token_ids, "position": first_position + np.arange(len(token_ids)), "token_type": 0}
    states = sum(weights[f"embeddings.{kind}_embeddings.weight"][index] for kind, index in indices.items())
    states = apply_norm(states, "embeddings")
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        queries, keys, values = (
            apply_linear(states, f"{layer}.attention.self.{part}").reshape(-1, 4, 8).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        attended = (softmax(queries @ keys.mT / np.sqrt(8), axis=-1) @ values).swapaxes(0, 1).reshape(-1, 32)
        states = states + apply_linear(attended, f"{layer}.attention.output.dense")
        states = apply_norm(states, f"{layer}.attention.output")
        hidden = apply_linear(states, f"{layer}.intermediate.dense")
        states = states + apply_linear(hidden * (1 + erf(hidden / np.sqrt(2))) / 2, f"{layer}.output.dense")
        states = apply_norm(states, f"{layer}.output")
    return states


def compute_expected_embedding(*tokens):
    mean = create_token_table()[[VOCABULARY.index(token) for token in tokens]].mean(axis=0)
    return pytest.approx(127 * mean / np.abs(mean).max(), abs=0.51)


@pytest.fixture
def embedded_tokens(monkeypatch):
    """The token id lists that were passed to the network."""
    calls, embed = [], EmbeddingEncoder._embed_tokens
    monkeypatch.setattr(
        EmbeddingEncoder, "_embed_tokens", lambda self, ids: calls.append(ids.tolist()) or embed(self, ids)
    )
    return calls


def test_embedding_is_mean_of_leading_tokens(model_directory):
    assert encode_stories(model_directory)[0] == compute_expected_embedding("port", "shut", "blast", "a")
    assert encode_stories(model_directory, max_token_count=2)[0] == compute_expected_embedding("port", "shut")
    assert not encode_stories(model_directory)[1].any()


@pytest.mark.parametrize(
    ("config", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda states: states[0]),
        ({"pooling_mode_max_tokens": True}, lambda states: states.max(axis=0)),
        ({"pooling_mode_mean_sqrt_len_tokens": True}, lambda states: states.sum(axis=0) / 2),
        ({"pooling_mode": "lasttoken"}, lambda states: states[-1]),
    ],
)
def test_configured_pooling_is_used(model_directory, config, pool):
    encode_stories(model_directory)  # Cached vectors of another pooling must not be reused.
    write_config(model_directory, "1_Pooling/config.json", config)
    assert compute_cosine(encode_stories(model_directory)[0], pool(create_token_table()[TOKEN_IDS])) > 0.999


def test_configured_prefix_and_token_limit_are_used(model_directory):
    prompts = {"prompts": {"query": "a ", "passage": "b "}, "default_prompt_name": "passage"}
    write_config(model_directory, "config_sentence_transformers.json", prompts)
    write_config(model_directory, "sentence_bert_config.json", {"max_seq_length": 3})
    assert encode_stories(model_directory)[0] == compute_expected_embedding("b", "port", "shut")
    assert encode_stories(model_directory, is_legacy=True)[0] == compute_expected_embedding(
        "port", "shut", "blast", "a"
    )


@pytest.mark.parametrize("name", ["e5-small-v2", "multilingual-e5-base"])
def test_e5_gets_its_prefix(model_directory, tmp_path, name):
    expected = encode_stories(model_directory, stories=Stories.from_texts(["query: Port shut blast a"]))[0]
    np.testing.assert_array_equal(encode_stories(create_tiny_model(tmp_path / name))[0], expected)


@pytest.mark.parametrize("create_model", [create_tiny_model, create_safetensors_model])
@pytest.mark.parametrize(
    ("file_name", "content", "message"),
    [
        ("1_Pooling/config.json", {"pooling_mode_weightedmean_tokens": True}, "the pooling “weightedmean”"),
        ("1_Pooling/config.json", {"pooling_mode": ["cls", "mean"]}, "the pooling “cls and mean”"),
        ("modules.json", [{"type": "sentence_transformers.models.Dense"}], "the module “Dense”"),
        ("modules.json", [{}], "malformed"),
        ("config_sentence_transformers.json", {"similarity_fn_name": "dot"}, "the similarity “dot”"),
        ("config.json", {"_name_or_path": "intfloat/multilingual-e5-large-instruct"}, "a task instruction"),
    ],
)
def test_unsupported_model_is_refused_by_name(tmp_path, create_model, file_name, content, message):
    write_config(create_model(tmp_path / "custom"), file_name, content)
    with pytest.raises(InputError, match=f"custom: .*{message}"):
        encode_stories(tmp_path / "custom")


@pytest.mark.parametrize(
    ("model_type", "name_prefix", "dtype", "first_position"),
    [("bert", "", np.float32, 0), ("bert", "bert.", ml_dtypes.bfloat16, 0), ("xlm-roberta", "roberta.", np.float16, 2)],
)
def test_safetensors_model_matches_the_oracle(tmp_path, model_type, name_prefix, dtype, first_position):
    directory = create_safetensors_model(tmp_path / "model", name_prefix, dtype, model_type=model_type)
    actual = encode_stories(directory, stories=Stories.from_texts(["port shut blast a " * 10]))[0]
    expected = compute_bert_states((TOKEN_IDS * 10)[: 24 - first_position], first_position).mean(axis=0)
    assert compute_cosine(actual, expected) > 0.999
    assert compute_cosine(encode_stories(directory)[0], compute_bert_states(TOKEN_IDS, first_position).mean(0)) > 0.999


@pytest.mark.parametrize(
    ("architecture", "message"),
    [({"model_type": "mpnet"}, "model_type 'mpnet'"), ({"num_hidden_layers": 3}, "does not hold the weights")],
)
def test_unusable_safetensors_model_is_refused(tmp_path, architecture, message):
    with pytest.raises(InputError, match=message):
        encode_stories(create_safetensors_model(tmp_path / "model", **architecture))


def test_graph_is_cached_and_rebuilt_identically_if_corrupt(tmp_path, monkeypatch):
    directory = create_safetensors_model(tmp_path / "model")
    encode_stories(directory)
    (path,) = get_cache_directory().glob("graph-*")
    content = path.read_bytes()
    path.write_bytes(content[:-100])
    encode_stories(directory)
    assert path.read_bytes() == content
    monkeypatch.delattr(bert_graph, "_build_graph")
    assert encode_stories(directory).any()


def test_cache_skips_inference_until_model_changes(model_directory, embedded_tokens):
    first, token_ids = encode_stories(model_directory), [VOCABULARY.index("b")]
    np.testing.assert_array_equal(encode_stories(model_directory), first)
    assert embedded_tokens.count(token_ids) == 1
    assert (encode_stories(create_tiny_model(model_directory, seed=1)) != first).any()
    assert embedded_tokens.count(token_ids) == 2


def test_corrupt_cache_is_rebuilt(model_directory, embedded_tokens):
    first = encode_stories(model_directory)
    (file,) = get_cache_directory().glob("embeddings*")
    file.write_bytes(b"rubbish" * 500)
    for _ in range(2):
        np.testing.assert_array_equal(encode_stories(model_directory), first)
    assert embedded_tokens.count([VOCABULARY.index("b")]) == 2


def test_cache_evicts_oldest_rows(monkeypatch):
    monkeypatch.setattr(cache, "MAX_ROW_COUNT", 2)
    for key in (b"a", b"b", b"c"):
        cache.store_embeddings({key: key * 2})
    assert cache.load_embeddings([b"a", b"b", b"c"]) == {b"b": b"bb", b"c": b"cc"}


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("tokenizer.json", None, "no tokenizer.json was found"),
        ("model.onnx", None, "no network was found"),
        ("tokenizer.json", "{", "tokenizer.json: is not a tokenizer"),
        ("model.onnx", "version https://git-lfs", "model.onnx: is not an ONNX model"),
    ],
)
def test_invalid_model_directory_error_names_the_file(model_directory, file, content, message):
    (model_directory / file).write_text(content) if content else (model_directory / file).unlink()
    with pytest.raises(InputError, match=message):
        encode_stories(model_directory)


@pytest.mark.parametrize("name", ["", "./models/mini", "/no/such", "mini"])
def test_mistyped_directory_is_not_sent_to_hub(name):
    with pytest.raises(InputError, match="must be a directory"):
        resolve_model_files(ModelReference(name), Progress())
