"""Parsers for JSON Lines, and for JSON documents that contain a list of stories."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from nedviewer.readers import limits
from nedviewer.readers.cells import build_nested_chunks, build_text_column
from nedviewer.readers.column_names import is_text_column_name
from nedviewer.readers.decoding import BLOCK_BYTES, TWITTER_ARCHIVE_PREFIX
from nedviewer.readers.formats.json_pages import Record, extract_page_records
from nedviewer.readers.formats.line_parser import Bytes, ErrorHandler, LineParser, raise_error
from nedviewer.readers.table import InputTable, flatten_columns
from nedviewer.support.arrays import Ints
from nedviewer.support.errors import InputError, ReadError
from nedviewer.support.progress import Progress

_FIRST_BLOCK_BYTES = 32 * 1024
_BATCH_SIZE = 2000
_PAGE_KEYS = ("articles", "results", "docs", "data", "items", "posts", "stories", "entries")
_WHITESPACE = re.compile(r"[\s\ufeff]*")
_DECODER = json.JSONDecoder(strict=False)


class JsonLinesParser(LineParser):
    """Incremental parser for JSON Lines."""

    def __init__(self, name: str, on_error: ErrorHandler = raise_error) -> None:
        super().__init__(name, on_error)
        # Arrow uses the schema of earlier lines, because its own inference would parse some ids as dates.
        self._schema = pa.schema([])
        self._block_bytes = _FIRST_BLOCK_BYTES

    def _parse_block(self, block: Bytes, line_ends: Ints, is_final: bool) -> tuple[InputTable, int]:
        self._block_bytes = BLOCK_BYTES
        return self._parse_with_arrow(block, line_ends) or self._parse_with_python(block), len(line_ends)

    def _parse_with_arrow(self, block: Bytes, line_ends: Ints) -> InputTable | None:
        starts = np.concatenate([[0], line_ends[:-1] + 1])
        line_indices = np.flatnonzero(line_ends > starts)
        if not self._schema or (np.frombuffer(block, np.uint8)[starts[line_indices]] != ord("{")).any():
            return None
        try:
            parsed = pyarrow.json.read_json(
                pa.BufferReader(pa.py_buffer(block)),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
                pyarrow.json.ParseOptions(explicit_schema=self._schema, unexpected_field_behavior="error"),
            )
            parsed.validate(full=True)
        except pa.ArrowException:
            return None
        if len(parsed) != len(line_indices):
            return None
        return InputTable(self.name, flatten_columns(parsed), "line", self._line_number + line_indices)

    def _parse_with_python(self, block: Bytes) -> InputTable:
        records, flattened, line_numbers = [], [], []
        for line_index, line in enumerate(block.decode().split("\n")):
            if line := line.strip().removeprefix("\ufeff"):
                try:
                    record = _decode_json(line, _DECODER.decode, self.name, self._line_number + line_index)
                    flat_record = _flatten_record(record, self._format_location(line_index))
                    story_records = _extract_stories(record, flat_record, self._format_location(line_index))
                except InputError as error:
                    self._on_error(error)
                    continue
                if story_records == [flat_record]:  # The schema must exclude pages, which Arrow cannot expand.
                    records.append(record)
                flattened += story_records
                line_numbers += [self._line_number + line_index] * len(story_records)
        table = _build_table(self.name, flattened, np.array(line_numbers, np.int64))
        with suppress(pa.ArrowException, OverflowError, UnicodeError, TypeError):  # Types that vary by line.
            inferred_schema = pa.schema(pa.array(records).type)
            self._schema = pa.unify_schemas([self._schema, inferred_schema])
        return table


def read_json(name: str, data: bytearray, progress: Progress) -> InputTable:
    """Return the longest list of stories in `data`, the JSON file `name`, reporting to `progress`."""

    def check_cancellation(record: Record) -> Record:
        progress.raise_if_cancelled()  # Calling back into Python also lets other threads run.
        return record

    text = data[prefix.end() if (prefix := TWITTER_ARCHIVE_PREFIX.match(data)) else 0 :].decode()
    decoder = json.JSONDecoder(strict=False, object_hook=check_cancellation)
    document = _decode_json(text, partial(_decode_appended_values, decoder), name, 1)
    page_records = extract_page_records(document)
    lists = list(_iter_record_lists(document, name, 1)) if page_records is None else [page_records]
    records = max(lists, key=lambda candidate: (_are_stories(candidate), len(candidate)), default=[])
    if not records and isinstance(document, list) and document:
        _check_nesting(document, name, 1)
        records = document
    parts = []
    for start in range(0, len(records), _BATCH_SIZE):
        progress.report(start / len(records))
        batch = enumerate(records[start : start + _BATCH_SIZE], start + 1)
        located_records = ((record, f"{name}, item {number}") for number, record in batch)
        flattened = [
            item
            for record, location in located_records
            for item in _extract_stories(record, _flatten_record(record, location), location)
        ]
        parts.append(_build_table(name, flattened, np.arange(len(flattened))))
    table = replace(InputTable.concatenate(name, parts), unit="item", row_numbers=np.arange(sum(map(len, parts))) + 1)
    if sum(len(candidate) > 1 and _are_stories(candidate) for candidate in lists) > 1:
        return table.with_warning(f"{name}: holds several lists of stories; only the longest is read")
    return table


def _decode_appended_values(decoder: json.JSONDecoder, text: str) -> Any:
    """Return the one value in `text`, or a list of the replies that were appended to it."""
    values, offset = list[Any](), 0
    while (offset := match.end() if (match := _WHITESPACE.match(text, offset)) else offset) < len(text) or not values:
        value, offset = decoder.raw_decode(text, offset)
        values.append(value)
    return (
        values[0]
        if len(values) == 1
        else [item for value in values for item in (value if isinstance(value, list) else [value])]
    )


def _decode_json(text: str, decode: Callable[[str], Any], name: str, first_line: int) -> Any:
    try:
        return decode(text)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at').lower()} at character {error.colno}"
        raise ReadError(f"{name}, line {first_line + error.lineno - 1}: is not valid JSON: {cause}") from error
    except RecursionError as error:
        raise limits.create_depth_error(f"{name}, line {first_line}") from error
    except ValueError as error:
        raise ReadError(f"{name}, line {first_line}: holds a number with too many digits") from error


def _iter_record_lists(value: Any, name: str, depth: int) -> Iterator[list[Record]]:
    """Yield every interpretation of `value`, or of a nested value, as a list of records."""
    if depth > limits.MAX_NESTING_DEPTH:
        raise limits.create_depth_error(name)
    if isinstance(value, list) and value:
        limits.check_story_count(name, len(value))
        if isinstance(value[0], dict):
            yield value
        elif depth == 1 and all(isinstance(item, str) for item in value):
            yield [{"text": item} for item in value]
    elif isinstance(value, dict) and value:
        members = list(value.values())
        if any(isinstance(member, str) and is_text_column_name(key) for key, member in value.items()):
            yield [value]
        if _are_groups(members):
            yield [
                {"group": key, **item} if isinstance(item, dict) else item
                for key, member in value.items()
                for item in member
            ]
            return
        if all(isinstance(member, dict) for member in members):
            if any(map(is_text_column_name, value)):  # Column-oriented, as pandas writes it.
                rows = dict.fromkeys(row for member in members for row in member)
                limits.check_shape(name, len(rows), len(members))
                yield [{key: value[key].get(row) for key in value} for row in rows] or [{}]
            elif len(members) > 1:
                yield [{"id": key, **member} for key, member in value.items()]
        for member in members:
            yield from _iter_record_lists(member, name, depth + 1)


def _are_stories(value: Any) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and isinstance(value[0], dict)
        and any(map(is_text_column_name, value[0]))
    )


def _are_groups(members: list[Any]) -> bool:
    """Return whether all `members` are lists of stories with the same keys, such as one list for each day."""
    groups = [member for member in members if member != []]
    return len(groups) > 1 and all(_are_stories(group) and group[0].keys() == groups[0][0].keys() for group in groups)


def _extract_stories(record: Record, flat_record: Record, location: str) -> list[Record]:
    """Return the stories in `flat_record` if it is a page of an API response, or else the record itself."""
    if (page_records := extract_page_records(record)) is not None:
        return [_flatten_record(story, location) for story in page_records]
    lists = {key.rpartition(".")[2]: value for key, value in flat_record.items() if isinstance(value, list)}
    page = next((lists[key] for key in _PAGE_KEYS if _are_stories(lists.get(key))), []) if lists else []
    is_page = (page or [] in (lists.get("articles"), lists.get("results"))) and not any(
        is_text_column_name(key) or (isinstance(value, str) and value.count(" ") > 9)
        for key, value in flat_record.items()
    )
    return [_flatten_record(story, location) for story in page] if is_page else [flat_record]


def _flatten_record(record: Any, location: str, prefix: str = "", depth: int = 1) -> Record:
    """Return `record` without nesting: {"source": {"name": …}} becomes {"source.name": …}."""
    if not isinstance(record, dict):
        raise ReadError(f'{location}: is not a JSON object, such as {{"text": …}}')
    flat_record: Record = {}
    for key, value in record.items():
        if isinstance(value, dict | list):
            _check_nesting(value, location, depth + 1)
        if isinstance(value, dict):
            flat_record |= _flatten_record(value, location, f"{prefix}{key}.", depth + 1)
        else:
            flat_record[prefix + key] = value
    return flat_record


def _check_nesting(value: Record | list[Any], location: str, depth: int) -> None:
    if depth > limits.MAX_NESTING_DEPTH:
        raise limits.create_depth_error(location)
    for member in value.values() if isinstance(value, dict) else value:
        if isinstance(member, dict | list):
            _check_nesting(member, location, depth + 1)


def _build_table(name: str, records: Sequence[Record], line_numbers: Ints) -> InputTable:
    keys = dict.fromkeys(key for record in records for key in record)
    limits.check_shape(name, len(records), len(keys))
    values_by_name = {key.encode(errors="replace").decode(): [record.get(key) for record in records] for key in keys}
    columns = {column_name: build_text_column(values) for column_name, values in values_by_name.items()}
    return InputTable(name, columns, "line", line_numbers, nested_chunks=build_nested_chunks(values_by_name))
