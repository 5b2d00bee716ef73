import pytest

from nedviewer.detectors.explanation import Query
from tests.detectors.oracles import (
    compute_cosine_matrix,
    compute_kernel_matrix,
    compute_reference_clusters,
    get_history_indices,
    solve_with_libsvm,
)
from tests.support import make_stream, run_detector


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"kernel": "rbf"}, {"window": 50}], ids=str)
def test_novelty_is_minimum_over_libsvm_balls(sample, options):
    run = run_detector(sample, "svdd-mixture", join=0.08, fade=30, **options)
    kernel, window = compute_kernel_matrix(run), options.get("window", 0)
    _, cluster_ids = compute_reference_clusters(
        compute_cosine_matrix(run), run.corpus.clock.history_times / 86_400e6, 0.08, 30, window
    )
    for story_index in range(3, len(sample), 17):
        earlier = get_history_indices(kernel, story_index, window)
        balls = [earlier[cluster_ids[earlier] == cluster_id] for cluster_id in set(cluster_ids[earlier])]
        novelty, members = min((solve_with_libsvm(kernel, ball, story_index)[0], ball.tolist()) for ball in balls)
        assert run.scores.novelty[story_index] == pytest.approx(novelty, abs=0.002)
        assert run.detector.get_ball(Query(story_index)).member_indices.tolist() == members


def test_story_without_shared_terms_has_empty_ball():
    run = run_detector(make_stream(["harbour fire", "harbour fire spreads", "election result"]), "svdd-mixture")
    assert run.scores.novelty[2] == 1
    assert len(run.detector.get_ball(Query(2)).member_indices) == 0
    assert run.detector.explain_score(Query(2)).matches == ()
