from collections import Counter

import numpy as np
import pandas as pd
import pytest

from nedviewer.events.summary import EventSummariser, StoryRole
from tests.events.examples import STORIES, create_summariser


def summarise(summariser, mask=None):
    return summariser.summarise_events(summariser.grouping.create_partition(), mask)


def test_columns_of_a_small_stream():
    table = summarise(create_summariser())
    assert table.event_ids.tolist() == [0, 2, 4]
    assert table.last_stories.tolist() == [3, 2, 4]
    assert table.story_counts.tolist() == table.source_counts.tolist() == [3, 1, 1]
    assert table.importance.tolist() == [2, 1, 0]
    assert table.growth.tolist() == [1, 0, 1]
    assert table.compute_sparklines([1, 0], 4).tolist() == [[0, 0, 1, 0], [1, 1, 0, 1]]
    assert [table.find_row(story) for story in (3, 2, 5)] == [0, 1, None]
    text = table.describe_events([1, 0, 2])
    assert text.titles == ["Museum buys painting", "Ferry strike halts Tolvey crossings", "the of and"]
    assert {"ferry", "strike", "tolvey"} <= set(text.keywords[1])
    assert text.keywords[2] == ()


def test_story_roles_and_new_terms():
    summariser = create_summariser()
    first, reprint, update = summariser.describe_stories(summariser.grouping.create_partition(), 3)
    assert (first.role, reprint.role, update.role) == (StoryRole.FIRST, StoryRole.REPRINT, StoryRole.NEW_FACTS)
    assert reprint.new_terms == ()
    assert update.new_terms[0] == "mediator"
    assert "okafor" in update.new_terms
    assert "ferry" not in update.new_terms


def test_footer_of_many_events_is_not_a_new_fact():
    footer = " Click here to subscribe. Copyright reserved."
    others = [
        STORIES.iloc[[4]].assign(id=f"o{event}", text=" ".join(f"w{event}x{term}" for term in range(15)) + footer)
        for event in range(12)
    ]
    stories = STORIES.assign(text=STORIES.text + [footer * (story_id == "f3") for story_id in STORIES.id])
    summariser = create_summariser(pd.concat([stories, *others]))
    update = summariser.describe_stories(summariser.grouping.create_partition(), 3, max_term_count=64)[-1]
    assert "okafor" in update.new_terms
    assert not {"click", "subscribe", "copyright", "reserved"} & set(update.new_terms)


def test_reprints_do_not_raise_importance():
    reprints = [STORIES.iloc[[2]].assign(id=f"r{number}", source=f"Outlet {number}") for number in range(9)]
    table = summarise(create_summariser(pd.concat([STORIES, *reprints]).sort_values("time", kind="stable")))
    rows = table.sort_by_importance()
    assert table.story_counts[rows].tolist() == [3, 10, 1]
    assert table.importance[rows].tolist() == [2, 1, 0]


def test_period_restricts_the_counts_but_keeps_the_first_story():
    summariser = create_summariser()
    mask = summariser.get_period_mask(np.datetime64("2024-03-01T08:00"), np.datetime64("2024-03-01T09:00"))
    table = summarise(summariser, mask)
    assert (table.event_ids.tolist(), table.story_counts.tolist(), table.find_row(2)) == ([0], [1], None)
    empty = summarise(summariser, np.zeros(5, bool))
    assert (len(empty), empty.describe_events([]).titles, empty.compute_sparklines([], 3).shape) == (0, [], (0, 3))


def test_counts_equal_a_naive_count_under_a_mask_and_a_replay(stream, grouping):
    mask = np.random.default_rng(0).random(len(stream)) < 0.6
    partition = grouping.get_prefix(250).create_partition()
    table = EventSummariser(stream, grouping).summarise_events(partition, mask)
    assert set(table.event_ids) == set(partition.event_ids[mask[:250]])
    for row, event_id in enumerate(table.event_ids):
        members = [story for story in partition.get_members(event_id) if mask[story]]
        originals = Counter(stream.get_source(i) for i in members if i == event_id or not grouping.is_reprint[i])
        assert table.story_counts[row] == len(members) == table.compute_sparklines([row], 7).sum()
        assert table.source_counts[row] == len(set(map(stream.get_source, members)) - {""})
        assert table.importance[row] == pytest.approx(sum(count**0.5 for count in originals.values()))


@pytest.mark.parametrize("columns", [["time"], ["source"], ["title"], ["time", "source", "title"]])
def test_missing_columns_give_the_same_events(columns):
    table = summarise(create_summariser(STORIES.drop(columns=columns)))
    assert table.story_counts.tolist() == [3, 1, 1]
    assert table.source_counts.tolist() == ([0, 0, 0] if "source" in columns else [3, 1, 1])
    assert table.describe_events([0]).titles[0].startswith("Ferry")
    assert table.compute_sparklines([0], 5).sum() == 3


def test_large_event_is_described_from_an_even_sample(stream, grouping):
    edits = grouping.create_partition().merge_events(range(len(grouping)))
    table = EventSummariser(stream, grouping).summarise_events(grouping.create_partition(edits=edits))
    text = table.describe_events([0])
    assert 256 < table.story_counts[0] <= 512
    assert text.central_stories[0] % 8 == 0
    assert len(text.keywords[0]) == 5
