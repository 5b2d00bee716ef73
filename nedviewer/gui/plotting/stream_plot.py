"""The base class of plots whose x axis is the stream."""

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QTabWidget

from nedviewer.figures.timeline import StreamAxis
from nedviewer.gui.model import formatting
from nedviewer.gui.model.state import AppState
from nedviewer.gui.plotting.threshold_plot import ThresholdPlot
from nedviewer.gui.widgets.buttons import SegmentedControl
from nedviewer.gui.widgets.layout import create_row, wrap_in_widget
from nedviewer.stream.stream import Stories


class StreamPlot(ThresholdPlot):
    """A plot whose points are stories, by time or by index. A click selects a story."""

    def __init__(self, state: AppState) -> None:
        super().__init__(state, zoom="x", get_tooltip=self._format_tooltip)
        self.x_axis_switch = SegmentedControl("Lay the stories out by")
        self.x_axis_switch.add_segment("time", "Time", "Lay the stories out by their times, in UTC")
        self.x_axis_switch.add_segment("number", "Number", "Space the stories evenly, in the order of the stream")
        self.x_axis_switch.value_selected.connect(self.request_redraw)
        self.controls = create_row(self.x_axis_switch)
        """A row layout in the tab bar's corner, where it takes no height from the plot."""
        self._corner_widget = wrap_in_widget(self.controls)
        self._corner_widget.setParent(self)
        self._corner_widget.hide()
        self._cached_x_axis: tuple[Stories, str, StreamAxis] | None = None
        self.item_selected.connect(state.selection.select_story)
        state.selection.changed.connect(self.deferred_update.schedule_update)

    def get_x_axis(self, stories: Stories) -> StreamAxis:
        """Return the cached x axis of `stories` in the selected mode, time or index."""
        if self._cached_x_axis is None or self._cached_x_axis[:2] != (stories, self.x_axis_switch.value):
            self._cached_x_axis = (
                stories,
                self.x_axis_switch.value,
                StreamAxis(stories, self.x_axis_switch.value == "time"),
            )
            self.x_axis_switch.setVisible(stories.has_times)
        return self._cached_x_axis[2]

    def showEvent(self, event: QShowEvent) -> None:
        tabs = self.parentWidget()
        while tabs and not isinstance(tabs, QTabWidget):
            tabs = tabs.parentWidget()
        if isinstance(tabs, QTabWidget):
            tabs.setCornerWidget(self._corner_widget)
            self._corner_widget.show()

    def hideEvent(self, event: QHideEvent) -> None:
        self._corner_widget.hide()

    def _format_tooltip(self, story_index: int) -> str:
        evaluation = self.state.evaluation
        if not evaluation or story_index >= len(evaluation):
            return ""
        stories = evaluation.stream.stories
        details = (
            evaluation.get_outcome(story_index, self.state.threshold).label.capitalize(),
            f"novelty {evaluation.novelty[story_index]:.3f}",
            formatting.format_timestamp(stories.times[story_index]),
        )
        return f"{stories.get_headline(story_index)[:300]}\n{' · '.join(filter(None, details))}"
