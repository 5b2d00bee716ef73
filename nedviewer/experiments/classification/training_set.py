"""Fitting of all parameters, including idf, with access to the training stories only."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nedviewer.experiments.classification.options import ClassificationMethod, ExperimentOptions
from nedviewer.learning.matrices import Matrix, SparseMatrix, build_membership, normalize_rows
from nedviewer.learning.metric import DimensionReduction, fit_linear_map, fit_reduction
from nedviewer.learning.term_weights import TermClassTable, TermWeights, fit_weights, rank_terms
from nedviewer.stream.labels import Labels
from nedviewer.support.arrays import Floats, Ints
from nedviewer.support.errors import InputError
from nedviewer.support.progress import Progress, SubProgress
from nedviewer.text.counts import TermCounts


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    """A fitted transform from term counts to classifier input."""

    metric: str
    weights: TermWeights
    projection: tuple[DimensionReduction, Floats] | None

    def transform(self, counts: SparseMatrix) -> Matrix:
        """Return a feature row for each row of `counts`, of shape (story count, term count)."""
        weighted = self.weights.transform(counts)
        if self.projection:
            reduction, linear_map = self.projection
            return reduction.transform(weighted) @ linear_map
        return normalize_rows(weighted) if self.metric == "cosine" else weighted


class TrainingSet:
    """The stories at `story_indices`. Its matrices have a column only for each term that occurs in them."""

    def __init__(
        self,
        name: str,
        counts: TermCounts,
        labels: Labels,
        story_indices: Ints,
        options: ExperimentOptions,
        progress: Progress,
    ) -> None:
        self.options = options
        self._all_counts = counts.get_rows(len(labels), progress).to_csr(counts.get_vocabulary_size(len(labels)))
        self._term_ids = np.flatnonzero(np.bincount(self._all_counts[story_indices].indices))
        if not len(self._term_ids):
            raise InputError(f"{name}: the training stories have no words to learn from")
        self.terms = [counts.vocabulary.terms[term] for term in self._term_ids]
        self.words = [counts.vocabulary.words[term] for term in self._term_ids]
        self.counts = self.get_counts(story_indices)
        self.membership = build_membership(labels.take_stories(story_indices))
        self.table = TermClassTable(self.counts, self.membership)
        self._class_count = len(np.unique(self.membership.indices))
        mean_size = self.membership.nnz / self._class_count
        self.k: int = min(options.k or round(mean_size**0.5), len(story_indices))
        self._reductions: dict[str, DimensionReduction] = {}

    def get_counts(self, story_indices: Ints) -> SparseMatrix:
        """Return the term counts of `story_indices`, with shape (story count, training term count)."""
        return self._all_counts[story_indices][:, self._term_ids]

    def fit_term_weights(self, weighting: str, feature_count: int) -> TermWeights:
        """Return the fitted `weighting`, restricted to the top `feature_count` terms unless that is 0."""
        weights = fit_weights(self.table, weighting, self.options.tf, self.options.combine)
        return weights.select_terms(self._ranked_terms[:feature_count]) if feature_count else weights

    def fit_space(self, method: ClassificationMethod, feature_count: int, progress: Progress) -> FeatureSpace:
        """Fit the weighting and metric of `method` on `feature_count` terms (0 for all), reporting to `progress`."""
        weights = self.fit_term_weights(method.weighting, feature_count)
        if not method.has_projection:
            return FeatureSpace(method.metric, weights, None)
        weighted = weights.transform(self.counts)
        is_discriminant = method.metric == "lda" and self._class_count <= self.options.dimensions
        # Several metrics start from the same PCA, so it is cached for `options.features`.
        cache = self._reductions if feature_count == self.options.features and not is_discriminant else {}
        if method.weighting not in cache:
            cache[method.weighting] = fit_reduction(
                weighted,
                self.membership,
                self.options.dimensions,
                SubProgress(progress, 0, 0.25),
                discriminant=is_discriminant,
            )
        reduction = cache[method.weighting]
        linear_map = fit_linear_map(
            method.metric, reduction.transform(weighted), self.membership, SubProgress(progress, 0.25, 1)
        )
        return FeatureSpace(method.metric, weights, (reduction, linear_map))

    @cached_property
    def _ranked_terms(self) -> Ints:
        return rank_terms(self.table, self.options.select_by, self.options.combine)
