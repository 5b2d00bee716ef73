"""A story's neighbourhood before and after LMNN."""

from PySide6.QtWidgets import QWidget

from nedviewer.experiments.classification.experiment import ClassificationResult
from nedviewer.experiments.classification.neighbourhood import NeighbourDistances, Neighbourhood, NeighbourhoodAnalyzer
from nedviewer.figures.classification import build_neighbourhood_figure
from nedviewer.gui.classification.experiment_model import ClassificationModel
from nedviewer.gui.model.jobs import LatestOnlyExecutor
from nedviewer.gui.plotting.plot import Plot
from nedviewer.gui.widgets.empty_state import PlaceholderStack
from nedviewer.gui.widgets.labels import ElidedLabel, Label
from nedviewer.gui.widgets.layout import create_column, create_row, create_splitter, wrap_in_widget
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.table import ColumnAutoHider, ItemTable, TableColumn
from nedviewer.support.formatting import pluralize

_COUNT_TOOLTIP = (
    "The story is at the centre, and the others are at their true distances. An impostor is a training story "
    "of another class within the margin around the story's three nearest classmates, its target neighbours."
)


class _NeighbourhoodPanel(QWidget):
    def __init__(self, title: str, model: ClassificationModel) -> None:
        super().__init__()
        self._title = title
        self.plot = Plot(
            get_tooltip=lambda story_index: f"{model.format_classes(story_index)}\n{model.get_headline(story_index)}"
        )
        self.plot.item_selected.connect(model.state.selection.select_story)
        self.count_label = ElidedLabel(role="muted", tooltip=_COUNT_TOOLTIP)
        header = create_row(Label(title, "strong"), self.count_label, stretch=self.count_label)
        self.setLayout(create_column(header, self.plot, spacing=2, stretch=self.plot))

    def draw_neighbourhood(self, neighbourhood: Neighbourhood, surroundings: NeighbourDistances) -> None:
        """Plot `neighbourhood` at the distances in `surroundings`, and display the impostor count."""
        impostors = pluralize(surroundings.impostor_count, "impostor")
        self.count_label.setText(f"{impostors}, {surroundings.inside_perimeter_count:,} nearer than a target")
        self.plot.draw_figure(build_neighbourhood_figure(f"{self._title} LMNN", neighbourhood, surroundings))

    def show_placeholder(self, title: str) -> None:
        """Replace the plot with the text `title`."""
        self.count_label.clear()
        self.plot.show_message(title)


class NeighbourhoodView(PlaceholderStack):
    """The labelled stories, and plots of the selected story's neighbourhood before and after LMNN."""

    def __init__(self, model: ClassificationModel) -> None:
        self.before_panel, self.after_panel = _NeighbourhoodPanel("Before", model), _NeighbourhoodPanel("After", model)
        columns = [
            TableColumn("Story", model.get_headline),
            TableColumn("Class", model.format_classes, 90, muted=True),
            TableColumn("Part", self._get_split_name, 64, muted=True),
        ]
        self.table = ItemTable("Labelled stories", columns)
        ColumnAutoHider(self.table, 280, [1])
        panels = wrap_in_widget(create_row(self.before_panel, self.after_panel))
        super().__init__(create_splitter("neighbourhood", (self.table, 33), (panels, 67)))
        self._model, self._selection, self._executor = model, model.state.selection, LatestOnlyExecutor(model.jobs)
        self._result: ClassificationResult | None = None
        self._neighbourhoods: NeighbourhoodAnalyzer | None = None
        self.table.item_selected.connect(self._selection.select_story)
        DeferredUpdate(self, self._update_view, model.changed, self._selection.changed)

    def _get_split_name(self, story_index: int) -> str:
        return (
            "test"
            if self._model.experiment and story_index in self._model.experiment.split.test_indices
            else "training"
        )

    def _update_view(self) -> None:
        experiment = self._model.experiment
        result = next((result for result in self._model.results if result.method.metric == "lmnn"), None)
        if result is not self._result or not result:
            self._result, self._neighbourhoods = result, None
            self._executor.cancel()
            self.show_placeholder("LMNN has not been measured", "Tick it among the metrics, and press Measure.")
        if not experiment or not result:
            return
        if self._neighbourhoods is None:
            self._neighbourhoods = NeighbourhoodAnalyzer(experiment, result.space)
            self.table.set_items(experiment.split.story_indices)
            self.before_panel.show_placeholder("")
            self.after_panel.show_placeholder("")
        selected_index, neighbourhoods = self._selection.story_index, self._neighbourhoods
        # Default to a test story, to which LMNN has not been fitted.
        story_index = int(experiment.split.test_indices[0])
        if selected_index is not None and self._selection.is_user_selected and selected_index in self.table.items:
            story_index = selected_index
        self.table.set_current_item(story_index)
        self.show_content()
        self._executor.submit(lambda _: neighbourhoods.compute_neighbourhood(story_index), self._draw_panels)

    def _draw_panels(self, neighbourhood: Neighbourhood | None) -> None:
        if neighbourhood:
            self.before_panel.draw_neighbourhood(neighbourhood, neighbourhood.before)
            self.after_panel.draw_neighbourhood(neighbourhood, neighbourhood.after)
        else:
            for panel in (self.before_panel, self.after_panel):
                panel.show_placeholder("No other training story is in its class")
