"""The kernel matrix, as a function of cosines, and a cache of its rows within the working set.

Cached rows are indexed by slot. A cached row is bitwise equal to a computed one, so caching never changes a result.
"""

from typing import NamedTuple

import numpy as np

from nedviewer.detectors.search.inverted_index import Postings, add_cosines
from nedviewer.support.arrays import Floats, Ints
from nedviewer.support.jit import kernel

_TABLE_STEPS = 1 << 14
MAX_CACHE_WORDS = 72_000_000  # In four-byte words. Rows that do not fit are recomputed at each use.
_MIN_DENSE_FRACTION = 0.2  # Above this fraction of non-zeros, a vectorised dense row is faster.
_DENSE = -1
_MOVE_BATCH_SIZE = 256


def compute_kernel(cosines: Floats, gamma: float) -> Floats:
    """Return the Gaussian kernel of unit vectors with `cosines`, scaled to [0, 1]. It is linear if `gamma` is 0."""
    cosines = np.minimum(cosines, 1, dtype=np.float64)
    return np.expm1(2 * gamma * cosines) / np.expm1(2 * gamma) if gamma else cosines


def build_kernel_table(gamma: float) -> Floats:
    """Return an interpolation table of the kernel for `gamma`, which is faster than exp. Empty if linear."""
    steps = np.arange(_TABLE_STEPS + 2 if gamma else 0) / _TABLE_STEPS
    return compute_kernel(steps, gamma).astype(np.float32)


class GramMatrix(NamedTuple):
    """The kernel matrix of the stories in the window, computed one row at a time."""

    postings: Postings
    window: Ints
    """The start and stop of the window."""
    table: Floats
    cluster_ids: Ints
    """The ball of each story, or empty if there is one ball. Entries between different balls are zero."""
    sums: Floats
    """A scratch buffer of shape (stories,), all zero between uses."""


@kernel
def _interpolate_kernel(table: Floats, cosine: float) -> float:
    position = np.minimum(cosine, np.float32(1)) * np.float32(_TABLE_STEPS)
    step = np.int32(position)
    below, above = table[np.uint32(step)], table[np.uint32(step + 1)]
    return below + (position - np.float32(step)) * (above - below)


@kernel
def compute_sparse_row(gram: GramMatrix, story_index: int, column_stories: Ints) -> tuple[Ints, Floats]:
    """Return the non-zeros of row `story_index` of `gram`: their indices in `column_stories`, and their values."""
    history_start, stop, sums, table, cluster_ids = (
        gram.window[0],
        gram.window[1],
        gram.sums,
        gram.table,
        gram.cluster_ids,
    )
    add_cosines(gram.postings, story_index, 1.0, history_start, stop, sums)
    indices, values = np.empty(len(column_stories), np.uint32), np.empty(len(column_stories), np.float32)
    count = np.uint64(0)
    for index in range(len(column_stories)):
        other_index = column_stories[index]
        indices[count], values[count] = index, sums[other_index]
        count += np.uint64(
            (sums[other_index] > 0) & (len(cluster_ids) == 0 or cluster_ids[other_index] == cluster_ids[story_index])
        )
    if len(table):
        for index in range(count):
            values[index] = _interpolate_kernel(table, values[index])
    for other_index in range(np.uint64(history_start), np.uint64(stop)):
        sums[other_index] = 0
    return indices[:count], values[:count]


@kernel
def add_full_row(gram: GramMatrix, story_index: int, factor: float, totals: Floats) -> None:
    """Add `factor` times row `story_index` of `gram` to `totals` (stories,). Valid only with a single ball."""
    history_start, stop, sums, table = gram.window[0], gram.window[1], gram.sums, gram.table
    if not len(table):
        add_cosines(gram.postings, story_index, factor, history_start, stop, totals)
        return
    add_cosines(gram.postings, story_index, 1.0, history_start, stop, sums)
    related, count = np.empty(stop - history_start + 1, np.uint32), np.uint64(0)
    for other_index in range(np.uint64(history_start), np.uint64(stop)):
        related[count] = other_index
        count += np.uint64(sums[other_index] != 0)
    for index in range(count):
        other_index = related[index]
        totals[other_index] += np.float32(factor) * _interpolate_kernel(table, sums[other_index])
        sums[other_index] = 0


class RowCache(NamedTuple):
    """Kernel rows in one buffer. `starts`, `sizes` and `capacities` have shape (slots,)."""

    buffer: Floats
    """A dense row is one value for each slot. A sparse row is `capacity` values followed by as many slots."""
    starts: Ints
    """The offset of each row, or -1 if it is not cached."""
    sizes: Ints
    capacities: Ints
    used_count: Ints


def create_row_cache(slot_count: int) -> RowCache:
    """Return an empty cache for `slot_count` slots."""
    # Pages that are never written cost no memory.
    buffer = np.empty(min(MAX_CACHE_WORDS, 2 * slot_count * slot_count), np.float32)
    return RowCache(
        buffer,
        np.full(slot_count, -1),
        np.zeros(slot_count, np.int64),
        np.zeros(slot_count, np.int64),
        np.zeros(1, np.int64),
    )


@kernel
def store_row(cache: RowCache, row: int, slots: Ints, values: Floats) -> None:
    """Store `row`, which has `values` at `slots`, unless `cache` is full."""
    width, start, size = len(cache.starts), cache.used_count[0], len(slots)
    is_dense = size > _MIN_DENSE_FRACTION * width
    capacity = size + size // 3 + 8
    stop = start + (width if is_dense else 2 * capacity)
    if stop > len(cache.buffer):
        return
    cache.starts[row], cache.sizes[row], cache.capacities[row] = start, _DENSE if is_dense else size, capacity
    cache.used_count[0] = stop
    buffer = cache.buffer[start:stop]
    if is_dense:
        buffer[:] = 0
        for index in range(size):
            buffer[slots[index]] = values[index]
    else:
        stored_slots = buffer[capacity:].view(np.uint32)
        for index in range(size):
            buffer[index], stored_slots[index] = values[index], slots[index]


@kernel
def store_column(cache: RowCache, column: int, rows: Ints, values: Floats) -> None:
    """Set `column` to `values` in those of `rows` that are in `cache`. A full sparse row is evicted."""
    buffer, as_slots = cache.buffer, cache.buffer.view(np.uint32)
    for index in range(len(rows)):
        row = rows[index]
        start, size, capacity = cache.starts[row], cache.sizes[row], cache.capacities[row]
        if start < 0:
            continue
        if size == _DENSE:
            buffer[start + column] = values[index]
        elif size == capacity:
            cache.starts[row] = -1
        else:
            buffer[start + size], as_slots[start + capacity + size] = values[index], column
            cache.sizes[row] += 1


@kernel
def add_row(cache: RowCache, row: int, factor: float, totals: Floats) -> None:
    """Add `factor` times `row` of `cache` to `totals` (slots,)."""
    start, size, capacity = cache.starts[row], cache.sizes[row], cache.capacities[row]
    values = cache.buffer[start:]
    if size == _DENSE:
        for slot in range(len(totals)):
            totals[slot] += factor * values[slot]
    else:
        slots = values[capacity : capacity + size].view(np.uint32)
        for index in range(size):
            totals[slots[index]] += factor * values[index]


def move_rows(old_cache: RowCache, new_cache: RowCache, rows: Ints, new_slots: Ints) -> None:
    """Move `rows` from `old_cache` to `new_cache`, renumbered by `new_slots`, which is -1 for a removed slot.

    The old buffer is truncated after each batch, so that peak memory does not double.
    """
    rows = rows[old_cache.starts[rows] >= 0]
    rows = rows[np.argsort(-old_cache.starts[rows])]
    for first in range(0, len(rows), _MOVE_BATCH_SIZE):
        batch = rows[first : first + _MOVE_BATCH_SIZE]
        _copy_rows(old_cache, new_cache, batch, new_slots)
        old_cache.buffer.resize(old_cache.starts[batch[-1]], refcheck=False)


@kernel
def _copy_rows(old_cache: RowCache, new_cache: RowCache, rows: Ints, new_slots: Ints) -> None:
    slots, values = np.empty(len(new_slots), np.uint32), np.empty(len(new_slots), np.float32)
    as_slots = old_cache.buffer.view(np.uint32)
    for row in rows:
        start, size, capacity = old_cache.starts[row], old_cache.sizes[row], old_cache.capacities[row]
        count = 0
        for index in range(len(new_slots) if size == _DENSE else size):
            slot = new_slots[index if size == _DENSE else np.int64(as_slots[start + capacity + index])]
            slots[count], values[count] = slot, old_cache.buffer[start + index]
            count += (slot >= 0) & (values[count] != 0)
        store_row(new_cache, new_slots[row], slots[:count], values[:count])
