"""Similarity-weighted kNN, the linear SVM and naive Bayes baselines, and classification metrics."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from nedviewer.learning.knn import KnnResult
from nedviewer.learning.matrices import (
    Matrix,
    SparseMatrix,
    compute_class_means,
    compute_entry_rows,
    compute_squared_norms,
    normalize_rows,
    replace_values,
)
from nedviewer.support.arrays import Floats, Ints, Mask
from nedviewer.support.progress import Progress

_NB_SMOOTHING = 0.1  # For rows of unit length, whose weights are about a tenth of a count.

# Maps (training rows, class mask, test rows) to each test row's score and a mask of the positive predictions.
type BinaryClassifier = Callable[[Matrix, Mask, Matrix], tuple[Floats, Mask]]


class Prediction(NamedTuple):
    """Each story's top class, and all of its predicted classes as a membership matrix."""

    top_classes: Ints
    classes: SparseMatrix


def predict_by_vote(neighbours: KnnResult, membership: SparseMatrix, threshold: float | None) -> Prediction:
    """Score each class by the summed similarity of its members among `neighbours`, and return the prediction.

    `membership` has shape (training story count, class count). With a `threshold`, a story also gets each class that
    has that fraction of the total similarity. A story with no neighbour gets the largest class.
    """
    is_neighbour = neighbours.rows >= 0
    votes = sparse.csr_array(
        (
            neighbours.similarities[is_neighbour].astype(np.float64),
            (np.nonzero(is_neighbour)[0], neighbours.rows[is_neighbour]),
        ),
        shape=(len(is_neighbour), membership.shape[0]),
    )
    scores = (votes @ membership).sorted_indices()
    top_classes = np.where(is_neighbour[:, 0], scores.argmax(axis=1), membership.sum(axis=0).argmax())
    if threshold is None:
        return _create_prediction(top_classes, sparse.csr_array(scores.shape))
    return _create_prediction(
        top_classes, replace_values(scores, scores.data >= threshold * votes.sum(axis=1)[compute_entry_rows(scores)])
    )


def predict_one_vs_rest(
    classifier: BinaryClassifier,
    train: Matrix,
    membership: SparseMatrix,
    test: Matrix,
    is_multi_label: bool,
    progress: Progress,
) -> Prediction:
    """Fit `classifier` on the rows of `train` for each class of `membership`, and predict the rows of `test`.

    One class is fitted at a time, to bound memory and let `progress` cancel. If `is_multi_label`, every positive class
    is predicted.
    """
    top_classes, top_scores = np.zeros(test.shape[0], int), np.full(test.shape[0], -np.inf)
    accepted = sparse.lil_array((membership.shape[1], test.shape[0]))
    by_class = membership.T.tocsr()
    train, test = _to_sklearn_dtypes(train), _to_sklearn_dtypes(test)
    for code in np.unique(membership.indices):
        progress.report(code / membership.shape[1])
        class_mask = by_class[[code]].toarray()[0] > 0
        if class_mask.all():
            accepted[code, :] = 1
            continue
        scores, is_positive = classifier(train, class_mask, test)
        top_classes[scores > top_scores] = code
        top_scores = np.maximum(top_scores, scores)
        if is_multi_label:
            accepted[code, np.flatnonzero(is_positive)] = 1
    return _create_prediction(top_classes, accepted.T.tocsr())


def score_linear_svm(train: Matrix, class_mask: Mask, test: Matrix) -> tuple[Floats, Mask]:
    """Fit a linear SVM to `class_mask` over the rows of `train`. Return the margins and positives of `test`."""
    from sklearn.svm import LinearSVC

    margins = LinearSVC(random_state=0).fit(train, class_mask).decision_function(test)
    return margins, margins > 0


def score_naive_bayes(train: Matrix, class_mask: Mask, test: Matrix) -> tuple[Floats, Mask]:
    """Fit naive Bayes to `class_mask` over the rows of `train`. Return the log joints and positives of `test`."""
    from sklearn.naive_bayes import MultinomialNB

    negative, positive = MultinomialNB(alpha=_NB_SMOOTHING).fit(train, class_mask).predict_joint_log_proba(test).T
    return positive, positive > negative


def _to_sklearn_dtypes(rows: Matrix) -> Matrix:
    if not sparse.issparse(rows):
        return rows.astype(np.float64)
    parts = rows.data.astype(np.float64), rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    return sparse.csr_array(parts, shape=rows.shape)


def _create_prediction(top_classes: Ints, extra_classes: SparseMatrix) -> Prediction:
    top_membership = sparse.csr_array(
        (np.ones(len(top_classes)), top_classes, np.arange(len(top_classes) + 1)), shape=extra_classes.shape
    )
    return Prediction(top_classes, ((top_membership + extra_classes) > 0).astype(np.float32).sorted_indices())


class F1Scores(NamedTuple):
    """Micro- and macro-averaged F1."""

    micro: float
    macro: float


class ClassSeparation(NamedTuple):
    """The mean cosine within a class and between classes."""

    intra: float
    inter: float


def compute_f1(truth: SparseMatrix, predicted: SparseMatrix) -> F1Scores:
    """Return F1 for the membership matrices `truth` and `predicted`. Macro-F1 ignores classes that are in neither."""
    # Importing sklearn.metrics for this would take longer than a small experiment.
    true_positives = (truth * predicted).sum(axis=0, dtype=np.float64)
    totals = (truth + predicted).sum(axis=0, dtype=np.float64)
    return F1Scores(
        float(2 * true_positives.sum() / totals.sum()),
        float(np.mean(2 * true_positives[totals > 0] / totals[totals > 0])),
    )


def compute_separation(rows: Matrix, membership: SparseMatrix) -> ClassSeparation:
    """Return the mean cosine of `rows` within and between the classes of `membership`, averaged over classes.

    A mean of cosines is the inner product of mean unit rows, so no pairs are enumerated. A negative inter-class value,
    which centred spaces can give, is clipped to 0.
    """
    means = compute_class_means(normalize_rows(rows), membership)
    class_count = len(np.unique(membership.indices))
    within = compute_squared_norms(means).sum(dtype=np.float64)
    between = np.square(means.sum(axis=0), dtype=np.float64).sum() - within
    inter = between / (class_count * (class_count - 1)) if class_count > 1 else 0
    return ClassSeparation(float(min(within / class_count, 1)), float(np.clip(inter, 0, 1)))
