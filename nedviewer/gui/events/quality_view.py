"""BCubed against granularity, and the worst wrong merges and splits."""

import numpy as np
from PySide6.QtWidgets import QWidget

from nedviewer.events.grouping import MAX_GRANULARITY, MIN_GRANULARITY
from nedviewer.events.quality import BCubed, GroupingError, GroupingQuality, compute_bcubed_curve
from nedviewer.figures.events import build_bcubed_figure, build_bcubed_overlay
from nedviewer.gui.events.detail import BIAS_NOTE
from nedviewer.gui.model.formatting import format_story_count
from nedviewer.gui.model.jobs import LatestOnlyExecutor
from nedviewer.gui.plotting.plot import Plot
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.buttons import SegmentedControl
from nedviewer.gui.widgets.labels import ElidedLabel, format_tooltip
from nedviewer.gui.widgets.layout import create_column, create_row
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.table import ItemTable, TableColumn

_GRANULARITIES = np.linspace(MIN_GRANULARITY, MAX_GRANULARITY, 41)


class QualityView(QWidget):
    """Measures the events against the labels, whatever the filters. A drag on the plot sets the granularity."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__()
        self._state, self._events = context.state, context.events
        self._executor = LatestOnlyExecutor(context.jobs, preempt=False)
        self._curve_key: object = None
        self._errors: list[GroupingError] = []
        self.plot = Plot(drag_anywhere=True)
        self.plot.dragged.connect(lambda x, _: self._events.set_granularity(round(x, 2)))
        self.kind_control = SegmentedControl("Errors to list")
        self.kind_control.add_segment("merges", "Wrong merges", "Events that mix several labels, the worst first")
        self.kind_control.add_segment("splits", "Wrong splits", "Labels divided between events, the worst first")
        self.count_label = ElidedLabel(role="small")
        columns = [
            TableColumn("Story", self._get_headline),
            TableColumn("Parts", self._format_parts, 78, numeric=True, muted=True),
        ]
        self.table = ItemTable("Grouping errors", columns, "None at this granularity.")
        self.table.horizontalHeader().hide()
        self.table.item_selected.connect(self._select_error)
        heading = create_row(self.kind_control, self.count_label, stretch=self.count_label)
        self.setLayout(layout := create_row(spacing=12))
        layout.addWidget(self.plot, 1)
        layout.addLayout(create_column(heading, self.table, spacing=4), 1)
        self._update = DeferredUpdate(self, self._show_quality, self._events.changed, self.kind_control.value_selected)
        self._state.run_changed.connect(self._clear_curve)

    def _clear_curve(self) -> None:
        self._executor.cancel()
        self._curve_key = None
        self.plot.show_message("")

    def _show_quality(self) -> None:
        table, labels = self._events.table, self._state.workspace.corrected_stream.events
        quality = None if table is None else GroupingQuality(table.partition.event_ids, labels)
        result = quality and quality.compute_bcubed()
        self._errors = []
        if table is not None and quality and result:
            partition = table.partition
            if (key := (table.summariser, len(partition), labels, partition.edits)) != self._curve_key:
                self._curve_key = key
                self._executor.submit(
                    lambda _: compute_bcubed_curve(partition.grouping, labels, _GRANULARITIES, partition.edits),
                    self._draw_curve,
                )
            self.plot.set_overlay(build_bcubed_overlay(partition.granularity, result))
            is_merges = self.kind_control.value == "merges"
            self._errors = quality.find_wrong_merges() if is_merges else quality.find_wrong_splits()
        else:
            self._clear_curve()
            self.plot.show_message("No labelled story yet", "Accept an event, or correct one and then accept it.")
        self.count_label.setText(f"{format_story_count(result.story_count)} labelled" if result else "")
        self.count_label.setToolTip(format_tooltip(f"Only stories with exactly one label count. {BIAS_NOTE}"))
        self.table.set_items(np.arange(len(self._errors)))
        self.table.set_current_item(None)

    def _draw_curve(self, results: list[BCubed]) -> None:
        self.plot.draw_figure(build_bcubed_figure(_GRANULARITIES, results), self.plot.canvas.overlay)

    def _get_headline(self, row: int) -> str:
        return self._state.workspace.stream.stories.get_headline(int(self._errors[row].get_part(0)[0]))

    def _format_parts(self, row: int) -> str:
        return f"{self._errors[row].part_count} {'labels' if self.kind_control.value == 'merges' else 'events'}"

    def _select_error(self, row: int) -> None:
        """Select the first story of the second largest part: the one that was wrongly included or left out."""
        self._state.selection.select_story(int(self._errors[row].get_part(1)[0]))
