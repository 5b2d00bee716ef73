"""Stream time that tolerates wrong dates: a causal clock for detectors, and outlier tests for the rest."""

import numpy as np

from nedviewer.support.arrays import Ints, Mask, Times

_MIN_TOLERANCE = 30 * 86_400_000_000  # 30 days, in microseconds
_GAP_FACTOR = 3
_MAX_OUTLYING_TIMES = 20  # At each end of the range. More distinct times than this are a period of activity.
_MIN_DATED_COUNT = 5
_BLOCK_SIZE = 4096
_NAT = np.iinfo(np.int64).min


class StreamClock:
    """Story times in microseconds, each of shape (stories,). Only their differences are meaningful.

    The clock is the latest time so far, except that it takes a step longer than its tolerance only when the
    next dated story confirms it. The tolerance is 30 days, and grows with the steps that the clock has taken.
    """

    def __init__(self) -> None:
        self.arrival_times: Ints = np.zeros(0, np.int64)
        """When each story is scored: the clock, or its own time if that is an unconfirmed step ahead."""
        self.confirmed_times: Ints = np.zeros(0, np.int64)
        """The clock at each arrival. It never decreases, so history may be evicted by it."""
        self.history_times: Ints = np.zeros(0, np.int64)
        """The same as later stories see it: a step that the very next story confirmed is included."""
        self._latest: int | None = None  # The latest accepted story time; the clock is this plus `_offset`.
        self._offset = 0
        self._tolerance = _MIN_TOLERANCE
        self._pending: int | None = None  # The time of the previous dated story, if it is unconfirmed.
        self._pending_index = 0
        self._accepted_count = 0  # Since the last long step.
        self._behind_count = 0  # Consecutive stories that are more than the tolerance behind.
        self._previous = 0

    def extend(self, times: Times) -> None:
        """Append the next stories, whose `times` have shape (stories,) and are NaT where missing."""
        start = len(self.arrival_times)
        ticks, added = times.view(np.int64), np.empty(len(times), np.int64)
        steps: dict[int, int] = {}
        revisions: dict[int, int] = {}
        for first in range(0, len(ticks), _BLOCK_SIZE):
            block = slice(first, first + _BLOCK_SIZE)
            if self._advance_regular_times(ticks[block], added[block]):
                continue
            for index, time in enumerate(ticks[block].tolist(), start + first):
                if time != _NAT:
                    if (revised := self._confirm_step(time)) is not None and self._pending_index == index - 1:
                        revisions[index - 1] = revised
                    self._advance_time(time, index)
                    if self._pending is not None:
                        steps[index] = time + self._offset
                added[index - start] = 0 if self._latest is None else self._latest + self._offset
        arrivals, history = (np.append(column, added) for column in (self.arrival_times, self.history_times))
        arrivals[list(steps)] = list(steps.values())
        history[list(revisions)] = list(revisions.values())
        # Replaced and never mutated, since a detector may be reading them in another thread.
        self.arrival_times, self.history_times = arrivals, history
        self.confirmed_times = np.append(self.confirmed_times, added)

    def _advance_regular_times(self, ticks: Ints, readings: Ints) -> bool:
        """If every one of `ticks` is within the tolerance, advance over them, fill `readings` and return True."""
        if self._latest is None or self._pending is not None or (ticks == _NAT).any():
            return False
        latest = np.maximum.accumulate(np.append(self._latest, ticks))
        steps = ticks - latest[:-1]
        if int(np.abs(steps).max()) > self._tolerance:
            return False
        readings[:] = latest[1:] + self._offset
        self._latest, self._previous = int(latest[-1]), int(ticks[-1])
        self._tolerance = max(self._tolerance, _GAP_FACTOR * int(steps.max()))
        self._accepted_count, self._behind_count = self._accepted_count + len(ticks), 0
        return True

    def _confirm_step(self, time: int) -> int | None:
        """Accept the pending step if `time` also exceeds the tolerance. Return the new clock, or else None."""
        pending, self._pending = self._pending, None
        if pending is None or self._latest is None or time - self._latest <= self._tolerance:
            return None
        self._latest, self._accepted_count = min(pending, time), 1
        self._tolerance *= _GAP_FACTOR
        return self._latest + self._offset

    def _advance_time(self, time: int, index: int) -> None:
        if self._latest is None:
            self._latest, self._offset = time, -time
        step = time - self._latest
        self._behind_count = self._behind_count + 1 if step < -self._tolerance else 0
        if self._behind_count > self._accepted_count:
            # Most times contradict the accepted ones, as after a wrong first date. Rebase on the previous story.
            latest = self._previous if abs(time - self._previous) <= self._tolerance else max(self._previous, time)
            self._offset += self._latest - latest
            self._latest, step = latest, time - latest
            self._accepted_count, self._behind_count = self._behind_count - 1, 0
        if step > self._tolerance:
            self._pending, self._pending_index = time, index
        elif not self._behind_count:
            self._accepted_count += 1
            if step > 0:
                self._latest, self._tolerance = time, max(self._tolerance, _GAP_FACTOR * step)
        self._previous = time


def find_range_outliers(times: Times) -> Mask:
    """Return a mask of the few `times` (stories,) that a long gap separates from the range of the others."""
    ticks = np.sort(times[~np.isnat(times)].view(np.int64))
    if len(ticks) < _MIN_DATED_COUNT:
        return np.zeros(len(times), bool)
    distinct = ticks[np.append(True, ticks[1:] != ticks[:-1])]
    trim_count, distinct_count = max(len(ticks) // 10, 1), min(_MAX_OUTLYING_TIMES, len(distinct) - 1)
    low = min(int(distinct.searchsorted(ticks[trim_count])), distinct_count)
    high = max(int(distinct.searchsorted(ticks[-trim_count - 1])), len(distinct) - 1 - distinct_count)
    gaps = np.diff(distinct)
    limit = max(_MIN_TOLERANCE, (distinct[high] - distinct[low]) // 4, _GAP_FACTOR * gaps[low:high].max(initial=0))
    breaks = np.flatnonzero(gaps > limit)
    first = distinct[breaks[breaks < low].max(initial=-1) + 1]
    last = distinct[breaks[breaks >= high].min(initial=len(gaps))]
    return ~np.isnat(times) & ((times.view(np.int64) < first) | (times.view(np.int64) > last))


def find_suspect_times(times: Times) -> Ints:
    """Return the indices of the range outliers in `times` (stories,), and of times far from both neighbours."""
    dated = np.flatnonzero(~np.isnat(times))
    ticks = times[dated].view(np.int64)
    steps = np.abs(np.diff(ticks))
    limits = np.maximum(_MIN_TOLERANCE, _GAP_FACTOR * np.abs(ticks[2:] - ticks[:-2]))
    spikes = dated[1:-1][np.minimum(steps[:-1], steps[1:]) > limits]
    return np.union1d(spikes, np.flatnonzero(find_range_outliers(times)))
