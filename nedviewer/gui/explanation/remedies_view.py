"""The tab that suggests remedies, ranks them, and shows the effect of the one being tried."""

import numpy as np
from PySide6.QtWidgets import QStackedWidget, QWidget

from nedviewer.diagnostics.passages import RepeatedPassage
from nedviewer.experiments.remedies import RankedRemedy, RemedyEffect, format_change
from nedviewer.gui.explanation.cause_finder import ErrorAnalysisLoader
from nedviewer.gui.explanation.remedy_commands import (
    SEARCH_TITLE,
    SEARCH_TOOLTIP,
    can_ignore,
    can_search,
    open_ignore_dialog,
)
from nedviewer.gui.explanation.remedy_session import RemedySession
from nedviewer.gui.model.listing import StorySubset
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.services.matched_threshold import offer_matched_threshold
from nedviewer.gui.widgets.buttons import SegmentedControl, create_button
from nedviewer.gui.widgets.labels import ElidedLabel, Label, format_tooltip
from nedviewer.gui.widgets.layout import create_column, create_row
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.table import ItemTable, TableColumn

_PASSAGES, _SETTINGS = "Passages", "Settings"


class AttemptPanel(QWidget):
    """The cost before and after the attempt of `session`, and the stories whose decision it changed."""

    def __init__(self, context: FeatureContext, session: RemedySession) -> None:
        super().__init__()
        self._context, self._session = context, session
        self._effect: RemedyEffect | None = None
        self.title_label, self.summary_label = ElidedLabel(role="strong"), Label(role="muted", wrap=True)
        self.keep_button = create_button("Keep", session.keep_attempt, "primary", "Go on with the changed run.")
        self.undo_button = create_button("Undo", session.undo_attempt, "", "Go back to the run without this change.")
        self.run_control = SegmentedControl("Run to show", {0: "Before", 1: "After"})
        self.list_control = SegmentedControl("Changed stories", {0: "Fixed", 1: "Broken"})
        self.table = ItemTable("Changed stories", [TableColumn("Headline", self._get_headline)], "None")
        self.table.horizontalHeader().hide()
        header = create_row(self.title_label, self.undo_button, self.keep_button, stretch=self.title_label)
        body = create_row(create_column(self.list_control, self.run_control, None, spacing=4), self.table)
        body.setStretchFactor(self.table, 1)
        self.setLayout(create_column(header, self.summary_label, body, spacing=2, margin=4, stretch=body))
        self.run_control.value_selected.connect(self._select_run)
        self.list_control.value_selected.connect(self._update_table)
        self.table.item_selected.connect(self._open_story)

    def show_attempt(self) -> None:
        """Display the session's attempt, which must exist."""
        attempt = self._session.attempt
        assert attempt is not None
        effect, title = attempt.effect, attempt.remedy.description
        for widget in (self.keep_button, self.run_control, self.list_control, self.table):
            widget.setVisible(effect is not None)
        self.title_label.setText(f"{effect.verdict} · {title}" if effect else title)
        self.title_label.setToolTip(format_tooltip(self.title_label.text()))
        self.run_control.set_value(int(self._context.state.run is attempt.challenger))
        if effect is None:
            run = attempt.challenger
            self.summary_label.setText(f"Running again: {len(run.scores):,} of {len(run.corpus):,} stories")
        elif effect is not self._effect:
            self.summary_label.setText(effect.summary)
            for index, (name, story_indices) in enumerate(effect.story_lists.items()):
                self.list_control.buttons[index].setText(f"{name} {len(story_indices):,}")
                self.list_control.buttons[index].setToolTip(format_tooltip(effect.threshold_note))
        self._effect = effect
        self._update_table()

    def _get_headline(self, story_index: int) -> str:
        return self._context.state.workspace.stream.stories.get_headline(story_index)

    def _update_table(self) -> None:
        lists = list(self._effect.story_lists.values()) if self._effect else [self.table.items[:0]] * 2
        self.table.set_items(lists[self.list_control.value])

    def _select_run(self, index: int) -> None:
        if attempt := self._session.attempt:
            self._context.state.set_run((attempt.baseline, attempt.challenger)[index])

    def _open_story(self, story_index: int) -> None:
        state, attempt, effect = self._context.state, self._session.attempt, self._effect
        if attempt is None or effect is None:
            return
        name, story_indices = list(effect.story_lists.items())[self.list_control.value]
        state.listing.set_subset(StorySubset(f"{name}: {attempt.remedy.description}", story_indices))
        state.selection.select_story(story_index)
        if (run := state.run) in (attempt.baseline, attempt.challenger) and run is not None:
            threshold = effect.thresholds[run is attempt.challenger]
            offer_matched_threshold(self._context, run, story_index, state.threshold, threshold)


class SuggestionsPanel(QWidget):
    """The repeated passages to ignore, and the result of the search for better settings."""

    def __init__(self, context: FeatureContext, session: RemedySession, loader: ErrorAnalysisLoader) -> None:
        super().__init__()
        self._context, self._session, self._loader = context, session, loader
        self._passages: list[tuple[RepeatedPassage, int]] = []
        self._ranking: list[RankedRemedy] = []
        self._was_searching = False
        self.kind_control = SegmentedControl("Suggestions", {_PASSAGES: _PASSAGES, _SETTINGS: _SETTINGS})
        self.passage_table = ItemTable(
            "Repeated passages",
            [
                TableColumn("Repeated in unrelated stories", lambda row: self._passages[row][0].text),
                TableColumn("Stories", lambda row: f"{len(self._passages[row][0].story_indices):,}", 64, numeric=True),
                TableColumn(
                    "Errors",
                    lambda row: f"{self._passages[row][1]:,}",
                    58,
                    numeric=True,
                    tooltip="The errors in which it takes part.",
                ),
            ],
        )
        self.ranking_table = ItemTable(
            "Ranked remedies",
            [
                TableColumn("Remedy", lambda row: self._ranking[row].remedy.description),
                TableColumn(
                    "Held-out change in cost",
                    self._format_change,
                    200,
                    numeric=True,
                    tooltip="The change in minimum cost on the held-out events. All intervals hold together at 95%.",
                ),
                TableColumn("Result", lambda row: self._ranking[row].verdict, 116),
            ],
        )
        self.try_button = create_button("Try", self._try_selected, "primary", "Run the selected row, and compare.")
        self.edit_button = create_button("Ignore list…", lambda: open_ignore_dialog(context, session))
        self.search_button = create_button(SEARCH_TITLE, session.start_search, "", SEARCH_TOOLTIP)
        header = create_row(self.kind_control, None, self.edit_button, self.search_button, self.try_button, spacing=4)
        self.setLayout(create_column(header, self.passage_table, self.ranking_table, spacing=2, margin=4))
        self.kind_control.value_selected.connect(self.show_suggestions)
        self.passage_table.item_selected.connect(self._list_stories)
        self.ranking_table.item_selected.connect(self.show_suggestions)

    def show_suggestions(self) -> None:
        """Update the tables from the current run and the session."""
        state, session = self._context.state, self._session
        analysis, previous = self._loader.request_analysis(), self._passages
        causes = analysis.causes if analysis else None
        self._passages = causes.rank_passages(causes.evaluation.get_error_mask(state.threshold)) if causes else []
        if [passage.text for passage, _ in previous] != [passage.text for passage, _ in self._passages]:
            self.passage_table.set_current_item(None)
        self.passage_table.set_items(np.arange(len(self._passages)))
        self.passage_table.empty_text = (
            "No passage repeats in unrelated stories. To ignore any text, select it and right-click."
            if causes
            else ("Looking for passages…" if state.evaluation else "Run a detector first.")
        )
        ranking = session.ranking[1] if session.ranking else []
        if ranking != self._ranking or session.is_searching > self._was_searching:
            self.kind_control.set_value(_SETTINGS if ranking or session.is_searching else _PASSAGES)
            self._ranking = ranking
            self.ranking_table.set_items(np.arange(len(ranking)))
            self.ranking_table.set_current_item(0 if ranking else None)
        self._was_searching = session.is_searching
        self.ranking_table.empty_text = (
            "Trying each remedy…" if session.is_searching else f"“{SEARCH_TITLE}” tries the remedy of every cause."
        )
        shows_passages = self.kind_control.value == _PASSAGES
        self.passage_table.setVisible(shows_passages)
        self.ranking_table.setVisible(not shows_passages)
        table = self.passage_table if shows_passages else self.ranking_table
        table.viewport().update()
        self.try_button.setText("Ignore" if shows_passages else "Try")
        self.try_button.setEnabled(table.current_item is not None and (can_ignore(state) or not shows_passages))
        self.edit_button.setEnabled(can_ignore(state))
        self.search_button.setEnabled(can_search(self._context) and not session.is_searching)

    def _format_change(self, row: int) -> str:
        ranked = self._ranking[row]
        return format_change(ranked.change) if ranked.change else ranked.error

    def _list_stories(self, row: int) -> None:
        passage = self._passages[row][0]
        self._context.show_stories(f"Stories with “{passage.text[:40]}”", passage.story_indices)
        self.show_suggestions()

    def _try_selected(self) -> None:
        if self.kind_control.value == _PASSAGES:
            if (row := self.passage_table.current_item) is not None:
                self._session.ignore_entries([self._passages[row][0].text])
        elif (row := self.ranking_table.current_item) is not None and self._session.ranking:
            self._session.try_remedy(self._ranking[row].remedy, self._session.ranking[0])


class RemediesView(QStackedWidget):
    """The attempt of `session` if there is one, and otherwise the suggestions."""

    def __init__(self, context: FeatureContext, session: RemedySession, loader: ErrorAnalysisLoader) -> None:
        super().__init__()
        self._session = session
        self.suggestions, self.attempt_panel = (
            SuggestionsPanel(context, session, loader),
            AttemptPanel(context, session),
        )
        self.addWidget(self.suggestions)
        self.addWidget(self.attempt_panel)
        signals = session.changed, loader.changed, context.state.outcomes_changed, context.runner.progressed
        DeferredUpdate(self, self._update_view, *signals)

    def hasHeightForWidth(self) -> bool:
        return False  # Wrapped text must not increase the parent's height.

    def _update_view(self) -> None:
        if self._session.attempt:
            self.attempt_panel.show_attempt()
        else:
            self.suggestions.show_suggestions()
        self.setCurrentWidget(self.attempt_panel if self._session.attempt else self.suggestions)
