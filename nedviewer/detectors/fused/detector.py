"""The `fused` detector."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from nedviewer.detectors.base import Detector, DetectorState
from nedviewer.detectors.explanation import Contribution, Estimate, Explanation, Match, Query
from nedviewer.detectors.fused.calibration import StreamShift
from nedviewer.detectors.fused.features import (
    FEATURE_SET,
    LEGACY_FEATURE_SET,
    CandidateFeatures,
    EvidenceKind,
    Feature,
    FeatureExtractor,
    FeatureValues,
)
from nedviewer.detectors.fused.lexical_features import LEXICAL_FEATURES, LexicalFeatures, LexicalSearch
from nedviewer.detectors.fused.model import FusionModel, compute_log_support
from nedviewer.detectors.options import OptionKind, option
from nedviewer.detectors.scores import NEIGHBOUR_COUNT, Scores
from nedviewer.detectors.vector_detector import find_unseen_terms, get_top_indices
from nedviewer.detectors.vector_options import VectorOptions
from nedviewer.learning.model_file import ModelFile
from nedviewer.support.arrays import AppendOnlyArray, Floats, Ints, Mask
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus

_SUMMARY = (
    "Each close earlier story is weighed on several kinds of evidence. The stronger they are together, the "
    "lower the novelty; at 0.5, an alarm and silence are equally good bets."
)
_SUPPORTS_KEY = "centred support"


@dataclass(frozen=True, kw_only=True)
class FusedOptions(VectorOptions):
    """Vector options, with log tf by default and an optional file of trained feature weights."""

    tf: str = "log"
    model: str = option(
        "",
        "Model",
        "Weights fitted to your own labels, by Learn from my labels or nedviewer train.",
        kind=OptionKind.FILE,
    )
    feature_set: int = option(
        FEATURE_SET,
        "Feature set",
        "Set 1, which files of release 0.1.0 keep, has fixed half-lives and calibration. Set 2 adapts to the stream.",
        minimum=LEGACY_FEATURE_SET,
        maximum=FEATURE_SET,
        legacy_default=LEGACY_FEATURE_SET,
        advanced=True,
    )


class FeatureMatrix(NamedTuple):
    """The features of a batch of stories against `candidates` (stories, candidates), which is padded with -1."""

    candidates: Ints
    values: Floats
    """Signed values of shape (features, stories, candidates)."""


class FusedDetector[OptionsT: FusedOptions](Detector[OptionsT]):
    """Novelty is the calibrated probability that no candidate reports the same event."""

    title = "Fused evidence"
    summary = "Weighs words, names, headlines and time to judge whether an earlier story had the same event."
    options_type: ClassVar[type[FusedOptions]] = FusedOptions
    default_threshold = 0.5
    model_kind = "fused"
    is_trainable = True
    needs_history_text = False
    gives_probabilities = True
    all_features: ClassVar[Sequence[Feature]] = LEXICAL_FEATURES

    def __init__(self, options: OptionsT, corpus: Corpus, stored_state: DetectorState, progress: Progress) -> None:
        super().__init__(options, corpus, stored_state, progress)
        self.features = self.get_features(options.feature_set)
        if options.model:
            self._model_file = self.load_model_file(options.model)
        else:  # Stored with the run, so that its explanations match its scores in later releases.
            arrays = self.load_or_restore(
                "built in",
                lambda: FusionModel.load_built_in(self.model_kind, options.feature_set, self.features).to_arrays(),
            )
            self._model_file = ModelFile(self.model_kind, {}, arrays, np.zeros(0, np.uint64))
        self.fusion_model = FusionModel.from_model_file(self._model_file, self.features)
        self._search = LexicalSearch(
            replace(options, model=""), corpus, stored_state, progress, options.feature_set == LEGACY_FEATURE_SET
        )
        self._lexical_features = LexicalFeatures(self._search, stored_state)
        self._extractors: list[FeatureExtractor] = [self._lexical_features]
        self._centred_supports = AppendOnlyArray(np.float64, initial=stored_state.get(_SUPPORTS_KEY, ()))
        self._shift = StreamShift()
        self._shift.extend(self._centred_supports.view)
        self._cached_query: tuple[Query, list[CandidateFeatures]] | None = None

    @classmethod
    def get_features(cls, feature_set: int) -> Sequence[Feature]:
        """Return the features of version `feature_set`."""
        return [feature for feature in cls.all_features if feature_set in feature.feature_sets]

    def get_state(self) -> DetectorState:
        supports = {_SUPPORTS_KEY: self._centred_supports.view} if self.fusion_model.adaptation else {}
        parts = super().get_state(), supports, *(extractor.get_state() for extractor in self._extractors)
        return {name: values for part in parts for name, values in part.items()}

    def get_checkpoint(self) -> DetectorState:
        return {**self._search.get_checkpoint(), **self._lexical_features.get_checkpoint()}

    def prefetch(self, start: int, progress: Progress) -> Generator[int]:
        with ThreadPoolExecutor(1) as executor:
            # A resumed run needs the profiles of its whole history. They are computed during the first search.
            executor.submit(self._lexical_features.compute_profiles, start)
            yield from self._search.prefetch(start, progress)

    def extract_features(self, start: int, stop: int) -> FeatureMatrix:
        """Advance over stories `start` to `stop` and return their features. Training calls it, not `score_batch`."""
        extractions = [extractor.extract_batch(start, stop) for extractor in self._extractors]
        return self._compute_feature_matrix(extractions)

    def find_empty_stories(self, start: int, stop: int) -> Mask:
        """Return a mask of the stories from `start` to `stop` that have no terms."""
        return np.diff(self._search.vectors.get_rows(stop).offsets[start:]) == 0

    def score_batch(self, start: int, stop: int) -> Scores:
        extractions = [extractor.extract_batch(start, stop) for extractor in self._extractors]
        candidates, values = self._compute_feature_matrix(extractions)
        strengths = self.fusion_model.compute_strengths(values, candidates)
        order = np.argsort(-strengths, axis=1, kind="stable")[:, :NEIGHBOUR_COUNT]
        neighbours, top_strengths = np.take_along_axis(candidates, order, 1), np.take_along_axis(strengths, order, 1)
        log_supports = compute_log_support(strengths)
        novelty = self.fusion_model.compute_novelty(log_supports, self._advance_shift(start, extractions, log_supports))
        scores = self._search.build_scores(
            start, novelty, neighbours, self.fusion_model.compute_similarities(top_strengths)
        )
        training_mask = self._model_file.compute_training_mask(self.corpus.original.stories[start:stop])
        return replace(scores, is_evaluated=scores.is_evaluated & ~training_mask)

    def _advance_shift(self, start: int, extractions: Sequence[CandidateFeatures], log_supports: Floats) -> Floats:
        """Add the stories from `start` to the shift's estimate, and return the shift that applies to each."""
        if any(part.compute_confirmed_features for part in extractions):  # A wrong date must not affect other stories.
            candidates, values = self._compute_feature_matrix(
                [
                    part._replace(compute_features=part.compute_confirmed_features or part.compute_features)
                    for part in extractions
                ]
            )
            log_supports = compute_log_support(self.fusion_model.compute_strengths(values, candidates))
        is_empty = self.find_empty_stories(start, start + len(log_supports))
        centred_supports = np.where(is_empty, np.nan, log_supports - self.fusion_model.centre)
        self._centred_supports.extend(centred_supports)
        return self._shift.extend(centred_supports)

    def explain_score(self, query: Query) -> Explanation:
        vector = self._search.get_vector(query)
        if not len(vector.terms):
            return self._search.explain_score(query)
        extractions = self._extract_query(query)
        matrix = self._compute_feature_matrix(extractions)
        strengths = self.fusion_model.compute_strengths(matrix.values, matrix.candidates)
        log_supports, shift = compute_log_support(strengths), self._shift.get_shift(query.story_index)
        novelty, summary = float(self.fusion_model.compute_novelty(log_supports, shift)[0]), _SUMMARY
        log_odds = self._split_log_odds(float(log_supports[0]), shift)
        if query.story_index < self.options.warm_up:
            baseline = self._search.explain_score(query)
            novelty, summary, log_odds = baseline.novelty, baseline.summary, ()
        odds = np.exp(strengths[0])
        top_indices = get_top_indices(odds)
        matches = (
            self._build_match(query, matrix.candidates[0, column], matrix.values[:, 0, column])
            for column in top_indices
        )
        influence = odds[top_indices] / odds.sum()
        estimates = *self._lexical_features.get_estimates(query), self._describe_calibration(shift)
        return Explanation(
            novelty, summary, tuple(matches), tuple(influence.tolist()), find_unseen_terms(vector), log_odds, estimates
        )

    def match_story(self, query: Query, earlier_index: int) -> Match:
        matrix = self._compute_feature_matrix(self._extract_query(query), np.array([[earlier_index]], np.int32))
        return self._build_match(query, earlier_index, matrix.values[:, 0, 0])

    def compute_similarities(self, query: Query) -> Floats:
        all_indices = np.arange(query.story_index, dtype=np.int32)[np.newaxis]
        values = self._compute_feature_matrix(self._extract_query(query), all_indices).values
        return self.fusion_model.compute_similarities(self.fusion_model.compute_strengths(values, all_indices))[0]

    def get_history_start(self, query: Query) -> int:
        return self._search.get_history_start(query)

    def _split_log_odds(self, log_support: float, shift: float) -> tuple[Contribution, ...]:
        """Return the addends of the log odds of a first story. There are none if it has no candidate."""
        model = self.fusion_model
        if log_support == -np.inf:
            return ()
        parts = Contribution("Baseline", -model.offset), Contribution("Earlier stories", -model.slope * log_support)
        return (*parts, Contribution("Calibration", -model.adaptation * shift)) if model.adaptation else parts

    def _describe_calibration(self, shift: float) -> Estimate:
        if not self.fusion_model.adaptation:
            return Estimate("Calibration", "Fixed by the labels that the weights were fitted to.")
        factor = np.exp(-self.fusion_model.adaptation * shift)
        return Estimate("Calibration", f"The scores so far multiply the odds of a new event by {factor:.2f}.")

    def _extract_query(self, query: Query) -> list[CandidateFeatures]:
        """Return each extractor's result for `query`. The last is cached, because views repeat a query."""
        cached = self._cached_query
        if cached is None or cached[0] != query:
            cached = self._cached_query = query, [extractor.extract_query(query) for extractor in self._extractors]
        return cached[1]

    def _compute_feature_matrix(
        self, extractions: Sequence[CandidateFeatures], candidates: Ints | None = None
    ) -> FeatureMatrix:
        """Compute the features of `candidates`, by default the union of those that `extractions` propose."""
        if candidates is None:
            candidates = np.sort(
                np.hstack([extraction.candidates for extraction in extractions], dtype=np.int32), axis=1
            )
            candidates[:, :-1][candidates[:, :-1] == candidates[:, 1:]] = -1  # Duplicates become padding.
        feature_values: FeatureValues = {}
        for extraction in extractions:
            feature_values |= extraction.compute_features(candidates, feature_values)
        return FeatureMatrix(
            candidates, np.stack([feature.sign * feature_values[feature.name] for feature in self.features])
        )

    def _build_match(self, query: Query, earlier_index: int, values: Floats) -> Match:
        parts = self.fusion_model.sum_by_kind(values)
        similarity, parts = min(max(sum(parts.values()), 0.0), 1.0), _clamp_contributions(parts)
        contributions = [
            Contribution(kind.value, part) for kind, part in parts.items() if part or kind is EvidenceKind.WORDS
        ]
        lexical_match = self._search.match_story(query, earlier_index)
        terms = (
            replace(term, amount=term.amount * parts[EvidenceKind.WORDS] / lexical_match.similarity)
            for term in lexical_match.terms
        )
        contributions.sort(key=lambda contribution: -contribution.amount)
        return Match(int(earlier_index), similarity, tuple(terms), tuple(contributions))


def _clamp_contributions(parts: dict[EvidenceKind, float]) -> dict[EvidenceKind, float]:
    """Scale the positive or the negative `parts` so that their sum is in [0, 1]."""
    positive_sum = sum(part for part in parts.values() if part > 0)
    negative_sum = -sum(part for part in parts.values() if part < 0)
    positive_scale = (1 + negative_sum) / positive_sum if positive_sum > 1 + negative_sum else 1
    negative_scale = positive_sum / negative_sum if negative_sum > positive_sum else 1
    return {kind: part * (positive_scale if part > 0 else negative_scale) for kind, part in parts.items()}
