import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nedviewer.detectors.explanation import Query
from nedviewer.detectors.fused.model import FusionModel
from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.readers.read import read_stream
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings
from nedviewer.stream.stream import Stories
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus
from tests.support import get_shared_file, make_stream, run_detector

WORDS = ["storm", "Storm", "port", "Arden", "Brill", "vote", "mayor", "17", "40", "fire", "Fire", "ship"]
TEXTS = st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=12), min_size=2, max_size=9)


def compute_reference_profiles(token_lists):
    """Return each story's terms as in docs/fused.md: weight, lead weight, name score, earliness, df, opening."""
    frequencies, name_counts, result = Counter(), Counter(), []
    for count, words in enumerate(token_lists, 1):
        terms = [word.lower() for word in words]
        frequencies.update(set(terms))
        name_counts.update(term for term in set(terms) if term.isdigit() or term not in words)
        weights = {
            t: (1 + math.log(n)) * math.log((count + 60) / (frequencies[t] + 8)) for t, n in Counter(terms).items()
        }
        lead = {t: weight * 60 / (60 + terms.index(t)) for t, weight in weights.items()}
        opening = {t: weight * 12 / (12 + terms.index(t)) for t, weight in weights.items()}
        names = {
            t: name_counts[t] / (frequencies[t] + (0.1 if t.isdigit() or t.title() in words[1:] else 1.5))
            for t in weights
        }
        if not any(t.title() in words[1:] or t not in words for t in weights if not t.isdigit()):
            names |= {t: 0.7 / (1 + frequencies[t] / (2 + (count - 1) / 100)) for t in weights if not t.isdigit()}
        result.append(
            {
                t: (
                    weights[t] / math.hypot(*weights.values()),
                    lead[t] / math.hypot(*lead.values()),
                    names[t],
                    math.sqrt(30 / (30 + terms.index(t))),
                    frequencies[t],
                    opening[t] / math.hypot(*opening.values()),
                )
                for t in weights
            }
        )
    return result


def compute_reference_features(query, candidate, story_count):
    def apply_log_scale(value):
        return math.log1p(50 * min(value, 1)) / math.log(51)

    def sum_unshared_names(first, second):
        return sum((first[t][1] * first[t][2]) ** 2 for t in first.keys() - second.keys())

    def sum_unshared_numbers(first, second):
        return sum(first[t][1] ** 2 for t in first.keys() - second.keys() if t.isdigit())

    shared = query.keys() & candidate.keys()
    rarity = {t: query[t][3] * candidate[t][3] / (query[t][4] - 1) * story_count / (story_count + 59) for t in shared}
    return {
        "words": apply_log_scale(sum(query[t][0] * candidate[t][0] for t in shared)),
        "opening": apply_log_scale(sum(query[t][5] * candidate[t][5] for t in shared)),
        "breadth": apply_log_scale(sum(sorted(query[t][1] * candidate[t][1] for t in shared)[:-1])),
        "number conflict": -apply_log_scale(
            math.sqrt(sum_unshared_numbers(query, candidate) * sum_unshared_numbers(candidate, query))
        ),
        "names": apply_log_scale(sum(rarity[t] * query[t][2] for t in shared) / 5),
        "rare words": apply_log_scale(sum(rarity.values()) / (0.3 + sum(t[3] ** 2 / t[4] for t in candidate.values()))),
        "conflict": -math.sqrt(sum_unshared_names(query, candidate) * sum_unshared_names(candidate, query)),
    }


def get_evidence(run, story_index, earlier_index):
    return {
        contribution.label: contribution.amount
        for contribution in run.detector.match_story(Query(story_index), earlier_index).evidence
    }


@given(TEXTS)
def test_features_match_reference(token_lists):
    settings = Settings.from_values("fused", {"language": "english"})
    corpus = Corpus(Stories.from_texts([" ".join(words) for words in token_lists]))
    detector = settings.detector_type(settings.options, corpus, {}, Progress())
    candidates, values = detector.extract_features(0, len(token_lists))
    feature_values, terms = (
        dict(zip((feature.name for feature in detector.features), values, strict=True)),
        compute_reference_profiles(token_lists),
    )
    for story_index, row in enumerate(candidates):
        assert set(row) - {-1} == {
            candidate for candidate in range(story_index) if terms[story_index].keys() & terms[candidate].keys()
        }
        for column in np.flatnonzero(row >= 0):
            for name, value in compute_reference_features(terms[story_index], terms[row[column]], story_index).items():
                assert feature_values[name][story_index, column] == pytest.approx(value, abs=1e-4), name


def test_different_names_count_against_a_match(sample):
    report = "Police in {} said that {} was shot outside a bar on the high street, and that a man is held"
    first, second = report.format("Kelbrook", "Dana Whitlow"), report.format("Marsby", "Omar Quince")
    later = "Friends in Kelbrook mourn Dana Whitlow, who was shot"
    run = Run(
        Settings.from_values("fused"), Corpus(sample.stories.concatenate(Stories.from_texts([first, second, later])))
    )
    start = len(sample)
    run.score_remaining()
    near_duplicate, follow_up = get_evidence(run, start + 1, start), get_evidence(run, start + 2, start)
    assert near_duplicate["Names that differ"] < follow_up.get("Names that differ", 0) - 0.02
    assert follow_up["Names and numbers"] > near_duplicate.get("Names and numbers", 0) + 0.02


def test_fixed_recency_is_relative_to_history_times():
    texts = ["Storm shuts port", *(f"Filler{n}" for n in range(8)), "Storm shuts port", "Storm hits port again"]
    days = [f"2024-01-{day:02}" for day in (1, 3, 6, 9, 12, 15, 18, 21, 24, 30, 30)]
    run = run_detector(make_stream(texts, times=days), "fused", feature_set=1)
    assert get_evidence(run, 10, 0)["Recency"] < 0 < get_evidence(run, 10, 9)["Recency"]
    one_day, undated = (run_detector(make_stream(texts, times=t), "fused") for t in (days[:1] * 11, None))
    assert "Recency" not in get_evidence(undated, 10, 9)
    np.testing.assert_array_equal(one_day.scores.novelty, undated.scores.novelty)


def test_novelty_is_independent_of_index_distance():
    fillers, first, later = [f"Filler{n}" for n in range(30)], "Storm shuts port", "Storm hits port again"
    # Fillers share no term but change the idf, so the terms of `first` all have equal weights in both streams.
    far, near = (run_detector(make_stream(t), "fused") for t in ([first, *fillers, later], [*fillers, first, later]))
    assert far.scores.novelty[-1] == pytest.approx(near.scores.novelty[-1], abs=1e-6)


def test_fixed_recent_candidate_outranks_older_near_duplicates():
    texts = [*["Storm shuts port"] * 12, "Storm shuts port and airport as trees fall", "Storm shuts port, says mayor"]
    run = run_detector(make_stream(texts, times=["2020-01-01"] * 12 + ["2024-01-01"] * 2), "fused", feature_set=1)
    assert run.scores.neighbours[13, 0] == 12


def test_late_reprint_has_low_novelty_and_matches_original(sample):
    reprints = sample.stories[:60]
    late = replace(reprints, times=np.full(60, sample.stories.times[-1] + np.timedelta64(400, "D")))
    scores = Run(Settings.from_values("fused"), Corpus(sample.stories.concatenate(late))).score_remaining().scores[-60:]
    assert scores.novelty.max() < 0.001
    assert (scores.neighbours[:, 0] == np.arange(60)).mean() > 0.95


@pytest.mark.parametrize("options", [{}, {"vlen": 5}, {"tf": "raw", "idf": "static", "warm_up": 20}])
def test_contributions_sum_to_similarity_and_query_story_agrees(sample, options):
    run = run_detector(sample, "fused", **options)
    for earlier_index in range(0, 200, 3):
        match = run.detector.match_story(Query(200), earlier_index)
        contributions = {contribution.label: contribution.amount for contribution in match.evidence}
        assert match.similarity == 0 or 1e-9 < match.similarity <= 1
        assert sum(contributions.values()) == pytest.approx(match.similarity)
        assert sum(term.amount for term in match.terms) == pytest.approx(contributions["Words"])
    explanation = run.detector.explain_score(Query(200, sample.stories[200:201]))
    assert explanation.novelty == pytest.approx(run.scores.novelty[200], abs=1e-6)


def test_restored_run_uses_its_stored_weights(sample, monkeypatch):
    run = run_detector(sample, "fused")
    monkeypatch.setattr(
        FusionModel,
        "load_built_in",
        lambda _name, _version, features: FusionModel(features, np.ones(len(features)), 1, 0),
    )
    reopened = Run(run.settings, run.corpus, run.take_snapshot())
    assert reopened.detector.explain_score(Query(99)) == run.detector.explain_score(Query(99))


@pytest.mark.slow
def test_fused_costs_less_than_nn_on_public_streams():
    names = "gva", "allsides", "ecbplus", "groundnews", "googlenews"
    streams = [read_stream(get_shared_file(f"events/{name}.jsonl.gz")) for name in names]
    fused, baseline = (
        np.array([RunEvaluation(stream, run_detector(stream, name).scores).curve.minimum.cost for stream in streams])
        for name in ("fused", "nn")
    )
    assert fused.mean() / baseline.mean() <= 0.72
    assert (fused < baseline + 0.03).all()
