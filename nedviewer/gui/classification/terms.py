"""The table of top terms by weighting."""

from functools import partial

import numpy as np
from PySide6.QtWidgets import QWidget

from nedviewer.experiments.classification.experiment import Experiment
from nedviewer.experiments.classification.options import WEIGHTINGS
from nedviewer.gui.classification.experiment_model import ClassificationModel
from nedviewer.gui.model.jobs import LatestOnlyExecutor
from nedviewer.gui.widgets.inputs import ComboBox
from nedviewer.gui.widgets.labels import Label
from nedviewer.gui.widgets.layout import create_column, create_row
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.table import ItemTable, TableColumn

_TERM_COUNT = 50


class TermsView(QWidget):
    """The highest-weighted terms of a class, with a column for each term weighting."""

    def __init__(self, model: ClassificationModel) -> None:
        super().__init__()
        self._model, self._executor = model, LatestOnlyExecutor(model.jobs)
        self._experiment: Experiment | None = None
        self._terms: dict[str, list[str]] = {}
        self.class_combo_box = ComboBox("Class", {}, "Whose training stories to look at.")
        self.class_combo_box.setMinimumContentsLength(24)
        self.class_combo_box.value_selected.connect(self._request_terms)
        rank_column = TableColumn("", lambda rank: str(rank + 1), 40, numeric=True, muted=True)
        columns = [TableColumn(title, partial(self._get_term, weighting)) for weighting, title in WEIGHTINGS.items()]
        self.table = ItemTable("Heaviest terms", [rank_column, *columns], "Weighing…")
        header = create_row(
            Label("What weighs most in the mean training story of", "muted"), self.class_combo_box, None
        )
        self.setLayout(create_column(header, self.table, stretch=self.table))
        DeferredUpdate(self, self._update_view, model.changed)

    def _get_term(self, weighting: str, rank: int) -> str:
        return "".join(self._terms[weighting][rank : rank + 1])

    def _update_view(self) -> None:
        if self._model.experiment is not self._experiment:
            self._experiment = self._model.experiment
            names = self._experiment.split.labels.names if self._experiment else ()
            self.class_combo_box.set_choices({None: "all classes", **dict(enumerate(names))})
            self.class_combo_box.set_value(None)
            self.table.set_items(np.arange(0))
            self._request_terms()

    def _request_terms(self) -> None:
        if experiment := self._experiment:
            class_code = self.class_combo_box.value
            self._executor.submit(
                lambda _: {
                    weighting: experiment.find_top_terms(weighting, class_code, _TERM_COUNT) for weighting in WEIGHTINGS
                },
                self._show_terms,
            )

    def _show_terms(self, terms: dict[str, list[str]]) -> None:
        self._terms = terms
        self.table.set_items(np.arange(max(map(len, terms.values()))))
