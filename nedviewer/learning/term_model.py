"""Weighting models: term weights and a metric, stored by term text so that they apply to any stream."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from nedviewer.learning.matrices import SparseMatrix, compute_squared_norms, replace_values
from nedviewer.learning.metric import DimensionReduction
from nedviewer.learning.model_file import ModelFile
from nedviewer.learning.term_weights import TermClassTable, TermWeights, compute_idf
from nedviewer.stream.stream import Stories
from nedviewer.support.arrays import AppendOnlyArray, Array, Floats
from nedviewer.text.counts import TermCounts
from nedviewer.text.sparse_rows import SparseRows
from nedviewer.text.vectors import StoryVector, TermTable, TfidfVectors, TfidfWeighting

KIND = "weighting"
AXIS_WORD = "(learned metric)"
_METRIC_FRACTION = 0.5
_TF_MODES = ("raw", "log", "binary")


def encode_terms(strings: Sequence[str]) -> Array:
    """Return `strings` as a uint8 array of newline-terminated UTF-8."""
    return np.frombuffer("".join(string.replace("\n", " ") + "\n" for string in strings).encode(), np.uint8)


def decode_terms(model: ModelFile, name: str) -> list[str]:
    """Return the strings that `encode_terms` stored in the array `name` of `model`."""
    return model.get_array(name, None).tobytes().decode(errors="replace").split("\n")[:-1]


class StoredTermWeights:
    """The terms and term weights of `model`."""

    def __init__(self, model: ModelFile) -> None:
        self.terms = decode_terms(model, "terms")
        self._columns = {term: column for column, term in enumerate(self.terms)}
        factors = model.get_array("factors", len(self.terms)).astype(np.float32)
        self._weights = TermWeights(_TF_MODES[int(model.get_indices("tf", len(_TF_MODES), 1)[0])], factors)

    @staticmethod
    def to_arrays(terms: Sequence[str], weights: TermWeights) -> dict[str, Array]:
        """Return the model arrays for `terms` and their `weights`."""
        return {"terms": encode_terms(terms), "factors": weights.factors, "tf": np.array([_TF_MODES.index(weights.tf)])}

    def compute_weighted_rows(self, counts: TermCounts, start: int, stop: int) -> SparseMatrix:
        """Return stories `start` to `stop` of `counts`, weighted as in training, with a column for each of `terms`."""
        rows = counts.get_rows(stop)
        entries = slice(rows.offsets[start], None)
        term_ids, inverse = np.unique(rows.terms[entries], return_inverse=True)
        terms = counts.vocabulary.terms
        columns = np.array([self._columns.get(terms[term_id], -1) for term_id in term_ids.tolist()], int)[inverse]
        row_indices = np.repeat(np.arange(stop - start), np.diff(rows.offsets[start:]))
        is_known = columns >= 0
        cells = rows.values[entries][is_known], (row_indices[is_known], columns[is_known])
        return self._weights.transform(sparse.csr_array(cells, shape=(stop - start, len(self.terms))))


def serialize_weighting(terms: Sequence[str], table: TermClassTable, weights: TermWeights) -> dict[str, Array]:
    """Return the model arrays for `terms`, with multipliers equal to `weights` divided by the idf of `table`.

    Detectors apply the multipliers to their own idf. They are scaled to preserve the training stories' total squared
    tf-idf weight, so a term unseen in training, whose multiplier is 1, keeps its relative weight.
    """
    idf = compute_idf(table)
    learned_total, idf_total = (np.sum(table.document_frequency * factors**2) for factors in (weights.factors, idf))
    multipliers = weights.factors / idf * np.sqrt(idf_total / (learned_total or 1))
    return StoredTermWeights.to_arrays(terms, weights) | {"multipliers": multipliers.astype(np.float32)}


def serialize_metric(reduction: DimensionReduction, linear_map: Floats) -> dict[str, Array]:
    """Return the model arrays for `reduction` followed by `linear_map`."""
    # Detectors compare directions, so the normalisation between the reduction and the map cancels.
    axes, centre = reduction.axes @ linear_map, reduction.centre @ linear_map
    return {"metric terms": reduction.terms, "axes": axes, "centre": centre}


def create_model_vectors(model: ModelFile, counts: TermCounts, weights: TfidfWeighting) -> TfidfVectors:
    """Return the vectors of `counts` under `weights`, with the multipliers and any metric of `model`."""
    term_weights = StoredTermWeights(model)
    multipliers = model.get_array("multipliers", len(term_weights.terms))
    key = model.get_array("terms", None).tobytes(), multipliers.tobytes()
    table = TermTable(key, dict(zip(term_weights.terms, multipliers.tolist(), strict=True)), 1)
    weights = replace(weights, multipliers=table)
    if model.arrays.keys().isdisjoint(("metric terms", "axes", "centre")):
        return TfidfVectors.from_counts(counts, weights)
    terms = model.get_indices("metric terms", len(term_weights.terms), None)
    centre = model.get_array("centre", None)
    reduction = DimensionReduction(terms, model.get_array("axes", len(terms), len(centre)), centre)
    return MetricVectors(TfidfVectors.from_counts(counts, weights), term_weights, reduction)


class MetricVectors(TfidfVectors):
    """Vectors in which part of the norm of the metric's terms is moved to the story's direction under the metric.

    Other terms are unchanged. The inner product is therefore the cosine over those terms, plus a blend of the learned
    similarity and the cosine over the metric's terms. Detectors require non-negative weights, so each axis is split by
    sign, and two directions have the product Σ max(aᵢbᵢ, 0), from 0 if opposite to 1 if equal. The axes take the lowest
    ids, and term ids are offset by the axis count.
    """

    def __init__(
        self, base_vectors: TfidfVectors, term_weights: StoredTermWeights, reduction: DimensionReduction
    ) -> None:
        super().__init__(base_vectors.counts, base_vectors.weighting)
        self._base_vectors, self._term_weights, self._reduction = base_vectors, term_weights, reduction
        self._axis_count = 2 * len(reduction.centre)
        self._metric_terms = {term_weights.terms[column] for column in reduction.terms}
        self._is_metric_term = AppendOnlyArray(np.bool_)

    def get_vector(self, story_index: int) -> StoryVector:
        return self._convert_vector(
            self._base_vectors.get_vector(story_index),
            self._term_weights.compute_weighted_rows(self.counts, story_index, story_index + 1),
        )

    def build_query_vector(self, query_story: Stories, story_index: int) -> StoryVector:
        query_counts = self.counts.count_query(query_story, story_index)
        return self._convert_vector(
            self._base_vectors.build_query_vector(query_story, story_index),
            self._term_weights.compute_weighted_rows(query_counts, 0, 1),
        )

    def _weight_batch(self, start: int, stop: int) -> None:
        offsets, terms, values = self._base_vectors.get_rows(stop)
        width, entries = self.counts.get_vocabulary_size(stop), slice(offsets[start], None)
        new_terms = self.counts.vocabulary.terms[len(self._is_metric_term) : width]
        self._is_metric_term.extend([term in self._metric_terms for term in new_terms])
        parts = values[entries], terms[entries], offsets[start:] - offsets[start]
        base_rows = sparse.csr_array(parts, shape=(stop - start, width))
        weighted = self._term_weights.compute_weighted_rows(self.counts, start, stop)
        combined = self._combine_rows(base_rows, self._is_metric_term.view[base_rows.indices], weighted)
        self._rows.extend(SparseRows(combined.indptr, combined.indices, combined.data))

    def _convert_vector(self, vector: StoryVector, weighted: SparseMatrix) -> StoryVector:
        is_metric_term = np.array([stem in self._metric_terms for stem in vector.stems], bool)
        combined = self._combine_rows(sparse.csr_array(vector.weights[None]), is_metric_term, weighted)
        columns = combined.indices
        ids = np.concatenate([np.arange(self._axis_count), vector.terms + self._axis_count]).astype(np.int32)
        stems, words = [""] * self._axis_count + vector.stems, [AXIS_WORD] * self._axis_count + vector.words
        stems, words = [stems[k] for k in columns], [words[k] for k in columns]
        return StoryVector(ids[columns], combined.data, stems, words, vector.vocabulary_size + self._axis_count)

    def _combine_rows(self, base_rows: SparseMatrix, is_metric_term: Array, weighted: SparseMatrix) -> SparseMatrix:
        norms = np.sqrt(compute_squared_norms(replace_values(base_rows, base_rows.data * is_metric_term)))
        directions = self._reduction.transform(weighted) * norms[:, None] * _METRIC_FRACTION**0.5
        term_rows = replace_values(base_rows, base_rows.data * np.sqrt(1 - _METRIC_FRACTION * is_metric_term))
        combined = sparse.hstack(
            [*(sparse.csr_array(np.maximum(sign * directions, 0)) for sign in (1, -1)), term_rows], "csr", np.float32
        )
        combined.eliminate_zeros()
        return combined
