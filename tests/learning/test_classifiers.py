import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import f1_score
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from nedviewer.learning import knn
from nedviewer.learning.classifiers import (
    compute_f1,
    compute_separation,
    predict_by_vote,
    predict_one_vs_rest,
    score_linear_svm,
    score_naive_bayes,
)
from nedviewer.learning.knn import KnnResult, KnnSearcher
from nedviewer.learning.matrices import normalize_rows
from nedviewer.support.progress import Progress

RNG = np.random.default_rng(0)
CLASSES = RNG.choice(4, 200, p=[0.4, 0.3, 0.2, 0.1])
RAW = (RNG.random((200, 30)) * (RNG.random((200, 30)) < RNG.random((4, 30))[CLASSES])).astype("f")
MEMBERSHIP = sparse.csr_array(np.eye(4, dtype="f")[CLASSES])


@pytest.mark.parametrize("to_matrix", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("metric", "weights"), [("cosine", lambda d: 1 - d), ("euclidean", lambda d: 1 / (1 + d))])
def test_knn_agrees_with_scikit_learn(to_matrix, metric, weights, monkeypatch):
    monkeypatch.setattr(knn, "_BLOCK_SIZE", 1000)
    rows = to_matrix(normalize_rows(RAW) if metric == "cosine" else RAW)
    result = KnnSearcher(rows[:140], metric == "euclidean").find_nearest(rows[140:], 7, Progress())
    oracle = KNeighborsClassifier(7, weights=weights, metric=metric).fit(RAW[:140], CLASSES[:140])
    distances, neighbours = oracle.kneighbors(RAW[140:])
    assert (result.rows == neighbours).all()
    assert result.similarities == pytest.approx(weights(distances), abs=1e-5)
    assert (predict_by_vote(result, MEMBERSHIP[:140], None).top_classes == oracle.predict(RAW[140:])).all()


def test_vote_applies_threshold_and_defaults_to_largest_class():
    membership = sparse.csr_array(np.array([[1, 1, 0], [1, 0, 0], [0, 0, 1], [0, 0, 1], [0, 0, 1]], "f"))
    result = KnnResult(np.array([[0, 1, 2], [-1, -1, -1]]), np.array([[0.6, 0.3, 0.1], [0, 0, 0]]))
    assert predict_by_vote(result, membership, 0.5).classes.toarray().tolist() == [[1, 1, 0], [0, 0, 1]]
    assert predict_by_vote(result, membership, 0.95).classes.toarray().tolist() == [[1, 0, 0], [0, 0, 1]]


@pytest.mark.parametrize(
    ("classifier", "oracle"), [(score_linear_svm, LinearSVC()), (score_naive_bayes, MultinomialNB(alpha=0.1))]
)
def test_one_vs_rest_matches_multi_class_fit(classifier, oracle):
    rows = sparse.csr_array(normalize_rows(RAW))
    result = predict_one_vs_rest(classifier, rows[:140], MEMBERSHIP[:140], rows[140:], False, Progress())
    assert (result.top_classes == oracle.fit(rows[:140], CLASSES[:140]).predict(rows[140:])).all()


def test_f1_agrees_with_scikit_learn():
    truth, predicted = np.random.default_rng(1).random((2, 50, 6)) < 0.3
    result = compute_f1(sparse.csr_array(truth.astype("f")), sparse.csr_array(predicted.astype("f")))
    assert result == pytest.approx([f1_score(truth, predicted, average=average) for average in ("micro", "macro")])


@pytest.mark.parametrize("to_matrix", [np.asarray, sparse.csr_array])
def test_separation_matches_pairwise_mean(to_matrix):
    cosines = cosine_similarity(RAW)
    means = np.array([[cosines[a == CLASSES][:, b == CLASSES].mean() for a in range(4)] for b in range(4)])
    expected = means.diagonal().mean(), means[np.triu_indices(4, 1)].mean()
    assert compute_separation(to_matrix(RAW), MEMBERSHIP) == pytest.approx(expected, abs=1e-5)
