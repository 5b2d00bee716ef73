"""Features from the terms of two stories and the time between them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from nedviewer.detectors.base import DetectorState
from nedviewer.detectors.explanation import Estimate, Query
from nedviewer.detectors.fused import term_profiles
from nedviewer.detectors.fused.features import CandidateFeatures, EvidenceKind, Feature, FeatureValues
from nedviewer.detectors.fused.fixed_time_model import FixedTimeModel
from nedviewer.detectors.fused.neighbour_log import LinkLookup, NeighbourLog
from nedviewer.detectors.fused.term_profiles import TermProfile, TermProfileStore, compute_overlaps
from nedviewer.detectors.fused.time_model import OnlineTimeModel, TimeModel
from nedviewer.detectors.nearest_neighbour import NearestNeighbourDetector
from nedviewer.detectors.scores import NEIGHBOUR_COUNT
from nedviewer.detectors.search.exact import NeighbourSearchResult, find_neighbours, find_recent_neighbours
from nedviewer.detectors.search.scan import RECENT_NEIGHBOUR_COUNT
from nedviewer.detectors.vector_detector import get_top_indices
from nedviewer.detectors.vector_options import VectorOptions
from nedviewer.support.arrays import Floats, Ints
from nedviewer.support.concurrency import map_parallel, split_range
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus
from nedviewer.text.languages import AUTO_LANGUAGE, get_language_name
from nedviewer.text.vectors import TermTable, TfidfWeighting

LEXICAL_FEATURES = (
    Feature("words", EvidenceKind.WORDS),
    Feature("reprint", EvidenceKind.WORDS),
    Feature("lead", EvidenceKind.LEAD, feature_sets=(1,)),
    Feature("opening", EvidenceKind.LEAD, feature_sets=(2,)),
    Feature("breadth", EvidenceKind.LEAD, feature_sets=(2,)),
    Feature("names", EvidenceKind.NAMES),
    Feature("rare words", EvidenceKind.RARE_WORDS),
    Feature("conflict", EvidenceKind.CONFLICT, -1),
    Feature("number conflict", EvidenceKind.CONFLICT, -1, feature_sets=(2,)),
    Feature("hours", EvidenceKind.RECENCY, feature_sets=(1,)),
    Feature("days", EvidenceKind.RECENCY, feature_sets=(1,)),
    Feature("weeks", EvidenceKind.RECENCY, feature_sets=(1,)),
    Feature("recency", EvidenceKind.RECENCY, feature_sets=(2,)),
    Feature("repeat", EvidenceKind.COMMON, -1),
    Feature("best link", EvidenceKind.COMMON, -1, feature_sets=(2,)),
    Feature("crowd", EvidenceKind.COMMON, -1),
    Feature("stale crowd", EvidenceKind.COMMON, -1),
)

_PRIOR_STORY_COUNT, _PRIOR_DOCUMENT_FREQUENCY = 59, 8
_MIN_CHUNK_SIZE = 256


class LexicalSearch(NearestNeighbourDetector):
    """Vectors and neighbour search. Without a background corpus, pseudo-counts smooth the idf."""

    def __init__(
        self, options: VectorOptions, corpus: Corpus, stored_state: DetectorState, progress: Progress, is_legacy: bool
    ) -> None:
        self.is_legacy = is_legacy
        """Whether the run has feature set 1."""
        super().__init__(options, corpus, stored_state, progress)

    def build_weighting(self, progress: Progress) -> TfidfWeighting:
        weighting = super().build_weighting(progress)
        weighting = replace(weighting, discounts_boilerplate=not (self.is_legacy or weighting.is_static))
        if weighting.background_size:
            return weighting
        prior_frequencies = TermTable("imagined", {}, _PRIOR_DOCUMENT_FREQUENCY)
        return replace(weighting, background_size=_PRIOR_STORY_COUNT, background=prior_frequencies)

    def find_recent_candidates(self, start: int, history_starts: Ints, recent_starts: Ints, insertions: Ints) -> Ints:
        """Return the nearest stories from `recent_starts` for the stories from `start`: (stories, candidates).

        Older near-duplicates can displace them from the main search, which begins at `history_starts` and has logged
        `insertions`.
        """
        # If the entire window is recent, the main search has already found them.
        is_needed, stop = recent_starts > history_starts, start + len(history_starts)
        if not is_needed.any():
            return np.zeros((len(is_needed), 0), np.int32)
        starts = np.where(is_needed, recent_starts, np.arange(start, stop))
        return find_recent_neighbours(self.vectors.get_rows(stop), start, starts, insertions)

    def _run_search(
        self, start: int, stop: int, raise_if_cancelled: Callable[[], None] = lambda: None
    ) -> NeighbourSearchResult:
        rows, history_starts = self.vectors.get_rows(stop), self.get_history_starts(start, stop)
        return find_neighbours(
            rows, start, history_starts, NEIGHBOUR_COUNT, raise_if_cancelled=raise_if_cancelled, logs_insertions=True
        )


class _QueryBatch(NamedTuple):
    """Consecutive stories, starting at row `first_row` of `profile` and index `first_index` of the stream."""

    profile: TermProfile
    first_row: int
    first_index: int
    history_starts: Ints
    now: Ints
    crowding: Floats
    """Each story's cosine to its last neighbour."""
    look_up_links: LinkLookup


class LexicalFeatures:
    """The `FeatureExtractor` of `LEXICAL_FEATURES`."""

    def __init__(self, search: LexicalSearch, stored_state: DetectorState) -> None:
        self._search = search
        self._profiles = TermProfileStore(search.vectors, uses_rarity=not search.is_legacy)
        self._log = NeighbourLog(
            "cosine", NEIGHBOUR_COUNT, len(search.corpus), stored_state, nearest_only=search.is_legacy
        )
        self._time_model: TimeModel = (FixedTimeModel if search.is_legacy else OnlineTimeModel)(search.corpus.clock)
        start = self._time_model.restore_checkpoint(stored_state, len(self._log.cosines))
        self._advance_time_model(start, search.get_history_starts(start, len(self._log.cosines)))

    def get_state(self) -> DetectorState:
        return {**self._search.get_state(), **self._log.get_state()}

    def get_checkpoint(self) -> DetectorState:
        """Return the checkpoint of the time model."""
        return self._time_model.get_checkpoint()

    def compute_profiles(self, stop: int) -> None:
        """Compute the term profiles of the first `stop` stories ahead of their use. Any thread may call it."""
        self._profiles.get_prefix(stop)

    def get_estimates(self, query: Query) -> tuple[Estimate, ...]:
        """Return the language of `query`, and the time model that applies to it."""
        counts, story_index = self._search.counts, query.story_index
        if query.query_story is not None:
            counts, story_index = counts.count_query(query.query_story, story_index), 0
        origin = "identified from the text" if self._search.options.language == AUTO_LANGUAGE else "from the settings"
        language = Estimate("Language", f"{get_language_name(counts.get_language(story_index))}, {origin}.")
        return language, *self._time_model.get_estimates(query.story_index)

    def extract_batch(self, start: int, stop: int) -> CandidateFeatures:
        result = self._search.search_neighbours(start, stop)
        look_up_links = self._log.extend(result.neighbours, result.cosines)
        profile, history_starts = self._profiles.get_prefix(stop), self._search.get_history_starts(start, stop)
        self._advance_time_model(start, history_starts)
        recent_starts = self._time_model.get_recent_starts(np.arange(start, stop))
        recent_neighbours = self._search.find_recent_candidates(start, history_starts, recent_starts, result.insertions)
        clock = self._search.corpus.clock
        now, confirmed = clock.arrival_times[start:stop], clock.confirmed_times[start:stop]
        batch = _QueryBatch(profile, start, start, history_starts, now, result.cosines[:, -1], look_up_links)
        compute_confirmed = partial(self._compute_features, batch._replace(now=confirmed), profile)
        return CandidateFeatures(
            np.hstack([result.neighbours, recent_neighbours]),
            partial(self._compute_features, batch, profile),
            compute_confirmed if (now != confirmed).any() else None,
        )

    def extract_query(self, query: Query) -> CandidateFeatures:
        search, story_index = self._search, query.story_index
        vector, history_start = search.get_vector(query), search.get_history_start(query)
        recent_start = max(history_start, int(self._time_model.get_recent_starts(np.array([story_index]))[0]))
        cosines = search.compute_cosines(vector, story_index)
        nearest_indices = history_start + get_top_indices(cosines[history_start:])
        recent_indices = recent_start + get_top_indices(cosines[recent_start:], RECENT_NEIGHBOUR_COUNT)
        crowding = cosines[nearest_indices[-1:]] if len(nearest_indices) == NEIGHBOUR_COUNT else np.zeros(1)
        if query.query_story is None:
            profile, row = self._profiles.get_prefix(story_index + 1), story_index
        else:
            profile, row = self._profiles.build_query_profile(query.query_story, vector, story_index), 0
        now = search.corpus.clock.arrival_times.take([story_index], mode="clip")
        batch = _QueryBatch(
            profile, row, story_index, np.array([history_start]), now, crowding, self._log.get_links_before(story_index)
        )
        compute_features = partial(self._compute_features, batch, self._profiles.get_prefix(story_index))
        candidates = np.append(nearest_indices, recent_indices)
        padding = 0, NEIGHBOUR_COUNT + RECENT_NEIGHBOUR_COUNT - len(candidates)
        return CandidateFeatures(np.pad(candidates, padding, constant_values=-1)[np.newaxis], compute_features)

    def _advance_time_model(self, start: int, history_starts: Ints) -> None:
        if len(history_starts):
            self._time_model.extend(
                history_starts, self._log.neighbours.view[start:, 0], self._log.cosines.view[start:, 0]
            )

    def _compute_features(
        self, queries: _QueryBatch, history: TermProfile, candidates: Ints, _: FeatureValues
    ) -> FeatureValues:
        sums = self._compute_overlaps(queries.profile, queries.first_row, history, candidates)
        story_indices = queries.first_index + np.arange(len(candidates))
        # Rarity is discounted while the stream is short.
        confidence = (story_indices / (story_indices + _PRIOR_STORY_COUNT))[:, np.newaxis]
        crowd = _apply_log_scale(queries.crowding)[:, np.newaxis]
        feature_values = self._time_model.compute_features(
            story_indices, queries.history_starts, queries.now, candidates, 1 - sums[term_profiles.WORDS]
        )
        return feature_values | {
            "words": _apply_log_scale(sums[term_profiles.WORDS]),
            "reprint": np.square(np.maximum(5 * sums[term_profiles.WORDS] - 4, 0)),
            "lead": _apply_log_scale(sums[term_profiles.LEAD]),
            "opening": _apply_log_scale(sums[term_profiles.OPENING]),
            "breadth": _apply_log_scale(sums[term_profiles.BREADTH]),
            "names": _apply_log_scale(confidence / 5 * sums[term_profiles.NAMES]),
            "rare words": _apply_log_scale(confidence * sums[term_profiles.RARE_WORDS]),
            "conflict": sums[term_profiles.NAME_CONFLICT],
            "number conflict": _apply_log_scale(sums[term_profiles.NUMBER_CONFLICT]),
            "repeat": _apply_log_scale(self._log.get_nearest_cosines(candidates)),
            "best link": _apply_log_scale(queries.look_up_links(candidates)),
            "crowd": np.broadcast_to(crowd, candidates.shape),
            "stale crowd": feature_values["staleness"] * crowd,
        }

    def _compute_overlaps(self, queries: TermProfile, first_row: int, history: TermProfile, candidates: Ints) -> Floats:
        sums = np.zeros((term_profiles.OVERLAP_COUNT, *candidates.shape))
        vocabulary_size = self._search.counts.get_vocabulary_size(len(history.totals))
        term_count = max(vocabulary_size, int(queries.terms[queries.offsets[first_row] :].max(initial=0)) + 1)

        chunks = split_range(0, len(candidates), _MIN_CHUNK_SIZE, chunks_per_core=1)
        map_parallel(
            lambda chunk: compute_overlaps(queries, first_row, history, candidates, term_count, *chunk, sums), chunks
        )
        return sums


def _apply_log_scale(values: Floats) -> Floats:
    """Map `values` to [0, 1] on a logarithmic scale."""
    return np.log1p(50 * np.minimum(values, 1)) / np.log1p(50)
