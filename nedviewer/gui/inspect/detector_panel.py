"""The sidebar panel that configures a detector and controls its run."""

import math
from weakref import WeakKeyDictionary

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from nedviewer.detectors.options import get_legacy_defaults, get_option_specs
from nedviewer.detectors.registry import DEFAULT_DETECTOR, load_detector_type, load_detectors
from nedviewer.detectors.vector_options import TextOptions
from nedviewer.gui.model.formatting import format_duration, format_for_window
from nedviewer.gui.model.runner import RunController
from nedviewer.gui.model.state import AppState
from nedviewer.gui.services.files import FileService
from nedviewer.gui.services.options_form import OptionsForm
from nedviewer.gui.widgets.buttons import create_button, create_icon_button
from nedviewer.gui.widgets.inputs import ComboBox
from nedviewer.gui.widgets.labels import Label, format_tooltip, set_accessible_name
from nedviewer.gui.widgets.layout import create_column, create_row
from nedviewer.gui.widgets.progress_bar import ProgressBar
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings, read_model_options
from nedviewer.support.errors import InputError
from nedviewer.support.progress import Progress
from nedviewer.text.languages import FIRST_TOKENIZER_VERSION

_MIN_ELAPSED_SECONDS = 2.0
_LONG_RUN_SECONDS = 45
_SUGGESTED_WINDOW = 5000


class RemainingTimeEstimator:
    """Fits elapsed time as a power of the story count, since a run can slow down as its history grows."""

    def __init__(self) -> None:
        self._samples: list[tuple[int, float]] = []

    def estimate_seconds(self, scored_count: int, elapsed_seconds: float, story_count: int) -> float | None:
        """Return the seconds left to reach `story_count`, given `scored_count` stories in `elapsed_seconds`.

        Each call records a sample. The result is None until there are enough samples.
        """
        if scored_count and elapsed_seconds and (not self._samples or scored_count > 1.1 * self._samples[-1][0]):
            self._samples.append((scored_count, elapsed_seconds))
        earlier_samples = [sample for sample in self._samples if 2 * sample[0] <= scored_count]
        if elapsed_seconds < _MIN_ELAPSED_SECONDS or not earlier_samples:
            return None
        exponent = math.log(elapsed_seconds / earlier_samples[-1][1]) / math.log(scored_count / earlier_samples[-1][0])
        return elapsed_seconds * ((story_count / scored_count) ** min(max(exponent, 1), 2) - 1)


class DetectorPanel(QWidget):
    """The detector selector, its options form, and the run's buttons and progress."""

    def __init__(self, state: AppState, runner: RunController, files: FileService) -> None:
        super().__init__()
        self._state, self._runner, self._files = state, runner, files
        self._displayed_run: Run | None = None
        self._had_stream = False
        self._estimators: WeakKeyDictionary[Run, RemainingTimeEstimator] = WeakKeyDictionary()
        self.detector_combo = ComboBox(
            "Detector", {name: detector_class.title for name, detector_class in load_detectors().items()}
        )
        for index, detector_class in enumerate(load_detectors().values()):
            self.detector_combo.setItemData(index, format_tooltip(detector_class.summary), Qt.ItemDataRole.ToolTipRole)
        self.detector_combo.value_selected.connect(self._select_detector)
        self._summary_label = Label(role="small", wrap=True)
        self._form_layout = create_column()
        self.error_label = Label(role="error", wrap=True)
        self.run_button = create_button("Run", self.start_run, "primary")
        self.pause_button = create_icon_button("pause", "Pause", self.toggle_pause)
        self.cancel_button = create_icon_button("stop", "Cancel the run", self.cancel_run)
        self._progress_bar = ProgressBar("Progress of the run")
        self.status_label = Label(role="small", wrap=True)
        self.limit_window_button = create_button(
            f"Look back only {_SUGGESTED_WINDOW:,} stories",
            self._run_with_window,
            "link",
            "A history window makes a long run much quicker. Older stories are then not compared.",
        )
        buttons = create_row(self.run_button, self.pause_button, self.cancel_button, spacing=2, stretch=self.run_button)
        self.setLayout(
            create_column(
                self.detector_combo,
                self._summary_label,
                self._form_layout,
                self.error_label,
                buttons,
                self._progress_bar,
                self.status_label,
                self.limit_window_button,
                spacing=6,
            )
        )
        self._deferred_update = DeferredUpdate(
            self, self._update_view, state.stream_changed, state.runs_changed, runner.progressed
        )
        self.set_settings(Settings.from_values())
        state.run_changed.connect(self._show_current_run)
        state.stream_replaced.connect(self._clear_model)

    def read_settings(self) -> Settings:
        """Return the form's settings. Raises `InputError` if a value is invalid."""
        return Settings(self._detector_name, self.form.read_options())

    def set_settings(self, settings: Settings) -> None:
        """Rebuild the form for the detector and options of `settings`."""
        if (old_item := self._form_layout.takeAt(0)) and (widget := old_item.widget()):
            widget.hide()
            widget.deleteLater()
        self._detector_name, self._model_path = settings.detector, settings.values.get("model")
        self.detector_combo.set_value(settings.detector)
        self._summary_label.setText(settings.detector_type.summary)
        self.form = OptionsForm(settings.options, self._files)
        self.form.changed.connect(self._deferred_update.schedule_update)
        self.form.changed.connect(self._apply_model_options)
        self.form.submitted.connect(self.start_run)
        self._form_layout.addWidget(self.form)
        self.form.show()
        self.form.insert_in_tab_order(self.detector_combo, self.run_button)
        self._deferred_update.schedule_update()

    def start_run(self) -> None:
        """Start or resume a run with the form's settings, if they are valid and a stream is open."""
        if self._state.stream is not None and (settings := self._validate_settings()):
            self._runner.start_run(settings)

    def toggle_pause(self) -> None:
        """Pause or resume the current run, if it is in progress."""
        run = self._state.run
        if run and (progress := self._runner.get_progress(run)):
            (self._runner.resume_run if progress.is_paused else self._runner.pause_run)(run)

    def cancel_run(self) -> None:
        """Cancel the current run, if there is one."""
        if self._state.run:
            self._runner.cancel_run(self._state.run)

    def _validate_settings(self) -> Settings | None:
        try:
            settings = self.read_settings()
        except InputError as error:
            self.error_label.setText(format_for_window(error))
            self.error_label.show()
            return None
        self.error_label.hide()
        return settings

    def _apply_model_options(self) -> None:
        """When the model changes, fill the form with the options that it was trained with."""
        settings = self._validate_settings()
        if settings and (path := settings.values.get("model")) != self._model_path:
            self._model_path = path
            values = settings.values | read_model_options(str(path), self._detector_name)
            if values != settings.values:
                self.set_settings(Settings.from_values(self._detector_name, values))
                self.form.fields["model"].control.setFocus()

    def _clear_model(self) -> None:
        """Clear the model when the stream is replaced, unless it was selected before any stream was open."""
        if self._had_stream:
            self.form.clear_model()
            if load_detector_type(self._detector_name).requires_model:
                self._select_detector(DEFAULT_DETECTOR)
            self._reset_legacy_options()
        self._had_stream = True

    def _reset_legacy_options(self) -> None:
        """Reset the options that a run or a model of release 0.1.0 left in the form to the current defaults."""
        settings = self._validate_settings()
        if settings and settings.tokenizer_options.version == FIRST_TOKENIZER_VERSION:
            values = settings.values.items() - get_legacy_defaults(type(settings.options)).items()
            self.set_settings(Settings.from_values(settings.detector, dict(values)))

    def _select_detector(self, detector_name: str) -> None:
        """Switch to `detector_name`, preserving the `TextOptions` values, which depend on the stream."""
        if detector_name != self._detector_name:
            previous_settings = self._validate_settings()
            shared_names = (
                get_option_specs(TextOptions).keys()
                & get_option_specs(load_detector_type(detector_name).options_type).keys()
            )
            overrides = previous_settings.options.get_non_default_values() if previous_settings else {}
            self.set_settings(
                Settings.from_values(detector_name, {name: overrides[name] for name in shared_names & overrides.keys()})
            )

    def _show_current_run(self) -> None:
        """Load the current run's settings, unless the previous run failed to start and its values need correcting."""
        run, previous_run = self._state.run, self._displayed_run
        self._displayed_run = run
        has_failed = (
            previous_run
            and previous_run in self._state.runs
            and not (previous_run.scores or self._runner.get_progress(previous_run))
        )
        if run and not run.is_imported and not has_failed and run.settings != self._validate_settings():
            self.set_settings(run.settings)
        self._deferred_update.schedule_update()

    def _run_with_window(self) -> None:
        if run := self._state.run:
            self._runner.cancel_run(run)
            values = {**run.settings.values, "window": _SUGGESTED_WINDOW}
            self._runner.start_run(Settings.from_values(run.settings.detector, values))

    def _update_view(self) -> None:
        run, settings = self._state.run, self._validate_settings()
        progress = self._runner.get_progress(run)
        is_stopped = run is not None and not run.is_finished and (progress is None or progress.is_paused)
        has_same_settings = run is not None and run.settings == settings
        self.run_button.setText("Resume" if is_stopped and has_same_settings else "Run")
        self.run_button.setEnabled(self._state.stream is not None and settings is not None)
        for control in (self.pause_button, self.cancel_button, self._progress_bar):
            control.setVisible(progress is not None)
        remaining_seconds = (
            self._estimate_remaining_seconds(run) if run and progress and not progress.is_paused else None
        )
        if run and progress:
            icon_name, name = ("play", "Resume") if progress.is_paused else ("pause", "Pause")
            if name != self.pause_button.accessibleName():
                self.pause_button.setIcon(get_theme().get_icon(icon_name))
                set_accessible_name(self.pause_button, name, name)
            self._progress_bar.show_fraction(progress.fraction)
        self.status_label.setText(_format_status(run, progress, remaining_seconds) if run else "")
        self.status_label.setVisible(bool(self.status_label.text()))
        has_unlimited_window = run is not None and not run.is_imported and run.settings.values.get("window") == ""
        is_trained = run is not None and run.settings.detector_type.is_trainable and run.settings.values["model"]
        self.limit_window_button.setVisible(
            has_unlimited_window and not is_trained and (remaining_seconds or 0) > _LONG_RUN_SECONDS
        )

    def _estimate_remaining_seconds(self, run: Run) -> float | None:
        return self._estimators.setdefault(run, RemainingTimeEstimator()).estimate_seconds(
            len(run.scores), run.seconds, len(run.corpus)
        )


def _format_status(run: Run, progress: Progress | None, remaining_seconds: float | None) -> str:
    progress_text = f"{len(run.scores):,} of {len(run.corpus):,}"
    if progress is None:
        return "" if run.is_finished else f"Stopped at {progress_text}"
    if progress.is_paused:
        return f"Paused at {progress_text}"
    if not len(run.scores):
        return f"{progress.message or 'Starting'}…"
    return (
        progress_text
        if remaining_seconds is None
        else f"{progress_text} · about {format_duration(max(remaining_seconds, 1))} left"
    )
