"""Vectorized parsing of a date column, with one day/month order for all of its rows."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nedviewer.readers.cells import TEXT, compute_byte_lengths, encode_dictionary, to_text_column
from nedviewer.readers.date_patterns import DatePattern, parse_date_pattern
from nedviewer.readers.options import DATE_ORDERS, DateOrder
from nedviewer.stream.stream import TIME_DTYPE
from nedviewer.support.arrays import Array, Floats, Ints, Mask, Times
from nedviewer.support.errors import Message, OptionRef, ReadError

_MICROSECONDS_PER_SECOND = 1_000_000
_MICROSECONDS_PER_DAY = 86_400 * _MICROSECONDS_PER_SECOND
_NO_TIME = np.datetime64("NaT", "us")
_MIN_TIME, _MAX_TIME = np.datetime64("1000-01-01", "us"), np.datetime64("3000-01-01", "us")
_MAX_DATE_LENGTH = 100
_SPREADSHEET_DAYS_TO_1970 = 25_569


class AmbiguousDateError(ReadError):
    """Several date orders fit the column. `interpretations` maps each to the value of the date `example`."""

    def __init__(self, location: str, example: str, interpretations: dict[DateOrder, np.datetime64]) -> None:
        options = Message.join_parts(" or ", (OptionRef("date_order", order) for order in interpretations))
        super().__init__(
            t"{location}: the date {example!r} is ambiguous, and no other row tells whether the "
            t"{' or the '.join(interpretations)} comes first; choose with {options}"
        )
        self.example = example
        self.interpretations = interpretations


@dataclass(frozen=True)
class ParsedDates:
    """`times` and `unreadable_mask` have shape (row_count,), and an unreadable row's time is NaT.

    `order` is the date order that was applied, or None if it had no effect.
    """

    times: Times
    unreadable_mask: Mask
    order: DateOrder | None = None


def parse_dates(column: pa.ChunkedArray, order: DateOrder | None, format_location: Callable[[int], str]) -> ParsedDates:
    """Return the dates of `column` in UTC.

    If `order` is None it is inferred, and `AmbiguousDateError` is raised if that is impossible. `format_location`
    formats a row index for error messages.
    """
    if (times := _parse_iso_times(column)) is not None:
        # Databases write the year 1 or 9999 for "no date".
        return ParsedDates(np.where(_is_in_time_range(times), times, _NO_TIME), np.zeros(len(times), bool))
    parser = _DateColumnParser(pc.utf8_trim_whitespace(to_text_column(column)))
    if order or not parser.ambiguous_mask.any():
        return parser.parse_in_order(order or "day")
    interpretations = [parser.parse_in_order(candidate) for candidate in DATE_ORDERS]
    if (
        not parser.can_start_with_year
        and min(candidate.unreadable_mask.sum() for candidate in interpretations[:2]) == 0
    ):
        del interpretations[2]
    consistent = [
        candidate for candidate in interpretations if not candidate.unreadable_mask[parser.ambiguous_mask].any()
    ]
    if not consistent:
        is_not_day_first, is_not_month_first = (candidate.unreadable_mask for candidate in interpretations[:2])
        day_rows = np.flatnonzero(is_not_month_first & ~is_not_day_first).tolist()
        month_rows = np.flatnonzero(is_not_day_first & ~is_not_month_first).tolist()
        if day_rows and month_rows:
            raise ReadError(
                f"{format_location(day_rows[0])}: the date {parser[day_rows[0]]!r} has the day first, but "
                f"{parser[month_rows[0]]!r} ({format_location(month_rows[0])}) has the month first; "
                "one column must keep to one order"
            )
        return min(interpretations, key=lambda candidate: int(candidate.unreadable_mask.sum()))
    differing_rows = np.flatnonzero(consistent[0].times.view(np.int64) != consistent[-1].times.view(np.int64))
    if len(differing_rows):
        row_index = int(differing_rows[0])
        raise AmbiguousDateError(
            format_location(row_index),
            parser[row_index],
            {candidate.order or "day": candidate.times[row_index] for candidate in consistent},
        )
    return consistent[0] if len(consistent) == 1 else ParsedDates(consistent[0].times, consistent[0].unreadable_mask)


def classify_time_values(values: Sequence[str]) -> str:
    """Return the most frequent `DatePattern.kind` of `values`, or "missing" if all are missing."""
    templates = [re.sub(r"[0-9]", "0", value[:_MAX_DATE_LENGTH]) for value in values]
    kind_by_template = {template: parse_date_pattern(template.encode()).kind for template in set(templates)}
    kinds = [kind_by_template[template] for template in templates if kind_by_template[template] != "missing"]
    return max(sorted(set(kinds)), key=kinds.count, default="missing")


def _parse_iso_times(column: pa.ChunkedArray) -> Times | None:
    """Parse timestamps, or ISO 8601 text with a zone in every row or in none. Return None for other columns."""
    if pa.types.is_timestamp(column.type):
        return column.to_numpy().astype(TIME_DTYPE)
    text = to_text_column(column)
    missing_mask = compute_byte_lengths(text) == 0
    if missing_mask.any():
        text = pc.if_else(pa.array(missing_mask), pa.scalar(None, TEXT), text)
    for zone in ("UTC", None):
        with suppress(pa.ArrowInvalid):
            text.drop_null()[:1].cast(pa.timestamp("us", zone))  # Failing on every row would be slow.
            return text.cast(pa.timestamp("us", zone)).to_numpy().astype(TIME_DTYPE)
    return None


def _is_in_time_range(times: Times) -> Mask:
    return (times >= _MIN_TIME) & (times < _MAX_TIME)


class _DateColumnParser:
    """Splits a column of dates, in any mix of formats, into numeric parts."""

    def __init__(self, column: pa.ChunkedArray) -> None:
        self._text = pc.utf8_slice_codeunits(column, 0, _MAX_DATE_LENGTH).combine_chunks()
        _, offsets, data_buffer = self._text.buffers()
        self._starts = np.frombuffer(offsets, np.int64)[: len(column)]
        self._bytes = np.frombuffer(data_buffer or b" ", np.uint8)
        zeroed = np.where((self._bytes > ord("0")) & (self._bytes <= ord("9")), ord("0"), self._bytes)
        templates = pa.Array.from_buffers(pa.large_binary(), len(column), [None, offsets, pa.py_buffer(zeroed)])
        self._codes, distinct = encode_dictionary(pa.chunked_array([templates]))
        self._patterns = [parse_date_pattern(template) for template in distinct.to_pylist()]
        self.ambiguous_mask: Mask = self._map_patterns(lambda pattern: "first" in pattern.spans)
        self.can_start_with_year = any(pattern.can_start_with_year for pattern in self._patterns)
        self._time_of_day, self._is_valid_time_of_day = self._parse_time_of_day()

    def __getitem__(self, row_index: int) -> str:
        return self._text[row_index].as_py()

    def parse_in_order(self, order: DateOrder) -> ParsedDates:
        """Return the dates, interpreting those of three ambiguous numbers in `order`."""
        year_part, month_part, day_part = {
            "day": ("last", "middle", "first"),
            "month": ("last", "first", "middle"),
            "year": ("first", "middle", "last"),
        }[order]
        year = self._parse_digits("year", year_part)
        month = self._parse_digits("month", month_part) + self._map_patterns(lambda pattern: pattern.month)
        day = self._parse_digits("day", day_part)
        all_zero_mask = (year == 0) & (month == 0) & (day == 0)
        day += self._compute_lengths("day", day_part) == 0
        year = np.where(self._compute_lengths("year", year_part) == 2, year + np.where(year < 69, 2000, 1900), year)
        months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
        days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
        times = self._convert_to_utc(days.astype(TIME_DTYPE) + self._time_of_day.astype("timedelta64[us]"))
        date_mask = self._map_patterns(lambda pattern: pattern.kind == "date")
        is_valid = (
            date_mask
            & self._is_valid_time_of_day
            & (month >= 1)
            & (month <= 12)
            & (days.astype("datetime64[M]") == months)
        )
        times[~is_valid] = _NO_TIME
        number_mask = self._map_patterns(lambda pattern: pattern.kind == "number") | self._find_epoch_milliseconds(
            times
        )
        if number_mask.any():
            times[number_mask] = _convert_numeric_times(self._text.filter(number_mask).cast(pa.float64()).to_numpy())
        missing_mask = (
            self._map_patterns(lambda pattern: pattern.kind == "missing")
            | (date_mask & all_zero_mask)
            | (is_valid & (year % 9998 == 1))
        )
        readable_mask = _is_in_time_range(times)
        return ParsedDates(
            np.where(readable_mask, times, _NO_TIME),
            ~readable_mask & ~missing_mask,
            order if self.ambiguous_mask.any() else None,
        )

    def _find_epoch_milliseconds(self, times: Times) -> Mask:
        """Return a mask of the 12-digit values, unless one is a compact date such as 202403011200."""
        digits = pc.match_substring_regex(self._text, r"^[1-9]\d{11}$").to_numpy(zero_copy_only=False)
        return digits if not _is_in_time_range(times[digits]).any() else np.zeros(len(times), bool)

    def _parse_time_of_day(self) -> tuple[Ints, Mask]:
        hour, minute, second = (self._parse_digits(part) for part in ("hour", "minute", "second"))
        is_valid = (minute < 60) & (second <= 60) & ((hour < 24) | (hour + minute + second == 24))
        is_afternoon = self._map_patterns(lambda pattern: pattern.meridiem == "p")
        hour = np.where(
            self._map_patterns(lambda pattern: bool(pattern.meridiem)) & (hour <= 12),
            hour % 12 + 12 * is_afternoon,
            hour,
        )
        offset = (self._parse_digits("zone_hour") * 60 + self._parse_digits("zone_minute")) * self._map_patterns(
            lambda pattern: pattern.offset_sign
        )
        fraction = self._parse_digits("fraction") * 10 ** (6 - self._compute_lengths("fraction"))
        seconds = (hour * 60 + minute - offset) * 60 + second
        return seconds * _MICROSECONDS_PER_SECOND + fraction, is_valid & (abs(offset) <= 14 * 60)

    def _convert_to_utc(self, times: Times) -> Times:
        for zone in {pattern.zone for pattern in self._patterns if pattern.zone}:
            row_mask = (
                _is_in_time_range(times) & np.array([pattern.zone == zone for pattern in self._patterns])[self._codes]
            )
            times[row_mask] -= _compute_utc_offsets(times[row_mask], zone)
        return times

    def _map_patterns(self, function: Callable[[DatePattern], Any]) -> Array:
        return np.array([function(pattern) for pattern in self._patterns])[self._codes]

    def _find_spans(self, *parts: str) -> Ints:
        """Return the span of the first of `parts` in each pattern, shape (pattern_count, 2)."""
        return np.array(
            [
                next((pattern.spans[part] for part in parts if part in pattern.spans), (0, 0))
                for pattern in self._patterns
            ]
        )

    def _compute_lengths(self, *parts: str) -> Ints:
        return np.diff(self._find_spans(*parts))[:, 0][self._codes]

    def _parse_digits(self, *parts: str) -> Ints:
        starts, lengths = self._find_spans(*parts)[:, 0][self._codes] + self._starts, self._compute_lengths(*parts)
        values = np.zeros(len(starts), np.int64)
        for digit_index in range(lengths.max()):
            digits = self._bytes.take(starts + digit_index, mode="clip") - ord("0")
            values = np.where(digit_index < lengths, 10 * values + digits, values)
        return values


def _compute_utc_offsets(local_times: Times, zone: tzinfo) -> Array:
    if (fixed_offset := zone.utcoffset(None)) is not None:
        return np.array(fixed_offset, "timedelta64[us]")
    hours, hour_indices = np.unique(local_times.astype("datetime64[h]"), return_inverse=True)
    return np.array([zone.utcoffset(hour) for hour in hours.tolist()], "timedelta64[us]")[hour_indices]


def _convert_numeric_times(numbers: Floats) -> Times:
    """Convert years, spreadsheet serial dates, or epoch seconds, milliseconds, microseconds or nanoseconds."""
    if ((numbers >= 1500) & (numbers <= 2200) & (numbers == numbers.round())).all():
        return (numbers - 1970).astype(np.int64).astype("datetime64[Y]").astype(TIME_DTYPE)
    if ((numbers >= 20_000) & (numbers <= 80_000)).all():
        microseconds = ((numbers - _SPREADSHEET_DAYS_TO_1970) * _MICROSECONDS_PER_DAY).round(-3)
    else:
        scale = np.select([abs(numbers) < limit for limit in (1e11, 1e14, 1e17)], [1e6, 1e3, 1], 1e-3)
        microseconds = (numbers * scale).round()
    return microseconds.clip(-1e18, 1e18).astype(np.int64).astype(TIME_DTYPE)
