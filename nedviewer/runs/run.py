"""One detector's pass over a stream."""

import threading
import time
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from nedviewer.detectors.base import Detector, DetectorState
from nedviewer.detectors.scores import NO_SCORE, ScoreLog, Scores
from nedviewer.runs.settings import MissingPluginSettings, Settings
from nedviewer.support.arrays import Floats
from nedviewer.support.errors import CorruptFileError, InputError, OptionError
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus
from nedviewer.text.stored_counts import count_stored_stories

_BATCH_SECONDS = 0.1  # Short enough for prompt cancellation and updates; long enough to amortise the overhead.
_INITIAL_BATCH_SIZE = 16
_MAX_BATCH_SIZE = 4096
_IMPORTED_KEY = "imported novelty"


@dataclass(frozen=True, eq=False)
class RunSnapshot:
    """A run's state between two batches. With its settings, it suffices to restore and resume the run."""

    scores: Scores
    state: DetectorState
    seconds: float


class Run:
    """Scores `corpus` with `settings`, resuming from `snapshot` if given.

    One thread calls `score_remaining`. Any thread may read `scores` and query `detector`.
    """

    def __init__(self, settings: Settings, corpus: Corpus, snapshot: RunSnapshot | None = None, name: str = "") -> None:
        self.settings = settings
        self.corpus = corpus.with_ignore_list(settings.ignore_list)
        """The stories as the detector reads them. Those to display are in `corpus.original`."""
        self.name = name or settings.name
        self.seconds = snapshot.seconds if snapshot else 0.0
        self._stored_state: DetectorState = snapshot.state if snapshot else {}
        self.checkpoint: DetectorState = {}
        """A result of `take_checkpoint`, which makes building the detector of a resumed run faster."""
        self._score_log = ScoreLog()
        if snapshot:
            self._score_log.extend(snapshot.scores)
        self._detector: Detector[Any] | None = None
        self._batch_size = _INITIAL_BATCH_SIZE
        self._build_lock = threading.Lock()
        self._score_lock = threading.Lock()

    @classmethod
    def from_novelty(cls, name: str, novelty: Floats, corpus: Corpus) -> Run:
        """Return a run `name` of another system's `novelty` (stories,) on `corpus`, which is NaN where missing.

        `score_remaining` adds neighbours by cosine.
        """
        return cls(
            Settings.from_values("nn"), corpus, RunSnapshot(ScoreLog().scores, {_IMPORTED_KEY: novelty}, 0.0), name
        )

    @property
    def is_imported(self) -> bool:
        """Whether the scores come from a detector that is not available here."""
        return _IMPORTED_KEY in self._stored_state or self.is_plugin_missing

    @property
    def is_plugin_missing(self) -> bool:
        """Whether its plug-in is unavailable. The run then counts as finished, so its stored data is unchanged."""
        return isinstance(self.settings, MissingPluginSettings)

    @property
    def detector_threshold(self) -> float | None:
        """The detector's default threshold. None if it has none, or if the scores are imported."""
        return None if self.is_imported else self.settings.detector_type.default_threshold

    @property
    def scores(self) -> Scores:
        """The scores so far. Each batch replaces the object, which is never mutated."""
        return self._score_log.scores

    @property
    def is_finished(self) -> bool:
        return len(self.scores) == len(self.corpus) or self.is_plugin_missing

    @property
    def detector(self) -> Detector[Any]:
        """Built on first access, which can be slow, so access it in a worker thread."""
        return self._build_detector(Progress())

    def score_remaining(self, progress: Progress | None = None, *, needs_neighbours: bool = True) -> Run:
        """Score every unscored story, reporting to `progress`, and return this run.

        Call it again after a cancellation or after the corpus has grown. Unless `needs_neighbours`, the neighbours may
        be omitted.
        """
        progress = progress or Progress()
        while not self.is_finished:
            progress.report(len(self.scores) / len(self.corpus), "Detecting")
            detector = self._build_detector(progress)
            detector.needs_neighbours = needs_neighbours
            with closing(detector.prefetch(len(self.scores), progress)) as stops:
                start_time = time.perf_counter()
                for stop in stops:
                    self.seconds += time.perf_counter() - start_time
                    while len(self.scores) < stop:
                        progress.report(len(self.scores) / len(self.corpus), "Detecting")
                        self._score_batch(detector, stop)
                    start_time = time.perf_counter()
        return self

    def _score_batch(self, detector: Detector[Any], stop: int) -> None:
        start, start_time = len(self.scores), time.perf_counter()
        with self._score_lock:
            batch = detector.score_batch(start, min(start + self._batch_size, stop))
            self._score_log.extend(self._with_imported(batch, start) if self.is_imported else batch)
        elapsed_seconds = time.perf_counter() - start_time
        self.seconds += elapsed_seconds
        target_size = len(batch) * _BATCH_SECONDS / max(elapsed_seconds, 1e-6)
        self._batch_size = int(
            np.clip(target_size, self._batch_size // 2 + 1, min(4 * self._batch_size, _MAX_BATCH_SIZE))
        )

    def take_snapshot(self) -> RunSnapshot:
        """Return the current scores and state, after waiting for any batch in progress."""
        with self._score_lock:
            return RunSnapshot(self.scores, self._get_state(), self.seconds)

    def take_checkpoint(self) -> DetectorState:
        """Return the detector's checkpoint, after waiting for any batch in progress. It is empty if none is built."""
        with self._score_lock:
            return self._detector.get_checkpoint() if self._detector else {}

    def release_detector(self) -> None:
        """Free the detector's memory until it is next accessed. Does nothing unless the run is finished and idle."""
        if self.is_finished and self._score_lock.acquire(blocking=False):
            self._stored_state, self._detector = self._get_state(), None
            self._score_lock.release()

    def _get_state(self) -> DetectorState:
        return self._stored_state if self._detector is None or self.is_imported else self._detector.get_state()

    def _build_detector(self, progress: Progress) -> Detector[Any]:
        with self._build_lock:
            if self._detector is None:
                self._detector = self._create_detector(progress)
            return self._detector

    def _create_detector(self, progress: Progress) -> Detector[Any]:
        """Raises `CorruptFileError` if a restored run lacks an array that its detector reads or stores."""
        self._check_dropped_texts()
        state = {**self.checkpoint, **self._stored_state}
        create = partial(self.settings.detector_type, self.settings.options, self.corpus, state, progress)
        if not (self._stored_state or len(self.scores)):
            return create()
        try:
            detector = create()
            missing_keys = sorted(detector.get_state().keys() - self._stored_state.keys())
        except KeyError as error:
            missing_keys = [str(error.args[0])]
        except ValueError as error:
            if isinstance(error, InputError) or not self.checkpoint:
                raise
            raise CorruptFileError(
                f"the checkpoint of the run “{self.name}” is corrupt: {error}; remove the run and start it again"
            ) from error
        if missing_keys:
            raise CorruptFileError(
                f"the run “{self.name}” is corrupt: its stored array “{missing_keys[0]}” is missing; "
                "remove the run and start it again"
            )
        return detector

    def _check_dropped_texts(self) -> None:
        """Raise `OptionError` if the detector would read text that retention has dropped."""
        stop, detector_type = self.corpus.complete_text_start, self.settings.detector_type
        if stop and (
            detector_type.needs_history_text
            or (detector_type.uses_embeddings and len(self.scores) < stop)
            or count_stored_stories(self.corpus.get_counts_blocks(), self.settings.tokenizer_options) < stop
        ):
            raise OptionError(
                f"the run “{self.name}” needs text that retention has dropped from the first {stop:,} stories; use "
                "the language options and ignore list of an existing run, and a detector that compares only terms"
            )

    def _with_imported(self, batch: Scores, start: int) -> Scores:
        novelty = np.full(len(batch), np.nan)
        imported_novelty = self._stored_state[_IMPORTED_KEY][start : start + len(batch)]
        novelty[: len(imported_novelty)] = imported_novelty
        return replace(batch, novelty=np.nan_to_num(novelty, nan=NO_SCORE), is_evaluated=~np.isnan(novelty))


def find_identical_run(runs: Iterable[Run], settings: Settings) -> Run | None:
    """Return the first of `runs` with `settings`, or None. None too if they name a file, which may have changed."""
    if settings.files:
        return None
    return next((run for run in runs if run.settings == settings and not run.is_imported), None)
