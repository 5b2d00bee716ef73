"""Holdout evaluation of the selected run's threshold."""

import numpy as np
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QWidget

from nedviewer.evaluation.comparison import Holdout, RunComparisonEntry
from nedviewer.figures.comparison import build_split_marks
from nedviewer.figures.timeline import StreamAxis, TimelineBuilder
from nedviewer.gui.compare.comparison_model import ComparisonModel
from nedviewer.gui.model.formatting import format_timestamp
from nedviewer.gui.plotting.plot import Plot
from nedviewer.gui.widgets.buttons import create_button
from nedviewer.gui.widgets.empty_state import PlaceholderStack
from nedviewer.gui.widgets.inputs import NumberSpinBox
from nedviewer.gui.widgets.labels import ElidedLabel, Label
from nedviewer.gui.widgets.layout import create_column, create_row, wrap_in_widget
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.support.formatting import format_cost, format_false_alarm_rate, format_miss_rate

_METRIC_CAPTIONS = {
    "tuned": "Minimum before the line, found on those same stories",
    "held_out": "Honest cost: that threshold, after the line",
    "oracle": "Minimum after the line, known only in hindsight",
}


class HoldoutView(PlaceholderStack):
    """Tunes a threshold on the stories before a draggable split, and displays its cost on those after it."""

    def __init__(self, model: ComparisonModel) -> None:
        self._model, state = model, model.state
        self._entry: RunComparisonEntry | None = None
        self.name_label, self.time_label = ElidedLabel(role="strong"), Label(role="muted")
        self.split_spin_box = NumberSpinBox("Stories to tune on", 1, 1, "Or drag the line in the picture.")
        self.split_spin_box.setDecimals(0)
        self.split_spin_box.setFixedWidth(72)
        self.apply_button = create_button(
            "Use this threshold", self._apply_threshold, tooltip="Make the tuned threshold this run's own."
        )
        self.plot = Plot(drag_anywhere=True)
        self.cost_labels = {key: Label(role="figure") for key in _METRIC_CAPTIONS}
        self.rate_labels = {key: Label(role="muted") for key in _METRIC_CAPTIONS}
        super().__init__(self._create_content())
        self.plot.dragged.connect(self._on_dragged)
        self.split_spin_box.valueChanged.connect(lambda story_count: model.set_split_index(int(story_count)))
        DeferredUpdate(self, self._update_run, model.comparison_changed, state.run_changed)
        DeferredUpdate(self, self._update_split, model.split_changed)

    def _create_content(self) -> QWidget:
        header = create_row(
            self.name_label,
            Label("Tune on the first", "muted"),
            self.split_spin_box,
            self.time_label,
            self.apply_button,
            stretch=self.name_label,
        )
        metric_row = create_row(spacing=16)
        for key, caption in _METRIC_CAPTIONS.items():
            value_row = create_row(self.cost_labels[key], self.rate_labels[key], None)
            metric_row.addLayout(create_column(value_row, Label(caption, "small", wrap=True), None, spacing=0), 1)
        layout = create_column(header, self.plot, metric_row, spacing=6, stretch=self.plot)
        layout.setContentsMargins(4, 8, 4, 0)
        return wrap_in_widget(layout)

    @property
    def _holdout(self) -> Holdout | None:
        return self._model.holdouts.get(self._entry.run) if self._entry else None

    def _update_run(self) -> None:
        comparison, run = self._model.comparison, self._model.state.run
        self._entry = comparison.entries.get(run) if comparison and run else None
        if self._entry is None:
            self.show_placeholder("Select a ticked run", "Its threshold is tuned on the start of a labelled stream.")
            return
        evaluation = self._entry.evaluation
        self._timeline = TimelineBuilder(evaluation, StreamAxis(evaluation.stream.stories, by_time=True))
        self._arrival_times = np.maximum.accumulate(self._timeline.x)
        self.name_label.setText(self._entry.run.name)
        with QSignalBlocker(self.split_spin_box):
            self.split_spin_box.setMaximum(len(evaluation) - 1)
        self.plot.draw_figure(self._timeline.figure)
        self.show_content()
        self._update_split()

    def _update_split(self) -> None:
        if self._entry is None:
            return
        split_index, holdout = self._model.split_index, self._holdout
        with QSignalBlocker(self.split_spin_box):
            self.split_spin_box.setValue(split_index)
        time = format_timestamp(self._entry.evaluation.stream.stories.times[split_index - 1], with_time=False)
        self.time_label.setText(f"stories, up to {time}" if time else "stories")
        threshold = holdout.tuned_point.threshold if holdout else self._model.get_threshold(self._entry)
        self.plot.set_overlay(
            [
                self._timeline.scatter_builder.build_scatter(threshold, None),
                *build_split_marks(self._arrival_times, split_index, holdout),
            ]
        )
        self.apply_button.setEnabled(holdout is not None)
        points = (holdout.tuned_point, holdout.held_out_point, holdout.oracle_point) if holdout else (None, None, None)
        for key, point in zip(_METRIC_CAPTIONS, points, strict=True):
            self.cost_labels[key].setText(format_cost(point.cost) if point else "–")
            self.rate_labels[key].setText(
                f"{format_miss_rate(point.p_miss)} missed, {format_false_alarm_rate(point.p_fa)} false" if point else ""
            )
        if holdout is None and self._model.holdouts:
            self.rate_labels["held_out"].setText("Each side needs a labelled event")

    def _on_dragged(self, x: float) -> None:
        self._model.set_split_index(int(np.searchsorted(self._arrival_times, x)))

    def _apply_threshold(self) -> None:
        if holdout := self._holdout:
            self._model.state.set_threshold(holdout.tuned_point.threshold)
