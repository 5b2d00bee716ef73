import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nedviewer.evaluation.comparison import compare_runs, evaluate_holdout
from nedviewer.evaluation.costs import Costs
from nedviewer.evaluation.difference import Change, RunDifference, select_default_pair
from nedviewer.evaluation.trials import Weighting
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings
from nedviewer.support.errors import InputError
from nedviewer.text.corpus import Corpus
from tests.support import make_stream, run_detector


def compare_novelties(events, *novelties, weighting=Weighting.STORY):
    stream = make_stream(["words"] * len(events), list(events))
    corpus = Corpus(stream.stories)
    runs = [
        Run.from_novelty(f"run {number}", np.array(novelty, float), corpus).score_remaining()
        for number, novelty in enumerate(novelties, 1)
    ]
    return compare_runs(stream, runs, weighting=weighting)


def create_two_story_events(event_count):
    return [str(event) for event in range(event_count) for _ in range(2)]


def test_difference_classifies_changes_at_matched_rate():
    comparison = compare_novelties([*"ABCD", *"ABCD", None], [9, 2, 9, 1, 5, 3, 3, 3, 9], [9, 9, 2, 1, 3, 5, 3, 3, 9])
    difference = RunDifference.from_entries(*comparison.entries.values(), rate=0.25)
    assert [point.p_fa for point in difference.points] == [0.25, 0.25]
    assert difference.get_story_indices(Change.FIXED).tolist() == [1, 4]
    assert difference.get_story_indices(Change.BROKEN).tolist() == [2, 5]
    assert difference.get_story_indices(Change.SHARED).tolist() == [3]
    assert difference.changes[8] == Change.UNJUDGED
    assert [difference.select_erring_run(story_index)[0].run.name for story_index in (1, 2)] == ["run 1", "run 2"]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=12, max_size=12), st.floats(0, 1))
@pytest.mark.slow
def test_difference_is_antisymmetric(scores, rate):
    first, second = compare_novelties(create_two_story_events(6), *zip(*scores, strict=True)).entries.values()
    forward, backward = RunDifference.from_entries(first, second, rate), RunDifference.from_entries(second, first, rate)
    assert forward.cost.value == -backward.cost.value
    assert forward.cost.low == pytest.approx(-backward.cost.high)
    assert set(forward.get_story_indices(Change.FIXED)) == set(backward.get_story_indices(Change.BROKEN))
    assert all(point.p_fa <= rate + 1e-9 for point in forward.points)


@pytest.mark.parametrize(
    ("event_count", "miss_count", "verdict"),
    [
        (40, 20, "run 1 is better"),
        (40, 1, "The difference is too small to trust"),
        (40, 0, "The difference is too small to trust"),
        (5, 5, "There are too few events to tell"),
    ],
)
def test_difference_verdict_reflects_significance(event_count, miss_count, verdict):
    perfect, worse = [1, 0] * event_count, [-1, 0] * miss_count + [1, 0] * (event_count - miss_count)
    difference = RunDifference.from_entries(
        *compare_novelties(create_two_story_events(event_count), perfect, worse).entries.values()
    )
    assert difference.verdict == verdict
    assert difference.cost.value == pytest.approx(miss_count / event_count)


def test_comparison_uses_only_commonly_scored_stories(sample):
    baseline, with_warm_up = run_detector(sample), run_detector(sample, warm_up=100)
    comparison = compare_runs(sample, [baseline, with_warm_up])
    assert RunDifference.from_entries(*comparison.entries.values()).cost.value == 0
    assert "without the 100 stories that not every run scored" in comparison.description
    single_entry = compare_runs(sample, [baseline], previous=comparison).entries[baseline]
    assert single_entry is not comparison.entries[baseline]
    assert single_entry.default_threshold == comparison.entries[baseline].default_threshold


def test_comparison_reuses_entries_only_with_same_inputs(sample):
    nn, kr = run_detector(sample), run_detector(sample, "kr")
    previous = compare_runs(sample, [nn])
    assert compare_runs(sample, [nn, kr], previous=previous).entries[nn] is previous.entries[nn]
    for change in ({"costs": Costs(prior=0.3)}, {"weighting": Weighting.STORY}):
        assert compare_runs(sample, [nn], previous=previous, **change).first_entry is not previous.first_entry


def test_default_pair_uses_same_settings_without_model(sample):
    fused, baseline, learned = (
        Run(Settings.from_values(*arguments), Corpus(sample.stories))
        for arguments in (["fused"], ["nn"], ["nn", {"model": "m"}])
    )
    assert select_default_pair([fused, baseline, learned]) == [baseline, learned]
    assert select_default_pair([fused, learned, baseline]) == [fused, baseline]


def test_comparison_rejects_unlabelled_stream():
    with pytest.raises(InputError, match="needs a labelled first story"):
        compare_novelties([None, None], [1, 0])


def test_holdout_tunes_threshold_only_before_split():
    # The second story of B comes after the split, and is a follow-up there too.
    evaluation = compare_novelties("AABCCBD", [0.9, 0.2, 0.7, 0.6, 0.1, 0.3, 0.8]).first_entry.evaluation
    holdout = evaluate_holdout(evaluation, 3)
    assert (holdout.tuned_point.threshold, holdout.tuned_point.cost) == (0.7, 0)
    assert (holdout.held_out_point.p_miss, holdout.held_out_point.p_fa, holdout.held_out_point.cost) == (0.5, 0, 0.5)
    assert (holdout.oracle_point.threshold, holdout.oracle_point.cost) == (0.6, 0)
    assert evaluate_holdout(evaluation, 1) is None
