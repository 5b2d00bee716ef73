"""Short term vectors that favour the start of a story. They are the same for every detector."""

import numpy as np

from nedviewer.support.arrays import AppendOnlyArray, Array, Floats, Ints, ensure_capacity
from nedviewer.support.concurrency import IncrementalComputation
from nedviewer.support.jit import kernel
from nedviewer.text.counts import LOWER_CASE, TermCounts
from nedviewer.text.sparse_rows import AppendOnlyRows, SparseRows

MAX_TERM_COUNT = 64
MAX_NAME_SCORE = 255
_LEAD_TERM_COUNT = 60  # A term that first occurs at this position has half the weight.
_PRIOR_STORY_COUNT, _PRIOR_FREQUENCY = 60, 8  # Pseudo-counts that stabilise idf in a short stream.


class LeadVectors:
    """A corpus's unit-length vectors, each fixed on arrival, computed on demand. Thread-safe."""

    def __init__(self, counts: TermCounts) -> None:
        self.counts = counts
        self._rows = AppendOnlyRows()
        self._name_scores = AppendOnlyArray(np.uint8)
        self._usage = np.zeros((0, 2), np.int32)
        self._computation = IncrementalComputation()

    @classmethod
    def from_counts(cls, counts: TermCounts) -> LeadVectors:
        """Return the instance that every run on `counts` shares."""
        return counts.corpus.get_or_create((cls, counts.vocabulary.tokenizer_options), lambda: cls(counts))

    @property
    def name_scores(self) -> Array:
        """For each entry of the rows, how consistently the term is a name or number, up to `MAX_NAME_SCORE`."""
        return self._name_scores.view

    def get_rows(self, stop: int) -> SparseRows:
        """Return the vectors of the first `stop` stories."""
        self._computation.advance_to(stop, self._weight_batch)
        return self._rows.rows.get_prefix(stop)

    def _weight_batch(self, start: int, stop: int) -> None:
        counts = self.counts.get_rows(stop)
        self._usage = ensure_capacity(self._usage, self.counts.get_vocabulary_size(stop))
        offsets, terms, values, name_scores = _compute_vectors(
            *counts, self.counts.flags, self.counts.positions, start, self._usage
        )
        self._name_scores.extend(name_scores)
        self._rows.extend(SparseRows(offsets, terms, values))


@kernel
def keep_heaviest(keys: Ints, values: Floats, max_count: int) -> int:
    """Move the `max_count` largest `values` and their `keys` to the front, in order, and return their number.

    `values` are positive float32. Of equal values, the earlier are kept.
    """
    if len(values) <= max_count:
        return len(values)
    low, high, larger_count = np.float32(0), np.float32(0), 0
    for value in values:
        high = max(high, value)
    while larger_count < max_count:
        middle, above_count = (low + high) * np.float32(0.5), 0
        if middle in (low, high):
            break
        for index in range(len(values)):
            above_count += values[index] > middle
        if above_count > max_count:
            low = middle
        else:
            high, larger_count = middle, above_count
    tie_count, retained_count = max_count - larger_count, 0
    for index in range(len(values)):
        value = values[index]
        keys[retained_count], values[retained_count] = keys[index], value
        is_retained_tie = (value == high) & (tie_count > 0)
        tie_count -= is_retained_tie
        retained_count += (value > high) | is_retained_tie
    return retained_count


@kernel
def _compute_vectors(
    count_offsets: Ints, count_terms: Ints, counts: Floats, flags: Array, positions: Array, start: int, usage: Ints
) -> tuple[Ints, Ints, Floats, Array]:
    """Weight the stories from `start` on. `usage` counts each term's stories, and those with no lower-case use."""
    capacity = count_offsets[-1] - count_offsets[start]
    offsets = np.zeros(len(count_offsets) - start, np.int64)
    terms, values = np.empty(capacity, np.int32), np.empty(capacity, np.float32)
    name_scores = np.empty(capacity, np.uint8)
    for row in range(len(offsets) - 1):
        begin, output = count_offsets[start + row], offsets[row]
        length = count_offsets[start + row + 1] - begin
        story_count = np.float32(start + row + 1 + _PRIOR_STORY_COUNT)
        row_keys, row_values = terms[output : output + length], values[output : output + length]
        for index in range(length):
            entry = np.uint64(begin + index)
            term = np.uint32(count_terms[entry])
            usage[term, 0] += 1
            usage[term, 1] += flags[entry] & LOWER_CASE == 0
            weight = np.log(story_count / np.float32(usage[term, 0] + _PRIOR_FREQUENCY))
            if counts[entry] > 1:
                weight *= np.float32(1) + np.log(counts[entry])
            row_keys[index], row_values[index] = index, weight / np.float32(_LEAD_TERM_COUNT + positions[entry])
        length = keep_heaviest(row_keys, row_values, MAX_TERM_COUNT)
        squared_norm = 0.0
        for index in range(length):
            squared_norm += row_values[index] ** 2
        scale = 1 / np.sqrt(squared_norm)
        for index in range(length):
            entry = np.uint64(begin + row_keys[index])
            term = np.uint32(count_terms[entry])
            row_keys[index] = term
            row_values[index] *= scale
            is_capitalised = flags[entry] & LOWER_CASE == 0
            name_scores[output + index] = is_capitalised * MAX_NAME_SCORE * usage[term, 1] / usage[term, 0]
        offsets[row + 1] = output + length
    return offsets, terms[: offsets[-1]], values[: offsets[-1]], name_scores[: offsets[-1]]
