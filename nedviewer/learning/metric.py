"""Metric learning: a dimension reduction of the term space, followed by a learned linear map."""

from dataclasses import dataclass

import numpy as np

from nedviewer.learning.lmnn import fit_lmnn
from nedviewer.learning.matrices import SparseMatrix, normalize_rows
from nedviewer.learning.projections import fit_discriminant_axes, fit_lda, fit_principal_axes, fit_rca
from nedviewer.support.arrays import Floats, Ints
from nedviewer.support.progress import Progress

MAX_TERMS = 50_000
MAX_STORIES = 20_000
_SAMPLE_GROUP_SIZE = 8


@dataclass(frozen=True, eq=False)
class DimensionReduction:
    """`axes` has shape (len(`terms`), dimension count), and `centre` is the projected mean story."""

    terms: Ints
    axes: Floats
    centre: Floats

    def transform(self, weighted: SparseMatrix) -> Floats:
        """Project the `weighted` term rows to unit-length points, so that story length does not affect distances."""
        return normalize_rows(normalize_rows(weighted[:, self.terms]) @ self.axes - self.centre)


def fit_reduction(
    weighted: SparseMatrix, membership: SparseMatrix, dimension_count: int, progress: Progress, *, discriminant: bool
) -> DimensionReduction:
    """Fit a PCA with `dimension_count` axes to the `weighted` term rows, reporting to `progress`.

    If `discriminant`, fit one axis per class of `membership` instead, which preserves the LDA subspace.
    """
    story_indices = sample_stories(membership)
    weighted, membership = weighted[story_indices], membership[story_indices]
    frequency = np.bincount(weighted.indices, minlength=weighted.shape[1])
    # Terms with a document frequency of 1 add no similarity, and make up about half of a vocabulary.
    term_count = np.count_nonzero(frequency > 1) or len(frequency)
    terms = np.sort(np.argsort(-frequency, kind="stable")[: min(term_count, MAX_TERMS)])
    rows = normalize_rows(weighted[:, terms])
    if discriminant:
        mean, axes = fit_discriminant_axes(rows, membership[:, np.unique(membership.indices)], progress)
    else:
        mean, axes = fit_principal_axes(rows, dimension_count, progress)
    return DimensionReduction(terms, axes, mean @ axes)


def fit_linear_map(metric: str, points: Floats, membership: SparseMatrix, progress: Progress) -> Floats:
    """Return the "pca", "lda", "rca" or "lmnn" `metric` map for `points` and `membership`, reporting to `progress`."""
    story_indices = sample_stories(membership)
    points, membership = points[story_indices], membership[story_indices]
    match metric:
        case "lda":
            return fit_lda(points, membership)
        case "rca":
            return fit_rca(points, membership)
        case "lmnn":
            return fit_lmnn(points, membership, progress)
    return np.eye(points.shape[1], dtype=np.float32)


def sample_stories(membership: SparseMatrix) -> Ints:
    """Return at most `MAX_STORIES` row indices of `membership`, sampled in same-class groups."""
    story_count = membership.shape[0]
    rng = np.random.default_rng(0)
    by_class = np.lexsort((rng.random(story_count), membership.indices[membership.indptr[:-1]]))
    draws = rng.random(story_count)[np.arange(story_count) // _SAMPLE_GROUP_SIZE]
    return np.sort(by_class[np.argsort(draws, kind="stable")[:MAX_STORIES]])
