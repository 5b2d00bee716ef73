"""The state of the Metrics page."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QObject, Signal

from nedviewer.experiments.classification.experiment import ClassificationResult, Experiment
from nedviewer.experiments.classification.options import ClassificationMethod, ExperimentOptions
from nedviewer.gui.model.formatting import format_for_window
from nedviewer.gui.model.jobs import JobManager, LatestOnlyExecutor
from nedviewer.gui.model.precompile import precompile_kernels
from nedviewer.gui.model.state import AppState
from nedviewer.support.errors import InputError
from nedviewer.support.progress import Progress


class ClassificationModel(QObject):
    """An experiment, its results so far and the selected result. Methods are evaluated in a worker, in order."""

    changed = Signal()  # `results` or `selected_result`
    busy_changed = Signal()

    def __init__(self, state: AppState, jobs: JobManager, parent: QObject) -> None:
        super().__init__(parent)
        self.state, self.jobs = state, jobs
        self.experiment: Experiment | None = None
        self.results: list[ClassificationResult] = []
        self.selected_result: ClassificationResult | None = None
        self.error_message = ""
        """The message of the `InputError` that prevented any result, or empty."""
        self._results_by_method: dict[ClassificationMethod, ClassificationResult] = {}
        self._methods: Sequence[ClassificationMethod] = ()
        self._preferred_method: ClassificationMethod | None = None
        self._executor = LatestOnlyExecutor(jobs, on_end=self.busy_changed.emit)
        state.stream_replaced.connect(self._reset_experiment)

    @property
    def is_busy(self) -> bool:
        return self._executor.has_pending_result

    @property
    def has_labels(self) -> bool:
        stream = self.state.stream
        return stream is not None and bool(len(stream.categories.codes) or len(stream.events.codes))

    def get_headline(self, story_index: int) -> str:
        """Return the headline at `story_index`, or "" if a stale view asks after the experiment was reset."""
        return self.experiment.stream.stories.get_headline(story_index) if self.experiment else ""

    def format_classes(self, story_index: int) -> str:
        """Return the comma-separated classes of the story at `story_index`."""
        return ", ".join(self.experiment.split.labels[story_index]) if self.experiment else ""

    def is_up_to_date(self, options: ExperimentOptions, methods: Sequence[ClassificationMethod]) -> bool:
        """Return whether `results` are those of `methods` under `options`, on the current stream."""
        return self._is_experiment_current(options) and [result.method for result in self.results] == list(methods)

    def evaluate_methods(self, options: ExperimentOptions, methods: Sequence[ClassificationMethod]) -> None:
        """Start evaluating `methods` under `options`, reusing cached results. `changed` is emitted for each result."""
        stream, corpus = self.state.stream, self.state.workspace.corpus
        assert stream is not None
        self.cancel()
        self.error_message = ""
        if self.experiment and self._is_experiment_current(options):
            self._start_evaluation(self.experiment, methods)
            return

        def create_experiment(progress: Progress) -> Experiment:
            precompile_kernels("topic-conditioned", progress)
            return Experiment(stream, corpus, options, progress)

        self._submit_task(
            create_experiment, lambda experiment: self._start_evaluation(experiment, methods), "Counting terms"
        )

    def cancel(self) -> None:
        """Cancel the evaluation, and retain the results so far."""
        self._executor.cancel()
        self.busy_changed.emit()

    def select_result(self, result_index: int) -> None:
        """Select `results[result_index]`, and prefer its method in later evaluations."""
        self.selected_result = self.results[result_index]
        self._preferred_method = self.selected_result.method
        self.changed.emit()

    def _is_experiment_current(self, options: ExperimentOptions) -> bool:
        experiment = self.experiment
        return experiment is not None and experiment.stream is self.state.stream and experiment.options == options

    def _start_evaluation(self, experiment: Experiment, methods: Sequence[ClassificationMethod]) -> None:
        if experiment is not self.experiment:
            self.experiment, self._results_by_method = experiment, {}
        self._methods = methods
        self._evaluate_next_method()

    def _on_result(self, result: ClassificationResult) -> None:
        self._results_by_method[result.method] = result
        self._evaluate_next_method()

    def _evaluate_next_method(self) -> None:
        experiment, results_by_method = self.experiment, self._results_by_method
        self.results = [results_by_method[method] for method in self._methods if method in results_by_method]
        self.selected_result = max(self.results, key=self._get_selection_priority, default=None)
        pending_methods = [method for method in self._methods if method not in results_by_method]
        if experiment and pending_methods:
            label = f"{pending_methods[0].name} ({len(self.results) + 1} of {len(self._methods)})"
            self._submit_task(
                lambda progress: experiment.evaluate_method(pending_methods[0], progress), self._on_result, label
            )
        self.changed.emit()

    def _get_selection_priority(self, result: ClassificationResult) -> tuple[bool, bool, float]:
        """Return a sort key that prefers the user's method, then kNN methods, then a higher micro-F1."""
        return result.method == self._preferred_method, result.voters is not None, result.f1.micro

    def _submit_task[T](self, task: Callable[[Progress], T], on_done: Callable[[T], None], label: str) -> None:
        self._executor.submit(task, on_done, self._on_error, label)
        self.busy_changed.emit()

    def _on_error(self, error: Exception) -> None:
        if self.results or not isinstance(error, InputError):
            self.jobs.failed.emit(error)
        else:
            self.error_message = format_for_window(error)
            self.changed.emit()

    def _reset_experiment(self) -> None:
        self.cancel()
        self.experiment, self._results_by_method, self._methods, self._preferred_method, self.error_message = (
            None,
            {},
            (),
            None,
            "",
        )
        self._evaluate_next_method()
