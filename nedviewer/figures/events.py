"""Figures of detected events: the stacked story counts, and BCubed against granularity."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nedviewer.events.grouping import MAX_GRANULARITY, MIN_GRANULARITY
from nedviewer.events.quality import BCubed
from nedviewer.figures.figure import Axis, Figure, Span
from nedviewer.figures.marks import Bars, Colour, Line, Mark, Rule
from nedviewer.figures.timeline import StreamAxis
from nedviewer.stream.stream import Stories
from nedviewer.support.arrays import Floats, Ints, Mask

LEADING_EVENT_COUNT = 7
_MAX_BIN_COUNT = 100
_MIN_BIN_COUNT = 12
_STORIES_PER_BIN = 6
_BAR_GAP_FRACTION = 0.08
_MAX_NAME_LENGTH = 48
_HOUR, _DAY = 3600, 86_400
_BIN_NAMES = {
    1: "second",
    10: "10 seconds",
    60: "minute",
    300: "5 minutes",
    900: "15 minutes",
    1800: "30 minutes",
    _HOUR: "hour",
    **{count * _HOUR: f"{count} hours" for count in (2, 3, 6, 12)},
    _DAY: "day",
    2 * _DAY: "2 days",
    7 * _DAY: "week",
    **{count * _DAY: f"{count} days" for count in (14, 30, 90, 365, 3650)},
}


class EventSeries(NamedTuple):
    event_id: int
    title: str
    colour: Colour


class ActivityBuilder:
    """Builds the histogram of `stories`, by time or else by story number.

    Its bins span the stories in `span_mask` (stories,), or all of them. There must be at least one.
    """

    def __init__(self, stories: Stories, span_mask: Mask | None = None) -> None:
        stream_axis = StreamAxis(stories, by_time=True)
        self.stories, self.uses_time = stories, bool(stream_axis.uses_time and np.ptp(stream_axis.positions) > 0)
        positions = stream_axis.positions if self.uses_time else np.arange(1.0, len(stories) + 1)
        spanned = positions if span_mask is None else positions[span_mask]
        min_width = np.ptp(spanned) / np.clip(len(spanned) // _STORIES_PER_BIN, _MIN_BIN_COUNT, _MAX_BIN_COUNT)
        if self.uses_time:
            min_width = max(min_width, 1 if (positions % _DAY).any() else _DAY)  # Dates alone need whole days.
            self._width = next((width for width in _BIN_NAMES if width >= min_width), max(_BIN_NAMES))
            start, self._y_label = spanned.min() // self._width * self._width, f"Stories per {_BIN_NAMES[self._width]}"
        else:
            self._width, start, self._y_label = int(min_width) + 1, spanned.min() - 0.5, "Stories"
        bin_count = max(int((spanned.max() - start) // self._width) + 1, _MIN_BIN_COUNT // 2)
        self._bins = ((positions - start) // self._width).astype(np.int64).clip(0, bin_count - 1)
        self._edges: Floats = start + self._width * np.arange(bin_count + 1.0)

    def snap_span(self, first_x: float, second_x: float) -> Span:
        """Return the outer edges of the bins from `first_x` to `second_x`, which are in either order."""
        indices = self._edges.searchsorted(sorted((first_x, second_x)), "right").clip(1, len(self._edges) - 1)
        return float(self._edges[indices[0] - 1]), float(self._edges[indices[1]])

    def build_figure(self, story_mask: Mask | None) -> Figure:
        """Return the axes, which fit the stories in `story_mask` (stories,), or all stories if it is None."""
        counts = np.bincount(self._bins if story_mask is None else self._bins[story_mask], minlength=1)
        limits = float(self._edges[0]), float(self._edges[-1])
        x = Axis(
            "" if self.uses_time else "Story number", "time" if self.uses_time else "integer", limits, has_grid=False
        )
        return Figure("Stories over time", x, Axis(self._y_label, "integer", (0, 1.05 * max(int(counts.max()), 1))))

    def build_bars(
        self, story_count: int, story_mask: Mask | None, event_ids: Ints, series: Sequence[EventSeries]
    ) -> list[Mark]:
        """Return stacked bars of the first `story_count` stories in `story_mask`, with `series` at the bottom.

        `event_ids` has an element for each story that is grouped. A bar's id is that of its event.
        """
        layer_by_event = np.full(len(event_ids), len(series))
        layer_by_event[[item.event_id for item in series]] = np.arange(len(series))
        layers = np.full(story_count, len(series))
        layers[: len(event_ids)] = layer_by_event[event_ids]
        bin_count = len(self._edges) - 1
        cells = layers * bin_count + self._bins[:story_count]
        cells = cells if story_mask is None else cells[story_mask[:story_count]]
        counts = np.bincount(cells, minlength=(len(series) + 1) * bin_count).reshape(-1, bin_count)
        gap, marks = _BAR_GAP_FRACTION * self._width, list[Mark]()
        for item, heights, tops in zip([*series, None], counts, counts.cumsum(axis=0), strict=True):
            bins = np.flatnonzero(heights)
            edges = self._edges[bins] + gap, self._edges[bins + 1] - gap, (tops - heights)[bins], tops[bins]
            if item:
                name = item.title if len(item.title) <= _MAX_NAME_LENGTH else item.title[:_MAX_NAME_LENGTH] + "…"
                marks.append(Bars(*edges, np.full(len(bins), item.event_id), colour=item.colour, name=name))
            else:
                marks.append(Bars(*edges, colour="unjudged", opacity=0.55, name="Other stories"))
        return marks

    def build_period_marks(self, figure: Figure, period: Span) -> list[Mark]:
        """Return the marks that dim `figure` outside `period`, in seconds since 1970."""
        low, high = figure.compute_span("x")
        start, stop = np.clip(period, low, high).tolist()
        mask = Bars([low, stop], [start, high], *figure.compute_span("y"), colour="panel", opacity=0.58)
        return [mask, Rule("x", start), Rule("x", stop)]


def build_bcubed_figure(granularities: Floats, results: Sequence[BCubed]) -> Figure:
    """Return the curves of precision, recall and F1, given one of `results` for each of `granularities`."""
    precision, recall, f1, _ = np.array(results).T
    lines = [
        Line(granularities, precision, colour=2, width=1.4),
        Line(granularities, recall, colour=1, width=1.4, is_dashed=True),
        Line(granularities, f1, colour="text"),
    ]
    return Figure(
        "BCubed against granularity",
        Axis("Granularity", limits=(MIN_GRANULARITY, MAX_GRANULARITY)),
        Axis("BCubed", limits=(max(min(precision.min(), recall.min()) - 0.05, 0), 1.02)),
        lines,
    )


def build_bcubed_overlay(granularity: float, result: BCubed) -> list[Mark]:
    """Return the rule at `granularity`, and legend entries with the values of `result`."""
    return [
        Line([], [], colour="text", name=f"F1 {result.f1:.3f}"),
        Line([], [], colour=2, width=1.4, name=f"Precision {result.precision:.3f}"),
        Line([], [], colour=1, width=1.4, is_dashed=True, name=f"Recall {result.recall:.3f}"),
        Rule("x", granularity, is_draggable=True),
    ]
