"""The confusion matrix of a classification result, and the votes behind each prediction."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from nedviewer.experiments.classification.experiment import ClassificationResult, Experiment
from nedviewer.learning.matrices import compute_entry_rows
from nedviewer.support.arrays import Ints

MAX_CLASS_COUNT = 24


class ConfusionMatrix:
    """Rows are true classes and columns are predicted classes. A cell's index is `row * size + column`.

    Each true label counts once: on the diagonal if it was predicted, and otherwise under the story's top class. Above
    `MAX_CLASS_COUNT` classes, those with the fewest errors are merged into the last row and column.
    """

    def __init__(self, experiment: Experiment, result: ClassificationResult) -> None:
        names, truth = experiment.split.labels.names, experiment.truth
        rows, true = compute_entry_rows(truth), truth.indices
        self._is_correct = result.prediction.classes[rows, true] > 0
        predicted = np.where(self._is_correct, true, result.prediction.top_classes[rows])
        visible_codes = np.arange(len(names))
        if len(names) > MAX_CLASS_COUNT:
            error_counts = np.bincount(
                np.append(true[~self._is_correct], predicted[~self._is_correct]), minlength=len(names)
            )
            visible_codes = np.sort(np.argsort(-error_counts, kind="stable")[: MAX_CLASS_COUNT - 1])
        positions = np.full(len(names), len(visible_codes))
        positions[visible_codes] = np.arange(len(visible_codes))
        self.hidden_class_count = len(names) - len(visible_codes)
        self.names = [names[code] for code in visible_codes] + [f"{self.hidden_class_count:,} others"] * bool(
            self.hidden_class_count
        )
        self.size = len(self.names)
        self._story_indices = experiment.split.test_indices[rows]
        self._cells = positions[true] * self.size + positions[predicted]
        self.counts = np.bincount(self._cells, minlength=self.size**2).reshape(self.size, self.size)

    def get_story_indices(self, cell: int | None) -> Ints:
        """Return the indices of the stories in `cell`, or of all misclassified stories if it is None."""
        return np.unique(self._story_indices[~self._is_correct if cell is None else self._cells == cell])

    def list_cells(self) -> list[int]:
        """Return the non-empty cells: the errors by descending count, and then the diagonal."""
        counts, on_diagonal = self.counts.ravel(), np.eye(self.size).ravel()
        return [cell for cell in np.lexsort((-counts, on_diagonal)).tolist() if counts[cell]]

    def describe_cell(self, cell: int | None) -> str:
        """Return the caption for `cell`, or for all errors if it is None."""
        if cell is None:
            return "all errors"
        true, predicted = divmod(cell, self.size)
        if true != predicted:
            return f"{self.names[true]}, taken for {self.names[predicted]}"
        if self.hidden_class_count and true == self.size - 1:
            return f"within the {self.names[true]}, right or wrong"
        return f"{self.names[true]}, classed rightly"


@dataclass(frozen=True)
class StoryPrediction:
    """The prediction for one test story. Only kNN has voters."""

    predicted: tuple[str, ...]
    voters: dict[int, float]
    """The similarity of each voting story, by story index, nearest first."""
    vote_fractions: dict[str, float]
    """Each class's fraction of the total similarity, descending."""


def explain_prediction(experiment: Experiment, result: ClassificationResult, story_index: int) -> StoryPrediction:
    """Return the prediction in `result` for `story_index`, which must be a test story of `experiment`."""
    split = experiment.split
    row = int(np.searchsorted(split.test_indices, story_index))
    classes = result.prediction.classes
    predicted = tuple(split.labels.names[code] for code in classes.indices[slice(*classes.indptr[row : row + 2])])
    voters: dict[int, float] = {}
    if result.voters:
        pairs = zip(result.voters.rows[row], result.voters.similarities[row].tolist(), strict=True)
        voters = {int(split.train_indices[voter]): similarity for voter, similarity in pairs if voter >= 0}
    vote_fractions: defaultdict[str, float] = defaultdict(float)
    total = sum(voters.values())
    for voter, similarity in voters.items():
        for name in split.labels[voter]:
            vote_fractions[name] += similarity / total
    return StoryPrediction(predicted, voters, dict(sorted(vote_fractions.items(), key=lambda item: -item[1])))
