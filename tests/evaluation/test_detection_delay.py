import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nedviewer.evaluation.detection_delay import DetectionDelay, DetectionStatus, EventTimeline
from tests.evaluation.helpers import create_evaluation


def test_timeline_reports_late_detection_and_delay():
    times = [f"2020-01-0{day}" for day in range(1, 7)]
    timeline = EventTimeline(create_evaluation([0.9, 0.2, 0.1, 0.3, 0.8, 0.1], ["a", "b", "c", "b", "b", "c"], times))
    names_by_status = {
        status: [timeline.get_name(lane) for lane in np.flatnonzero(mask)]
        for status, mask in timeline.classify_detections(0.5).items()
    }
    assert names_by_status == {
        DetectionStatus.ON_TIME: ["a"],
        DetectionStatus.LATE: ["b"],
        DetectionStatus.NEVER: ["c"],
        DetectionStatus.UNSCORED: [],
    }
    assert timeline.compute_delay(1, 0.5) == DetectionDelay(
        first_index=1, alarm_index=4, story_count=2, seconds=3 * 86400
    )
    assert timeline.lanes_by_size.tolist() == [1, 2, 0]


def test_timeline_marks_event_with_ambiguous_first_story_unscored():
    timeline = EventTimeline(create_evaluation([0.9, 0.9, 0.9], ["a", ["a", "b"], "b"]))
    assert timeline.classify_detections(0.5)[DetectionStatus.UNSCORED].tolist() == [False, True]
    assert timeline.get_story_lanes(1).tolist() == [0, 1]


@given(st.lists(st.lists(st.sampled_from("abcde"), max_size=2, unique=True), min_size=1, max_size=12), st.data())
def test_timeline_contains_only_scored_stories(events, data):
    scored_count = data.draw(st.integers(1, len(events)))
    timeline = EventTimeline(create_evaluation([0.5] * scored_count, events))
    expected = {}
    for story_index, names in enumerate(events[:scored_count]):
        for name in names:
            expected.setdefault(name, []).append(story_index)
    assert [
        (timeline.get_name(lane), timeline.get_story_indices(lane).tolist()) for lane in range(len(timeline))
    ] == list(expected.items())
    assert (sum(mask.astype(int) for mask in timeline.classify_detections(0.5).values()) == 1).all()
