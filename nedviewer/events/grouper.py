"""Grouping a run's stories incrementally, and resuming from stored arrays."""

import threading
from collections.abc import Mapping
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nedviewer.detectors.scores import NO_SCORE, Scores
from nedviewer.detectors.vector_options import LanguageOptions
from nedviewer.events.assignment import (
    CENTROID_CAPACITY,
    MAX_CANDIDATE_COUNT,
    MAX_LOG_ODDS,
    Assignments,
    CentroidCache,
    EventState,
    assign_events,
)
from nedviewer.events.grouping import Grouping, find_roots
from nedviewer.events.model import KIND_COUNT, GroupingModel
from nedviewer.events.pairs import GAP_BIN_COUNT, PairFeatures, PairState, StoryBatch, compare_neighbours
from nedviewer.events.vectors import LeadVectors
from nedviewer.runs.run import Run
from nedviewer.stream.stream import Stream
from nedviewer.support.arrays import AppendOnlyArray, Array, Floats, Ints, ensure_capacity
from nedviewer.support.progress import Progress
from nedviewer.text.counts import TermCounts

_BATCH_SIZE = 4096
_NO_LABELS = np.zeros(0, np.int64)
_MODEL_KEYS = "model.pair_weights", "model.weights", "model.references", "model.constants"
_RESULT_KEYS = "parents", "join_scores", "contributions", "reprints"
_PAIR_KEYS = "best_links", "gap_weights", "same_source_count"
_EVENT_KEYS = "squared_norms", "intensities", "scaled_times", "gap_counts", "statistics"
_PER_STORY_KEYS = *_RESULT_KEYS, "best_links", *_EVENT_KEYS[:-2]

_groupers: WeakKeyDictionary[Run, EventGrouper] = WeakKeyDictionary()
_groupers_lock = threading.Lock()


def group_run(run: Run, stream: Stream, progress: Progress | None = None) -> Grouping:
    """Group the stories that `run` has scored and that are not grouped yet, and return the result so far.

    `stream` gives the sources; its labels are never read. Call it in a worker, as often as the run grows.
    """
    return get_grouper(run).update(run.scores, stream, progress or Progress())


def get_grouper(run: Run) -> EventGrouper:
    """Return the one grouper of `run`, which lives as long as the run does. It groups nothing yet."""
    with _groupers_lock:
        if run not in _groupers:
            _groupers[run] = EventGrouper(run, GroupingModel.load_built_in())
        return _groupers[run]


def encode_sources(sources: pa.ChunkedArray) -> Ints:
    """Return an int32 code for each of `sources`, in order of first use, and -1 for an empty one."""
    encoded = pc.dictionary_encode(sources.combine_chunks())
    codes = encoded.indices.to_numpy()
    return np.where(codes == pc.index(encoded.dictionary, "").as_py(), np.int32(-1), codes)


class EventAssigner:
    """The mutable state of the assignment kernel."""

    def __init__(self, model: GroupingModel, state: EventState | None = None) -> None:
        self.model, self.state = model, state or EventState.create_empty()
        terms, values = np.zeros((0, CENTROID_CAPACITY), np.int32), np.zeros((0, CENTROID_CAPACITY), np.float32)
        self._cache = CentroidCache(np.zeros(0, np.int32), np.zeros(0, np.int32), terms, values, np.zeros(1, np.int64))

    def assign_batch(
        self, batch: StoryBatch, pairs: PairFeatures, dense: Floats, labels: Ints = _NO_LABELS
    ) -> Assignments:
        """Make room for `batch` and call `assign_events`, which describes the parameters."""
        stop, cache = batch.start + len(batch.neighbours), self._cache
        *columns, gap_counts, statistics = self.state
        self.state = EventState._make([*(ensure_capacity(column, stop) for column in columns), gap_counts, statistics])
        slot_count = min(int(cache.slot_count[0]) + MAX_CANDIDATE_COUNT * len(batch.neighbours), stop // 2) + 1
        lengths, terms, values = (ensure_capacity(column, slot_count) for column in cache[1:4])
        self._cache = CentroidCache(ensure_capacity(cache.slots, stop), lengths, terms, values, cache.slot_count)
        return assign_events(batch, pairs, self.model, self.state, self._cache, dense, labels)


class EventGrouper:
    """Groups one run. The result is the same for any batch size. Any thread may call any method."""

    def __init__(self, run: Run, model: GroupingModel) -> None:
        options = run.settings.options
        language_options = options if isinstance(options, LanguageOptions) else LanguageOptions()
        self._vectors = LeadVectors.from_counts(TermCounts.from_corpus(run.corpus, language_options.tokenizer_options))
        self._has_probabilities = not run.is_imported and run.settings.detector_type.gives_probabilities
        self._assigner = EventAssigner(model)
        self._pair_state = PairState(np.zeros(0, np.float32), np.zeros(GAP_BIN_COUNT), np.zeros(1, np.int64))
        self._columns = (
            AppendOnlyArray(np.int32),
            AppendOnlyArray(np.float64),
            AppendOnlyArray(np.float32, KIND_COUNT),
            AppendOnlyArray(np.bool_),
        )
        self._lock = threading.Lock()
        self.grouping = self._take_snapshot()
        """The result so far. It is replaced, never changed."""

    def update(self, scores: Scores, stream: Stream, progress: Progress) -> Grouping:
        """Group the remaining stories that are in both `scores` and `stream`, and return their grouping."""
        story_count = min(len(scores), len(stream))
        if len(self.grouping) < story_count:
            sources = encode_sources(stream.sources)
            while (start := len(self.grouping)) < story_count:
                progress.report(start / story_count, "Grouping")
                with self._lock:
                    if start == len(self.grouping):
                        batch, pairs, dense = self.compare_batch(
                            scores, sources, start, min(start + _BATCH_SIZE, story_count)
                        )
                        result = self._assigner.assign_batch(batch, pairs, dense)
                        self._append_rows(result.parents, result.join_scores, result.contributions, pairs.is_reprint)
        grouping = self.grouping
        return grouping if len(grouping) == story_count else grouping.get_prefix(story_count)

    def compare_batch(
        self, scores: Scores, sources: Ints, start: int, stop: int
    ) -> tuple[StoryBatch, PairFeatures, Floats]:
        """Compute the arguments of `assign_batch` for the next stories. A fit calls this in place of `update`."""
        counts, novelty = self._vectors.counts, scores.novelty[start:stop]
        probability = np.clip(novelty, 1e-6, 1 - 1e-6)
        log_odds = np.clip(np.log((1 - probability) / probability), -MAX_LOG_ODDS, MAX_LOG_ODDS)
        log_odds[(novelty == NO_SCORE) | (not self._has_probabilities)] = np.nan
        rows = self._vectors.get_rows(stop)
        neighbours, times = scores.neighbours[start:stop], counts.corpus.clock.confirmed_times
        batch = StoryBatch(start, neighbours, log_odds, rows, self._vectors.name_scores, times, sources)
        dense = np.zeros(counts.get_vocabulary_size(stop), np.float32)
        self._pair_state = self._pair_state._replace(best_links=ensure_capacity(self._pair_state.best_links, stop))
        return batch, compare_neighbours(batch, self._pair_state, dense), dense

    def get_state(self) -> dict[str, Array]:
        """Return the arrays from which `restore_state` resumes. Waits for the batch in progress, if any."""
        with self._lock:
            state, story_count = self._assigner.state, len(self.grouping)
            event_arrays = state.squared_norms, *state[5:]
            arrays = *self._assigner.model, *(column.view for column in self._columns), *self._pair_state, *event_arrays
            return {
                key: (array[:story_count] if key in _PER_STORY_KEYS else array).copy()
                for key, array in zip((*_MODEL_KEYS, *_RESULT_KEYS, *_PAIR_KEYS, *_EVENT_KEYS), arrays, strict=True)
            }

    def restore_state(self, arrays: Mapping[str, Array], max_story_count: int) -> None:
        """Resume a new grouper from `arrays`, with the weights that they were computed with.

        Raises ValueError or KeyError if they are inconsistent, or cover more than `max_story_count` stories.
        """
        story_count = len(arrays["parents"])
        if story_count > max_story_count:
            raise ValueError(f"a grouping has {story_count} stories; expected at most {max_story_count}")
        for key, empty in self.get_state().items():
            shape = (story_count, *empty.shape[1:]) if key in _PER_STORY_KEYS else empty.shape
            if (arrays[key].shape, arrays[key].dtype) != (shape, empty.dtype):
                raise ValueError(f"{key} is {arrays[key].dtype} {arrays[key].shape}; expected {empty.dtype} {shape}")
        indices, parents, join_scores = np.arange(story_count, dtype=np.int32), arrays["parents"], arrays["join_scores"]
        if ((parents < np.where(np.isneginf(join_scores), -1, 0)) | (parents >= indices)).any():
            raise ValueError("parents must be earlier stories, or -1 where join_scores is -inf")

        event_ids = find_roots(np.where(join_scores > 0, parents, indices))
        order = np.argsort(event_ids, kind="stable")
        next_members, newest_indices = np.zeros_like(indices), np.zeros_like(indices)
        next_members[order[:-1]] = order[1:]
        np.maximum.at(newest_indices, event_ids, indices)
        sizes = np.bincount(event_ids, minlength=story_count).astype(np.int32)
        squared_norms, *others = (arrays[key].copy() for key in _EVENT_KEYS)
        with self._lock:
            self._assigner = EventAssigner(
                GroupingModel._make(arrays[key].copy() for key in _MODEL_KEYS),
                EventState(event_ids, squared_norms, newest_indices, sizes, next_members, *others),
            )
            self._pair_state = PairState._make(arrays[key].copy() for key in _PAIR_KEYS)
            self._append_rows(*(arrays[key] for key in _RESULT_KEYS))

    def _append_rows(self, *parts: Array) -> None:
        for column, part in zip(self._columns, parts, strict=True):
            column.extend(part)
        self.grouping = self._take_snapshot()

    def _take_snapshot(self) -> Grouping:
        parents, join_scores, contributions, is_reprint = (column.view for column in self._columns)
        return Grouping(parents, join_scores, contributions, is_reprint, self._vectors)
