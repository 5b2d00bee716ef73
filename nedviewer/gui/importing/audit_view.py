"""The tab with the data quality audit of the open stream."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from nedviewer.evaluation.audit import StreamAudit
from nedviewer.gui.model.formatting import format_duration, format_for_window
from nedviewer.gui.model.jobs import LatestOnlyExecutor
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.buttons import create_button
from nedviewer.gui.widgets.empty_state import PlaceholderStack
from nedviewer.gui.widgets.labels import Label
from nedviewer.gui.widgets.layout import create_column, wrap_in_scroll_area, wrap_in_widget
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.stream.stream import Stream
from nedviewer.support.arrays import Ints

_COLUMN_COUNT = 5
_MAX_WARNING_COUNT = 20
_TOOLTIPS = {
    "Stories": "Everything that was read.",
    "Time span": "From the earliest story to the latest.",
    "First stories": "The stories that open an event: the targets that a detector is scored on.",
    "Unjudged": "Stories with no event. A detector sees them, but they do not count in the cost.",
    "Exact repeats": "Stories with the very title and text of an earlier one. They are kept.",
    "No time": "Each stays beside its neighbour in the file.",
    "Tied times": "Stories that share their time with another. The file's order decides which is first.",
    "Late": "Stories that came after one with a later time. They are scored in order of arrival.",
    "Outlying dates": "Stories dated far from those around them, which is usually a mistake.",
    "Empty": "Stories with neither title nor text.",
}


class _AuditTile(QWidget):
    def __init__(self, name: str, context: FeatureContext) -> None:
        super().__init__()
        self._story_indices: Ints = np.zeros(0, np.int64)
        self.value_label = Label(role="title", tooltip=_TOOLTIPS[name])
        self.value_label.setIndent(3)
        self._link_button = create_button(
            name, lambda: context.show_stories(name, self._story_indices), "link", _TOOLTIPS[name]
        )
        self.setLayout(create_column(self.value_label, self._link_button, spacing=0))

    def set_stories(self, story_indices: Ints, value_text: str = "") -> None:
        """Link the tile to `story_indices`, and display `value_text` or else their count."""
        self._story_indices = story_indices
        self.value_label.setText(value_text or f"{len(story_indices):,}")
        self._link_button.setEnabled(bool(len(story_indices)))


class AuditView(PlaceholderStack):
    """A tile for each audit statistic, which lists its stories on a click, and the reader's warnings."""

    def __init__(self, context: FeatureContext) -> None:
        self.tiles = {name: _AuditTile(name, context) for name in _TOOLTIPS}
        grid = QGridLayout()
        grid.setVerticalSpacing(10)
        for index, tile in enumerate(self.tiles.values()):
            grid.addWidget(tile, *divmod(index, _COLUMN_COUNT))
            grid.setColumnStretch(index % _COLUMN_COUNT, 1)
        self.warning_label = Label(role="muted", wrap=True)
        self.warning_label.setIndent(3)
        self.warning_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        super().__init__(
            wrap_in_scroll_area(wrap_in_widget(create_column(grid, self.warning_label, None, spacing=10, margin=6)))
        )
        self._state = state = context.state
        # With preemption, a busy live source would cancel every audit before it finished.
        self._executor = LatestOnlyExecutor(context.jobs, preempt=False)
        DeferredUpdate(self, self._request_audit, state.stream_changed)
        state.stream_replaced.connect(self._reset_view)
        self._reset_view()

    def _reset_view(self) -> None:
        self._executor.cancel()
        if self._state.stream is None:
            self.show_placeholder("Nothing is open", "Drop a file of stories on the window.")
        else:
            self.show_placeholder("Checking the stories…")

    def _request_audit(self) -> None:
        if (stream := self._state.stream) is not None:
            self._executor.submit(
                lambda _: StreamAudit.from_stream(stream), lambda audit: self._show_audit(stream, audit)
            )

    def _show_audit(self, stream: Stream, audit: StreamAudit) -> None:
        times = stream.stories.times[audit.span]
        seconds = float((times[-1] - times[0]) / np.timedelta64(1, "s")) if len(times) else 0
        unjudged_fraction = len(audit.unjudged) / audit.story_count
        for name, story_indices, value_text in (
            ("Stories", np.arange(audit.story_count), ""),
            ("Time span", np.unique(audit.span), format_duration(seconds) if seconds else "–"),
            ("First stories", audit.targets, ""),
            (
                "Unjudged",
                audit.unjudged,
                f"{len(audit.unjudged):,} · {unjudged_fraction:.0%}" if unjudged_fraction else "",
            ),
            ("Exact repeats", audit.duplicates, ""),
            ("No time", audit.undated, ""),
            ("Tied times", audit.tied, ""),
            ("Late", audit.late, ""),
            ("Outlying dates", audit.outlying, ""),
            ("Empty", audit.empty, ""),
        ):
            self.tiles[name].set_stories(story_indices, value_text)
        source = self._state.workspace.source_path
        self.warning_label.setText(
            "\n".join(
                format_for_window(warning, [source] if source else [])
                for warning in stream.warnings[:_MAX_WARNING_COUNT]
            )
        )
        self.show_content()
