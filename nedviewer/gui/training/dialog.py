"""The training dialog and its results."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QDialog, QFormLayout, QGridLayout, QLayout, QWidget

from nedviewer.detectors.options import get_option_specs
from nedviewer.detectors.registry import list_trainable_detectors, load_detector_type
from nedviewer.detectors.vector_options import TextOptions
from nedviewer.experiments.training import TrainingEvaluation, train_and_evaluate
from nedviewer.gui.model.formatting import format_for_window
from nedviewer.gui.model.jobs import Job
from nedviewer.gui.model.precompile import precompile_kernels
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.buttons import SegmentedControl, create_button
from nedviewer.gui.widgets.labels import Label
from nedviewer.gui.widgets.layout import create_card, create_column, create_row, create_separator
from nedviewer.gui.widgets.progress_bar import ProgressBar
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.learning.model_file import SUFFIX
from nedviewer.runs.settings import Settings
from nedviewer.support.errors import InputError
from nedviewer.support.files import validate_output_path
from nedviewer.support.progress import Progress

_WEIGHT_TOOLTIP = "The most that each kind of evidence can add to a similarity, or take from it."
_COST_TOOLTIP = "On the labelled stories that were not learned from, with a 95% interval. Lower is better."
_INTRODUCTION = (
    "Fit the weights of the evidence to this stream's labels, with your corrections. The stories that are "
    "learned from are left out of every cost, so keep some back to see whether it helped."
)
_TRAINING_SHARES = {0.25: "First quarter", 0.5: "First half", 0.75: "First three quarters", 1.0: "All"}
_POLL_INTERVAL_MS = 100


def create_results_card(training_evaluation: TrainingEvaluation) -> QWidget:
    """Return a card that compares the built-in and learned weights and costs of `training_evaluation`."""
    grid, training = QGridLayout(), training_evaluation.training
    grid.setHorizontalSpacing(24)
    grid.setVerticalSpacing(5)
    grid.setColumnStretch(0, 1)

    def add_row(role: str, name: str, *values: str, tooltip: str = "") -> None:
        row_index = grid.rowCount()
        grid.addWidget(Label(name, role, tooltip=tooltip), row_index, 0)
        for column_index, value in enumerate(values, 1):
            grid.addWidget(
                Label(value.replace("-", "−"), role, tooltip=tooltip),
                row_index,
                column_index,
                Qt.AlignmentFlag.AlignRight,
            )

    add_row("muted", "Weight of evidence", "Built in", "Learned", tooltip=_WEIGHT_TOOLTIP)
    for kind, weight in training.learned.items():
        add_row("", kind.value, f"{training.built_in[kind]:+.2f}", f"{weight:+.2f}", tooltip=_WEIGHT_TOOLTIP)
    if difference := training_evaluation.difference:
        grid.addWidget(create_separator(), grid.rowCount(), 0, 1, 3)
        costs = [entry.bootstrap.min_cost for entry in (difference.baseline, difference.challenger)]
        add_row("strong", "Minimum cost on the rest", *(f"{cost.value:.3f}" for cost in costs), tooltip=_COST_TOOLTIP)
        add_row("small", "95% interval", *(f"{cost.low:.2f} to {cost.high:.2f}" for cost in costs))
    return create_card(
        grid, Label(f"{training.summary} {training_evaluation.verdict}", wrap=True), spacing=12, margin=14
    )


class TrainingDialog(QDialog):
    """Trains a detector on a leading fraction of the stream, then saves the model or adds its run."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context.root_widget)
        self.setWindowTitle("Learn from my labels")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._context = context
        self._job: Job | None = None
        self._training_evaluation: TrainingEvaluation | None = None
        self._results_card: QWidget | None = None

        self._detector_control, self._share_control = (
            SegmentedControl("Detector"),
            SegmentedControl("Learn from", _TRAINING_SHARES),
        )
        for name in list_trainable_detectors():
            self._detector_control.add_segment(name, load_detector_type(name).title, load_detector_type(name).summary)
        if (run := context.state.run) and run.settings.detector_type.is_trainable:
            self._detector_control.set_value(run.settings.detector)
        self._share_control.set_value(0.5)
        self._summary_label, self._status_label = Label(role="small"), Label(role="small")
        self._error_label, self._progress_bar = Label(role="error", wrap=True), ProgressBar("Progress of learning")
        self._train_button = create_button("Learn", self._start_training, "primary")
        self._save_button = create_button(
            "Save model…", self._save_model, tooltip="For nedviewer detect --model, or another stream."
        )
        self._use_button = create_button("Use these weights", self._use_weights, "primary")
        self._poll_timer = QTimer(self, interval=_POLL_INTERVAL_MS)

        form, self._results_layout = QFormLayout(), create_column()
        form.addRow(
            Label("Detector"), create_column(create_row(self._detector_control, None), self._summary_label, spacing=4)
        )
        form.addRow(Label("Learn from"), create_row(self._share_control, None))
        introduction_label = Label(_INTRODUCTION, wrap=True)
        introduction_label.setMinimumWidth(get_theme().scale_px(600))
        buttons = create_row(
            self._save_button, None, create_button("Close", self.reject), self._train_button, self._use_button
        )
        parts = (
            introduction_label,
            form,
            self._results_layout,
            self._error_label,
            self._progress_bar,
            self._status_label,
            buttons,
        )
        layout = create_column(*parts, spacing=12, margin=18)
        layout.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        self.setLayout(layout)

        self._poll_timer.timeout.connect(self._show_progress)
        for signal in (
            self._detector_control.value_selected,
            self._share_control.value_selected,
            context.state.stream_replaced,
        ):
            signal.connect(self._reset_dialog)
        self.finished.connect(self._cancel_training)
        self._reset_dialog()

    def _start_training(self) -> None:
        state, share, settings = self._context.state, self._share_control.value, self._build_settings()
        stream, corpus, costs, weighting = state.stream, state.workspace.corpus, state.costs, state.weighting
        assert stream is not None

        def train_model(progress: Progress) -> TrainingEvaluation:
            for kernel_group in (settings.detector, "bootstrap"):
                precompile_kernels(kernel_group, progress)
            return train_and_evaluate(stream, corpus, settings, share, costs, weighting, progress)

        self._job = self._context.jobs.start(train_model, self._show_result, self._on_error)
        self._poll_timer.start()
        self._show_result(None)

    def _build_settings(self) -> Settings:
        """Return the current run's settings or, for another detector, defaults with the run's `TextOptions`."""
        detector, run = self._detector_control.value, self._context.state.run
        if run and run.settings.detector == detector:
            return run.settings
        overrides = run.settings.options.get_non_default_values() if run else {}
        return Settings.from_values(
            detector, {name: overrides[name] for name in overrides.keys() & get_option_specs(TextOptions)}
        )

    def _cancel_training(self) -> None:
        self._poll_timer.stop()
        if self._job:
            self._job.cancel()
        self._job = None

    def _reset_dialog(self) -> None:
        self._cancel_training()
        self._show_result(None)

    def _show_result(self, training_evaluation: TrainingEvaluation | None) -> None:
        self._training_evaluation = training_evaluation
        if self._results_card:
            self._results_card.hide()
            self._results_card.deleteLater()
        self._results_card = create_results_card(training_evaluation) if training_evaluation else None
        if self._results_card:
            self._cancel_training()
            self._results_layout.addWidget(self._results_card)
        self._summary_label.setText(load_detector_type(self._detector_control.value).summary)
        self._error_label.hide()
        self._progress_bar.setVisible(self._job is not None)
        self._status_label.setVisible(self._job is not None)
        self._train_button.setEnabled(self._job is None)
        self._train_button.setVisible(training_evaluation is None)
        self._save_button.setVisible(training_evaluation is not None)
        self._use_button.setVisible(training_evaluation is not None)
        default_button = self._use_button if training_evaluation else self._train_button
        default_button.setDefault(True)
        default_button.setFocus()
        self._show_progress()

    def _show_progress(self) -> None:
        if self._job:
            self._progress_bar.show_fraction(self._job.progress.fraction)
            self._status_label.setText(f"{self._job.progress.message or 'Starting'}…")

    def _on_error(self, error: Exception) -> None:
        if self._job:
            self._reset_dialog()
        if not isinstance(error, InputError):
            self._context.jobs.failed.emit(error)
        self._error_label.setText(format_for_window(error))
        self._error_label.show()

    def _save_model(self) -> None:
        assert self._training_evaluation is not None
        if path := self._context.files.choose_output_path("Save the model", f"learned{SUFFIX}", f"Model (*{SUFFIX})"):
            try:
                validate_output_path(path, *self._context.get_files_in_use())
                self._training_evaluation.training.model.save(path)
            except InputError as error:
                self._on_error(error)
            else:
                self._error_label.hide()
                self._context.show_notification(f"Saved {path.name}")

    def _use_weights(self) -> None:
        assert self._training_evaluation is not None
        run = self._training_evaluation.learned_run
        self._context.state.add_run(run)
        self._context.runner.resume_run(run)  # A live source may have added stories.
        self._context.show_notification(f"{self._training_evaluation.training.summary} The cost leaves them out.")
        self.accept()
