"""What a weighted sample of labels implies for the threshold."""

from dataclasses import dataclass

import numpy as np

from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.evaluation.bootstrap import ConfidenceInterval
from nedviewer.evaluation.sampling import REQUIRED_CONFIDENCE, estimate_confidence, estimate_cost
from nedviewer.evaluation.trials import Role


@dataclass(frozen=True)
class SampleEstimate:
    """The minimum cost on `label_count` sampled labels, its `threshold`, and the `estimate_confidence` of that."""

    label_count: int
    min_cost: ConfidenceInterval
    threshold: float
    confidence: float

    @property
    def is_sufficient(self) -> bool:
        return self.confidence >= REQUIRED_CONFIDENCE

    @property
    def advice(self) -> str:
        return "Enough is labelled" if self.is_sufficient else "Label more"


def estimate_from_sample(evaluation: RunEvaluation) -> SampleEstimate | None:
    """Return the estimate for `evaluation`, or None unless its labels are a sample that has both roles."""
    weights = evaluation.trials.sample_weights
    if weights is None or evaluation.curve is None:
        return None
    indices, minimum = np.flatnonzero(evaluation.error_costs), evaluation.curve.minimum
    columns = evaluation.novelty[indices], evaluation.roles[indices] == Role.TARGET, weights[indices]
    return SampleEstimate(
        len(indices),
        estimate_cost(*columns, minimum.threshold, evaluation.costs),
        minimum.threshold,
        estimate_confidence(*columns, minimum.threshold, evaluation.costs),
    )
