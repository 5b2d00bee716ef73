import numpy as np
import pytest

from nedviewer.events.quality import GroupingQuality, compute_bcubed_curve
from nedviewer.stream.labels import Labels


def list_parts(error):
    return [error.get_part(rank).tolist() for rank in range(error.part_count)]


@pytest.mark.parametrize("seed", range(5))
def test_bcubed_equals_the_pairwise_definition(seed):
    rng = np.random.default_rng(seed)
    lists = [[str(code) for code in rng.choice(6, rng.choice([0, 1, 1, 1, 2]), replace=False)] for _ in range(60)]
    event_ids = rng.integers(8, size=50)
    stories = [(event_id, names) for event_id, names in zip(event_ids, lists, strict=False) if len(names) == 1]
    precision, recall = (
        np.mean([stories.count(story) / sum(other[key] == story[key] for other in stories) for story in stories])
        for key in (0, 1)
    )
    quality = GroupingQuality(event_ids, Labels.from_lists(lists))
    expected = precision, recall, 2 / (1 / precision + 1 / recall), len(stories)
    assert quality.compute_bcubed() == pytest.approx(expected)
    assert sum(error.loss for error in quality.find_wrong_merges()) == pytest.approx(1 - precision)
    assert sum(error.loss for error in quality.find_wrong_splits()) == pytest.approx(1 - recall)


def test_errors_are_listed_worst_first_with_their_parts():
    quality = GroupingQuality(np.array([0, 0, 2, 2, 2, 5]), Labels.from_lists("abcddd"))
    merges, splits = quality.find_wrong_merges(), quality.find_wrong_splits()
    assert [list_parts(error) for error in merges] == [[[3, 4], [2]], [[0], [1]]]
    assert [list_parts(error) for error in splits] == [[[3, 4], [5]]]


def test_unlabelled_stories_give_no_measure():
    quality = GroupingQuality(np.array([0, 0]), Labels.create_empty(2))
    assert (quality.compute_bcubed(), quality.find_wrong_merges(), quality.find_wrong_splits()) == (None, [], [])


def test_narrower_granularity_trades_recall_for_precision(grouping, stream):
    broad, narrow = compute_bcubed_curve(grouping, stream.events, [-5, 5])
    assert broad.precision < narrow.precision
    assert broad.recall > narrow.recall
