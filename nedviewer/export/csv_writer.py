"""CSV output with formula escaping, safe to open in a spreadsheet."""

from collections.abc import Mapping
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from nedviewer.readers.formula_escaping import escape_formulas


def write_csv(columns: Mapping[str, Any], file: BinaryIO, *, include_header: bool = True) -> None:
    """Write `columns` (Arrow arrays, numpy arrays or lists) to `file`, after their names if `include_header`.

    Numbers have full precision. Null and NaN become empty cells.
    """
    if include_header:
        file.write((",".join(_format_cells(pa.array(list(columns), pa.string())).to_pylist()) + "\n").encode())
    for batch in pa.table(dict(columns)).to_batches(max_chunksize=20_000):
        cells = [_format_cells(column) for column in batch.columns]
        lines = pc.binary_join_element_wise(*cells, ",", null_handling="replace")
        file.write("".join(f"{line}\n" for line in lines.to_pylist()).encode())


def _format_cells(column: pa.Array) -> pa.Array:
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        return column.cast(pa.string())
    text = escape_formulas(column).cast(pa.string())
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    # Some spreadsheets also split on semicolons or tabs, which would start an unescaped cell.
    return pc.if_else(pc.match_substring_regex(text, r'[",;\t\r\n]'), quoted, text)
