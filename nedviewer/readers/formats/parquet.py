"""Parser for Parquet."""

from contextlib import closing
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nedviewer.readers import limits
from nedviewer.readers.column_names import make_unique_column_names
from nedviewer.readers.table import InputTable, flatten_columns
from nedviewer.support.concurrency import prefetch_items
from nedviewer.support.errors import InputError, ReadError
from nedviewer.support.progress import Progress

_BATCH_SIZE = 8192


def read_parquet(name: str, source: pa.NativeFile, progress: Progress) -> InputTable:
    """Return the table in `source`, the Parquet file `name`, reporting to `progress`."""
    import pyarrow.parquet

    try:
        metadata = pyarrow.parquet.read_metadata(source)
        limits.check_shape(name, metadata.num_rows, metadata.num_columns)
        chunks = [
            metadata.row_group(group).column(column)
            for group in range(metadata.num_row_groups)
            for column in range(metadata.num_columns)
        ]
        limits.check_uncompressed_size(name, sum(chunk.total_uncompressed_size for chunk in chunks), source.size())
        limits.check_cell_count(name, sum(chunk.num_values for chunk in chunks) // 10)
        # A value may be stored once for many rows. A column that is mostly such values is read as references,
        # and measured before they are copied to each row.
        dictionary_columns = {
            chunk.path_in_schema
            for chunk in chunks
            if chunk.physical_type == "BYTE_ARRAY"
            and chunk.has_dictionary_page
            and chunk.data_page_offset - chunk.dictionary_page_offset > chunk.total_compressed_size / 2
        }
        # In nanoseconds, Spark's INT96 times outside the years 1677 to 2262 would overflow silently.
        file = pyarrow.parquet.ParquetFile(
            source, metadata=metadata, read_dictionary=list(dictionary_columns), coerce_int96_timestamp_unit="us"
        )
        batches, row_count, size = [], 0, 0
        with closing(prefetch_items(file.iter_batches(_BATCH_SIZE))) as prefetched_batches:
            for batch in prefetched_batches:
                batch.validate(full=True)
                batches.append(batch)
                row_count, size = row_count + len(batch), size + sum(map(_compute_decoded_size, batch.columns))
                limits.check_uncompressed_size(name, size, source.size())
                progress.report(row_count / metadata.num_rows)
        parsed = pa.Table.from_batches(batches, file.schema_arrow)
        parsed = parsed.rename_columns(make_unique_column_names(parsed.column_names))
        columns = flatten_columns(parsed)
        table = InputTable.from_columns(name, columns | _build_range_index(file.schema_arrow, len(parsed)), "row")
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError, OverflowError) as error:
        raise ReadError(f"{name}: is a corrupt or incomplete Parquet file") from error
    if parsed.num_columns > 1 and all(column.null_count for column in parsed.columns):  # Rows may be empty.
        return table.take(np.flatnonzero(reduce(pc.or_, map(pc.is_valid, parsed.columns)).to_numpy()))
    return table


def _build_range_index(schema: pa.Schema, row_count: int) -> dict[str, pa.ChunkedArray]:
    """Return the column of a named `RangeIndex`, which pandas stores only in the metadata of `schema`."""
    match schema.pandas_metadata:
        case {"index_columns": [{"kind": "range", "name": str(name), "start": start, "stop": stop, "step": step}]}:
            if name not in schema.names and len(range(start, stop, step)) == row_count:
                return {name: pa.chunked_array([np.arange(start, stop, step)])}
    return {}


def _compute_decoded_size(column: pa.Array) -> int:
    if pa.types.is_dictionary(column.type) and not pa.types.is_primitive(column.type.value_type):
        return pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0
    if pa.types.is_struct(column.type):
        return sum(map(_compute_decoded_size, column.flatten()))
    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        return _compute_decoded_size(column.flatten())
    return column.nbytes
