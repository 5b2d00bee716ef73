"""The search's inner loop: a scan of earlier stories, newest first, against an indexed batch of queries.

The index fits in the CPU cache. Frequent terms are dense rows, which vectorise; the others are posting lists. Frequent
terms account for most of the work and little of any cosine, so their contribution is first bounded by the product of
two norms, and summed only for pairs that could still become neighbours. Indices are unsigned, which avoids numba's
check for negative ones.
"""

from typing import NamedTuple

import numpy as np

from nedviewer.support.arrays import Array, Floats, Ints, Mask
from nedviewer.support.jit import inlined_kernel, kernel
from nedviewer.text.sparse_rows import SparseRows

FIXED_POINT_SCALE = 2**30
"""Products are summed as integers in units of its inverse, so a cosine is independent of term order and batch."""
RECENT_NEIGHBOUR_COUNT = 5
"""The number of top ranks whose insertions `scan_history` can log."""
_UNROLL_COUNT = 4
"""The number of dense rows added in one pass."""
_MIN_DENSE_FRACTION = 0.1
_PADDING = 16  # Avoids cache-set conflicts between rows that are a power of two apart.
_DENSE_COST_RATIO = 32  # Adding a dense row for this many stories costs as much as adding it for a single one.
_ROUNDING_MARGIN = 1.001
_FLUSH_INTERVAL = 256  # Running sums are float32, which is twice as fast, and move to float64 this often.


class BatchIndex(NamedTuple):
    """An inverted index of a batch of queries."""

    slots: Ints
    """For each term: its negated dense row, the offset of its list, or 0. The last entry covers all higher term ids."""
    dense: Floats
    """Shape (rows, queries + padding). Row 0 is zeros."""
    dense_norms: Floats
    """The norm of each query's dense terms."""
    postings: Array
    """Each list's length, followed by its queries."""
    weights: Floats
    """Parallel to `postings`, with 0 at the head of each list."""

    @classmethod
    def from_rows(cls, rows: SparseRows, start: int, stop: int) -> BatchIndex:
        """Index the stories `start` to `stop` of `rows`."""
        frequencies = np.bincount(rows.terms[rows.offsets[start] : rows.offsets[stop]])
        used_terms = np.flatnonzero(frequencies)
        is_common = frequencies[used_terms] > max(_MIN_DENSE_FRACTION * (stop - start), 8)
        common, rare = used_terms[is_common], used_terms[~is_common]
        capacities = frequencies[rare] + 1
        slots = np.zeros(len(frequencies) + 1, np.int32)
        slots[common], slots[rare] = -1 - np.arange(len(common)), 1 + np.cumsum(capacities) - capacities
        dense, size = np.zeros((len(common) + 1, stop - start + _PADDING), np.float32), capacities.sum() + 1
        norms = np.zeros(stop - start, np.float32)
        index = cls(slots, dense, norms, np.zeros(size, np.uint16), np.zeros(size, np.float32))
        _fill_index(*rows, start, *index)
        return index


@kernel
def _fill_index(
    offsets: Ints,
    terms: Ints,
    values: Floats,
    start: int,
    slots: Ints,
    dense: Floats,
    dense_norms: Floats,
    postings: Array,
    weights: Floats,
) -> None:
    for query in range(len(dense_norms)):
        squares = 0.0
        for entry in range(offsets[start + query], offsets[start + query + 1]):
            slot = slots[terms[entry]]
            if slot < 0:
                dense[-slot, query] = values[entry]
                squares += values[entry] ** 2
            else:
                postings[slot] += 1
                postings[slot + postings[slot]], weights[slot + postings[slot]] = query, values[entry]
        dense_norms[query] = np.sqrt(squares)


@kernel
def scan_history(
    offsets: Ints,
    terms: Ints,
    values: Floats,
    history_start: int,
    stop: int,
    first_query: int,
    history_starts: Ints,
    slots: Ints,
    dense: Floats,
    dense_norms: Floats,
    postings: Array,
    weights: Floats,
    neighbours: Ints,
    best_sums: Ints,
    exponent_scale: float,
    running: Floats,
    totals: Floats,
    insertions: Ints,
    insertion_counts: Ints,
) -> None:
    """Merge stories `history_start` to `stop` of the sparse rows into each query's `neighbours` and `best_sums`.

    `offsets`, `terms` and `values` are a `SparseRows`; `slots`, `dense`, `dense_norms`, `postings` and `weights` are a
    `BatchIndex`. Query i is story `first_query + i`, and its window starts at `history_starts[i]`. If `exponent_scale`
    is positive, `running` (3, queries) and `totals` (2, queries) accumulate the weights and the weighted cosines.
    `insertions` (queries, capacity, 2) logs the index and the sum of each story that enters a query's best
    `RECENT_NEIGHBOUR_COUNT`, until that query's `insertion_counts` reaches the capacity.
    """
    query_count, max_length = len(history_starts), 0
    for earlier in range(history_start, stop):
        max_length = max(max_length, offsets[earlier + 1] - offsets[earlier])
    # One earlier story's terms. Row 0 holds dense rows, row 1 list offsets and row 2 list ends.
    indices, factors = (
        np.empty((3, max_length + _UNROLL_COUNT), np.uint32),
        np.empty((2, max_length + _UNROLL_COUNT), np.float32),
    )
    sums, thresholds, high = np.zeros(query_count, np.int32), np.empty(query_count, np.int32), query_count
    flag_words = np.zeros(query_count // 8 + 1, np.uint64)
    flags, candidates = flag_words.view(np.uint8), np.empty(query_count + 8, np.uint32)
    for query in range(query_count):
        thresholds[query] = max(best_sums[query, -1], 1)

    for earlier in range(stop - 1, history_start - 1, -1):
        while history_starts[high - 1] > earlier:
            high -= 1
            flags[high] = 0
        begin, end = np.uint64(min(max(0, earlier - first_query + 1), high)), np.uint64(high)
        if exponent_scale and earlier % _FLUSH_INTERVAL == 0:
            for row in range(2):
                for query in range(query_count):
                    totals[row, query] += running[row, query]
                    running[row, query] = 0
        if offsets[earlier] == offsets[earlier + 1]:
            continue
        dense_count, list_count = _partition_entries(
            terms, values, offsets[earlier], offsets[earlier + 1], slots, indices, factors
        )
        _sum_postings(indices, factors, list_count, postings, weights, begin, end, sums)

        squares = 0.0
        for i in range(dense_count):
            squares += factors[0, i] ** 2
        dense_bound = np.float32(_ROUNDING_MARGIN * np.sqrt(squares))
        max_count = 0 if exponent_scale else np.int64(end - begin) // _DENSE_COST_RATIO
        count = (
            _find_candidates(
                sums, dense_bound, dense_norms, thresholds, begin, end, flags, flag_words, candidates, max_count
            )
            if max_count
            else 1
        )
        if count > max_count:
            _add_dense_rows(indices, factors, dense_count, dense, begin, end, sums)
            dense_count = np.int64(0)
            count = _find_candidates(
                sums, np.float32(0), dense_norms, thresholds, begin, end, flags, flag_words, candidates, query_count
            )
        for candidate in range(count):
            query = candidates[candidate]
            total = sums[query]
            for i in range(dense_count):
                total += np.int32(factors[0, i] * dense[indices[0, i], query])
            if total >= thresholds[query]:
                entry = insertion_counts[query]
                if entry < insertions.shape[1] and total >= best_sums[query, RECENT_NEIGHBOUR_COUNT - 1]:
                    insertions[query, entry, 0], insertions[query, entry, 1] = earlier, total
                    insertion_counts[query] += 1
                thresholds[query] = _insert_neighbour(neighbours, best_sums, query, earlier, total)
                if exponent_scale and neighbours[query, 0] == earlier:
                    _update_maximum(query, total, exponent_scale, running, totals)
        if exponent_scale:
            _add_weights(sums, begin, end, exponent_scale, running)


@kernel
def replay_insertions(insertions: Ints, recent_starts: Ints) -> tuple[Ints, Mask]:
    """Return each query's nearest stories from `recent_starts` (queries,), and whether its `insertions` overflowed.

    The scan is newest first, so they are its best at the time it passed that start. The shapes are
    (queries, `RECENT_NEIGHBOUR_COUNT`) and (queries,). The neighbours are not valid after an overflow.
    """
    shape = len(insertions), RECENT_NEIGHBOUR_COUNT
    neighbours, best_sums = np.full(shape, -1, np.int32), np.zeros(shape, np.int32)
    has_overflowed = np.ones(len(insertions), np.bool_)
    for query in range(len(insertions)):
        for entry in range(insertions.shape[1]):
            if insertions[query, entry, 0] < recent_starts[query]:
                has_overflowed[query] = False
                break
            _insert_neighbour(neighbours, best_sums, query, insertions[query, entry, 0], insertions[query, entry, 1])
    return neighbours, has_overflowed


@inlined_kernel
def _partition_entries(
    terms: Ints, values: Floats, start: int, stop: int, slots: Ints, indices: Array, factors: Floats
) -> tuple[np.int64, np.int64]:
    dense_count = list_count = np.uint64(0)
    for entry in range(np.uint64(start), np.uint64(stop)):
        slot, factor = (
            slots[np.uint32(min(terms[entry], len(slots) - 1))],
            values[entry] * np.float32(FIXED_POINT_SCALE),
        )
        # Write to both rows and advance one, since a branch here would be unpredictable.
        indices[0, dense_count], factors[0, dense_count] = -slot, factor
        indices[1, list_count], factors[1, list_count] = slot, factor
        dense_count += np.uint64(slot < 0)
        list_count += np.uint64(slot > 0)
    for i in range(dense_count, dense_count + np.uint64(_UNROLL_COUNT)):
        indices[0, i], factors[0, i] = 0, 0
    return np.int64(dense_count), np.int64(list_count)


@inlined_kernel
def _sum_postings(
    indices: Array, factors: Floats, count: int, postings: Array, weights: Floats, begin: int, end: int, sums: Ints
) -> None:
    # Reading every list head first, in `weights` too, overlaps the cache misses.
    for i in range(count):
        indices[2, i] = indices[1, i] + postings[indices[1, i]] + np.uint32(weights[indices[1, i]])
    for query in range(begin, end):
        sums[query] = 0
    for i in range(count):
        factor = factors[1, i]
        for posting in range(np.uint64(indices[1, i]) + np.uint64(1), np.uint64(indices[2, i]) + np.uint64(1)):
            sums[postings[posting]] += np.int32(factor * weights[posting])


@inlined_kernel
def _add_dense_rows(
    indices: Array, factors: Floats, count: int, dense: Floats, begin: int, end: int, sums: Ints
) -> None:
    for i in range(0, count, _UNROLL_COUNT):
        a, b, c, d = indices[0, i], indices[0, i + 1], indices[0, i + 2], indices[0, i + 3]
        by_a, by_b, by_c, by_d = factors[0, i], factors[0, i + 1], factors[0, i + 2], factors[0, i + 3]
        for query in range(begin, end):
            sums[query] += (
                np.int32(by_a * dense[a, query])
                + np.int32(by_b * dense[b, query])
                + np.int32(by_c * dense[c, query])
                + np.int32(by_d * dense[d, query])
            )


@inlined_kernel
def _find_candidates(
    sums: Ints,
    dense_bound: float,
    norms: Floats,
    thresholds: Ints,
    begin: int,
    end: int,
    flags: Array,
    flag_words: Array,
    candidates: Array,
    max_count: int,
) -> int:
    """Fill `candidates` with the queries whose upper bound reaches their threshold. Stop once over `max_count`."""
    for query in range(begin, end):
        flags[query] = np.int32(dense_bound * norms[query]) >= np.int32(thresholds[query] - sums[query])
    count = 0
    for word in range(np.uint64(len(flag_words))):
        if flag_words[word]:
            for query in range(np.uint64(8) * word, np.uint64(8) * word + np.uint64(8)):
                candidates[np.uint64(count)] = query
                count += flags[query]
            if count > max_count:
                break
    return count


@inlined_kernel
def _insert_neighbour(neighbours: Ints, best_sums: Ints, query: int, earlier: int, total: int) -> int:
    """Insert `earlier` into the neighbours of `query`, and return the sum that the next candidate must reach."""
    rank = neighbours.shape[1] - 1
    while rank and total >= best_sums[query, rank - 1]:
        neighbours[query, rank], best_sums[query, rank] = neighbours[query, rank - 1], best_sums[query, rank - 1]
        rank -= 1
    neighbours[query, rank], best_sums[query, rank] = earlier, total
    return max(best_sums[query, -1], 1)


@inlined_kernel
def _update_maximum(query: int, total: int, exponent_scale: float, running: Floats, totals: Floats) -> None:
    """Rescale the accumulators to the new largest cosine, `running[2]`, so that no weight overflows."""
    maximum = np.float32(total) * np.float32(1 / FIXED_POINT_SCALE)
    rescale = np.exp(np.float64(exponent_scale) * (np.float64(running[2, query]) - maximum))
    running[2, query] = maximum
    for row in range(2):
        running[row, query] *= rescale
        totals[row, query] *= rescale


@inlined_kernel
def _add_weights(sums: Ints, begin: int, end: int, exponent_scale: float, running: Floats) -> None:
    for query in range(begin, end):
        cosine = np.float32(sums[query]) * np.float32(1 / FIXED_POINT_SCALE)
        # numba does not vectorise exp. This is exp(x / 32)³², good to a few parts in a million.
        x = max(exponent_scale * (cosine - running[2, query]), np.float32(-32)) * np.float32(1 / 32)
        weight = np.float32(1 / 5040)
        for coefficient in (1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
            weight = weight * x + np.float32(coefficient)
        for _ in range(5):
            weight *= weight
        running[0, query] += weight
        running[1, query] += weight * cosine
