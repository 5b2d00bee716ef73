"""The stored kNN classifier that topic-conditioned detection uses."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from nedviewer.learning.classifiers import predict_by_vote
from nedviewer.learning.knn import KnnSearcher
from nedviewer.learning.matrices import SparseMatrix, normalize_rows
from nedviewer.learning.model_file import ModelFile
from nedviewer.learning.term_model import StoredTermWeights, decode_terms, encode_terms
from nedviewer.learning.term_weights import TermWeights
from nedviewer.support.arrays import Array, Ints
from nedviewer.support.progress import Progress
from nedviewer.text.counts import TermCounts

KIND = "topics"


class TopicClassifier:
    """Predicts one category per story, by cosine kNN over the training stories in `model`."""

    def __init__(self, model: ModelFile) -> None:
        self.names = decode_terms(model, "names")
        self._term_weights = StoredTermWeights(model)
        self._membership = _read_matrix(model, "members", len(self.names))
        training_rows = _read_matrix(model, "stories", len(self._term_weights.terms))
        if not 0 < training_rows.shape[0] == self._membership.shape[0]:
            raise model.create_corrupt_file_error(
                "stories", f"has {training_rows.shape[0]} rows; expected {self._membership.shape[0] or 'some'}"
            )
        self._searcher = KnnSearcher(training_rows)
        self._k = max(1, int(model.get_indices("k", training_rows.shape[0] + 1, 1)[0]))

    @staticmethod
    def to_arrays(
        terms: Sequence[str],
        weights: TermWeights,
        counts: SparseMatrix,
        membership: SparseMatrix,
        names: Sequence[str],
        k: int,
    ) -> dict[str, Array]:
        """Return the model arrays for `k`-NN over `counts` (story count, len(`terms`)) under `weights`.

        `membership` has shape (story count, len(`names`)).
        """
        arrays = StoredTermWeights.to_arrays(terms, weights) | {"names": encode_terms(names), "k": np.array([k])}
        for name, matrix in (("stories", normalize_rows(weights.transform(counts))), ("members", membership)):
            arrays[f"{name} offsets"] = matrix.indptr
            arrays[f"{name} columns"] = matrix.indices.astype(np.int32)
            arrays[name] = matrix.data
        return arrays

    def predict_categories(self, counts: TermCounts, start: int, stop: int) -> Ints:
        """Return an index into `names` for each story from `start` to `stop` in `counts`."""
        queries = normalize_rows(self._term_weights.compute_weighted_rows(counts, start, stop))
        return predict_by_vote(
            self._searcher.find_nearest(queries, self._k, Progress()), self._membership, None
        ).top_classes


def _read_matrix(model: ModelFile, name: str, column_count: int) -> SparseMatrix:
    values = model.get_array(name, None).astype(np.float32)
    offsets = model.get_indices(f"{name} offsets", len(values) + 1, None)
    columns = model.get_indices(f"{name} columns", column_count, len(values))
    if offsets[:1].tolist() != [0] or (np.diff(offsets) < 0).any():
        raise model.create_corrupt_file_error(f"{name} offsets", "must start at 0 and never decrease")
    return sparse.csr_array((values, columns, offsets), shape=(len(offsets) - 1, column_count))
