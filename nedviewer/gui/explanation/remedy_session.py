"""The remedy that is being tried, and the search for better settings."""

from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from nedviewer.diagnostics.causes import CauseAnalysis
from nedviewer.diagnostics.passages import find_word_forms
from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.experiments.remedies import (
    RankedRemedy,
    Remedy,
    RemedyEffect,
    create_ignore_remedy,
    list_search_remedies,
    measure_effect,
    rank_remedies,
)
from nedviewer.gui.model.jobs import LatestOnlyExecutor
from nedviewer.gui.model.precompile import precompile_kernels
from nedviewer.gui.services.context import FeatureContext
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings
from nedviewer.support.progress import Progress
from nedviewer.text.ignore_list import IgnoreList
from nedviewer.workspace.remedy_log import KEPT, REMEDY_LOG, UNDONE, RemedyRecord


@dataclass(eq=False)
class RemedyAttempt:
    """A remedy, with the runs before and after it."""

    remedy: Remedy
    baseline: Run
    challenger: Run
    is_new_run: bool
    """Whether `challenger` was started for this attempt, so that undoing may remove it."""
    effect: RemedyEffect | None = None
    record_index: int | None = None


class RemedySession(QObject):
    """Runs remedies against the current run of `context`, and records them in the workspace."""

    started = Signal()  # an attempt or a search
    changed = Signal()

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context)
        self._context, self._state = context, context.state
        self.attempt: RemedyAttempt | None = None
        self.ranking: tuple[Run, list[RankedRemedy]] | None = None
        """The last search's run and result."""
        self._effect_executor = LatestOnlyExecutor(context.jobs)
        self._search_executor = LatestOnlyExecutor(context.jobs, "Finding better settings", on_end=self.changed.emit)
        context.runner.ended.connect(self._on_run_ended)
        for signal in (self._state.labels_changed, self._state.costs_changed):
            signal.connect(self._request_effect)
        self._state.runs_changed.connect(self._drop_removed_runs)
        self._state.stream_replaced.connect(self._search_executor.cancel)

    @property
    def is_searching(self) -> bool:
        return self._search_executor.has_pending_result

    @property
    def ignore_list(self) -> IgnoreList:
        """The list that the next entry extends."""
        return self._get_base_settings().ignore_list

    def ignore_entries(self, entries: list[str]) -> None:
        """Try the run without `entries`, too."""
        self.try_ignore_list(self.ignore_list.with_entries(entries))

    def ignore_term(self, term: str) -> None:
        """Try the run without every word whose stem is `term`."""
        if run := self._state.run:
            self._context.jobs.start(partial(find_word_forms, run, term), self.ignore_entries)

    def try_ignore_list(self, ignore_list: IgnoreList) -> None:
        """Try the run with `ignore_list` in place of its own."""
        if run := self._state.run:
            self.try_remedy(create_ignore_remedy(run.settings, ignore_list))

    def try_remedy(self, remedy: Remedy, baseline: Run | None = None) -> None:
        """Run `remedy` in the background, then make it current and compare it with `baseline` or the current run."""
        baseline = baseline or self._state.run
        if baseline is None or remedy.settings == baseline.settings:
            return
        if self.attempt and self.attempt.effect is None:
            self.undo_attempt()
        if baseline in (runs := self._state.runs):
            challenger = self._context.runner.start_run(remedy.settings, select=False)
            self.attempt = RemedyAttempt(remedy, baseline, challenger, challenger not in runs)
            self._request_effect()
            self.started.emit()
            self.changed.emit()

    def keep_attempt(self) -> None:
        """Make the run with the remedy current. The earlier run stays in the workspace."""
        if attempt := self._end_attempt(KEPT):
            self._state.set_run(attempt.challenger)

    def undo_attempt(self) -> None:
        """Return to the run without the remedy, and remove the run that was started for it."""
        if attempt := self._end_attempt(UNDONE):
            if self._state.run is attempt.challenger:
                self._state.set_run(attempt.baseline)
            if attempt.is_new_run:
                self._state.remove_run(attempt.challenger)

    def start_search(self) -> None:
        """Rank the remedies of every cause for the current run."""
        if (run := self._state.run) and (evaluation := self._state.evaluation):
            self._end_attempt(None)
            self.ranking = None
            self._search_executor.submit(partial(_search_remedies, run, evaluation), partial(self._on_ranked, run))
            self.started.emit()
            self.changed.emit()

    def _get_base_settings(self) -> Settings:
        """An attempt that is still running is extended, so that a quick second Ignore does not discard the first."""
        attempt, run = self.attempt, self._state.run
        if attempt and attempt.effect is None and attempt.baseline is run:
            return attempt.challenger.settings
        return run.settings if run else Settings.from_values()

    def _end_attempt(self, status: str | None) -> RemedyAttempt | None:
        attempt, self.attempt = self.attempt, None
        self._effect_executor.cancel()
        if attempt and status and attempt.record_index is not None:
            self._update_record(attempt.record_index, status=status)
        self.changed.emit()
        return attempt

    def _drop_removed_runs(self) -> None:
        runs = set(self._state.runs)
        if self.ranking and self.ranking[0] not in runs:
            self.ranking = None
            self.changed.emit()
        if self.attempt and not {self.attempt.baseline, self.attempt.challenger} <= runs:
            self._end_attempt(None)

    def _on_run_ended(self, run: Run) -> None:
        if (attempt := self.attempt) and attempt.effect is None and run in (attempt.baseline, attempt.challenger):
            if run is attempt.challenger and not run.is_finished:  # It failed or was cancelled.
                self._end_attempt(None)
            self._request_effect()

    def _request_effect(self) -> None:
        state, attempt, stream = self._state, self.attempt, self._state.stream
        if attempt is None or stream is None:
            return
        runs, workspace = (attempt.baseline, attempt.challenger), state.workspace
        if attempt.effect is None and any(map(self._context.runner.get_progress, runs)):
            return

        def measure(progress: Progress) -> RemedyEffect:
            precompile_kernels("bootstrap", progress)
            threshold = workspace.thresholds.get(attempt.baseline)
            return measure_effect(stream, runs, threshold, workspace.costs, workspace.weighting)

        def on_failure(error: Exception) -> None:
            self._end_attempt(None)
            self._context.show_error(error)

        self._effect_executor.submit(measure, partial(self._on_measured, attempt), on_failure)

    def _on_measured(self, attempt: RemedyAttempt, effect: RemedyEffect) -> None:
        if attempt is not self.attempt:
            return
        attempt.effect = effect
        if attempt.record_index is None:
            attempt.record_index = len(self._get_records())
            self._append_records([RemedyRecord(attempt.remedy.description, attempt.baseline.name, effect.summary)])
            if self._state.run is attempt.baseline:
                self._state.set_run(attempt.challenger)
        else:
            self._update_record(attempt.record_index, summary=effect.summary)
        self.changed.emit()

    def _on_ranked(self, run: Run, ranking: list[RankedRemedy]) -> None:
        if run in self._state.runs:
            self.ranking = run, ranking
            self._append_records([RemedyRecord(item.remedy.description, run.name, item.summary) for item in ranking])

    def _get_records(self) -> tuple[RemedyRecord, ...]:
        return self._state.workspace.get_part(REMEDY_LOG)

    def _append_records(self, records: list[RemedyRecord]) -> None:
        self._state.set_part(REMEDY_LOG, (*self._get_records(), *records))

    def _update_record(self, index: int, **changes: str) -> None:
        records = list(self._get_records())
        records[index] = replace(records[index], **changes)
        self._state.set_part(REMEDY_LOG, tuple(records))


def _search_remedies(run: Run, evaluation: RunEvaluation, progress: Progress) -> list[RankedRemedy]:
    precompile_kernels("causes", progress)
    remedies = list_search_remedies(CauseAnalysis(run, evaluation, progress))
    for name in ("bootstrap", *{remedy.settings.detector for remedy in remedies}):
        precompile_kernels(name, progress)
    return rank_remedies(evaluation, remedies, progress)
