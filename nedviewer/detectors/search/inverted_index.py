"""An incremental inverted index, for detectors that need a story's cosine to every story in its window."""

from typing import NamedTuple

import numpy as np

from nedviewer.support.arrays import Floats, Ints, ensure_capacity
from nedviewer.support.jit import kernel
from nedviewer.text.sparse_rows import SparseRows

START, SIZE, CAPACITY = range(3)


class Postings(NamedTuple):
    """Sparse rows and their inverted index, as kernel arguments. Valid until the next `update_postings`."""

    offsets: Ints
    terms: Ints
    values: Floats
    lists: Ints
    """Shape (terms, 3): the START, SIZE and CAPACITY of each term's posting list."""
    story_indices: Ints
    """Ascending within each list."""
    weights: Floats


@kernel
def _find_lower_bound(story_indices: Ints, low: int, high: int, story_index: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if story_indices[middle] < story_index:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def add_cosines(
    postings: Postings, story_index: int, factor: float, history_start: int, stop: int, sums: Floats
) -> None:
    """Add `factor` times the cosine with `story_index` to `sums[history_start:stop]`, using `postings`.

    Terms are summed in ascending order, so the cosine is bitwise symmetric.
    """
    story_indices, weights = postings.story_indices, postings.weights
    later_count = len(postings.offsets) - 1 - stop
    for entry in range(postings.offsets[story_index], postings.offsets[story_index + 1]):
        term, value = postings.terms[entry], np.float32(factor) * postings.values[entry]
        low = postings.lists[term, START]
        end = low + postings.lists[term, SIZE]
        # A story occurs at most once in a list, which bounds both binary searches.
        high = _find_lower_bound(story_indices, max(low, end - later_count), end, stop)
        if history_start:
            low = _find_lower_bound(story_indices, max(low, high - (stop - history_start)), high, history_start)
        for position in range(np.uint64(low), np.uint64(high)):
            sums[story_indices[position]] += value * weights[position]


class InvertedIndex:
    """Not thread-safe. Each posting list is contiguous, with spare capacity, and is relocated when it is full."""

    def __init__(self) -> None:
        self._lists = np.zeros((0, 3), np.int64)
        self._story_indices, self._weights = np.zeros(0, np.uint32), np.zeros(0, np.float32)
        self._row_count = self._used_count = 0

    def update_postings(self, rows: SparseRows, history_start: int = 0) -> Postings:
        """Index `rows`, which extend those of the last call, and return the postings.

        Stories before `history_start` may be omitted.
        """
        story_index = max(self._row_count, history_start)
        entry = int(rows.offsets[story_index])
        self._lists = ensure_capacity(self._lists, int(rows.terms[entry:].max(initial=-1)) + 1)
        while True:
            postings = Postings(*rows, self._lists, self._story_indices, self._weights)
            entry, self._used_count = _append_postings(postings, story_index, entry, self._used_count)
            if entry == len(rows.terms):
                self._row_count = rows.row_count
                return postings
            # Compaction visits every term, so the capacity must last for at least as many entries.
            capacity = 4 * (entry - int(rows.offsets[history_start])) + len(self._lists) + 4096
            self._story_indices, self._weights = np.empty(capacity, np.uint32), np.empty(capacity, np.float32)
            self._used_count = _compact_postings(postings, history_start, self._story_indices, self._weights)


@kernel
def _move_postings(
    postings: Postings, term: int, capacity: int, story_indices: Ints, weights: Floats, offset: int
) -> int:
    """Copy the list of `term` to `offset`, and return the end of its new `capacity`."""
    lists = postings.lists
    for i in range(lists[term, SIZE]):
        story_indices[offset + i] = postings.story_indices[lists[term, START] + i]
        weights[offset + i] = postings.weights[lists[term, START] + i]
    lists[term, START], lists[term, CAPACITY] = offset, capacity
    return offset + capacity


@kernel
def _append_postings(postings: Postings, story_index: int, entry: int, used_count: int) -> tuple[int, int]:
    """Index entries from `entry` until they end or the arrays are full. Return the next entry and `used_count`."""
    offsets, terms, values, lists, story_indices, weights = postings
    while entry < len(terms):
        while entry >= offsets[story_index + 1]:
            story_index += 1
        term = np.int64(terms[entry])
        size = lists[term, SIZE]
        if size == lists[term, CAPACITY]:
            if used_count + 2 * size + 1 > len(story_indices):
                break
            used_count = _move_postings(postings, term, 2 * size + 1, story_indices, weights, used_count)
        story_indices[lists[term, START] + size], weights[lists[term, START] + size] = story_index, values[entry]
        lists[term, SIZE] += 1
        entry += 1
    return entry, used_count


@kernel
def _compact_postings(postings: Postings, history_start: int, story_indices: Ints, weights: Floats) -> int:
    """Copy the lists to new arrays, without gaps or the stories before `history_start`. Return the used count."""
    lists, used_count = postings.lists, int(np.int64(0))
    for term in range(len(lists)):
        while lists[term, SIZE] and postings.story_indices[lists[term, START]] < history_start:
            lists[term, START] += 1
            lists[term, SIZE] -= 1
        used_count = _move_postings(postings, term, 3 * lists[term, SIZE] // 2, story_indices, weights, used_count)
    return used_count
