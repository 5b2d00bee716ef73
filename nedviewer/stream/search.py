"""Case-insensitive search and sorting of stories. The substring kernel is several times faster than Arrow's."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nedviewer.stream.labels import Labels
from nedviewer.stream.stream import Stories, Stream
from nedviewer.support.arrays import Array, Ints, Mask
from nedviewer.support.concurrency import map_parallel, split_range
from nedviewer.support.jit import kernel
from nedviewer.support.progress import Progress

_MIN_CHUNK_SIZE = 5000
_SORT_KEY_LENGTH = 60
_BLOCK_SIZE = 256


def search_stories(stream: Stream, query: str, progress: Progress) -> Mask:
    """Return a mask of the stories of `stream` whose text or metadata contains every word of `query`.

    Case is ignored. `progress` cancels the search.
    """
    match_mask = np.ones(len(stream), bool)
    for word in sorted(query.split(), key=len, reverse=True):  # Longer words are more selective.
        unmatched_mask = match_mask & ~_search_labels(stream.events, word) & ~_search_labels(stream.categories, word)
        chunks = split_range(0, len(stream), _MIN_CHUNK_SIZE)
        map_parallel(partial(_clear_matches, stream, word, unmatched_mask, progress), chunks)
        match_mask &= ~unmatched_mask
    return match_mask


def sort_by_headline(stories: Stories) -> Ints:
    """Return the indices that sort `stories` by headline, ignoring case."""
    headlines = pc.if_else(pc.equal(stories.titles, ""), stories.texts, stories.titles)
    sort_keys = pc.utf8_lower(pc.utf8_slice_codeunits(headlines, 0, _SORT_KEY_LENGTH))
    return pc.array_sort_indices(sort_keys.combine_chunks()).to_numpy().astype(np.int64)


def _clear_matches(stream: Stream, word: str, unmatched_mask: Mask, progress: Progress, chunk: tuple[int, int]) -> None:
    """Clear `unmatched_mask` for the stories of `chunk` that contain `word`."""
    for column in (stream.stories.titles, stream.sources, stream.ids, stream.stories.texts):
        progress.raise_if_cancelled()
        start = chunk[0]
        for texts in column[slice(*chunk)].chunks:
            row_mask = unmatched_mask[start : start + len(texts)]
            row_mask &= ~find_substring(texts, word, row_mask)
            start += len(texts)


def _search_labels(labels: Labels, word: str) -> Mask:
    name_mask = find_substring(pa.array(labels.names, pa.large_string()), word, np.ones(len(labels.names), bool))
    match_mask = np.zeros(len(labels), bool)
    match_mask[labels.story_indices[name_mask[labels.codes]]] = True
    return match_mask


def find_substring(texts: pa.Array, substring: str, row_mask: Mask) -> Mask:
    """Return a mask of the rows of `texts` in `row_mask` that contain `substring`, ignoring case.

    `texts` holds large strings. `substring` must not be empty.
    """
    match_mask = np.zeros(len(texts), bool)
    _, offsets, data = texts.buffers()
    if data:
        text_offsets = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1].copy()
        content = np.frombuffer(data, np.uint8)
        content.flags.writeable = False  # numba would compile writable and read-only buffers separately.
        typed = [letter.encode(errors="replace") for letter in substring]
        others = [letter.swapcase().encode(errors="replace") for letter in substring]
        others = [
            other if len(other) == len(letter_bytes) else letter_bytes
            for letter_bytes, other in zip(typed, others, strict=True)
        ]
        as_typed, swapped = (np.frombuffer(b"".join(letters), np.uint8) for letters in (typed, others))
        _scan_texts(content, text_offsets, as_typed, swapped, row_mask, match_mask)
    return match_mask


@kernel
def _scan_texts(
    data: Array, text_offsets: Ints, pattern: Array, swapped: Array, row_mask: Mask, match_mask: Mask
) -> None:
    """Set `match_mask`. A vectorised test of three bytes of `pattern` excludes most blocks."""
    middle, last = np.uint64(len(pattern) // 2), np.uint64(len(pattern) - 1)
    a, b, c = pattern[0], pattern[middle], pattern[last]
    other_a, other_b, other_c = swapped[0], swapped[middle], swapped[last]
    for row in range(len(match_mask)):
        start, end = text_offsets[row], text_offsets[row + 1] - len(pattern) + 1
        while row_mask[row] and start < end and not match_mask[row]:
            stop, has_candidate = min(start + _BLOCK_SIZE, end), False
            for position in range(start, stop):
                offset = np.uint64(position)
                x, y, z = data[offset], data[offset + middle], data[offset + last]
                has_candidate |= ((x == a) | (x == other_a)) & ((y == b) | (y == other_b)) & ((z == c) | (z == other_c))
            for position in range(start, stop if has_candidate else start):
                if (data[position] == a or data[position] == other_a) and _matches_at(data, position, pattern, swapped):
                    match_mask[row] = True
                    break
            start = stop


@kernel
def _matches_at(data: Array, start: int, pattern: Array, swapped: Array) -> bool:
    """Return whether each character from `start` equals that of `pattern` or of `swapped` in all its bytes."""
    matches_pattern = matches_swapped = True
    for position in range(len(pattern)):
        begins_letter = pattern[position] & 0xC0 != 0x80
        matches_pattern = (matches_pattern or begins_letter) and data[start + position] == pattern[position]
        matches_swapped = (matches_swapped or begins_letter) and data[start + position] == swapped[position]
        if not (matches_pattern or matches_swapped):
            return False
    return True
