"""The filters that all pages share, and their story mask."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QObject, Signal

from nedviewer.gui.model.jobs import JobManager, LatestOnlyExecutor
from nedviewer.stream.filters import TIME_COLUMN, ColumnFilter, TimeRange, ValueCounts, count_values
from nedviewer.stream.stream import Stream
from nedviewer.support.arrays import Mask


class FilterModel(QObject):
    """At most one filter per column. A story is shown if it matches all of them."""

    changed = Signal()

    def __init__(self, jobs: JobManager, parent: QObject) -> None:
        super().__init__(parent)
        self.stream = Stream.create_empty("")
        self.by_column: dict[str, ColumnFilter] = {}
        self.mask: Mask | None = None
        """Whether each story of the stream is shown, shape (story_count,). None without an active filter."""
        self._masks: dict[str, Mask] = {}
        self._count_executor = LatestOnlyExecutor(jobs)

    @property
    def time_range(self) -> TimeRange | None:
        time_range = self.by_column.get(TIME_COLUMN)
        return time_range if isinstance(time_range, TimeRange) else None

    @property
    def value_mask(self) -> Mask | None:
        """`mask` without the time range, for a plot on which that range is chosen."""
        return _intersect_masks([mask for column, mask in self._masks.items() if column != TIME_COLUMN])

    def set_filter(self, column_filter: ColumnFilter) -> None:
        """Replace the filter on the column of `column_filter`."""
        if column_filter != self.by_column.get(column_filter.column):
            self._masks[column_filter.column] = column_filter.compute_mask(self.stream)
            self.by_column[column_filter.column] = column_filter
            self._emit_changed()

    def set_time_range(self, start: np.datetime64 | None, stop: np.datetime64 | None) -> None:
        """Show the stories with `start` <= time < `stop`. None is no bound, and two remove the filter."""
        if start is None and stop is None:
            self.remove_filter(TIME_COLUMN)
        else:
            self.set_filter(TimeRange(start, stop))

    def remove_filter(self, column: str) -> None:
        """Remove any filter on `column`."""
        if self.by_column.pop(column, None):
            del self._masks[column]
            self._emit_changed()

    def clear(self) -> None:
        """Remove all filters."""
        if self.by_column:
            self.by_column, self._masks = {}, {}
            self._emit_changed()

    def request_value_counts(self, column: str, on_result: Callable[[ValueCounts], object]) -> None:
        """Count the values of `column` in a worker, and pass them to `on_result` unless a later request is made."""
        stream = self.stream
        self._count_executor.submit(lambda _: count_values(stream, column), on_result)

    def reset_stream(self, stream: Stream) -> None:
        """Switch to `stream` and remove all filters, without a signal. Only `AppState` calls this."""
        self._count_executor.cancel()
        self.stream, self.by_column, self._masks, self.mask = stream, {}, {}, None

    def extend_stream(self, stream: Stream, new_stream: Stream) -> None:
        """Switch to `stream`, which ends with the added `new_stream`, without a signal. Only `AppState` calls this."""
        self.stream = stream
        for column, column_filter in self.by_column.items():
            self._masks[column] = np.append(self._masks[column], column_filter.compute_mask(new_stream))
        self._combine_masks()

    def _combine_masks(self) -> None:
        self.mask = _intersect_masks(list(self._masks.values()))

    def _emit_changed(self) -> None:
        self._combine_masks()
        self.changed.emit()


def _intersect_masks(masks: list[Mask]) -> Mask | None:
    return np.logical_and.reduce(masks) if masks else None
