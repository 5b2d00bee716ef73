"""The widget of the Labelled events tab."""

from collections.abc import Mapping

import numpy as np
from PySide6.QtCore import QCoreApplication, Qt
from PySide6.QtGui import QKeyEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QComboBox, QScrollBar

from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.evaluation.detection_delay import DetectionStatus, EventTimeline
from nedviewer.gui.event_timeline.figure import EventTimelineFigure, LaneLayout
from nedviewer.gui.model.state import AppState
from nedviewer.gui.plotting.stream_plot import StreamPlot
from nedviewer.gui.widgets.buttons import SegmentedControl
from nedviewer.gui.widgets.labels import ElidedLabel, set_accessible_name
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.support.arrays import Ints, Mask

_LANE_HEIGHT = 20
_AXIS_HEIGHT = 32
_NAME_WIDTH_FRACTION = 0.3
_CHARACTER_WIDTH = 6.3
_GUTTER_WIDTH = 105
_FILTER_TOOLTIPS = {
    DetectionStatus.LATE: "Events whose first story was missed, but a later one raised an alarm",
    DetectionStatus.NEVER: "Events none of whose stories raised an alarm",
}


class EventTimelineView(StreamPlot):
    """A scrollable, filterable plot of event lanes. Only the visible lanes are drawn."""

    _timeline: EventTimeline
    _evaluation: RunEvaluation

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self._timeline_figure: EventTimelineFigure | None = None
        self._selected_index: int | None = None
        self.filter_control = SegmentedControl("Events to show")
        self.filter_control.add_segment(None, "All", "Every event")
        for detection, tooltip in _FILTER_TOOLTIPS.items():
            self.filter_control.add_segment(detection, detection.value, tooltip)
        self.sort_combo_box = QComboBox()
        self.sort_combo_box.addItems(["Largest first", "Earliest first"])
        set_accessible_name(self.sort_combo_box, "Order of the events")
        self.summary_label = ElidedLabel(role="small")
        self.scroll_bar = QScrollBar(Qt.Orientation.Vertical)
        set_accessible_name(self.scroll_bar, "Scroll through the events")
        self.legend.hide()
        self.header.insertWidget(0, self.filter_control)
        self.header.addWidget(self.summary_label, 1)
        self.header.addWidget(self.sort_combo_box)
        self.body.addWidget(self.scroll_bar)
        self.canvas.wheel_zooms = False
        for signal in (
            self.filter_control.value_selected,
            self.sort_combo_box.currentIndexChanged,
            state.stream_replaced,
        ):
            signal.connect(self._reset_view)
        for signal in (self.scroll_bar.valueChanged, self.canvas.view_moved, self.canvas.zoom_reset):
            signal.connect(lambda *_: self.deferred_update.schedule_update())
        get_theme().changed.connect(self._invalidate_layout)

    def draw_run(self, evaluation: RunEvaluation) -> None:
        self._evaluation, self._timeline, self._timeline_figure = evaluation, EventTimeline(evaluation), None
        if len(self._timeline):
            self.show_content()
        else:
            self.show_labels_hint()

    def draw_threshold(self) -> None:
        state = self.state
        detections = self._timeline.classify_detections(state.threshold)
        lane_indices = self._filter_lanes(detections)
        row_count = max(
            1, (self.canvas.height() - get_theme().scale_px(_AXIS_HEIGHT)) // get_theme().scale_px(_LANE_HEIGHT)
        )
        self.scroll_bar.setRange(0, max(0, len(lane_indices) - row_count))
        self.scroll_bar.setPageStep(row_count)
        if state.scored_selection != self._selected_index:
            self._selected_index = state.scored_selection
            self._scroll_to_selection(lane_indices, row_count)
        visible_lanes = lane_indices[self.scroll_bar.value() :][:row_count]
        if self._timeline_figure is None or not np.array_equal(visible_lanes, self._timeline_figure.visible_lanes):
            x_axis = self.get_x_axis(self._evaluation.stream.stories)
            width = self.canvas.width() / get_theme().scale
            gutter_fraction = _GUTTER_WIDTH / max(width * (1 - _NAME_WIDTH_FRACTION), 300)
            layout = LaneLayout(row_count, int(width * _NAME_WIDTH_FRACTION / _CHARACTER_WIDTH), gutter_fraction)
            self._timeline_figure = EventTimelineFigure(self._evaluation, self._timeline, visible_lanes, x_axis, layout)
            self.draw_figure(self._timeline_figure.figure)
        self.set_overlay(
            self._timeline_figure.create_overlay(
                state.threshold, detections, self._selected_index, self.canvas.spans[0]
            )
        )
        counts = [(kind, np.count_nonzero(lane_mask)) for kind, lane_mask in detections.items()]
        parts = [f"{count:,} {kind.value.lower()}" for kind, count in counts if count or kind in _FILTER_TOOLTIPS]
        self.summary_label.setText(f"{len(self._timeline):,} in all: {', '.join(parts)}")

    def wheelEvent(self, event: QWheelEvent) -> None:
        QCoreApplication.sendEvent(self.scroll_bar, event)
        event.accept()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        keys, scroll_bar = Qt.Key, self.scroll_bar
        steps: dict[int, int] = {
            keys.Key_Up: -1,
            keys.Key_Down: 1,
            keys.Key_PageUp: -scroll_bar.pageStep(),
            keys.Key_PageDown: scroll_bar.pageStep(),
        }
        if event.key() in steps:
            scroll_bar.setValue(scroll_bar.value() + steps[event.key()])
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._invalidate_layout()

    def _filter_lanes(self, detections: Mapping[DetectionStatus, Mask]) -> Ints:
        order = np.arange(len(self._timeline)) if self.sort_combo_box.currentIndex() else self._timeline.lanes_by_size
        return order if self.filter_control.value is None else order[detections[self.filter_control.value][order]]

    def _scroll_to_selection(self, lane_indices: Ints, row_count: int) -> None:
        if self._selected_index is not None:
            row_indices = (
                np.flatnonzero(np.isin(lane_indices, self._timeline.get_story_lanes(self._selected_index)))
                - self.scroll_bar.value()
            )
            if len(row_indices) and not ((row_indices >= 0) & (row_indices < row_count)).any():
                self.scroll_bar.setValue(self.scroll_bar.value() + int(row_indices[0]) - row_count // 2)

    def _reset_view(self) -> None:
        self.scroll_bar.setValue(0)
        self.canvas.show_full_range()
        self.deferred_update.schedule_update()

    def _invalidate_layout(self) -> None:
        self._timeline_figure = self._selected_index = None
        self.deferred_update.schedule_update()
