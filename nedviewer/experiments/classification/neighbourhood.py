"""A story's nearest training stories, before and after LMNN."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from nedviewer.experiments.classification.experiment import Experiment
from nedviewer.experiments.classification.training_set import FeatureSpace
from nedviewer.learning.lmnn import TARGET_COUNT
from nedviewer.learning.matrices import compute_squared_norms
from nedviewer.support.arrays import Floats, Ints

_VISIBLE_NEIGHBOUR_COUNT = 25


class NeighbourRelation(IntEnum):
    """A training story's relation to the query story. Impostors are of another class and inside the margin."""

    BEYOND_MARGIN = 0
    SAME_CLASS = 1
    IMPOSTOR = 2
    TARGET = 3


@dataclass(frozen=True, eq=False)
class NeighbourDistances:
    """Distances under one metric. The counts cover all training stories, and the arrays only the visible ones."""

    distances: Floats
    relations: Ints
    perimeter: float
    """The distance of the farthest target neighbour."""
    margin: float
    impostor_count: int
    inside_perimeter_count: int
    """The number of impostors that are nearer than `perimeter`."""


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """The target neighbours and the nearest stories under either metric, sorted by class."""

    story_indices: Ints
    before: NeighbourDistances
    after: NeighbourDistances


class NeighbourhoodAnalyzer:
    """Computes neighbourhoods in `space`. The first call projects the training stories of `experiment`."""

    def __init__(self, experiment: Experiment, space: FeatureSpace) -> None:
        assert space.projection, f"expected a space with a projection, not metric {space.metric!r}"
        self._split, self._training_set, self._weights = experiment.split, experiment.training_set, space.weights
        self._reduction, self._linear_map = space.projection

    @cached_property
    def _reduced_points(self) -> Floats:
        return self._reduction.transform(self._weights.transform(self._training_set.counts))

    @cached_property
    def _mapped_points(self) -> Floats:
        return self._reduced_points @ self._linear_map

    def compute_neighbourhood(self, story_index: int) -> Neighbourhood | None:
        """Return the neighbourhood of `story_index`, or None if no other training story shares a class with it."""
        train, labels = self._split.train_indices, self._split.labels
        others = np.flatnonzero(train != story_index)
        is_same_class = np.isin(train[others], labels.find_related_stories(story_index))
        if not is_same_class.any():
            return None
        point = self._reduction.transform(
            self._weights.transform(self._training_set.get_counts(np.array([story_index])))
        )
        before = compute_squared_norms(self._reduced_points - point)[others]
        after = compute_squared_norms(self._mapped_points - point @ self._linear_map)[others]
        targets = np.flatnonzero(is_same_class)[np.argsort(before[is_same_class], kind="stable")[:TARGET_COUNT]]
        visible = np.unique(
            np.concatenate(
                [targets, *(np.argsort(distances)[:_VISIBLE_NEIGHBOUR_COUNT] for distances in (before, after))]
            )
        )
        visible = visible[np.argsort(labels.codes[labels.offsets[train[others[visible]]]], kind="stable")]

        def compute_distances(squared_distances: Floats) -> NeighbourDistances:
            squared_perimeter = float(squared_distances[targets].max())
            is_impostor = ~is_same_class & (squared_distances < squared_perimeter + 1)
            relations = np.where(is_same_class, NeighbourRelation.SAME_CLASS, is_impostor * NeighbourRelation.IMPOSTOR)
            relations[targets] = NeighbourRelation.TARGET
            counts = int(is_impostor.sum()), int((~is_same_class & (squared_distances < squared_perimeter)).sum())
            return NeighbourDistances(
                np.sqrt(squared_distances[visible]),
                relations[visible],
                squared_perimeter**0.5,
                (squared_perimeter + 1) ** 0.5,
                *counts,
            )

        return Neighbourhood(train[others[visible]], compute_distances(before), compute_distances(after))
