"""Conversion of input tables to a stream: fields, ids, dates, labels and story order."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import batched, groupby
from pathlib import PurePath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nedviewer.readers import limits
from nedviewer.readers.cells import (
    TEXT,
    are_all_distinct,
    compute_byte_lengths,
    create_row_numbers,
    encode_dictionary,
    is_blank,
    is_vector_or_binary,
    to_lossless_text,
    to_text_column,
)
from nedviewer.readers.columns import ColumnMapping, extract_field, infer_column_mapping
from nedviewer.readers.dates import ParsedDates, parse_dates
from nedviewer.readers.deduplication import Deduplicator, are_row_numbers
from nedviewer.readers.labels import describe_similar_labels, parse_labels
from nedviewer.readers.options import FIELDS, ReadOptions
from nedviewer.readers.table import InputTable
from nedviewer.stream.clock import find_suspect_times
from nedviewer.stream.stream import URL_COLUMN, Stories, Stream, rename_reserved_columns
from nedviewer.support.arrays import Ints, Times
from nedviewer.support.errors import OptionRef, ReadError
from nedviewer.support.formatting import format_list, pluralize
from nedviewer.support.progress import Progress

_MIN_DESCENDING_FRACTION = 0.8
_MAX_MERGE_GROUP_SIZE = 16
_GROUP_SUFFIX = " and the next files"
_ROUNDED_ID = re.compile(r"\d\.\d+[eE]\+\d\d")
_CHECKED_ID_COUNT = 100


def build_stream(tables: Sequence[InputTable], options: ReadOptions, progress: Progress) -> Stream:
    """Return one validated stream from `tables`, mapped and sorted as `options` specifies.

    A story that occurs in several tables is included once. `progress` can cancel the work.
    """
    warnings = [warning for table in tables for warning in table.warnings]
    if not any(map(len, tables)):
        raise ReadError(f"{tables[0].name}: holds no stories")
    warnings += [f"{table.name}: holds no stories" for table in tables if not len(table)]
    tables = [table for table in tables if len(table)]
    limits.check_story_count(tables[0].name if len(tables) == 1 else "the input", sum(map(len, tables)))
    mappings = [infer_column_mapping(table, options.columns).require_valid() for table in tables]
    warnings += [warning for mapping in mappings for warning in mapping.warnings]

    parts = []
    for table, mapping, times in zip(tables, mappings, _parse_times(tables, mappings, options), strict=True):
        progress.raise_if_cancelled()
        part = build_unsorted_stream(table, mapping, times)
        _validate_unique_ids(table, part.ids)
        warnings += part.warnings
        is_reversed = options.order == "time" and is_newest_first(times)
        parts.append(part.take_stories(np.arange(len(part))[::-1]) if is_reversed else part)
    stream = _merge_streams(parts, warnings)
    if options.order == "time":
        stream = stream.take_stories(compute_time_order(stream.stories.times))
    for labels in stream.events, stream.categories:
        warnings += describe_similar_labels(stream.name, labels)
    outlier_indices = find_suspect_times(stream.stories.times)
    return replace(
        stream,
        warnings=(*warnings, *_describe_missing_values(stream), *describe_suspect_times(stream, outlier_indices)),
    )


def build_unsorted_stream(table: InputTable, mapping: ColumnMapping, times: Times, first_row_number: int = 1) -> Stream:
    """Return the rows of `table` as a stream in file order, with the columns in `mapping`.

    `times` has shape (row_count,). A row with no id gets its row number, counted from `first_row_number`.
    """
    titles, texts, sources = (extract_field(table, mapping, field) for field in ("title", "text", "source"))
    sizes = compute_byte_lengths(titles) + compute_byte_lengths(texts)
    limits.check_size(table.format_location(int(sizes.argmax())), int(sizes.max()))
    warnings = []
    ids = extract_field(table, mapping, "id")
    if (missing_mask := compute_byte_lengths(ids) == 0).any():
        ids = pc.if_else(missing_mask, create_row_numbers(len(table), first_row_number), ids)
    if missing_mask.any() and not missing_mask.all():
        count_text = pluralize(int(missing_mask.sum()), "story", "stories")
        warnings.append(
            f"{table.format_location(int(missing_mask.argmax()))}: has no id; the row number is used for {count_text}"
        )
    if rounded_ids := [value for value in ids[:_CHECKED_ID_COUNT].to_pylist() if _ROUNDED_ID.fullmatch(value)]:
        warnings.append(
            f"{table.name}: ids such as {rounded_ids[0]!r} were stored as floating-point numbers, "
            "and may have lost digits; export them as text"
        )
    events, categories = (parse_labels(extract_field(table, mapping, field)) for field in ("event", "category"))
    name = PurePath(table.name).name or table.name
    extra_columns = _extract_extra_columns(table, mapping, warnings)
    stories = Stories(titles, texts, times, sources)
    return Stream(name, ids, stories, events, categories, tuple(warnings), extra_columns=extra_columns)


def _extract_extra_columns(
    table: InputTable, mapping: ColumnMapping, warnings: list[str]
) -> dict[str, pa.ChunkedArray]:
    """Return the URLs and the columns of `table` that `mapping` does not use. Omissions are added to `warnings`."""
    columns, omitted_names = {}, []
    for column_name in (name for name in table.columns if name not in mapping.column_names.values()):
        chunks = table.get_lossless_chunks(column_name)
        if any(map(is_vector_or_binary, chunks)):
            omitted_names.append(column_name)
            continue
        column = to_lossless_text(chunks)
        # A trailing delimiter makes a column with no name and no values.
        if not re.fullmatch(r"Column \d+", column_name) or compute_byte_lengths(column).any():
            columns[column_name] = column
    if omitted_names:
        warnings.append(f"{table.name}: left out the vectors or binary data in {format_list(omitted_names)}")
    urls = {URL_COLUMN: extract_field(table, mapping, "url")} if "url" in mapping.column_names else {}
    return urls | rename_reserved_columns(columns, FIELDS)


def describe_unreadable_date(column: pa.ChunkedArray, dates: ParsedDates, format_location: Callable[[int], str]) -> str:
    """Return a message about the first row of `column` that `dates` marks unreadable, at its `format_location`."""
    row_index = int(dates.unreadable_mask.argmax())
    order = f" with the {dates.order} first" if dates.order else ""
    return f"{format_location(row_index)}: {column[row_index].as_py()[:60]!r} cannot be read as a date{order}"


def describe_suspect_times(stream: Stream, story_indices: Ints) -> list[str]:
    """Return one warning about the outlying dates of `stream` at `story_indices`, or none if that is empty."""
    if not len(story_indices):
        return []
    date = np.datetime_as_string(stream.stories.times[story_indices[0]], "D")
    others = f" (and {pluralize(len(story_indices) - 1, 'other')})" if len(story_indices) > 1 else ""
    story = f"story {stream.get_id(story_indices[0])!r}{others}"
    return [f"{stream.name}: {story} has an outlying date, {date}, far from those of the stories around it"]


def _parse_times(tables: Sequence[InputTable], mappings: Sequence[ColumnMapping], options: ReadOptions) -> list[Times]:
    """Parse the dates of all `tables` as one column, so that any table can determine the date order."""
    columns = [extract_field(table, mapping, "time") for table, mapping in zip(tables, mappings, strict=True)]
    text_chunks = (chunk for time_column in columns for chunk in to_text_column(time_column).chunks)
    column = columns[0] if len(columns) == 1 else pa.chunked_array(list(text_chunks), TEXT)
    starts = np.cumsum([0, *map(len, tables)])

    def format_location(row_index: int) -> str:
        table_index = int(starts.searchsorted(row_index, "right")) - 1
        return tables[table_index].format_location(row_index - starts[table_index])

    dates = parse_dates(column, options.date_order, format_location)
    if dates.unreadable_mask.any():
        raise ReadError(
            t"{describe_unreadable_date(column, dates, format_location)}; "
            t"correct it, empty it, or choose another column with {OptionRef('time_column')}"
        )
    return np.split(dates.times, starts[1:-1])


def _validate_unique_ids(table: InputTable, ids: pa.ChunkedArray) -> None:
    if not are_all_distinct(ids):
        codes, _ = encode_dictionary(ids)
        row_index = int(np.argmax(codes != np.arange(len(codes))))
        raise ReadError(
            t"{table.format_location(row_index)}: duplicate id {ids[row_index].as_py()!r}, first used at {table.unit} "
            t"{table.row_numbers[codes[row_index]]}; to number the rows instead, use {OptionRef('id_column', '')}"
        )


def _merge_streams(parts: Sequence[Stream], warnings: list[str]) -> Stream:
    """Merge `parts` as a tree of small groups, since each addition costs time in proportion to the stream so far."""
    if len(parts) == 1:
        return parts[0]
    name = f"{parts[0].name} and {len(parts) - 1} more"
    # Row numbers are renumbered and ids are not, so a group has only one kind.
    runs = [
        (has_row_numbers, list(run)) for has_row_numbers, run in groupby(parts, lambda part: are_row_numbers(part.ids))
    ]
    batches = []
    for has_row_numbers, run in runs:
        while len(run) > _MAX_MERGE_GROUP_SIZE:
            run = [
                _merge_batches([(part, has_row_numbers) for part in group], warnings)
                for group in batched(run, _MAX_MERGE_GROUP_SIZE, strict=False)
            ]
        batches += [(part, has_row_numbers) for part in run]
    return replace(_merge_batches(batches, warnings), name=name)


def _merge_batches(batches: Sequence[tuple[Stream, bool]], warnings: list[str]) -> Stream:
    """Merge `batches` in order. Each is a stream, and whether its ids are row numbers."""
    (first_part, _), *others = batches
    deduplicator = Deduplicator(first_part)
    for part, has_row_numbers in others:
        deduplicator.begin_source()
        result = deduplicator.add_batch(part, has_row_numbers)
        if result.conflicting_ids:
            raise ReadError(
                t"{part.name}: duplicate id {result.conflicting_ids[0]!r}, which an earlier file gives to another "
                t"story; to number the rows instead, use {OptionRef('id_column', '')}"
            )
        warnings += result.warnings
    name = first_part.name.removesuffix(_GROUP_SUFFIX) + _GROUP_SUFFIX if others else first_part.name
    return replace(deduplicator.stream, name=name)


def _describe_missing_values(stream: Stream) -> list[str]:
    stories, warnings = stream.stories, []
    if stories.has_times and (undated_count := int(np.isnat(stories.times).sum())):
        warnings.append(f"{pluralize(undated_count, 'story', 'stories')} with no time, each kept beside its neighbour")
    untitled_mask = is_blank(stories.titles)
    if untitled_mask.any() and (empty_count := int((untitled_mask & is_blank(stories.texts)).sum())):
        warnings.append(f"{pluralize(empty_count, 'story', 'stories')} with no text")
    return [f"{stream.name}: {warning}" for warning in warnings]


def is_newest_first(times: Times) -> bool:
    """Return whether at least 80% of the nonzero steps in `times`, shape (story_count,), are negative."""
    steps = np.diff(times[~np.isnat(times)].view(np.int64))
    return bool(steps.any() and (steps < 0).sum() / np.count_nonzero(steps) >= _MIN_DESCENDING_FRACTION)


def compute_time_order(times: Times) -> Ints:
    """Return the indices that stably sort `times`, shape (story_count,).

    A NaT sorts with the previous dated story, or with the next if there is none.
    """
    dated_mask = ~np.isnat(times)
    if not dated_mask.any():
        return np.arange(len(times))
    previous_dated_indices = np.maximum.accumulate(np.where(dated_mask, np.arange(len(times)), dated_mask.argmax()))
    return np.argsort(times[previous_dated_indices].view(np.int64), kind="stable")
