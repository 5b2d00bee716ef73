import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nedviewer.detectors.svdd.solver_loop import TOLERANCE
from nedviewer.diagnostics import svdd
from nedviewer.diagnostics.svdd import BallHistory, StoryBallAnalysis
from nedviewer.figures.svdd import BallFigureBuilder, compute_display_radius
from tests.detectors.oracles import compute_kernel_matrix, get_history_indices
from tests.support import run_detector


@pytest.mark.parametrize("max_members", [20, 3000])
@pytest.mark.parametrize(
    ("detector", "options"),
    [
        ("svdd", {"vlen": 0, "score": "paper"}),
        ("svdd", {"kernel": "rbf", "gamma": 0.3, "nu": 0.8, "vlen": 0, "window": 200}),
        ("svdd-mixture", {"join": 0.02}),
    ],
    ids=str,
)
def test_ball_analysis_plots_exact_novelty(sample, monkeypatch, detector, options, max_members):
    monkeypatch.setattr(svdd, "_MAX_PLOTTED_MEMBERS", max_members)
    run = run_detector(sample, detector, **options)
    analysis = StoryBallAnalysis(run, 290)
    ball = analysis.ball
    expected = 1 - compute_kernel_matrix(run)[:, ball.support_indices] @ ball.weights / ball.level
    assert analysis.plotted_novelty == pytest.approx(expected[analysis.plotted_indices], abs=TOLERANCE)
    assert analysis.get_score(290) == pytest.approx(run.scores.novelty[290], abs=1e-5)
    scatter = BallFigureBuilder(analysis).figure.marks[-1]
    assert np.hypot(scatter.x, scatter.y) == pytest.approx(compute_display_radius(expected[scatter.ids]), abs=1e-3)


@given(st.floats(-1e6, 1), st.floats(-1e6, 1))
def test_radius_is_monotonic_and_preserves_side(first, second):
    low, high = sorted((first, second))
    assert 0 < compute_display_radius(low) <= compute_display_radius(high) <= 1
    assert np.sign(compute_display_radius(first) - compute_display_radius(0)) == (
        np.sign(first) if abs(first) > TOLERANCE else 0
    )


@pytest.mark.parametrize("window", [0, 30])
def test_ball_history_counts_mixture_balls_in_window(sample, window):
    run = run_detector(sample, "svdd-mixture", join=0.1, window=window)
    kernel, clusters = compute_kernel_matrix(run), run.detector.cluster_ids
    counts = [len(set(clusters[get_history_indices(kernel, story_index, window)])) for story_index in range(200)]
    assert BallHistory.from_run(run, 200).sizes.tolist() == counts
