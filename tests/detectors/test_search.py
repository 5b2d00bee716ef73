from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from nedviewer.detectors.search import exact
from nedviewer.detectors.search.exact import find_neighbours, find_recent_neighbours
from nedviewer.support.errors import Cancelled
from nedviewer.text.sparse_rows import SparseRows


def create_random_vectors(seed, story_count, signed=False):
    """Return unit vectors with frequent and rare terms, some empty rows and some duplicates."""
    random = np.random.default_rng(seed)
    vectors = random.random((story_count, 60)) * (random.random((story_count, 60)) < 0.7 / (1 + np.arange(60)))
    vectors *= random.choice([-1, 1], vectors.shape) if signed else 1
    vectors[random.random(story_count) < 0.1] = vectors[0]
    return (vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)).astype(np.float32)


def to_sparse_rows(vectors):
    matrix = sparse.csr_array(vectors)
    return SparseRows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data)


def assert_matches_brute_force(vectors, start, window, exponent_scale):
    history_starts = np.maximum(np.arange(start, len(vectors)) - window, 0)
    result = find_neighbours(to_sparse_rows(vectors), start, history_starts, 10, exponent_scale)
    for row, story_index in enumerate(range(start, len(vectors))):
        earlier = history_starts[row] + np.flatnonzero(vectors[history_starts[row] : story_index].any(axis=1))
        cosines = vectors[earlier].astype(np.float64) @ vectors[story_index]
        best = np.sort(cosines[cosines > 0])[::-1][:10]
        assert result.cosines[row] == pytest.approx(np.pad(best, (0, 10 - len(best))), abs=3e-7)
        neighbours = result.neighbours[row, result.neighbours[row] >= 0]
        assert vectors[neighbours] @ vectors[story_index] == pytest.approx(best[: len(neighbours)], abs=3e-7)
        if exponent_scale and len(earlier):
            weights = np.exp(exponent_scale * (cosines - cosines.max()))
            assert result.means[row] == pytest.approx(weights @ cosines / weights.sum(), abs=5e-6)


@given(st.integers(0, 1000), st.integers(1, 150), st.integers(1, 200), st.sampled_from([0, 0.01, 2, 100, 20_000]))
def test_search_matches_brute_force(seed, story_count, window, exponent_scale):
    assert_matches_brute_force(create_random_vectors(seed, story_count), seed % story_count, window, exponent_scale)


@pytest.mark.parametrize("reprint_count", [0, 150], ids=["complete log", "overflowed log"])
def test_recent_neighbours_equal_those_of_a_separate_search(reprint_count):
    vectors, story_indices = create_random_vectors(3, 500), np.arange(20, 500)
    vectors[300 : 300 + reprint_count] = vectors[0]
    rows, history_starts = to_sparse_rows(vectors), np.maximum(story_indices - 400, 0)
    recent_starts = np.random.default_rng(0).integers(history_starts, story_indices + 1)
    insertions = find_neighbours(rows, 20, history_starts, 10, logs_insertions=True).insertions
    assert (insertions[:, -1, 0] >= recent_starts).any() == bool(reprint_count)
    expected = find_neighbours(rows, 20, recent_starts, 5).neighbours
    np.testing.assert_array_equal(find_recent_neighbours(rows, 20, recent_starts, insertions), expected)


def test_weights_may_be_negative():
    assert_matches_brute_force(create_random_vectors(1, 200, signed=True), 0, 1000, 2)


def test_search_is_independent_of_batch_sizes(monkeypatch):
    rows, history_starts = to_sparse_rows(create_random_vectors(2, 700)), np.maximum(np.arange(700) - 600, 0)
    expected = find_neighbours(rows, 0, history_starts, 10, 30)
    monkeypatch.setattr(exact, "BATCH_SIZE", 37)
    monkeypatch.setattr(exact, "_HISTORY_BATCH_SIZE", 100)
    np.testing.assert_equal(asdict(find_neighbours(rows, 0, history_starts, 10, 30)), asdict(expected))


def test_ties_go_to_the_earlier_story():
    result = find_neighbours(to_sparse_rows(np.ones((15, 1), np.float32)), 14, np.array([0]), 10)
    assert result.neighbours.tolist() == [list(range(10))]


def test_search_is_cancellable():
    def raise_cancelled():
        raise Cancelled

    with pytest.raises(Cancelled):
        find_neighbours(
            to_sparse_rows(create_random_vectors(0, 20)),
            10,
            np.zeros(10, np.int64),
            10,
            raise_if_cancelled=raise_cancelled,
        )
