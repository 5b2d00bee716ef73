"""Entry points for reading a stream from files or a DataFrame."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from nedviewer.readers.builder import build_stream
from nedviewer.readers.cells import build_nested_chunks, build_text_column
from nedviewer.readers.column_names import make_unique_column_names
from nedviewer.readers.columns import ColumnMapping, infer_column_mapping
from nedviewer.readers.formats.layouts import apply_layout
from nedviewer.readers.formats.registry import read_table
from nedviewer.readers.labels import is_relevance_table, join_labels
from nedviewer.readers.options import DEFAULT_OPTIONS, ReadOptions
from nedviewer.readers.sources import read_tables
from nedviewer.readers.table import InputTable, flatten_columns
from nedviewer.stream.stream import Stream
from nedviewer.support.errors import InputError, OptionRef, ReadError
from nedviewer.support.progress import Progress, SubProgress

if TYPE_CHECKING:
    import pandas as pd


def read_stream(
    paths: Path | Sequence[Path], options: ReadOptions = DEFAULT_OPTIONS, progress: Progress | None = None
) -> Stream:
    """Return one stream from the files and directories `paths`, in any formats, read with `options`.

    Non-fatal problems are in its `warnings`. `progress` receives reports and can cancel the work.
    """
    progress = progress or Progress()
    paths = [paths] if isinstance(paths, Path) else paths
    tables = read_tables(paths, options, SubProgress(progress, 0, 0.9, "Reading"))
    stream = build_labelled_stream(tables, options, progress)
    del tables
    pa.default_memory_pool().release_unused()
    return replace(stream, arguments=options.to_arguments(paths))


def convert_frame_to_stream(frame: pd.DataFrame, options: ReadOptions = DEFAULT_OPTIONS) -> Stream:
    """Return the rows of `frame` as a stream, read with `options`."""
    return build_labelled_stream([apply_layout(convert_frame_to_table(frame))], options, Progress())


def build_labelled_stream(tables: Sequence[InputTable], options: ReadOptions, progress: Progress) -> Stream:
    """Return the stream of `tables`, labelled by `options.labels` or by any TDT relevance tables among them.

    `progress` can cancel the work.
    """
    relevance_tables = [table for table in tables if is_relevance_table(table)]
    tables = [table for table in tables if not is_relevance_table(table)]
    if not tables:
        raise ReadError(t"{relevance_tables[0].name}: holds labels and no stories; give it with {OptionRef('labels')}")
    label_table = InputTable.concatenate(relevance_tables[0].name, relevance_tables) if relevance_tables else None
    if options.labels:
        label_table = read_table(options.labels, ReadOptions(encoding=options.encoding), Progress())
    if label_table is None:
        return build_stream(tables, options, progress)
    story_columns = {
        field: name
        for field, name in options.columns.items()
        if field not in ("event", "category") or not label_table.find_column(name)
    }
    return join_labels(build_stream(tables, replace(options, columns=story_columns), progress), label_table, options)


def convert_frame_to_table(frame: pd.DataFrame, name: str = "DataFrame") -> InputTable:
    """Return `frame` as a table called `name`. A named index, or one of times, becomes a column."""
    has_time_index = frame.index.inferred_type in ("datetime64", "period") and frame.index.name is None
    if has_time_index or any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    column_names = make_unique_column_names([str(column_name) for column_name in frame.columns])
    converted = {column_name: _convert_series(frame.iloc[:, index]) for index, column_name in enumerate(column_names)}
    python_values = {column_name: values for column_name, values in converted.items() if isinstance(values, list)}
    columns = converted | {column_name: build_text_column(values) for column_name, values in python_values.items()}
    table = InputTable.from_columns(name, flatten_columns(pa.table(columns)), "row")
    return replace(table, nested_chunks=build_nested_chunks(python_values))


def _convert_series(series: pd.Series) -> pa.ChunkedArray | list[Any]:
    """Return `series` as an Arrow column or, if it has no Arrow type, as Python values."""
    if series.dtype != object:
        with suppress(pa.ArrowException):
            return pa.Table.from_pandas(series.to_frame("values"), preserve_index=False).column(0)
    return series.astype(object).where(series.notna(), None).tolist()


@dataclass(frozen=True, eq=False)
class ReadResult:
    """A `stream` or an `error`, with the parsed `tables`, which a preview displays and reuses.

    `table` is the one with the most serious mapping problem, and `mapping` is its column mapping.
    """

    paths: Sequence[Path]
    options: ReadOptions
    tables: Sequence[InputTable] = ()
    table: InputTable | None = None
    mapping: ColumnMapping = field(default_factory=lambda: ColumnMapping({}))
    stream: Stream | None = None
    error: InputError | None = None

    @property
    def is_unambiguous(self) -> bool:
        return self.stream is not None and not self.mapping.warnings

    def retry_with(self, options: ReadOptions, progress: Progress) -> ReadResult:
        """Read again with `options`, reporting to `progress`. The files are parsed again only if necessary."""
        can_reuse_tables = all(
            getattr(options, name) == getattr(self.options, name)
            for name in ("encoding", "sheet", "labels", "skip_bad_lines")
        )
        return try_read(self.paths, options, progress, self.tables if can_reuse_tables else ())


def try_read(
    paths: Sequence[Path], options: ReadOptions, progress: Progress, tables: Sequence[InputTable] = ()
) -> ReadResult:
    """Read `paths` with `options` and `progress` as `read_stream` does, but capture an `InputError` in the result.

    If `tables` is not empty, it is used instead of parsing the files.
    """
    read_result = ReadResult(paths, options)
    try:
        tables = tables or read_tables(paths, options, SubProgress(progress, 0, 0.9, "Reading"))
        read_result = replace(read_result, tables=tables)
        mapped = [
            (table, infer_column_mapping(table, options.columns))
            for table in tables
            if len(table) and not is_relevance_table(table)
        ]
        if mapped:
            table, mapping = max(mapped, key=lambda pair: (bool(pair[1].error_message), bool(pair[1].warnings)))
            read_result = replace(read_result, table=table, mapping=mapping)
        stream = build_labelled_stream(tables, options, progress)
        return replace(read_result, stream=replace(stream, arguments=options.to_arguments(paths)))
    except InputError as error:
        return replace(read_result, error=error)
    finally:
        pa.default_memory_pool().release_unused()
