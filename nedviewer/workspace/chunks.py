"""Storage of arrays as content-addressed chunks."""

import math
from collections.abc import Callable, Iterable, Mapping
from itertools import batched
from typing import Any

import numpy as np

from nedviewer.support.arrays import Array
from nedviewer.workspace.database import WorkspaceDatabase, compute_digest

type Arrays = Mapping[str, Array]
type Manifest = dict[str, dict[str, Any]]
"""The dtype, shape and chunk digests of each array, by name."""

_CHUNK_BYTES = 2**18
_CHUNK_BATCH_SIZE = 8  # Chunks per transaction, which bounds how long a review commit waits.


class ChunkWriter:
    """Writes chunks to `database`, skipping those in `stored_digests`. Not thread-safe."""

    def __init__(self, database: WorkspaceDatabase, stored_digests: set[str]) -> None:
        self._database = database
        self._stored_digests = stored_digests

    def store_arrays(self, arrays: Arrays, raise_if_cancelled: Callable[[], None]) -> Manifest:
        """Store `arrays` and return their manifest. `raise_if_cancelled` is called before each chunk."""
        manifest: Manifest = {}
        pending: dict[str, bytes] = {}
        for name, array in arrays.items():
            raw = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
            digests = []
            for start in range(0, len(raw), _CHUNK_BYTES):
                raise_if_cancelled()
                chunk = raw[start : start + _CHUNK_BYTES].tobytes()
                digests.append(compute_digest(chunk))
                if digests[-1] not in self._stored_digests:
                    pending[digests[-1]] = chunk
                if len(pending) == _CHUNK_BATCH_SIZE:
                    self._flush_chunks(pending)
            manifest[name] = {"type": array.dtype.str, "shape": list(array.shape), "pieces": digests}
        if pending:
            self._flush_chunks(pending)
        return manifest

    def delete_unreferenced(self, manifests: Iterable[Manifest]) -> None:
        """Delete the stored chunks that none of `manifests` references."""
        for batch in batched(self._stored_digests - _collect_digests(manifests), _CHUNK_BATCH_SIZE, strict=False):
            self._database.delete_chunks(batch)
            self._stored_digests.difference_update(batch)

    def _flush_chunks(self, pending: dict[str, bytes]) -> None:
        self._database.insert_chunks(pending)
        self._stored_digests.update(pending)
        pending.clear()


def estimate_max_bytes(manifests: Iterable[Manifest]) -> int:
    """Return an upper bound on the memory needed to load `manifests`. It can far exceed the file size."""
    entries = [entry for manifest in manifests for entry in manifest.values() if entry["pieces"]]
    # `load_arrays` stops at the first array that is larger than its shape, so a last chunk counts at its stated size.
    return sum(
        _CHUNK_BYTES * (len(entry["pieces"]) - 1)
        + min(_CHUNK_BYTES, np.dtype(entry["type"]).itemsize * math.prod(map(_parse_length, entry["shape"])))
        for entry in entries
    )


def _parse_length(length: int) -> int:
    if length < 0:
        raise ValueError(f"an array has the length {length}; expected at least 0")
    return int(length)


def load_arrays(database: WorkspaceDatabase, manifest: Manifest, raise_if_cancelled: Callable[[], None]) -> Arrays:
    """Return the arrays of `manifest` from `database`. `raise_if_cancelled` is called before each chunk."""
    arrays = {}
    for name, entry in manifest.items():
        if np.dtype(entry["type"]).kind not in "biuf":
            raise ValueError(f"the array {name!r} has type {entry['type']!r}; expected a numeric type")
        raw = np.empty(_CHUNK_BYTES * len(entry["pieces"]), np.uint8)
        size = 0
        for digest in entry["pieces"]:
            raise_if_cancelled()
            chunk = np.frombuffer(database.read_chunk(digest), np.uint8)
            raw[size : size + len(chunk)] = chunk
            size += len(chunk)
        raw.resize(size, refcheck=False)
        arrays[name] = raw.view(entry["type"]).reshape(entry["shape"])
    return arrays


def _collect_digests(manifests: Iterable[Manifest]) -> set[str]:
    return {digest for manifest in manifests for entry in manifest.values() for digest in entry["pieces"]}
