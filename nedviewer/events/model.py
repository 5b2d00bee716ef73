"""The features that decide whether a story joins an event, and their weights."""

import json
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from nedviewer.support.arrays import Floats, Ints
from nedviewer.support.files import RESOURCES

BUILT_IN_PATH = RESOURCES / "weights" / "events.json"


class EvidenceKind(StrEnum):
    """The parts of a join score, as they are shown."""

    WORDS = "Words of the closest story"
    NAMES = "Names and numbers"
    EVENT_WORDS = "Words of the event"
    BREADTH = "Breadth of the event"
    TIME = "Time"
    SOURCE = "Same source"
    COMMON = "Competing matches"
    DETECTOR = "Detector's novelty"
    BASELINE = "Baseline for this stream"


FEATURE_KINDS = {
    # Of a story and one neighbour.
    "cosine": EvidenceKind.WORDS,
    "log_cosine": EvidenceKind.WORDS,
    "breadth": EvidenceKind.WORDS,
    "shared_names": EvidenceKind.NAMES,
    "name_conflict": EvidenceKind.NAMES,
    "best_link": EvidenceKind.COMMON,
    "gap_survival": EvidenceKind.TIME,
    "newer_share": EvidenceKind.TIME,
    "same_source": EvidenceKind.SOURCE,
    "crowding": EvidenceKind.COMMON,
    # Of a story and one event.
    "strength_deficit": EvidenceKind.COMMON,
    "linear_crowding": EvidenceKind.COMMON,
    "centroid": EvidenceKind.EVENT_WORDS,
    "shared_terms": EvidenceKind.EVENT_WORDS,
    "cohesion": EvidenceKind.BREADTH,
    "singleton": EvidenceKind.BREADTH,
    "recency": EvidenceKind.TIME,
    "recent_share": EvidenceKind.TIME,
    "source_share": EvidenceKind.SOURCE,
    "novelty_residual": EvidenceKind.DETECTOR,
    "log_size": EvidenceKind.BREADTH,
    "match_count": EvidenceKind.EVENT_WORDS,
    "match_support": EvidenceKind.EVENT_WORDS,
    "match_coverage": EvidenceKind.EVENT_WORDS,
    # The story's shortness, and its products with other features.
    "shortness": EvidenceKind.WORDS,
    "short_cosine": EvidenceKind.WORDS,
    "short_conflict": EvidenceKind.NAMES,
    "short_centroid": EvidenceKind.EVENT_WORDS,
    "short_size": EvidenceKind.BREADTH,
    # Of the stream so far.
    "mean_margin": EvidenceKind.BASELINE,
    "log_odds_deviation": EvidenceKind.BASELINE,
}
(
    COSINE, LOG_COSINE, BREADTH, SHARED_NAMES, NAME_CONFLICT, BEST_LINK, GAP_SURVIVAL, NEWER_SHARE, SAME_SOURCE,
    CROWDING, STRENGTH_DEFICIT, LINEAR_CROWDING, CENTROID, SHARED_TERMS, COHESION, SINGLETON, RECENCY, RECENT_SHARE,
    SOURCE_SHARE, NOVELTY_RESIDUAL, LOG_SIZE, MATCH_COUNT, MATCH_SUPPORT, MATCH_COVERAGE, SHORTNESS, SHORT_COSINE,
    SHORT_CONFLICT, SHORT_CENTROID, SHORT_SIZE, MEAN_MARGIN, LOG_ODDS_DEVIATION,
) = range(len(FEATURE_KINDS))  # fmt: skip
FEATURE_COUNT, PAIR_FEATURE_COUNT, KIND_COUNT = len(FEATURE_KINDS), STRENGTH_DEFICIT, len(EvidenceKind)
KIND_INDICES: Ints = np.array([list(EvidenceKind).index(kind) for kind in FEATURE_KINDS.values()])

CONSTANT_NAMES = "pair_bias", "bias", "min_baseline", "max_baseline"
PAIR_BIAS, BIAS, MIN_BASELINE, MAX_BASELINE = range(len(CONSTANT_NAMES))


class GroupingModel(NamedTuple):
    """A neighbour's strength is `pair_weights` · features + pair_bias.

    A join score is `weights` · (features − `references`) + bias, where the baseline's part is clipped.
    """

    pair_weights: Floats
    weights: Floats
    references: Floats
    """The features of a typical candidate, which contribute 0."""
    constants: Floats
    """In the order of `CONSTANT_NAMES`."""

    @classmethod
    def load_built_in(cls) -> GroupingModel:
        content = json.loads(BUILT_IN_PATH.read_text(encoding="utf-8"))
        return cls(*(np.array([content[field][name] for name in names], float) for field, names in _NAMES.items()))

    def to_json(self) -> str:
        """Return the text that `load_built_in` reads."""
        content = {
            field: dict(zip(names, values.round(4).tolist(), strict=True))
            for (field, names), values in zip(_NAMES.items(), self, strict=True)
        }
        return json.dumps(content, indent=2) + "\n"


_NAMES = {
    "pair_weights": list(FEATURE_KINDS)[:PAIR_FEATURE_COUNT],
    "weights": list(FEATURE_KINDS),
    "references": list(FEATURE_KINDS),
    "constants": list(CONSTANT_NAMES),
}
