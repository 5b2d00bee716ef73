"""Parser for CSV and TSV, with delimiter detection and optional title rows above the header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from nedviewer.readers import limits
from nedviewer.readers.cells import TEXT, build_text_column, extract_first_bytes
from nedviewer.readers.column_names import (
    count_filled_cells,
    count_recognized_names,
    describe_header,
    find_header,
    is_essential_column,
    make_unique_column_names,
)
from nedviewer.readers.formats.line_parser import Bytes, ErrorHandler, LineParser, find_byte_offsets, raise_error
from nedviewer.readers.formula_escaping import unescape_formulas
from nedviewer.readers.table import InputTable, clean_grid
from nedviewer.support.arrays import Ints
from nedviewer.support.errors import ReadError
from nedviewer.support.progress import Progress

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_DELIMITER_DECLARATION = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_AMBIGUOUS_QUOTES_MESSAGE = (
    "quotes join lines that could also be rows of their own; save the file with commas between the cells"
)
_HEAD_BYTES = 256 * 1024
_HEAD_ROWS = 60
_BLOCK_BYTES = 12 * limits.MB
_MIN_ARROW_BLOCK_BYTES = 512 * 1024

csv.field_size_limit(max(csv.field_size_limit(), 4 * limits.MAX_STORY_BYTES))


class DelimitedParser(LineParser):
    """Incremental parser for delimited text."""

    def __init__(
        self, name: str, on_error: ErrorHandler = raise_error, previous_parser: DelimitedParser | None = None
    ) -> None:
        """A file with no header inherits the delimiter and columns of `previous_parser`, whose file it replaces."""
        super().__init__(name, on_error)
        self._previous_layout = (
            (previous_parser._delimiter, previous_parser._column_names)
            if previous_parser and previous_parser._column_names
            else None
        )
        self._block_bytes = _HEAD_BYTES
        self._delimiter: str = ","
        self._column_names: list[str] = []
        self._has_short_row_warning = self._is_unstructured = False

    def parse_complete_records(self, data: Bytes, progress: Progress, is_final: bool = False) -> tuple[InputTable, int]:
        """Extend `LineParser.parse_complete_records` to mark the lines of plain text as unstructured."""
        table, consumed_size = super().parse_complete_records(data, progress, is_final)
        return replace(table, is_unstructured=self._is_unstructured), consumed_size

    def _parse_block(self, block: Bytes, line_ends: Ints, is_final: bool) -> tuple[InputTable, int]:
        if not self._column_names:
            header, line_count = self._parse_header(block, is_final)
            if line_count or not self._column_names:
                return header, line_count
            table, line_count = self._parse_block(block, line_ends, is_final)
            return table.with_warning(*header.warnings), line_count
        self._block_bytes = _BLOCK_BYTES
        if result := self._parse_with_arrow(block, line_ends):
            return result
        self._block_bytes = _HEAD_BYTES  # The Python parser is slow, so it gets small blocks.
        table, line_count = self._parse_with_python(block, is_final)
        return _clean_table(table), line_count

    def _parse_header(self, block: Bytes, is_final: bool) -> tuple[InputTable, int]:
        head = block[: block.find(b"\n", _HEAD_BYTES) + 1 or None].decode()
        empty_table = InputTable.from_columns(self.name, {}, "line")
        if not head.strip():
            return empty_table, head.count("\n")
        if declaration := _DELIMITER_DECLARATION.match(head):
            head = head[declaration.end() - 1 :]
        candidates = [delimiter for delimiter in _DELIMITERS if delimiter == "," or delimiter in head]
        self._delimiter = (
            declaration[1] if declaration else max(candidates, key=lambda delimiter: _score_delimiter(head, delimiter))
        )
        end_lines, rows = _parse_head_rows(head, self._delimiter)
        header_index, has_header = find_header(rows)
        if self._previous_layout and not (has_header and count_recognized_names(rows[header_index])):
            self._delimiter, self._column_names = self._previous_layout
            return empty_table, 0
        if not is_final and not count_recognized_names(rows[header_index]) and len(rows) < 3:
            return empty_table, 0  # The rows written so far may all be title rows.
        width = len(rows[header_index]) if has_header else max(map(len, rows))
        if width == 1 or not (has_header or _score_delimiter(head, self._delimiter)[1] > 0.9):
            self._delimiter, width = _NO_DELIMITER, 1
            self._is_unstructured = bool(header_index) or not (has_header and count_recognized_names(rows[0]))
        limits.check_shape(self.name, 0, width)
        self._column_names = make_unique_column_names(rows[header_index] if has_header else [""] * width)
        header_table = replace(
            empty_table,
            columns=dict.fromkeys(self._column_names, build_text_column([])),
            warnings=tuple(describe_header(self.name, rows, header_index, has_header)),
        )
        return header_table, [0, *end_lines][header_index + has_header]

    def _parse_with_arrow(self, block: Bytes, line_ends: Ints) -> tuple[InputTable, int] | None:
        """Parse `block` if all its quotes are paired, or return None. Arrow silently accepts a stray quote."""
        quotes = find_byte_offsets(block, '"')
        last_lines = np.flatnonzero(quotes.searchsorted(line_ends) % 2 == 0)
        if not len(last_lines):
            return None
        size = int(line_ends[last_lines[-1]]) + 1
        quotes = quotes[quotes < size]
        adjacent_bytes = np.frombuffer(block, np.uint8)[np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])]
        if not np.isin(adjacent_bytes, list(f'"\n{self._delimiter}'.encode())).all():
            return None
        if self._delimiter == "\t" and len(last_lines) <= last_lines[-1]:
            tab_count = np.diff(find_byte_offsets(block, "\t").searchsorted(line_ends), prepend=0)
            is_complete = tab_count == len(self._column_names) - 1
            if np.delete(is_complete[: last_lines[-1]] & is_complete[1 : last_lines[-1] + 1], last_lines[:-1]).any():
                return None  # Two quotes may have joined lines that are each a row.
        first_lines = np.concatenate([[0], last_lines + 1])
        offsets = np.concatenate([[0], line_ends + 1])[first_lines]
        # No row may span three Arrow blocks.
        block_size = max(_MIN_ARROW_BLOCK_BYTES, 2 * int(np.diff(offsets).max()))
        try:
            columns = self._read_arrow_columns(pa.py_buffer(block)[:size], block_size)
        except ValueError:
            return None
        table = InputTable(self.name, columns, "line", self._line_number + first_lines[:-1])
        return _clean_table(table), int(first_lines[-1])

    def _read_arrow_columns(self, buffer: pa.Buffer, block_size: int) -> dict[str, pa.ChunkedArray]:
        parsed = pyarrow.csv.read_csv(
            buffer,
            pyarrow.csv.ReadOptions(column_names=self._column_names, block_size=block_size),
            pyarrow.csv.ParseOptions(delimiter=self._delimiter, newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(self._column_names, TEXT)),
        )
        # Every chunk adds Python overhead to later steps, so small columns are copied into one chunk.
        return {
            column_name: pa.chunked_array([column.combine_chunks()]) if 4 * column.nbytes < len(buffer) else column
            for column_name, column in zip(self._column_names, parsed.columns, strict=True)
        }

    def _parse_with_python(self, block: Bytes, is_final: bool) -> tuple[InputTable, int]:
        lines = io.StringIO(block.decode(), newline="\n").readlines()
        width = len(self._column_names)
        rows, line_numbers, warnings, consumed_count = [], [], [], 0
        for stop, row in self._iter_rows(lines, is_final):
            start, consumed_count = consumed_count, stop
            if not count_filled_cells(row):
                continue
            missing_columns = self._column_names[len(row) :]
            if count_filled_cells(row[width:]) or (
                missing_columns and (len(row) == 1 or any(map(is_essential_column, missing_columns)))
            ):
                cause = f"has {len(row)} of the header's {width} cells"
                if not missing_columns:
                    cause = f"has {len(row)} cells and the header {width}; quote a cell that holds a separator"
                self._on_error(ReadError(f"{self._format_location(start)}: {cause}"))
                continue
            if missing_columns and not self._has_short_row_warning:
                self._has_short_row_warning = True
                warnings.append(f"{self._format_location(start)}: ends early; cells that a row lacks are read as empty")
            rows.append(row[:width] + [""] * len(missing_columns))
            line_numbers.append(self._line_number + start)
        columns = {
            name: build_text_column([row[index] for row in rows]) for index, name in enumerate(self._column_names)
        }
        return InputTable(self.name, columns, "line", np.array(line_numbers, np.int64), tuple(warnings)), consumed_count

    def _iter_rows(self, lines: list[str], is_final: bool) -> Iterator[tuple[int, list[str]]]:
        """Yield the number of `lines` consumed so far, and the cells, for each complete row."""
        consumed_count = 0
        while consumed_count < len(lines):
            start, remaining_lines = consumed_count, (lines[index] for index in range(consumed_count, len(lines)))
            reader = csv.reader(remaining_lines, delimiter=self._delimiter, skipinitialspace=True, strict=True)
            try:
                for row in reader:
                    row_lines = lines[consumed_count : start + reader.line_num]
                    is_ambiguous = self._are_complete_rows(row_lines)
                    if is_ambiguous and _has_shared_numeric_column(row_lines):
                        raise csv.Error("a quote at the start of a cell is text")
                    # A continuation line that starts with a tab is an indented paragraph.
                    if is_ambiguous and not any(line.startswith("\t") for line in row_lines[1:]):
                        self._on_error(
                            ReadError(f"{self._format_location(consumed_count)}: {_AMBIGUOUS_QUOTES_MESSAGE}")
                        )
                        row = []
                    consumed_count = start + reader.line_num
                    yield consumed_count, row
            except csv.Error as error:
                if "end of data" in str(error) and not is_final:
                    return
                row = lines[consumed_count].removesuffix("\n").split(self._delimiter)
                # TSV and single-column files are often unquoted, so a quote may be literal.
                if self._delimiter not in ("\t", _NO_DELIMITER) or len(row) != len(self._column_names):
                    cause = 'a quoted cell is not closed, or a quote inside it is not doubled ("")'
                    self._on_error(ReadError(f"{self._format_location(consumed_count)}: {cause}"))
                    row = []
                consumed_count += 1
                yield consumed_count, row

    def _are_complete_rows(self, lines: list[str]) -> bool:
        """Return whether each of several `lines`, joined by quotes, has the tab count of a complete row."""
        tab_count = len(self._column_names) - 1
        return self._delimiter == "\t" and len(lines) > 1 and all(line.count("\t") == tab_count for line in lines)


def _has_shared_numeric_column(lines: list[str]) -> bool:
    """Return whether `lines` share a numeric template in one column, as ids or dates in separate rows do."""
    templates = (re.sub(r"\d+", "0", line.removesuffix("\n")).split("\t") for line in lines)
    return any(len(set(column)) == 1 and "0" in column[0] for column in zip(*templates, strict=True))


def _clean_table(table: InputTable) -> InputTable:
    table = clean_grid(table)
    unescaped = {
        column_name: unescape_formulas(cells)
        for column_name, cells in table.columns.items()
        if any(ord("'") in extract_first_bytes(chunk) for chunk in cells.chunks)
    }
    columns = {**table.columns, **unescaped}
    column_names = unescape_formulas(pa.array(list(columns), TEXT)).to_pylist()
    return replace(table, columns=dict(zip(make_unique_column_names(column_names), columns.values(), strict=True)))


def _parse_head_rows(head: str, delimiter: str) -> tuple[list[int], list[list[str]]]:
    """Return the last line number and the cells of each of the first non-empty rows of `head`."""
    lines = (line[0] for line in re.finditer(r".*\n|.+", head))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    numbered_rows = [(reader.line_num, row) for row in islice(filter(count_filled_cells, reader), _HEAD_ROWS)]
    return [end for end, _ in numbered_rows] or [head.count("\n")], [row for _, row in numbered_rows] or [[""]]


def _score_delimiter(head: str, delimiter: str) -> tuple[int, float, int]:
    """Return a sort key for `delimiter`: the recognized name count, the uniformity of row widths, and the width."""
    _, rows = _parse_head_rows(head, delimiter)
    width, row_count = Counter(map(len, rows[len(rows) // 4 :])).most_common(1)[0]
    uniformity = row_count / len(rows[len(rows) // 4 :]) if width > 1 else 0
    return count_recognized_names(rows[find_header(rows)[0]]), uniformity, width
