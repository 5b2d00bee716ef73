import numpy as np
import pytest

from nedviewer.diagnostics.causes import Cause, CauseAnalysis
from nedviewer.diagnostics.diagnosis import suggest_cause
from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.experiments.remedies import Remedy, list_remedies, list_search_remedies, rank_remedies, split_events
from nedviewer.support.errors import InputError
from nedviewer.support.progress import Progress
from tests.support import make_stream, run_detector

FOOTER = (
    "Subscribe today: our weekly newsletter brings exclusive analysis, puzzles, recipes, podcasts, reviews, cartoons, "
    "essays, horoscopes, interviews, gossip, photographs, forecasts, letters, obituaries, bargains, competitions, "
    "crosswords, editorials, gardening, motoring, fashion, travel, theatre, poetry and partner newsletters."
)


def make_footer_stream(event_count=60, *, is_labelled=True):
    """Return events of three stories that share two words. Every other first story is masked by `FOOTER`."""
    texts, events = [], []
    for event in range(event_count):
        for position in range(3):
            shared = [f"topic{event}x{number}" for number in range(2)]
            story_words = [f"word{event}x{position}x{number}" for number in range(2 if position == 0 else 6)]
            texts.append(
                " ".join([*shared, *story_words]) + (f". {FOOTER}" if position == 0 and event % 2 == 0 else ".")
            )
            events.append(f"e{event}")
    return make_stream(texts, events if is_labelled else None)


def analyse_stream(stream, detector="nn", **options):
    run = run_detector(stream, detector, **options)
    return CauseAnalysis(run, RunEvaluation(stream, run.scores))


def test_a_masking_footer_is_the_cause_and_the_first_suggestion():
    causes = analyse_stream(make_footer_stream())
    threshold = causes.evaluation.default_threshold
    ((passage, error_count),) = causes.rank_passages(causes.evaluation.get_error_mask(threshold))
    assert (passage.text, passage.story_indices.tolist()) == (FOOTER, list(range(0, 180, 6)))
    assert error_count == causes.count_causes(threshold)[Cause.BOILERPLATE] > 10
    assert "“Subscribe today" in suggest_cause(causes, 30)[1]


def test_reprints_are_not_boilerplate():
    others = [f"alpha{number} beta{number} gamma{number} delta{number}" for number in range(20)]
    assert analyse_stream(make_stream([*others, *[FOOTER] * 10])).passages == ()


@pytest.mark.parametrize(
    ("cause", "expected"),
    [
        (Cause.OUTSIDE_WINDOW, ["kr · ignore “x” · vlen 5", "kr · window 40 · ignore “x” · vlen 5"]),
        (Cause.CUT_BY_VLEN, ["kr · window 10 · ignore “x” · vlen 20", "kr · window 10 · ignore “x” · vlen 0"]),
        (Cause.DIFFERENT_WORDING, ["semantic · window 10 · ignore “x”"]),
        (Cause.WRONG_LABEL, []),
    ],
)
def test_a_remedy_changes_one_setting(cause, expected):
    causes = analyse_stream(make_footer_stream(5), "kr", window=10, vlen=5, ignore=["x"])
    assert [remedy.settings.name for remedy in list_remedies(causes, cause, np.ones(15, bool))] == expected


def test_ranking_promises_only_a_gain_on_held_out_events():
    causes = analyse_stream(make_footer_stream())
    evaluation, settings = causes.evaluation, causes.run.settings
    selection_mask, held_out_mask = split_events(evaluation)
    events = evaluation.stream.events.codes
    assert not set(events[selection_mask]) & set(events[held_out_mask])
    assert selection_mask.sum() == held_out_mask.sum() == 90
    remedies = [
        Remedy("failing", settings.with_values(window="7d")),
        Remedy("neutral", settings.with_values(ignore=["absent"])),
        *(remedy for remedy in list_search_remedies(causes) if remedy.settings.ignore_list),
    ]
    ranking = rank_remedies(evaluation, remedies, Progress())
    assert [ranked.verdict for ranked in ranking] == ["Better", "May be chance", "Failed"]


def test_search_needs_enough_events():
    with pytest.raises(InputError, match="needs 20 or more labelled events"):
        list_search_remedies(analyse_stream(make_footer_stream(8)))
