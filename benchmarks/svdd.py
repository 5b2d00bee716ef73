"""Online SVDD against LIBSVM, its speed under RBF, and the costs of the ball and cluster detectors.

python -m benchmarks.svdd [rbf] [libsvm] [costs]; by default, the first two.
"""

import sys
from functools import cache, partial

import numpy as np
from sklearn.svm import OneClassSVM

from benchmarks.common import (
    EVENT_STREAMS,
    get_peak_memory_mb,
    measure_best_time,
    read_40k_stream,
    read_event_streams,
    run_detector,
    time_call,
)
from nedviewer.detectors.explanation import Query
from nedviewer.detectors.svdd.detector import SvddDetector
from nedviewer.detectors.svdd.solver_loop import TOLERANCE
from nedviewer.diagnostics.svdd import StoryBallAnalysis
from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings
from nedviewer.stream.stream import Stories
from nedviewer.text.corpus import Corpus

_LIBSVM_CACHE_MB = 2000  # Fits every kernel column, so that none is computed twice.
_COST_SETTINGS: list[tuple[str, dict[str, object]]] = [
    ("nn", {}),
    ("svdd", {}),
    ("svdd", {"score": "paper"}),
    ("svdd", {"kernel": "rbf"}),
    ("svdd", {"nu": 0.5}),
    ("svdd-mixture", {}),
    ("cluster", {}),
    ("cluster", {"fade": 0}),
]


@cache
def read_40k_stories() -> Stories:
    return read_40k_stream().stories


def time_run(stories: Stories, detector: str, **options: object) -> tuple[Run, float, float]:
    """Return a run of `detector` with `options` on `stories`, with its wall and CPU seconds after a warm-up."""
    run_detector(stories[:200], detector, **options)  # Loads the compiled kernels.
    return time_call(partial(run_detector, stories, detector, **options))


def time_slowest_view(run: Run) -> float:
    """Return the maximum seconds to analyse a story's ball in `run`, over twenty stories."""
    StoryBallAnalysis(run, 1)
    story_indices = np.linspace(1, len(run.scores) - 1, 20).astype(int).tolist()
    return max(measure_best_time(partial(StoryBallAnalysis, run, story_index), 1) for story_index in story_indices)


def benchmark_libsvm() -> None:
    """Print the time of the online run against that of one LIBSVM fit."""
    print("The whole online run on the 40k stream, against LIBSVM's one fit of the last ball")
    for vlen in (20, 100):
        run, wall, cpu = time_run(read_40k_stories(), "svdd", vlen=vlen)
        detector, story_count = run.detector, len(run.scores)
        assert isinstance(detector, SvddDetector)
        state_mb = sum(array.nbytes for array in detector.get_state().values()) / 2**20
        print(
            f"  vlen {vlen}: {wall:.1f} s ({cpu:.1f} s of CPU); stores {state_mb:.0f} MB; "
            f"any story's ball in {time_slowest_view(run):.2f} s"
        )
        ball, rows = detector.get_ball(Query(story_count)), detector.vectors.get_rows(story_count)
        vectors = rows.to_csr(int(rows.terms.max()) + 1).astype(np.float64)[ball.member_indices]
        vectors.indices, vectors.indptr = vectors.indices.astype(np.int32), vectors.indptr.astype(np.int32)
        # LIBSVM's tolerance is the gap between the worst violators on either side, in units of support.
        tolerance = 2 * TOLERANCE * ball.rho
        peer = OneClassSVM(kernel="linear", nu=1 / len(ball.member_indices), tol=tolerance, cache_size=_LIBSVM_CACHE_MB)
        _, peer_wall, peer_cpu = time_call(partial(peer.fit, vectors))
        print(
            f"    LIBSVM: {peer_wall:.1f} s ({peer_cpu:.1f} s of CPU), {peer_wall / wall:.2f}× as long; "
            f"{len(peer.support_):,} support vectors to our {len(ball.support_indices):,}; "
            f"ρ {peer.offset_[0]:.5g} to our {ball.rho:.5g}"
        )


def benchmark_rbf() -> None:
    """Print the time and memory of the RBF kernel."""
    print("RBF on the 40k stream")
    for vlen, gamma in (30, 0.5), (100, 0.7):
        run, wall, cpu = time_run(read_40k_stories(), "svdd", vlen=vlen, kernel="rbf", gamma=gamma)
        print(
            f"  vlen {vlen}, γ {gamma}: {wall:.1f} s ({cpu:.1f} s of CPU); "
            f"any story's ball in {time_slowest_view(run):.2f} s; peak memory so far {get_peak_memory_mb():,.0f} MB"
        )
        del run


def benchmark_costs() -> None:
    """Print the minimum cost of each of `_COST_SETTINGS` on the event streams."""
    print(f"Topic-weighted minimum cost on {', '.join(EVENT_STREAMS)}, and the mean")
    streams = list(read_event_streams().values())
    corpora = [Corpus(stream.stories) for stream in streams]
    for detector, options in _COST_SETTINGS:
        settings, min_costs = Settings.from_values(detector, options), []
        for stream, corpus in zip(streams, corpora, strict=True):
            curve = RunEvaluation(stream, Run(settings, corpus).score_remaining().scores).curve
            assert curve is not None
            min_costs.append(curve.minimum.cost)
        print(f"  {settings.name:24}", *(f"{cost:.3f}" for cost in (*min_costs, np.mean(min_costs))))


if __name__ == "__main__":
    # LIBSVM comes last, so that its cache is excluded from the peak memory.
    benchmarks = {"rbf": benchmark_rbf, "costs": benchmark_costs, "libsvm": benchmark_libsvm}
    for name in sys.argv[1:] or ("rbf", "libsvm"):
        benchmarks[name]()
