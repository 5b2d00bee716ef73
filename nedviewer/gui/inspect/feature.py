"""The Inspect page's plots: the novelty timeline, the DET and cost curves, and the score histogram."""

from collections.abc import Callable

from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.figures.histogram import HistogramBuilder
from nedviewer.figures.marks import ScatterMark
from nedviewer.figures.score_axis import build_score_axis
from nedviewer.figures.timeline import TimelineBuilder
from nedviewer.figures.tradeoff import CostFigureBuilder, DetFigureBuilder
from nedviewer.gui.inspect.threshold_bar import ThresholdBar
from nedviewer.gui.model.state import AppState
from nedviewer.gui.plotting.stream_plot import StreamPlot
from nedviewer.gui.plotting.threshold_plot import ThresholdPlot
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.buttons import create_button

type CurveFigureBuilder = DetFigureBuilder | CostFigureBuilder | HistogramBuilder


def install(context: FeatureContext) -> None:
    """Add the timeline, the three curve plots and the threshold bar to `context`."""
    state = context.state
    context.add_tab(
        "timeline",
        "Novelty",
        lambda: TimelinePlot(state),
        "Each story's score. Drag the line, click a story, scroll to zoom and drag to pan.",
    )
    context.add_tab(
        "curves",
        "DET",
        lambda: CurvePlot(state, lambda evaluation: DetFigureBuilder(evaluation.curve) if evaluation.curve else None),
        "Detection error trade-off: misses against false alarms at every threshold. Lower left is better.",
    )
    context.add_tab(
        "curves",
        "Cost",
        lambda: CurvePlot(
            state,
            lambda evaluation: (
                CostFigureBuilder(evaluation.curve, build_score_axis(evaluation)) if evaluation.curve else None
            ),
        ),
        "The cost at every threshold, and its two parts.",
    )
    context.add_tab(
        "curves",
        "Scores",
        lambda: CurvePlot(state, HistogramBuilder),
        "How the scores of first and of later stories are spread.",
    )
    context.add_bar("threshold", ThresholdBar(state))


class TimelinePlot(StreamPlot):
    """Plots each story's novelty. It follows the newest story until the user selects a story or pans."""

    _builder: TimelineBuilder

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self._is_following = True
        self._highlight_marks: list[ScatterMark] | None = None
        self._selected_story: int | None = None
        self.show_all_button = create_button(
            "Show all", self.canvas.reset_zoom, "link", "Zoom out and follow the newest story (double click, or Home)"
        )
        self.controls.insertWidget(0, self.show_all_button)
        self.show_all_button.hide()
        self.dragged.connect(lambda _, y: state.set_threshold(y))
        self.canvas.view_moved.connect(self._on_view_moved)
        self.canvas.zoom_reset.connect(self._on_view_moved)
        state.highlights.changed.connect(self._invalidate_highlights)
        state.listing.changed.connect(self.deferred_update.schedule_update)
        state.selection.changed.connect(self._on_selection_changed)
        state.stream_replaced.connect(self.canvas.show_full_range)
        for signal in (state.run_changed, state.replay_position_changed):
            signal.connect(self._resume_following)

    def draw_run(self, evaluation: RunEvaluation) -> None:
        previous_figure, (left, right), is_zoomed = self.canvas.figure, self.canvas.spans[0], self.canvas.zoomed_axes[0]
        full_scores = self.state.run.scores if self.state.run and self.state.replay_position is not None else None
        self._builder = TimelineBuilder(evaluation, self.get_x_axis(evaluation.stream.stories), full_scores)
        self._highlight_marks = None
        figure = self._builder.figure
        self.draw_figure(figure, self.canvas.overlay)
        if previous_figure.x.scale != figure.x.scale:
            return
        if not self._is_following:
            self.canvas.set_x_span((left, right))
        elif is_zoomed and (shift := figure.compute_span("x")[1] - previous_figure.compute_span("x")[1]):
            self.canvas.set_x_span((left + shift, right + shift))

    def draw_threshold(self) -> None:
        state, builder, highlights = self.state, self._builder, self.state.highlights
        if self._highlight_marks is None:
            self._highlight_marks = (
                [builder.build_rings(highlights.name, highlights.story_indices)] if highlights.name else []
            )
        if state.scored_selection != self._selected_story:
            self._selected_story = state.scored_selection
            self._scroll_to_selection()
        story_marks = builder.scatter_builder.build_scatter(state.threshold, state.listing.mask)
        self.set_overlay(
            [*self._highlight_marks, story_marks, *builder.build_guides(state.threshold, self._selected_story)]
        )
        self.show_all_button.setVisible(any(self.canvas.zoomed_axes))

    def _scroll_to_selection(self) -> None:
        left, right = self.canvas.spans[0]
        if self._selected_story is not None and not left <= (x := self._builder.x[self._selected_story]) <= right:
            self.canvas.set_x_span((x - (right - left) / 2, x + (right - left) / 2))

    def _resume_following(self) -> None:
        self._is_following = True

    def _on_selection_changed(self) -> None:
        if self.state.selection.is_user_selected:
            self._is_following = False

    def _on_view_moved(self) -> None:
        self._is_following = self.canvas.spans[0][1] >= self._builder.x[-1]
        self.show_all_button.setVisible(any(self.canvas.zoomed_axes))

    def _invalidate_highlights(self) -> None:
        self._highlight_marks = None
        self.deferred_update.schedule_update()


class CurvePlot(ThresholdPlot):
    """Plots the figure from `create_builder`, which returns None without a curve. Any press drags the threshold."""

    _builder: CurveFigureBuilder

    def __init__(self, state: AppState, create_builder: Callable[[RunEvaluation], CurveFigureBuilder | None]) -> None:
        super().__init__(state, drag_anywhere=True)
        self._create_builder = create_builder
        self.dragged.connect(self._on_drag)

    def draw_run(self, evaluation: RunEvaluation) -> None:
        if builder := self._create_builder(evaluation):
            self._builder = builder
            self.draw_figure(builder.figure, builder.build_overlay(self.state.threshold))
        elif evaluation.stream.events.is_labelled.any():
            self.show_message(
                "No curve yet", "It needs the first story of an event, and a later one, among those scored."
            )
        else:
            self.show_labels_hint()

    def draw_threshold(self) -> None:
        self.set_overlay(self._builder.build_overlay(self.state.threshold))

    def _on_drag(self, x: float, y: float) -> None:
        self.state.set_threshold(
            self._builder.find_nearest_threshold(x, y) if isinstance(self._builder, DetFigureBuilder) else x
        )
