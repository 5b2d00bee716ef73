"""Exact k-nearest-neighbour search, in blocks of queries to bound memory."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from nedviewer.learning.matrices import Matrix, compute_squared_norms
from nedviewer.support.arrays import Floats, Ints
from nedviewer.support.jit import kernel
from nedviewer.support.progress import Progress

_BLOCK_SIZE = 2**22


class KnnResult(NamedTuple):
    """Arrays of shape (query count, k), nearest first, padded with row -1 and similarity 0."""

    rows: Ints
    similarities: Floats

    def take_first(self, k: int) -> KnnResult:
        """Return a copy with only the `k` nearest neighbours of each query."""
        return KnnResult(self.rows[:, :k].copy(), self.similarities[:, :k].copy())


class KnnSearcher:
    """Searches `rows` by inner product or, if `euclidean`, by distance d with similarity 1 / (1 + d)."""

    def __init__(self, rows: Matrix, euclidean: bool = False) -> None:
        self._columns = rows.T.tocsr() if sparse.issparse(rows) else rows.T
        self._half_squared_norms = compute_squared_norms(rows) / 2 if euclidean else None

    def iter_closeness(self, queries: Matrix) -> Iterator[tuple[slice, Floats]]:
        """Yield slices of `queries`, each with a (block size, row count) array that increases with similarity."""
        query_count, row_count = queries.shape[0], self._columns.shape[1]
        block_height = max(1, _BLOCK_SIZE // row_count)
        for start in range(0, query_count, block_height):
            block = slice(start, min(start + block_height, query_count))
            query_block, columns = queries[block], self._columns
            if sparse.issparse(query_block):
                values = np.zeros((query_block.shape[0], row_count), np.float32)
                _add_products(*_get_csr_arrays(query_block), *_get_csr_arrays(columns), values)
            else:
                values = query_block @ columns
            if self._half_squared_norms is not None:
                values -= self._half_squared_norms
            yield block, values

    def find_nearest(self, queries: Matrix, k: int, progress: Progress) -> KnnResult:
        """Return the `k` nearest rows to each row of `queries`, reporting to `progress`.

        Under the inner product, a row with no positive similarity is not a neighbour.
        """
        query_count = queries.shape[0]
        rows, values = np.empty((query_count, k), np.int32), np.empty((query_count, k), np.float32)
        for block, closeness in self.iter_closeness(queries):
            rows[block], values[block] = find_top_k(closeness, k, 0 if self._half_squared_norms is None else -np.inf)
            progress.report(block.stop / query_count)
        if self._half_squared_norms is not None:
            values = 1 / (1 + np.sqrt(np.maximum(compute_squared_norms(queries)[:, None] - 2 * values, 0)))
        return KnnResult(rows, values)


def find_top_k(values: Floats, k: int, lower_bound: float = -np.inf) -> tuple[Ints, Floats]:
    """Return the column indices and values of the `k` largest `values` above `lower_bound` in each row.

    Ties go to the lower index. Unfilled entries have index -1.
    """
    indices = np.full((len(values), k), -1, np.int32)
    top_values = np.full((len(values), k), lower_bound, np.float32)
    _update_top_k(values, indices, top_values)
    return indices, top_values


def _get_csr_arrays(matrix: Matrix) -> tuple[Ints, Ints, Floats]:
    # Fixed dtypes, so that the kernel is compiled once.
    return (matrix.indptr.astype(np.int64, copy=False), matrix.indices.astype(np.int32, copy=False), matrix.data)


@kernel
def _add_products(
    offsets: Ints, terms: Ints, weights: Floats, starts: Ints, rows: Ints, row_weights: Floats, out: Floats
) -> None:
    for query in range(len(out)):
        products = out[query]
        for entry in range(offsets[query], offsets[query + 1]):
            weight = weights[entry]
            for posting in range(np.uint64(starts[terms[entry]]), np.uint64(starts[terms[entry] + 1])):
                products[np.uint32(rows[posting])] += weight * row_weights[posting]


@kernel
def _update_top_k(values: Floats, indices: Ints, top_values: Floats) -> None:
    last = top_values.shape[1] - 1
    for row in range(len(values)):
        min_value = top_values[row, last]
        for column in range(values.shape[1]):
            value = values[row, column]
            if value > min_value:
                rank = last
                while rank > 0 and top_values[row, rank - 1] < value:
                    top_values[row, rank] = top_values[row, rank - 1]
                    indices[row, rank] = indices[row, rank - 1]
                    rank -= 1
                top_values[row, rank] = value
                indices[row, rank] = column
                min_value = top_values[row, last]
