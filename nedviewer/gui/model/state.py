"""The application state. Views observe its signals and modify it only through its methods."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication

from nedviewer.evaluation.assessment import Outcome, RunEvaluation
from nedviewer.evaluation.costs import Costs
from nedviewer.evaluation.trials import Weighting
from nedviewer.gui.model.filters import FilterModel
from nedviewer.gui.model.jobs import JobManager, LatestOnlyExecutor
from nedviewer.gui.model.listing import StoryListModel
from nedviewer.gui.model.selection import Selection, StoryHighlights
from nedviewer.review.edits import EditHistory
from nedviewer.review.review import Review, ReviewEdit
from nedviewer.runs.run import Run
from nedviewer.stream.stream import Stream
from nedviewer.support.arrays import Ints
from nedviewer.workspace.parts import StoredPart
from nedviewer.workspace.workspace import Workspace

_MAX_SYNCHRONOUS_EVALUATION_SIZE = 50_000  # A longer stream is evaluated in a worker.
_MAX_SYNCHRONOUS_REFRESH_SIZE = 5000  # The lower limit for polled scores, whose latency matters less.
_GESTURE_TIMEOUT_MS = 400


class AppState(QObject):
    """The workspace, evaluation, threshold and selection.

    Every attribute is up to date before any signal is emitted, except `workspace_changed`.
    """

    workspace_changed = Signal()  # except by `open_workspace`; for autosave, which reads only `workspace`
    stream_replaced = Signal()  # by `open_workspace`
    stream_extended = Signal(int)  # the index of the first new story
    labels_changed = Signal()
    stream_changed = Signal()  # the stream was replaced, extended or relabelled
    review_changed = Signal()  # only by `set_review`
    runs_changed = Signal()  # a run was added or removed
    run_changed = Signal()  # `run` is a different run
    costs_changed = Signal()  # `costs` or `weighting`
    part_changed = Signal(object)  # the `StoredPart` passed to `set_part`
    replay_position_changed = Signal()
    evaluation_changed = Signal()  # new scores, labels, costs, run or replay position
    threshold_changed = Signal()  # on every frame of a drag
    outcomes_changed = Signal()  # the evaluation or the threshold

    def __init__(self, jobs: JobManager, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.workspace = Workspace.from_stream(Stream.create_empty(""))
        """Immutable, so workers may share it. Empty until `open_workspace` is called."""
        self.is_open = False
        self.input_files: list[Path] = []
        """The files that the stream was opened from."""
        self.evaluation: RunEvaluation | None = None
        """The current run's evaluation up to the replay position, or None if it has no scores."""
        self.threshold = 1.0
        self.previous_threshold: float | None = None
        """The threshold at the start of the user's last gesture."""
        self.replay_position: int | None = None
        """The number of stories replayed so far, or None outside a replay."""
        self.edit_history = EditHistory()
        self.selection = Selection(self)
        self.highlights = StoryHighlights(self)
        self.run_changed.connect(self.highlights.clear)
        self.filters = FilterModel(jobs, self)
        self.listing = StoryListModel(jobs, self.filters, self)
        self._evaluation_executor = LatestOnlyExecutor(jobs, preempt=False)
        self._gesture_timer = QTimer(self, singleShot=True, interval=_GESTURE_TIMEOUT_MS)
        self._gesture_timer.timeout.connect(self._extend_gesture)

    @property
    def original_stream(self) -> Stream | None:
        """The stream with its labels as read, or None if no stream is open."""
        return self.workspace.stream if self.is_open else None

    @property
    def stream(self) -> Stream | None:
        """The stream with the review's corrections, or None if no stream is open."""
        return self.workspace.corrected_stream if self.is_open else None

    @property
    def review(self) -> Review:
        return self.workspace.review

    @property
    def runs(self) -> tuple[Run, ...]:
        return self.workspace.runs

    @property
    def run(self) -> Run | None:
        return self.workspace.current_run

    @property
    def costs(self) -> Costs:
        return self.workspace.costs

    @property
    def weighting(self) -> Weighting:
        return self.workspace.weighting

    @property
    def scored_selection(self) -> int | None:
        """The selected story's index if the evaluation includes it, and otherwise None."""
        story_index = self.selection.story_index
        return (
            story_index if story_index is not None and self.evaluation and story_index < len(self.evaluation) else None
        )

    def get_outcome(self, story_index: int) -> Outcome | None:
        """Return the outcome of `story_index` at the threshold, or None if it has no score yet."""
        if self.evaluation and story_index < len(self.evaluation):
            return self.evaluation.get_outcome(story_index, self.threshold)
        return None

    @property
    def flipped_count(self) -> int:
        if not self.evaluation or self.previous_threshold is None:
            return 0
        previous_rank, current_rank = np.searchsorted(
            self.evaluation.sorted_novelty, [self.previous_threshold, self.threshold]
        )
        return abs(int(current_rank - previous_rank))

    def has_flipped(self, story_index: int) -> bool:
        """Return whether the last threshold gesture changed the decision for `story_index`."""
        if self.evaluation is None or self.previous_threshold is None or story_index >= len(self.evaluation):
            return False
        novelty: float = self.evaluation.novelty.item(story_index)
        return (novelty >= self.threshold) != (novelty >= self.previous_threshold)

    def find_flipped_stories(self) -> Ints:
        """Return the indices of the stories whose decision the last threshold gesture changed."""
        if not self.evaluation or self.previous_threshold is None:
            return np.zeros(0, np.int64)
        get_alarm_mask = self.evaluation.get_alarm_mask
        return np.flatnonzero(get_alarm_mask(self.previous_threshold) != get_alarm_mask(self.threshold))

    def open_workspace(self, workspace: Workspace) -> None:
        """Replace the workspace with `workspace`, and reset the selection, the list criteria and the replay."""
        current_run = workspace.current_run or next(reversed(workspace.runs), None)
        self.workspace, self.is_open = workspace.with_changes(current_run=current_run), True
        self.input_files = [Path(path) for path in (workspace.source_path, *workspace.stream.arguments) if path]
        self.replay_position = None
        self.edit_history = EditHistory()
        self.selection.clear()
        self.filters.reset_stream(workspace.stream)
        self.listing.reset_criteria(workspace.stream.stories)
        self._reset_evaluation()
        for signal in (
            self.stream_replaced,
            self.stream_changed,
            self.runs_changed,
            self.run_changed,
            self.costs_changed,
            self.replay_position_changed,
            self.filters.changed,
            self.listing.criteria_changed,
        ):
            signal.emit()
        self._emit_evaluation_changed()
        self.selection.changed.emit()

    def extend_stream(self, new_stream: Stream) -> None:
        """Append the stories of `new_stream`. Runs that had scored every earlier story resume."""
        first_new_index = len(self.workspace.stream)
        self.workspace = self.workspace.append_stories(new_stream)
        self.filters.extend_stream(self.workspace.stream, new_stream)
        self.workspace_changed.emit()
        self._update_listing()
        self.stream_extended.emit(first_new_index)
        self.stream_changed.emit()
        if self.filters.mask is not None:
            self.filters.changed.emit()
        self.listing.changed.emit()

    def apply_edit(self, edit: ReviewEdit) -> None:
        """Apply `edit` to the review, as one undoable step."""
        self.set_review(self.edit_history.apply_edit(self.review, edit))

    def set_review(self, review: Review) -> None:
        """Set `review` and pin the threshold. If labels changed, the existing scores are evaluated again."""
        self.pin_threshold()
        previous_stream = self.workspace.corrected_stream
        self._update_workspace(review=review)
        is_relabelled = self.workspace.corrected_stream is not previous_stream
        if is_relabelled:
            self._evaluate_run()
        self.review_changed.emit()
        if is_relabelled:
            self.labels_changed.emit()
            self.stream_changed.emit()
            self._emit_evaluation_changed()

    def set_part[T](self, part: StoredPart[T], value: T, run: Run | None = None) -> None:
        """Store `value` as `part` of `run`, or of the workspace if that is None. A removed run is ignored."""
        if run is None or run in self.runs:
            self._update_workspace(parts=self.workspace.with_part(part, value, run).parts)
            self.part_changed.emit(part)

    def add_run(self, run: Run, *, select: bool = True) -> None:
        """Add `run`, which must use the workspace's corpus. It becomes current if `select` or if no run is current."""
        self._update_workspace(runs=(*self.runs, run))
        self.runs_changed.emit()
        if select or self.run is None:
            self.set_run(run)

    def remove_run(self, run: Run) -> None:
        """Remove `run` and its threshold. If it was the current run, the last remaining run becomes current."""
        remaining_runs = tuple(other_run for other_run in self.runs if other_run is not run)
        if run is self.run:
            self.set_run(remaining_runs[-1] if remaining_runs else None)
        self._store_threshold(run, None)
        self._update_workspace(runs=remaining_runs)
        self.runs_changed.emit()

    def set_run(self, run: Run | None) -> None:
        """Make `run` current. A removed run, which a stale view can still refer to, is ignored."""
        if run is not self.run and (run is None or run in self.runs):
            self._update_workspace(current_run=run)
            self._reset_evaluation()
            self.run_changed.emit()
            self._emit_evaluation_changed()

    def set_costs(self, costs: Costs, weighting: Weighting) -> None:
        """Set `costs` and `weighting`, and evaluate the current run again."""
        if (costs, weighting) != (self.costs, self.weighting):
            self._update_workspace(costs=costs, weighting=weighting)
            self._evaluate_run()
            self.costs_changed.emit()
            self._emit_evaluation_changed()

    def set_replay_position(self, position: int | None) -> None:
        """Evaluate only the first `position` stories and select the last, at a fixed threshold.

        None ends the replay.
        """
        if position is not None:
            position = max(1, min(position, len(self.run.scores))) if self.run and len(self.run.scores) else None
        if position != self.replay_position:
            self.replay_position = position
            self._evaluate_run()
            if position is not None:
                self.selection.suggest_story(position - 1)
            self.replay_position_changed.emit()
            self._emit_evaluation_changed()

    def refresh_scores(self) -> None:
        """Evaluate the current run again if it has new scores, except during a replay."""
        scored_count = len(self.run.scores) if self.run else 0
        if (
            self.replay_position is None
            and scored_count != len(self.evaluation or ())
            and self._evaluate_run(_MAX_SYNCHRONOUS_REFRESH_SIZE)
        ):
            self._emit_evaluation_changed()

    def set_threshold(self, threshold: float) -> None:
        """Set and pin `threshold` for the current run. It is fast enough for every frame of a drag."""
        if self.run is None:
            return
        if not self._gesture_timer.isActive():
            self.previous_threshold = self.threshold
        self._gesture_timer.start()
        self._store_threshold(self.run, float(threshold))
        self._apply_threshold(float(threshold))

    def step_threshold(self, direction: int) -> None:
        """Move the threshold to the next value that changes a decision: up if `direction` is 1, down if it is -1."""
        if self.evaluation:
            self.set_threshold(self.evaluation.step_threshold(self.threshold, direction))

    def pin_threshold(self) -> None:
        """Store the threshold for the current run, so that it no longer tracks the default."""
        if self.run and self.evaluation and self.run not in self.workspace.thresholds:
            self._store_threshold(self.run, self.threshold)

    def reset_threshold(self) -> None:
        """Unpin the threshold, so that it tracks the evaluation's default threshold."""
        if self.run and self.evaluation:
            self._gesture_timer.stop()
            self._store_threshold(self.run, None)
            self.previous_threshold = self.threshold
            self._apply_threshold(self.evaluation.default_threshold)

    def _update_workspace(self, **changes: Any) -> None:
        self.workspace = self.workspace.with_changes(**changes)
        self.workspace_changed.emit()

    def _store_threshold(self, run: Run, threshold: float | None) -> None:
        thresholds = {**self.workspace.thresholds, run: threshold}
        self._update_workspace(thresholds={key: value for key, value in thresholds.items() if value is not None})

    def _apply_threshold(self, threshold: float) -> None:
        self.threshold = threshold
        self._update_listing()
        self.threshold_changed.emit()
        self.outcomes_changed.emit()
        self.listing.changed.emit()

    def _extend_gesture(self) -> None:
        """Restart the gesture timer while a mouse button is down, so that a paused drag is one gesture."""
        if QGuiApplication.mouseButtons() != Qt.MouseButton.NoButton:
            self._gesture_timer.start()

    def _reset_evaluation(self) -> None:
        self.evaluation = self.previous_threshold = None
        self._gesture_timer.stop()
        if self.run is None or not len(self.run.scores):
            self.replay_position = None
        self._evaluation_executor.cancel()
        self._evaluate_run()

    def _evaluate_run(self, max_synchronous_size: int = _MAX_SYNCHRONOUS_EVALUATION_SIZE) -> bool:
        """Update the evaluation, and return True.

        A stream longer than `max_synchronous_size` is evaluated in a worker, which emits the signals, and the result
        is False.
        """
        stream, run = self.stream, self.run
        if stream is None or run is None or not len(run.scores):
            self._set_evaluation(None)
            return True
        evaluate = partial(
            RunEvaluation,
            stream,
            run.scores[: self.replay_position],
            self.costs,
            self.weighting,
            run.detector_threshold,
        )
        if len(stream) <= max_synchronous_size:
            self._evaluation_executor.cancel()
            self._set_evaluation(evaluate())
            return True
        self._evaluation_executor.submit(lambda _: evaluate(), self._on_evaluation_result)
        self._update_listing()
        return False

    def _on_evaluation_result(self, evaluation: RunEvaluation) -> None:
        self._set_evaluation(evaluation)
        self._emit_evaluation_changed()

    def _set_evaluation(self, evaluation: RunEvaluation | None) -> None:
        is_first, self.evaluation = self.evaluation is None, evaluation
        if self.run and self.run in self.workspace.thresholds:
            self.threshold = self.workspace.thresholds[self.run]
        elif evaluation and (is_first or self.replay_position is None):
            self.threshold, self.previous_threshold = evaluation.default_threshold, None
        self._update_listing()

    def _update_listing(self) -> None:
        self.listing.set_data(self.stream, self.evaluation, self.threshold)

    def _emit_evaluation_changed(self) -> None:
        for signal in (self.evaluation_changed, self.threshold_changed, self.outcomes_changed):
            signal.emit()
        self.listing.changed.emit()
