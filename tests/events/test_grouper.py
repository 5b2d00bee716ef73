from dataclasses import replace

import numpy as np
import pytest

from nedviewer.events.grouper import EventGrouper, get_grouper, group_run
from nedviewer.events.model import EvidenceKind, GroupingModel
from nedviewer.events.quality import GroupingQuality
from nedviewer.runs.run import Run
from nedviewer.stream.labels import Labels
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus
from tests.events.examples import score_stream


def create_grouper(run):
    return EventGrouper(run, GroupingModel.load_built_in())


def assert_identical(actual, expected):
    for name in "parents", "join_scores", "contributions", "is_reprint":
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name))


@pytest.mark.parametrize("batch_size", [1, 37])
def test_live_batches_give_the_result_of_one_pass(stream, grouping, run, batch_size):
    corpus = Corpus(stream.stories[:0])
    grouper = create_grouper(Run(run.settings, corpus))
    for stop in range(batch_size, 150, batch_size):
        prefix = stream.take_stories(np.arange(stop))
        corpus.grow_to(prefix.stories)
        result = grouper.update(run.scores[:stop], prefix, Progress())
    assert_identical(result, grouping.get_prefix(stop))


@pytest.mark.parametrize("stop", [0, 1, 200])
def test_restored_grouper_gives_the_result_of_one_pass(stream, grouping, run, stop):
    first, second = create_grouper(run), create_grouper(Run(run.settings, Corpus(stream.stories)))
    first.update(run.scores[:stop], stream, Progress())
    second.restore_state(first.get_state(), stop)
    assert len(second.grouping) == stop
    assert_identical(second.update(run.scores, stream, Progress()), grouping)


@pytest.mark.parametrize(
    ("key", "corrupt"),
    [
        ("parents", lambda values: values + 10_000),
        ("parents", lambda values: np.full_like(values, -1)),
        ("best_links", lambda values: values[:-1]),
        ("gap_counts", lambda values: values.astype(np.float32)),
    ],
)
def test_inconsistent_state_is_rejected(run, grouping, key, corrupt):
    state = get_grouper(run).get_state()
    with pytest.raises(ValueError, match=key):
        create_grouper(run).restore_state(state | {key: corrupt(state[key])}, len(grouping))


def test_labels_are_not_read(stream, run, grouping):
    unlabelled = replace(stream, events=Labels.create_empty(len(stream)))
    assert_identical(create_grouper(run).update(run.scores, unlabelled, Progress()), grouping)


def test_imported_scores_group_as_nn_does(stream):
    imported = Run.from_novelty("theirs", np.full(len(stream), np.nan), Corpus(stream.stories)).score_remaining()
    assert_identical(group_run(imported, stream), group_run(score_stream(stream, "nn"), stream))


def test_detector_log_odds_are_evidence_only_if_the_run_gives_probabilities(stream, run):
    def group_with_novelty(source_run, novelty):
        scores = replace(source_run.scores, novelty=np.full(len(stream), novelty))
        return create_grouper(source_run).update(scores, stream, Progress())

    follow_ups, first_stories = (group_with_novelty(run, novelty) for novelty in (0.1, 0.9))
    assert np.median(follow_ups.join_scores) > np.median(first_stories.join_scores) + 1
    nn_run = score_stream(stream, "nn")
    first, second = (group_with_novelty(nn_run, novelty) for novelty in (0.1, 0.9))
    assert_identical(first, second)
    np.testing.assert_allclose(first.contributions[:, list(EvidenceKind).index(EvidenceKind.DETECTOR)], 0, atol=1e-6)


def test_contributions_add_up_to_the_score_that_decides(grouping):
    partition = grouping.create_partition(0.5)
    reasons = [partition.explain_story(index) for index in range(len(grouping))]
    assert {kind for reason in reasons for kind in reason.contributions} == set(EvidenceKind)
    for reason in reasons:
        assert (reason.linked_story is not None) == (reason.score > 0.5)
        if reason.candidate_story is not None:
            assert sum(reason.contributions.values()) == pytest.approx(reason.score, abs=1e-9)


def test_partitions_are_nested_and_named_by_their_first_story(grouping):
    broad, narrow = (grouping.create_partition(granularity).event_ids for granularity in (-4, 4))
    assert len(set(broad)) < len(set(narrow))
    np.testing.assert_array_equal(broad[narrow], broad)
    np.testing.assert_array_equal(*np.unique(narrow, return_index=True))


@pytest.mark.parametrize("detector", ["fused", "nn"])
def test_sample_is_grouped_precisely_and_better_than_not_at_all(stream, detector):
    event_ids = group_run(score_stream(stream, detector), stream).create_partition().event_ids
    grouped, ungrouped = (
        GroupingQuality(ids, stream.events).compute_bcubed() for ids in (event_ids, np.arange(len(stream)))
    )
    assert grouped.precision > 0.9
    assert grouped.recall > 1.3 * ungrouped.recall
