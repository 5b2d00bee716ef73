"""The nn and kr detectors against reference implementations of their formulas."""

import json
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nedviewer.detectors.scores import NO_SCORE
from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.readers.read import read_stream
from nedviewer.support.errors import InputError
from tests.support import get_shared_file, make_stream, run_detector

WORDS = ["storm", "port", "fire", "vote", "bank", "ship", "flood", "strike", "mill", "court"]
texts_of_words = st.lists(st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join), min_size=3, max_size=25)


def compute_reference_vectors(texts, tf="raw", vlen=0, idf="adaptive", background=()):
    """Return dense tf-idf vectors of `texts`. The `background` texts initialise the document frequencies."""
    frequencies, document_count = Counter(word for text in background for word in set(text.split())), len(background)
    order = list(dict.fromkeys(" ".join(texts).split()))
    vectors = np.zeros((len(texts), len(order)))
    for vector, text in zip(vectors, texts, strict=True):
        counts = Counter(text.split())
        if idf == "adaptive":
            frequencies.update(counts.keys())
            document_count += 1
        for word, count in counts.items():
            idf_weight = math.log((document_count + 1) / max(frequencies[word], 1))
            vector[order.index(word)] = (count if tf == "raw" else 1 + math.log(count)) * idf_weight
        if vlen:
            vector[np.argsort(-vector, kind="stable")[vlen:]] = 0
        vector /= np.linalg.norm(vector) or 1
    return vectors


def compute_reference_novelty(vectors, window=0, gamma=None):
    for story_index, vector in enumerate(vectors):
        history = vectors[max(story_index - window, 0) if window else 0 : story_index]
        cosines = history[history.any(axis=1)] @ vector
        if not vector.any():
            yield NO_SCORE
        elif gamma and len(cosines):
            yield 1 - np.average(cosines, weights=np.exp(2 * gamma * (cosines - cosines.max())))
        else:
            yield 1 - cosines.max(initial=0)


def assert_scores(run, expected):
    np.testing.assert_allclose(run.scores.novelty, list(expected), rtol=0, atol=3e-6)


@given(texts_of_words, st.sampled_from(["raw", "log"]), st.integers(0, 4), st.integers(0, 6))
def test_nn_matches_reference(texts, tf, vlen, window):
    run = run_detector(make_stream(texts), "nn", tf=tf, vlen=vlen, window=window)
    assert_scores(run, compute_reference_novelty(compute_reference_vectors(texts, tf, vlen), window))


@given(texts_of_words, st.sampled_from([0.01, 1, 50, 5000]), st.integers(0, 6))
def test_kr_matches_reference(texts, gamma, window):
    run = run_detector(make_stream(texts), "kr", gamma=gamma, window=window)
    assert_scores(run, compute_reference_novelty(compute_reference_vectors(texts), window, gamma))


@given(texts_of_words)
def test_static_idf_uses_warm_up(texts):
    run = run_detector(make_stream(texts), "nn", idf="static", warm_up=2)
    expected = list(compute_reference_novelty(compute_reference_vectors(texts, idf="static", background=texts[:2])))
    assert_scores(run, [NO_SCORE, NO_SCORE, *expected[2:]])
    assert run.scores.is_evaluated.tolist() == [story_index >= 2 for story_index in range(len(texts))]


@pytest.mark.parametrize("idf", ["adaptive", "static"])
def test_background_file_sets_document_frequencies(tmp_path, idf):
    background, texts = (
        ["storm port", "storm fire", "storm mill"],
        ["storm port vote", "storm vote", "port bank storm"],
    )
    path = tmp_path / "background.jsonl"
    path.write_text("\n".join(json.dumps({"text": text}) for text in background))
    run = run_detector(make_stream(texts), "nn", idf=idf, background=path)
    assert_scores(run, compute_reference_novelty(compute_reference_vectors(texts, idf=idf, background=background)))


def test_time_window_excludes_older_stories():
    times = ["2024-03-01T00", "2024-03-02T00", "2024-03-03T01"]
    run = run_detector(make_stream(["storm port"] * 3, times=times), "nn", window="1d")
    assert run.scores.neighbours[:, 0].tolist() == [-1, 0, -1]


def test_warm_up_longer_than_stream_is_rejected():
    with pytest.raises(InputError, match="longer than the stream's 1 stor"):
        run_detector(make_stream(["storm"]), "nn", idf="static", warm_up=5)


@pytest.mark.slow
def test_nn_cost_matches_independent_prototype():
    stream = read_stream(get_shared_file("events/ecbplus.jsonl.gz"))
    cost = RunEvaluation(stream, run_detector(stream, "nn").scores).curve.minimum.cost
    assert cost == pytest.approx(0.335, abs=0.04)
