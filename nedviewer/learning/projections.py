"""PCA, RCA and LDA. A map is a matrix that right-multiplies rows."""

import numpy as np

from nedviewer.learning.matrices import SparseMatrix, compute_class_means, compute_entry_rows, compute_squared_norms
from nedviewer.support.arrays import Floats
from nedviewer.support.progress import Progress

_POWER_ITERATIONS = 4
_OVERSAMPLE_COUNT = 20
_MIN_VARIANCE = 1e-6
_RANK_TOLERANCE = 1e-12
_RIDGE_PENALTY = 1.0  # For rows of unit length.
_RIDGE_ITERATIONS = 30
_RESIDUAL_TOLERANCE = 1e-8


def fit_principal_axes(rows: SparseMatrix, dimension_count: int, progress: Progress) -> tuple[Floats, Floats]:
    """Return the mean of `rows`, and at most `dimension_count` principal axes as columns.

    It uses randomised subspace iteration. scikit-learn's cannot centre sparse rows, or report to `progress`.
    """
    mean = rows.mean(axis=0)
    width = min(dimension_count + _OVERSAMPLE_COUNT, *rows.shape)
    columns = rows.T.tocsr()
    axes = np.random.default_rng(0).standard_normal((rows.shape[1], width), np.float32)
    for iteration in range(_POWER_ITERATIONS + 1):
        progress.report(iteration / (_POWER_ITERATIONS + 1))
        basis = _orthonormalize_columns(rows @ axes - mean @ axes)
        axes = columns @ basis
        axes -= np.outer(mean, basis.sum(axis=0))
    variances, rotation = _compute_eigenpairs(axes.T @ axes)
    axis_count = min(dimension_count, max(1, np.count_nonzero(variances > _MIN_VARIANCE * variances[0])))
    scales = np.sqrt(np.maximum(variances[:axis_count], np.finfo(np.float32).tiny))
    return mean, axes @ (rotation[:, :axis_count] / scales).astype(np.float32)


def fit_discriminant_axes(rows: SparseMatrix, membership: SparseMatrix, progress: Progress) -> tuple[Floats, Floats]:
    """Return the mean of `rows`, and a column per class of `membership` that together span regularised LDA's axes.

    The columns are ridge regressions, solved by conjugate gradients without forming the term covariance. It reports to
    `progress`.
    """
    mean, columns = rows.mean(axis=0), rows.T.tocsr()
    residuals = columns @ (membership.toarray() - membership.mean(axis=0))
    axes, directions = np.zeros_like(residuals), residuals.copy()
    errors = compute_squared_norms(residuals.T)
    tiny = np.finfo(np.float32).tiny  # Avoids 0 / 0 for a class that has converged.
    for iteration in range(_RIDGE_ITERATIONS):
        progress.report(iteration / _RIDGE_ITERATIONS)
        products = columns @ (rows @ directions - mean @ directions) + _RIDGE_PENALTY * directions
        step_sizes = errors / np.maximum((directions * products).sum(axis=0), tiny)
        axes += step_sizes * directions
        residuals -= step_sizes * products
        errors, previous_errors = compute_squared_norms(residuals.T), errors
        if errors.max() < _RESIDUAL_TOLERANCE:
            break
        directions = residuals + errors / np.maximum(previous_errors, tiny) * directions
    return mean, axes


def fit_rca(points: Floats, membership: SparseMatrix) -> Floats:
    """Return the (d, d) map that whitens `points` (story count, d) by their covariance within `membership` classes.

    Ledoit-Wolf shrinkage keeps the covariance invertible when the classes are small.
    """
    from sklearn.covariance import ledoit_wolf

    has_class_peer = membership.sum(axis=0)[membership.indices] > 1
    if not has_class_peer.any():
        return np.eye(points.shape[1], dtype=np.float32)
    deviations = (
        points[compute_entry_rows(membership)[has_class_peer]]
        - compute_class_means(points, membership)[membership.indices[has_class_peer]]
    )
    variances, axes = _compute_eigenpairs(ledoit_wolf(deviations, assume_centered=True)[0])
    return (axes / np.sqrt(np.maximum(variances, _MIN_VARIANCE))).astype(np.float32)


def fit_lda(points: Floats, membership: SparseMatrix) -> Floats:
    """Return the RCA map of `points`, restricted to the directions in which the class means of `membership` differ."""
    whitening = fit_rca(points, membership)
    sizes = membership.sum(axis=0)
    means = compute_class_means(points, membership) @ whitening
    means -= np.average(means, axis=0, weights=sizes)
    _, axes = _compute_eigenpairs((means.T * sizes) @ means)
    return whitening @ axes[:, : np.count_nonzero(sizes) - 1].astype(np.float32)


def _orthonormalize_columns(columns: Floats) -> Floats:
    """Return an orthonormal basis of `columns`, padded with zeros. QR is slower, and holds the GIL."""
    columns = columns.astype(np.float64)
    eigenvalues, rotation = _compute_eigenpairs(columns.T @ columns)
    eigenvalues[eigenvalues <= _RANK_TOLERANCE * eigenvalues[0]] = np.inf
    return (columns @ (rotation / np.sqrt(eigenvalues))).astype(np.float32)


def _compute_eigenpairs(symmetric: Floats) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(symmetric.astype(np.float64))
    return values[::-1], vectors[:, ::-1]
