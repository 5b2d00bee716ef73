import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats import chi2_contingency, entropy
from sklearn.metrics import mutual_info_score

from nedviewer.learning.term_weights import (
    TermClassTable,
    compute_chi_squared,
    compute_information_gain,
    fit_weights,
    rank_terms,
)

COUNTS = np.array([[3, 1, 0, 0], [1, 1, 0, 0], [0, 1, 2, 0], [0, 1, 0, 0]])
CLASSES = np.array([[1, 0], [1, 0], [0, 1], [0, 1]])


def create_table(counts, classes):
    return TermClassTable(sparse.csr_array(counts), sparse.csr_array(classes.astype(np.float32)))


def compute_reference_chi_squared(term_mask, class_mask):
    cells = np.bincount(2 * term_mask + class_mask, minlength=4).reshape(2, 2)
    if 0 in (*cells.sum(0), *cells.sum(1)):
        return 0
    return chi2_contingency(cells, correction=False).statistic / len(term_mask)


def compute_reference_information_gain(term_mask, class_mask):
    return mutual_info_score(term_mask, class_mask) / np.log(2)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 10**6))
def test_scores_agree_with_scipy_and_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    counts = rng.poisson([0, 0.2, 0.5, 1, 9], (14, 5))
    classes = rng.random((14, 4)) < [0.2, 0.7, 0, 0.4]
    classes[~classes.any(axis=1), 0] = True
    used = classes[:, classes.any(axis=0)]
    table = create_table(counts, classes)
    for statistic, oracle in (
        (compute_chi_squared, compute_reference_chi_squared),
        (compute_information_gain, compute_reference_information_gain),
    ):
        expected = np.array([[oracle(term > 0, class_mask) for class_mask in used.T] for term in counts.T])
        assert table.score_terms(statistic, "max") == pytest.approx(expected.max(axis=1), abs=1e-9)
        mean = np.average(expected, axis=1, weights=used.sum(axis=0))
        assert table.score_terms(statistic, "mean") == pytest.approx(mean, abs=1e-9)
    assert table.compute_entropy() == pytest.approx(entropy((counts > 0).T @ used.astype(int) + 0.1, axis=1))


@pytest.mark.parametrize(
    ("weighting", "tf", "expected"),
    [
        ("binary", "raw", [1, 1, 0]),
        ("tf", "raw", [3, 1, 0]),
        ("tf", "log", [1 + np.log(3), 1, 0]),
        ("tfidf", "raw", [3 * np.log(5 / 2), np.log(5 / 4), 0]),
        ("chi2", "raw", [3, 0, 0]),
        ("ig", "raw", [3, 0, 0]),
        ("tfidf-ie", "raw", [3 * np.log(5 / 2) / entropy([2.1, 0.1]), np.log(5 / 4) / np.log(2), 0]),
    ],
)
def test_weights_of_discriminative_common_and_unseen_terms(weighting, tf, expected):
    weights = fit_weights(create_table(COUNTS, CLASSES), weighting, tf, "max")
    story = weights.transform(sparse.csr_array([[3, 1, 0, 7]])).toarray()[0]
    assert story[[0, 1, 3]] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("statistic", ["chi2", "ig"])
def test_selection_keeps_most_discriminative_terms(statistic):
    table = create_table(COUNTS, CLASSES)
    ranked = rank_terms(table, statistic, "max")
    assert ranked.tolist() == [0, 2, 1]
    assert fit_weights(table, "tf", "raw", "max").select_terms(ranked[:2]).factors.tolist() == [1, 0, 1, 0]
