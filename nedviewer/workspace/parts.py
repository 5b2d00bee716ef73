"""Stored parts: values that a feature saves with a workspace, or with one of its runs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from nedviewer.runs.run import Run
from nedviewer.support.errors import CorruptFileError

type PartData = Mapping[str, Any]
"""JSON values and numeric arrays, by name."""
type PartKey = tuple[str, Run | None]
"""A part's name, and its run if it belongs to one."""
type Parts = Mapping[PartKey, PartEntry]

PARSE_ERRORS = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


@dataclass(frozen=True, eq=False)
class StoredPart[T]:
    """The definition of an immutable value that is stored under `name`, and is `default` where absent."""

    name: str
    default: T
    serialize: Callable[[T], PartData]
    deserialize: Callable[[PartData], T]
    is_user_work: bool = True
    """Whether a change counts as unsaved work and upgrades an older file. False for derived data and for browsing."""


@dataclass(frozen=True, eq=False)
class PartEntry:
    """One version of a part. It is deserialized on first use, so a part that no feature reads is still preserved."""

    get_data: Callable[[], PartData]
    is_user_edit: bool = False
    _values: dict[str, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def from_value[T](cls, part: StoredPart[T], value: T) -> PartEntry:
        """Return the entry for a new `value` of `part`."""
        return cls(lambda: part.serialize(value), part.is_user_work, {part.name: value})

    @classmethod
    def from_data(cls, data: PartData) -> PartEntry:
        """Return the entry for `data`, which was read from a file."""
        return cls(lambda: data)

    def get_value[T](self, part: StoredPart[T]) -> T:
        """Return the value as `part` defines it. Raises `CorruptFileError` if the stored data is invalid."""
        if part.name not in self._values:
            try:
                self._values.setdefault(part.name, part.deserialize(self.get_data()))
            except PARSE_ERRORS as error:
                raise CorruptFileError(f"the workspace's part {part.name!r} is corrupt ({error!r:.200})") from error
        return self._values[part.name]


def has_user_edits(parts: Parts, baseline: Parts) -> bool:
    """Return whether `parts` has an entry of user work that `baseline` lacks."""
    return any(entry.is_user_edit and baseline.get(key) is not entry for key, entry in parts.items())
