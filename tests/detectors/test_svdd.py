import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nedviewer.detectors.explanation import Query
from nedviewer.detectors.scores import NO_SCORE
from nedviewer.detectors.svdd import kernel_matrix
from nedviewer.detectors.svdd.solver_loop import LOG_START, TOLERANCE
from nedviewer.readers.read import read_stream
from nedviewer.runs.run import Run, RunSnapshot
from nedviewer.runs.settings import Settings
from nedviewer.stream.stream import Stories
from nedviewer.text.corpus import Corpus
from tests.detectors.oracles import compute_kernel_matrix, degenerate_texts, get_history_indices, solve_with_libsvm
from tests.support import get_shared_file, make_stream, run_detector

SETTINGS = [
    {},
    {"vlen": 0},
    {"kernel": "rbf"},
    {"kernel": "rbf", "gamma": 3, "vlen": 100},
    {"window": 60},
    {"nu": 0.7, "vlen": 0},
    {"nu": 0.91, "kernel": "rbf", "gamma": 0.5, "window": 120},
]


def run_svdd(stories, **options):
    return Run(Settings.from_values("svdd", options), Corpus(stories)).score_remaining()


def assert_optimal(run, kernel, story_index, window, nu):
    ball = run.detector.get_ball(Query(story_index))
    assert ball.member_indices.tolist() == get_history_indices(kernel, story_index, window).tolist()
    assert np.isin(ball.support_indices, ball.member_indices).all()
    novelty = 1 - kernel[:, ball.support_indices] @ ball.weights / ball.level
    assert (novelty[np.setdiff1d(ball.member_indices, ball.support_indices[ball.is_bounded])] <= TOLERANCE).all()
    assert (novelty[ball.support_indices] >= -TOLERANCE).all()
    if ball.level > 1:
        assert ball.weights.sum() == pytest.approx(nu * len(ball.member_indices), rel=1e-3)
    else:
        assert ball.weights.sum() >= nu * len(ball.member_indices) * (1 - 1e-3)
    if run.scores.novelty[story_index] != NO_SCORE:
        assert run.scores.novelty[story_index] == pytest.approx(novelty[story_index], abs=1e-5)


@pytest.mark.parametrize("options", SETTINGS, ids=str)
def test_balls_are_optimal_and_match_libsvm(sample, options):
    run = run_detector(sample, "svdd", **options)
    kernel, window, nu = compute_kernel_matrix(run), options.get("window", 0), options.get("nu", 0)
    for story_index in range(len(sample)):
        assert_optimal(run, kernel, story_index, window, nu)
    for story_index in range(1, len(sample), 7):
        novelty, rho = solve_with_libsvm(kernel, get_history_indices(kernel, story_index, window), story_index, nu)
        assert run.scores.novelty[story_index] == pytest.approx(novelty, abs=0.002)
        assert run.detector.rhos[story_index] == pytest.approx(rho, rel=0.002)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"vlen": 100, "kernel": "rbf"}, {"nu": 0.4, "window": 500}], ids=str)
def test_svdd_matches_libsvm_on_real_stream(options):
    run = run_svdd(read_stream(get_shared_file("events/gva.jsonl.gz")).stories[:1200], **options)
    kernel, window, nu = compute_kernel_matrix(run), options.get("window", 0), options.get("nu", 0)
    for story_index in range(50, 1200, 100):
        assert_optimal(run, kernel, story_index, window, nu)
        novelty, _ = solve_with_libsvm(kernel, get_history_indices(kernel, story_index, window), story_index, nu)
        assert run.scores.novelty[story_index] == pytest.approx(novelty, abs=0.002)


@given(
    degenerate_texts, st.sampled_from([0, 1, 3, 10]), st.sampled_from([0, 0.2, 0.5, 0.99]), st.sampled_from([0, 1, 100])
)
def test_balls_are_optimal_on_degenerate_streams(texts, window, nu, gamma):
    kernel_options = {"kernel": "rbf", "gamma": gamma} if gamma else {}
    run = run_detector(make_stream(texts), "svdd", window=window, nu=nu, **kernel_options)
    kernel = compute_kernel_matrix(run)
    for story_index in range(len(texts)):
        assert_optimal(run, kernel, story_index, window, nu)


def test_interior_story_can_become_support_vector():
    # The warm-up story contains all three words, so their idf is equal. It has left the window by the end.
    texts = ["red green blue", "red green green", "red blue", "red red blue", "green green blue blue"]
    options = {"idf": "static", "warm_up": 1, "window": 4}
    ball = run_detector(make_stream(texts), "svdd", **options).detector.get_ball(Query(5))
    assert ball.support_indices.tolist() == [1, 3, 4]
    assert ball.alphas == pytest.approx([0.242, 0.420, 0.338], abs=0.002)
    assert ball.rho == pytest.approx(0.6238, abs=0.001)


def test_time_window_can_empty_the_ball():
    times = ["2024-01-01", "2024-01-02", "2024-02-01", "2024-02-02"]
    run = run_detector(make_stream(["harbour fire"] * 4, times=times), "svdd", window="7d")
    assert run.scores.novelty == pytest.approx([1, 0, 1, 0], abs=TOLERANCE)
    assert run.detector.support_vector_counts.tolist() == [0, 1, 0, 1]


def test_paper_score_is_squared_distance_minus_squared_radius(sample):
    run = run_detector(sample, "svdd", score="paper")
    kernel = compute_kernel_matrix(run)
    for story_index in (5, 100, 250):
        ball = run.detector.get_ball(Query(story_index))
        centre = ball.alphas @ kernel[np.ix_(ball.support_indices, ball.support_indices)] @ ball.alphas
        distance = 1 - 2 * kernel[story_index, ball.support_indices] @ ball.alphas + centre
        assert run.scores.novelty[story_index] == pytest.approx(distance - (1 - centre), abs=0.002 * centre)
        assert run.detector.explain_score(Query(story_index)).novelty == pytest.approx(
            run.scores.novelty[story_index], abs=1e-6
        )


def test_relative_scores_convert_to_paper_scores(sample):
    relative, paper = (run_detector(sample, "svdd", score=score, warm_up=9) for score in ("relative", "paper"))
    assert np.array_equal(relative.detector.to_paper_scores(relative.scores).novelty, paper.scores.novelty)


def test_soft_margin_bounds_outlier_fraction(sample):
    ball = run_detector(sample, "svdd", nu=0.7, vlen=0).detector.get_ball(Query(len(sample)))
    assert 0 < ball.is_bounded.sum() <= 0.7 * len(ball.member_indices) <= len(ball.support_indices)
    assert ball.alphas[ball.is_bounded] == pytest.approx(1 / (0.7 * len(ball.member_indices)), rel=1e-3)


@pytest.mark.parametrize("options", SETTINGS, ids=str)
def test_restored_run_resumes_bit_identically(sample, options):
    full_run, snapshot = run_svdd(sample.stories, **options), run_svdd(sample.stories[:170], **options).take_snapshot()
    reopened = Run(full_run.settings, Corpus(sample.stories), RunSnapshot(snapshot.scores, snapshot.state, 0))
    assert np.array_equal(reopened.detector.get_ball(Query(99)).weights, full_run.detector.get_ball(Query(99)).weights)
    assert np.array_equal(reopened.score_remaining().scores.novelty, full_run.scores.novelty)


@pytest.mark.parametrize("cache_words", [0, 5000])
def test_scores_are_independent_of_row_cache_size(sample, monkeypatch, cache_words):
    cached = run_detector(sample, "svdd", vlen=40, kernel="rbf")
    monkeypatch.setattr(kernel_matrix, "MAX_CACHE_WORDS", cache_words)
    assert np.array_equal(run_detector(sample, "svdd", vlen=40, kernel="rbf").scores.novelty, cached.scores.novelty)


@pytest.mark.slow
def test_balls_decode_across_weight_log_restarts(sample):
    run = run_svdd(sample.concatenate(sample).concatenate(sample).stories, window=200, vlen=0)
    assert len(set(run.detector.get_state()["history"][:, LOG_START])) > 2
    kernel = compute_kernel_matrix(run)
    for story_index in range(len(kernel)):
        assert_optimal(run, kernel, story_index, 200, 0)


def test_query_story_is_scored_against_latest_ball(sample):
    full_run, prefix_run = run_svdd(sample.stories[:201], window=50), run_svdd(sample.stories[:200], window=50)
    query_story = Stories.from_texts([sample.stories.get_text(200)], [sample.stories.get_title(200)])
    assert prefix_run.detector.explain_score(Query(200, query_story)).novelty == pytest.approx(
        full_run.scores.novelty[200], abs=1e-5
    )
