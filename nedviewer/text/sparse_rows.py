"""Sparse rows, one for each story."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nedviewer.support.arrays import AppendOnlyArray, Array, Floats, Ints
from nedviewer.support.jit import kernel

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class SparseRows(NamedTuple):
    """CSR layout: row i has the entries `offsets[i]:offsets[i + 1]`, with ascending int32 terms and float32 values."""

    offsets: Ints
    terms: Ints
    values: Floats

    @property
    def row_count(self) -> int:
        return len(self.offsets) - 1

    def get_row(self, story_index: int) -> tuple[Ints, Floats]:
        """Return the terms and values of row `story_index`."""
        entries = slice(self.offsets[story_index], self.offsets[story_index + 1])
        return self.terms[entries], self.values[entries]

    def get_prefix(self, row_count: int) -> SparseRows:
        """Return a view of the first `row_count` rows."""
        stop = self.offsets[row_count]
        return SparseRows(self.offsets[: row_count + 1], self.terms[:stop], self.values[:stop])

    def find_non_empty_rows(self, start: int = 0) -> Ints:
        """Return the indices, from `start`, of the rows that have terms."""
        return start + np.flatnonzero(np.diff(self.offsets[start:]))

    def compute_dot_products(self, terms: Ints, values: Floats) -> Floats:
        """Return each row's dot product with the sparse vector of `terms` and `values`: shape (rows,)."""
        dense = np.zeros(int(terms.max(initial=-1)) + 2, np.float32)
        dense[terms] = values
        return _compute_dot_products(self.offsets, self.terms, self.values, dense)

    def find_best_candidates(
        self, story_indices: Ints, candidates: Ints, starts: Ints, stops: Ints
    ) -> tuple[Ints, Floats]:
        """Return, for each of `story_indices`, the candidate with the largest dot product, and that product.

        Each story's candidates are the range of `candidates` from its entry in `starts` to its entry in `stops`.
        With none, the results are -1 and 0.
        """
        dense = np.zeros(int(self.terms.max(initial=0)) + 2, np.float32)
        ranges = (array.astype(np.int64) for array in (story_indices, candidates, starts, stops))
        return _find_best_candidates(self.offsets, self.terms, self.values, dense, *ranges)

    def to_csr(self, column_count: int) -> csr_array:
        """Return a SciPy copy of shape (rows, `column_count`)."""
        from scipy.sparse import csr_array

        return csr_array((self.values, self.terms, self.offsets), shape=(self.row_count, column_count), copy=True)


class AppendOnlyRows:
    """Growable sparse rows. `rows` is an immutable snapshot that any thread may read."""

    def __init__(self) -> None:
        self._offsets, self._terms, self._values = (
            AppendOnlyArray(np.int64, initial=[0]),
            AppendOnlyArray(np.int32),
            AppendOnlyArray(np.float32),
        )
        self.rows = SparseRows(self._offsets.view, self._terms.view, self._values.view)

    def extend(self, batch: SparseRows) -> None:
        """Append the rows of `batch`."""
        self._offsets.extend(batch.offsets[1:] + len(self._terms))
        self._terms.extend(batch.terms)
        self._values.extend(batch.values)
        self.rows = SparseRows(self._offsets.view, self._terms.view, self._values.view)


@kernel
def _compute_dot_products(offsets: Ints, terms: Ints, values: Floats, dense: Array) -> Floats:
    products = np.empty(len(offsets) - 1)
    zero_index = len(dense) - 1
    for row in range(len(products)):
        total = 0.0
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            total += np.float64(values[entry]) * dense[np.uint64(min(terms[entry], zero_index))]
        products[row] = total
    return products


@kernel
def _find_best_candidates(
    offsets: Ints,
    terms: Ints,
    values: Floats,
    dense: Array,
    story_indices: Ints,
    candidates: Ints,
    starts: Ints,
    stops: Ints,
) -> tuple[Ints, Floats]:
    best, products = np.full(len(story_indices), -1), np.zeros(len(story_indices))
    for i, story_index in enumerate(story_indices):
        for entry in range(offsets[story_index], offsets[story_index + 1]):
            dense[terms[entry]] = values[entry]
        for other_index in candidates[starts[i] : stops[i]]:
            product = _compute_dot_products(offsets[other_index : other_index + 2], terms, values, dense)[0]
            if best[i] < 0 or product > products[i]:
                best[i], products[i] = other_index, product
        for entry in range(offsets[story_index], offsets[story_index + 1]):
            dense[terms[entry]] = 0
    return best, products
