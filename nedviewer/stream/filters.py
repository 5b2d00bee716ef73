"""Story filters by time range and by column value, and the value counts that they are chosen from."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nedviewer.stream.search import find_substring
from nedviewer.stream.stream import Stream, create_text_column
from nedviewer.support.arrays import Ints, Mask

TIME_COLUMN = "time"
SOURCE_COLUMN = "source"
CATEGORY_COLUMN = "category"

type ColumnFilter = TimeRange | ValueFilter


@dataclass(frozen=True)
class TimeRange:
    """Selects the stories with `start` <= time < `stop`. None is no bound, and an undated story never matches."""

    start: np.datetime64 | None
    stop: np.datetime64 | None
    column: ClassVar[str] = TIME_COLUMN

    def compute_mask(self, stream: Stream) -> Mask:
        """Return a mask, shape (story_count,), of the matching stories of `stream`."""
        times = stream.stories.times
        mask = ~np.isnat(times)
        if self.start is not None:
            mask &= times >= self.start
        if self.stop is not None:
            mask &= times < self.stop
        return mask


@dataclass(frozen=True)
class ValueFilter:
    """Selects the stories whose `column` is one of `values`, where "" is no value, or contains `substring`."""

    column: str
    values: frozenset[str] = frozenset()
    substring: str = ""

    def compute_mask(self, stream: Stream) -> Mask:
        """Return a mask, shape (story_count,), of the matching stories of `stream`. One category is enough."""
        if self.column != CATEGORY_COLUMN:
            return self.match_values(_get_text_column(stream, self.column))
        labels = stream.categories
        mask = ~labels.is_labelled & ("" in self.values)
        mask[labels.story_indices[self.match_values(create_text_column(labels.names))[labels.codes]]] = True
        return mask

    def match_values(self, texts: pa.ChunkedArray) -> Mask:
        """Return a mask, shape (len(texts),), of the `texts` that this filter selects."""
        mask = np.zeros(len(texts), bool)
        if self.values and len(texts):
            mask |= pc.is_in(texts, pa.array(list(self.values), pa.large_string())).to_numpy()
        if self.substring and len(texts):
            mask |= np.concatenate(
                [find_substring(chunk, self.substring, np.ones(len(chunk), bool)) for chunk in texts.chunks]
            )
        return mask


@dataclass(frozen=True, eq=False)
class ValueCounts:
    """The distinct `values` of `column`, most frequent first, and their story `counts`, shape (len(values),)."""

    column: str
    values: pa.ChunkedArray
    counts: Ints


def list_filter_columns(stream: Stream) -> list[str]:
    """Return the names of the columns that `stream` can be filtered by."""
    is_present = {
        TIME_COLUMN: stream.stories.has_times,
        SOURCE_COLUMN: bool(pc.max(pc.binary_length(stream.sources)).as_py()),
        CATEGORY_COLUMN: bool(len(stream.categories.codes)),
    }
    return [*filter(is_present.get, is_present), *stream.extra_columns]


def count_values(stream: Stream, column: str) -> ValueCounts:
    """Return the values of `column` in `stream`, with "" for the stories that have none."""
    if column == CATEGORY_COLUMN:
        labels = stream.categories
        values = create_text_column([*labels.names, ""])
        counts = np.append(np.bincount(labels.codes, minlength=len(labels.names)), (~labels.is_labelled).sum())
    else:
        pairs = pc.value_counts(_get_text_column(stream, column))
        values, counts = pa.chunked_array([pairs.field("values")]), pairs.field("counts").to_numpy()
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return ValueCounts(column, values.take(order), counts[order])


def _get_text_column(stream: Stream, column: str) -> pa.ChunkedArray:
    return stream.sources if column == SOURCE_COLUMN else stream.get_extra_column(column)
