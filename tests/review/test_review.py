import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nedviewer.evaluation.trials import Role, Trials
from nedviewer.review import edits
from nedviewer.review.edits import EditHistory
from nedviewer.review.review import Review, Verdict
from tests.support import make_stream


def make_labelled_stream(*events):
    return make_stream(["text"] * len(events), events)


def get_corrected_events(review, stream):
    corrected = review.apply_corrections(stream).events
    return [corrected[story_index] for story_index in range(len(stream))]


def compute_roles(review, stream):
    return Trials.from_labels(review.apply_corrections(stream).events).roles.tolist()


def test_verdict_and_note_do_not_change_labels():
    stream, review = make_labelled_stream("A", "A"), Review()
    review = review.apply_edit(edits.set_verdict(review, 1, Verdict.UNSURE))
    review = review.apply_edit(edits.set_note(review, 1, " ask the desk "))
    assert (review[1].verdict, review[1].note, review.format_summary(1)) == ("unsure", "ask the desk", "unsure, note")
    assert review.apply_corrections(stream) is stream
    assert not review.has_corrections


def test_clearing_only_verdict_empties_review():
    review = Review().apply_edit(edits.set_verdict(Review(), 0, Verdict.REAL_ERROR))
    assert not review.apply_edit(edits.set_verdict(review, 0, Verdict.NONE))


def test_moving_first_story_makes_next_story_target():
    stream = make_labelled_stream("A", "B", "B", "B")
    review = Review().apply_edit(edits.move_to_event(Review(), 1, "A"))
    assert compute_roles(review, stream) == [Role.TARGET, Role.NON_TARGET, Role.TARGET, Role.NON_TARGET]
    assert stream.events[1] == ("B",)
    assert not review.apply_edit(edits.restore_label(review, 1))


def test_new_event_name_is_unique():
    stream = make_labelled_stream("new-s2", "new-s2")
    review = Review().apply_edit(edits.start_event(Review(), stream, 1))
    assert get_corrected_events(review, stream) == [("new-s2",), ("new-s2-2",)]


def test_merges_apply_to_appended_stories():
    stream, review = make_labelled_stream("A", "B", ["A", "B"], "C"), Review()
    review = review.apply_edit(edits.merge_events(review, stream, 1, "B", "A"))
    review = review.apply_edit(edits.merge_events(review, stream, 0, "A", "C"))
    assert get_corrected_events(review, stream.concatenate(make_labelled_stream("B", "D"))) == [("C",)] * 5 + [("D",)]


def test_chained_joins_move_presumed_flag_to_earliest_story():
    stream, review = make_labelled_stream(None, None, None, None), Review()
    review = review.apply_edit(edits.join_neighbour(review, stream, 3, 2))
    assert review.presumed_indices.tolist() == [2]
    review = review.apply_edit(edits.join_neighbour(review, stream, 2, 0))
    assert review.presumed_indices.tolist() == [0]
    review = review.apply_edit(edits.start_event(review, stream, 0))
    assert review.presumed_indices.tolist() == []
    assert compute_roles(review, stream) == [Role.TARGET, Role.UNJUDGED, Role.NON_TARGET, Role.NON_TARGET]


def test_join_neighbour_does_not_move_rest_of_original_event():
    stream = make_labelled_stream("A", "B", "B")
    review = Review().apply_edit(edits.join_neighbour(Review(), stream, 1, 0))
    assert get_corrected_events(review, stream) == [("A",), ("A",), ("B",)]


def test_history_ignores_no_op_edit():
    history, stream = EditHistory(), make_labelled_stream(None)
    review = history.apply_edit(Review(), edits.start_event(Review(), stream, 0))
    assert history.apply_edit(review, edits.start_event(review, stream, 0)) is review
    assert len(history.undo_stack) == 1


STORY_INDEX = st.integers(0, 7)
LABELS = st.lists(st.lists(st.sampled_from("ABC"), max_size=2, unique=True), min_size=8, max_size=8)
STEPS = st.lists(
    st.tuples(st.sampled_from(["move", "merge", "unjudge", "new", "join", "verdict"]), STORY_INDEX, STORY_INDEX)
)


@given(LABELS, STEPS)
def test_edits_match_reference_model_and_undo_redo_round_trip(labels, steps):
    stream, history, review = make_labelled_stream(*labels), EditHistory(), Review()
    snapshots = [review]
    for kind, story_index, other_index in steps:
        expected = [set(events) for events in get_corrected_events(review, stream)]
        story_event, other_event = min(expected[story_index], default=None), min(expected[other_index], default=None)
        if kind == "move" and other_event:
            edit, expected[story_index] = edits.move_to_event(review, story_index, other_event), {other_event}
        elif kind == "merge" and story_event and other_event:
            edit = edits.merge_events(review, stream, story_index, story_event, other_event)
            expected = [{other_event if event == story_event else event for event in events} for events in expected]
        elif kind == "unjudge":
            edit, expected[story_index] = edits.mark_unjudged(review, story_index), set()
        elif kind == "new":
            edit, expected = edits.start_event(review, stream, story_index), None
            assert compute_roles(review.apply_edit(edit), stream)[story_index] == Role.TARGET
        elif kind == "join" and other_index < story_index:
            edit, expected = edits.join_neighbour(review, stream, story_index, other_index), None
            assert compute_roles(review.apply_edit(edit), stream)[story_index] == Role.NON_TARGET
        else:
            edit = edits.set_verdict(review, story_index, Verdict.UNSURE)
        review = history.apply_edit(review, edit)
        actual = get_corrected_events(review, stream)
        assert actual == [review.get_events(index, stream) for index in np.arange(8)]
        assert expected is None or [set(events) for events in actual] == expected
        if review is not snapshots[-1]:
            snapshots.append(review)
    for earlier in snapshots[-2::-1]:
        review = history.undo(review)
        assert review == earlier
    for later in snapshots[1:]:
        review = history.redo(review)
        assert review == later
