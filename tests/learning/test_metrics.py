import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import subspace_angles
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier

from nedviewer.learning import metric
from nedviewer.learning.lmnn import compute_loss_and_gradient, find_nearest_by_class, fit_lmnn
from nedviewer.learning.projections import fit_discriminant_axes, fit_lda, fit_principal_axes, fit_rca
from nedviewer.support.errors import Cancelled
from nedviewer.support.progress import Progress


def generate_noisy_classes(story_count, dimension_count=6):
    """Generate three classes that differ in two low-variance dimensions. The others are high-variance noise."""
    rng = np.random.default_rng(0)
    classes = np.arange(story_count) % 3
    points = rng.normal(size=(story_count, dimension_count)) * [0.1, 0.1, *[1] * (dimension_count - 2)]
    points[:, :2] += np.array([[0, 0], [0.6, 0], [0, 0.6]])[classes]
    return points.astype("f"), classes, sparse.csr_array(np.eye(3, dtype="f")[classes])


def test_pca_agrees_with_scikit_learn():
    rows = (np.random.default_rng(0).poisson(1, (120, 60)) * 0.9 ** np.arange(60)).astype("f")
    mean, axes = fit_principal_axes(sparse.csr_array(rows), 5, Progress())
    oracle = PCA(5).fit(rows)
    assert mean == pytest.approx(oracle.mean_, abs=1e-5)
    assert np.abs(oracle.components_ @ axes) == pytest.approx(np.eye(5), abs=1e-2)


def test_rca_whitens_each_class_and_lda_finds_fishers_directions():
    points, classes, membership = generate_noisy_classes(30_000)
    assert np.cov((points @ fit_rca(points, membership))[classes == 0].T) == pytest.approx(np.eye(6), abs=0.06)
    oracle = LinearDiscriminantAnalysis().fit(points, classes).scalings_
    assert subspace_angles(fit_lda(points, membership), oracle).max() < 0.01


def test_discriminant_axes_are_ridge_regressions_and_span_regularised_lda():
    points, classes, membership = generate_noisy_classes(60, dimension_count=12)
    _, axes = fit_discriminant_axes(sparse.csr_array(points), membership, Progress())
    assert axes == pytest.approx(Ridge(1.0).fit(points, membership.toarray()).coef_.T, abs=1e-3)
    means = np.array([points[classes == code].mean(axis=0) for code in range(3)])
    within = points - means[classes]
    fisher = np.linalg.solve(within.T @ within + np.eye(12), (means[1:] - means[0]).T)
    assert subspace_angles(axes[:, :2], fisher).max() < 0.01


def test_lmnn_loss_and_gradient_match_reference():
    points, classes, _ = generate_noisy_classes(20)
    classes[:2] = 3  # Too small a class to fill its target neighbours.
    membership = sparse.csr_array(np.eye(4, dtype="f")[classes])
    targets = find_nearest_by_class(points, membership, 3, Progress(), same_class=True)
    candidates = find_nearest_by_class(points, membership, 20, Progress(), same_class=False)
    before = cdist(points, points)

    def compute_reference_loss(flat):
        mapped = points @ flat.reshape(6, 6)
        d, loss = cdist(mapped, mapped, "sqeuclidean"), 0
        for i in range(20):
            impostors = np.sort(d[i, classes != classes[i]])[:3]
            for j in [j for j in np.argsort(before[i]) if j != i and classes[j] == classes[i]][:3]:
                loss += 0.5 * d[i, j] + 0.5 * np.maximum(1 + d[i, j] - impostors, 0).sum()
        return loss

    linear_map = np.random.default_rng(1).normal(size=(6, 6)).astype("f") / 3
    loss, gradient = compute_loss_and_gradient(linear_map, points, targets, candidates)
    flat = linear_map.ravel().astype(float)
    assert loss == pytest.approx(compute_reference_loss(flat), rel=1e-5)
    assert gradient.ravel() == pytest.approx(approx_fprime(flat, compute_reference_loss), rel=1e-3, abs=1e-2)


def test_lmnn_learns_to_ignore_noise():
    points, classes, membership = generate_noisy_classes(400, 12)
    mapped = points @ fit_lmnn(points[:300], membership[:300], Progress())
    before, after = (
        KNeighborsClassifier(3).fit(rows[:300], classes[:300]).score(rows[300:], classes[300:])
        for rows in (points, mapped)
    )
    assert before < 0.6 < 0.95 < after


def test_lmnn_reports_progress_and_can_be_cancelled():
    points, _, membership = generate_noisy_classes(200)
    fractions = []

    def record_progress(fraction):
        fractions.append(fraction)
        if len(fractions) == 3:
            progress.cancel()

    progress = Progress(record_progress)
    with pytest.raises(Cancelled):
        fit_lmnn(points, membership, progress)
    assert len(fractions) == 3
    assert 0 < fractions[0] < fractions[1] < fractions[2] < 1


@pytest.mark.slow
def test_impostor_search_memory_is_subquadratic():
    points, _, membership = generate_noisy_classes(9000)
    find_nearest_by_class(points[:9], membership[:9], 3, Progress(), same_class=False)
    tracemalloc.start()
    find_nearest_by_class(points, membership, 50, Progress(), same_class=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 9000**2 * 4 / 3


def test_sample_stories_keeps_small_classes_intact(monkeypatch):
    monkeypatch.setattr(metric, "MAX_STORIES", 80)
    classes = np.arange(400) % 200
    story_indices = metric.sample_stories(sparse.csr_array(np.eye(200, dtype="f")[classes]))
    assert np.unique(classes[story_indices], return_counts=True)[1].tolist() == [2] * 40
