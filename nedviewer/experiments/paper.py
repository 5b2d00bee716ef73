"""The experiments of Zhang, Yang and Carbonell (2003): the grids of Tables 1 to 4, and tests of the findings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache

import numpy as np

from nedviewer.evaluation.bootstrap import BAND_RATES, MIN_EVENT_COUNT, BootstrapResult, ConfidenceInterval
from nedviewer.evaluation.trials import Weighting
from nedviewer.experiments.sweeps.grid import ValueLists, build_grid, format_option_labels
from nedviewer.experiments.sweeps.results import SweepEvaluator, SweepRow
from nedviewer.runs.settings import Settings
from nedviewer.support.errors import OptionError, OptionRef
from nedviewer.text.languages import AUTO_LANGUAGE

TABLE_TITLES = {1: "Nearest neighbour", 2: "Linear SVDD", 3: "RBF SVDD", 4: "Kernel regression"}
_VLENS = (0, 300, 100, 50, 30, 20, 10)
_LINEAR_GRID: ValueLists = {"idf": ["static"], "vlen": _VLENS}
_RBF_GRID: ValueLists = {
    "idf": ["static"],
    "kernel": ["rbf"],
    "vlen": (10, 20, 30, 50, 100, 300),
    "gamma": (0.5, 0.7, 1, 3),
}
_KR_GRID: ValueLists = {"vlen": [100], "gamma": (0.3, 0.5, 0.8, 1, 3, 5, 10, 20, 50)}
_SHORT_VLEN = 20  # The paper's best vlen for the linear ball, topic-weighted.
_FALSE_ALARM_RATE_INDEX = int(np.abs(BAND_RATES - 0.1).argmin())
"""The paper reports that SVDD is worse at low miss rates and high false-alarm rates."""
_COST_TOLERANCE = 0.02


@dataclass(frozen=True)
class PaperMethod:
    """The settings of one table, under one score. Its cost is plotted against `x_option`."""

    table: int
    x_option: str
    settings: list[Settings]
    has_paper_score: bool = False

    @property
    def name(self) -> str:
        return TABLE_TITLES[self.table] + (", paper's score" if self.has_paper_score else "")

    def find_row_indices(self, rows: Sequence[SweepRow]) -> list[int]:
        """Return the indices of the `rows` that have one of this method's settings."""
        method_settings = set(self.settings)
        return [index for index, row in enumerate(rows) if row.settings in method_settings]


def create_paper_methods(story_count: int, background: str = "", language: str = AUTO_LANGUAGE) -> list[PaperMethod]:
    """Return the 47 settings in `language`, and SVDD's 31 again under the paper's score.

    Document frequencies are initialised from the `background` file, or else from a tenth of `story_count` stories.
    """
    warm_up = 0 if background else max(1, story_count // 10)
    common: ValueLists = {"language": [language], "background": [background], "warm_up": [warm_up]}
    return [
        PaperMethod(1, "vlen", build_grid(["nn"], {**common, "vlen": _VLENS})),
        *(
            PaperMethod(table, "vlen", build_grid(["svdd"], {**common, **values, "score": [score]}), score == "paper")
            for table, values in ((2, _LINEAR_GRID), (3, _RBF_GRID))
            for score in ("relative", "paper")
        ),
        PaperMethod(4, "gamma", build_grid(["kr"], {**common, **_KR_GRID})),
    ]


def collect_settings(methods: Sequence[PaperMethod]) -> list[Settings]:
    """Return the settings of all `methods`, in order."""
    return [settings for method in methods for settings in method.settings]


def create_paper_settings(story_count: int, detectors: Sequence[str], value_lists: ValueLists) -> list[Settings]:
    """Return the paper's settings for `story_count` stories.

    `detectors` must be empty, and `value_lists` may hold only one background and one language.
    """
    if detectors or any(name not in ("background", "language") or len(value_lists[name]) != 1 for name in value_lists):
        raise OptionError(
            t"{OptionRef('paper')} sets the detectors and their options, "
            t"except for one {OptionRef('background')} and {OptionRef('language')}"
        )
    return collect_settings(
        create_paper_methods(story_count, **{name: str(values[0]) for name, values in value_lists.items()})
    )


class FindingVerdict(StrEnum):
    """The result of testing a claim."""

    HOLDS = "Holds"
    FAILS = "Does not hold"
    UNCLEAR = "Too close to call"


@dataclass(frozen=True)
class Finding:
    """One claim of the paper, tested on a stream."""

    claim: str
    verdict: FindingVerdict
    evidence: str


def evaluate_findings(
    methods: Sequence[PaperMethod], rows: Sequence[SweepRow], evaluator: SweepEvaluator, weighting: Weighting
) -> list[Finding]:
    """Test the paper's claims on `rows` under `weighting`, bootstrapping with `evaluator`.

    The result is empty unless every setting of `methods` has a cost over at least `MIN_EVENT_COUNT` events.
    """
    by_method = [
        [rows[index] for index in method.find_row_indices(rows) if weighting in rows[index].minima]
        for method in methods
    ]
    if any(len(method_rows) < len(method.settings) for method, method_rows in zip(methods, by_method, strict=True)):
        return []

    @cache
    def compute_row_bootstrap(row: SweepRow) -> BootstrapResult:
        result = evaluator.bootstrap_result(row.result, weighting)
        assert result is not None, f"{row.settings.name} has no {weighting} trials to resample"
        return result

    def bootstrap_best_row(candidates: Sequence[SweepRow]) -> BootstrapResult:
        return compute_row_bootstrap(min(candidates, key=lambda row: row.minima[weighting].cost))

    nn, linear, linear_paper, rbf, rbf_paper, kr = by_method
    if (best_nn := bootstrap_best_row(nn)).event_count < MIN_EVENT_COUNT:
        return []
    rows_by_score = {"relative score": (linear, rbf), "paper's score": (linear_paper, rbf_paper)}
    best_svdd = {score: bootstrap_best_row(linear + rbf) for score, (linear, rbf) in rows_by_score.items()}
    return [
        *(_check_nn_beats_svdd(best_nn, svdd, score) for score, svdd in best_svdd.items()),
        _check_kr_not_better(best_nn, bootstrap_best_row(kr)),
        *(
            _check_vlen_sensitivity(linear, compute_row_bootstrap, score)
            for score, (linear, _) in rows_by_score.items()
        ),
        *(_check_svdd_miss_rate(best_nn, svdd, score) for score, svdd in best_svdd.items()),
        _check_kr_convergence(
            kr, compute_row_bootstrap(_find_row(nn, "vlen", kr[0].settings.values["vlen"])), compute_row_bootstrap
        ),
    ]


def _check_nn_beats_svdd(nn: BootstrapResult, svdd: BootstrapResult, score: str) -> Finding:
    costs = f"Its best cost is {nn.min_cost.value:.3f}, and SVDD's {svdd.min_cost.value:.3f}"
    return _create_finding(f"Nearest neighbour beats SVDD ({score})", costs, svdd.compute_paired_difference(nn))


def _check_kr_not_better(nn: BootstrapResult, kr: BootstrapResult) -> Finding:
    gap = kr.compute_paired_difference(nn)
    evidence = f"Its best cost is {kr.min_cost.value:.3f}: a gap of {gap}."
    verdict = FindingVerdict.FAILS if gap.sign < 0 else FindingVerdict.HOLDS
    return Finding("Kernel regression is not clearly better", verdict, evidence)


def _check_vlen_sensitivity(
    linear: Sequence[SweepRow], bootstrap_row: Callable[[SweepRow], BootstrapResult], score: str
) -> Finding:
    full, truncated = (bootstrap_row(_find_row(linear, "vlen", vlen)) for vlen in (0, _SHORT_VLEN))
    costs = (
        f"The linear ball costs {truncated.min_cost.value:.3f} with {_SHORT_VLEN} terms, "
        f"and {full.min_cost.value:.3f} with all"
    )
    return _create_finding(
        f"SVDD suffers with many features ({score})", costs, full.compute_paired_difference(truncated)
    )


def _check_svdd_miss_rate(nn: BootstrapResult, svdd: BootstrapResult, score: str) -> Finding:
    rate = BAND_RATES[_FALSE_ALARM_RATE_INDEX]
    nn_p_miss, svdd_p_miss = (result.curve.find_point_at_false_alarm_rate(rate).p_miss for result in (nn, svdd))
    rates = f"At {rate:.0%} false alarms, nearest neighbour misses {nn_p_miss:.0%} and SVDD {svdd_p_miss:.0%}"
    return _create_finding(
        f"SVDD misses more ({score})", rates, svdd.compute_miss_rate_difference(nn, _FALSE_ALARM_RATE_INDEX)
    )


def _check_kr_convergence(
    kr: Sequence[SweepRow], nn: BootstrapResult, bootstrap_row: Callable[[SweepRow], BootstrapResult]
) -> Finding:
    low_gamma, high_gamma = (bootstrap_row(row) for row in (kr[0], kr[-1]))
    (low_label,), (high_label,) = (format_option_labels(row.settings, ["gamma"]) for row in (kr[0], kr[-1]))
    gap = high_gamma.compute_paired_difference(nn)
    if gap.value <= _COST_TOLERANCE and low_gamma.compute_paired_difference(high_gamma).sign > 0:
        verdict = FindingVerdict.HOLDS
    else:
        verdict = FindingVerdict.FAILS if gap.low > _COST_TOLERANCE else FindingVerdict.UNCLEAR
    evidence = (
        f"It costs {low_gamma.min_cost.value:.3f} at {low_label} and {high_gamma.min_cost.value:.3f} at {high_label}. "
        f"Nearest neighbour on the same vectors costs {nn.min_cost.value:.3f}."
    )
    return Finding("Kernel regression reaches nearest neighbour as γ grows", verdict, evidence)


def _create_finding(claim: str, summary: str, gap: ConfidenceInterval) -> Finding:
    """Return the finding for `claim`, which holds if `gap` is above zero."""
    verdict = {1: FindingVerdict.HOLDS, 0: FindingVerdict.UNCLEAR, -1: FindingVerdict.FAILS}[gap.sign]
    return Finding(claim, verdict, f"{summary}: a gap of {gap}.")


def _find_row(rows: Sequence[SweepRow], option: str, value: object) -> SweepRow:
    return next(row for row in rows if row.settings.values[option] == value)
