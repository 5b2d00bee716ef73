"""Large-margin nearest neighbours (Weinberger and Saul, 2009).

The loss is (1 − μ) Σ d(i,j) + μ Σ [1 + d(i,j) − d(i,l)]₊ over each story's k target neighbours j and its k nearest
impostors l, where d is the squared distance after a linear map. Counting only the nearest impostors, as mlpack does,
stops the second term from dominating. They are selected from a candidate list, which bounds memory and is recomputed
between rounds of L-BFGS.
"""

import numpy as np

from nedviewer.learning.knn import KnnSearcher, find_top_k
from nedviewer.learning.matrices import SparseMatrix, compute_entry_rows, compute_squared_norms
from nedviewer.support.arrays import Floats, Ints
from nedviewer.support.jit import kernel
from nedviewer.support.progress import Progress

TARGET_COUNT = 3
PUSH_WEIGHT = 0.5  # μ
CANDIDATE_COUNT = 50
ROUND_ITERATIONS = (5, 10, 15, 20)  # Early rounds are short, since the map changes fastest then.


def find_nearest_by_class(
    points: Floats, membership: SparseMatrix, k: int, progress: Progress, *, same_class: bool
) -> Ints:
    """Return the indices of the `k` nearest `points` to each, with shape (point count, k), padded with -1.

    Neighbours share a class in `membership` if `same_class`, and otherwise share none. `progress` can cancel.
    """
    neighbours = np.empty((len(points), k), np.int32)
    by_class = membership.T.tocsr()
    for block, closeness in KnnSearcher(points, euclidean=True).iter_closeness(points):
        progress.raise_if_cancelled()
        shared = membership[block] @ by_class
        same_class_pairs = (compute_entry_rows(shared), shared.indices)
        if same_class:
            masked = np.full_like(closeness, -np.inf)
            masked[same_class_pairs] = closeness[same_class_pairs]
            closeness = masked
        else:
            closeness[same_class_pairs] = -np.inf
        np.fill_diagonal(closeness[:, block], -np.inf)
        neighbours[block] = find_top_k(closeness, k)[0]
    return neighbours


def compute_loss_and_gradient(
    linear_map: Floats, points: Floats, targets: Ints, candidates: Ints
) -> tuple[float, Floats]:
    """Return the loss of `points` under `linear_map`, and its gradient with respect to `linear_map`.

    `targets` and `candidates` have a row of neighbour indices for each point.
    """
    mapped = points @ linear_map
    gradients = np.zeros_like(mapped)
    loss = _accumulate_gradient(mapped, compute_squared_norms(mapped), targets, candidates, gradients)
    return loss, points.T @ gradients


def fit_lmnn(points: Floats, membership: SparseMatrix, progress: Progress) -> Floats:
    """Return the (d, d) LMNN map for `points` (story count, d) and their `membership`, reporting to `progress`."""
    from scipy.optimize import minimize

    dimension_count = points.shape[1]
    targets = find_nearest_by_class(points, membership, TARGET_COUNT, progress, same_class=True)
    linear_map = np.eye(dimension_count, dtype=np.float32)
    iteration_count = 0

    def compute_objective(flat: Floats, candidates: Ints) -> tuple[float, Floats]:
        candidate_map = flat.reshape(dimension_count, dimension_count).astype(np.float32)
        loss, gradient = compute_loss_and_gradient(candidate_map, points, targets, candidates)
        return loss / len(points), gradient.ravel().astype(np.float64) / len(points)

    def report_iteration(_: Floats) -> None:
        nonlocal iteration_count
        iteration_count += 1
        progress.report(iteration_count / sum(ROUND_ITERATIONS))

    for max_iterations in ROUND_ITERATIONS:
        candidates = find_nearest_by_class(points @ linear_map, membership, CANDIDATE_COUNT, progress, same_class=False)
        result = minimize(
            compute_objective,
            linear_map.ravel().astype(np.float64),
            args=(candidates,),
            method="L-BFGS-B",
            jac=True,
            callback=report_iteration,
            options={"maxiter": max_iterations},
        )
        linear_map = result.x.reshape(dimension_count, dimension_count).astype(np.float32)
    return linear_map


@kernel
def _accumulate_gradient(
    mapped: Floats, squared_norms: Floats, targets: Ints, candidates: Ints, gradients: Floats
) -> float:
    """Return the loss, and add its gradient with respect to `mapped` to `gradients`."""
    k = targets.shape[1]
    # Slots 0 to k - 1 hold a story's targets, and the rest its nearest impostors in ascending distance.
    others, distances, coefficients = np.empty(2 * k, np.int32), np.empty(2 * k), np.empty(2 * k, mapped.dtype)
    loss = 0.0
    for story_index in range(len(mapped)):
        point, gradient = mapped[story_index], gradients[story_index]
        for slot in range(2 * k):
            distances[slot], coefficients[slot] = np.inf, 0
        for entry in range(k + candidates.shape[1]):
            other = targets[story_index, entry] if entry < k else candidates[story_index, entry - k]
            distance = squared_norms[story_index] + squared_norms[other] - 2 * np.dot(point, mapped[other])
            slot = min(entry, 2 * k - 1)
            if other >= 0 and distance < distances[slot]:
                while slot > k and distance < distances[slot - 1]:
                    others[slot], distances[slot] = others[slot - 1], distances[slot - 1]
                    slot -= 1
                others[slot], distances[slot] = other, distance
        for target in range(k):
            if targets[story_index, target] < 0:
                break
            loss += (1 - PUSH_WEIGHT) * distances[target]
            coefficients[target] += 1 - PUSH_WEIGHT
            for impostor in range(k, 2 * k):
                violation = 1 + distances[target] - distances[impostor]
                if violation > 0:
                    loss += PUSH_WEIGHT * violation
                    coefficients[target] += PUSH_WEIGHT
                    coefficients[impostor] -= PUSH_WEIGHT
        for slot in range(2 * k):
            if coefficients[slot] != 0:
                other_point, other_gradient, coefficient = (
                    mapped[others[slot]],
                    gradients[others[slot]],
                    coefficients[slot] + coefficients[slot],
                )
                for axis in range(len(point)):
                    delta = coefficient * (point[axis] - other_point[axis])
                    gradient[axis] += delta
                    other_gradient[axis] -= delta
    return loss
