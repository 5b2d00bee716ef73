"""A stream: stories in the order in which they are scored, and their labels."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from nedviewer.stream.clock import find_range_outliers
from nedviewer.stream.labels import Labels
from nedviewer.support.arrays import Ints, Times

TIME_DTYPE = "datetime64[us]"
URL_COLUMN = "url"
_HEADLINE_LENGTH = 160
_WEB_URL = re.compile(r"https?://[^\s/\\?#\x00-\x1f]+([/?#][^\x00-\x1f]*)?", re.IGNORECASE | re.ASCII)


def is_web_url(url: str) -> bool:
    """Return whether `url` is an http or https URL with a host. No other kind is ever opened or linked to."""
    return _WEB_URL.fullmatch(url) is not None


def rename_reserved_columns[T](columns: Mapping[str, T], reserved_names: Collection[str]) -> dict[str, T]:
    """Return `columns`, with " (file)" after each name that is in `reserved_names` in any letter case."""
    renamed: dict[str, T] = {}
    for name, column in columns.items():
        new_name = name
        while new_name.casefold() in reserved_names or (new_name != name and new_name in columns.keys() | renamed):
            new_name += " (file)"
        renamed[new_name] = column
    return renamed


def create_blank_column(row_count: int) -> pa.ChunkedArray:
    """Return a text column of `row_count` empty strings. Its zero pages use no memory until they are written."""
    offsets = pa.py_buffer(np.zeros(row_count + 1, np.int64))
    return pa.chunked_array([pa.LargeStringArray.from_buffers(row_count, offsets, pa.py_buffer(b""))])


def create_text_column(values: Sequence[str]) -> pa.ChunkedArray:
    """Return `values` as a text column: a chunked array of large strings, with "" and never null if missing."""
    return pa.chunked_array([pa.array(values, pa.large_string())])


def _concatenate_columns(first: pa.ChunkedArray, second: pa.ChunkedArray) -> pa.ChunkedArray:
    chunks = [chunk for chunk in (*first.chunks, *second.chunks) if len(chunk)] or first.chunks[:1]
    # Live sources append single stories. Merging chunks of similar size keeps the count low in amortised time.
    while len(chunks) > 1 and len(chunks[-2]) <= len(chunks[-1]) < 10_000:
        chunks[-2:] = [pa.concat_arrays(chunks[-2:])]
    return pa.chunked_array(chunks, pa.large_string())


@dataclass(frozen=True, eq=False)
class Stories:
    """The only input that a detector receives. `times` are UTC, and NaT where missing."""

    titles: pa.ChunkedArray
    texts: pa.ChunkedArray
    times: Times
    sources: pa.ChunkedArray = field(default_factory=lambda: create_text_column([]))
    """The empty string where missing, and for every story if omitted."""

    def __post_init__(self) -> None:
        if len(self.times) and not len(self.sources):
            object.__setattr__(self, "sources", create_text_column([""] * len(self.times)))

    @classmethod
    def from_texts(
        cls, texts: Sequence[str], titles: Sequence[str] | None = None, times: Times | None = None
    ) -> Stories:
        """Build stories from `texts`, and optionally `titles` and `times` of the same length."""
        return cls(
            create_text_column([""] * len(texts) if titles is None else titles),
            create_text_column(texts),
            np.full(len(texts), "NaT", TIME_DTYPE) if times is None else times.astype(TIME_DTYPE),
        )

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice) -> Stories:
        return Stories(self.titles[rows], self.texts[rows], self.times[rows], self.sources[rows])

    @property
    def has_times(self) -> bool:
        return not np.isnat(self.times).all()

    @cached_property
    def inlier_times(self) -> Times:
        """`times` with NaT for each outlying date. Spans, rates and axes use these."""
        return np.where(find_range_outliers(self.times), np.array("NaT", TIME_DTYPE), self.times)

    def get_title(self, story_index: int) -> str:
        """Return the title of `story_index`."""
        return self.titles[int(story_index)].as_py()

    def get_text(self, story_index: int) -> str:
        """Return the text of `story_index`."""
        return self.texts[int(story_index)].as_py()

    def get_headline(self, story_index: int) -> str:
        """Return the title of `story_index`, or else the start of its text, on one line."""
        return " ".join((self.get_title(story_index) or self.get_text(story_index)[:_HEADLINE_LENGTH]).split())

    def concatenate(self, other: Stories) -> Stories:
        """Return these stories followed by `other`."""
        return Stories(
            _concatenate_columns(self.titles, other.titles),
            _concatenate_columns(self.texts, other.texts),
            np.concatenate([self.times, other.times]),
            _concatenate_columns(self.sources, other.sources),
        )


@dataclass(frozen=True, eq=False)
class Stream:
    """Stories with their metadata and labels. Code identifies a story by its index; `ids` are for users and files."""

    name: str
    ids: pa.ChunkedArray
    stories: Stories
    events: Labels
    categories: Labels
    # Non-fatal messages from reading the files, one sentence each.
    warnings: tuple[str, ...] = ()
    # The command-line arguments that read this stream, if there are any.
    arguments: tuple[str, ...] = ()
    extra_columns: Mapping[str, pa.ChunkedArray] = field(default_factory=dict)
    """The input's other columns as text, by name. Links are under `URL_COLUMN`."""

    @classmethod
    def create_empty(cls, name: str) -> Stream:
        """Return a stream called `name` with no stories."""
        return cls(
            name,
            create_text_column([]),
            Stories.from_texts([]),
            Labels.create_empty(0),
            Labels.create_empty(0),
        )

    def __len__(self) -> int:
        return len(self.stories)

    @property
    def sources(self) -> pa.ChunkedArray:
        return self.stories.sources

    def get_id(self, story_index: int) -> str:
        """Return the id of `story_index`."""
        return self.ids[int(story_index)].as_py()

    def get_source(self, story_index: int) -> str:
        """Return the source of `story_index`."""
        return self.sources[int(story_index)].as_py()

    @property
    def urls(self) -> pa.ChunkedArray:
        return self.get_extra_column(URL_COLUMN)

    def get_extra_column(self, name: str) -> pa.ChunkedArray:
        """Return the extra column `name`, or a blank column if there is none."""
        return self.extra_columns[name] if name in self.extra_columns else create_blank_column(len(self))

    def get_extra_values(self, story_index: int) -> dict[str, str]:
        """Return the non-empty values of `extra_columns` at `story_index`, by column name."""
        index = int(story_index)
        return {name: value for name, column in self.extra_columns.items() if (value := column[index].as_py())}

    def get_detail_values(self, story_index: int) -> dict[str, str]:
        """Return `get_extra_values` for `story_index`, without a web URL or copies of the title or text."""
        stories = self.stories
        displayed = self.get_web_url(story_index), stories.get_title(story_index), stories.get_text(story_index)
        return {name: value for name, value in self.get_extra_values(story_index).items() if value not in displayed}

    def get_url(self, story_index: int) -> str:
        """Return the URL of `story_index` as the input had it, or ""."""
        return self.urls[int(story_index)].as_py() if URL_COLUMN in self.extra_columns else ""

    def get_web_url(self, story_index: int) -> str:
        """Return the URL of `story_index` if it is safe to link to, or else ""."""
        return url if is_web_url(url := self.get_url(story_index)) else ""

    def with_events(self, events: Labels) -> Stream:
        """Return a copy with the event labels `events`."""
        return replace(self, events=events)

    def take_stories(self, story_indices: Ints) -> Stream:
        """Return the stream of `story_indices`, in that order."""
        if np.array_equal(story_indices, np.arange(len(self))):
            return self
        ids, titles, texts, sources = (
            column.take(story_indices) for column in (self.ids, self.stories.titles, self.stories.texts, self.sources)
        )
        stories = Stories(titles, texts, self.stories.times[story_indices], sources)
        labels = self.events.take_stories(story_indices), self.categories.take_stories(story_indices)
        extra_columns = {name: column.take(story_indices) for name, column in self.extra_columns.items()}
        return Stream(self.name, ids, stories, *labels, self.warnings, extra_columns=extra_columns)

    def concatenate(self, other: Stream) -> Stream:
        """Return this stream followed by the stories of `other`."""
        return Stream(
            self.name,
            _concatenate_columns(self.ids, other.ids),
            self.stories.concatenate(other.stories),
            self.events.concatenate(other.events),
            self.categories.concatenate(other.categories),
            self.warnings,
            extra_columns={
                name: _concatenate_columns(self.get_extra_column(name), other.get_extra_column(name))
                for name in {**self.extra_columns, **(other.extra_columns if len(other) else {})}
            },
        )
