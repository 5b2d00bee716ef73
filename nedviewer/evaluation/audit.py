"""Data-quality checks on a stream."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nedviewer.evaluation.trials import Role, Trials
from nedviewer.readers.cells import compute_byte_lengths, encode_dictionary, is_blank
from nedviewer.stream.clock import find_suspect_times
from nedviewer.stream.stream import Stories, Stream
from nedviewer.support.arrays import Array, Ints, Mask

_PREFIX_BYTES = 32


@dataclass(frozen=True, eq=False)
class StreamAudit:
    """The story indices of each finding, in stream order."""

    story_count: int
    span: Ints
    """The earliest and latest story, ignoring outlying dates. Empty if there are no times."""
    undated: Ints
    tied: Ints
    """Stories with the same time as another, whose order therefore comes from the file."""
    late: Ints
    """Stories that arrived after a story with a later time."""
    outlying: Ints
    """Stories whose date is far from the adjacent dates. They are ignored when finding `late`."""
    empty: Ints
    duplicates: Ints
    """Stories whose title and text equal an earlier story's."""
    unjudged: Ints
    targets: Ints
    """The first stories that are evaluated."""

    @classmethod
    def from_stream(cls, stream: Stream) -> StreamAudit:
        """Return the audit of `stream`."""
        stories = stream.stories
        dated = np.flatnonzero(~np.isnat(stories.times))
        times = stories.times[dated].view(np.int64)
        inliers = np.flatnonzero(~np.isnat(stories.inlier_times))
        chronological = inliers[np.argsort(stories.times[inliers].view(np.int64), kind="stable")]
        suspects = find_suspect_times(stories.times)
        plausible = np.setdiff1d(dated, suspects, assume_unique=True)
        is_empty = is_blank(stories.titles) & is_blank(stories.texts)
        return cls(
            story_count=len(stream),
            span=chronological[[0, -1]] if len(inliers) else inliers,
            undated=np.flatnonzero(np.isnat(stories.times)),
            tied=dated[_has_duplicate(times)],
            late=plausible[stories.times[plausible] < np.maximum.accumulate(stories.times[plausible])],
            outlying=suspects,
            empty=np.flatnonzero(is_empty),
            duplicates=_find_duplicates(stories, ~is_empty),
            unjudged=np.flatnonzero(~stream.events.is_labelled),
            targets=np.flatnonzero(Trials.from_labels(stream.events).roles == Role.TARGET),
        )


def _has_duplicate(values: Ints) -> Mask:
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[inverse] > 1


def _find_duplicates(stories: Stories, is_eligible: Mask) -> Ints:
    """Compare in full only the stories with equal prefixes and lengths, which avoids copying all text."""
    hashes: Array = np.zeros(len(stories), np.int64)
    for column in (stories.titles, stories.texts):
        prefix_codes, _ = encode_dictionary(pc.binary_slice(column.cast(pa.large_binary()), 0, _PREFIX_BYTES))
        hashes = (hashes * 1_000_003 + prefix_codes) * 1_000_003 + compute_byte_lengths(column)
    candidates = np.flatnonzero(is_eligible & _has_duplicate(hashes))
    if not len(candidates):
        return candidates
    titles, texts = (encode_dictionary(column.take(candidates))[0] for column in (stories.titles, stories.texts))
    _, first_indices = np.unique(titles.astype(np.int64) * len(candidates) + texts, return_index=True)
    return np.delete(candidates, first_indices)
