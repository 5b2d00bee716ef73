"""The tab that explains the selected story's score."""

from functools import partial
from html import escape

from PySide6.QtCore import QTimer

from nedviewer.diagnostics.causes import Cause, CauseAnalysis
from nedviewer.diagnostics.diagnosis import suggest_cause
from nedviewer.diagnostics.story_explanation import ExplanationRequest, StoryExplanation
from nedviewer.evaluation.assessment import Outcome
from nedviewer.gui.explanation.cause_finder import ErrorAnalysisLoader
from nedviewer.gui.explanation.rich_text import HtmlDetailView, format_muted, format_strong, format_table
from nedviewer.gui.explanation.rows import ExplanationFormatter
from nedviewer.gui.model.formatting import format_for_window
from nedviewer.gui.model.jobs import LatestOnlyExecutor
from nedviewer.gui.model.precompile import precompile_kernels
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.empty_state import PlaceholderStack
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.runs.run import Run
from nedviewer.support.progress import Progress

_LOADING_DELAY_MS = 120  # The previous explanation stays visible for this long, to avoid flicker.
_IMPORTED_NOTE = "Imported scores come without reasons. These are plain cosines between the stories."


class StoryExplanationView(PlaceholderStack):
    """The explanation of the selected story's score and, for an error, its likely cause."""

    def __init__(self, context: FeatureContext, loader: ErrorAnalysisLoader) -> None:
        self.detail_view = HtmlDetailView("Why", self._render_html)
        super().__init__(self.detail_view)
        self._state = state = context.state
        self._loader = loader
        self._executor = LatestOnlyExecutor(context.jobs)
        self._content_key: tuple[Run, int] | None = None
        self._cause: tuple[Cause, str] | None = None
        self._request: ExplanationRequest | None = None
        self._story_explanation: StoryExplanation | None = None
        self._loading_delay_timer = QTimer(self, singleShot=True, interval=_LOADING_DELAY_MS)
        self._loading_delay_timer.timeout.connect(lambda: self.show_placeholder("", "Working it out…"))
        selection = state.selection
        self.detail_view.story_selected.connect(selection.set_compared_story)
        signals = selection.changed, selection.compared_story_changed, state.outcomes_changed, loader.changed
        DeferredUpdate(self, self._request_explanation, *signals)
        DeferredUpdate(self, self._show_explanation, get_theme().changed)

    def _request_explanation(self) -> None:
        state = self._state
        run, story_index, compared_index = state.run, state.scored_selection, state.selection.compared_story
        if run is None or story_index is None:
            self._request = self._story_explanation = self._content_key = None
            self._executor.cancel()
            self._loading_delay_timer.stop()
            self.show_placeholder("No scored story selected", "Select one to see the terms that made its score.")
            return
        if (run, story_index) != self._content_key:
            self._content_key, self._request, self._story_explanation = (run, story_index), None, None
            self._executor.cancel()
            self._loading_delay_timer.start()
        causes, is_false_alarm = (
            self._request_causes(story_index),
            state.get_outcome(story_index) is Outcome.FALSE_ALARM,
        )
        previous_cause, self._cause = self._cause, suggest_cause(causes, story_index) if causes else None
        if compared_index is None and (is_false_alarm or run.scores.neighbours[story_index, 0] >= 0):
            return  # `compared_story_changed` follows once the compared story is known.
        request = ExplanationRequest(
            run, story_index, compared_index, causes.vectors if causes and is_false_alarm else None
        )
        if request != self._request:
            self._request = request
            self._executor.submit(partial(_explain_story, request), self._on_result, self._on_error)
        elif previous_cause != self._cause:
            self._show_explanation()

    def _request_causes(self, story_index: int) -> CauseAnalysis | None:
        """Return the cause analysis if the story at `story_index` is an error and the analysis has that outcome."""
        outcome = self._state.get_outcome(story_index)
        analysis = self._loader.request_analysis() if outcome in (Outcome.MISS, Outcome.FALSE_ALARM) else None
        if analysis is None or story_index >= len(analysis.causes.evaluation):
            return None
        is_current = analysis.causes.evaluation.get_outcome(story_index, self._state.threshold) is outcome
        return analysis.causes if is_current else None

    def _on_result(self, story_explanation: StoryExplanation) -> None:
        self._story_explanation = story_explanation
        self._loading_delay_timer.stop()
        self._show_explanation()

    def _on_error(self, error: Exception) -> None:
        self._loading_delay_timer.stop()
        self.show_placeholder("It cannot be explained", format_for_window(error))

    def _show_explanation(self) -> None:
        if self._story_explanation:
            self.detail_view.refresh_html(self._content_key)
            self.show_content()

    def _render_html(self, expanded_keys: set[str]) -> str:
        assert self._story_explanation is not None
        story_explanation, run = self._story_explanation, self._story_explanation.request.run
        formatter = ExplanationFormatter(run.corpus.original.stories, expanded_keys)
        rows = formatter.format_similarity(story_explanation.match) + (
            formatter.format_distinct_terms(*story_explanation.unshared_terms)
            if story_explanation.unshared_terms
            else []
        )
        rows += formatter.format_unseen_terms(story_explanation.explanation)
        rows += (
            [(format_muted("Novelty"), _IMPORTED_NOTE)]
            if run.is_imported
            else formatter.format_score(story_explanation.explanation)
        )
        cause_html = (
            f"<div>{format_strong(self._cause[0].label + '.')} {escape(self._cause[1])}</div>" if self._cause else ""
        )
        return cause_html + format_table(rows)


def _explain_story(request: ExplanationRequest, progress: Progress) -> StoryExplanation:
    precompile_kernels(request.run.settings.detector, progress)
    return request.compute_explanation()
