"""Registers the SVDD tabs."""

from functools import cache
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.svdd.provider import BALL_TAB, HISTORY_TAB, has_balls

if TYPE_CHECKING:
    from nedviewer.gui.svdd.story_ball import StoryBallProvider

_BALL_TOOLTIP = (
    "The ball as the selected story met it. Distance from the middle rises with novelty, and the surface is "
    "at 0. Stories run clockwise in order of arrival. Lines go to the support vectors that pull hardest."
)


def install(context: FeatureContext) -> None:
    """Add the SVDD tabs to `context`. The two plot tabs are visible only for a run with support vectors."""
    state = context.state

    @cache
    def get_provider() -> StoryBallProvider:
        from nedviewer.gui.svdd.story_ball import StoryBallProvider

        return StoryBallProvider(context)

    def create_support_vector_view() -> QWidget:
        from nedviewer.gui.svdd.story_ball import SupportVectorView

        return SupportVectorView(context, get_provider())

    def create_ball_plot() -> QWidget:
        from nedviewer.gui.svdd.story_ball import BallPlot

        return BallPlot(state, get_provider())

    def create_history_plots() -> QWidget:
        from nedviewer.gui.svdd.history_plots import BallHistoryPlots

        return BallHistoryPlots(context)

    def update_tab_visibility() -> None:
        for tabs, title in (context.tab_areas["curves"], BALL_TAB), (context.tab_areas["timeline"], HISTORY_TAB):
            page, is_visible = tabs.pages[title], has_balls(state.run)
            if not is_visible and tabs.currentWidget() is page:
                tabs.setCurrentIndex(0)
            tabs.setTabVisible(tabs.indexOf(page), is_visible)

    context.add_tab(
        "story", "Support vectors", create_support_vector_view, "The earlier stories that held up SVDD's ball"
    )
    context.add_tab("curves", BALL_TAB, create_ball_plot, _BALL_TOOLTIP)
    context.add_tab(
        "timeline", HISTORY_TAB, create_history_plots, "The number of support vectors, and the size of the ball"
    )
    state.run_changed.connect(update_tab_visibility)
    update_tab_visibility()
