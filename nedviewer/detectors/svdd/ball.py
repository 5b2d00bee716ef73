"""An SVDD ball at one position in the stream, and the novelty of stories against it."""

from dataclasses import dataclass

import numpy as np

from nedviewer.detectors.search.inverted_index import InvertedIndex
from nedviewer.detectors.svdd.kernel_matrix import GramMatrix, build_kernel_table, compute_kernel, compute_sparse_row
from nedviewer.support.arrays import Floats, Ints, Mask
from nedviewer.support.jit import kernel
from nedviewer.text.sparse_rows import SparseRows


@dataclass(frozen=True, eq=False)
class Ball:
    """One solution of the SVDD problem. `gamma` is 0 for the linear kernel."""

    member_indices: Ints
    """The stories that it is fitted to, ascending."""
    support_indices: Ints
    """Its support vectors, ascending."""
    weights: Floats
    """For each support vector, from 0 to 1 and proportional to α."""
    level: float
    """The support of a story on the surface. It exceeds 1 only if a soft margin leaves stories outside."""
    gamma: float

    @property
    def alphas(self) -> Floats:
        return self.weights / self.weights.sum()

    @property
    def rho(self) -> float:
        """Σ α k at the surface, which under a hard margin is 1 − R². An empty ball counts as a point."""
        return self.level / float(self.weights.sum() or self.level)

    @property
    def is_bounded(self) -> Mask:
        """A mask of the support vectors at a soft margin's upper bound, which may be outside the ball."""
        return np.logical_and(self.weights == 1, self.level > 1)

    def compute_contributions(self, cosines: Floats) -> Floats:
        """Return each support vector's reduction of a story's novelty, given their `cosines` (support vectors,)."""
        return self.weights * compute_kernel(cosines, self.gamma) / self.level


@kernel
def find_closest_ball(cluster_ids: Ints, story_indices: Ints, contributions: Floats) -> tuple[int, float]:
    """Return the cluster with the largest sum of `contributions`, and that sum; -1 and 0 if none is positive.

    `contributions` is parallel to `story_indices`. `cluster_ids` has shape (stories,).
    """
    first = last = len(cluster_ids) - 1
    for story_index in story_indices:
        first = min(first, cluster_ids[story_index])
    supports = np.zeros(last + 1 - first)
    for entry in range(len(story_indices)):
        supports[cluster_ids[story_indices[entry]] - first] += contributions[entry]
    closest, best_support = -1, 0.0
    for story_index in story_indices:
        if supports[cluster_ids[story_index] - first] > best_support:
            closest, best_support = cluster_ids[story_index], supports[cluster_ids[story_index] - first]
    return closest, best_support


def compute_ball_novelty(ball: Ball, rows: SparseRows, story_indices: Ints) -> Floats:
    """Return the relative novelty of `story_indices` of `rows` against `ball`, in the same shape.

    It builds a separate index, so it is safe while the run is scoring.
    """
    selected_rows, support_count = (
        _take_rows(rows, np.concatenate([ball.support_indices, story_indices])),
        len(ball.support_indices),
    )
    window, no_cluster_ids, sums = (
        np.array([0, support_count]),
        np.zeros(0, np.int32),
        np.zeros(support_count, np.float32),
    )
    gram = GramMatrix(
        InvertedIndex().update_postings(selected_rows), window, build_kernel_table(ball.gamma), no_cluster_ids, sums
    )
    return (
        1
        - _compute_supports(gram, ball.weights, np.arange(support_count, dtype=np.uint32), len(story_indices))
        / ball.level
    )


def _take_rows(rows: SparseRows, story_indices: Ints) -> SparseRows:
    starts, sizes = rows.offsets[story_indices], rows.offsets[story_indices + 1] - rows.offsets[story_indices]
    offsets = np.append(0, np.cumsum(sizes))
    entries = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes)
    return SparseRows(offsets, rows.terms[entries], rows.values[entries])


@kernel
def _compute_supports(gram: GramMatrix, weights: Floats, support_vectors: Ints, row_count: int) -> Floats:
    """Return the supports of the `row_count` rows that follow the support vectors in `gram`."""
    supports = np.empty(row_count)
    for row in range(row_count):
        indices, values = compute_sparse_row(gram, len(weights) + row, support_vectors)
        support = 0.0
        for entry in range(len(indices)):
            support += weights[indices[entry]] * values[entry]
        supports[row] = support
    return supports
