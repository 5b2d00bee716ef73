"""The scores that a detector returns."""

from dataclasses import dataclass

import numpy as np

from nedviewer.support.arrays import AppendOnlyArray, Floats, Ints, Mask

NEIGHBOUR_COUNT = 10
NO_SCORE = -1e9
"""The novelty of an empty story and of a warm-up story: far below any real score, so never an alarm."""


@dataclass(frozen=True, eq=False)
class Scores:
    """Arrays with one row for each story.

    `neighbours` (int32) and `similarities` (float32) have `NEIGHBOUR_COUNT` columns, nearest first, padded with -1 and
    0. `is_evaluated` is false for warm-up and training stories, which every cost excludes.
    """

    novelty: Floats
    neighbours: Ints
    similarities: Floats
    is_evaluated: Mask

    def __len__(self) -> int:
        return len(self.novelty)

    def __getitem__(self, rows: slice) -> Scores:
        return Scores(self.novelty[rows], self.neighbours[rows], self.similarities[rows], self.is_evaluated[rows])

    @property
    def is_empty(self) -> Mask:
        """A mask of the stories that have no terms."""
        return (self.novelty == NO_SCORE) & self.is_evaluated


class ScoreLog:
    """Accumulates batches of scores. `scores` is an immutable snapshot that any thread may read."""

    def __init__(self) -> None:
        self._columns = (
            AppendOnlyArray(np.float64),
            AppendOnlyArray(np.int32, NEIGHBOUR_COUNT),
            AppendOnlyArray(np.float32, NEIGHBOUR_COUNT),
            AppendOnlyArray(np.bool_),
        )
        self.scores = Scores(*(column.view for column in self._columns))

    def extend(self, batch: Scores) -> None:
        """Append the rows of `batch`."""
        parts = batch.novelty, batch.neighbours, batch.similarities, batch.is_evaluated
        for column, part in zip(self._columns, parts, strict=True):
            column.extend(part)
        self.scores = Scores(*(column.view for column in self._columns))
