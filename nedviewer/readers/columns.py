"""Mapping of table columns to story fields, by name and content, including times that span several columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from string.templatelib import Template

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nedviewer.readers.cells import TEXT, compute_byte_lengths, is_blank, trim_whitespace
from nedviewer.readers.column_names import FIELD_ALIASES, normalize_column_name
from nedviewer.readers.dates import classify_time_values, parse_dates
from nedviewer.readers.options import DATE_ORDERS, FIELDS, Field
from nedviewer.readers.plain_text import convert_cell, convert_to_plain_text
from nedviewer.readers.table import InputTable
from nedviewer.stream.stream import create_blank_column
from nedviewer.support.errors import Message, OptionRef, ReadError
from nedviewer.support.formatting import format_list

_WORD = re.compile(r"[\"'“‘(¿¡]*[^\s\d/:;=_@]+[:;]?")
_UNSPACED_SCRIPT = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]")
_COMPARED_ROWS = 200
_EPOCH_TIME = re.compile(r"\d{9,19}(\.\d*)?")
_TIME_COLUMN_NAME = re.compile(r"(time|date|creat|publish|posted|utc|epoch|^ts$)(?!.*id$)")
_TIME_OF_DAY_NAMES = ("time", "hour", "uhrzeit", "zeit", "hora", "heure", "ora", "время", "时间", "時間", "시간")
# A short value with a year and another number, or with a time of day.
_DATE_LIKE = re.compile(r"(?!.*://)(?=.{8,50}$)(?=\D*\d+\D+\d).*((?<!\d)(19|20)\d\d(?!\d)|\d:\d\d)")
_DATE_COLUMN_NAME = re.compile(r"date$|^date|datum|fecha|дата|日期|时间|날짜|^(data|posted|created|when)$")
# A column is the body, rather than a summary, if it has this many times as much text.
_MIN_BODY_RATIO = 2


@dataclass(frozen=True)
class ColumnMapping:
    """The column name of each mapped field.

    `warnings` describe inferences for the user to confirm, and `error_message` is set if no text column can be
    selected. `summary_column` supplies the text of rows that have none.
    """

    column_names: Mapping[Field, str]
    warnings: tuple[str, ...] = ()
    error_message: str | None = None
    summary_column: str | None = None

    def require_valid(self) -> ColumnMapping:
        """Return this mapping, or raise `ReadError` if it has an `error_message`."""
        if self.error_message:
            raise ReadError(self.error_message)
        return self


def infer_column_mapping(table: InputTable, overrides: Mapping[Field, str]) -> ColumnMapping:
    """Return the mapping of `table`, inferring each field that `overrides` does not specify."""
    sample_column = cache(table.sample_values)
    column_names = {field: table.require_column(name) for field, name in overrides.items() if name}
    warnings: list[str | Template] = []
    error_message = summary_column = None

    def list_unmapped_columns() -> list[str]:
        return [column_name for column_name in table.columns if column_name not in column_names.values()]

    def list_time_columns() -> list[str]:
        return [
            column_name
            for column_name in list_unmapped_columns()
            if _is_time_column(table, column_name, sample_column(column_name))
        ]

    for field in (field for field in FIELDS if field not in overrides):
        candidates = _find_field_columns(list_unmapped_columns(), field)
        valid = [name for name in candidates if _is_valid_for_field(field, name, sample_column(name), column_names)]
        # Without a valid candidate, an empty or unreadable column is still mapped to the field.
        fallbacks = [name for name in candidates if field == "time" or normalize_column_name(name) == field]
        if field == "time" and not valid and list_time_columns():
            fallbacks = [name for name in candidates if classify_time_values(sample_column(name)) != "clock"]
        if field == "time" and valid:
            column_names[field] = _select_time_column(table, valid)
            if valid[0] != column_names[field] and _are_small_numbers(sample_column(valid[0])):
                warnings.append(
                    f"the time is read from {column_names[field]!r} alone, since {valid[0]!r} holds plain "
                    "numbers; write a time of day as 13:00"
                )
        elif valid or fallbacks:
            column_names[field] = (valid or fallbacks)[0]

    if "time" not in column_names | dict(overrides) and (time_columns := list_time_columns()):
        option = OptionRef("time_column")
        if len(time_columns) == 1:
            column_names["time"] = time_columns[0]
            # "data" is Portuguese and Italian for date, but too common in English to be an alias.
            if normalize_column_name(time_columns[0]) != "data":
                warnings.append(t"the column {time_columns[0]!r} is read as the time; {option} selects another")
        else:
            warnings.append(t"{format_list(time_columns)} hold dates, and none is used; choose one with {option}")

    elif "time" not in column_names | dict(overrides):
        warnings += [
            t"the column {name!r} seems to hold dates, but {sample_column(name)[0][:60]!r} cannot be read as one, "
            t"so the stories stay in the file's order; write dates as 2024-03-01"
            for name in list_unmapped_columns()
            if _resembles_dates(name, sample_column(name))
        ][:1]

    named_column, option = column_names.get("text"), OptionRef("text_column")
    if "text" not in overrides and normalize_column_name(named_column or "") != "text":
        sizes = {
            name: _compute_text_size(table, name) for name in list_unmapped_columns() if _is_prose(sample_column(name))
        }
        prose_columns = sorted(sizes, key=lambda name: -sizes[name])
        if prose_columns and named_column:
            if sizes[prose_columns[0]] > _MIN_BODY_RATIO * _compute_text_size(table, named_column):
                column_names["text"], summary_column = prose_columns[0], named_column
                warnings.append(
                    t"the column {prose_columns[0]!r} is read as the text, since it is much longer than "
                    t"{named_column!r}; {option} selects another"
                )
        elif prose_columns and "title" in column_names:
            if sizes[prose_columns[0]] > _compute_text_size(table, column_names["title"]):
                column_names["text"] = prose_columns[0]
                warnings.append(
                    t"the column {prose_columns[0]!r}, the longest prose, is read as the text; {option} selects another"
                )
            else:
                warnings.append(t"only titles are read; to read {format_list(prose_columns)} as well, use {option}")
        elif prose_columns:
            column_names["text"] = prose_columns[0]
            if len(prose_columns) > 1:
                error_message = Message(
                    t"the columns {format_list(prose_columns)} could each be the story text; choose with {option}"
                )
    if table.is_unstructured and not overrides:
        column_names["text"] = line_column = next(iter(table.columns))
        if re.fullmatch(r"\w+", line_column):  # Probably the header of a table with one column.
            warnings.append(f"each line below {line_column!r} is read as a story")
        else:
            error_message = Message(
                t"is plain text, not a table or a known download; to read each line as a story, use "
                t"{OptionRef('text_column', line_column)}, or to read the file as one story, open its directory"
            )
    elif table.unit == "line" and not overrides and column_names.get("text") and _has_no_header(table):
        warnings.append(t"each line is a story, with {column_names['text']!r} as its text; {option} selects another")
    if "text" not in column_names and "title" not in column_names:
        error_message = Message(
            t"no column holds story text; {table.column_summary}; name one with {OptionRef('text_column')}"
        )
    return ColumnMapping(
        column_names,
        tuple(Message(t"{table.name}: {warning}") for warning in warnings),
        error_message and Message(t"{table.name}: {error_message}"),
        summary_column,
    )


def extract_field(table: InputTable, mapping: ColumnMapping, field: Field) -> pa.ChunkedArray:
    """Return the values of `field` in `table` under `mapping`: text, or possibly timestamps for the time."""
    if (column_name := mapping.column_names.get(field)) is None:
        return create_blank_column(len(table))
    if field == "time" and (joined := _join_time_columns(table, column_name)) is not None:
        return joined
    if field == "time" and pa.types.is_timestamp(table.columns[column_name].type):
        return table.columns[column_name]
    column = _get_field_text(table, column_name, field)
    # Fill blanks from variants of the same key, and from a summary where a feed item has no text.
    fallback_names = [
        name for name in table.columns if normalize_column_name(name) == normalize_column_name(column_name)
    ]
    if field == "text" and column_name in (candidates := _find_field_columns(list(table.columns), field)):
        fallback_names += [
            name for name in candidates[candidates.index(column_name) + 1 :] if _is_prose(table.sample_values(name))
        ]
    if field == "text" and mapping.summary_column:
        fallback_names.append(mapping.summary_column)
    for name in fallback_names:
        if name not in mapping.column_names.values() and (blank_mask := is_blank(column)).any():
            column = pc.if_else(blank_mask, _get_field_text(table, name, field), column)
    return column if field in ("text", "title") else trim_whitespace(column)


def _get_field_text(table: InputTable, column_name: str, field: Field) -> pa.ChunkedArray:
    column = table.get_text(column_name)
    may_have_markup = field in ("text", "title", "source") and column_name not in table.plain_text_columns
    return convert_to_plain_text(column) if may_have_markup else column


def _compute_text_size(table: InputTable, column_name: str) -> int:
    return int(compute_byte_lengths(table.get_text(column_name)).sum())


def _has_no_header(table: InputTable) -> bool:
    return all(re.fullmatch(r"Column \d+", column_name) for column_name in table.columns)


def _resembles_dates(column_name: str, sample: list[str]) -> bool:
    """Return whether a column that is not readable as dates has their form, or has digits and a date's name."""
    if _DATE_COLUMN_NAME.search(normalize_column_name(column_name)):
        return 2 * sum(len(value) <= 50 and bool(re.search(r"\d", value)) for value in sample) > len(sample)
    date_count = sum(" " in value and bool(_DATE_LIKE.match(value)) for value in sample)
    return date_count > 0.8 * len(sample) and classify_time_values(sample) == "unreadable"


def _find_field_columns(column_names: list[str], field: Field) -> list[str]:
    candidates = [
        column_name for column_name in column_names if normalize_column_name(column_name) in FIELD_ALIASES[field]
    ]
    return sorted(candidates, key=lambda column_name: FIELD_ALIASES[field].index(normalize_column_name(column_name)))


def _is_valid_for_field(field: Field, column_name: str, sample: list[str], mapped_columns: Mapping[Field, str]) -> bool:
    key = normalize_column_name(column_name)
    if not sample:
        return False
    if field == "time":
        return classify_time_values(sample) in ("date", "number")
    if key == "story":
        return _is_prose(sample) if field == "text" else "text" in mapped_columns or not _is_prose(sample)
    if field == "url" and key != "url":
        return not _is_prose(sample)
    if field == "text" and key != "text":
        return not all(re.fullmatch(r"[\d\W]*|https?:\S*", value) for value in sample)
    return True


def _is_prose(sample: list[str]) -> bool:
    def is_sentence(value: str) -> bool:
        tokens = convert_cell(value).split()
        word_count = sum(bool(_WORD.fullmatch(token)) for token in tokens)
        return word_count >= max(3, 0.6 * len(tokens)) or len(_UNSPACED_SCRIPT.findall(value)) >= 6

    is_varied = 4 * len(set(sample)) > len(sample)
    return is_varied and 2 * sum(map(is_sentence, sample)) > len(sample) and not _are_dates(sample)


def _select_time_column(table: InputTable, candidates: Sequence[str]) -> str:
    """Return the first of `candidates`, unless it contains small numbers or another has its dates with times."""

    def rank_candidate(column_name: str) -> tuple[bool, bool]:
        has_small_numbers = _are_small_numbers(table.sample_values(column_name))
        return has_small_numbers, has_small_numbers and normalize_column_name(column_name) == "time"

    first, *others = sorted(candidates, key=rank_candidate) if len(candidates) > 1 else candidates
    return next((other for other in others if _is_more_precise(table, other, first)), first)


def _are_small_numbers(sample: list[str]) -> bool:
    """Return whether `sample` is numeric but not epoch times, such as a duration in minutes or 1300 for 13:00."""
    return classify_time_values(sample) == "number" and not any(map(_EPOCH_TIME.fullmatch, sample))


def _is_time_column(table: InputTable, column_name: str, sample: list[str]) -> bool:
    """Return whether a column with an unrecognized `column_name` contains times, judging by `sample`."""
    if normalize_column_name(column_name) == "year":
        return bool(sample and table.find_column("month") and table.find_column("day"))
    has_epoch_times = (
        sample
        and _TIME_COLUMN_NAME.search(normalize_column_name(column_name))
        and all(map(_EPOCH_TIME.fullmatch, sample))
    )
    return bool(has_epoch_times) or _are_dates(sample)


def _are_dates(sample: list[str]) -> bool:
    date_like = [value for value in sample if len(re.findall(r"\d+|[^\W\d]{3,}", value)) >= 3 or "T" in value]
    return 2 * len(date_like) > len(sample) and classify_time_values(date_like) == "date"


def _join_time_columns(table: InputTable, column_name: str) -> pa.ChunkedArray | None:
    """Return `column_name` joined with any separate month, day and time-of-day columns, or None if there are none."""
    has_date_parts = (
        normalize_column_name(column_name) == "year" and table.find_column("month") and table.find_column("day")
    )
    time_of_day_column = _find_time_of_day_column(table, column_name)
    if not has_date_parts and not time_of_day_column:
        return None
    values = table.get_trimmed_text(column_name)
    times = pc.replace_substring_regex(values, r"[T ]00:00:00(\.0+)?Z?$", "")
    if has_date_parts:
        parts = times, table.get_trimmed_text("month"), table.get_trimmed_text("day")
        times = pc.binary_join_element_wise(*parts, pa.scalar("-", TEXT))
    if time_of_day_column:
        times = pc.binary_join_element_wise(times, table.get_trimmed_text(time_of_day_column), pa.scalar(" ", TEXT))
    return pc.if_else(is_blank(values), values, times)


def _find_time_of_day_column(table: InputTable, column_name: str) -> str | None:
    time_of_day_column = table.find_column(*_TIME_OF_DAY_NAMES)
    if (
        time_of_day_column is None
        or time_of_day_column == column_name
        or classify_time_values(table.sample_values(time_of_day_column)) != "clock"
    ):
        return None
    has_time_of_day = any(re.search(r"\d:\d", value.split("00:00:00")[0]) for value in table.sample_values(column_name))
    return None if has_time_of_day else time_of_day_column


def _is_more_precise(table: InputTable, candidate: str, column_name: str) -> bool:
    """Return whether `candidate` adds times of day to the dates in `column_name`, possibly in another time zone."""
    if _find_time_of_day_column(table, column_name):
        return False
    for order in DATE_ORDERS:
        days, times = (
            parse_dates(table.columns[name][:_COMPARED_ROWS], order, str).times for name in (column_name, candidate)
        )
        days, times = days[~np.isnat(days)], times[~np.isnat(days)]
        are_days_midnight, are_times_midnight = (
            (values == values.astype("datetime64[D]")).all() for values in (days, times)
        )
        distance_from_noon = abs(times - days - np.timedelta64(12, "h"))
        if are_days_midnight and not are_times_midnight and (distance_from_noon <= np.timedelta64(26, "h")).all():
            return True
    return False
