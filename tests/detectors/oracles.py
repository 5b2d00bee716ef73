"""Brute-force reference implementations of balls and clusters."""

import numpy as np
from hypothesis import strategies as st
from sklearn.svm import OneClassSVM

WORDS = [f"w{letter}x" for letter in "abcdefghijkl"]
degenerate_texts = st.lists(st.lists(st.sampled_from(WORDS), max_size=5).map(" ".join), min_size=1, max_size=40)
"""The vocabulary is so small that duplicates, empty stories and singular kernels are common."""


def compute_cosine_matrix(run):
    rows = run.detector.vectors.get_rows(len(run.scores))
    vectors = rows.to_csr(rows.terms.max(initial=0) + 1).astype(float)
    return (vectors @ vectors.T).toarray()


def compute_kernel_matrix(run):
    """Return the kernel matrix of `run`. The RBF kernel is the Gaussian, shifted and scaled to [0, 1]."""
    cosines, options = compute_cosine_matrix(run), run.settings.options
    if options.kernel == "linear":
        return cosines
    minimum = np.exp(-2 * options.gamma)
    return (np.exp(-options.gamma * (2 - 2 * cosines)) - minimum) / (1 - minimum)


def get_history_indices(kernel, story_index, window=0):
    earlier = np.arange(max(story_index - window, 0) if window else 0, story_index)
    return earlier[kernel.diagonal()[earlier] > 0.5]


def solve_with_libsvm(kernel, members, story_index, nu=0.0):
    """Return the novelty of `story_index` against the ball of `members`, and ρ."""
    member_count = len(members)
    if member_count == 1:
        return 1 - kernel[story_index, members[0]], 1.0
    nu = max(nu, 1 / member_count)
    model = OneClassSVM(kernel="precomputed", nu=nu, tol=1e-7).fit(kernel[np.ix_(members, members)])
    support = model.score_samples(kernel[np.ix_([story_index], members)])[0]
    return 1 - support / model.offset_[0], model.offset_[0] / (nu * member_count)


def compute_reference_clusters(cosines, days, join, fade, window=0):
    """Return each story's novelty and cluster id."""
    novelty, cluster_ids = np.ones(len(cosines)), np.arange(len(cosines))
    for story_index in range(len(cosines)):
        earlier, best, closest = get_history_indices(cosines, story_index, window), 0.0, story_index
        for cluster_id in dict.fromkeys(cluster_ids[earlier]):
            members = earlier[cluster_ids[earlier] == cluster_id]
            cosine = cosines[story_index, members].sum() / np.sqrt(cosines[np.ix_(members, members)].sum())
            cosine *= 1 - (days[story_index] - days[members[-1]]) / fade
            if cosine > best:
                best, closest = cosine, cluster_id
        novelty[story_index], cluster_ids[story_index] = 1 - best, closest if best >= join else story_index
    return novelty, cluster_ids
