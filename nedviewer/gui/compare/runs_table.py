"""The table of runs and their costs."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QIcon, QKeyEvent, QMouseEvent, QPainter, QPen, QPixmap

from nedviewer.evaluation.comparison import RunComparisonEntry
from nedviewer.evaluation.det import OperatingPoint
from nedviewer.gui.compare.comparison_model import ComparisonModel
from nedviewer.gui.compare.tables import (
    OpenableTable,
    create_number_column,
)
from nedviewer.gui.model.formatting import format_run_time, format_story_count
from nedviewer.gui.model.runner import RunController
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.table import TableColumn
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.support.formatting import format_cost, format_false_alarm_rate, format_miss_rate

_CHECKBOX_WIDTH = 26
_ICON_PIXELS = 42


class RunsTable(OpenableTable):
    """Lists the runs. Space or a checkbox click includes or excludes a run; Enter or a double click opens it."""

    def __init__(self, model: ComparisonModel, runner: RunController) -> None:
        self._comparison_model, state = model, model.state
        self.runs = state.runs
        columns = [
            TableColumn("Run", self._format_name, icon=self._create_checkbox_icon, tooltip="Tick the runs to compare."),
            create_number_column(
                "Minimum cost*",
                self._create_metric_getter(lambda entry: entry.bootstrap.curve.minimum.cost),
                format_cost,
                104,
                "The cost at the best threshold for these very stories, which nobody knows in advance.",
            ),
            TableColumn(
                "95% interval",
                self._format_interval,
                96,
                numeric=True,
                muted=True,
                tooltip="Of the minimum cost, from 1,000 bootstrap samples of the events.",
            ),
            create_number_column(
                "Held out",
                self._get_held_out_cost,
                format_cost,
                66,
                "The cost on later stories, at a threshold tuned on earlier ones: see Honest threshold.",
            ),
            create_number_column(
                "Cost",
                self._create_metric_getter(lambda entry: self._get_actual_point(entry).cost),
                format_cost,
                56,
                "The cost at the run's own threshold, which tracks the minimum until you move it.",
            ),
            create_number_column(
                "Missed",
                self._create_metric_getter(lambda entry: self._get_actual_point(entry).p_miss),
                format_miss_rate,
                60,
                "At that threshold.",
            ),
            create_number_column(
                "False alarms",
                self._create_metric_getter(lambda entry: self._get_actual_point(entry).p_fa),
                format_false_alarm_rate,
                86,
                "At that threshold.",
            ),
            create_number_column("Time", self._get_elapsed_seconds, format_run_time, 58, "How long the run took."),
        ]
        super().__init__("Compared runs", columns, "No runs yet")
        self.item_selected.connect(lambda run_index: state.set_run(self.runs[run_index]))
        signals = state.runs_changed, state.run_changed, state.threshold_changed, runner.progressed
        DeferredUpdate(
            self,
            self._update_rows,
            *signals,
            model.included_runs_changed,
            model.comparison_changed,
            model.split_changed,
        )

    def on_row_clicked(self, x: float) -> None:
        if x < get_theme().scale_px(_CHECKBOX_WIDTH):
            self._toggle_current_run()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.position().x() < get_theme().scale_px(_CHECKBOX_WIDTH):
            self.mousePressEvent(event)
        elif self.rowAt(round(event.position().y())) >= 0:
            self.open_current()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self._toggle_current_run()
        else:
            super().keyPressEvent(event)

    def _toggle_current_run(self) -> None:
        if self.current_item is not None:
            self._comparison_model.toggle_run(self.runs[self.current_item])

    def _update_rows(self) -> None:
        state = self._comparison_model.state
        self.runs = state.runs
        self.set_items(np.arange(len(self.runs)))
        run_index = self.runs.index(state.run) if state.run else None
        self.set_current_item(run_index, scroll=run_index != self.current_item)

    def _get_entry(self, run_index: int) -> RunComparisonEntry | None:
        comparison = self._comparison_model.comparison
        return comparison.entries.get(self.runs[run_index]) if comparison else None

    def _create_metric_getter(self, get_metric: Callable[[RunComparisonEntry], float]) -> Callable[[int], float | None]:
        return lambda run_index: get_metric(entry) if (entry := self._get_entry(run_index)) else None

    def _get_actual_point(self, entry: RunComparisonEntry) -> OperatingPoint:
        return entry.bootstrap.curve.find_point(self._comparison_model.get_threshold(entry))

    def _format_name(self, run_index: int) -> str:
        run = self.runs[run_index]
        return run.name if run.is_finished else f"{run.name} ({format_story_count(len(run.scores))} so far)"

    def _format_interval(self, run_index: int) -> str:
        entry = self._get_entry(run_index)
        return f"{format_cost(entry.min_cost.low)}–{format_cost(entry.min_cost.high)}" if entry else "–"

    def _get_held_out_cost(self, run_index: int) -> float | None:
        holdout = self._comparison_model.holdouts.get(self.runs[run_index])
        return holdout.held_out_point.cost if holdout else None

    def _get_elapsed_seconds(self, run_index: int) -> float | None:
        return None if self.runs[run_index].is_imported else self.runs[run_index].seconds

    def _create_checkbox_icon(self, run_index: int) -> QIcon:
        """Return the checkbox for `run_index`, filled with its curve's colour if the run is included."""
        run, pixmap = self.runs[run_index], QPixmap(_ICON_PIXELS, _ICON_PIXELS)
        pixmap.fill(Qt.GlobalColor.transparent)
        is_checked = run in self._comparison_model.included_runs
        colour = QColor(
            get_theme().get_series_colour(self._comparison_model.colour_indices[run])
            if is_checked
            else get_theme().colours.faint
        )
        with QPainter(pixmap) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(colour, 3))
            painter.setBrush(colour if is_checked else Qt.GlobalColor.transparent)
            painter.drawRoundedRect(QRectF(pixmap.rect()).adjusted(2, 2, -2, -2), 10, 10)
            if is_checked:
                get_theme().get_icon("check", get_theme().colours.panel).paint(painter, pixmap.rect())
        return QIcon(pixmap)
