"""The paper's 47 settings on gva, as a sweep and one by one, and the bootstrap on the 40k stream."""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.common import get_corpus_path, measure_best_time, read_40k_stream, run_detector
from nedviewer.evaluation.bootstrap import SAMPLE_COUNT, compute_bootstrap
from nedviewer.evaluation.trials import Trials, Weighting
from nedviewer.experiments.paper import collect_settings, create_paper_methods
from nedviewer.experiments.sweeps.results import SweepEvaluator
from nedviewer.experiments.sweeps.sweep import Sweep
from nedviewer.experiments.sweeps.worker import SweepResult
from nedviewer.readers.read import read_stream
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings
from nedviewer.stream.stream import Stream
from nedviewer.support.concurrency import get_cpu_count
from nedviewer.text.corpus import Corpus


def run_sweep(stream: Stream, grid: list[Settings]) -> None:
    """Score and evaluate `grid` on `stream` as one sweep."""
    sweep = Sweep(stream.stories, grid).run_remaining()
    assert not sweep.failure_message, sweep.failure_message
    SweepEvaluator(stream).evaluate_results(sweep.results)


def run_sequentially(stream: Stream, grid: list[Settings]) -> None:
    """Score and evaluate `grid` on `stream` with no shared work, like a loop over `nedviewer.detect`."""
    for settings in grid:
        scores = Run(settings, Corpus(stream.stories)).score_remaining().scores
        SweepEvaluator(stream).evaluate_results([SweepResult(settings, scores.novelty, scores.is_evaluated)])


def run_command(*arguments: str | Path) -> None:
    """Run nedviewer with `arguments` in a subprocess."""
    subprocess.run([sys.executable, "-m", "nedviewer", *arguments], check=True, stdout=subprocess.DEVNULL)


def run_separate_commands(path: Path, grid: list[Settings]) -> None:
    """Run `detect` and `evaluate` on `path` for each item of `grid`."""
    with tempfile.TemporaryDirectory() as directory:
        scores_path = Path(directory) / "scores.csv"
        for settings in grid:
            run_command("detect", path, *settings.to_flags(), "-o", scores_path)
            run_command("evaluate", path, scores_path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commands", action="store_true", help="also time the command line, which takes minutes")
    arguments = parser.parse_args()

    path = get_corpus_path("events/gva")
    stream = read_stream(path)
    methods = [method for method in create_paper_methods(len(stream)) if not method.has_paper_score]
    grid = collect_settings(methods)
    run_sweep(stream, [method.settings[0] for method in methods])  # Loads the kernels.
    sweep_seconds, sequential_seconds = (
        measure_best_time(partial(function, stream, grid), 1) for function in (run_sweep, run_sequentially)
    )
    print(f"{len(grid)} settings on gva ({len(stream):,} stories), {get_cpu_count()} cores")
    print(
        f"  sweep {sweep_seconds:.1f} s, one by one {sequential_seconds:.1f} s: "
        f"{sequential_seconds / sweep_seconds:.2f}× faster"
    )
    if arguments.commands:
        sweep_seconds = measure_best_time(lambda: run_command("sweep", path, "--paper"), 1)
        sequential_seconds = measure_best_time(lambda: run_separate_commands(path, grid), 1)
        print(
            f"  as commands: {sweep_seconds:.1f} s and {sequential_seconds:.1f} s: "
            f"{sequential_seconds / sweep_seconds:.2f}× faster"
        )

    large_stream = read_40k_stream()
    novelty, trials = run_detector(large_stream.stories, "nn").scores.novelty, Trials.from_labels(large_stream.events)
    print(f"{SAMPLE_COUNT:,} bootstrap samples, with the band, on {len(large_stream):,} stories")
    for weighting in Weighting:
        print(
            f"  {weighting}-weighted {measure_best_time(partial(compute_bootstrap, novelty, trials, weighting)):.2f} s"
        )


if __name__ == "__main__":
    main()
