"""Embeddings centred on the stream's running mean, and exact nearest-neighbour search over them."""

from typing import NamedTuple

import numpy as np

from nedviewer.support.arrays import AppendOnlyArray, Array, Floats, Ints
from nedviewer.support.concurrency import map_parallel, split_range
from nedviewer.support.jit import kernel
from nedviewer.text.embeddings.encoder import quantize_vectors

_PRIOR_STORY_COUNT = 20  # Pseudo-count that shrinks the mean towards zero early in the stream.
_BLOCK_SIZE = 4096
_MIN_CHUNK_SIZE = 16


class QuantizedVectors(NamedTuple):
    """Quantised vectors with their inverse norms."""

    vectors: Array
    """int8, of shape (stories, dimensions)."""
    scales: Floats
    """The inverse norm of each row, or 0 for a zero row."""


class CentredEmbeddings:
    """Each embedding minus the mean of the earlier ones, which removes the subject that a stream has in common."""

    def __init__(self, embeddings: Array) -> None:
        dimension_count = embeddings.shape[1]
        self._embeddings, self._vectors = (
            AppendOnlyArray(np.int8, dimension_count),
            AppendOnlyArray(np.int8, dimension_count),
        )
        self._scales = AppendOnlyArray(np.float64)
        self._sums: list[Floats] = [np.zeros(dimension_count)]
        """Prefix sums of the unit embeddings at each multiple of `_BLOCK_SIZE`, followed by the total."""
        self.extend(embeddings)

    @property
    def embeddings(self) -> Array:
        return self._embeddings.view

    def extend(self, embeddings: Array) -> None:
        """Append `embeddings`, int8 of shape (stories, dimensions)."""
        while len(embeddings):
            previous_count = len(self._embeddings)
            chunk, embeddings = np.split(embeddings, [_BLOCK_SIZE - previous_count % _BLOCK_SIZE])
            if previous_count % _BLOCK_SIZE == 0:
                self._sums.append(self._sums[-1])
            (vectors, scales), self._sums[-1] = _centre_embeddings(chunk, previous_count, self._sums[-1])
            self._vectors.extend(vectors)
            self._scales.extend(scales)
            self._embeddings.extend(chunk)

    def get_range(self, start: int, stop: int) -> QuantizedVectors:
        """Return the centred vectors of stories `start` to `stop`."""
        return QuantizedVectors(self._vectors.view[start:stop], self._scales.view[start:stop])

    def centre_query(self, embedding: Array, story_index: int) -> QuantizedVectors:
        """Return `embedding` (1, dimensions), centred as if it were the story at `story_index`."""
        block, offset = divmod(story_index, _BLOCK_SIZE)
        rows = np.vstack([self.embeddings[story_index - offset : story_index], embedding])
        (vectors, scales), _ = _centre_embeddings(rows, story_index - offset, self._sums[block])
        return QuantizedVectors(vectors[-1:], scales[-1:])


def _centre_embeddings(embeddings: Array, previous_count: int, previous_sum: Floats) -> tuple[QuantizedVectors, Floats]:
    """Return `embeddings` centred, and `previous_sum`, of `previous_count` unit embeddings, with them added."""
    unit_vectors = embeddings * _compute_inverse_norms(embeddings)[:, np.newaxis]
    sums = np.cumsum(np.vstack([previous_sum, unit_vectors]), axis=0)
    means = sums[:-1] / (previous_count + np.arange(len(unit_vectors)) + _PRIOR_STORY_COUNT)[:, np.newaxis]
    vectors = quantize_vectors(np.where(unit_vectors.any(axis=1, keepdims=True), unit_vectors - means, 0))
    return QuantizedVectors(vectors, _compute_inverse_norms(vectors)), sums[-1].copy()


def _compute_inverse_norms(vectors: Array) -> Floats:
    squares = np.square(vectors, dtype=np.int32).sum(axis=1)
    return (squares > 0) / np.sqrt(np.maximum(squares, 1))


def find_nearest_embeddings(
    queries: QuantizedVectors, history: QuantizedVectors, first_index: int, history_starts: Ints, neighbour_count: int
) -> tuple[Ints, Floats]:
    """Return the nearest rows of `history` to each of `queries`, and their cosines: (queries, `neighbour_count`).

    Query i is story `first_index + i`, and its window starts at `history_starts[i]`. Each row is in descending order of
    cosine, padded with -1.
    """
    neighbours, cosines = (
        np.full((len(history_starts), neighbour_count), -1, np.int32),
        np.zeros((len(history_starts), neighbour_count)),
    )
    chunks = split_range(0, len(history_starts), _MIN_CHUNK_SIZE)
    map_parallel(
        lambda chunk: _search_rows(queries, history, first_index, history_starts, *chunk, neighbours, cosines), chunks
    )
    return neighbours, cosines


@kernel
def _compute_dot_product(queries: Array, row: int, history: Array, other_index: int) -> np.int32:
    total = np.int32(0)
    for i in range(queries.shape[1]):
        total = np.int32(total + np.int32(queries[row, i]) * np.int32(history[other_index, i]))
    return total


@kernel
def compute_candidate_cosines(queries: QuantizedVectors, history: QuantizedVectors, candidates: Ints) -> Floats:
    """Return the cosines of `queries` to the rows of `history` in `candidates` (queries, candidates); 0 for -1."""
    cosines = np.zeros(candidates.shape)
    for row in range(len(candidates)):
        for column in range(candidates.shape[1]):
            other_index = candidates[row, column]
            if other_index >= 0:
                product = _compute_dot_product(queries.vectors, row, history.vectors, other_index)
                cosines[row, column] = product * queries.scales[row] * history.scales[other_index]
    return cosines


@kernel
def _search_rows(
    queries: QuantizedVectors,
    history: QuantizedVectors,
    first_index: int,
    history_starts: Ints,
    start: int,
    stop: int,
    neighbours: Ints,
    cosines: Floats,
) -> None:
    (vectors, scales), (other_vectors, other_scales) = queries, history
    # The history is read once, while the queries stay in the CPU cache.
    for other_index in range(history_starts[start:stop].min(), first_index + stop - 1):
        for row in range(max(start, other_index + 1 - first_index), stop):
            if other_index < history_starts[row]:  # The starts decrease after a wrong date in the future.
                continue
            cosine = (
                _compute_dot_product(vectors, row, other_vectors, other_index) * scales[row] * other_scales[other_index]
            )
            rank = cosines.shape[1]
            while rank and cosine > cosines[row, rank - 1]:
                rank -= 1
                if rank + 1 < cosines.shape[1]:
                    neighbours[row, rank + 1], cosines[row, rank + 1] = neighbours[row, rank], cosines[row, rank]
            if rank < cosines.shape[1]:
                neighbours[row, rank], cosines[row, rank] = other_index, cosine
