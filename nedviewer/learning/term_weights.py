"""The survey's six term weightings and feature selection, from χ², information gain and entropy.

The term-class table is sparse, so its size is independent of the number of classes.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from nedviewer.learning.matrices import SparseMatrix, compute_entry_rows, replace_values
from nedviewer.support.arrays import Floats, Ints

# A function of P(term and class), P(term) and P(class).
type Statistic = Callable[[Floats, Floats, Floats], Floats]

_ENTROPY_SMOOTHING = 0.1


def compute_chi_squared(p_joint: Floats, p_term: Floats, p_class: Floats) -> Floats:
    """Return Pearson's χ² divided by the story count, from the probabilities `p_joint`, `p_term` and `p_class`."""
    variance_product = p_term * (1 - p_term) * p_class * (1 - p_class)
    return (p_joint - p_term * p_class) ** 2 / np.where(variance_product > 0, variance_product, np.inf)


def compute_information_gain(p_joint: Floats, p_term: Floats, p_class: Floats) -> Floats:
    """Return the mutual information of term and class in bits, from `p_joint`, `p_term` and `p_class`."""
    cells = (p_joint, p_term - p_joint, p_class - p_joint, 1 - p_term - p_class + p_joint)
    margins = entr(p_term) + entr(1 - p_term) + entr(p_class) + entr(1 - p_class)
    return (margins - sum(entr(np.maximum(cell, 0)) for cell in cells)) / np.log(2)


_STATISTICS = {"chi2": compute_chi_squared, "ig": compute_information_gain}


class TermClassTable:
    """The document frequency of each term of `counts` in each class of `membership`."""

    def __init__(self, counts: SparseMatrix, membership: SparseMatrix) -> None:
        sizes = np.bincount(membership.indices, minlength=membership.shape[1])
        classes_by_size = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        present = replace_values(counts, np.ones(counts.nnz))
        self.story_count: int = counts.shape[0]
        self.document_frequency = np.bincount(counts.indices, minlength=counts.shape[1])
        self._class_priors = sizes[classes_by_size] / self.story_count
        self._table = (membership[:, classes_by_size].T.tocsr() @ present).T.tocsr()
        self._table.sort_indices()
        self._terms = compute_entry_rows(self._table)

    def score_terms(self, statistic: Statistic, combine: str) -> Floats:
        """Return each term's `statistic` over the classes. `combine` is "max", or "mean" weighted by class size."""
        term_probabilities = self.document_frequency / self.story_count
        cells = (term_probabilities[self._terms], self._class_priors[self._table.indices])
        present = statistic(self._table.data / self.story_count, *cells)
        if combine == "max":
            combined = self._compute_absent_max(statistic, term_probabilities)
            np.maximum.at(combined, self._terms, present)
        else:
            gains = cells[1] * (present - statistic(np.zeros(1), *cells))
            combined = self._compute_absent_sum(statistic, term_probabilities) + self._sum_by_term(gains)
            combined /= self._class_priors.sum()
        return np.maximum(combined, 0)

    def compute_entropy(self) -> Floats:
        """Return the entropy of each term's class distribution, smoothed so that it is always positive."""
        class_count = len(self._class_priors)
        totals = self._sum_by_term(self._table.data) + _ENTROPY_SMOOTHING * class_count
        present = self._sum_by_term(entr((self._table.data + _ENTROPY_SMOOTHING) / totals[self._terms]))
        return present + (class_count - np.diff(self._table.indptr)) * entr(_ENTROPY_SMOOTHING / totals)

    def _sum_by_term(self, values: Floats) -> Floats:
        return np.bincount(self._terms, values, len(self.document_frequency)).astype(np.float64, copy=False)

    def _compute_absent_max(self, statistic: Statistic, term_probabilities: Floats) -> Floats:
        # The maximum is at the largest class that lacks the term, which is the first gap in the term's row.
        positions = np.arange(self._table.nnz) - self._table.indptr[self._terms]
        first_gap = self._sum_by_term(self._table.indices == positions).astype(int)
        return statistic(np.zeros(1), term_probabilities, np.append(self._class_priors, 0)[first_gap])

    def _compute_absent_sum(self, statistic: Statistic, term_probabilities: Floats) -> Floats:
        unique_probabilities, inverse = np.unique(term_probabilities, return_inverse=True)
        priors, class_counts = np.unique(self._class_priors, return_counts=True)
        return (statistic(np.zeros(1), unique_probabilities[:, None], priors) @ (priors * class_counts))[inverse]


@dataclass(frozen=True, eq=False)
class TermWeights:
    """A term's weight is its `tf` ("raw", "log" or "binary") times its entry in `factors`."""

    tf: str
    factors: Floats

    def transform(self, counts: SparseMatrix) -> SparseMatrix:
        """Return the weighted rows for `counts`, of shape (story count, term count)."""
        values = counts.data.astype(np.float32)
        if self.tf == "log":
            values = 1 + np.log(values)
        elif self.tf == "binary":
            values = np.ones_like(values)
        weighted = replace_values(counts, values * self.factors[counts.indices]).copy()
        weighted.eliminate_zeros()
        return weighted

    def select_terms(self, terms: Ints) -> TermWeights:
        """Return these weights with a factor of 0 for every term whose index is not in `terms`."""
        factors = np.zeros_like(self.factors)
        factors[terms] = self.factors[terms]
        return TermWeights(self.tf, factors)


def compute_idf(table: TermClassTable) -> Floats:
    """Return the inverse document frequency of each term in `table`."""
    return np.log((table.story_count + 1) / np.maximum(table.document_frequency, 1))


def fit_weights(table: TermClassTable, weighting: str, tf: str, combine: str) -> TermWeights:
    """Fit `weighting` to `table`, with the `tf` mode and the `combine` rule. Terms unseen in training get factor 0."""
    factors: Floats
    match weighting:
        case "binary" | "tf":
            factors = np.ones(len(table.document_frequency))
        case "tfidf":
            factors = compute_idf(table)
        case "tfidf-ie":
            factors = compute_idf(table) / table.compute_entropy()
        case statistic:
            factors = table.score_terms(_STATISTICS[statistic], combine)
    factors[table.document_frequency == 0] = 0
    return TermWeights("binary" if weighting == "binary" else tf, factors.astype(np.float32))


def rank_terms(table: TermClassTable, statistic: str, combine: str) -> Ints:
    """Return the indices of the terms in `table` by descending `statistic`, combined across classes by `combine`."""
    training_terms = np.flatnonzero(table.document_frequency)
    return training_terms[
        np.argsort(-table.score_terms(_STATISTICS[statistic], combine)[training_terms], kind="stable")
    ]
