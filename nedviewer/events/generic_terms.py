"""The terms that state no fact about any one event, such as those of footers, captions and attributions."""

import numpy as np

from nedviewer.support.arrays import Array, Ints, Mask
from nedviewer.support.jit import kernel
from nedviewer.text.counts import TermCounts

_MIN_EVENT_COUNT, _MIN_EVENT_FRACTION = 10, 0.01
_OPENING_TERM_COUNT = 12
_MAX_OPENING_FRACTION = 0.05


def find_generic_terms(counts: TermCounts, event_ids: Ints) -> Mask:
    """Return, by term id, whether a term of `counts` occurs in many events but rarely in a story's first terms.

    `event_ids` has shape (stories,). Events are counted, so that the frequent terms of one large event are not generic.
    """
    rows, term_count = counts.get_rows(len(event_ids)), counts.get_vocabulary_size(len(event_ids))
    event_counts, story_counts, opening_counts = _count_occurrences(
        rows.offsets, rows.terms, counts.positions, event_ids, np.argsort(event_ids, kind="stable"), term_count
    )
    min_event_count = max(_MIN_EVENT_COUNT, _MIN_EVENT_FRACTION * np.count_nonzero(np.bincount(event_ids)))
    return (event_counts >= min_event_count) & (opening_counts < _MAX_OPENING_FRACTION * story_counts)


@kernel
def _count_occurrences(
    offsets: Ints, terms: Ints, positions: Array, event_ids: Ints, story_order: Ints, term_count: int
) -> tuple[Ints, Ints, Ints]:
    event_counts, story_counts = np.zeros(term_count, np.int32), np.zeros(term_count, np.int32)
    opening_counts, last_events = np.zeros(term_count, np.int32), np.full(term_count, -1, np.int32)
    for story in story_order:
        for entry in range(offsets[story], offsets[story + 1]):
            term = terms[entry]
            event_counts[term] += last_events[term] != event_ids[story]
            last_events[term] = event_ids[story]
            story_counts[term] += 1
            opening_counts[term] += positions[entry] < _OPENING_TERM_COUNT
    return event_counts, story_counts, opening_counts
