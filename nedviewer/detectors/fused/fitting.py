"""Fitting the feature weights and the calibration to labelled stories."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from nedviewer.detectors.fused.model import MAX_WEIGHT, FusionModel, compute_log_support
from nedviewer.support.arrays import Floats, Ints, Mask
from nedviewer.support.progress import Progress

# The exponent of generalised cross-entropy. 0 is the logistic loss, which is sensitive to wrong labels.
_ROBUSTNESS = 0.3
_MIN_LOG_SUPPORT = -30.0
_MAX_ITERATIONS = 200
_MIN_WORDS_WEIGHT = 0.1


@dataclass(frozen=True, eq=False)
class TrainingExamples:
    """The judged stories of one stream, with `candidates` and `values` as in `FeatureMatrix`."""

    candidates: Ints
    values: Floats
    story_indices: Ints
    is_first: Mask
    costs: Floats
    """The misclassification cost of each story."""

    @classmethod
    def from_parts(cls, parts: Sequence[TrainingExamples]) -> TrainingExamples:
        """Concatenate `parts` along the story axis."""
        return cls(
            np.concatenate([part.candidates for part in parts]),
            np.concatenate([part.values for part in parts], axis=1),
            np.concatenate([part.story_indices for part in parts]),
            np.concatenate([part.is_first for part in parts]),
            np.concatenate([part.costs for part in parts]),
        )

    def compute_log_support(self, fusion_model: FusionModel) -> Floats:
        """Return each story's log support under `fusion_model`, clipped from below: shape (stories,)."""
        return np.maximum(
            compute_log_support(fusion_model.compute_strengths(self.values, self.candidates)), _MIN_LOG_SUPPORT
        )


def fit_fusion_model(
    example_sets: Sequence[TrainingExamples], prior: FusionModel, regularization: float, progress: Progress
) -> FusionModel:
    """Return a calibrated model fitted to `example_sets`, one for each stream.

    `regularization` is the L2 penalty on the distance from the weights of `prior`. `progress` cancels the fit.
    """
    fusion_model = replace(prior, weights=_fit_weights(example_sets, prior, regularization, progress))
    return calibrate_model(example_sets, fusion_model, regularization)


def _fit_weights(
    example_sets: Sequence[TrainingExamples], prior: FusionModel, regularization: float, progress: Progress
) -> Floats:
    """Fit the weights jointly with an intercept and a drift for each stream, which are then discarded.

    First stories are more frequent early in any labelled stream. The drift absorbs that trend, so that no feature gains
    weight merely by correlating with the story index.
    """
    feature_count, total_cost = len(prior.weights), sum(examples.costs.sum() for examples in example_sets)
    tables = [examples.values.reshape(feature_count, -1).astype(np.float32) for examples in example_sets]
    paddings = [np.where(examples.candidates >= 0, 0, -np.inf).astype(np.float32) for examples in example_sets]
    log_positions = [np.log(examples.story_indices + 20.0) for examples in example_sets]
    # Centring decorrelates the intercepts from the weights, which saves most of the iterations.
    centres = [table.mean(axis=1, where=padding.ravel() == 0) for table, padding in zip(tables, paddings, strict=True)]

    def compute_loss(parameters: Floats) -> tuple[float, Floats]:
        weights, stream_parameters = parameters[:feature_count], parameters[feature_count:].reshape(-1, 2) * 3
        deviation = weights - prior.weights
        value, gradient = (
            regularization * deviation @ deviation,
            np.append(2 * regularization * deviation, np.zeros(stream_parameters.size)),
        )
        for k, examples in enumerate(example_sets):
            strengths = (weights.astype(np.float32) @ tables[k]).reshape(paddings[k].shape) + paddings[k]
            peak = np.maximum(strengths.max(axis=1), _MIN_LOG_SUPPORT)
            odds = np.exp(strengths - peak[:, np.newaxis])
            sums = np.maximum(odds.sum(axis=1), 1)
            drift = log_positions[k] - log_positions[k].mean()
            logits = (
                peak + np.log(sums) - centres[k] @ weights + stream_parameters[k, 0] + stream_parameters[k, 1] * drift
            )
            sign, costs = np.where(examples.is_first, -1, 1), examples.costs / total_cost
            correct_powers = np.exp(_ROBUSTNESS * log_expit(sign * logits))
            value += costs @ (1 - correct_powers) / _ROBUSTNESS
            slopes = -sign * costs * correct_powers * expit(-sign * logits)
            candidate_gradients = (odds * (slopes / sums).astype(np.float32)[:, np.newaxis]).ravel()
            gradient[:feature_count] += tables[k] @ candidate_gradients - centres[k] * slopes.sum()
            gradient[feature_count + 2 * k : feature_count + 2 * k + 2] = 3 * slopes.sum(), 3 * slopes @ drift
        progress.raise_if_cancelled()
        return 100 * float(value), 100 * gradient

    bounds = [(_MIN_WORDS_WEIGHT, MAX_WEIGHT)] + [(0, MAX_WEIGHT)] * (feature_count - 1)
    stream_bounds = [(-np.inf, np.inf)] * 2 * len(example_sets)
    initial_parameters = np.append(prior.weights, np.zeros(len(stream_bounds)))
    options = {"maxiter": _MAX_ITERATIONS, "ftol": 1e-7}
    return minimize(
        compute_loss, initial_parameters, jac=True, method="L-BFGS-B", bounds=bounds + stream_bounds, options=options
    ).x[:feature_count]


def calibrate_model(
    example_sets: Sequence[TrainingExamples],
    fusion_model: FusionModel,
    regularization: float,
    shifts: Floats | None = None,
) -> FusionModel:
    """Return `fusion_model` with its slope and offset fitted to `example_sets`, under the L2 `regularization`.

    The logistic loss is weighted by cost, so that a novelty of 0.5 is the minimum-cost threshold. `shifts` holds the
    stream's shift at each example, to fit the adaptation. Without it the adaptation is 0, which suits labels from the
    stream itself.
    """
    parts = [
        (examples.compute_log_support(fusion_model), examples.is_first, examples.costs) for examples in example_sets
    ]
    supports, is_first, costs = (np.concatenate(column) for column in zip(*parts, strict=True))
    sign, costs, centre = np.where(is_first, -1, 1), costs / costs.sum(), np.median(supports)
    shift_values = np.zeros(len(supports)) if shifts is None else shifts

    def compute_loss(parameters: Floats) -> float:
        margins = sign * (parameters[0] * (supports - centre) + parameters[1] + parameters[2] * shift_values)
        return float(regularization * parameters @ parameters - costs @ log_expit(margins))

    bounds = [(0.1, 3), (-50, 50), (0, 0 if shifts is None else 3)]
    slope, intercept, adaptation = minimize(compute_loss, np.array([1.0, 0.0, 0.0]), bounds=bounds).x.tolist()
    return replace(fusion_model, slope=slope, offset=float(intercept - slope * centre), adaptation=adaptation)
