"""The table and plot of SVDD's ball at the selected story's arrival."""

import numpy as np
from PySide6.QtGui import QHideEvent, QIcon, QResizeEvent

from nedviewer.diagnostics.svdd import StoryBallAnalysis
from nedviewer.figures.marks import resolve_colour
from nedviewer.figures.svdd import BOUNDED_MARKER, BallFigureBuilder
from nedviewer.gui.model.formatting import format_novelty, format_story_count
from nedviewer.gui.model.state import AppState
from nedviewer.gui.plotting.plot import Plot
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.svdd.provider import BALL_TAB, HISTORY_TAB, NO_BALL_PLACEHOLDER, SvddResultProvider, has_balls
from nedviewer.gui.widgets.buttons import create_button
from nedviewer.gui.widgets.earlier_stories import EarlierStoryTable, format_story_age
from nedviewer.gui.widgets.empty_state import PlaceholderStack
from nedviewer.gui.widgets.labels import ElidedLabel, format_tooltip
from nedviewer.gui.widgets.layout import create_column, create_row, wrap_in_widget
from nedviewer.gui.widgets.outcome_icon import render_marker_icon
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.table import TableColumn
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.stream.stream import Stories
from nedviewer.support.arrays import Ints
from nedviewer.support.formatting import pluralize

_CONTRIBUTION_NOTE = (
    "Novelty is 1 less the pull of all the support vectors, so a pull of 1 brings a story to the surface."
)
_COMPACT_HEIGHT = 160  # Below this height, the tick labels would overlap.


class StoryBallProvider(SvddResultProvider[StoryBallAnalysis]):
    """Provides the selected story's `StoryBallAnalysis` to the table and the plot."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context, lambda: context.state.scored_selection, StoryBallAnalysis)

    def request_for_view(self, view: PlaceholderStack) -> StoryBallAnalysis | None:
        """Return the analysis to display, or None after showing the reason as the placeholder of `view`."""
        analysis, state = self.request_result(), self._state
        if not has_balls(state.run):
            view.show_placeholder(*NO_BALL_PLACEHOLDER)
        elif state.scored_selection is None:
            view.show_placeholder("No scored story is selected", "Click a story to see the ball that it met.")
        elif analysis is None or state.get_outcome(analysis.story_index) is None:
            view.show_placeholder("", "Finding the ball…" if self.is_busy else "The ball could not be found.")
        elif not analysis.has_terms:
            view.show_placeholder("This story has no terms", "It met no ball, and is never an alarm.")
        elif len(analysis.ball.member_indices):
            return analysis
        elif analysis.mixture and analysis.mixture.ball_count:
            view.show_placeholder("No ball holds this story", "It shares no term with any ball's support vectors.")
        else:
            view.show_placeholder("There was no ball yet", "No earlier story was in this one's history.")
        return None


class SupportVectorView(PlaceholderStack):
    """Lists the support vectors and their contributions, and highlights them in the timeline while visible."""

    _analysis: StoryBallAnalysis
    _stories: Stories

    def __init__(self, context: FeatureContext, provider: StoryBallProvider) -> None:
        self._state, self._provider = context.state, provider
        self._displayed_analysis: StoryBallAnalysis | None = None
        self._shared_term_cache: dict[int, str] = {}
        self.summary_label, self.mixture_label = ElidedLabel(role="muted"), ElidedLabel(role="muted")
        self.table = EarlierStoryTable("Support vectors", self._create_columns(), context.state.selection)
        links = (
            create_button("Picture", lambda: context.show_tab(BALL_TAB), "link", "Draw the ball, in the panel above"),
            create_button(
                "Over time", lambda: context.show_tab(HISTORY_TAB), "link", "Plot the ball's growth, in the panel above"
            ),
        )
        header = create_column(
            create_row(self.summary_label, *links, stretch=self.summary_label), self.mixture_label, spacing=0
        )
        header.setContentsMargins(8, 0, 4, 0)
        super().__init__(wrap_in_widget(create_column(header, self.table, spacing=0, stretch=self.table)))
        self._deferred_update = DeferredUpdate(self, self._update_view, provider.changed)

    def hideEvent(self, event: QHideEvent) -> None:
        self._clear_view()
        self._deferred_update.schedule_update()

    def _create_columns(self) -> list[TableColumn]:
        return [
            TableColumn(
                "Share",
                self._format_share,
                62,
                numeric=True,
                tooltip=f"Its part of the pull on this story. {_CONTRIBUTION_NOTE}",
                sort_key=lambda story_indices: self._analysis.contribution_fractions[self._find_indices(story_indices)],
            ),
            TableColumn("Support vector", lambda story_index: self._stories.get_headline(story_index)),
            TableColumn(
                "Through", self._format_shared_terms, 112, muted=True, tooltip="The terms that the two stories share."
            ),
            TableColumn(
                "Weight",
                self._format_weight,
                86,
                numeric=True,
                muted=True,
                tooltip="Its part of the ball's centre (α). A square marks one at the bound of a soft margin.",
                icon=self._get_bounded_icon,
                sort_key=lambda story_indices: self._analysis.alphas[self._find_indices(story_indices)],
            ),
            TableColumn(
                "Age",
                lambda story_index: format_story_age(self._stories, story_index, self._analysis.story_index),
                104,
                numeric=True,
                muted=True,
                tooltip="How old it was when this story arrived.",
                sort_key=np.negative,
            ),
        ]

    def _find_indices(self, story_indices: Ints | int) -> Ints:
        return np.searchsorted(self._analysis.ball.support_indices, np.asarray(story_indices))

    def _format_share(self, story_index: int) -> str:
        share = self._analysis.contribution_fractions[self._find_indices(story_index)]
        return f"{share:.1%}" if share >= 0.001 else "<0.1%" if share else "–"

    def _format_weight(self, story_index: int) -> str:
        alpha = self._analysis.alphas[self._find_indices(story_index)]
        return f"{alpha:.0%}" if alpha >= 0.1 else f"{alpha:.2%}" if alpha >= 0.001 else f"{alpha:.3%}"

    def _format_shared_terms(self, story_index: int) -> str:
        if story_index not in self._shared_term_cache:
            self._shared_term_cache[story_index] = ", ".join(self._analysis.find_shared_words(story_index))
        return self._shared_term_cache[story_index]

    def _get_bounded_icon(self, story_index: int) -> QIcon | None:
        if self._analysis.is_bounded[self._find_indices(story_index)]:
            return render_marker_icon(BOUNDED_MARKER.shape, resolve_colour(BOUNDED_MARKER.colour, get_theme().colours))
        return None

    def _update_view(self) -> None:
        analysis = self._provider.request_for_view(self)
        if analysis is None or self._state.stream is None:
            self._clear_view()
        elif analysis is not self._displayed_analysis:
            self._displayed_analysis = self._analysis = analysis
            self._stories, self._shared_term_cache = self._state.stream.stories, {}
            self.table.set_items(analysis.ball.support_indices[analysis.contribution_order])
            self.table.scrollToTop()
            for label, text in (
                (self.summary_label, _format_summary(analysis)),
                (self.mixture_label, self._format_mixture_ball(analysis)),
            ):
                label.setText(text)
                label.setToolTip(format_tooltip(f"{text}\n{_CONTRIBUTION_NOTE}"))
                label.setVisible(bool(text))
            self._state.highlights.set_stories("Support vectors", analysis.ball.support_indices)
            self.show_content()

    def _format_mixture_ball(self, analysis: StoryBallAnalysis) -> str:
        """Return a description of the closest ball of `analysis`. It is empty unless the detector is a mixture."""
        if analysis.mixture is None:
            return ""
        members = analysis.ball.member_indices
        headline = self._stories.get_headline(int(members[0]))[:200]
        return (
            f"Closest of {pluralize(analysis.mixture.ball_count, 'ball')}: "
            f"{format_story_count(len(members))}, from “{headline}”"
        )

    def _clear_view(self) -> None:
        if self._displayed_analysis:
            self._displayed_analysis = None
            self.table.set_items(self.table.items[:0])
            self._state.highlights.clear()


def _format_summary(analysis: StoryBallAnalysis) -> str:
    ball, mixture, bounded_count = analysis.ball, analysis.mixture, int(analysis.is_bounded.sum())
    parts = [
        f"{analysis.side.capitalize()} the ball",
        f"pulled by {np.count_nonzero(analysis.contributions):,} of "
        f"{pluralize(len(ball.support_indices), 'support vector')}",
    ]
    if bounded_count:
        parts.append(f"{bounded_count:,} bounded")
    if mixture:
        parts.append(
            "joined it" if mixture.has_joined else "started its own" if mixture.has_created_ball else "joined another"
        )
    else:
        parts.append(f"ρ {ball.rho:.3g}")
    return " · ".join(parts)


class BallPlot(Plot):
    """Plots the ball, its member stories and the selected story."""

    _ball_figure: BallFigureBuilder

    def __init__(self, state: AppState, provider: StoryBallProvider) -> None:
        super().__init__(get_tooltip=self._format_tooltip)
        self._state, self._provider = state, provider
        self._displayed_analysis: StoryBallAnalysis | None = None
        self._is_compact = False
        self.item_selected.connect(state.selection.select_story)
        self._deferred_update = DeferredUpdate(
            self, self._update_figure, provider.changed, state.outcomes_changed, get_theme().changed
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._deferred_update.schedule_update()

    def _update_figure(self) -> None:
        analysis, previous = self._provider.request_for_view(self), self._displayed_analysis
        self._displayed_analysis = analysis
        if analysis is None or (outcome := self._state.get_outcome(analysis.story_index)) is None:
            return
        is_compact = self.height() < get_theme().scale_px(_COMPACT_HEIGHT)
        if analysis is not previous or is_compact != self._is_compact:
            self._ball_figure, self._is_compact = BallFigureBuilder(analysis, is_compact=is_compact), is_compact
            self.draw_figure(self._ball_figure.figure, self.canvas.overlay)
        self.set_overlay(self._ball_figure.build_overlay(self._state.threshold, outcome))

    def _format_tooltip(self, story_index: int) -> str:
        if self._displayed_analysis is None or self._state.stream is None:
            return ""
        novelty = format_novelty(self._displayed_analysis.get_score(story_index))
        return f"{self._state.stream.stories.get_headline(story_index)[:300]}\nNovelty against this ball: {novelty}"
