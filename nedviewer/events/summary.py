"""What each detected event is about, how large it is, and how it is growing."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np
import pyarrow as pa

from nedviewer.events.generic_terms import find_generic_terms
from nedviewer.events.grouper import encode_sources
from nedviewer.events.grouping import Grouping, Partition
from nedviewer.events.terms import compute_term_rarity, find_keywords, find_new_terms
from nedviewer.stream.stream import Stream
from nedviewer.support.arrays import Floats, Ints, Mask
from nedviewer.support.jit import kernel

KEYWORD_COUNT = 5
_MAX_DESCRIBED_COUNT = 64
_MAX_GROWTH_WINDOW = 86_400_000_000  # One day, in microseconds.
_GROWTH_WINDOW_DIVISOR = 4


class StoryRole(StrEnum):
    FIRST = "first"
    REPRINT = "reprint"
    NEW_FACTS = "new facts"
    NO_NEW_FACTS = "no new facts"


@dataclass(frozen=True)
class EventStory:
    story_index: int
    role: StoryRole
    new_terms: tuple[str, ...]
    """Its heaviest terms that are not generic and that no earlier story of the event has. Empty for the first story."""


@dataclass(frozen=True, eq=False)
class EventText:
    """An element for each requested event."""

    titles: list[str]
    keywords: list[tuple[str, ...]]
    central_stories: Ints


class EventSummariser:
    """Holds what summaries need of `stream` and `grouping`. Build it in a worker, and reuse it during a drag."""

    def __init__(self, stream: Stream, grouping: Grouping) -> None:
        self.stream, self.grouping = stream, grouping
        self.vectors = grouping.vectors.get_rows(len(grouping))
        self.sources = encode_sources(stream.sources[: len(grouping)])
        self.source_order = np.argsort(self.sources, kind="stable")
        times = stream.stories.inlier_times[: len(grouping)]
        dated = np.flatnonzero(~np.isnat(times))
        self.has_time_axis = bool(len(dated) and times[dated].min() < times[dated].max())
        """False if no two stories differ in time."""
        self.positions: Ints = np.arange(len(grouping))
        """Each story's microseconds since 1970 (an undated one takes its predecessor's), or else its index."""
        if self.has_time_axis:
            self.positions = times.view(np.int64)[dated[np.maximum(dated.searchsorted(self.positions, "right") - 1, 0)]]

    @cached_property
    def titles(self) -> pa.LargeStringArray:
        """The titles in one chunk. `take` on a chunked array concatenates the chunks on every call."""
        return pa.concat_arrays(self.stream.stories.titles.chunks)

    @cached_property
    def term_rarity(self) -> Floats:
        return compute_term_rarity(self.grouping.vectors.counts, self.vectors)

    @cached_property
    def is_generic_term(self) -> Mask:
        """By term id. It uses the default granularity, so that a drag does not change it."""
        return find_generic_terms(self.grouping.vectors.counts, self.grouping.create_partition().event_ids)

    @property
    def has_terms(self) -> Mask:
        """For each story. One without terms is an event of its own, with importance 0."""
        return np.diff(self.vectors.offsets) > 0

    def get_period_mask(self, start: np.datetime64 | None = None, stop: np.datetime64 | None = None) -> Mask:
        """Return a mask of the stories with `start` <= time < `stop`. Undated ones are in no bounded period."""
        times, mask = self.stream.stories.times[: len(self.grouping)], np.ones(len(self.grouping), bool)
        if start is not None:
            mask &= times >= start
        if stop is not None:
            mask &= times < stop
        return mask

    def summarise_events(self, partition: Partition, story_mask: Mask | None = None) -> EventTable:
        """Count, for each event of `partition`, the stories in `story_mask` (stories,), or all of them.

        `partition` is of this grouping or of a prefix of it. It takes O(stories), and reads no text.
        """
        mask = np.ones(len(partition), bool) if story_mask is None else story_mask[: len(partition)]
        if len(mask) != len(partition) or len(partition) > len(self.grouping):
            raise ValueError(
                f"partition has {len(partition)} stories and story_mask {len(mask)}; "
                f"expected equal counts of at most {len(self.grouping)}"
            )
        positions = self.positions[: len(partition)] if story_mask is None else self.positions[: len(partition)][mask]
        start, stop = (int(positions.min()), int(positions.max())) if len(positions) else (0, 0)
        window = max(min((stop - start) // _GROWTH_WINDOW_DIVISOR, _MAX_GROWTH_WINDOW), 1)
        columns = _count_stories(
            partition.event_ids, mask, self.sources, self.source_order, self.positions,
            partition.grouping.is_reprint, self.vectors.offsets, stop, window,
        )  # fmt: skip
        return EventTable(self, partition, mask, (start, stop), window, *columns)

    def describe_stories(self, partition: Partition, story_index: int, max_term_count: int = 8) -> list[EventStory]:
        """Return the role and the new terms of each story in the event of `story_index`, in stream order."""
        return self.describe_members(partition.get_members(story_index), 0, max_term_count)

    def describe_members(self, members: Ints, start: int, max_term_count: int = 8) -> list[EventStory]:
        """Like `describe_stories`, for `members[start:]`. `members` is an event's stories, or a prefix of them."""
        counts = self.grouping.vectors.counts.get_rows(len(self.grouping))
        new_terms = find_new_terms(counts, self.vectors, members, self.is_generic_term, max_term_count)
        stories, start = ([] if start else [EventStory(int(members[0]), StoryRole.FIRST, ())]), max(start, 1)
        for member, terms in zip(members[start:].tolist(), self.get_words(new_terms[start:]), strict=True):
            role = StoryRole.NEW_FACTS if terms else StoryRole.NO_NEW_FACTS
            stories.append(EventStory(member, StoryRole.REPRINT if self.grouping.is_reprint[member] else role, terms))
        return stories

    def get_words(self, terms: Ints) -> list[tuple[str, ...]]:
        """Return the words for each row of the term ids `terms`, which are padded with -1."""
        words = self.grouping.vectors.counts.vocabulary.words
        return [tuple([words[term] for term in row if term >= 0]) for row in terms.tolist()]


@dataclass(frozen=True, eq=False)
class EventTable:
    """A row for each event with a story in `story_mask`, by ascending id. Counts are of those stories alone."""

    summariser: EventSummariser
    partition: Partition
    story_mask: Mask
    span: tuple[int, int]
    """The lowest and highest of the summariser's `positions` in `story_mask`."""
    growth_window: int
    """In units of `positions`: a quarter of `span`, and at most a day."""
    event_ids: Ints
    """The index of the event's first story, even if that is outside `story_mask`."""
    last_stories: Ints
    story_counts: Ints
    source_counts: Ints
    growth: Ints
    """The stories in the last `growth_window` of `span`, less those in the window before it."""
    importance: Floats
    """The sum over sources of √(stories that are not reprints). Stories with no source count as one source."""

    def __len__(self) -> int:
        return len(self.event_ids)

    def find_row(self, story_index: int) -> int | None:
        """Return the row of the event that contains `story_index`, or None if it has none."""
        if not 0 <= story_index < len(self.partition):
            return None
        event_id = self.partition.event_ids[story_index]
        row = int(self.event_ids.searchsorted(event_id))
        return row if row < len(self) and self.event_ids[row] == event_id else None

    def sort_by_importance(self) -> Ints:
        """Return the rows, most important first; ties go to the larger event, then to the earlier."""
        return np.lexsort((-self.story_counts, -self.importance))

    def compute_sparklines(self, rows: Ints | Sequence[int], bin_count: int) -> Ints:
        """Count the stories of the distinct `rows` in equal bins over `span`. Returns shape (rows, `bin_count`)."""
        return _count_bins(
            self.partition.event_ids, self._map_events(rows), self.story_mask, self.summariser.positions,
            *self.span, len(rows), bin_count,
        )  # fmt: skip

    def describe_events(self, rows: Ints | Sequence[int]) -> EventText:
        """Return the titles and keywords of the distinct `rows`. They do not depend on `story_mask`."""
        summariser = self.summariser
        members, offsets = _sample_members(self.partition.event_ids, self._map_events(rows), len(rows))
        stories = summariser.stream.stories
        central_stories, keywords = find_keywords(
            summariser.vectors, members, offsets, summariser.grouping.is_reprint, summariser.term_rarity, KEYWORD_COUNT
        )
        custom_titles, event_ids = self.partition.custom_titles, members[offsets[:-1]].tolist()
        story_titles = summariser.titles.take(pa.array(central_stories)).to_pylist()
        titles = [
            custom_titles.get(event_id) or " ".join(title.split()) or stories.get_headline(story)
            for event_id, story, title in zip(event_ids, central_stories.tolist(), story_titles, strict=True)
        ]
        return EventText(titles, summariser.get_words(keywords), central_stories)

    def _map_events(self, rows: Ints | Sequence[int]) -> Ints:
        """By event id, the event's index in `rows`, or -1."""
        indices = np.full(len(self.partition), -1, np.int32)
        indices[self.event_ids[np.asarray(rows, np.int64)]] = np.arange(len(rows))
        return indices


@kernel
def _count_bins(
    event_ids: Ints, indices: Ints, mask: Mask, positions: Ints, start: int, stop: int, row_count: int, bin_count: int
) -> Ints:
    counts, length = np.zeros((row_count, bin_count), np.int64), max(stop - start, 1)
    for story in range(len(event_ids)):
        index = indices[event_ids[story]]
        if index >= 0 and mask[story]:
            counts[index, min(int((positions[story] - start) / length * bin_count), bin_count - 1)] += 1
    return counts


@kernel
def _sample_members(event_ids: Ints, indices: Ints, row_count: int) -> tuple[Ints, Ints]:
    """Return up to `_MAX_DESCRIBED_COUNT` stories of each event in `indices`, and each event's offset in them.

    The stride is a power of two, so that the sample is stable as the event grows.
    """
    sizes, strides = np.zeros(row_count, np.int64), np.ones(row_count, np.int64)
    offsets = np.zeros(row_count + 1, np.int64)
    for event in event_ids:
        if indices[event] >= 0:
            sizes[indices[event]] += 1
    for index in range(row_count):
        while sizes[index] > strides[index] * _MAX_DESCRIBED_COUNT:
            strides[index] *= 2
        offsets[index + 1] = offsets[index] + (sizes[index] + strides[index] - 1) // strides[index]
    members, ranks = np.zeros(offsets[-1], np.int64), np.zeros(row_count, np.int64)
    for story in range(len(event_ids)):
        index = indices[event_ids[story]]
        if index >= 0:
            if ranks[index] & (strides[index] - 1) == 0:
                members[offsets[index] + ranks[index] // strides[index]] = story
            ranks[index] += 1
    return members, offsets


@kernel
def _count_stories(
    event_ids: Ints,
    mask: Mask,
    sources: Ints,
    source_order: Ints,
    positions: Ints,
    is_reprint: Mask,
    term_offsets: Ints,
    stop: int,
    window: int,
) -> tuple[Ints, Ints, Ints, Ints, Ints, Floats]:
    story_count = len(event_ids)
    last_stories, story_counts = np.zeros(story_count, np.int32), np.zeros(story_count, np.int32)
    source_counts, growth = np.zeros(story_count, np.int32), np.zeros(story_count, np.int32)
    # Stories come source by source, so each event needs only its latest source and that source's count.
    current_sources, original_counts = np.full(story_count, -1, np.int32), np.zeros(story_count, np.int32)
    importance = np.zeros(story_count)
    for story in source_order:
        if story >= story_count or not mask[story]:
            continue
        event, age = event_ids[story], stop - positions[story]
        story_counts[event] += 1
        last_stories[event] = max(last_stories[event], story)
        growth[event] += 2 * (age < window) - (age < 2 * window)
        if sources[story] != current_sources[event]:
            importance[event] += np.sqrt(original_counts[event])
            current_sources[event], original_counts[event] = sources[story], 0
            source_counts[event] += 1
        has_terms = term_offsets[story + 1] > term_offsets[story]
        original_counts[event] += has_terms and (event == story or not is_reprint[story])
    rows = np.flatnonzero(story_counts)
    totals = importance[rows] + np.sqrt(original_counts[rows].astype(np.float64))
    return rows, last_stories[rows], story_counts[rows], source_counts[rows], growth[rows], totals
