"""The event or category labels of a stream's stories."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nedviewer.support.arrays import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class Labels:
    """Labels in CSR layout: story i has the distinct `codes[offsets[i]:offsets[i + 1]]`.

    A code indexes `names`. After relabelling or `take_stories`, a name may have no story.
    """

    names: tuple[str, ...]
    offsets: Ints
    codes: Ints
    sample_weights: Floats | None = None
    """If the labels are a sample, how many stories each story represents: 0 outside it, and NaN if unconfirmed."""

    @classmethod
    def from_lists(cls, lists: Iterable[Sequence[str]]) -> Labels:
        """Build labels from `lists`, which holds each story's label names."""
        code_by_name: dict[str, int] = {}
        codes: list[int] = []
        offsets = [0]
        for names in lists:
            codes.extend(code_by_name.setdefault(name, len(code_by_name)) for name in dict.fromkeys(names))
            offsets.append(len(codes))
        return cls(tuple(code_by_name), np.array(offsets, np.int64), np.array(codes, np.int64))

    @classmethod
    def create_empty(cls, story_count: int) -> Labels:
        """Return the labels of `story_count` unlabelled stories."""
        return cls((), np.zeros(story_count + 1, np.int64), np.zeros(0, np.int64))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, story_index: int) -> tuple[str, ...]:
        return tuple(self.names[code] for code in self.get_codes(story_index))

    def get_codes(self, story_index: int) -> Ints:
        """Return the label codes of `story_index`."""
        return self.codes[self.offsets[story_index] : self.offsets[story_index + 1]]

    @cached_property
    def story_indices(self) -> Ints:
        """The story that each entry of `codes` belongs to."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    @cached_property
    def is_labelled(self) -> Mask:
        return np.diff(self.offsets) > 0

    def find_related_stories(self, story_index: int) -> Ints:
        """Return the stories that share a label with `story_index`, itself included, in ascending order."""
        return np.unique(self.story_indices[np.isin(self.codes, self.get_codes(story_index))])

    def take_stories(self, story_indices: Ints) -> Labels:
        """Return the labels of `story_indices`, in that order."""
        counts = np.diff(self.offsets)[story_indices]
        offsets = np.concatenate([[0], np.cumsum(counts)])
        entries = np.repeat(self.offsets[story_indices] - offsets[:-1], counts) + np.arange(offsets[-1])
        return Labels(self.names, offsets, self.codes[entries])

    def drop_unused_names(self) -> Labels:
        """Return the same labels without the names that no story has."""
        used_codes, codes = np.unique(self.codes, return_inverse=True)
        return Labels(tuple(self.names[code] for code in used_codes.tolist()), self.offsets, codes)

    def concatenate(self, other: Labels) -> Labels:
        """Return these labels followed by those of `other`."""
        names, codes = self.merge_names(other)
        offsets = np.concatenate([self.offsets, other.offsets[1:] + self.offsets[-1]])
        return Labels(names, offsets, np.concatenate([self.codes, codes]))

    def merge_names(self, other: Labels) -> tuple[tuple[str, ...], Ints]:
        """Return these names followed by the new names of `other`, and its codes as indices into the result."""
        if self.names[: len(other.names)] == other.names:
            return self.names, other.codes
        code_by_name = self._code_by_name.copy()
        recoded = np.array([code_by_name.setdefault(name, len(code_by_name)) for name in other.names], np.int64)
        return tuple(code_by_name), recoded[other.codes]

    @cached_property
    def _code_by_name(self) -> dict[str, int]:
        return {name: code for code, name in enumerate(self.names)}

    def with_changes(self, changes: Mapping[int, Sequence[str]]) -> Labels:
        """Return a copy in which each story index in `changes` has the label names given there."""
        rows = np.arange(len(self))
        rows[list(changes)] = len(self) + np.arange(len(changes))
        return self.concatenate(Labels.from_lists(changes.values())).take_stories(rows)
