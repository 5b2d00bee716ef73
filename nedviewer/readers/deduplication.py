"""Appending stories to a stream without duplicates."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import SupportsInt

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nedviewer.readers.cells import compute_byte_lengths, create_row_numbers, encode_dictionary
from nedviewer.stream.dropped_text import DIGEST_COLUMN, compute_text_digest
from nedviewer.stream.stream import Stories, Stream, create_text_column
from nedviewer.support.arrays import Ints, Mask
from nedviewer.support.formatting import pluralize

# Long words, numbers, and character pairs of scripts that have no spaces.
_CONTENT_WORD = re.compile(r"\d+|[^\W\d\u2e80-\ud7ff]{4,}|(?=([\u2e80-\ud7ff]{2}))")
_MIN_EDIT_OVERLAP = 0.6
_MAX_EDIT_GAP_MICROSECONDS = 12 * 3600 * 10**6
_NO_TIME = np.iinfo(np.int64).min


@dataclass(frozen=True)
class MergeResult:
    """The stories that were added, and the counts of duplicates.

    `conflicting_ids` were already in use by other stories.
    """

    new_stream: Stream
    skipped_count: int
    edited_count: int
    conflicting_ids: tuple[str, ...]

    @property
    def warnings(self) -> tuple[str, ...]:
        warnings = []
        if self.skipped_count:
            edited_text = (
                f", {self.edited_count:,} of them since edited (the first version stays)" if self.edited_count else ""
            )
            warnings.append(f"skipped {pluralize(self.skipped_count, 'story', 'stories')} already there{edited_text}")
        if self.conflicting_ids:
            warnings.append(
                f"gave a new id to {pluralize(len(self.conflicting_ids), 'story', 'stories')} whose id, "
                f"such as {self.conflicting_ids[0]!r}, belongs to another"
            )
        return tuple(f"{self.new_stream.name}: {warning}" for warning in warnings)


def are_row_numbers(ids: pa.ChunkedArray) -> bool:
    """Return whether `ids` are consecutive integers from 0 or 1, which do not identify stories across files."""
    if not pc.all(pc.match_substring_regex(ids, r"^\d{1,9}$")).as_py():
        return False
    numbers = ids.cast(pa.int64()).to_numpy()
    return bool(numbers.min() <= 1 and numbers.max() - numbers.min() == len(numbers) - 1)


class Deduplicator:
    """Extends `stream` with the stories of each batch that are not duplicates.

    A duplicate has an existing id, with the same title or text. If the ids are row numbers, it has the same time, title
    and text as an existing story, and each existing story matches at most once, so reprints are retained.
    """

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        digests = stream.extra_columns.get(DIGEST_COLUMN)
        self._dropped_digests = set(digests.to_pylist() if digests else ()) - {""}
        self.begin_source()

    def begin_source(self) -> None:
        """Start a new file, whose stories may duplicate any existing story."""
        self._unmatched_mask: Mask = np.ones(len(self.stream), bool)
        self._fingerprints = self._compute_fingerprints(self.stream.stories)
        self._has_row_number_ids = are_row_numbers(self.stream.ids)

    def add_batch(self, batch: Stream, has_row_number_ids: bool | None = None) -> MergeResult:
        """Append the new stories of `batch`, and return the result. `has_row_number_ids` is inferred if None."""
        has_row_number_ids = are_row_numbers(batch.ids) if has_row_number_ids is None else has_row_number_ids
        combined = self.stream.concatenate(batch)
        first_indices = _find_first_occurrences(combined.ids, batch.ids)
        id_conflict_mask = first_indices < len(self.stream) + np.arange(len(batch))
        comparable_mask = id_conflict_mask.copy()
        if has_row_number_ids:  # They may be real ids, which an equal time makes likely.
            comparable_mask &= combined.stories.times[first_indices] == batch.stories.times
        duplicate_mask, edited_count = np.zeros(len(batch), bool), 0
        for story_index in np.flatnonzero(comparable_mask):
            existing, incoming = (
                self._get_content(combined, first_indices[story_index]),
                self._get_content(batch, story_index),
            )
            duplicate_mask[story_index] = _is_exported_again(existing, incoming)
            edited_count += bool(duplicate_mask[story_index] and existing != incoming)
        matched_indices = first_indices[duplicate_mask]
        self._unmatched_mask[matched_indices[matched_indices < len(self._unmatched_mask)]] = False
        duplicate_mask |= self._match_by_content(
            batch, ~duplicate_mask & (id_conflict_mask | has_row_number_ids | self._lacks_ids_of(batch))
        )

        new_stream, id_conflict_mask = (
            batch.take_stories(np.flatnonzero(~duplicate_mask)),
            id_conflict_mask[~duplicate_mask],
        )
        conflicting_ids = () if has_row_number_ids else tuple(new_stream.ids.filter(id_conflict_mask).to_pylist())
        if id_conflict_mask.any():
            new_stream = replace(
                new_stream,
                ids=self._generate_row_number_ids(len(new_stream))
                if has_row_number_ids
                else self._generate_unique_ids(new_stream, id_conflict_mask),
            )
        self.stream = self.stream.concatenate(new_stream)
        return MergeResult(new_stream, int(duplicate_mask.sum()), edited_count, conflicting_ids)

    def add_feed_batch(self, batch: Stream) -> Stream:
        """Append and return the new stories of `batch`, one response of a feed.

        An item is dropped if it is a version of a story with its guid, or if its source already has identical content.
        A different story with a used guid gets the id `guid~2`, `guid~3` and so on.
        """
        stream, guids = self.stream, batch.ids.to_pylist()
        if len(self._fingerprints) < len(stream):
            added_stories = stream.stories[len(self._fingerprints) :]
            self._fingerprints = np.concatenate([self._fingerprints, self._compute_fingerprints(added_stories)])
            self._unmatched_mask = np.concatenate([self._unmatched_mask, np.zeros(len(added_stories), bool)])
        existing_contents = {
            (stream.get_source(index), self._get_content(stream, index))
            for index in np.flatnonzero(np.isin(self._fingerprints, self._compute_fingerprints(batch.stories))).tolist()
        }
        contents = [self._get_content(batch, index) for index in range(len(batch))]
        candidates = [
            index
            for index, content in enumerate(contents)
            if (batch.get_source(index), content) not in existing_contents
        ]
        used_ids = set(stream.ids.filter(pc.is_in(stream.ids, batch.ids.combine_chunks())).to_pylist())
        new_indices = [
            index
            for index in candidates
            if guids[index] not in used_ids
            or not any(_is_edit(version, contents[index]) for version in self._find_recent_versions(guids[index]))
        ]
        new_stream = batch.take_stories(np.array(new_indices, np.int64))
        id_conflict_mask = np.array([guids[index] in used_ids for index in new_indices], bool)
        if id_conflict_mask.any():
            new_stream = replace(new_stream, ids=self._generate_unique_ids(new_stream, id_conflict_mask))
        self.stream = stream.concatenate(new_stream)
        return new_stream

    def _find_recent_versions(self, guid: str, max_count: int = 200) -> Iterator[tuple[int, str, str]]:
        """Yield the content of the last `max_count` stories that had `guid`, newest first."""
        id_mask = pc.or_(pc.equal(self.stream.ids, guid), pc.starts_with(self.stream.ids, f"{guid}~"))
        for story_index in np.flatnonzero(id_mask.to_numpy())[::-1][:max_count]:
            yield self._get_content(self.stream, story_index)

    def _lacks_ids_of(self, batch: Stream) -> bool:
        """Return whether the stream has row numbers for ids, and the ids of `batch` do not continue that sequence."""
        if not self._has_row_number_ids:
            return False
        if not pc.all(pc.match_substring_regex(batch.ids, r"^\d{1,9}$")).as_py():
            return True
        return bool(pc.min(batch.ids.cast(pa.int64())).as_py() > len(self.stream) + 1)

    def _get_content(self, stream: Stream, story_index: SupportsInt) -> tuple[int, str, str]:
        """Return the time, title and text. A text that was dropped from any story is represented by its digest."""
        index, stories = int(story_index), stream.stories
        text = stories.get_text(index)
        if self._dropped_digests:
            digest = compute_text_digest(text) if text else stream.get_extra_values(index).get(DIGEST_COLUMN, "")
            text = digest if digest in self._dropped_digests else text
        return int(stories.times[index].view(np.int64)), stories.get_title(index), text

    def _compute_fingerprints(self, stories: Stories) -> Ints:
        """Return a hash of each story's time and text lengths, which is computed without reading the text."""
        fingerprints: Ints = stories.times.view(np.int64) ^ (compute_byte_lengths(stories.titles) << 32)
        return fingerprints if self._dropped_digests else fingerprints ^ compute_byte_lengths(stories.texts)

    def _match_by_content(self, batch: Stream, eligible_mask: Mask) -> Mask:
        fingerprints = self._compute_fingerprints(batch.stories)
        candidates = np.flatnonzero(self._unmatched_mask & np.isin(self._fingerprints, fingerprints[eligible_mask]))
        indices_by_content = defaultdict(list)
        for story_index in candidates:
            indices_by_content[self._get_content(self.stream, story_index)].append(story_index)
        matched_mask = np.zeros(len(batch), bool)
        for story_index in np.flatnonzero(eligible_mask & np.isin(fingerprints, self._fingerprints[candidates])):
            if unmatched_indices := indices_by_content.get(self._get_content(batch, story_index)):
                self._unmatched_mask[unmatched_indices.pop()] = False
                matched_mask[story_index] = True
        return matched_mask

    def _generate_row_number_ids(self, id_count: int) -> pa.ChunkedArray:
        numbers = self.stream.ids.filter(pc.match_substring_regex(self.stream.ids, r"^\d{1,18}$"))
        return create_row_numbers(id_count, start=pc.max(numbers.cast(pa.int64())).as_py() + 1)

    def _generate_unique_ids(self, new_stream: Stream, id_conflict_mask: Mask) -> pa.ChunkedArray:
        ids = new_stream.ids.to_pylist()
        used_ids = {*ids, *self.stream.ids.filter(pc.match_substring(self.stream.ids, "~")).to_pylist()}
        suffix_counters = defaultdict[str, Iterator[int]](lambda: count(2))
        for story_index in np.flatnonzero(id_conflict_mask):
            candidate_ids = (f"{ids[story_index]}~{suffix}" for suffix in suffix_counters[ids[story_index]])
            ids[story_index] = next(candidate_id for candidate_id in candidate_ids if candidate_id not in used_ids)
        return create_text_column(ids)


def _find_first_occurrences(ids: pa.ChunkedArray, query_ids: pa.ChunkedArray) -> Ints:
    """Return the first index in `ids` of each of `query_ids`. Only `query_ids` are stored in a hash table."""
    codes, distinct = encode_dictionary(query_ids)
    query_codes = pc.index_in(ids, value_set=distinct).fill_null(-1).to_numpy()
    indices = np.flatnonzero(query_codes >= 0)
    return indices[np.unique(query_codes[indices], return_index=True)[1]][codes]


def _is_exported_again(first: tuple[int, str, str], second: tuple[int, str, str]) -> bool:
    """Return whether two results of `_get_content`, for rows with one id, have the same text or one story's title."""
    (_, first_title, first_text), (_, second_title, second_text) = first, second
    if first == second or (first_text and first_text == second_text):
        return True
    return bool(first_title) and first_title == second_title and _is_edit(first, second)


def _is_edit(first: tuple[int, str, str], second: tuple[int, str, str]) -> bool:
    """Return whether two results of `_get_content`, for items with one guid, are versions of one story."""
    (first_time, first_title, first_text), (second_time, second_title, second_text) = first, second
    is_distant = (
        _NO_TIME not in (first_time, second_time) and abs(first_time - second_time) > _MAX_EDIT_GAP_MICROSECONDS
    )
    # A recurring column has the same title every day, and a short text may be boilerplate such as "Read more".
    if first_title and first_title == second_title and not (is_distant and first_text and second_text):
        return True
    if first_text == second_text and len(first_text) > len(first_title):
        return True
    first_words, second_words = (
        {match[1] or match[0] for match in _CONTENT_WORD.finditer(f"{title} {text}".casefold())}
        for _, title, text in (first, second)
    )
    word_count = (max if is_distant else min)(len(first_words), len(second_words))
    return len(first_words & second_words) > _MIN_EDIT_OVERLAP * word_count
