import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nedviewer.detectors.explanation import Query
from nedviewer.detectors.fused import embedding_search
from nedviewer.detectors.fused.embedding_search import CentredEmbeddings, find_nearest_embeddings
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings
from nedviewer.stream.stream import Stories
from nedviewer.support.errors import InputError
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus
from nedviewer.text.embeddings.model_files import resolve_model_files
from nedviewer.text.embeddings.run_model import ENGLISH_MODEL
from tests.embedding_models import create_tiny_model
from tests.support import make_stream, run_detector

PARAPHRASE = ["Port shut after blast", "Mayor resigns", "Explosion closes harbour", "Cyclist wins mountain stage"]


@pytest.fixture
def real_model():
    try:
        resolve_model_files(ENGLISH_MODEL, Progress())
    except InputError as error:
        pytest.skip(str(error))
    return ENGLISH_MODEL.name


@pytest.fixture
def model_directory(tmp_path):
    return create_tiny_model(tmp_path / "tiny")


@pytest.mark.parametrize("model", ["model_directory", pytest.param("real_model", marks=pytest.mark.slow)])
def test_paraphrase_is_matched_by_embedding(model, request):
    run = run_detector(make_stream(PARAPHRASE), "semantic", embeddings=request.getfixturevalue(model))
    assert run.scores.neighbours[2, 0] == 0
    assert run.scores.novelty[2] < min(run.scores.novelty[[1, 3]]) - 0.05
    match = run.detector.explain_score(Query(2)).matches[0]
    assert (match.story_index, match.terms, match.evidence[0].label) == (0, (), "Meaning")


@pytest.mark.slow
def test_real_model_is_independent_of_batch_size(real_model, sample, tmp_path, monkeypatch):
    novelties = []
    for batch_size in (1, 24):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / str(batch_size)))
        detector = Run(Settings.from_values("semantic"), Corpus(sample.stories[:24])).detector
        novelties.append(
            np.concatenate(
                [detector.score_batch(start, start + batch_size).novelty for start in range(0, 24, batch_size)]
            )
        )
    np.testing.assert_array_equal(*novelties)


def test_finished_run_explains_without_its_model(model_directory):
    run = run_detector(make_stream(PARAPHRASE), "semantic", embeddings=model_directory)
    shutil.rmtree(model_directory)
    reopened = Run(run.settings, run.corpus, run.take_snapshot())
    assert reopened.detector.explain_score(Query(2)) == run.detector.explain_score(Query(2))
    with pytest.raises(InputError, match="must be a directory"):
        reopened.detector.explain_score(Query(4, Stories.from_texts(["Harbour blast"])))


def test_resuming_with_changed_model_is_rejected(model_directory):
    run = run_detector(make_stream(PARAPHRASE[:2]), "semantic", embeddings=model_directory)
    create_tiny_model(model_directory, seed=1)
    with pytest.raises(InputError, match="has changed since this run began"):
        Run(run.settings, Corpus(Stories.from_texts(PARAPHRASE)), run.take_snapshot()).score_remaining()


@given(st.integers(1, 70), st.integers(1, 70), st.integers(0, 99))
def test_embedding_search_matches_brute_force(story_count, window, seed):
    embeddings = np.random.default_rng(seed).integers(-20, 100, (story_count, 24)).astype(np.int8)
    units = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
    expected = np.array(
        [unit - units[:story_index].sum(axis=0) / (story_index + 20) for story_index, unit in enumerate(units)]
    )
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    vectors, history_starts = (
        CentredEmbeddings(embeddings).get_range(0, story_count),
        np.maximum(np.arange(story_count) - window, 0),
    )
    history_starts[seed % story_count] = seed % story_count  # A wrong date in the future empties one window.
    neighbours, actual = find_nearest_embeddings(vectors, vectors, 0, history_starts, 3)
    for story_index in range(story_count):
        cosines = expected[:story_index] @ expected[story_index]
        best = np.sort(np.append(cosines[history_starts[story_index] :], np.zeros(3)))[::-1][:3]
        assert actual[story_index] == pytest.approx(best, abs=0.02)
        neighbour_mask = neighbours[story_index] >= 0
        assert cosines[neighbours[story_index, neighbour_mask]] == pytest.approx(
            actual[story_index, neighbour_mask], abs=0.02
        )


def test_centring_is_independent_of_batches_and_query_time(monkeypatch):
    monkeypatch.setattr(embedding_search, "_BLOCK_SIZE", 8)
    embeddings = np.random.default_rng(0).integers(-127, 127, (33, 12)).astype(np.int8)
    expected = CentredEmbeddings(embeddings).get_range(0, 33).vectors
    incremental = CentredEmbeddings(embeddings[:0])
    for story_index in range(33):
        embedding = embeddings[story_index : story_index + 1]
        np.testing.assert_array_equal(
            incremental.centre_query(embedding, story_index).vectors[0], expected[story_index]
        )
        incremental.extend(embedding)
    np.testing.assert_array_equal(incremental.get_range(0, 33).vectors, expected)
    for story_index in range(33):
        np.testing.assert_array_equal(
            incremental.centre_query(embeddings[[story_index]], story_index).vectors[0], expected[story_index]
        )
