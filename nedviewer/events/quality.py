"""BCubed precision and recall of detected events against labels, and the errors that cost the most."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nedviewer.events.edits import NO_EDITS, EventEdits
from nedviewer.events.grouping import Grouping
from nedviewer.stream.labels import Labels
from nedviewer.support.arrays import Floats, Ints


class BCubed(NamedTuple):
    precision: float
    recall: float
    f1: float
    story_count: int
    """The number of stories that were measured."""


@dataclass(frozen=True, eq=False)
class GroupingError:
    """A detected event with several labels (a wrong merge), or a label in several detected events (a wrong split)."""

    loss: float
    """Its share of 1 − precision for a merge, or of 1 − recall for a split. The shares add up to that."""
    stories: Ints
    part_keys: Ints
    """For each of `stories`, its label for a merge and its detected event for a split."""
    part_count: int

    @cached_property
    def _sorted_keys(self) -> Ints:
        keys, sizes = np.unique(self.part_keys, return_counts=True)
        return keys[np.argsort(-sizes, kind="stable")]

    def get_part(self, rank: int) -> Ints:
        """Return the stories of the part with `rank` by size. Rank 0 is the largest."""
        return self.stories[self.part_keys == self._sorted_keys[rank]]


class GroupingQuality:
    """Compares `event_ids` (stories,) with `labels`, over the stories that have exactly one label."""

    def __init__(self, event_ids: Ints, labels: Labels) -> None:
        self._stories = np.flatnonzero(np.diff(labels.offsets)[: len(event_ids)] == 1)
        self._events = event_ids[self._stories].astype(np.int64)
        self._labels = labels.codes[labels.offsets[self._stories]]
        label_count = max(len(labels.names), 1)
        cells, self._cell_sizes = np.unique(self._events * label_count + self._labels, return_counts=True)
        self._cell_events = cells // label_count
        self._cell_labels = cells - self._cell_events * label_count
        self._merge_losses, self._split_losses = map(self._compute_losses, (self._cell_events, self._cell_labels))

    def compute_bcubed(self) -> BCubed | None:
        """Return the per-story averages and their harmonic mean, or None if no story has exactly one label."""
        if not len(self._stories):
            return None
        precision, recall = 1 - float(self._merge_losses.sum()), 1 - float(self._split_losses.sum())
        return BCubed(precision, recall, 2 * precision * recall / (precision + recall), len(self._stories))

    def find_wrong_merges(self, max_count: int = 20) -> list[GroupingError]:
        """Return up to `max_count` detected events that mix labels, the worst first."""
        return self._find_errors(self._merge_losses, self._cell_events, self._events, self._labels, max_count)

    def find_wrong_splits(self, max_count: int = 20) -> list[GroupingError]:
        """Return up to `max_count` labelled events that are divided between detected events, the worst first."""
        return self._find_errors(self._split_losses, self._cell_labels, self._labels, self._events, max_count)

    def _compute_losses(self, cell_groups: Ints) -> Floats:
        sizes, squares = (np.bincount(cell_groups, self._cell_sizes**power) for power in (1, 2))
        return (sizes - squares / np.maximum(sizes, 1)) / max(len(self._stories), 1)

    def _find_errors(
        self, losses: Floats, cell_groups: Ints, groups: Ints, keys: Ints, max_count: int
    ) -> list[GroupingError]:
        candidates, part_counts, errors = np.flatnonzero(losses > 0), np.bincount(cell_groups), []
        if len(candidates) > max_count > 0:
            candidates = candidates[losses[candidates] >= np.partition(losses[candidates], -max_count)[-max_count]]
        for group in candidates[np.argsort(-losses[candidates], kind="stable")[:max_count]]:
            rows, part_count = np.flatnonzero(groups == group), int(part_counts[group])
            errors.append(GroupingError(float(losses[group]), self._stories[rows], keys[rows], part_count))
        return errors


def compute_bcubed_curve(
    grouping: Grouping, labels: Labels, granularities: Iterable[float], edits: EventEdits = NO_EDITS
) -> list[BCubed]:
    """Return the BCubed of `grouping` with `edits` at each of `granularities`; empty with no usable `labels`."""
    partitions = (grouping.create_partition(granularity, edits) for granularity in granularities)
    results = (GroupingQuality(partition.event_ids, labels).compute_bcubed() for partition in partitions)
    return [result for result in results if result]
