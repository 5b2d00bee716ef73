"""The solver's compiled loop: add a story, evict expired ones, and restore optimality.

It returns when it needs a free slot or log capacity, and resumes from the same point on the next call. So neither the
batch size nor the log's capacity changes a result.
"""

from typing import NamedTuple

import numpy as np

from nedviewer.detectors.svdd import weight_log, working_set
from nedviewer.detectors.svdd.kernel_matrix import GramMatrix, RowCache, store_column
from nedviewer.detectors.svdd.weight_log import WeightLog
from nedviewer.detectors.svdd.working_set import WEIGHT_STEPS, WorkingSet
from nedviewer.support.arrays import Floats, Ints, Mask
from nedviewer.support.jit import inlined_kernel, kernel

TOLERANCE = 0.001
"""The largest violation of any story's optimality condition, on the novelty scale."""
_STEP_TOLERANCE = 0.98 * TOLERANCE  # The remainder is a margin for rounding error.
_SUM_TOLERANCE = 1e-4
_MAX_LEVEL_ITERATIONS = 200

COUNTERS_DTYPE = np.dtype([("nu", float), ("level", float), ("members", int), ("slots", int), ("unsettled", bool)])
DONE, NEEDS_SLOTS, NEEDS_LOG_CAPACITY = range(3)
HISTORY_COLUMN_COUNT = 5
LOG_START, LOG_STOP, LEVEL, SUPPORT_VECTORS, RHO = range(HISTORY_COLUMN_COUNT)


class SupportBounds(NamedTuple):
    """Arrays of shape (stories,)."""

    supports: Floats
    """A lower bound on each support."""
    is_inactive: Mask
    """Whether the story is excluded from the working set, because its bound proves it to be inside."""


@kernel
def advance_solver(
    gram: GramMatrix,
    slots: WorkingSet,
    cache: RowCache,
    bounds: SupportBounds,
    log: WeightLog,
    counters: np.void,
    start: int,
    window_starts: Ints,
    novelty: Floats,
    history: Floats,
) -> int:
    """Process the stories from `start`, and return DONE, NEEDS_SLOTS or NEEDS_LOG_CAPACITY.

    `gram`, `slots`, `cache`, `bounds`, `log` and `counters` are the solver's state, updated in place. `window_starts`
    (stories, 2) holds each story's window start at its arrival and immediately after. `novelty` (stories,) and
    `history` (stories, HISTORY_COLUMN_COUNT) receive its score and the ball that it is scored against.
    """
    while True:
        status, story_index = _restore_optimality(gram, slots, cache, bounds, log, counters), gram.window[1]
        row = story_index - start
        if status != DONE or row == len(novelty):
            return status
        if gram.window[0] < window_starts[row, 0]:
            history_start = window_starts[row, 0]
        elif counters["slots"] == len(slots.story_indices):
            return NEEDS_SLOTS
        else:
            support_count, weight_sum = working_set.summarise_weights(slots)
            history[row, LOG_START], history[row, LOG_STOP] = log.span
            history[row, LEVEL], history[row, SUPPORT_VECTORS] = counters["level"], support_count
            history[row, RHO] = counters["level"] / weight_sum if support_count else 1.0
            novelty[row], history_start = (
                _add_story(gram, slots, cache, bounds, counters, story_index),
                window_starts[row, 1],
            )
        _evict_stories(gram, slots, cache, counters, history_start)


@inlined_kernel
def _add_story(
    gram: GramMatrix, slots: WorkingSet, cache: RowCache, bounds: SupportBounds, counters: np.void, story_index: int
) -> float:
    """Add `story_index`, and return its novelty against the ball, or the closest ball, before the addition."""
    gram.window[1] = story_index + 1
    if gram.postings.offsets[story_index] == gram.postings.offsets[story_index + 1]:
        return 1.0
    counters["members"] += 1
    counters["unsettled"] |= counters["nu"] > 0
    max_support = (
        working_set.compute_max_support(gram, slots, counters["slots"], story_index) if len(gram.cluster_ids) else 0.0
    )
    novelty = _insert_story(gram, slots, cache, bounds, counters, story_index)
    return 1 - max_support if len(gram.cluster_ids) else novelty


@inlined_kernel
def _evict_stories(gram: GramMatrix, slots: WorkingSet, cache: RowCache, counters: np.void, history_start: int) -> None:
    if history_start <= gram.window[0]:
        return
    for story_index in range(gram.window[0], history_start):
        counters["members"] -= gram.postings.offsets[story_index] < gram.postings.offsets[story_index + 1]
    counters["unsettled"] |= counters["nu"] > 0
    gram.window[0] = history_start
    for slot in range(counters["slots"]):
        if slots.story_indices[slot] < history_start:
            slots.slack[slot] = np.inf
            if slots.weights[slot] > 0:
                working_set.add_uncached_row(gram, slots, counters["slots"], cache, slot, -slots.weights[slot])
                slots.weights[slot] = 0
                counters["unsettled"] = True


@inlined_kernel
def _restore_optimality(
    gram: GramMatrix, slots: WorkingSet, cache: RowCache, bounds: SupportBounds, log: WeightLog, counters: np.void
) -> int:
    """Solve until every story in the window is within the tolerance, and return a status."""
    while counters["unsettled"]:
        if len(log.data) < weight_log.compute_required_capacity(log, len(slots.story_indices)):
            return NEEDS_LOG_CAPACITY
        _solve_working_set(gram, slots, cache, counters)
        story_indices, steps = working_set.collect_changes(gram, slots, bounds.supports)
        weight_log.write_deltas(log, story_indices, steps)
        if weight_log.restart_if_due(log, working_set.summarise_weights(slots)[0]):
            story_indices, steps = working_set.get_weight_steps(slots)
            weight_log.write_deltas(log, story_indices, steps)
        counters["unsettled"] = False
        story_index = _find_unproven_story(bounds, np.float32(counters["level"]), gram.window[0], gram.window[1])
        while story_index < gram.window[1]:
            if counters["slots"] == len(slots.story_indices):
                counters["unsettled"] = True
                return NEEDS_SLOTS
            _insert_story(gram, slots, cache, bounds, counters, story_index)
            story_index = _find_unproven_story(bounds, np.float32(counters["level"]), story_index + 1, gram.window[1])
    return DONE


@inlined_kernel
def _find_unproven_story(bounds: SupportBounds, level: float, start: int, stop: int) -> int:
    """Return the first inactive story from `start` whose bound is below `level`, or `stop`."""
    supports, is_inactive = bounds
    for first in range(start, stop, 256):
        last, has_match = min(first + 256, stop), np.int32(0)
        for index in range(np.uint64(first), np.uint64(last)):  # Branch-free, so that it vectorises.
            has_match |= np.int32((supports[index] < level) & is_inactive[index])
        for story_index in range(first, last if has_match else first):
            if supports[story_index] < level and is_inactive[story_index]:
                return story_index
    return stop


@inlined_kernel
def _insert_story(
    gram: GramMatrix, slots: WorkingSet, cache: RowCache, bounds: SupportBounds, counters: np.void, story_index: int
) -> float:
    """Return the novelty of `story_index`, and add it to the working set unless its bound proves it inside."""
    slot, level = counters["slots"], counters["level"]
    support, bounds.supports[story_index], indices, values = working_set.compute_support(gram, slots, slot, story_index)
    bounds.is_inactive[story_index] = bounds.supports[story_index] >= np.float32(level)
    if not bounds.is_inactive[story_index]:
        store_column(cache, slot, indices, values)
        slots.story_indices[slot], slots.slack[slot] = story_index, support - level
        counters["slots"] += 1
    novelty: float = 1 - support / level
    counters["unsettled"] |= novelty > _STEP_TOLERANCE
    return novelty


@inlined_kernel
def _solve_working_set(gram: GramMatrix, slots: WorkingSet, cache: RowCache, counters: np.void) -> None:
    """Solve within the working set. Under a soft margin, search for the level at which Σu = νN."""
    target, tolerance, step = counters["nu"] * counters["members"], _STEP_TOLERANCE, 0.0
    for iteration in range(_MAX_LEVEL_ITERATIONS):
        level = counters["level"]
        working_set.run_coordinate_descent(
            gram, slots, counters["slots"], cache, max(tolerance * level, 1 / WEIGHT_STEPS)
        )
        if not counters["nu"] or iteration == _MAX_LEVEL_ITERATIONS - 1:
            return
        shortfall = target - working_set.summarise_weights(slots)[1]
        if abs(shortfall) <= _SUM_TOLERANCE * target or (shortfall < 0 and level == 1):
            return
        if not step:
            step = level * shortfall / max(target, 1)
        elif step * shortfall > 0:
            step *= 1.5
        else:
            # The overshoot may come from weight steps as large as the tolerance, so tighten that too.
            step, tolerance = -0.4 * step, 0.7 * tolerance
        counters["level"] = max(level + step, 1.0)
        level_change = np.float32(counters["level"] - level)
        for slot in range(len(slots.slack)):
            slots.slack[slot] -= level_change
