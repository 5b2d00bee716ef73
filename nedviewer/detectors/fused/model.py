"""The weights and calibration that map features to novelty, and their stored forms."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nedviewer.detectors.fused.features import EvidenceKind, Feature
from nedviewer.learning.model_file import ModelFile
from nedviewer.support.arrays import Floats, Ints
from nedviewer.support.files import RESOURCES

MAX_WEIGHT = 50.0
"""Keeps every exponential finite."""


@dataclass(frozen=True, eq=False)
class FusionModel:
    """A linear model of candidate strength, with a logistic calibration.

    With S = Σ exp(strength) over a story's candidates, the odds that it is a follow-up are
    exp(offset + adaptation · shift) · S^slope, where the stream's shift is estimated from ln S - centre.
    """

    features: Sequence[Feature]
    weights: Floats
    """Shape (features,). Non-negative, because feature values are signed."""
    slope: float
    offset: float
    centre: float = 0.0
    adaptation: float = 0.0

    @classmethod
    def load_built_in(cls, detector_name: str, feature_set: int, features: Sequence[Feature]) -> FusionModel:
        """Load the packaged weights of `features` for `detector_name` and `feature_set`."""
        content = json.loads(get_built_in_path(detector_name, feature_set).read_text(encoding="utf-8"))
        weights = [content["weights"][feature.name] for feature in features]
        return cls(features, np.array(weights), **content["calibration"])

    @classmethod
    def from_model_file(cls, model_file: ModelFile, features: Sequence[Feature]) -> FusionModel:
        """Read the weights of `features` from `model_file`. Raises `CorruptFileError` if one is out of range."""
        weights = [model_file.get_array(_format_array_name(feature), 1) for feature in features]
        if any(not 0 <= weight[0] <= MAX_WEIGHT for weight in weights):
            raise model_file.create_corrupt_file_error("weights", f"must each be one number from 0 to {MAX_WEIGHT:g}")
        slope, offset = map(float, model_file.get_array("calibration", 2))
        if not (0 < slope <= MAX_WEIGHT and abs(offset) <= 1000):
            raise model_file.create_corrupt_file_error(
                "calibration",
                f"is {slope:g}, {offset:g}; expected a slope in (0, {MAX_WEIGHT:g}] and an offset in [-1000, 1000]",
            )
        is_adaptive = "adaptation" in model_file.arrays
        centre, adaptation = map(float, model_file.get_array("adaptation", 2)) if is_adaptive else (0.0, 0.0)
        if not (abs(centre) <= 1000 and 0 <= adaptation <= MAX_WEIGHT):
            raise model_file.create_corrupt_file_error(
                "adaptation",
                f"is {centre:g}, {adaptation:g}; expected values in [-1000, 1000] and [0, {MAX_WEIGHT:g}]",
            )
        fusion_model = cls(features, np.concatenate(weights).astype(np.float64), slope, offset, centre, adaptation)
        if not fusion_model.max_strength:
            raise model_file.create_corrupt_file_error("weights", "are all 0; expected one above 0")
        return fusion_model

    def to_arrays(self) -> Mapping[str, Floats]:
        """Return the arrays that `from_model_file` reads."""
        pairs = zip(self.features, self.weights[:, np.newaxis], strict=True)
        arrays = {_format_array_name(feature): weight for feature, weight in pairs}
        arrays["calibration"] = np.array([self.slope, self.offset])
        if self.adaptation:
            arrays["adaptation"] = np.array([self.centre, self.adaptation])
        return arrays

    @property
    def max_strength(self) -> float:
        """The strength of a perfect match, excluding recency."""
        return float(
            self.weights[
                [feature.sign > 0 and feature.kind is not EvidenceKind.RECENCY for feature in self.features]
            ].sum()
        )

    def compute_strengths(self, values: Floats, candidates: Ints) -> Floats:
        """Return the weighted sum of `values` (features, stories, candidates), or -inf where `candidates` is -1."""
        total = np.zeros(candidates.shape)
        for weight, feature_values in zip(self.weights, values, strict=True):
            total += weight * feature_values
        return np.where(candidates >= 0, total, -np.inf)

    def compute_novelty(self, log_supports: Floats, shifts: Floats | float = 0.0) -> Floats:
        """Return each story's novelty from its `log_supports` and the stream's `shifts`, of shape (stories,)."""
        with np.errstate(over="ignore"):
            return 1 / (1 + np.exp(self.offset + self.slope * log_supports + self.adaptation * shifts))

    def compute_similarities(self, strengths: Floats) -> Floats:
        """Return `strengths` as fractions of `max_strength`, clipped to [0, 1]."""
        return np.clip(strengths / self.max_strength, 0, 1)

    def sum_by_kind(self, values: Floats) -> dict[EvidenceKind, float]:
        """Return each kind's contribution to the similarity of one pair, whose `values` have shape (features,)."""
        parts = dict.fromkeys((feature.kind for feature in self.features), 0.0)
        for feature, part in zip(self.features, (self.weights * values).tolist(), strict=True):
            parts[feature.kind] += part / self.max_strength
        return parts


def compute_log_support(strengths: Floats) -> Floats:
    """Return ln Σ exp over each row of `strengths` (stories, candidates).

    The sum is sequential, so that padding cannot change the rounding.
    """
    with np.errstate(divide="ignore"):
        return np.log(np.cumsum(np.exp(strengths), axis=1)[:, -1])


def get_built_in_path(detector_name: str, feature_set: int) -> Path:
    """Return the path of the packaged weights of `detector_name` and `feature_set`."""
    return RESOURCES / "weights" / f"{detector_name}-{feature_set}.json"


def _format_array_name(feature: Feature) -> str:
    return f"weight of {feature.name}"
