"""A delta log of the SVDD weights, from which any past ball is decoded. A change takes about two bytes."""

from typing import NamedTuple

import numpy as np

from nedviewer.support.arrays import Array, Ints
from nedviewer.support.jit import kernel

_MAX_ENTRY_BYTES = 8
_REPLAY_BYTES_PER_WEIGHT = 200  # Full snapshots then take about 2% of the log.
_MIN_REPLAY_BYTES = 1 << 16


class WeightLog(NamedTuple):
    """Append-only, with a single writer. Any thread may read a range that has been written."""

    data: Array
    span: Ints
    """The start and stop of the byte range whose deltas sum to the current weights."""

    def read_weights(self, start: int, stop: int, story_count: int) -> Ints:
        """Return the weights, in grid steps, that bytes `start` to `stop` encode: shape (`story_count`,)."""
        totals = np.zeros(story_count, np.int64)
        _decode_deltas(self.data[start:stop], totals)
        return totals


@kernel
def compute_required_capacity(log: WeightLog, weight_count: int) -> int:
    """Return a length of `log` that holds one more update and a snapshot of `weight_count` weights."""
    return int(log.span[1] + 2 * _MAX_ENTRY_BYTES * (weight_count + 1))


@kernel
def write_deltas(log: WeightLog, story_indices: Ints, steps: Ints) -> None:
    """Append the weight changes `steps` of `story_indices` to `log`, as pairs of index delta and weight delta.

    A final pair resets the index to 0.
    """
    data, offset, previous = log.data, log.span[1], 0
    for entry in range(len(story_indices)):
        offset = _write_varint(data, _write_varint(data, offset, story_indices[entry] - previous), steps[entry])
        previous = story_indices[entry]
    log.span[1] = _write_varint(data, _write_varint(data, offset, -previous), 0)


@kernel
def restart_if_due(log: WeightLog, weight_count: int) -> bool:
    """Start a new span of `log` if the current one is long for `weight_count` weights, and return whether it did.

    The caller must then write all the weights, so that decoding need not read earlier spans.
    """
    start, stop = log.span
    is_due: bool = stop - start > _MIN_REPLAY_BYTES + _REPLAY_BYTES_PER_WEIGHT * weight_count
    if is_due:
        log.span[0] = stop
    return is_due


@kernel
def _write_varint(data: Array, offset: int, number: int) -> int:
    """Write `number` at `offset` as a zigzag varint, and return the next offset."""
    bits = (number << 1) ^ (number >> 63)
    while bits > 127:
        data[offset] = bits & 127 | 128
        bits >>= 7
        offset += 1
    data[offset] = bits
    return offset + 1


@kernel
def _read_varint(data: Array, offset: int) -> tuple[int, int]:
    bits = shift = 0
    while offset < len(data):
        byte = int(np.int64(data[offset]))
        bits |= (byte & 127) << shift
        shift += 7
        offset += 1
        if byte < 128:
            break
    return offset, (bits >> 1) ^ -(bits & 1)


@kernel
def _decode_deltas(data: Array, totals: Ints) -> None:
    offset = story_index = 0
    while offset < len(data):
        offset, index_delta = _read_varint(data, offset)
        offset, steps = _read_varint(data, offset)
        story_index += index_delta
        if 0 <= story_index < len(totals):  # A stored log may be corrupt.
            totals[story_index] += steps
