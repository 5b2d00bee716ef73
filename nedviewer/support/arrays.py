"""Array type aliases and growable arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

type Array = NDArray[Any]
type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Mask = NDArray[np.bool_]
type Times = NDArray[np.datetime64]


class AppendOnlyArray:
    """Rows of `dtype` and `row_shape`, starting with a copy of `initial`, for a single writer.

    A `view` stays valid and unchanged after later appends, so any thread may read it.
    """

    def __init__(self, dtype: DTypeLike, *row_shape: int, initial: ArrayLike = ()) -> None:
        self._buffer: Array = np.array(initial, dtype).reshape(-1, *row_shape)
        self.view: Array = self._buffer[:]

    def __len__(self) -> int:
        return len(self.view)

    def extend(self, rows: ArrayLike) -> None:
        """Append `rows`, of shape (count, *row_shape)."""
        rows = np.asarray(rows)
        start, stop = len(self), len(self) + len(rows)
        if stop > len(self._buffer):
            # Unwritten pages use no memory, so a large growth factor is cheap and saves copies.
            self._buffer = np.empty((4 * stop, *self._buffer.shape[1:]), self._buffer.dtype)
            self._buffer[:start] = self.view
        self._buffer[start:stop] = rows
        self.view = self._buffer[:stop]


def get_validated_array(arrays: Mapping[str, Array], key: str, dtype: DTypeLike, *shape: int) -> Array:
    """Return `arrays[key]`. Raises ValueError unless it has `dtype` and `shape`, in which -1 matches any length."""
    array = arrays[key]
    is_valid = array.dtype == dtype and array.ndim == len(shape)
    if not is_valid or any(expected not in (-1, actual) for expected, actual in zip(shape, array.shape, strict=True)):
        raise ValueError(f"{key} is {array.dtype} {array.shape}; expected {np.dtype(dtype)} {shape}")
    return array


def ensure_capacity(values: Array, row_count: int) -> Array:
    """Return `values` if it has at least `row_count` rows, or else a zero-padded copy with spare rows."""
    if len(values) >= row_count:
        return values
    resized = np.zeros((2 * row_count, *values.shape[1:]), values.dtype)
    resized[: len(values)] = values
    return resized
