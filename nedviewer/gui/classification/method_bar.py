"""The bar with the selected classification method and its scores."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from nedviewer.experiments.classification import detector_models
from nedviewer.gui.classification.experiment_model import ClassificationModel
from nedviewer.gui.model.formatting import format_story_count
from nedviewer.gui.model.jobs import LatestOnlyExecutor
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.buttons import create_button
from nedviewer.gui.widgets.inputs import ComboBox
from nedviewer.gui.widgets.labels import ElidedLabel, Label, format_tooltip
from nedviewer.gui.widgets.layout import create_row
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.learning.model_file import SUFFIX
from nedviewer.runs.settings import Settings
from nedviewer.support.files import validate_output_path
from nedviewer.support.progress import Progress

_WEIGHTING_TOOLTIP = (
    "Learn this weighting or metric from the start of the stream, save it as a model, and run the detector "
    "with and without it."
)
_UNSUPERVISED_TOOLTIP = "This method learns no weights and no metric. Choose one that does, such as tf-idf-ie or LDA."
_TOPICS_TOOLTIP = (
    "Save kNN under this weighting as a model, and run topic-conditioned detection: each story is compared "
    "only with those put in the same category."
)


class MethodBar(QWidget):
    """Selects a method, displays its F1 scores, and trains a detector model from it."""

    def __init__(self, model: ClassificationModel, context: FeatureContext) -> None:
        super().__init__()
        self._model, self._context = model, context
        self._executor = LatestOnlyExecutor(context.jobs, "Learning a model")
        context.state.stream_replaced.connect(self._executor.cancel)
        self.method_combo_box = ComboBox("Method", {}, "The method that the panels below are about.")
        self.method_combo_box.setMinimumContentsLength(18)
        self.method_combo_box.value_selected.connect(model.select_result)
        self.micro_f1_label = Label(
            role="figure", tooltip="F1 over all the test stories. With one label each, it is the accuracy."
        )
        self.details_label = ElidedLabel(role="muted")
        self.weighting_button = create_button(
            "Use for detection…", self._train_weighting_model, "primary", _WEIGHTING_TOOLTIP
        )
        self.topics_button = create_button(
            "Detect by category…",
            lambda: self._train_model(
                "topics", detector_models.train_topic_model, detector_models.create_topic_settings_pair
            ),
            tooltip=_TOPICS_TOOLTIP,
        )
        widgets = (
            self.method_combo_box,
            Label("Micro-F1", "muted"),
            self.micro_f1_label,
            self.details_label,
            self.topics_button,
            self.weighting_button,
        )
        self.setLayout(create_row(*widgets, stretch=self.details_label))
        DeferredUpdate(self, self._update_view, model.changed)

    def _update_view(self) -> None:
        experiment, result, results = self._model.experiment, self._model.selected_result, self._model.results
        if not experiment or not result:
            return
        self.method_combo_box.set_choices({index: candidate.method.name for index, candidate in enumerate(results)})
        self.method_combo_box.set_value(results.index(result))
        self.micro_f1_label.setText(f"{result.f1.micro:.1%}")
        self.details_label.setText(
            f"Macro-F1 {result.f1.macro:.1%}" + f" · k = {experiment.training_set.k}" * bool(result.voters)
        )
        is_trainable = detector_models.has_learned_parameters(result.method, experiment.options)
        self.weighting_button.setEnabled(is_trainable)
        self.weighting_button.setToolTip(format_tooltip(_WEIGHTING_TOOLTIP if is_trainable else _UNSUPERVISED_TOOLTIP))
        self.topics_button.setVisible(experiment.options.classes == "category")

    def _train_weighting_model(self) -> None:
        assert self._model.selected_result
        method = self._model.selected_result.method
        name = f"{method.metric}-{method.weighting}" if method.has_projection else method.weighting
        self._train_model(name, detector_models.train_weighting_model, detector_models.create_weighting_settings_pair)

    def _train_model(
        self,
        file_stem: str,
        train: detector_models.ModelTrainer,
        create_settings_pair: Callable[..., tuple[Settings, Settings]],
    ) -> None:
        experiment, result, run = self._model.experiment, self._model.selected_result, self._context.state.run
        path = self._context.files.choose_output_path("Save the model", file_stem + SUFFIX, f"Models (*{SUFFIX})")
        if not path or not experiment or not result:
            return
        settings = create_settings_pair(run.settings if run else None, experiment.options, path)

        protected_paths = self._context.get_files_in_use()

        def train_and_save(progress: Progress) -> int:
            validate_output_path(path, *protected_paths)
            model = train(experiment.stream, experiment.corpus, experiment.options, result.method, progress)
            model.save(path)
            return int(model.compute_training_mask(experiment.stream.stories).sum())

        self._executor.submit(
            train_and_save, lambda training_story_count: self._start_runs(path, training_story_count, *settings)
        )

    def _start_runs(
        self, path: Path, training_story_count: int, baseline_settings: Settings, model_settings: Settings
    ) -> None:
        self._context.runner.start_run(baseline_settings, select=False)
        self._context.runner.start_run(model_settings)
        self._context.show_page("Compare")
        self._context.show_notification(
            f"Saved {path.name}. It learned from the start of the stream, so "
            f"{format_story_count(training_story_count)} are left out of its cost."
        )
