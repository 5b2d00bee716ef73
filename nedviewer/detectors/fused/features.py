"""Pairwise features, the kinds of evidence that group them, and the interface of their extractors."""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple, Protocol

from nedviewer.detectors.base import DetectorState
from nedviewer.detectors.explanation import Query
from nedviewer.support.arrays import Floats, Ints

LEGACY_FEATURE_SET, FEATURE_SET = 1, 2
"""The versions of the scoring: that of release 0.1.0, and the current one."""


class EvidenceKind(StrEnum):
    """A group of features. The value is its display label."""

    WORDS = "Words"
    LEAD = "Headline and lead"
    NAMES = "Names and numbers"
    RARE_WORDS = "Rare words"
    MEANING = "Meaning"
    CONFLICT = "Names that differ"
    RECENCY = "Recency"
    COMMON = "A common match"


class Feature(NamedTuple):
    """A pairwise feature in [0, 1], or [-1, 1] for recency. A `sign` of -1 makes it evidence against a match."""

    name: str
    kind: EvidenceKind
    sign: int = 1
    feature_sets: tuple[int, ...] = (LEGACY_FEATURE_SET, FEATURE_SET)


type FeatureValues = dict[str, Floats]
"""Arrays of shape (stories, candidates), by feature name."""


class CandidateFeatures(NamedTuple):
    """One extractor's result for a batch of stories."""

    candidates: Ints
    """The earlier stories that it proposes: shape (stories, candidates), padded with -1."""
    compute_features: Callable[[Ints, FeatureValues], FeatureValues]
    """Computes the batch's features against any candidates, given the values from the preceding extractors."""
    compute_confirmed_features: Callable[[Ints, FeatureValues], FeatureValues] | None = None
    """The same at the clock's confirmed times, if a story of the batch has a date that may be wrong."""


class FeatureExtractor(Protocol):
    """Proposes candidates and computes one group of features."""

    def extract_batch(self, start: int, stop: int) -> CandidateFeatures:
        """Advance over stories `start` to `stop`, and return their candidates."""

    def extract_query(self, query: Query) -> CandidateFeatures:
        """Return the candidates of `query`, without changing any state."""

    def get_state(self) -> DetectorState:
        """Return the arrays to store with the run."""
