"""Generation of an int8 ONNX graph from the safetensors weights of a BERT or XLM-RoBERTa encoder."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from nedviewer.support.arrays import Array
from nedviewer.support.errors import WriteError
from nedviewer.support.files import atomic_output, get_cache_directory
from nedviewer.support.progress import Progress
from nedviewer.text.embeddings.model_config import ARCHITECTURE_FILE, create_unsupported_error, read_json

# A stored run holds a digest of its graph, so a change to the graph prevents that run from resuming.
_GRAPH_VERSION = 1
_DIGEST_SIZE = hashlib.sha256().digest_size
_SUPPORTED_VALUES = {
    "model_type": ("bert", "xlm-roberta", "roberta"),
    "hidden_act": ("gelu",),
    "position_embedding_type": ("absolute", None),
}
_WORD_TABLE = "embeddings.word_embeddings.weight"
_BLOCK_ROW_COUNT = 8192
_MAX_MATRIX_VALUE = 63  # uint8 × int8 products saturate on AVX2 without VNNI, unless the weights have 7 bits.


def read_architecture(name: str, directory: Path) -> dict[str, Any]:
    """Return `config.json` of the model `name` in `directory`. Raises `ReadError` if no graph can be built for it."""
    architecture = read_json(directory / ARCHITECTURE_FILE, dict)
    for key, expected in _SUPPORTED_VALUES.items():
        if (value := architecture.get(key)) not in expected:
            supported = " or ".join(filter(None, expected))
            raise create_unsupported_error(
                name, f"an ONNX file: its {ARCHITECTURE_FILE} has {key} {value!r}, and safetensors needs {supported}"
            )
    return architecture


def get_position_range(architecture: dict[str, Any]) -> range:
    """Return the position ids that tokens have in `architecture`. RoBERTa's start after the padding id."""
    start = 0 if architecture["model_type"] == "bert" else architecture["pad_token_id"] + 1
    return range(start, architecture["max_position_embeddings"])


def load_graph(weights_path: Path, architecture: dict[str, Any], progress: Progress) -> tuple[bytes, bytes]:
    """Return the serialised graph for `weights_path` and `architecture`, and its SHA-256 digest.

    Building it reports to `progress`. It is then cached on disk, after its digest, if that is possible.
    """
    status = weights_path.stat()
    key = _GRAPH_VERSION, str(weights_path.resolve()), status.st_size, status.st_mtime_ns, architecture
    file_name = f"graph-{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.bin"
    with suppress(OSError), (get_cache_directory() / file_name).open("rb") as file:
        digest, graph = file.read(_DIGEST_SIZE), file.read()
        if hashlib.sha256(graph).digest() == digest:
            return graph, digest
    graph = _build_graph(weights_path, architecture, progress)
    digest = hashlib.sha256(graph).digest()
    with (
        suppress(OSError, WriteError),
        atomic_output(get_cache_directory() / file_name) as temporary_path,
        temporary_path.open("wb") as output,
    ):
        output.writelines((digest, graph))
    return graph, digest


def _build_graph(weights_path: Path, architecture: dict[str, Any], progress: Progress) -> bytes:
    import onnx  # noqa: F401  # It registers bfloat16 with NumPy.
    from safetensors import safe_open

    progress.report(0, "Converting the embedding model")
    with safe_open(weights_path, "np") as file:
        # A checkpoint with a task head prefixes the encoder's names, and an old one calls a norm's weight "gamma".
        stored_names = {name.replace(".gamma", ".weight").replace(".beta", ".bias"): name for name in file.keys()}  # noqa: SIM118
        prefix = next((name.removesuffix(_WORD_TABLE) for name in stored_names if name.endswith(_WORD_TABLE)), "")
        builder = _GraphBuilder(lambda name: file.get_tensor(stored_names[prefix + name]), architecture)
        states = builder.add_embeddings()
        layer_count = architecture["num_hidden_layers"]
        for layer_index in range(layer_count):
            progress.report(layer_index / layer_count)
            states = builder.add_layer(states, f"encoder.layer.{layer_index}")
    return builder.serialize_model(states)


class _GraphBuilder:
    """Each `add_` method appends nodes and returns the name of their output."""

    def __init__(self, read_tensor: Callable[[str], Array], architecture: dict[str, Any]) -> None:
        import onnx

        self._onnx, self._read_tensor, self._architecture = onnx, read_tensor, architecture
        self._model = onnx.ModelProto(
            ir_version=9, opset_import=[onnx.helper.make_opsetid("", 17), onnx.helper.make_opsetid("com.microsoft", 1)]
        )

    def add_embeddings(self) -> str:
        table = self._read_tensor(_WORD_TABLE)
        blocks = [
            _quantize_rows(table[start : start + _BLOCK_ROW_COUNT], 127)
            for start in range(0, len(table), _BLOCK_ROW_COUNT)
        ]
        rows, scales = (
            self._add_node("Gather", np.concatenate(parts), "input_ids") for parts in zip(*blocks, strict=True)
        )
        words = self._add_node("Mul", self._add_node("Cast", rows, to=self._onnx.TensorProto.FLOAT), scales)
        positions = self._read_floats("embeddings.position_embeddings.weight")
        positions = positions[get_position_range(self._architecture).start :]
        positions += self._read_floats("embeddings.token_type_embeddings.weight")[0]
        token_count = self._add_node("Shape", "input_ids", start=1)
        used_positions = self._add_node("Slice", positions, np.zeros(1, np.int64), token_count)
        return self._add_normalised_sum(words, used_positions, "embeddings")

    def add_layer(self, states: str, name: str) -> str:
        projections = [self._add_linear(states, f"{name}.attention.self.{part}") for part in ("query", "key", "value")]
        head_count = self._architecture["num_attention_heads"]
        attended = self._add_node("MultiHeadAttention", *projections, domain="com.microsoft", num_heads=head_count)
        attended = self._add_linear(attended, f"{name}.attention.output.dense")
        states = self._add_normalised_sum(states, attended, f"{name}.attention.output")
        hidden = self._add_node("Gelu", self._add_linear(states, f"{name}.intermediate.dense"), domain="com.microsoft")
        return self._add_normalised_sum(states, self._add_linear(hidden, f"{name}.output.dense"), f"{name}.output")

    def serialize_model(self, output: str) -> bytes:
        """Return the model from `input_ids`, of shape (1, tokens), to `output`, of shape (1, tokens, width)."""
        graph, describe, types = self._model.graph, self._onnx.helper.make_tensor_value_info, self._onnx.TensorProto
        graph.name = "encoder"
        graph.input.append(describe("input_ids", types.INT64, [1, "tokens"]))
        graph.output.append(describe(output, types.FLOAT, [1, "tokens", self._architecture["hidden_size"]]))
        return self._model.SerializeToString()

    def _add_linear(self, states: str, name: str) -> str:
        matrix, scales = _quantize_rows(self._read_tensor(f"{name}.weight"), _MAX_MATRIX_VALUE)
        constants = matrix.T, scales.ravel(), np.zeros(len(matrix), np.int8), self._read_floats(f"{name}.bias")
        return self._add_node("DynamicQuantizeMatMul", states, *constants, domain="com.microsoft")

    def _add_normalised_sum(self, first: str, second: str, name: str) -> str:
        constants = (self._read_floats(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        epsilon = float(self._architecture.get("layer_norm_eps", 1e-12))
        return self._add_node("LayerNormalization", self._add_node("Add", first, second), *constants, epsilon=epsilon)

    def _add_node(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._add_constant(value) for value in inputs]
        output = f"node{len(self._model.graph.node)}"
        self._model.graph.node.append(self._onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def _add_constant(self, array: Array) -> str:
        name = f"constant{len(self._model.graph.initializer)}"
        self._model.graph.initializer.append(self._onnx.numpy_helper.from_array(array, name))
        return name

    def _read_floats(self, name: str) -> Array:
        return self._read_tensor(name).astype(np.float32)


def _quantize_rows(matrix: Array, max_value: int) -> tuple[Array, Array]:
    """Return `matrix` as int8 within ±`max_value`, and each row's scale, with shape (rows, 1)."""
    matrix = matrix.astype(np.float32)
    peaks = np.abs(matrix).max(axis=1, keepdims=True)
    scales = np.where(peaks > 0, peaks, 1) / np.float32(max_value)
    return np.rint(matrix / scales).astype(np.int8), scales
