"""Online estimation of a stream's shift in log odds, from its unlabelled scores."""

import numpy as np

from nedviewer.support.arrays import AppendOnlyArray, Floats
from nedviewer.support.jit import kernel

LOW_MEAN = -2.0
"""The prior mean of a first story's centred log support."""

_MIN_SUPPORT, _MAX_SUPPORT = -6.0, 7.0
_PRIOR_COUNT, _HIGH_MEAN, _LOW_VARIANCE, _HIGH_VARIANCE = 10.0, 5.0, 6.0, 8.0
_MIN_VARIANCE = 0.25  # A sequence of reprints would otherwise drive it to 0.


class StreamShift:
    """Online EM for a mixture of a low and a high Gaussian over the stories' centred log support.

    The shift is the log odds of the low component plus the change in its mean. It is positive in a stream with many
    borderline stories. The mixing weight is not an estimate of the fraction of first stories.
    """

    def __init__(self) -> None:
        self._mixture = np.array([_PRIOR_COUNT, _PRIOR_COUNT, LOW_MEAN, _HIGH_MEAN, _HIGH_VARIANCE])
        self._shifts = AppendOnlyArray(np.float64, initial=[0])

    def extend(self, centred_supports: Floats) -> Floats:
        """Add `centred_supports` (stories,), NaN for an empty story, and return the shift before each was added."""
        start = len(self._shifts) - 1
        self._shifts.extend(_update_mixture(self._mixture, centred_supports))
        return self._shifts.view[start:-1]

    def get_shift(self, story_index: int) -> float:
        """Return the shift from the stories before `story_index`."""
        return float(self._shifts.view.take(story_index, mode="clip"))


@kernel
def _update_mixture(mixture: Floats, centred_supports: Floats) -> Floats:
    """Apply one EM step to `mixture` for each of `centred_supports`, and return the shift after each."""
    low_count, high_count, low_mean, high_mean, high_variance = mixture
    shifts = np.empty(len(centred_supports))
    for row, support in enumerate(centred_supports):
        if not np.isnan(support):
            value = min(max(support, _MIN_SUPPORT), _MAX_SUPPORT)
            exponent = (value - low_mean) ** 2 / (2 * _LOW_VARIANCE) - (value - high_mean) ** 2 / (2 * high_variance)
            high_odds = high_count / low_count * np.sqrt(_LOW_VARIANCE / high_variance) * np.exp(exponent)
            low = 1 / (1 + high_odds)
            low_count, high_count = low_count + low, high_count + 1 - low
            low_mean += low * (value - low_mean) / low_count
            high_mean += (1 - low) * (value - high_mean) / high_count
            high_variance += (1 - low) * ((value - high_mean) ** 2 - high_variance) / high_count
            high_variance = max(high_variance, _MIN_VARIANCE)
        shifts[row] = low_mean - LOW_MEAN + np.log(low_count / high_count)
    mixture[0], mixture[1], mixture[2] = low_count, high_count, low_mean
    mixture[3], mixture[4] = high_mean, high_variance
    return shifts
