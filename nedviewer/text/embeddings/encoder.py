"""Encoding a story's leading tokens as a sentence embedding."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from nedviewer.stream.stream import Stories
from nedviewer.support.arrays import Array, Ints
from nedviewer.support.concurrency import map_parallel
from nedviewer.support.errors import Cancelled, ReadError
from nedviewer.support.progress import Progress
from nedviewer.text.embeddings import cache
from nedviewer.text.embeddings.bert_graph import get_position_range, load_graph, read_architecture
from nedviewer.text.embeddings.model_config import Pooling, create_unsupported_error
from nedviewer.text.embeddings.model_files import SAFETENSORS_FILE, TOKENIZER_FILE, ModelFiles

_MAX_CHARACTERS_PER_TOKEN = 40  # A generous upper bound, including whitespace.
_LOG_LEVEL_FATAL = 4
_POOLED_OUTPUT = "sentence_embedding"
_POOLING_FUNCTIONS: dict[Pooling, Callable[[Array], Array]] = {
    Pooling.MEAN: lambda states: states.mean(axis=0),
    Pooling.FIRST_TOKEN: lambda states: states[0],
    Pooling.MAXIMUM: lambda states: states.max(axis=0),
    Pooling.LAST_TOKEN: lambda states: states[-1],
}


class EmbeddingEncoder:
    """Embeds the first `max_token_count` tokens of stories with the model in `files`. Thread-safe.

    Converting a safetensors model reports to `progress`.

    Inference uses a batch size of 1. A quantised network computes its scales over the batch, so a larger batch would
    make one story's vector depend on another story.
    """

    def __init__(self, files: ModelFiles, max_token_count: int, progress: Progress) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        self._network_path, self._config = files.directory / files.reference.network_file, files.config
        self._max_token_count = min(max_token_count, self._config.max_token_count or max_token_count)
        network: Path | bytes = self._network_path
        if files.reference.network_file == SAFETENSORS_FILE:
            architecture = read_architecture(files.reference.name, files.directory)
            with _translate_errors(self._network_path, "does not hold the weights that config.json describes"):
                self._max_token_count = min(self._max_token_count, len(get_position_range(architecture)))
                network, network_digest = load_graph(self._network_path, architecture, progress)
        with _translate_errors(files.directory / TOKENIZER_FILE, "is not a tokenizer that can be used"):
            tokenizer = Tokenizer.from_file(str(files.directory / TOKENIZER_FILE))
            tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=self._max_token_count)
            self._tokenizer = tokenizer.compile()
        with _translate_errors(self._network_path, "is not an ONNX model that can be used"):
            if isinstance(network, Path):
                with network.open("rb") as file:
                    network_digest = hashlib.file_digest(file, "sha256").digest()
            session_options = onnxruntime.SessionOptions()
            session_options.intra_op_num_threads, session_options.log_severity_level = 1, _LOG_LEVEL_FATAL
            self._session = onnxruntime.InferenceSession(network, session_options, ["CPUExecutionProvider"])
        steps = bytes([self._config.pooling]) + self._config.prefix.encode()
        self.fingerprint = hashlib.sha256(network_digest + steps).digest()
        """Equal fingerprints give equal vectors for equal tokens."""
        self._input_dtypes = {
            node.name: np.int32 if "int32" in node.type else np.int64 for node in self._session.get_inputs()
        }
        outputs = [node.name for node in self._session.get_outputs()]
        self._output_name = _POOLED_OUTPUT if _POOLED_OUTPUT in outputs else outputs[0]
        if self._config.unsupported_step and self._output_name != _POOLED_OUTPUT:
            raise create_unsupported_error(files.reference.name, self._config.unsupported_step)
        self.dimension_count = len(self._embed_tokens(np.zeros(1, np.int64)))

    def encode_stories(self, stories: Stories) -> Array:
        """Return the embeddings of `stories`: int8 of shape (stories, dimensions), with arbitrary norms."""
        titles, texts = (
            pc.utf8_slice_codeunits(column, 0, self._max_token_count * _MAX_CHARACTERS_PER_TOKEN).to_pylist()
            for column in (stories.titles, stories.texts)
        )
        tokens = [self._tokenize_text(f"{title} {text}") for title, text in zip(titles, texts, strict=True)]
        keys = [hashlib.blake2b(ids.tobytes(), digest_size=16, key=self.fingerprint).digest() for ids in tokens]
        vectors = {key: row for key, row in cache.load_embeddings(keys).items() if len(row) == self.dimension_count}
        missing = {key: ids for key, ids in zip(keys, tokens, strict=True) if key not in vectors}
        computed = dict(zip(missing, map_parallel(self._embed_tokens, list(missing.values())), strict=True))
        cache.store_embeddings(computed)
        vectors |= computed
        return np.frombuffer(b"".join(vectors[key] for key in keys), np.int8).reshape(len(keys), self.dimension_count)

    def _tokenize_text(self, text: str) -> Ints:
        text = self._config.prefix + " ".join(text.split()[: self._max_token_count])
        return np.array(self._tokenizer.encode(text.lower() if self._config.is_lower_cased else text).ids, np.int64)

    def _embed_tokens(self, ids: Ints) -> bytes:
        if not len(ids):
            return bytes(self.dimension_count)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        with _translate_errors(self._network_path, "does not turn tokens into an embedding"):
            feed = {
                name: inputs[name].astype(dtype)[np.newaxis]
                for name, dtype in self._input_dtypes.items()
                if name in inputs
            }
            (states,) = self._session.run([self._output_name], feed)[0]
            vector = states if states.ndim == 1 else _POOLING_FUNCTIONS[self._config.pooling](states)
            if vector.ndim != 1 or not np.isfinite(vector).all():
                raise ValueError(f"its output has shape {vector.shape}; expected one row of finite numbers")
        return quantize_vectors(vector.astype(np.float64)).tobytes()


def quantize_vectors(vectors: Array) -> Array:
    """Return `vectors` (..., dimensions) scaled to int8, whose dot products are exact in any order."""
    peaks = np.abs(vectors).max(axis=-1, keepdims=True)
    return np.rint(vectors * (127 / np.where(peaks > 0, peaks, 1))).astype(np.int8)


@contextmanager
def _translate_errors(path: Path, message: str) -> Iterator[None]:
    try:
        yield
    except Cancelled:
        raise
    except Exception as error:  # None of the libraries has a base class for its errors.
        raise ReadError(f"{path}: {message}: {' '.join(str(error).split())[:200]}") from error
