"""The base class of plots of the current run."""

from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.gui.model.state import AppState
from nedviewer.gui.plotting.plot import Plot
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.shortcuts import SHORTCUTS

ARROW_STEPS: dict[int, int] = {Qt.Key.Key_Left: -1, Qt.Key.Key_Down: -1, Qt.Key.Key_Right: 1, Qt.Key.Key_Up: 1}


class ThresholdPlot(Plot):
    """A plot that follows the evaluation and threshold of `state`. `plot_options` are passed to `Plot`."""

    def __init__(self, state: AppState, **plot_options: Any) -> None:
        super().__init__(**plot_options)
        self.state = state
        self._drawn_evaluation: RunEvaluation | None = None
        self.deferred_update = DeferredUpdate(self, self._update_view, state.outcomes_changed, state.stream_replaced)

    def draw_run(self, evaluation: RunEvaluation) -> None:
        """Draw the figure for `evaluation`. It is called once for each new evaluation."""
        raise NotImplementedError

    def draw_threshold(self) -> None:
        """Draw the overlay for the current threshold. It is called on every frame of a drag."""
        raise NotImplementedError

    def request_redraw(self) -> None:
        """Schedule `draw_run` even if the evaluation is unchanged."""
        self._drawn_evaluation = None
        self.deferred_update.schedule_update()

    def show_labels_hint(self) -> None:
        """Display a placeholder that explains how to add event labels."""
        self.show_message(
            "This needs event labels",
            f"Open a file with an event column, or label as you read: {SHORTCUTS['new_event']} for a new "
            f"event, {SHORTCUTS['same_event']} for the same event as the neighbour.",
        )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ARROW_STEPS:
            self.state.step_threshold(ARROW_STEPS[event.key()])
        else:
            super().keyPressEvent(event)

    def _update_view(self) -> None:
        evaluation, drawn_evaluation = self.state.evaluation, self._drawn_evaluation
        self._drawn_evaluation = evaluation
        if evaluation is None:
            self.show_message("No scores yet", "They appear here as a detector runs.")
        elif not len(evaluation.sorted_novelty):
            self.show_message("No scores yet", "The stories so far are empty, or only warm the detector up.")
        else:
            if evaluation is not drawn_evaluation:
                self.draw_run(evaluation)
            if not self.is_empty:
                self.draw_threshold()
