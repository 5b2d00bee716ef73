"""Tiny embedding models, and a hub that serves them, so that tests need no download."""

import hashlib
import json
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import save_file

SYNONYMS = [("port", "harbour"), ("shut", "closes"), ("blast", "explosion")]
_SUBWORDS = [a + b for a in "abcdefghijklmnopqrstuvwxyz0123456789" for b in ("", *"aeiounrst")]
VOCABULARY = list(
    dict.fromkeys(["[UNK]", *(w for pair in SYNONYMS for w in pair), *_SUBWORDS, *(f"##{p}" for p in _SUBWORDS)])
)


def create_token_table(seed=0, dimension_count=64):
    table = np.random.default_rng(seed).normal(size=(len(VOCABULARY), dimension_count)).astype(np.float32)
    for first, second in SYNONYMS:
        table[[VOCABULARY.index(first), VOCABULARY.index(second)]] = 4 * table[VOCABULARY.index(first)]
    return table


def create_tiny_model(directory, seed=0, dimension_count=64):
    """Write a model to `directory` whose network is a lookup table in which synonyms have equal rows."""
    directory.mkdir(parents=True, exist_ok=True)
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {token: number for number, token in enumerate(VOCABULARY)},
        },
    }
    (directory / "tokenizer.json").write_text(json.dumps(tokenizer))
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["last_hidden_state"])],
        "tiny",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["batch", "tokens"])],
        [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, ["batch", "tokens", dimension_count])],
        [numpy_helper.from_array(create_token_table(seed, dimension_count), "table")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    onnx.save(model, directory / "model.onnx")
    return directory


def create_bert_weights(width=32, layer_count=2, position_count=24):
    """Return random weights with the names and shapes of a BERT encoder."""
    generator = np.random.default_rng(0)
    shapes = {
        "embeddings.word_embeddings.weight": (len(VOCABULARY), width),
        "embeddings.position_embeddings.weight": (position_count, width),
        "embeddings.token_type_embeddings.weight": (2, width),
    }
    weights = {name: generator.normal(size=shape) for name, shape in shapes.items()}
    norms = ["embeddings"]
    for layer in (f"encoder.layer.{index}" for index in range(layer_count)):
        norms += [f"{layer}.attention.output", f"{layer}.output"]
        square = ("attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense")
        linears = dict.fromkeys(square, (width, width))
        linears |= {"intermediate.dense": (2 * width, width), "output.dense": (width, 2 * width)}
        for name, shape in linears.items():
            weights[f"{layer}.{name}.weight"] = generator.normal(size=shape) / np.sqrt(shape[1])
            weights[f"{layer}.{name}.bias"] = generator.normal(0, 0.1, shape[0])
    for name in norms:
        weights[f"{name}.LayerNorm.weight"] = generator.normal(1, 0.2, width)
        weights[f"{name}.LayerNorm.bias"] = generator.normal(0, 0.1, width)
    return {name: array.astype(np.float32) for name, array in weights.items()}


def create_safetensors_model(directory, name_prefix="", dtype=np.float32, **architecture):
    """Write a model with `create_bert_weights` to `directory`. `architecture` overrides keys of its config.json."""
    (create_tiny_model(directory) / "model.onnx").unlink()
    weights = {name_prefix + name: array.astype(dtype) for name, array in create_bert_weights().items()}
    save_file(weights, directory / "model.safetensors")
    defaults = {"model_type": "bert", "hidden_act": "gelu", "hidden_size": 32, "num_hidden_layers": 2}
    defaults |= {"num_attention_heads": 4, "max_position_embeddings": 24, "pad_token_id": 1}
    (directory / "config.json").write_text(json.dumps(defaults | architecture))
    return directory


@dataclass
class MockHub:
    """Serves the model `name`: a directory for each commit in `commits`, of which the last is the main branch.

    With `uses_xet`, networks are served by the Xet protocol. `fault` is "stall" or an HTTP status for their content.
    """

    name: str
    commits: dict
    uses_xet: bool = False
    fault: str | int | None = None
    url: str = ""
    requests: list = field(default_factory=list)
    is_stalled: threading.Event = field(default_factory=threading.Event)
    is_closing: threading.Event = field(default_factory=threading.Event)
    xet_contents: dict = field(default_factory=dict)

    def build_response(self, method, path):
        """Return the status, the headers and the body."""
        self.requests.append((method, path))
        if path == "/xet-token":
            expiration = str(int(time.time()) + 3600)
            return (
                200,
                {"X-Xet-Cas-Url": self.url, "X-Xet-Access-Token": "a", "X-Xet-Token-Expiration": expiration},
                b"",
            )
        if "/v1/reconstructions/" in path:
            return self._inject_fault() or (200, {}, self._build_reconstruction(path.rpartition("/")[2]))
        if path.startswith("/xorbs/"):
            return 206, {}, b"".join(self._split_chunks(path.rpartition("/")[2]))
        repository, separator, suffix = path.removeprefix("/").partition("/resolve/")
        revision, _, file_name = suffix.partition("/")
        commit = list(self.commits)[-1] if revision == "main" else revision
        if repository != self.name or commit not in self.commits:
            code = "RevisionNotFound" if repository == self.name else "RepoNotFound"
            return 404, {"X-Error-Code": code} if separator else {}, b""
        if not (file_path := self.commits[commit] / file_name).is_file():
            return 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit}, b""
        content = file_path.read_bytes()
        digest = hashlib.sha256(content).hexdigest()
        headers, is_network = {"X-Repo-Commit": commit, "ETag": digest}, file_name.startswith("model.")
        if is_network and self.uses_xet:
            self.xet_contents[digest] = content
            headers |= {"X-Xet-Hash": digest, "X-Xet-Refresh-Route": f"{self.url}/xet-token"}
        return (is_network and method == "GET" and self._inject_fault()) or (200, headers, content)

    def _inject_fault(self):
        if self.fault == "stall":
            self.is_stalled.set()
            self.is_closing.wait()
            return 404, {}, b""
        return self.fault and (self.fault, {}, b"")

    def _split_chunks(self, digest):
        """Each chunk's header has its stored size, the compression scheme 0, and its original size."""
        content = self.xet_contents[digest]
        chunks = [content[start : start + 65536] for start in range(0, len(content), 65536)]
        return [2 * (b"\0" + len(chunk).to_bytes(3, "little")) + chunk for chunk in chunks]

    def _build_reconstruction(self, digest):
        chunks = self._split_chunks(digest)
        term = {"hash": digest, "range": {"start": 0, "end": len(chunks)}}
        source = {"url": f"{self.url}/xorbs/{digest}", "url_range": {"start": 0, "end": sum(map(len, chunks)) - 1}}
        terms = [term | {"unpacked_length": len(self.xet_contents[digest])}]
        return json.dumps(
            {"offset_into_first_range": 0, "terms": terms, "fetch_info": {digest: [term | source]}}
        ).encode()


@contextmanager
def serve_hub(hub):
    """Serve the `MockHub` on the loopback interface, and set its `url`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = hub.build_response(self.command, self.path)
            with suppress(ConnectionError):  # A cancelled client has disconnected.
                self.send_response(status)
                for name, value in (headers | {"Content-Length": str(len(body))}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body if self.command == "GET" else b"")

        def do_HEAD(self):
            self.do_GET()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads, hub.url = False, f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield hub
        finally:
            hub.is_closing.set()
            server.shutdown()
            thread.join()
