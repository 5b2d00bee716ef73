"""The stories on or near the surface, whose support is tracked exactly, and coordinate descent on their weights."""

from typing import NamedTuple

import numpy as np

from nedviewer.detectors.svdd.ball import find_closest_ball
from nedviewer.detectors.svdd.kernel_matrix import (
    GramMatrix,
    RowCache,
    add_full_row,
    add_row,
    compute_sparse_row,
    create_row_cache,
    move_rows,
    store_row,
)
from nedviewer.support.arrays import Array, Floats, Ints, Mask
from nedviewer.support.jit import kernel

WEIGHT_STEPS = 1 << 13  # Weights are quantised far below the tolerance, so that they are logged compactly.
_THRESHOLD_DECAY = 0.4
_BLOCK_SIZE = 32
# A wider gap below each weight means fewer updates of the bounds, but a larger working set.
_FLOOR_GAP = 0.01
_FLOOR_FRACTION = 0.05


class WorkingSet(NamedTuple):
    """Arrays of shape (slots,). An unused slot has infinite slack, so no step selects it."""

    story_indices: Ints
    weights: Floats
    slack: Floats
    """Support minus level. It is near zero on the surface, so rounding error does not accumulate there."""
    floors: Floats
    """Lower bounds on the weights, rarely updated. The support bounds of inactive stories are computed from them."""
    logged_weights: Floats
    """The weights as last written to the weight log."""


def compact_slots(slots: WorkingSet, cache: RowCache, keep_mask: Mask) -> tuple[WorkingSet, RowCache]:
    """Return the `slots` in `keep_mask`, in stream order and followed by free ones, and a new row cache.

    `cache` is invalid afterwards.
    """
    retained = np.flatnonzero(keep_mask)
    retained = retained[np.argsort(slots.story_indices[retained])]
    capacity = (len(retained) * 9 // 8 // _BLOCK_SIZE + 2) * _BLOCK_SIZE
    new_slots = np.full(len(keep_mask), -1)
    new_slots[retained] = np.arange(len(retained))
    new_cache = create_row_cache(capacity)
    move_rows(cache, new_cache, retained[slots.weights[retained] > 0], new_slots)

    def move_column(column: Array) -> Array:
        fill_value = np.inf if column is slots.slack else 0
        return np.pad(column[retained], (0, capacity - len(retained)), constant_values=fill_value)

    return WorkingSet(*map(move_column, slots)), new_cache


@kernel
def compute_support(
    gram: GramMatrix, slots: WorkingSet, slot_count: int, story_index: int
) -> tuple[float, float, Ints, Floats]:
    """Return the support of `story_index`, its lower bound, and its sparse row of `gram`.

    The row's columns are the first `slot_count` of `slots`.
    """
    indices, values = compute_sparse_row(gram, story_index, slots.story_indices[:slot_count])
    support = bound = 0.0
    for entry in range(len(indices)):
        support += np.float64(slots.weights[indices[entry]]) * values[entry]
        bound += np.float64(slots.floors[indices[entry]]) * values[entry]
    return support, bound, indices, values


@kernel
def compute_max_support(gram: GramMatrix, slots: WorkingSet, slot_count: int, story_index: int) -> float:
    """Return the largest support of `story_index` from any one ball of `gram`, in the first `slot_count` `slots`."""
    ungrouped = GramMatrix(gram.postings, gram.window, gram.table, gram.cluster_ids[:0], gram.sums)
    indices, values = compute_sparse_row(ungrouped, story_index, slots.story_indices[:slot_count])
    for entry in range(len(indices)):
        values[entry] *= slots.weights[indices[entry]]
        indices[entry] = slots.story_indices[indices[entry]]
    return find_closest_ball(gram.cluster_ids, indices, values)[1]


@kernel
def summarise_weights(slots: WorkingSet) -> tuple[int, float]:
    """Return the number of support vectors in `slots`, and the sum of their weights."""
    support_count = steps = 0
    for slot in range(len(slots.weights)):
        support_count += slots.weights[slot] > 0
        steps += int(np.int32(slots.weights[slot] * np.float32(WEIGHT_STEPS)))
    return support_count, steps / WEIGHT_STEPS


@kernel
def get_weight_steps(slots: WorkingSet) -> tuple[Ints, Ints]:
    """Return the story indices of the support vectors in `slots`, and their weights in grid steps."""
    story_indices, steps = np.empty(len(slots.weights), np.int64), np.empty(len(slots.weights), np.int64)
    support_count = 0
    for slot in range(len(slots.weights)):
        story_indices[support_count], steps[support_count] = (
            slots.story_indices[slot],
            slots.weights[slot] * WEIGHT_STEPS,
        )
        support_count += slots.weights[slot] > 0
    return story_indices[:support_count], steps[:support_count]


@kernel
def add_uncached_row(
    gram: GramMatrix, slots: WorkingSet, slot_count: int, cache: RowCache, slot: int, factor: float
) -> None:
    """Compute the row of `slot` from `gram`, store it in `cache`, and add `factor` times it to the slack.

    The row's columns are the first `slot_count` of `slots`.
    """
    indices, values = compute_sparse_row(gram, np.int64(slots.story_indices[slot]), slots.story_indices[:slot_count])
    store_row(cache, slot, indices, values)
    for entry in range(len(indices)):
        slots.slack[indices[entry]] += factor * values[entry]


@kernel
def _is_violation(weight: float, slack: float, threshold: float) -> np.bool_:
    return ((slack < -threshold) & (weight < np.float32(1))) | ((slack > threshold) & (weight > 0))


@kernel
def run_coordinate_descent(
    gram: GramMatrix, slots: WorkingSet, slot_count: int, cache: RowCache, tolerance: float
) -> None:
    """Update one weight at a time until the first `slot_count` `slots` are optimal within `tolerance`.

    Rows come from `cache`, or else from `gram`. The violation threshold decays with each sweep, because fixing large
    violations first saves most of the small steps.
    """
    weights, slack = slots.weights, slots.slack
    threshold, min_threshold = np.float32(0.25), np.float32(tolerance)
    while True:
        threshold = max(np.float32(_THRESHOLD_DECAY) * threshold, min_threshold)
        has_moved = False
        for start in range(0, slot_count, _BLOCK_SIZE):
            violations = np.int32(0)
            for slot in range(np.uint64(start), np.uint64(start + _BLOCK_SIZE)):
                violations |= np.int32(_is_violation(weights[slot], slack[slot], threshold))
            if not violations:
                continue
            has_moved = True
            for index in range(start, start + _BLOCK_SIZE):
                if _is_violation(weights[index], slack[index], threshold):
                    steps = np.rint((weights[index] - slack[index]) * WEIGHT_STEPS)
                    change = np.float32(min(max(steps / WEIGHT_STEPS, 0.0), 1.0) - weights[index])
                    weights[index] += change
                    if cache.starts[index] >= 0:
                        add_row(cache, index, change, slack)
                    else:
                        add_uncached_row(gram, slots, slot_count, cache, index, change)
        if threshold == min_threshold and not has_moved:
            return


@kernel
def collect_changes(gram: GramMatrix, slots: WorkingSet, bounds: Floats) -> tuple[Ints, Ints]:
    """Return the stories of `slots` whose weights differ from the logged ones, and the differences in grid steps.

    It also updates the floors and, from the rows of `gram`, the support `bounds` (stories,).
    """
    weights, floors, logged_weights = slots.weights, slots.floors, slots.logged_weights
    changed, changed_count = np.empty(len(weights), np.uint32), np.uint64(0)
    for slot in range(len(weights)):
        changed[changed_count] = slot
        changed_count += np.uint64(weights[slot] != logged_weights[slot])
    story_indices, steps = np.empty(changed_count, np.int64), np.empty(changed_count, np.int64)
    for entry in range(len(story_indices)):
        slot = changed[entry]
        weight = weights[slot]
        story_indices[entry], steps[entry] = slots.story_indices[slot], (weight - logged_weights[slot]) * WEIGHT_STEPS
        logged_weights[slot] = weight
        gap = _FLOOR_GAP + _FLOOR_FRACTION * weight
        # In a mixture's small balls nearly every story is on the surface, so bounds would exclude none.
        if not len(gram.cluster_ids) and not weight - 2 * gap <= floors[slot] <= weight:
            floor = np.float32(max(weight - gap, 0.0))
            add_full_row(gram, story_indices[entry], np.float64(floor - floors[slot]), bounds)
            floors[slot] = floor
    return story_indices, steps
