"""The history window, which limits the earlier stories that a detector compares with."""

import re
from dataclasses import dataclass

import numpy as np

from nedviewer.stream.clock import StreamClock
from nedviewer.support.arrays import Ints
from nedviewer.support.errors import OptionError, OptionRef

_UNIT_MICROSECONDS = {"s": 1e6, "m": 60e6, "h": 3600e6, "d": 86400e6, "w": 7 * 86400e6}
_UNIT_PATTERN = "s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?|w|weeks?"
_PATTERN = re.compile(rf"(\d{{1,9}})|(\d{{1,6}}(?:\.\d{{1,6}})?) *({_UNIT_PATTERN})")


@dataclass(frozen=True)
class HistoryWindow:
    """The last `size` stories or, with a `unit`, that time span. A size of 0 is the entire history.

    >>> str(HistoryWindow.from_text("7 days"))
    '7d'
    """

    size: float = 0
    unit: str = ""

    @classmethod
    def from_text(cls, text: str) -> HistoryWindow:
        """Parse `text`, such as "5000", "7d" or "all". Raises `OptionError` if it is invalid."""
        if text.lower() in ("", "all"):
            return cls()
        match = _PATTERN.fullmatch(text.lower())
        if not match:
            raise OptionError(
                t"{OptionRef('window')} must be a number of stories (5000) or a time span (7d, 12h), not {text!r}"
            )
        count, span, unit = match.groups()
        size = float(count or span)
        return cls(size, unit[0] if unit and size else "")

    def __str__(self) -> str:
        return f"{self.size:f}".rstrip("0").rstrip(".") + self.unit if self.size else ""

    def compute_starts(self, clock: StreamClock, story_indices: Ints, now: Ints | None = None) -> Ints:
        """Return the oldest story in the window of each of `story_indices`, in the same shape.

        `now` holds the time of `clock` at which each window ends, by default the story's arrival.
        """
        if not self.size:
            return np.zeros(len(story_indices), np.int64)
        if not self.unit:
            return np.maximum(story_indices - int(self.size), 0)
        span = round(self.size * _UNIT_MICROSECONDS[self.unit])
        if now is None:
            now = clock.arrival_times.take(story_indices, mode="clip")
        return np.minimum(np.searchsorted(clock.history_times, now - span), story_indices)
