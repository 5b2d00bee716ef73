import json

import numpy as np
import pytest

from nedviewer.events.edits import NO_EDITS, EventEdits
from nedviewer.review.detected_events import (
    accept_detected_event,
    merge_detected_events,
    rename_detected_event,
    split_detected_event,
)
from nedviewer.review.edits import EditHistory
from nedviewer.review.review import Review
from tests.events.examples import create_summariser


def get_groups(partition):
    return {frozenset(partition.get_members(event_id).tolist()) for event_id in set(partition.event_ids)}


def test_random_splits_and_merges_equal_set_operations(grouping):
    rng, partition = np.random.default_rng(0), grouping.create_partition()
    expected = get_groups(partition)
    for _ in range(60):
        first, second = (frozenset(partition.get_members(i).tolist()) for i in rng.integers(len(grouping), size=2))
        if rng.random() < 0.5:
            edits = partition.merge_events([max(first), max(second)])
            expected = expected - {first, second} | {first | second}
        else:
            selected = frozenset(story for story in first if rng.random() < 0.5)
            edits = partition.split_event(selected)
            expected = (expected - {first} | {selected, first - selected}) - {frozenset()}
        partition = grouping.create_partition(edits=EventEdits.from_json(json.loads(json.dumps(edits.to_json()))))
        assert get_groups(partition) == expected


@pytest.mark.parametrize("granularity", [-5, 0, 5])
def test_edits_survive_new_stories_and_granularity(grouping, granularity):
    early = grouping.get_prefix(150)
    largest, second, third = np.argsort(-np.bincount(early.create_partition().event_ids))[:3]
    selected = early.create_partition().get_members(largest)[1:3]
    edits = early.create_partition().split_event(selected)
    edits = early.create_partition(edits=edits).merge_events([second, third])
    edits = early.create_partition(edits=edits).rename_event(third, " Two  in one ")

    partition = grouping.create_partition(granularity, edits)
    event_ids = partition.event_ids
    assert event_ids[selected[0]] == event_ids[selected[1]] != event_ids[largest]
    assert event_ids[second] == event_ids[third]
    assert partition.custom_titles == {event_ids[second]: "Two in one"}
    assert partition.explain_story(selected[0]).is_edited
    assert grouping.get_prefix(1).create_partition(granularity, edits).event_ids.tolist() == [0]


def test_split_across_events_is_rejected():
    with pytest.raises(ValueError, match="expected one event"):
        create_summariser().grouping.create_partition().split_event([0, 2])


@pytest.mark.parametrize("content", [{"links": [[1, 2]], "titles": []}, {"links": [], "titles": [[-1, "x"]]}])
def test_invalid_stored_edits_are_rejected(content):
    with pytest.raises(ValueError, match="expected 0 <= target <= story"):
        EventEdits.from_json(content)


def test_edits_are_undone_and_redone():
    grouping, history, reviews = create_summariser().grouping, EditHistory(), [Review()]
    for create_edit in (
        lambda partition: rename_detected_event(partition, 1, "Strike"),
        lambda partition: split_detected_event(partition, [3]),
        lambda partition: merge_detected_events(partition, [2, 3]),
    ):
        partition = grouping.create_partition(edits=reviews[-1].event_edits)
        reviews.append(history.apply_edit(reviews[-1], create_edit(partition)))
    review = reviews[-1]
    assert review
    assert not review.has_corrections
    assert grouping.create_partition(edits=review.event_edits).event_ids.tolist() == [0, 0, 2, 2, 4]
    for expected in reviews[-2::-1]:
        assert (review := history.undo(review)) == expected
    assert review.event_edits == NO_EDITS
    assert history.redo(review) == reviews[1]


def test_accepting_labels_every_story_and_keeps_the_label_as_the_event_grows():
    summariser, review = create_summariser(), Review()
    stream, grouping = summariser.stream, summariser.grouping
    for story_count in 2, 5:
        partition = grouping.get_prefix(story_count).create_partition()
        review = review.apply_edit(accept_detected_event(review, stream, partition, 1))
    assert review.corrections == dict.fromkeys([0, 1, 3], ("new-f1",))

    partition = grouping.create_partition(edits=partition.split_event([3]))
    review = review.apply_edit(accept_detected_event(review, stream, partition, 3))
    assert review.corrections == {0: ("new-f1",), 1: ("new-f1",), 3: ("new-f3",)}


@pytest.mark.parametrize(("selected", "expected_event_id"), [([0], 1), ([3], 0), ([1, 3], 1)])
def test_custom_title_stays_with_larger_part_of_split(selected, expected_event_id):
    grouping = create_summariser().grouping
    renamed = grouping.create_partition(edits=grouping.create_partition().rename_event(0, "Strike"))
    assert grouping.create_partition(edits=renamed.split_event(selected)).custom_titles == {expected_event_id: "Strike"}
