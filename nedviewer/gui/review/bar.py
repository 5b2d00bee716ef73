"""The review bar under the story, with its note editor and cost comparison."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QAction, QKeyEvent
from PySide6.QtWidgets import QLineEdit, QMenu, QPushButton, QWidget

from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.gui.model.jobs import LatestOnlyExecutor
from nedviewer.gui.model.state import AppState
from nedviewer.gui.review.reviewer import ReviewController
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.buttons import create_button, create_icon_button
from nedviewer.gui.widgets.inputs import ComboBox
from nedviewer.gui.widgets.labels import Label, format_tooltip, set_accessible_name
from nedviewer.gui.widgets.layout import create_row, make_opaque
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.shortcuts import SHORTCUTS
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.review.queues import QueueKind

_DEBOUNCE_MS = 400
_COST_TOOLTIP = (
    "The cost at this threshold, with the labels that the stream was read with and with your corrections. "
    "Reviewing only errors flatters a detector, since wrong labels that favour it go unseen."
)
_WIDEST_COST_TEXT = "Corrected labels  00.000"
_QUEUE_TOOLTIP = (
    "Errors: the listed misses and false alarms, worst first.\n"
    "Sample: stories to label, most of them where the threshold is in doubt. Only this can reveal misses.\n"
    "Alarms: the listed alarms, highest score first."
)
_VERDICT_BUTTONS = {
    "real_error": ("Real error", "The label is right and the detector is wrong. Goes on to the next story."),
    "wrong_label": ("Wrong label", "The label is at fault. Stays on the story, so that you can relabel it."),
    "unsure": ("Unsure", "Goes on to the next story."),
}
_LABEL_BUTTONS = {
    "new_event": ("New event", "This is the first story of its event."),
    "same_event": ("Same event", "It is about the same event as the earlier story beside it."),
    "unjudge": ("Unjudged", "Leave it out of every cost."),
}
_RELABEL_ACTIONS = "new_event", "same_event", "move_to_event", "merge_events", "unjudge", "restore_label"


class NoteEditor(QLineEdit):
    """Edits the selected story's note. Input is stored after a debounce; one editing session is one undo step."""

    focus_released = Signal()  # by Enter or Escape

    def __init__(self, state: AppState, controller: ReviewController) -> None:
        super().__init__(placeholderText=f"Note ({SHORTCUTS['note']})")
        set_accessible_name(self, "Note")
        self._state = state
        self._controller = controller
        self._story_index: int | None = None
        self._should_amend = False
        self._debounce_timer = QTimer(self, singleShot=True, interval=_DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(self._store_note)
        self.textEdited.connect(lambda: self._debounce_timer.start())
        self.editingFinished.connect(self.finish_editing)
        DeferredUpdate(
            self, self._load_note, state.selection.changed, state.review_changed, state.replay_position_changed
        )

    def begin_editing(self) -> None:
        """Take the focus, with the cursor at the end of the note."""
        self.setFocus()
        self.end(False)

    def finish_editing(self) -> None:
        """Store any pending input, and end the undo step."""
        if self._debounce_timer.isActive():
            self._store_note()
        self._should_amend = False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape):
            self.finish_editing()
            self.focus_released.emit()
        else:
            super().keyPressEvent(event)

    def _store_note(self) -> None:
        self._debounce_timer.stop()
        if self._story_index is not None and self.text().strip() != self._state.review[self._story_index].note:
            self._controller.write_note(self._story_index, self.text(), amend=self._should_amend)
            self._should_amend = True

    def _load_note(self) -> None:
        story_index = self._controller.story_index
        if story_index != self._story_index:
            self.finish_editing()
            if self.hasFocus():  # Further input must not edit another story's note.
                self.focus_released.emit()
        self._story_index = story_index
        note = "" if story_index is None else self._state.review[story_index].note
        if note != self.text().strip() and not self._debounce_timer.isActive():
            self.setText(note)
            self.home(False)
        self.setToolTip(format_tooltip(note))
        self.setEnabled(story_index is not None)


class CostComparisonLabel(Label):
    """The cost under the original and the corrected labels. It is hidden if there are no corrections."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(role="small")
        set_accessible_name(self, "Cost under both labels", _COST_TOOLTIP)
        self.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._state = context.state
        self._executor = LatestOnlyExecutor(context.jobs)
        self._cache_key: object = None
        self._original_evaluation: RunEvaluation | None = None

    def update_costs(self) -> None:
        """Update the text, and evaluate the original labels in a worker if the cached evaluation is stale."""
        state, corrected, source = self._state, self._state.evaluation, self._state.original_stream
        if not (corrected and source and state.review.has_corrections and source.events.is_labelled.any()):
            self._cache_key = self._original_evaluation = None
            self._executor.cancel()
            self.hide()
            return
        costs, weighting = state.costs, state.weighting
        cache_key = source, state.run, len(corrected), costs, weighting
        if cache_key != self._cache_key:
            self._cache_key, self._original_evaluation = cache_key, None
            self._executor.submit(lambda _: RunEvaluation(source, corrected.scores, costs, weighting), self._on_result)
        self.setText(
            f"Original labels  {self._format_cost(self._original_evaluation)}\n"
            f"Corrected labels  {self._format_cost(corrected)}"
        )
        # A fixed size avoids a window relayout on each text change.
        self.setFixedSize(get_theme().measure_text(_WIDEST_COST_TEXT, "small"), get_theme().scale_px(30))
        self.show()

    def _on_result(self, original: RunEvaluation) -> None:
        self._original_evaluation = original
        self.update_costs()

    def _format_cost(self, evaluation: RunEvaluation | None) -> str:
        if evaluation is None:
            return "…"
        return f"{evaluation.curve.find_point(self._state.threshold).cost:.3f}" if evaluation.curve else "–"


class ReviewBar(QWidget):
    """The queue, decision and note controls. The buttons mirror `actions`, which is keyed by shortcut name."""

    def __init__(self, context: FeatureContext, controller: ReviewController, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._state, self._controller, self._actions = context.state, controller, actions
        self.queue_combo_box = ComboBox(
            "Queue", {queue: queue.value.capitalize() for queue in QueueKind}, _QUEUE_TOOLTIP
        )
        self.queue_combo_box.setSizeAdjustPolicy(ComboBox.SizeAdjustPolicy.AdjustToContents)
        self.queue_combo_box.value_selected.connect(lambda: controller.select_queue(self.queue_combo_box.value))
        self.progress_label = Label(role="muted")
        self.note_editor = NoteEditor(context.state, controller)
        self.note_editor.setMinimumWidth(60)
        self.cost_label = CostComparisonLabel(context)
        self._decision_buttons = {
            name: self._create_decision_button(name, *texts)
            for name, texts in (_VERDICT_BUTTONS | _LABEL_BUTTONS).items()
        }
        arrow_row = create_row(
            self._create_arrow_button("up", "previous_error"),
            self._create_arrow_button("down", "next_error"),
            spacing=0,
        )
        decision_row = create_row(*self._decision_buttons.values(), self._create_relabel_button(), spacing=4)
        self.setLayout(
            create_row(
                self.queue_combo_box,
                arrow_row,
                self.progress_label,
                decision_row,
                self.note_editor,
                self.cost_label,
                spacing=6,
                stretch=self.note_editor,
            )
        )
        self.setContentsMargins(0, 2, 0, 0)
        make_opaque(self, on_card=False)
        self.setMinimumWidth(480)  # Below the layout's minimum, so that the bar does not widen a small window.
        DeferredUpdate(self, self._update_queue, controller.queue_changed)
        signals = self._state.listing.changed, self._state.review_changed, controller.queue_changed, get_theme().changed
        DeferredUpdate(self, self._update_progress, *signals)

    def _create_arrow_button(self, icon: str, name: str) -> QWidget:
        action = self._actions[name]
        arrow = create_icon_button(icon, f"{action.text()} ({SHORTCUTS[name]})", action.trigger)
        action.enabledChanged.connect(arrow.setEnabled)
        return arrow

    def _create_decision_button(self, name: str, text: str, tooltip: str) -> QPushButton:
        action = self._actions[name]
        widget = create_button(f"{SHORTCUTS[name]}  {text}", partial(self._trigger_decision, name))
        set_accessible_name(widget, text, tooltip)
        widget.setCheckable(action.isCheckable())
        action.enabledChanged.connect(widget.setEnabled)
        action.toggled.connect(widget.setChecked)
        return widget

    def _trigger_decision(self, name: str) -> None:
        action = self._actions[name]
        self._actions["clear_verdict" if action.isChecked() else name].trigger()
        self._decision_buttons[name].setChecked(action.isChecked())

    def _create_relabel_button(self) -> QPushButton:
        widget = QPushButton("Relabel  ")
        set_accessible_name(widget, "Relabel", "Correct this story's event. The source file is never changed.")
        widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        menu = QMenu(widget)
        menu.addActions([self._actions[name] for name in _RELABEL_ACTIONS])
        widget.setMenu(menu)
        return widget

    def _update_queue(self) -> None:
        queue = self._controller.queue
        self.queue_combo_box.set_value(queue)
        for name, widget in self._decision_buttons.items():
            widget.setVisible((name in _VERDICT_BUTTONS) == (queue is QueueKind.ERRORS))

    def _update_progress(self) -> None:
        review_queue, text = self._controller.review_queue, ""
        if review_queue:
            done_text, total_text = (
                f"{np.count_nonzero(mask):,}" for mask in (review_queue.done_mask, review_queue.member_mask)
            )
            text = f"{done_text} of {total_text} done" if review_queue.member_mask.any() else "None listed"
        self.progress_label.setText(text)
        widest_text = f"000 of {len(self._state.evaluation or ()):,} done"
        self.progress_label.setFixedSize(get_theme().measure_text(widest_text), get_theme().scale_px(20))
        self.cost_label.update_costs()
