"""The confusion matrix, the stories in a cell, and the neighbours' votes for one story."""

import numpy as np
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from nedviewer.experiments.classification.confusion import ConfusionMatrix, StoryPrediction, explain_prediction
from nedviewer.experiments.classification.experiment import ClassificationResult
from nedviewer.figures.classification import build_cell_outline, build_confusion_figure
from nedviewer.gui.classification.experiment_model import ClassificationModel
from nedviewer.gui.model.formatting import format_story_count
from nedviewer.gui.plotting.plot import Plot
from nedviewer.gui.widgets.inputs import ComboBox
from nedviewer.gui.widgets.labels import ElidedLabel, format_tooltip
from nedviewer.gui.widgets.layout import create_column, create_splitter, wrap_in_widget
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.table import ColumnAutoHider, ItemTable, TableColumn

_MAX_TEXT_LENGTH = 20_000
_MAX_DISPLAYED_CLASSES = 3


class VotesView(QWidget):
    """A test story, its prediction and its voters. Selecting a voter displays its text and retains the votes."""

    def __init__(self, model: ClassificationModel) -> None:
        super().__init__()
        self._model, self._selection = model, model.state.selection
        self.story_index: int | None = None
        """The test story whose prediction is displayed. Selecting a test story replaces it."""
        self._prediction = StoryPrediction((), {}, {})
        self.headline_label, self.prediction_label = ElidedLabel(role="strong"), ElidedLabel(role="muted")
        self.vote_share_label = ElidedLabel(role="small")
        self.text_edit = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.text_edit.setAccessibleName("Text of the story")
        self.text_edit.setMinimumHeight(40)
        columns = [
            TableColumn(
                "Similarity", lambda voter_index: f"{self._prediction.voters.get(voter_index, 0):.2f}", 72, numeric=True
            ),
            TableColumn("Votes for", model.format_classes, 110, muted=True),
            TableColumn("Neighbour", model.get_headline),
        ]
        self.voter_table = ItemTable("Neighbours that voted", columns)
        ColumnAutoHider(self.voter_table, 300, [0])
        self.voter_table.item_selected.connect(self._selection.select_story)
        story_panel = wrap_in_widget(
            create_column(self.headline_label, self.prediction_label, self.text_edit, spacing=2, stretch=self.text_edit)
        )
        vote_panel = wrap_in_widget(
            create_column(self.vote_share_label, self.voter_table, spacing=0, stretch=self.voter_table)
        )
        self.setLayout(create_column(create_splitter("votes", (story_panel, 45), (vote_panel, 55), vertical=True)))

    def sync_selection(self) -> int | None:
        """Update the view from the selection, and return the index of the displayed test story, if any."""
        experiment, result, selected_index = (
            self._model.experiment,
            self._model.selected_result,
            self._selection.story_index,
        )
        if not experiment or not result or self.story_index is None:
            return None
        if (
            selected_index is not None
            and self._selection.is_user_selected
            and selected_index in experiment.split.test_indices
        ):
            self.story_index = selected_index
        self._prediction = prediction = explain_prediction(experiment, result, self.story_index)
        displayed_index = (
            selected_index
            if selected_index in prediction.voters and self._selection.is_user_selected
            else self.story_index
        )
        description = (
            f"classed as {', '.join(prediction.predicted)}"
            if displayed_index == self.story_index
            else "one of the voters"
        )
        shares = [
            f"{name} {share:.0%}" for name, share in list(prediction.vote_fractions.items())[:_MAX_DISPLAYED_CLASSES]
        ]
        for label, text in (
            (self.headline_label, self._model.get_headline(displayed_index)),
            (self.prediction_label, f"{self._model.format_classes(displayed_index)} · {description}"),
            (self.vote_share_label, " · ".join(shares)),
        ):
            label.setText(text)
            label.setToolTip(format_tooltip(text))
        self.text_edit.setPlainText(experiment.stream.stories.get_text(displayed_index)[:_MAX_TEXT_LENGTH])
        self.voter_table.empty_text = (
            "No training story shares a term with it, so it went to the largest class."
            if result.voters
            else "This classifier has no neighbours."
        )
        self.voter_table.set_items(np.array(list(prediction.voters), int))
        self.voter_table.set_current_item(displayed_index)
        return self.story_index


class ConfusionView(QWidget):
    """The confusion matrix of the selected result of `model`, and the stories in the selected cell."""

    def __init__(self, model: ClassificationModel) -> None:
        super().__init__()
        self._model, self._selection = model, model.state.selection
        self._result: ClassificationResult | None = None
        self._confusion: ConfusionMatrix | None = None
        self._cells: list[int | None] = []
        self.plot = Plot(get_tooltip=self._format_cell)
        self.plot.item_selected.connect(self._open_cell)
        self.cell_combo_box = ComboBox("Cell", {}, "The cell of the matrix whose stories are listed, worst first.")
        self.cell_combo_box.value_selected.connect(self._open_cell)
        self.table = ItemTable("Stories in the cell", [TableColumn("Story", model.get_headline)], "No story is here.")
        self.table.horizontalHeader().hide()
        self.table.item_selected.connect(self._selection.select_story)
        self.votes = VotesView(model)
        story_panel = wrap_in_widget(create_column(self.cell_combo_box, self.table, stretch=self.table))
        self.setLayout(
            create_column(create_splitter("confusion", (self.plot, 38), (story_panel, 26), (self.votes, 36)))
        )
        DeferredUpdate(self, self._update_view, model.changed, self._selection.changed)

    def _update_view(self) -> None:
        experiment, result = self._model.experiment, self._model.selected_result
        if experiment and result and result is not self._result:
            self._result, self._confusion = result, ConfusionMatrix(experiment, result)
            self.plot.draw_figure(build_confusion_figure(self._confusion))
            self._cells = [None, *self._confusion.list_cells()]
            self.cell_combo_box.set_choices({cell: self._format_cell(cell) for cell in self._cells})
            self.cell_combo_box.set_value(None)
            self.table.set_items(error_indices := self._confusion.get_story_indices(None))
            self.votes.story_index = int(np.append(error_indices, experiment.split.test_indices)[0])
        self.table.set_current_item(self.votes.sync_selection())

    def _format_cell(self, cell: int | None) -> str:
        assert self._confusion
        story_count = len(self._confusion.get_story_indices(cell))
        return f"{format_story_count(story_count)}:  {self._confusion.describe_cell(cell)}"

    def _open_cell(self, cell: int | None) -> None:
        if self._confusion and cell in self._cells:
            self.cell_combo_box.set_value(cell)
            self.plot.set_overlay([] if cell is None else [build_cell_outline(self._confusion, cell)])
            self.table.set_items(self._confusion.get_story_indices(cell))
            if len(self.table.items):
                self._selection.select_story(int(self.table.items[0]))
                self.table.set_current_item(self._selection.story_index)
