"""Stories whose text has been dropped. A digest of the text, in an extra column, still identifies them."""

import hashlib
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nedviewer.stream.stream import Stream, create_blank_column, create_text_column
from nedviewer.support.arrays import Ints, Mask
from nedviewer.support.errors import InputError
from nedviewer.support.formatting import pluralize

DIGEST_COLUMN = "dropped_text_digest"


def compute_text_digest(text: str) -> str:
    """Return 16 hex digits that identify `text`."""
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()


def get_dropped_mask(stream: Stream) -> Mask:
    """Return whether each story of `stream` has had its text dropped: shape (stories,)."""
    if DIGEST_COLUMN not in stream.extra_columns:
        return np.zeros(len(stream), bool)
    return np.asarray(pc.binary_length(stream.extra_columns[DIGEST_COLUMN])) > 0


def require_texts(stream: Stream, purpose: str, story_indices: Ints | slice = slice(None)) -> None:
    """Raise `InputError` if any of `story_indices` in `stream` has had its text dropped. `purpose` is its subject."""
    if dropped_count := int(get_dropped_mask(stream)[story_indices].sum()):
        raise InputError(
            f"{stream.name}: {purpose} needs text that retention has dropped from "
            f"{pluralize(dropped_count, 'story', 'stories')}; use the original files"
        )


def drop_texts(stream: Stream, story_indices: Ints) -> Stream:
    """Return `stream` with a digest in place of the text of each of `story_indices`, which ascend."""
    digests = [compute_text_digest(stream.stories.get_text(story_index)) for story_index in story_indices.tolist()]
    texts = _replace_values(stream.stories.texts, story_indices, create_blank_column(len(story_indices)))
    digest_column = _replace_values(stream.get_extra_column(DIGEST_COLUMN), story_indices, create_text_column(digests))
    return replace(
        stream,
        stories=replace(stream.stories, texts=texts),
        extra_columns={**stream.extra_columns, DIGEST_COLUMN: digest_column},
    )


def _replace_values(column: pa.ChunkedArray, indices: Ints, values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Only the range from the first to the last of `indices` is copied."""
    start, stop = int(indices[0]), int(indices[-1]) + 1
    mask = np.zeros(stop - start, bool)
    mask[indices - start] = True
    replaced = pc.replace_with_mask(column[start:stop].combine_chunks(), pa.array(mask), values.combine_chunks())
    return pa.chunked_array([*column[:start].chunks, replaced, *column[stop:].chunks], pa.large_string())
