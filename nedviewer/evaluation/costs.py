"""NIST's normalised detection cost."""

import math
from dataclasses import dataclass

from nedviewer.support.arrays import Floats
from nedviewer.support.errors import OptionError


@dataclass(frozen=True)
class Costs:
    """The cost of a `miss` and of a `false_alarm`, and the `prior` probability of a first story.

    >>> round(Costs().compute_cost(p_miss=0.5, p_fa=0.1), 2)
    0.99
    """

    miss: float = 1.0
    false_alarm: float = 0.1
    prior: float = 0.02

    def __post_init__(self) -> None:
        for name, cost in (("miss", self.miss), ("false alarm", self.false_alarm)):
            if not 0 < cost < math.inf:
                raise OptionError(f"the cost of a {name} must be a number above 0, not {cost}")
        if not 0 < self.prior < 1:
            raise OptionError(f"the prior must lie between 0 and 1, not {self.prior}")

    @property
    def factors(self) -> tuple[float, float]:
        """The coefficients of the miss rate and the false-alarm rate. The smaller is 1."""
        miss, false_alarm = self.miss * self.prior, self.false_alarm * (1 - self.prior)
        normalizer = min(miss, false_alarm)
        return miss / normalizer, false_alarm / normalizer

    def compute_cost[Rate: (float, Floats)](self, p_miss: Rate, p_fa: Rate) -> Rate:
        """Return the normalised cost of the rates `p_miss` and `p_fa`, which are scalars or arrays of one shape."""
        miss, false_alarm = self.factors
        return miss * p_miss + false_alarm * p_fa
