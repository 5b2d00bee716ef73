"""A suggested cause for every error, from evidence that an analyst can check.

A story can be only one kind of error, and its evidence does not depend on the threshold. The cause is therefore
computed once per judged story, and a threshold change only recounts.
"""

from dataclasses import replace
from enum import IntEnum

import numpy as np

from nedviewer.detectors.history_window import HistoryWindow
from nedviewer.diagnostics.pairing import create_full_vectors
from nedviewer.diagnostics.passages import RepeatedPassage, find_repeated_passages
from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.evaluation.trials import Role
from nedviewer.runs.run import Run
from nedviewer.stream.labels import Labels
from nedviewer.support.arrays import Array, Floats, Ints, Mask
from nedviewer.support.progress import Progress
from nedviewer.text.sparse_rows import SparseRows
from nedviewer.text.vectors import TfidfVectors

_NEAR_DUPLICATE_COSINE = 0.9
_UNRELATED_COSINE, _MIN_UNRELATED_TERM_COUNT = 0.01, 30
_MIN_TERM_COUNT, _SHORT_FRACTION_OF_MEDIAN = 4, 0.2
_TRUNCATION_RATIO = 1.5
_BOILERPLATE_FRACTION, _INVOLVED_FRACTION = 0.5, 0.1
_PASSAGE_GROWTH_RATIO = 1.25  # During a run, passages are sought again only after this much growth.
_MAX_EVENT_CANDIDATES = 200  # Keeps the run time linear when an event has thousands of stories.

type _Pairs = tuple[Ints, Floats]
"""For each story, the index of another story or -1, and their cosine."""
_NO_PAIRS: _Pairs = np.zeros(0, np.int64), np.zeros(0)


class Cause(IntEnum):
    """The suggested cause of a miss or a false alarm."""

    SIMILAR_EVENT = 0
    DIFFERENT_WORDING = 1
    CUT_BY_VLEN = 2
    OUTSIDE_WINDOW = 3
    TOO_SHORT = 4
    WRONG_LABEL = 5
    NOTHING_CLOSE = 6
    CLOSE_MATCH_UNUSED = 7
    BOILERPLATE = 8

    @property
    def label(self) -> str:
        return (
            "Similar earlier event",
            "Different wording",
            "Cut by vlen",
            "Outside the window",
            "Too short",
            "Likely wrong label",
            "Nothing close",
            "Close match not used",
            "Boilerplate",
        )[self]


class CauseAnalysis:
    """The cause of each story of an evaluation. Immutable; construct it in a worker thread.

    The evidence is cosines between untruncated tf-idf vectors, so it is comparable across detectors.
    """

    passages: tuple[RepeatedPassage, ...]

    def __init__(
        self,
        run: Run,
        evaluation: RunEvaluation,
        progress: Progress | None = None,
        previous: CauseAnalysis | None = None,
    ) -> None:
        """Analyse `run` under `evaluation`, reporting to `progress`.

        With `previous`, an analysis of the same run, only new and relabelled stories are recomputed.
        """
        self.run, self.evaluation = run, evaluation
        options, story_count = run.settings.values, len(evaluation)
        self.vlen = int(options.get("vlen", 0))
        self.vectors = create_full_vectors(run)
        self._truncated_vectors = TfidfVectors.from_counts(
            self.vectors.counts, replace(self.vectors.weighting, vlen=self.vlen)
        )
        rows, truncated_rows = (
            self.vectors.get_rows(story_count, progress),
            self._truncated_vectors.get_rows(story_count, progress),
        )

        self.lengths: Ints = np.diff(rows.offsets)
        self.median_length = _compute_median(self.lengths)
        self.nearest_indices: Ints = evaluation.scores.neighbours[:, 0]
        nearest_pairs, event_pairs, truncated_pairs = previous._pairs if previous else (_NO_PAIRS,) * 3
        stale_mask = _compute_stale_mask(previous.evaluation, evaluation) if previous else np.ones(story_count, bool)
        self.nearest_cosines = _compute_pair_cosines(rows, self.nearest_indices, nearest_pairs)
        self.event_neighbour_indices, self.event_cosines = _find_event_neighbours(
            rows, evaluation.stream.events, event_pairs, stale_mask
        )
        """The most similar earlier story of the same event, or -1, and its cosine."""
        self.is_target: Mask = evaluation.roles == Role.TARGET
        self._truncated_pair_indices = np.where(self.is_target, self.nearest_indices, self.event_neighbour_indices)
        self.truncated_cosines = _compute_pair_cosines(truncated_rows, self._truncated_pair_indices, truncated_pairs)
        """The cosine under vlen: to the nearest story for a target, and to the event neighbour for a non-target."""
        window = HistoryWindow.from_text(str(options.get("window", "")))
        self._window_starts = window.compute_starts(run.corpus.clock, np.arange(story_count))
        self.is_short: Mask = self.lengths < max(_MIN_TERM_COUNT, _SHORT_FRACTION_OF_MEDIAN * self.median_length)
        self.is_near_duplicate: Mask = (self.nearest_cosines >= _NEAR_DUPLICATE_COSINE) & (
            self.event_cosines < _NEAR_DUPLICATE_COSINE
        )
        """Whether each story nearly duplicates a story outside its event."""
        self._passage_story_count: int = story_count
        if previous and _covers_stories(previous._passage_story_count, story_count, len(run.corpus)):
            self._passage_story_count, self.passages = previous._passage_story_count, previous.passages
        else:
            self.passages = find_repeated_passages(run, story_count, progress or Progress())
        self._passage_fractions = [self._compute_passage_fractions(passage) for passage in self.passages]
        self.boilerplate_fractions: Floats = np.zeros(story_count)
        """The fraction of a target's nearest cosine, or of a non-target's squared norm, that `passages` make."""
        for passage, fractions in zip(self.passages, self._passage_fractions, strict=True):
            self.boilerplate_fractions[passage.story_indices] += fractions
        self.codes: Ints = np.where(self.is_target, self._classify_misses(), self._classify_false_alarms())
        """The `Cause` of each judged story, which applies if it is an error."""

    def count_causes(self, threshold: float) -> dict[Cause, int]:
        """Return the error count of each cause that occurs at `threshold`, in descending order."""
        totals = np.bincount(self.codes[self.evaluation.get_error_mask(threshold)], minlength=len(Cause))
        codes = np.argsort(-totals, kind="stable").tolist()
        return {Cause(code): int(totals[code]) for code in codes if totals[code]}

    def get_error_indices(self, cause: Cause, threshold: float) -> Ints:
        """Return the story indices of the errors with `cause` at `threshold`, most costly first."""
        error_indices = self.evaluation.get_error_indices(threshold)
        return error_indices[self.codes[error_indices] == cause]

    def rank_passages(self, error_mask: Mask) -> list[tuple[RepeatedPassage, int]]:
        """Return each passage with the number of errors in `error_mask` that it takes part in, in descending order."""
        error_counts = (
            int(np.count_nonzero(error_mask[passage.story_indices] & (fractions >= _INVOLVED_FRACTION)))
            for passage, fractions in zip(self.passages, self._passage_fractions, strict=True)
        )
        return sorted(zip(self.passages, error_counts, strict=True), key=lambda pair: -pair[1])

    def find_main_passage(self, story_index: int) -> RepeatedPassage:
        """Return the passage that adds most to the boilerplate fraction of `story_index`. There must be one."""
        pairs = zip(self.passages, self._passage_fractions, strict=True)
        return max(pairs, key=lambda pair: pair[1][pair[0].story_indices == story_index].sum())[0]

    def _compute_passage_fractions(self, passage: RepeatedPassage) -> Floats:
        """A passage can mask a target. It dilutes a non-target, unless the event's best story holds it too."""
        story_indices = passage.story_indices
        neighbour_indices = self.event_neighbour_indices[story_indices]
        is_shared = story_indices[np.searchsorted(story_indices, neighbour_indices)] == neighbour_indices
        return np.where(
            self.is_target[story_indices],
            passage.nearest_cosines / np.maximum(self.nearest_cosines[story_indices], 1e-9),
            passage.norm_fractions * ~is_shared,
        )

    @property
    def _pairs(self) -> tuple[_Pairs, ...]:
        return (
            (self.nearest_indices, self.nearest_cosines),
            (self.event_neighbour_indices, self.event_cosines),
            (self._truncated_pair_indices, self.truncated_cosines),
        )

    def _classify_misses(self) -> Ints:
        median_cosine = _compute_median(self.nearest_cosines[self.is_target])
        return _select_first_cause(
            (Cause.BOILERPLATE, self.boilerplate_fractions >= _BOILERPLATE_FRACTION),
            (Cause.WRONG_LABEL, self.is_near_duplicate & ~self.is_short),
            (Cause.TOO_SHORT, self.is_short),
            (Cause.CUT_BY_VLEN, self.truncated_cosines > _TRUNCATION_RATIO * self.nearest_cosines),
            (Cause.NOTHING_CLOSE, (self.nearest_indices < 0) | (self.nearest_cosines < median_cosine)),
            default=Cause.SIMILAR_EVENT,
        )

    def _classify_false_alarms(self) -> Ints:
        median_cosine = _compute_median(self.event_cosines[self.evaluation.roles == Role.NON_TARGET])
        is_long_enough = (
            np.minimum(self.lengths, self.lengths[self.event_neighbour_indices]) >= _MIN_UNRELATED_TERM_COUNT
        )
        is_event_nearest = self.event_cosines >= self.nearest_cosines
        return _select_first_cause(
            (
                Cause.OUTSIDE_WINDOW,
                (self.event_neighbour_indices < self._window_starts) & (self.event_cosines > self.nearest_cosines),
            ),
            (Cause.BOILERPLATE, self.boilerplate_fractions >= _BOILERPLATE_FRACTION),
            (Cause.WRONG_LABEL, self.is_near_duplicate | (is_long_enough & (self.event_cosines < _UNRELATED_COSINE))),
            (Cause.CUT_BY_VLEN, is_event_nearest & (self.event_cosines > _TRUNCATION_RATIO * self.truncated_cosines)),
            (Cause.TOO_SHORT, self.is_short | self.is_short[self.event_neighbour_indices]),
            (Cause.CLOSE_MATCH_UNUSED, is_event_nearest & (self.event_cosines > median_cosine)),
            default=Cause.DIFFERENT_WORDING,
        )


def _covers_stories(searched_count: int, story_count: int, total_count: int) -> bool:
    """Return whether the passages of the first `searched_count` stories serve for `story_count` of `total_count`."""
    return (
        searched_count <= story_count <= searched_count * (1 if story_count == total_count else _PASSAGE_GROWTH_RATIO)
    )


def _select_first_cause(*rules: tuple[Cause, Mask], default: Cause) -> Ints:
    return np.select([mask for _, mask in rules], [int(cause) for cause, _ in rules], int(default))


def _compute_median(values: Array) -> float:
    return float(np.median(values)) if len(values) else 0.0


def _resize_array(values: Array, size: int, fill_value: int) -> Array:
    return np.concatenate([values[:size], np.full(max(size - len(values), 0), fill_value, values.dtype)])


def _compute_pair_cosines(rows: SparseRows, other_indices: Ints, cached_pairs: _Pairs) -> Floats:
    """Return each story's cosine to its entry in `other_indices`, or 0 where that is -1."""
    cosines = _resize_array(cached_pairs[1], len(other_indices), 0)
    story_indices = np.flatnonzero(other_indices != _resize_array(cached_pairs[0], len(other_indices), -1))
    if len(story_indices):
        cosines[story_indices] = rows.find_best_candidates(
            story_indices, other_indices, story_indices, story_indices + (other_indices[story_indices] >= 0)
        )[1]
    return cosines


def _find_event_neighbours(rows: SparseRows, labels: Labels, cached_pairs: _Pairs, stale_mask: Mask) -> _Pairs:
    neighbour_indices, neighbour_cosines = (
        _resize_array(cached_pairs[0], rows.row_count, -1),
        _resize_array(cached_pairs[1], rows.row_count, 0),
    )
    neighbour_indices[stale_mask], neighbour_cosines[stale_mask] = -1, 0
    entry_count = labels.offsets[rows.row_count]
    story_indices, codes = labels.story_indices[:entry_count], labels.codes[:entry_count]
    relevant_entries = np.flatnonzero(np.isin(codes, codes[stale_mask[story_indices]]))
    order = relevant_entries[np.argsort(codes[relevant_entries], kind="stable")]
    members, events = story_indices[order], codes[order]
    stale_entries = np.flatnonzero(stale_mask[members])
    starts = np.maximum(np.searchsorted(events, events[stale_entries]), stale_entries - _MAX_EVENT_CANDIDATES)
    best_indices, cosines = rows.find_best_candidates(members[stale_entries], members, starts, stale_entries)
    ascending = np.lexsort((best_indices, cosines))  # For a story in several events, the maximum is written last.
    updated_indices = members[stale_entries][ascending]
    neighbour_indices[updated_indices], neighbour_cosines[updated_indices] = best_indices[ascending], cosines[ascending]
    return neighbour_indices, neighbour_cosines


def _compute_stale_mask(previous: RunEvaluation, current: RunEvaluation) -> Mask:
    """Return a mask of the stories that are new, or whose events may have gained or lost an earlier story."""
    old_labels, new_labels, common_count = (
        previous.stream.events,
        current.stream.events,
        min(len(previous), len(current)),
    )
    stale_mask = np.arange(len(current)) >= common_count
    if old_labels is not new_labels:
        event_names, old_codes = new_labels.merge_names(old_labels)
        old_keys, new_keys = (
            (labels.story_indices * len(event_names) + codes)[: labels.offsets[common_count]]
            for labels, codes in ((old_labels, old_codes), (new_labels, new_labels.codes))
        )
        if len(old_keys) == len(new_keys):  # Fast path: most relabelling keeps the positions of other entries.
            old_keys, new_keys = old_keys[old_keys != new_keys], new_keys[old_keys != new_keys]
        story_indices, events = np.divmod(np.setxor1d(old_keys, new_keys, assume_unique=True), len(event_names) or 1)
        members = new_labels.story_indices[np.isin(new_labels.codes, events)]
        stale_mask[story_indices] = stale_mask[members[members < common_count]] = True
    return stale_mask
