"""The table that every format is parsed into: named columns, and each row's location in its file."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nedviewer.readers import limits
from nedviewer.readers.cells import (
    TEXT,
    build_text_column,
    compute_byte_lengths,
    to_lossless_text,
    to_text_column,
    trim_whitespace,
)
from nedviewer.readers.column_names import count_recognized_names, normalize_column_name
from nedviewer.stream.stream import create_blank_column
from nedviewer.support.arrays import Ints
from nedviewer.support.errors import ReadError
from nedviewer.support.formatting import format_list

_SAMPLE_ROWS = 50
_SAMPLE_CHARACTERS = 200


@dataclass(frozen=True, eq=False)
class InputTable:
    """Row i is at `unit` ("line", "row", "item" or "file") number `row_numbers[i]` of the file `name`."""

    name: str
    columns: Mapping[str, pa.ChunkedArray]
    unit: str
    row_numbers: Ints
    warnings: tuple[str, ...] = ()
    sheets: tuple[str, ...] = ()
    """The sheet names of a spreadsheet, starting with this table's."""
    nested_chunks: Mapping[str, Sequence[pa.Array]] = field(default_factory=dict)
    """For each of `columns` whose text flattens nested values, chunks that retain them: as Arrow types, or as JSON."""
    plain_text_columns: frozenset[str] = frozenset()
    """The columns whose markup the parser has removed, so that what resembles markup is text."""
    is_unstructured: bool = False
    """Whether the rows are the lines of a text file that has no delimiter and no recognized header."""
    _text_cache: dict[str, pa.ChunkedArray] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def from_columns(cls, name: str, columns: Mapping[str, pa.ChunkedArray], unit: str) -> InputTable:
        """Return a table called `name` with `columns`, whose rows are numbered from 1 in `unit`."""
        return cls(name, columns, unit, np.arange(max(map(len, columns.values()), default=0)) + 1)

    @classmethod
    def concatenate(cls, name: str, parts: Sequence[InputTable]) -> InputTable:
        """Return the consecutive `parts` of the file `name` as one table. A column missing from a part is blank."""
        column_names = dict.fromkeys(column_name for part in parts for column_name in part.columns)
        limits.check_shape(name, sum(map(len, parts)), len(column_names))
        columns = {
            column_name: pa.chunked_array(
                [chunk for part in parts for chunk in part.get_text(column_name).chunks], TEXT
            )
            for column_name in column_names
        }
        row_numbers = np.concatenate([np.zeros(0, np.int64), *(part.row_numbers for part in parts)])
        nested_chunks = {
            column_name: [chunk for part in parts for chunk in part.get_lossless_chunks(column_name)]
            for column_name in column_names
            if any(part._has_nested_values(column_name) for part in parts)
        }
        warnings = tuple(warning for part in parts for warning in part.warnings)
        return cls(
            name,
            columns,
            "line",
            row_numbers,
            warnings,
            nested_chunks=nested_chunks,
            plain_text_columns=frozenset().union(*(part.plain_text_columns for part in parts)),
            is_unstructured=any(part.is_unstructured for part in parts),
        )

    def __len__(self) -> int:
        return len(self.row_numbers)

    def format_location(self, row_index: int) -> str:
        """Return the location of `row_index` for messages, such as "news.csv, line 3"."""
        return f"{self.name}, {self.unit} {self.row_numbers[row_index]}"

    def get_text(self, column_name: str) -> pa.ChunkedArray:
        """Return the column `column_name` as cached text, with "" for null or if the column is absent."""
        if column_name not in self._text_cache:
            self._text_cache[column_name] = (
                to_text_column(self.columns[column_name])
                if column_name in self.columns
                else create_blank_column(len(self))
            )
        return self._text_cache[column_name]

    def get_lossless_chunks(self, column_name: str) -> Sequence[pa.Array]:
        """Return the chunks of `column_name` with their nested values, or blanks if the column is absent."""
        if column_name in self.nested_chunks:
            return self.nested_chunks[column_name]
        return (self.columns[column_name] if column_name in self.columns else self.get_text(column_name)).chunks

    def _has_nested_values(self, column_name: str) -> bool:
        return column_name in self.nested_chunks or (
            column_name in self.columns and pa.types.is_nested(self.columns[column_name].type)
        )

    def sample_values(self, column_name: str) -> list[str]:
        """Return the prefixes of evenly spaced non-empty values of `column_name`."""
        column = self.columns[column_name]
        is_text = column.type in (TEXT, pa.string()) and not column.null_count
        row_indices = np.flatnonzero(compute_byte_lengths(column) if is_text else pc.is_valid(column).to_numpy())
        row_indices = row_indices[:: max(1, len(row_indices) // _SAMPLE_ROWS)]
        cells = pa.chunked_array(
            [column.slice(row_index, 1).chunk(0) for row_index in row_indices.tolist()], column.type
        )
        values = to_text_column(cells).to_pylist()
        return [value[:_SAMPLE_CHARACTERS].strip() for value in values if value.strip()]

    def get_first_values(self, column_name: str, row_count: int) -> list[str]:
        """Return the prefixes of the non-empty values in the first `row_count` rows of `column_name`."""
        return [
            value[:_SAMPLE_CHARACTERS]
            for value in to_text_column(self.columns[column_name][:row_count]).to_pylist()
            if value
        ]

    def find_column(self, *names: str) -> str | None:
        """Return the column name that matches the earliest of `names`, ignoring case and punctuation, or None."""
        for name in names:
            key = normalize_column_name(name)
            if matches := [column_name for column_name in self.columns if normalize_column_name(column_name) == key]:
                return name if name in matches else matches[0]
        return None

    def require_column(self, *names: str) -> str:
        """Return the result of `find_column` for `names`, or raise `ReadError`."""
        if (column_name := self.find_column(*names)) is None:
            raise ReadError(f"{self.name}: has no column {names[0]!r}; {self.column_summary}")
        return column_name

    def get_trimmed_text(self, *names: str) -> pa.ChunkedArray:
        """Return the column that `require_column` finds for `names`, as text without surrounding whitespace."""
        return trim_whitespace(self.get_text(self.require_column(*names)))

    @property
    def column_summary(self) -> str:
        return f"its columns are {format_list(list(self.columns), max_count=40)}"

    def take(self, row_indices: Ints) -> InputTable:
        """Return the rows at `row_indices`."""
        columns = {column_name: column.take(row_indices) for column_name, column in self.columns.items()}
        nested_chunks = {
            column_name: to_lossless_text(chunks).take(row_indices).chunks
            for column_name, chunks in self.nested_chunks.items()
        }
        return replace(self, columns=columns, row_numbers=self.row_numbers[row_indices], nested_chunks=nested_chunks)

    def with_plain_text(self) -> InputTable:
        """Return a copy whose `title`, `text` and `source` columns are marked as plain text."""
        return replace(self, plain_text_columns=frozenset(["title", "text", "source"]))

    def with_warning(self, *warnings: str) -> InputTable:
        """Return a copy with `warnings` appended."""
        return replace(self, warnings=(*self.warnings, *warnings))


def flatten_columns(arrow_table: pa.Table) -> dict[str, pa.ChunkedArray]:
    """Return the columns of `arrow_table` by name, with each struct field as a column such as `source.name`."""
    while any(pa.types.is_struct(data_type) for data_type in arrow_table.schema.types):
        arrow_table = arrow_table.flatten()
    return dict(
        zip(
            arrow_table.column_names,
            map(_convert_column, arrow_table.schema, arrow_table.columns, strict=True),
            strict=True,
        )
    )


def _convert_column(column_field: pa.Field, column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Convert the types whose text would be their storage: pandas periods, durations and UUIDs."""
    # An extension type is field metadata until pandas registers it.
    metadata, data_type = column_field.metadata or {}, column.type
    extension_name = getattr(
        data_type, "extension_name", metadata.get(b"ARROW:extension:name", b"").decode(errors="replace")
    )
    if extension_name == "pandas.period":
        import pandas as pd

        frequency = getattr(data_type, "freq", None) or json.loads(metadata[b"ARROW:extension:metadata"])["freq"]
        ordinals = column.cast(pa.int64()).fill_null(np.iinfo(np.int64).min).to_numpy()
        times = pd.PeriodIndex.from_ordinals(ordinals, freq=frequency).to_timestamp().to_numpy()
        return pa.chunked_array([pa.array(times, mask=np.isnat(times))])
    if extension_name == "arrow.uuid":
        return build_text_column(column.to_pylist())
    if pa.types.is_duration(data_type):
        return build_text_column(column.cast(pa.duration("us"), safe=False).to_pylist())
    return column


def clean_grid(table: InputTable) -> InputTable:
    """Return `table` with trimmed cells, and without empty rows or the repeated headers of concatenated files."""
    columns = {column_name: trim_whitespace(table.get_text(column_name)) for column_name in table.columns}
    empty_mask, header_mask = np.ones(len(table), bool), np.full(len(table), len(columns) > 1)
    column_names = ["" if re.fullmatch(r"Column \d+", column_name) else column_name for column_name in columns]
    # A concatenated file may include its byte-order mark.
    header_variants = [template.format(name) for name in column_names for template in ("{}", "\ufeff{}", '\ufeff"{}"')]
    for column in columns.values():
        if empty_mask.any():
            empty_mask &= compute_byte_lengths(column) == 0
        if header_mask.any():
            header_mask &= pc.is_in(column, pa.array(header_variants, TEXT)).to_numpy()
    for row in np.flatnonzero(header_mask & ~empty_mask).tolist():
        cells = [column[row].as_py().strip('\ufeff"') for column in columns.values()]
        header_mask[row] = cells == column_names
        if not header_mask[row] and sorted(cells) == sorted(column_names) and count_recognized_names(cells) > 1:
            raise ReadError(
                f"{table.format_location(row)}: the header comes again with its columns in another order; "
                "save each part as a file of its own, and open them together"
            )
    table = replace(table, columns=columns)
    return table.take(np.flatnonzero(~(empty_mask | header_mask))) if (empty_mask | header_mask).any() else table
