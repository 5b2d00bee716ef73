"""The live source interface, and incremental parsing of its bytes into tables and streams."""

import codecs
import io
import re
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from nedviewer.readers import limits
from nedviewer.readers.builder import build_unsorted_stream, describe_unreadable_date
from nedviewer.readers.cells import compute_byte_lengths
from nedviewer.readers.columns import ColumnMapping, extract_field, infer_column_mapping
from nedviewer.readers.dates import parse_dates
from nedviewer.readers.decoding import detect_encoding, reject_binary, sniff_text_format
from nedviewer.readers.formats.databases.document import RTF_MAGIC
from nedviewer.readers.formats.databases.registry import is_text_download
from nedviewer.readers.formats.delimited import DelimitedParser
from nedviewer.readers.formats.json_records import JsonLinesParser
from nedviewer.readers.formats.layouts import normalize_download
from nedviewer.readers.formats.line_parser import LineParser
from nedviewer.readers.options import ReadOptions
from nedviewer.readers.table import InputTable
from nedviewer.stream.stream import Stream, create_blank_column
from nedviewer.support.errors import InputError, Message, OptionRef, ReadError
from nedviewer.support.formatting import pluralize
from nedviewer.support.progress import Progress

_BINARY_MAGICS = (b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0", b"SQLite format 3", b"%PDF-", RTF_MAGIC)
_MAX_REPORTED_ERRORS = 5


@dataclass(frozen=True)
class SourceBatch:
    """The rows from one poll. If `is_restart`, the source was replaced and may repeat earlier rows."""

    table: InputTable | None = None
    warnings: tuple[str, ...] = ()
    is_restart: bool = False

    @classmethod
    def concatenate(cls, parts: Sequence[SourceBatch]) -> SourceBatch:
        """Return the consecutive `parts` of one source as a single batch."""
        tables = [part.table for part in parts if part.table]
        return cls(
            InputTable.concatenate(tables[0].name, tables) if tables else None,
            tuple(warning for part in parts for warning in part.warnings),
            any(part.is_restart for part in parts),
        )


class LiveSource(Protocol):
    """The interface of growing files, pipes and feeds."""

    name: str
    last_error: str
    """The reason that the source is currently unreadable, or ""."""

    def iter_batches(self, stop_event: threading.Event) -> Iterator[SourceBatch]:
        """Yield batches until `stop_event` is set or the source ends. An `InputError` is a permanent failure."""


class IncrementalParser:
    """Parses one JSON Lines or CSV file from chunks of any size. A malformed line is skipped with a warning."""

    def __init__(self, name: str, encoding: str | None, previous: IncrementalParser | None = None) -> None:
        """`encoding` is detected if None. `previous` is the parser of the file that the file `name` replaces."""
        self._name = name
        self._decoder = _create_decoder(detect_encoding(name, b"", encoding)) if encoding else None
        self._newline_decoder = io.IncrementalNewlineDecoder(None, translate=True)
        self._undecoded, self._unparsed = bytearray(), bytearray()
        self._parser: LineParser | None = None
        self._previous_parser: LineParser | None = (previous._parser or previous._previous_parser) if previous else None
        self._is_restart = previous is not None
        self._errors: list[InputError] = []

    def parse_chunk(self, data: bytes, is_final: bool = False) -> SourceBatch:
        """Buffer `data`, and return the records that are now complete. `is_final` marks the end of the file."""
        self._undecoded += data
        if self._parser is None and self._undecoded.startswith(_BINARY_MAGICS):
            raise self._create_format_error()
        text = self._newline_decoder.decode(self._decode_pending(is_final), is_final)
        self._unparsed += text.encode()
        limits.check_size(self._name, len(self._undecoded))
        self._parser = self._parser or self._select_parser(is_final)
        if self._parser is None:
            return SourceBatch()
        table = normalize_download(self._parser.parse(self._unparsed, Progress(), is_final))
        warnings = [*table.warnings, *self._drain_errors()]
        if "\ufffd" in text:
            warnings.append(Message(t"{self._name}: some characters cannot be read; name its {OptionRef('encoding')}"))
        is_restart, self._is_restart = self._is_restart, False
        return SourceBatch(table, tuple(warnings), is_restart)

    def _decode_pending(self, is_final: bool) -> str:
        """Decode the buffered bytes. The first complete lines that are not ASCII determine the encoding."""
        data = self._undecoded
        if self._decoder is None and data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            self._decoder = _create_decoder("utf-16")
        size = len(data) if is_final or self._decoder else max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        ready, self._undecoded = data[:size], data[size:]
        if self._decoder is None and not ready.isascii():
            self._decoder = _create_decoder(detect_encoding(self._name, ready))
        return self._decoder.decode(ready, is_final) if self._decoder else ready.decode()

    def _select_parser(self, is_final: bool) -> LineParser | None:
        data = self._unparsed
        if not re.search(rb"\S" if is_final else rb"(?m)^[ \t]*\S.*\n", data):
            limits.check_size(self._name, len(data))
            return None
        reject_binary(self._name, data)
        text_format = sniff_text_format(data)
        if text_format == "delimited" and is_text_download(data):
            raise ReadError(
                f"{self._name}: cannot be followed: it is a download from a news database, not JSON Lines or CSV; "
                "open it as a file instead"
            )
        if text_format == "delimited":
            previous_parser = self._previous_parser if isinstance(self._previous_parser, DelimitedParser) else None
            return DelimitedParser(self._name, self._errors.append, previous_parser)
        if text_format == "json-lines" or re.match(rb'\s*\{ *".*\}[ \t]*(\n|$)', data):
            return JsonLinesParser(self._name, self._errors.append)
        raise self._create_format_error()

    def _drain_errors(self) -> list[str]:
        warnings = [f"{error}; the line is skipped" for error in self._errors[:_MAX_REPORTED_ERRORS]]
        if omitted_count := len(self._errors) - len(warnings):
            warnings.append(f"{self._name}: skipped {pluralize(omitted_count, 'more broken line')}")
        self._errors.clear()
        return warnings

    def _create_format_error(self) -> InputError:
        return ReadError(f"{self._name}: cannot be followed: it is not uncompressed JSON Lines or CSV")


def _create_decoder(encoding: str) -> codecs.IncrementalDecoder:
    return codecs.getincrementaldecoder("utf-8-sig" if encoding == "utf-8" else encoding)("replace")


class BatchReader:
    """Converts a source's tables to streams with `options`.

    The column mapping, date order and row count persist between tables.
    """

    def __init__(self, options: ReadOptions) -> None:
        self._column_overrides = options.columns
        self._date_order = options.date_order
        self._mapping = ColumnMapping({})
        self._sample_tables: list[InputTable] = []
        self._filled_columns: set[str] = set()
        self._row_count = 0

    @property
    def has_row_number_ids(self) -> bool:
        return self._mapping.column_names.get("id") not in self._filled_columns

    def read(self, table: InputTable) -> Stream:
        """Return the stream of `table`. After `AmbiguousDateError`, the call may be repeated with additional rows."""
        previous_warnings = self._mapping.warnings
        self._update_mapping(table)
        blank_columns = dict.fromkeys(self._mapping.column_names.values(), create_blank_column(len(table)))
        table = replace(table, columns={**blank_columns, **table.columns})
        column = extract_field(table, self._mapping, "time")
        dates = parse_dates(column, self._date_order, table.format_location)
        self._date_order = self._date_order or dates.order
        stream = build_unsorted_stream(table, self._mapping, dates.times, self._row_count + 1)
        self._row_count += len(table)
        warnings = [
            *stream.warnings,
            *(warning for warning in self._mapping.warnings if warning not in previous_warnings),
        ]
        if unreadable_count := int(dates.unreadable_mask.sum()):
            count_text = pluralize(unreadable_count, "story", "stories")
            warnings.append(
                f"{describe_unreadable_date(column, dates, table.format_location)}; {count_text} kept with no time"
            )
        return replace(stream, warnings=tuple(warnings))

    def _update_mapping(self, table: InputTable) -> None:
        """Infer the mapping again if `table` has the first non-empty value of a column."""
        empty_columns = table.columns.keys() - self._filled_columns
        filled_columns = {
            column_name for column_name in empty_columns if compute_byte_lengths(table.get_text(column_name)).any()
        }
        if filled_columns or not self._sample_tables:
            self._filled_columns |= filled_columns
            self._sample_tables.append(table)
            mapping = infer_column_mapping(
                InputTable.concatenate(table.name, self._sample_tables), self._column_overrides
            )
            if not (mapping.error_message and self._mapping.column_names):
                self._mapping = mapping.require_valid()
