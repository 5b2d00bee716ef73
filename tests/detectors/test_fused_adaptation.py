"""The parts of `fused` that adapt to a stream: time, links, boilerplate, names and calibration."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit

import nedviewer
from nedviewer.detectors.explanation import Query
from nedviewer.detectors.fused.calibration import StreamShift
from nedviewer.detectors.fused.neighbour_log import NeighbourLog
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings, read_settings
from nedviewer.stream.stream import Stories, create_text_column
from nedviewer.support.errors import CorruptFileError, OptionError
from nedviewer.text.corpus import Corpus
from nedviewer.workspace.reader import read_workspace
from tests.support import FIXTURE_DIRECTORY, make_stream, run_detector

START_TIME = np.datetime64("2024-01-01", "us")
HOUR = np.timedelta64(3600 * 10**6, "us")


def run_fused(stories, **options):
    return Run(Settings.from_values("fused", options), Corpus(stories)).score_remaining()


def generate_bursts(gap=HOUR, is_shuffled=False, event_count=80):
    """Return stories one `gap` apart, in events of four consecutive stories unless `is_shuffled`."""
    rng = np.random.default_rng(0)
    events = np.repeat(np.arange(event_count), 4)
    events = rng.permutation(events) if is_shuffled else events
    texts = [
        " ".join(
            [
                *(f"event{event}x{k}" for k in rng.choice(8, 5, replace=False)),
                *(f"common{k}" for k in rng.choice(30, 5)),
            ]
        )
        for event in events
    ]
    return Stories.from_texts(texts, times=START_TIME + np.arange(len(texts)) * gap)


def get_estimates(run, story_index=None, query_story=None):
    explanation = run.detector.explain_score(Query(story_index or len(run.scores) - 1, query_story))
    return {estimate.label: estimate.description for estimate in explanation.estimates}


def get_evidence(run, story_index, earlier_index):
    return {part.label: part.amount for part in run.detector.match_story(Query(story_index), earlier_index).evidence}


def test_time_scale_follows_the_pace_of_the_stream():
    fast, slow = (run_fused(generate_bursts(gap)) for gap in (HOUR / 32, HOUR * 32))
    assert "minutes" in get_estimates(fast)["Time"]
    assert "days" in get_estimates(slow)["Time"]
    np.testing.assert_allclose(logit(fast.scores.novelty[100:]), logit(slow.scores.novelty[100:]), atol=0.05)
    assert get_evidence(slow, 319, 318)["Recency"] > 0


def test_uninformative_times_have_little_effect():
    stories = generate_bursts(is_shuffled=True)
    dated, undated = (
        run_fused(stories),
        run_fused(Stories(stories.titles, stories.texts, stories.times + np.timedelta64("NaT", "us"))),
    )
    assert np.abs(dated.scores.novelty - undated.scores.novelty)[100:].mean() < 0.02
    assert get_estimates(undated)["Time"].startswith("Not used")


def test_recent_candidate_is_found_behind_older_near_duplicates():
    bursts = generate_bursts()
    old = Stories.from_texts(["storm shuts port"] * 12, times=np.full(12, START_TIME))
    texts = ["storm shuts port and airport as trees fall", "storm shuts port, says mayor"]
    stories = old.concatenate(bursts).concatenate(Stories.from_texts(texts, times=bursts.times[-2:] + 2 * HOUR))
    candidates = (
        Run(Settings.from_values("fused"), Corpus(stories)).detector.extract_features(0, len(stories)).candidates
    )
    assert set(candidates[-1]) == {-1, *range(10), len(stories) - 2}


def test_outlying_date_does_not_change_the_time_scale():
    stories = generate_bursts()
    times = stories.times.copy()
    times[[150, 201]] = np.datetime64("2999-01-01"), np.datetime64("1970-01-01")
    actual, expected = (run_fused(variant).scores.novelty[210:] for variant in (replace(stories, times=times), stories))
    np.testing.assert_allclose(logit(actual), logit(expected), atol=0.3)


@pytest.mark.parametrize(
    "options", [{}, {"window": 100}, {"window": "3d", "vlen": 6}, {"idf": "static", "warm_up": 30}]
)
@pytest.mark.slow
def test_resumed_run_and_queries_reproduce_the_scores(options):
    stories = generate_bursts()
    stories = replace(stories, sources=create_text_column(["Wire", "Post", "Wire", ""] * 80))
    expected, first_part = run_fused(stories, **options), run_fused(stories[:133], **options)
    resumed = Run(first_part.settings, Corpus(stories[:133]), first_part.take_snapshot())
    for stop in (134, 141, 320):
        resumed.corpus.grow_to(stories[:stop])
        resumed.score_remaining()
    np.testing.assert_array_equal(resumed.scores.novelty, expected.scores.novelty)
    for story_index in (132, 133, 250, 319):
        for query in (Query(story_index), Query(story_index, stories[story_index : story_index + 1])):
            log_odds = sum(part.amount for part in resumed.detector.explain_score(query).log_odds)
            assert log_odds == pytest.approx(logit(expected.scores.novelty[story_index]), abs=1e-3)


def test_best_link_uses_only_earlier_lists():
    log = NeighbourLog("cosine", 1, 4, {}, nearest_only=False)
    look_up_links = log.extend(np.array([[-1], [0], [0], [1]]), np.array([[0], [0.25], [0.75], [0.5]]))
    assert look_up_links(np.array([[-1], [0], [0], [0]], np.int32))[1:, 0].tolist() == [0, 0.25, 0.75]
    assert log.get_links_before(3)(np.arange(3)).tolist() == [0.75, 0.25, 0.75]
    assert log.get_links_before(4)(np.arange(4)).tolist() == [0.75, 0.5, 0.75, 0.5]


def test_stored_neighbour_that_is_not_earlier_is_rejected():
    state = {"cosine lists.cosines": np.ones((2, 1)), "cosine lists.neighbours": np.array([[-1], [7]])}
    with pytest.raises(CorruptFileError, match="must list earlier stories"):
        NeighbourLog("cosine", 1, 2, state, nearest_only=False)


def test_footer_is_discounted_within_its_source():
    sources = [f"source{k % 20}" for k in range(400)]
    texts = [
        " ".join([*(f"story{k}x{i}" for i in range(5)), *(f"{source}x{i}" for i in range(10))])
        for k, source in enumerate(sources)
    ]
    with_sources, without = (run_detector(make_stream(texts, sources=names), "fused") for names in (sources, None))
    assert get_evidence(with_sources, 399, 379)["Words"] < get_evidence(without, 399, 379)["Words"] / 2
    assert with_sources.scores.novelty[-20:].mean() > without.scores.novelty[-20:].mean() + 0.1


def test_names_count_in_a_caseless_script():
    texts = [*(f"填充{k}" for k in range(60)), "台风袭击厦门港口", "厦门港口关闭"]
    assert get_evidence(run_detector(make_stream(texts), "fused"), 61, 60)["Names and numbers"] > 0.02
    assert "Names and numbers" not in get_evidence(run_detector(make_stream(texts), "fused", feature_set=1), 61, 60)


def test_common_german_noun_is_not_a_name():
    stream = make_stream([f"x{k} Regierung" for k in range(60)])
    german, dutch = (get_evidence(run_detector(stream, "fused", language=code), 59, 58) for code in ("de", "nl"))
    assert german["Names and numbers"] < dutch["Names and numbers"] / 5


def test_shift_is_positive_for_borderline_scores_and_ignores_empty_stories():
    borderline, separated = (StreamShift().extend(np.tile(values, 100)) for values in ([0.5, 1.0], [-4.0, 6.0]))
    assert borderline[0] == separated[0] == 0
    assert separated[-1] < 0 < borderline[-1]
    np.testing.assert_array_equal(StreamShift().extend(np.tile([0.5, np.nan, 1.0], 100))[::3], borderline[::2])


def test_explanation_names_the_language_of_a_story_and_of_a_query(sample):
    run = run_fused(sample.stories[:60])
    french = Stories.from_texts(["La tempête a entraîné la fermeture du port pendant toute la journée de mardi"])
    assert get_estimates(run)["Language"] == "English, identified from the text."
    assert get_estimates(run, 60, french)["Language"].startswith("French")


@pytest.mark.parametrize(("workspace_name", "detector"), [("detectors", "fused"), ("learned", "semantic")])
def test_released_settings_file_keeps_its_scoring(tmp_path, monkeypatch, workspace_name, detector):
    monkeypatch.chdir(FIXTURE_DIRECTORY)
    workspace = read_workspace(FIXTURE_DIRECTORY / f"{workspace_name}.nedwork")
    run = next(run for run in workspace.runs if run.settings.detector == detector and not run.settings.values["model"])
    options = {name: value for name, value in run.settings.values.items() if name not in ("feature_set", "tokenizer")}
    (path := tmp_path / "settings.json").write_text(
        json.dumps({"format": 1, "detector": detector, "options": options, "threshold": 0.4})
    )
    novelty = Run(read_settings(path)[0], workspace.corpus).score_remaining().scores.novelty
    assert novelty[: len(run.scores)] == pytest.approx(run.scores.novelty, abs=1e-5)
    with pytest.raises(OptionError, match="was tuned for other scores"):
        nedviewer.detect("stories.jsonl", settings=path, feature_set=2)


def test_released_model_is_refused_with_the_new_features():
    with pytest.raises(OptionError, match=r"was trained with feature_set.1"):
        nedviewer.detect(FIXTURE_DIRECTORY / "stories.jsonl", model=FIXTURE_DIRECTORY / "fused.nedmodel", feature_set=2)
