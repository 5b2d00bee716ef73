"""The tab that scores an arbitrary text."""

from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from nedviewer.detectors.explanation import Explanation, Query
from nedviewer.gui.explanation.rich_text import HtmlDetailView, format_table
from nedviewer.gui.explanation.rows import ExplanationFormatter
from nedviewer.gui.model.formatting import format_novelty, format_story_count
from nedviewer.gui.model.jobs import LatestOnlyExecutor
from nedviewer.gui.model.precompile import precompile_kernels
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.buttons import create_button
from nedviewer.gui.widgets.empty_state import PlaceholderStack
from nedviewer.gui.widgets.labels import ElidedLabel, set_accessible_name
from nedviewer.gui.widgets.layout import create_column, create_row, wrap_in_widget
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.runs.run import Run
from nedviewer.stream.stream import Stories
from nedviewer.support.progress import Progress

_DEBOUNCE_MS = 150


@dataclass(frozen=True)
class _TextQuery:
    run: Run
    story_index: int
    title: str
    text: str

    def compute_explanation(self, progress: Progress) -> Explanation:
        """Return the explanation of the text's score at `story_index`. `progress` reports kernel compilation."""
        precompile_kernels(self.run.settings.detector, progress)
        story = self.run.corpus.ignore_list.remove_from_stories(Stories.from_texts([self.text], [self.title]))
        return self.run.detector.explain_score(Query(self.story_index, story))


class TextQueryView(QWidget):
    """Scores and explains the entered text as if it had arrived at the selected story's index."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__()
        self._state = state = context.state
        self._executor = LatestOnlyExecutor(context.jobs)
        self._requested_query: _TextQuery | None = None
        self._result: tuple[_TextQuery, Explanation] | None = None
        self.title_edit = QLineEdit(placeholderText="Headline")
        self.text_edit = QPlainTextEdit(placeholderText="Paste or type any text", tabChangesFocus=True)
        self.text_edit.setMinimumHeight(40)
        set_accessible_name(self.title_edit, "Headline to try")
        set_accessible_name(self.text_edit, "Text to try")
        self.decision_label = ElidedLabel(role="strong")
        self.detail_view = HtmlDetailView("How it would have scored", self._render_html)
        self.detail_view.story_selected.connect(self._open_story)
        self._copy_button = create_button("Start from the selected story", self._copy_selected_story, "link")
        self.decision_label.setContentsMargins(6, 0, 0, 0)
        self.result_stack = PlaceholderStack(
            wrap_in_widget(create_column(self.decision_label, self.detail_view, spacing=0))
        )
        layout = create_row(
            create_column(self.title_edit, self.text_edit, self._copy_button, spacing=4), self.result_stack, margin=4
        )
        layout.setStretch(0, 1)
        layout.setStretch(1, 2)
        self.setLayout(layout)
        self._debounce_timer = QTimer(self, singleShot=True, interval=_DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(self._request_explanation)
        self.title_edit.textChanged.connect(lambda: self._debounce_timer.start())
        self.text_edit.textChanged.connect(lambda: self._debounce_timer.start())
        DeferredUpdate(self, self._request_explanation, state.selection.changed, state.evaluation_changed)
        DeferredUpdate(self, self._show_explanation, state.threshold_changed, get_theme().changed)

    def _copy_selected_story(self) -> None:
        if self._state.stream and (story_index := self._state.selection.story_index) is not None:
            self.title_edit.setText(self._state.stream.stories.get_title(story_index))
            self.text_edit.setPlainText(self._state.stream.stories.get_text(story_index))

    def _open_story(self, story_index: int) -> None:
        """Compare with the story at `story_index` if a story is selected, since selecting it would change the query."""
        selection = self._state.selection
        (selection.select_story if self._state.scored_selection is None else selection.set_compared_story)(story_index)

    def _request_explanation(self) -> None:
        run, evaluation, story_index = self._state.run, self._state.evaluation, self._state.scored_selection
        texts = self.title_edit.text(), self.text_edit.toPlainText()
        self._copy_button.setEnabled(self._state.selection.story_index is not None)
        if run is None or evaluation is None:
            self._show_hint("Run a detector to score a text.")
        elif run.is_imported:
            self._show_hint("Imported scores cannot score a new text. Choose a detector's run.")
        elif not any(part.strip() for part in texts):
            self._show_hint("See how a text would have scored, had it arrived in the selected story's place.")
        elif (
            query := _TextQuery(run, len(evaluation) if story_index is None else story_index, *texts)
        ) != self._requested_query:
            self._requested_query = query
            self._executor.submit(query.compute_explanation, partial(self._on_result, query))

    def _show_hint(self, hint: str) -> None:
        self._requested_query = self._result = None
        self._executor.cancel()
        self.result_stack.show_placeholder("", hint)

    def _on_result(self, query: _TextQuery, explanation: Explanation) -> None:
        self._result = query, explanation
        self._show_explanation()

    def _show_explanation(self) -> None:
        if self._result:
            query, explanation = self._result
            self.detail_view.refresh_html(query)
            self.result_stack.show_content()
            decision = "Alarm" if explanation.novelty >= self._state.threshold else "No alarm"
            novelty = format_novelty(explanation.novelty)
            self.decision_label.setText(f"{decision}: novelty {novelty}, after {format_story_count(query.story_index)}")

    def _render_html(self, expanded_keys: set[str]) -> str:
        assert self._result is not None
        query, explanation = self._result
        formatter, best_match = (
            ExplanationFormatter(query.run.corpus.original.stories, expanded_keys),
            next(iter(explanation.matches), None),
        )
        nearest_rows = formatter.format_nearest_story(best_match) if best_match else []
        return format_table(
            nearest_rows
            + formatter.format_similarity(best_match)
            + formatter.format_unseen_terms(explanation)
            + formatter.format_score(explanation)
        )
