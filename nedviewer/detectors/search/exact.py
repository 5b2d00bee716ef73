"""Exact search for each story's nearest earlier stories.

The queries are indexed and the history is scanned, so that one read of an earlier story serves thousands of queries.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from nedviewer.detectors.search.scan import (
    FIXED_POINT_SCALE,
    RECENT_NEIGHBOUR_COUNT,
    BatchIndex,
    replay_insertions,
    scan_history,
)
from nedviewer.support.arrays import Floats, Ints
from nedviewer.text.sparse_rows import SparseRows

BATCH_SIZE = 4096
"""The query count at which the search is most efficient."""
_HISTORY_BATCH_SIZE = 4096
_MAX_INSERTION_COUNT = 96  # The last n stories cause about 5 · (1 + ln(n / 5)) insertions: 42 for 8,192.


@dataclass(frozen=True, eq=False)
class NeighbourSearchResult:
    """The `neighbours` and `cosines`, each of shape (stories, neighbours), of consecutive stories."""

    neighbours: Ints
    """Nearest first, with ties broken by the lower index. Padded with -1 if too few stories share a term."""
    cosines: Floats
    means: Floats
    """Shape (stories,). The mean of every cosine s in the window, weighted by exp(exponent_scale · s), if requested."""
    insertions: Ints = field(default_factory=lambda: np.zeros((0, 0, 2), np.int32))
    """The scan's log for `find_recent_neighbours`, if requested: shape (stories, entries, 2), padded with -1."""

    def __getitem__(self, rows: slice) -> NeighbourSearchResult:
        return NeighbourSearchResult(self.neighbours[rows], self.cosines[rows], self.means[rows], self.insertions[rows])


def find_neighbours(
    rows: SparseRows,
    start: int,
    history_starts: Ints,
    neighbour_count: int,
    exponent_scale: float = 0.0,
    raise_if_cancelled: Callable[[], None] = lambda: None,
    logs_insertions: bool = False,
) -> NeighbourSearchResult:
    """Return the `neighbour_count` nearest earlier stories of each of `rows` from `start`.

    `history_starts` (stories,) is the oldest story in each window. A positive `exponent_scale` requests the weighted
    means, and `logs_insertions` the log for `find_recent_neighbours`. `raise_if_cancelled` is called between scans.
    """
    # A scan needs non-decreasing starts. They decrease after a story with a wrong date in the future.
    decreases = np.flatnonzero(np.diff(history_starts) < 0) + 1
    bounds = np.union1d(np.arange(0, len(history_starts), BATCH_SIZE), decreases).tolist()
    parts = [
        _search_batch(
            rows,
            start + first,
            history_starts[first:stop],
            neighbour_count,
            exponent_scale,
            raise_if_cancelled,
            logs_insertions,
        )
        for first, stop in pairwise([*bounds, len(history_starts)])
    ]
    return NeighbourSearchResult(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def find_recent_neighbours(rows: SparseRows, start: int, recent_starts: Ints, insertions: Ints) -> Ints:
    """Return the nearest stories from `recent_starts` (stories,) to each of `rows` from `start`, padded with -1.

    `insertions` is from a search of those stories for at least `RECENT_NEIGHBOUR_COUNT` neighbours, in windows that
    start no later. The shape is (stories, `RECENT_NEIGHBOUR_COUNT`).
    """
    neighbours, has_overflowed = replay_insertions(insertions, recent_starts)
    # Each of a sequence of reprints is an insertion, so a log can overflow. Those stories need a second scan.
    if len(overflows := np.flatnonzero(has_overflowed)):
        first, stop = int(overflows[0]), int(overflows[-1]) + 1
        # A story in between takes its predecessor's start, so that it neither splits nor lengthens the scan.
        starts = recent_starts[np.maximum.accumulate(has_overflowed * np.arange(len(has_overflowed)))[first:stop]]
        result = find_neighbours(rows, start + first, starts, RECENT_NEIGHBOUR_COUNT)
        neighbours[overflows] = result.neighbours[overflows - first]
    return neighbours


def _search_batch(
    rows: SparseRows,
    start: int,
    history_starts: Ints,
    neighbour_count: int,
    exponent_scale: float,
    raise_if_cancelled: Callable[[], None],
    logs_insertions: bool,
) -> tuple[Ints, Floats, Floats, Ints]:
    story_count, history_start = len(history_starts), int(history_starts[0])
    index = BatchIndex.from_rows(rows, start, start + story_count)
    neighbours, sums = (
        np.full((story_count, neighbour_count), -1, np.int32),
        np.zeros((story_count, neighbour_count), np.int32),
    )
    running, totals = np.zeros((3, story_count), np.float32), np.zeros((2, story_count))
    insertions = np.full((story_count, _MAX_INSERTION_COUNT * logs_insertions, 2), -1, np.int32)
    insertion_counts = np.zeros(story_count, np.int32)
    for stop in range(start + story_count - 1, history_start, -_HISTORY_BATCH_SIZE):
        raise_if_cancelled()
        history = max(history_start, stop - _HISTORY_BATCH_SIZE), stop
        scan_history(
            *rows,
            *history,
            start,
            history_starts,
            *index,
            neighbours,
            sums,
            np.float32(exponent_scale),
            running,
            totals,
            insertions,
            insertion_counts,
        )
    weights, weighted = totals + running[:2]
    means = np.divide(weighted, weights, out=np.zeros(story_count), where=weights > 0)
    return neighbours, np.minimum(sums / FIXED_POINT_SCALE, 1), np.minimum(means, 1), insertions
