import numpy as np
import pytest

from nedviewer.detectors.explanation import Query
from tests.detectors.oracles import compute_cosine_matrix, compute_reference_clusters
from tests.support import make_stream, run_detector


@pytest.mark.slow
@pytest.mark.parametrize(("join", "fade", "window"), [(0.3, 60, 0), (0.05, 5, 0), (0.1, 20, 40)])
def test_cluster_matches_reference(sample, join, fade, window):
    run = run_detector(sample, "cluster", join=join, fade=fade, window=window)
    days = run.corpus.clock.history_times / 86_400e6
    novelty, _ = compute_reference_clusters(compute_cosine_matrix(run), days, join, fade, window)
    assert run.scores.novelty == pytest.approx(novelty, abs=1e-5)
    explained = [run.detector.explain_score(Query(story_index)).novelty for story_index in range(0, len(sample), 5)]
    assert explained == pytest.approx(novelty[::5], abs=1e-5)


def test_similarity_decays_from_newest_member():
    times = ["2024-01-01", "2024-01-03", "2024-01-08", "2024-03-01"]
    run = run_detector(make_stream(["harbour fire"] * 4, times=times), "cluster", fade=10)
    assert run.scores.novelty == pytest.approx([1, 0.2, 0.5, 1], abs=1e-6)
    assert "(2 stories), of which 50% is left" in run.detector.explain_score(Query(2)).summary
    assert "faded away" in run.detector.explain_score(Query(3)).summary


def test_undated_stream_has_no_decay(sample):
    undated = make_stream([sample.stories.get_text(story_index) for story_index in range(100)])
    fast_decay, no_decay = (run_detector(undated, "cluster", fade=fade).scores.novelty for fade in (0.001, 0))
    assert np.array_equal(fast_decay, no_decay)


def test_singleton_clusters_equal_nearest_neighbour(sample):
    novelty = run_detector(sample, "cluster", join=1, fade=0, tf="raw").scores.novelty
    assert novelty == pytest.approx(run_detector(sample, "nn").scores.novelty, abs=1e-5)
