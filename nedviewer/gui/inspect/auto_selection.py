"""Automatic selection of the default story and of the compared story."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QObject

from nedviewer.diagnostics.pairing import (
    PairExplanation,
    explain_pair,
    find_event_neighbour,
    find_masking_story,
    is_same_event,
)
from nedviewer.evaluation.assessment import Outcome
from nedviewer.evaluation.trials import Role
from nedviewer.gui.model.jobs import JobManager, LatestOnlyExecutor
from nedviewer.gui.model.precompile import precompile_kernels
from nedviewer.gui.model.state import AppState
from nedviewer.runs.run import Run
from nedviewer.support.progress import Progress


class DefaultStorySelector(QObject):
    """Until the user selects a story, suggests the costliest miss or the last alarm, or a growing stream's newest."""

    def __init__(self, state: AppState, parent: QObject) -> None:
        super().__init__(parent)
        self._state = state
        self._initial_story_count = 0
        state.stream_replaced.connect(self._count_stories)
        state.evaluation_changed.connect(self._suggest_story)

    def _count_stories(self) -> None:
        self._initial_story_count = len(self._state.workspace.stream)

    def _suggest_story(self) -> None:
        state, evaluation = self._state, self._state.evaluation
        if state.selection.is_user_selected or state.replay_position or not (evaluation and state.stream):
            return
        if len(evaluation) < len(state.stream):
            return
        if len(state.stream) > self._initial_story_count:
            state.selection.suggest_story(len(evaluation) - 1)
        elif state.selection.story_index is None:
            errors = evaluation.get_error_indices(state.threshold)
            misses = errors[evaluation.roles[errors] == Role.TARGET]
            alarms = np.flatnonzero(evaluation.novelty >= state.threshold)
            state.selection.suggest_story([*misses[:1], *alarms[-1:], 0][0])


class ComparedStorySelector:
    """Selects the earlier story that the selected story is compared with, and computes their `pairing`.

    A miss is compared with its masking story, a false alarm with its own event, and any other story with its nearest
    neighbour. The stored neighbours give a provisional story. The detector, queried in a worker, gives the final one,
    and `on_change` is then called.
    """

    def __init__(self, state: AppState, jobs: JobManager, on_change: Callable[[], object]) -> None:
        self.pairing: PairExplanation | None = None
        self.default_story: int | None = None
        """The automatically selected story. It differs from the compared story if the user has selected another."""
        self._state = state
        self._on_change = on_change
        self._executor = LatestOnlyExecutor(jobs)
        self._cache_key: object = None
        self._paired_story: int | None = None

    @property
    def is_pending(self) -> bool:
        """Whether the worker has yet to deliver `pairing`."""
        return self.pairing is None and self._executor.has_pending_result

    def update(self) -> None:
        """Request a new pairing if the run, the selection, its outcome or its events have changed."""
        state, selection = self._state, self._state.selection
        run, story_index, evaluation = state.run, state.scored_selection, state.evaluation
        if run is None or story_index is None or evaluation is None:
            self._executor.cancel()
            self._cache_key = self.pairing = None
            selection.set_compared_story(None)
            return
        events, outcome = evaluation.stream.events, state.get_outcome(story_index)
        error_outcome = outcome if outcome in (Outcome.MISS, Outcome.FALSE_ALARM) else None
        cache_key, compared_story = (run, story_index, error_outcome, events[story_index]), selection.compared_story
        if cache_key == self._cache_key and compared_story is not None:
            if compared_story != self._paired_story:
                self._request_pairing(run, story_index, compared_story, lambda: compared_story)
        elif cache_key != self._cache_key or self._paired_story is not None:
            self._cache_key = cache_key
            neighbours = [neighbour for neighbour in run.scores.neighbours[story_index].tolist() if neighbour >= 0]
            if error_outcome is Outcome.FALSE_ALARM:
                same_event_neighbour = next(
                    (neighbour for neighbour in neighbours if is_same_event(events, story_index, neighbour)), None
                )
                self._request_pairing(
                    run, story_index, same_event_neighbour, lambda: find_event_neighbour(run, events, story_index)
                )
            elif neighbours:
                self._request_pairing(
                    run,
                    story_index,
                    neighbours[0],
                    lambda: find_masking_story(run, story_index) if error_outcome else neighbours[0],
                )
            else:
                self._executor.cancel()
                self.pairing = self._paired_story = None
            self.default_story = self._paired_story
            selection.set_compared_story(self._paired_story)

    def _request_pairing(
        self, run: Run, story_index: int, provisional_index: int | None, find_compared_story: Callable[[], int]
    ) -> None:
        def compute_pairing(progress: Progress) -> PairExplanation:
            precompile_kernels(run.settings.detector, progress)
            return explain_pair(run, story_index, find_compared_story())

        def on_result(pairing: PairExplanation) -> None:
            state = self._state
            current_key = state.run, state.scored_selection, state.selection.compared_story
            if current_key == (run, story_index, provisional_index):
                if provisional_index == self.default_story:
                    self.default_story = pairing.earlier_index
                self.pairing, self._paired_story = pairing, pairing.earlier_index
                state.selection.set_compared_story(pairing.earlier_index)
                self._on_change()
            else:
                self._cache_key = None

        self.pairing, self._paired_story = None, provisional_index
        self._executor.submit(compute_pairing, on_result)
