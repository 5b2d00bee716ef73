import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nedviewer.detectors.explanation import Contribution
from nedviewer.diagnostics.breakdown import ErrorBreakdown
from nedviewer.diagnostics.causes import Cause, CauseAnalysis
from nedviewer.diagnostics.diagnosis import diagnose_error
from nedviewer.diagnostics.story_explanation import round_to_thousandths
from nedviewer.evaluation.assessment import Outcome, RunEvaluation
from tests.models import create_topic_model
from tests.support import make_stream, run_detector

FERRY = "ferry aground tolvey pier crew rescued"
FIRE = "bakery fire orsley ovens smoke alarm"
WHALE = "whale stranded norhaven sands volunteers tide"


def generate_text(letter, word_count):
    return " ".join(f"{letter}{first}{second}x" for first in "bcdfgh" for second in "klmnpr")[: 5 * word_count]


def analyze_causes(stream, detector="nn", **options):
    run = run_detector(stream, detector, **options)
    return CauseAnalysis(run, RunEvaluation(stream, run.scores))


# The last story has the cause. Each letter is a story's event.
@pytest.mark.parametrize(
    ("cause", "evidence", "texts", "events", "options"),
    [
        (Cause.SIMILAR_EVENT, "in another event", [FERRY, FIRE, "ferry aground selmar bay crew"], "ABC", {}),
        (Cause.WRONG_LABEL, "near-copy (cosine 1.00)", [FERRY, FIRE, FERRY], "ABC", {}),
        (Cause.WRONG_LABEL, "outside its event", [FERRY, FIRE, FERRY], "ABB", {}),
        (Cause.WRONG_LABEL, "almost nothing in common", [generate_text("b", 35), generate_text("z", 35)], "AA", {}),
        (Cause.TOO_SHORT, "2 terms where 6 is usual", [FERRY, FIRE, "ferry timetable"], "ABC", {}),
        (Cause.TOO_SHORT, "closest story of its event has 2", ["ferry late", FIRE, FERRY], "ABA", {}),
        (Cause.NOTHING_CLOSE, "shares no term", [FERRY, FIRE, WHALE], "ABC", {}),
        (Cause.DIFFERENT_WORDING, "few words", [FERRY, FIRE, "vessel salvage sailors praised"], "ABA", {}),
        (Cause.OUTSIDE_WINDOW, "3 stories earlier", [FERRY, FIRE, WHALE, FERRY], "ABCA", {"window": "2"}),
        (Cause.CUT_BY_VLEN, "Cut to 1 term, it is 0.00", [FERRY, FIRE, f"{FERRY} tug tug"], "ABA", {"vlen": 1}),
        (
            Cause.CUT_BY_VLEN,
            "Cut to 1 term, its cosine",
            [f"{FERRY} storm storm", FIRE, f"{WHALE} storm storm storm storm"],
            "ABC",
            {"vlen": 1},
        ),
        (Cause.CLOSE_MATCH_UNUSED, "higher than for most", [FERRY, FIRE, WHALE, FERRY], "ABBA", {}),
    ],
)
def test_diagnosis_reports_cause_and_evidence(cause, evidence, texts, events, options):
    diagnosis = diagnose_error(analyze_causes(make_stream(texts, list(events)), **options), len(texts) - 1)
    assert diagnosis.cause is cause
    assert evidence in diagnosis.evidence


def test_diagnosis_reports_vlen_for_topic_conditioned_run(tmp_path):
    stream = make_stream([FERRY, FIRE, f"{FERRY} tug tug"], list("ABA"))
    causes = analyze_causes(stream, "topic-conditioned", model=create_topic_model(tmp_path), vlen=1)
    assert diagnose_error(causes, 2).cause is Cause.CUT_BY_VLEN


def test_false_alarm_diagnosis_has_event_neighbour_and_unshared_terms():
    texts = [FERRY, "tug hired salvage quote", "salvage tug sailors praised crew"]
    causes = analyze_causes(make_stream(texts, ["A", "B", "A"]))
    diagnosis = diagnose_error(causes, 2)
    assert (diagnosis.match.story_index, diagnosis.rank) == (0, 2)
    assert {term.label for term in diagnosis.query_only_terms} == {"salvage", "tug", "sailors", "praised"}
    assert {term.label for term in diagnosis.earlier_only_terms} == set(FERRY.split()) - {"crew"}


@pytest.fixture(scope="module")
def short_run(sample):
    stream = sample.take_stories(np.arange(14))
    return stream.stories, run_detector(stream, vlen=8)


LABELS = st.lists(st.lists(st.sampled_from("ABCD"), max_size=2, unique=True), min_size=14, max_size=14)


@given(LABELS, st.lists(st.tuples(st.integers(0, 13), LABELS, st.integers(1, 14)), min_size=1, max_size=4))
def test_incremental_cause_analysis_equals_full_analysis(short_run, labels, steps):
    stories, run = short_run
    causes = None
    for story_index, other_labels, story_count in steps:
        labels = [*labels[:story_index], other_labels[story_index], *labels[story_index + 1 :]]
        evaluation = RunEvaluation(make_stream(stories.texts.to_pylist(), labels), run.scores[:story_count])
        causes, fresh = CauseAnalysis(run, evaluation, previous=causes), CauseAnalysis(run, evaluation)
        for attribute in ("event_neighbour_indices", "event_cosines", "nearest_cosines", "truncated_cosines", "codes"):
            np.testing.assert_array_equal(getattr(causes, attribute), getattr(fresh, attribute))


@pytest.mark.parametrize("threshold", [-1, 0.7, 0.9, 2])
def test_breakdowns_match_per_story_counts(sample, threshold):
    causes = analyze_causes(sample)
    evaluation = causes.evaluation
    for breakdown, get_groups in (
        (ErrorBreakdown.group_by_source(evaluation), lambda story_index: [sample.get_source(story_index)]),
        (ErrorBreakdown.group_by_category(evaluation), lambda story_index: sample.categories[story_index]),
        (ErrorBreakdown.group_by_cause(causes), lambda story_index: [Cause(causes.codes[story_index]).label]),
    ):
        errors = breakdown.count_errors(threshold)
        for group_index, name in enumerate(breakdown.names):
            members = [story_index for story_index in range(len(sample)) if name in get_groups(story_index)]
            count = [evaluation.get_outcome(story_index, threshold) for story_index in members].count
            misses, false_alarms = count(Outcome.MISS), count(Outcome.FALSE_ALARM)
            assert (errors.miss_counts[group_index], errors.target_counts[group_index]) == (
                misses,
                misses + count(Outcome.HIT),
            )
            assert errors.false_alarm_counts[group_index] == false_alarms
            assert errors.non_target_counts[group_index] == false_alarms + count(Outcome.CORRECT_REJECT)
            worst_first = [
                story_index for story_index in evaluation.get_error_indices(threshold) if story_index in members
            ]
            assert breakdown.get_error_indices(group_index, threshold).tolist() == worst_first


def test_breakdown_bins_lengths_and_is_empty_without_sources():
    causes = analyze_causes(
        make_stream([generate_text("b", 9), generate_text("c", 10), generate_text("d", 25)], list("ABC"))
    )
    by_length = ErrorBreakdown.group_by_length(causes.evaluation, causes.lengths)
    assert by_length.names == ["under 10 terms", "10–24 terms", "25–49 terms"]
    assert ErrorBreakdown.group_by_source(causes.evaluation).count_errors(0.5).miss_counts.tolist() == []


@given(st.lists(st.floats(-1, 1), min_size=1, max_size=40))
def test_round_to_thousandths_preserves_total(amounts):
    total = round(1000 * sum(amounts))
    rounded = round_to_thousandths([Contribution("term", amount) for amount in amounts], total)
    assert sum(rounded) == total
    assert np.abs(np.array(rounded) - 1000 * np.array(amounts)).max() <= 1
