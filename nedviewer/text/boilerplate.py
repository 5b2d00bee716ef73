"""The idf limit for terms that a source repeats, such as those of its bylines, datelines and footers."""

from collections.abc import Mapping, Sequence

import numpy as np

from nedviewer.support.arrays import Array, Floats, Ints, ensure_capacity, get_validated_array
from nedviewer.support.jit import kernel
from nedviewer.text.sparse_rows import SparseRows
from nedviewer.text.vocabulary import find_slot, grow_table

_PSEUDOCOUNT, _EXPONENT = 2, 3
# After a source's first stories, only every 16th adds new terms. Boilerplate is still found, and most rare terms use no
# memory.
_FULLY_COUNTED_STORY_COUNT, _INSERTION_INTERVAL = 64, 16
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # Odd, so that distinct keys stay distinct.


class SourceFrequencies:
    """The document frequency of each term within each source."""

    def __init__(self) -> None:
        self._source_ids = {"": -1}
        self._story_counts: Ints = np.zeros(0, np.int64)
        self._slots, self._key_count = np.zeros((1024, 2), np.uint64), 0

    @classmethod
    def from_checkpoint(cls, arrays: Mapping[str, Array], sources: Sequence[str]) -> SourceFrequencies:
        """Restore the `arrays` of `get_checkpoint`. `sources` are the distinct ones so far, in order of first use."""
        frequencies, entries = cls(), get_validated_array(arrays, "sources.entries", np.uint64, -1, 2)
        frequencies._source_ids |= {source: index for index, source in enumerate(filter(None, sources))}
        frequencies._story_counts = get_validated_array(arrays, "sources.story counts", np.int64, -1).copy()
        slots = np.zeros((1 << len(entries).bit_length(), 2), np.uint64)
        slots[: len(entries)] = entries
        frequencies._slots, frequencies._key_count = grow_table(slots), len(entries)
        return frequencies

    def get_checkpoint(self) -> dict[str, Array]:
        """Return a copy of the counts, for `from_checkpoint`."""
        entries = self._slots.compress(self._slots[:, 1] > 0, axis=0)
        return {"sources.entries": entries, "sources.story counts": self._story_counts.copy()}

    def add_stories(self, sources: Sequence[str], starts: Ints, stops: Ints, terms: Ints) -> Floats:
        """Count the stories of `sources`, whose terms are the ranges `starts` to `stops` of `terms`.

        Returns the minimum probability of each of those entries: (d / (n + 2))³, where d of the source's n earlier
        stories have the term. It is 0 if the source is "".
        """
        ids = self._source_ids
        source_ids = np.array([ids.setdefault(source, len(ids) - 1) for source in sources], np.int64)
        self._story_counts = ensure_capacity(self._story_counts, len(ids))
        while 3 * (self._key_count + (stops - starts)[source_ids >= 0].sum()) > 2 * len(self._slots):
            self._slots = grow_table(self._slots)
        probabilities, new_key_count = _count_terms(source_ids, starts, stops, terms, self._story_counts, self._slots)
        self._key_count += new_key_count
        return probabilities


def compute_query_probabilities(history: SparseRows, story_indices: Ints, terms: Ints) -> Floats:
    """Return the result of `add_stories` for a story with `terms`, whose source has `story_indices` in `history`."""
    frequencies, source = SourceFrequencies(), ["query"]
    for start in range(0, len(story_indices), 4096):
        batch = story_indices[start : start + 4096]
        frequencies.add_stories(source * len(batch), history.offsets[batch], history.offsets[batch + 1], history.terms)
    return frequencies.add_stories(source, np.array([0]), np.array([len(terms)]), terms)


@kernel
def _count_terms(
    source_ids: Ints, starts: Ints, stops: Ints, terms: Ints, story_counts: Ints, slots: Array
) -> tuple[Floats, int]:
    entry_count = 0
    for row in range(len(starts)):
        entry_count += stops[row] - starts[row]
    probabilities, position, new_key_count = np.zeros(entry_count), 0, 0
    for row, source_id in enumerate(source_ids):
        if source_id >= 0:
            story_count = story_counts[source_id]
            adds_terms = story_count < _FULLY_COUNTED_STORY_COUNT or story_count % _INSERTION_INTERVAL == 0
            for i in range(stops[row] - starts[row]):
                key = np.uint64(source_id << 32 | terms[starts[row] + i]) * _HASH_MULTIPLIER
                slot = find_slot(slots, key)
                frequency = slots[slot, 1]
                if frequency or adds_terms:
                    probabilities[position + i] = (frequency / (story_count + _PSEUDOCOUNT)) ** _EXPONENT
                    new_key_count += frequency == 0
                    slots[slot, 0], slots[slot, 1] = key, frequency + np.uint64(1)
            story_counts[source_id] += 1
        position += stops[row] - starts[row]
    return probabilities, new_key_count
