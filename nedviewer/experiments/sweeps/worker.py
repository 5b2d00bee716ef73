"""Sweep tasks and their results, and the worker that runs them while reusing counts and vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from nedviewer.detectors.base import Detector
from nedviewer.detectors.svdd.detector import SvddDetector, SvddOptions
from nedviewer.runs.run import Run, RunSnapshot
from nedviewer.runs.settings import Settings
from nedviewer.stream.stream import Stories
from nedviewer.support.arrays import Floats, Mask
from nedviewer.support.errors import InputError
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus

# Ordered from the most widely shared computation (term counts) to the least (one set of vectors).
_TASK_ORDER_OPTIONS = (
    "ignore",
    "language",
    "stem",
    "stop_words",
    "tokenizer",
    "background",
    "warm_up",
    "idf",
    "tf",
    "vlen",
)


@dataclass(frozen=True, eq=False)
class SweepResult:
    """The scores of one setting, so that new labels or costs need no rerun. A failed result has only `error`."""

    settings: Settings
    novelty: Floats = field(default_factory=lambda: np.zeros(0))
    is_evaluated: Mask = field(default_factory=lambda: np.zeros(0, bool))
    seconds: float = 0.0
    error: str = ""
    error_type: type[InputError] = InputError

    @classmethod
    def from_error(cls, settings: Settings, error: BaseException) -> SweepResult:
        """Return a failed result for `settings` that records the message and the public type of `error`."""
        if isinstance(error, InputError):
            exported = (base for base in type(error).__mro__ if base.__module__ == InputError.__module__)
            return cls(settings, error=error.message, error_type=next(exported))
        return cls(settings, error=" ".join(f"{type(error).__name__}: {error}".split()))


@dataclass(frozen=True, eq=False)
class SweepTask:
    """One run, and the settings whose scores derive from it: SVDD's two scores share one solution."""

    run_settings: Settings
    result_settings: list[Settings] = field(default_factory=list)
    snapshot: RunSnapshot | None = None


type SubmitTask = Callable[[SweepTask, Progress], Any]
"""Hands a task to the workers, and returns its future."""


def create_tasks(settings_list: Sequence[Settings]) -> list[SweepTask]:
    """Return the tasks for `settings_list`, sorted so that tasks that share vectors are adjacent."""
    tasks: dict[Settings, SweepTask] = {}
    for settings in settings_list:
        run_settings = settings
        if isinstance(settings.options, SvddOptions):
            run_settings = replace(settings, options=replace(settings.options, score="relative"))
        tasks.setdefault(run_settings, SweepTask(run_settings)).result_settings.append(settings)
    return sorted(
        tasks.values(), key=lambda task: [str(task.run_settings.values.get(name)) for name in _TASK_ORDER_OPTIONS]
    )


class SweepWorker:
    """Runs tasks on `stories`. There is one per process, and it is thread-safe."""

    def __init__(self, stories: Stories) -> None:
        self._corpus = Corpus(stories)
        self._retained_detector: Detector[Any] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return SweepWorker, (self._corpus.stories,)

    def run_task(self, task: SweepTask, progress: Progress | None = None) -> list[SweepResult]:
        """Run `task`, reporting to `progress`, and return a result for each of its `result_settings`."""
        run = self._retain_detector(
            Run(task.run_settings, self._corpus, task.snapshot).score_remaining(progress, needs_neighbours=False)
        )
        results = []
        for settings in task.result_settings:
            scores, detector = run.scores, run.detector
            if settings != task.run_settings and isinstance(detector, SvddDetector):
                scores = detector.to_paper_scores(scores)
            results.append(SweepResult(settings, scores.novelty.copy(), scores.is_evaluated.copy(), run.seconds))
        if isinstance(run.detector, SvddDetector):
            # Free the solver's memory: an unstarted run retains the same vectors.
            self._retain_detector(Run(task.run_settings, self._corpus, task.snapshot))
        return results

    def embed_file_state(self, task: SweepTask) -> SweepTask:
        """Return `task` with a snapshot of the state read from local files, so that a remote worker can run it."""
        if not task.run_settings.files:
            return task
        run = self._retain_detector(Run(task.run_settings, self._corpus))
        return replace(task, snapshot=RunSnapshot(run.scores, run.detector.get_state(), 0.0))

    def _retain_detector(self, run: Run) -> Run:
        """Retain the detector of `run`, since a corpus caches counts and vectors only while they are referenced."""
        self._retained_detector = run.detector
        return run
