import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.evaluation.sampling import compute_bit_reversal_order
from nedviewer.review import edits
from nedviewer.review.queues import QueueKind, ReviewQueue
from nedviewer.review.review import Review, Verdict
from nedviewer.runs.run import Run
from nedviewer.text.corpus import Corpus
from tests.support import make_stream


def make_queue(kind, novelty, events=None, review=None):
    stream, review = make_stream(["word"] * len(novelty), events), review or Review()
    run = Run.from_novelty("given", np.array(novelty, float), Corpus(stream.stories)).score_remaining()
    return ReviewQueue(kind, RunEvaluation(review.apply_corrections(stream), run.scores), 0.5, stream.events, review)


@given(st.integers(1, 3000), st.integers(1, 200))
def test_bit_reversal_prefixes_have_bounded_gaps(count, prefix_length):
    order = compute_bit_reversal_order(count)
    assert sorted(order) == list(range(count))
    gaps = np.diff(np.sort([0, *order[:prefix_length], count]))
    assert gaps.max() <= 2 * count / min(prefix_length, count)


def test_error_queue_is_worst_first_and_does_not_wrap():
    errors = make_queue(QueueKind.ERRORS, [0.9, 0.6, 0.95, 0.1, 0.2], ["A", "A", "A", "B", "B"])
    assert errors.story_indices.tolist() == [2, 1, 3]
    assert [errors.find_adjacent(story_index, 1) for story_index in (None, 2, 1, 3, 0)] == [2, 1, 3, None, 2]
    assert [errors.find_adjacent(story_index, -1) for story_index in (3, 2)] == [1, None]


def test_error_queue_skips_reviewed_stories():
    review = Review().apply_edit(edits.set_verdict(Review(), 2, Verdict.REAL_ERROR))
    errors = make_queue(QueueKind.ERRORS, [0.9, 0.6, 0.95, 0.1, 0.2], ["A", "A", "A", "B", "B"], review)
    assert (errors.find_adjacent(None, 1), errors.find_next_pending(1), errors.find_next_pending(3)) == (1, 3, 1)


def test_small_stream_sample_prefix_covers_all_quartiles():
    novelty = np.random.default_rng(0).random(128)
    prefix = make_queue(QueueKind.SAMPLE, novelty).story_indices[:16]
    assert np.histogram(novelty[prefix], np.quantile(novelty, [0, 0.25, 0.5, 0.75, 1]))[0].tolist() == [4] * 4


def test_sample_queue_lists_presumed_before_unlabelled_stories():
    events = ["A", None, None, None, None]
    review = Review().apply_edit(edits.join_neighbour(Review(), make_stream(["word"] * 5, events), 3, 1))
    sample = make_queue(QueueKind.SAMPLE, [0.1, 0.2, 0.3, 0.4, np.nan], events, review)
    assert sample.story_indices.tolist() == [1, 3, 2]
    assert np.flatnonzero(sample.done_mask).tolist() == [3]


def test_alarm_queue_is_in_descending_novelty():
    assert make_queue(QueueKind.ALARMS, [0.6, 0.2, 0.9, 0.5]).story_indices.tolist() == [2, 0, 3]
