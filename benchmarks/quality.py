"""Detection quality on the nine labelled streams, each left out of the fitting: the figures of docs/fused.md.

Name detectors to measure only those. The first run of `semantic` embeds every story, which is slow.
"""

import sys
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from benchmarks.common import run_detector
from benchmarks.quality_data import (
    CORPUS_NAMES,
    CorpusVariant,
    Variants,
    build_training_variants,
    fit_variants,
    read_corpora,
    with_times,
)
from nedviewer.detectors.fused.model import FusionModel
from nedviewer.detectors.registry import list_trainable_detectors
from nedviewer.evaluation.bootstrap import BootstrapResult, ConfidenceInterval, compute_bootstrap
from nedviewer.stream.stream import Stream
from nedviewer.support.arrays import Floats

type Results = dict[str, BootstrapResult]
"""By corpus name."""

_TIME_FACTOR = 30
_MAX_SHUFFLED_STORY_COUNT = 5000
_MEAN_RANDOM_GAP_MICROSECONDS = 3600e6


def main() -> None:
    corpora = read_corpora()
    for detector in sys.argv[1:] or list_trainable_detectors():
        variants = build_training_variants(detector, corpora)
        models = {name: fit_variants([other for other in variants if other.corpus_name != name]) for name in corpora}
        _print_header(f"{detector}, left out", "Mean", "Ratio to nn")
        for name, group in _group_variants(variants).items():
            _print_comparison(name, group, models)
        _print_header(f"{detector}, other times", "Mean")
        time_variants = [
            CorpusVariant.from_streams(detector, corpus_name, *variant)
            for corpus_name, stream in corpora.items()
            for variant in _generate_time_variants(stream)
        ]
        for name, group in _group_variants(time_variants).items():
            results = _bootstrap_models(group, models)
            _print_costs(f"{name}, minimum", _get_minimum_costs(results))
            _print_costs(f"{name}, at 0.5", _get_default_costs(results))


def _generate_time_variants(stream: Stream) -> Variants:
    if stream.stories.has_times:
        origin = np.nanmin(stream.stories.times)
        for name, factor in ((f"gaps × {_TIME_FACTOR}", _TIME_FACTOR), (f"gaps / {_TIME_FACTOR}", 1 / _TIME_FACTOR)):
            yield name, [with_times(stream, origin + (stream.stories.times - origin) * factor)]
    # Increasing times reveal the order, so they are uninformative only if the order is too.
    rng = np.random.default_rng(0)
    shuffled = stream.take_stories(rng.permutation(len(stream))[:_MAX_SHUFFLED_STORY_COUNT])
    yield "shuffled, no times", [with_times(shuffled, None)]
    gaps = rng.exponential(_MEAN_RANDOM_GAP_MICROSECONDS, len(shuffled)).astype("timedelta64[us]")
    yield "shuffled, random times", [with_times(shuffled, np.datetime64("2020-01-01") + gaps.cumsum())]


def _group_variants(variants: Iterable[CorpusVariant]) -> dict[str, list[CorpusVariant]]:
    groups: dict[str, list[CorpusVariant]] = {}
    for variant in variants:
        groups.setdefault(variant.name, []).append(variant)
    return groups


def _print_comparison(name: str, variants: Sequence[CorpusVariant], models: Mapping[str, FusionModel]) -> None:
    """Print the costs of `models` and of `nn` on `variants`, with the paired 95% intervals of their differences."""
    results = _bootstrap_models(variants, models)
    baseline = {
        variant.corpus_name: _bootstrap_costs(
            variant, np.concatenate([run_detector(stream.stories, "nn").scores.novelty for stream in variant.streams])
        )
        for variant in variants
    }
    costs, default_costs, nn_costs = (
        _get_minimum_costs(results),
        _get_default_costs(results),
        _get_minimum_costs(baseline),
    )
    samples = [np.sum([result.min_costs for result in side.values()], axis=0) for side in (results, baseline)]
    ratio = ConfidenceInterval.from_samples(sum(costs.values()) / sum(nn_costs.values()), samples[0] / samples[1])
    _print_costs(f"{name}: nn, minimum", nn_costs, "1")
    _print_costs(f"{name}: minimum", costs, f"{ratio.value:.2f} ({_format_interval(ratio)})")
    _print_costs(f"{name}: at 0.5", default_costs, f"{sum(default_costs.values()) / sum(nn_costs.values()):.2f}")
    differences = {key: _format_interval(results[key].compute_paired_difference(baseline[key])) for key in results}
    _print_row(f"{name}: minimum less nn's", *(differences.get(key, "") for key in CORPUS_NAMES), "", "")


def _bootstrap_models(variants: Iterable[CorpusVariant], models: Mapping[str, FusionModel]) -> Results:
    return {
        variant.corpus_name: _bootstrap_costs(variant, variant.compute_novelty(models[variant.corpus_name]))
        for variant in variants
    }


def _bootstrap_costs(variant: CorpusVariant, novelty: Floats) -> BootstrapResult:
    result = compute_bootstrap(novelty, variant.trials, seed=CORPUS_NAMES.index(variant.corpus_name))
    assert result is not None, f"{variant.corpus_name}, {variant.name}: has no event with a follow-up"
    return result


def _get_minimum_costs(results: Results) -> dict[str, float]:
    return {name: result.min_cost.value for name, result in results.items()}


def _get_default_costs(results: Results) -> dict[str, float]:
    return {name: result.curve.find_point(0.5).cost for name, result in results.items()}


def _format_interval(interval: ConfidenceInterval) -> str:
    return f"{interval.low:.2f} to {interval.high:.2f}".replace("-", "−")


def _print_costs(label: str, costs: Mapping[str, float], *last_cells: str) -> None:
    cells = (f"{costs[name]:.2f}" if name in costs else "" for name in CORPUS_NAMES)
    _print_row(label, *cells, f"{np.mean(list(costs.values())):.3f}", *last_cells)


def _print_header(first_cell: str, *last_cells: str) -> None:
    print()
    _print_row(first_cell, *CORPUS_NAMES, *last_cells)
    print("|---" * (1 + len(CORPUS_NAMES) + len(last_cells)) + "|")


def _print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
