"""The sidebar of the Metrics page: experiment options, methods and data set sizes."""

from collections.abc import Iterable, Mapping

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLayout, QWidget

from nedviewer.experiments.classification.options import (
    CLASSIFIERS,
    METRICS,
    WEIGHTINGS,
    ClassificationMethod,
    ExperimentOptions,
)
from nedviewer.experiments.classification.split import choose_default_classes
from nedviewer.gui.classification.experiment_model import ClassificationModel
from nedviewer.gui.model.formatting import format_for_window
from nedviewer.gui.services.files import FileService
from nedviewer.gui.services.options_form import OptionsForm
from nedviewer.gui.widgets.buttons import create_button, create_icon_button
from nedviewer.gui.widgets.inputs import ComboBox
from nedviewer.gui.widgets.labels import Label, set_accessible_name
from nedviewer.gui.widgets.layout import GAP, create_column, create_row, wrap_in_scroll_area, wrap_in_widget
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.support.errors import InputError
from nedviewer.support.formatting import pluralize

_WEIGHTING_TOOLTIPS = {
    "binary": "Every term of a story weighs the same.",
    "tf": "A term weighs by how often the story uses it.",
    "tfidf": "Rare terms weigh more. This is what the detectors use, and it needs no labels.",
    "chi2": "A term weighs by how strongly it goes with a class (tf times chi-squared).",
    "ig": "A term weighs by how much it says about a class (tf times information gain).",
    "tfidf-ie": "tf-idf, with terms that are spread over many classes weighted down (inverse entropy).",
}
_METRIC_TOOLTIPS = {
    "euclidean": "Straight-line distance. Unlike the cosine, it is swayed by the length of a story.",
    "pca": "Principal components: the directions in which stories vary most. It needs no labels.",
    "lda": "Linear discriminant analysis: only the directions in which the classes differ.",
    "rca": "Relevant component analysis: shrinks the directions in which a class's own stories vary.",
    "lmnn": "Large-margin nearest neighbours: draws classmates in and pushes others out. The slowest.",
}
_BASELINE_TOOLTIPS = {
    "svm": "A linear support vector machine for each class against the rest.",
    "nb": "Multinomial naive Bayes.",
}
_DEFAULT_METHODS = {"tfidf", "chi2", "ig", "tfidf-ie", "lda", "lmnn", "svm"}
_WIDTH = 228
_MAX_AUTO_START_STORY_COUNT = 5000  # Evaluation takes seconds at this size, so it starts automatically.


class MethodCheckboxes(QWidget):
    """A checkbox for each term weighting, metric and baseline classifier."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._checkboxes: dict[str, QCheckBox] = {}
        weightings = self._create_section("Term weights", WEIGHTINGS, _WEIGHTING_TOOLTIPS)
        metrics = self._create_section("Metrics", METRICS, _METRIC_TOOLTIPS)
        baselines = self._create_section("Baselines", CLASSIFIERS, _BASELINE_TOOLTIPS)
        tooltip = "The term weights that the metrics and the baselines start from."
        self._base_weighting = ComboBox("Metrics and baselines use", WEIGHTINGS, tooltip)
        self._base_weighting.set_value(ClassificationMethod.weighting)
        self._base_weighting.value_selected.connect(self.changed)
        base_layout = create_column(
            Label("Metrics and baselines use", "muted", tooltip=tooltip), self._base_weighting, spacing=3
        )
        self.setLayout(create_column(weightings, metrics, create_column(baselines, base_layout), spacing=16))

    @property
    def methods(self) -> list[ClassificationMethod]:
        base_weighting = self._base_weighting.value
        return [
            *(ClassificationMethod(weighting=name) for name in self._filter_checked(_WEIGHTING_TOOLTIPS)),
            *(
                ClassificationMethod(weighting=base_weighting, metric=name)
                for name in self._filter_checked(_METRIC_TOOLTIPS)
            ),
            *(
                ClassificationMethod(weighting=base_weighting, classifier=name)
                for name in self._filter_checked(_BASELINE_TOOLTIPS)
            ),
        ]

    def _filter_checked(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if self._checkboxes[name].isChecked()]

    def _create_section(self, title: str, titles: Mapping[str, str], tooltips: Mapping[str, str]) -> QLayout:
        grid = QGridLayout()
        grid.setSpacing(4)
        for index, (name, tooltip) in enumerate(tooltips.items()):
            checkbox = self._checkboxes[name] = QCheckBox(titles[name])
            checkbox.setChecked(name in _DEFAULT_METHODS)
            set_accessible_name(checkbox, titles[name], tooltip)
            checkbox.toggled.connect(self.changed)
            grid.addWidget(checkbox, *divmod(index, 2))
            grid.setColumnStretch(index % 2, 1)
        return create_column(Label(title.upper(), "section"), grid, spacing=6)


class ExperimentSidebar(QWidget):
    """Edits the experiment's options and methods, and starts or cancels the evaluation."""

    def __init__(self, model: ClassificationModel, files: FileService) -> None:
        super().__init__()
        self._model = model
        self.form, self.checkboxes = OptionsForm(ExperimentOptions(), files), MethodCheckboxes()
        self.error_label, self.status_label = Label(role="error", wrap=True), Label(role="small", wrap=True)
        tooltip = "Fit each ticked method on the training stories, and measure it on the test stories."
        self.measure_button = create_button("Measure", self.start_evaluation, "primary", tooltip)
        self.cancel_button = create_icon_button("stop", "Stop measuring", model.cancel)
        options_layout = create_column(Label("EXPERIMENT", "section"), self.form, spacing=6)
        input_layout = create_column(options_layout, self.checkboxes, None, spacing=16)
        buttons = create_row(self.measure_button, self.cancel_button, spacing=2, stretch=self.measure_button)
        action_layout = create_column(self.error_label, buttons, self.status_label, spacing=6)
        for layout in (input_layout, action_layout):
            layout.setContentsMargins(GAP, GAP, GAP + 4, 0)
        scroll_area = wrap_in_scroll_area(wrap_in_widget(input_layout))
        self.setLayout(create_column(scroll_area, action_layout, spacing=0, stretch=scroll_area))
        self.form.submitted.connect(self.start_evaluation)
        edit_signals = self.form.changed, self.checkboxes.changed, get_theme().changed
        DeferredUpdate(self, self._on_stream_replaced, model.state.stream_replaced)
        DeferredUpdate(
            self, self._update_view, model.changed, model.busy_changed, model.state.stream_changed, *edit_signals
        )

    def start_evaluation(self) -> None:
        """Evaluate the checked methods, if the options are valid and the stream has labels."""
        if (options := self._validate_options()) and self._model.has_labels:
            self._model.evaluate_methods(options, self.checkboxes.methods)

    def _validate_options(self) -> ExperimentOptions | None:
        options, error_message = None, "Tick at least one method."
        try:
            if self.checkboxes.methods:
                options, error_message = self.form.read_options(), ""
        except InputError as error:
            error_message = format_for_window(error)
        self.error_label.setText(error_message)
        self.error_label.setVisible(bool(error_message))
        return options

    def _on_stream_replaced(self) -> None:
        if (stream := self._model.state.stream) is not None:
            class_combo_box = self.form.fields["classes"].control
            assert isinstance(class_combo_box, ComboBox)
            class_combo_box.set_value(choose_default_classes(stream))
            if len(stream) <= _MAX_AUTO_START_STORY_COUNT:
                self.start_evaluation()

    def _update_view(self) -> None:
        model, options = self._model, self._validate_options()
        self.setFixedWidth(get_theme().scale_px(_WIDTH))
        self.measure_button.setEnabled(options is not None and model.has_labels)
        self.cancel_button.setVisible(model.is_busy)
        lines = []
        if experiment := model.experiment:
            sizes = experiment.sizes
            lines = [
                f"{pluralize(sizes['classes'], 'class', 'classes')} · {pluralize(sizes['terms'], 'term')}",
                f"{sizes['train']:,} to train · {sizes['test']:,} to test",
                *experiment.split.warnings,
            ]
            if not model.is_busy and options and not model.is_up_to_date(options, self.checkboxes.methods):
                lines.insert(0, "Press Measure to bring the results up to date.")
        self.status_label.setText("\n".join(lines))
