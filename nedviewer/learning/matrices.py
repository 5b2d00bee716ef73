"""Operations on sparse and dense matrices that have a row per story."""

from typing import Any

import numpy as np
from scipy import sparse

from nedviewer.stream.labels import Labels
from nedviewer.support.arrays import Floats, Ints

type SparseMatrix = Any  # scipy.sparse.csr_array, which is untyped.
type Matrix = Any  # A `SparseMatrix`, or a dense array.


def build_membership(labels: Labels) -> SparseMatrix:
    """Return the indicator matrix of `labels`, with shape (story count, class count)."""
    ones = np.ones(len(labels.codes), np.float32)
    shape = (len(labels), len(labels.names))
    return sparse.csr_array((ones, labels.codes, labels.offsets), shape=shape).sorted_indices()


def replace_values(matrix: SparseMatrix, values: Floats) -> SparseMatrix:
    """Return a matrix with the sparsity pattern of `matrix` and the data `values`, of shape (nnz,)."""
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def compute_entry_rows(matrix: SparseMatrix) -> Ints:
    """Return the row index of each stored entry of `matrix`."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def compute_squared_norms(rows: Matrix) -> Floats:
    """Return the squared L2 norm of each of `rows`."""
    squares = replace_values(rows, rows.data**2) if sparse.issparse(rows) else rows**2
    return squares.sum(axis=1)


def normalize_rows(rows: Matrix) -> Matrix:
    """Return `rows` scaled to unit L2 norm. Zero rows are unchanged."""
    # Detection with a model calls this, and importing sklearn.preprocessing would slow its start-up.
    norms = np.sqrt(compute_squared_norms(rows))
    norms[norms == 0] = 1
    if sparse.issparse(rows):
        return replace_values(rows, rows.data / np.repeat(norms, np.diff(rows.indptr)))
    return rows / norms[:, None]


def compute_class_means(rows: Matrix, membership: SparseMatrix) -> Matrix:
    """Return the mean of `rows` for each class of `membership`, or zeros for an empty class."""
    fractions = membership.data / membership.sum(axis=0)[membership.indices]
    return replace_values(membership, fractions).T.tocsr() @ rows
