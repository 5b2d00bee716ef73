"""Plots of the support vector count and the ball size over the stream."""

import numpy as np

from nedviewer.diagnostics.svdd import BallHistory
from nedviewer.figures.marks import Rule
from nedviewer.figures.svdd import build_growth_figures
from nedviewer.figures.timeline import StreamAxis
from nedviewer.gui.plotting.plot import Plot
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.svdd.provider import NO_BALL_PLACEHOLDER, SvddResultProvider, has_balls
from nedviewer.gui.widgets.empty_state import PlaceholderStack
from nedviewer.gui.widgets.layout import create_row, wrap_in_widget
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.support.arrays import Floats


class BallHistoryPlots(PlaceholderStack):
    """The two history plots. A rule marks the selected story, and a click selects the nearest story."""

    def __init__(self, context: FeatureContext) -> None:
        self.plots = Plot(), Plot()
        super().__init__(wrap_in_widget(create_row(*self.plots, spacing=16)))
        self._state = state = context.state
        self._provider = SvddResultProvider(context, lambda: len(state.evaluation or ()) or None, BallHistory.from_run)
        self._displayed_history: BallHistory | None = None
        self._story_positions: Floats = np.zeros(0)
        for plot in self.plots:
            plot.clicked.connect(self._select_nearest_story)
        DeferredUpdate(self, self._update_figures, self._provider.changed)

    def _update_figures(self) -> None:
        state, history, previous = self._state, self._provider.request_result(), self._displayed_history
        self._displayed_history = history
        if not has_balls(state.run):
            self.show_placeholder(*NO_BALL_PLACEHOLDER)
        elif history is None or state.stream is None:
            self.show_placeholder("No balls yet", "They appear here as the detector runs.")
        else:
            if history is not previous:
                x_axis = StreamAxis(state.stream.stories, by_time=True)
                self._story_positions = x_axis.positions[: len(history.sizes)]
                for plot, figure in zip(self.plots, build_growth_figures(history, x_axis), strict=True):
                    plot.draw_figure(figure)
            self._mark_selection(history)
            self.show_content()

    def _mark_selection(self, history: BallHistory) -> None:
        story_index = self._state.scored_selection
        for plot, values in zip(self.plots, (history.support_vector_counts, history.sizes), strict=True):
            if story_index is None or story_index >= len(values) or np.isnan(values[story_index]):
                plot.set_overlay([])
            else:
                value_text = f"{values[story_index]:.3g}" if values[story_index] < 1 else f"{values[story_index]:,.0f}"
                plot.set_overlay(
                    [
                        Rule(
                            "x",
                            self._story_positions[story_index],
                            colour="muted",
                            width=1,
                            name=f"Selected: {value_text}",
                        )
                    ]
                )

    def _select_nearest_story(self, x: float) -> None:
        self._state.selection.select_story(int(np.abs(self._story_positions - x).argmin()))
