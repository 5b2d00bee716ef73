"""Parser for Excel and OpenDocument spreadsheets."""

import re
import zipfile
import zlib
from collections import defaultdict
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np

from nedviewer.readers import limits
from nedviewer.readers.cells import build_text_column, compute_byte_lengths
from nedviewer.readers.column_names import (
    FIELD_ALIASES,
    count_recognized_names,
    describe_header,
    find_header,
    is_text_column_name,
    make_unique_column_names,
    normalize_column_name,
)
from nedviewer.readers.formats.spreadsheet_limits import is_open_document, open_workbook
from nedviewer.readers.table import InputTable, clean_grid
from nedviewer.support.arrays import Ints
from nedviewer.support.errors import Message, OptionRef, ReadError
from nedviewer.support.formatting import format_list, pluralize
from nedviewer.support.progress import Progress

_HEAD_ROWS = 60
_BATCH_SIZE = 2000
_NUMERIC_DATE = re.compile(r"\s*(\d\d?)[-/](\d\d?)[-/]\d{2,4}")


def read_sheet(name: str, data: bytearray, sheet_name: str | None, progress: Progress) -> InputTable:
    """Return the sheet `sheet_name` of `data`, the file `name`, reporting to `progress`.

    If `sheet_name` is None, the visible sheet most likely to contain stories is selected.
    """
    from python_calamine import CalamineError, SheetTypeEnum, SheetVisibleEnum

    try:
        with open_workbook(name, data, sheet_name, progress) as workbook:
            is_visible = {
                sheet.name: sheet.visible == SheetVisibleEnum.Visible
                for sheet in workbook.sheets_metadata
                if sheet.typ == SheetTypeEnum.WorkSheet
            }
            titles = list(is_visible)
            candidates = [title for title in titles if sheet_name is None or title.casefold() == sheet_name.casefold()]
            if not candidates:
                raise ReadError(
                    f"{name}: has no sheet {sheet_name!r}; its sheets are {format_list(titles, max_count=20)}"
                )
            has_merge_support = not is_open_document(data)  # calamine supports merged cells only in Excel.
            sheets = {
                title: workbook.get_sheet_by_name(title, load_merged_cells=has_merge_support) for title in candidates
            }
            for sheet in sheets.values():
                limits.check_shape(name, sheet.height, sheet.width)
            title = max(sheets, key=lambda key: (is_visible[key] and sheets[key].height > 1, _rank_sheet(sheets[key])))
            table = replace(_build_table(name, sheets[title], progress), sheets=tuple(dict.fromkeys([title, *titles])))
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise ReadError(f"{name}: is a spreadsheet that is corrupt or has a password") from error
    if not is_visible[title] and sheet_name is None:
        table = table.with_warning(f"{name}: read the hidden sheet {title!r}, since no visible sheet has a table")
    if others := [other for other in sheets if other != title and sheets[other].height]:
        return table.with_warning(
            Message(
                t"{name}: read the sheet {title!r}, not {format_list(others)}; {OptionRef('sheet')} selects another"
            )
        )
    return table


def _read_head_rows(sheet: Any) -> list[list[str]]:
    return [build_text_column(row).to_pylist() for row in sheet.to_python(nrows=_HEAD_ROWS)]


def _rank_sheet(sheet: Any) -> tuple[bool, bool, bool]:
    """Return a sort key that ranks a `sheet` of stories above a cover sheet or notes."""
    rows = _read_head_rows(sheet)
    header = rows[find_header(rows)[0]] if rows else []
    return (
        any(map(is_text_column_name, header)) and sheet.height > 1,
        count_recognized_names(header) > 0,
        sheet.height > 1,
    )


def _build_table(name: str, sheet: Any, progress: Progress) -> InputTable:
    head = _read_head_rows(sheet)
    if not head:
        return InputTable.from_columns(name, {}, "row")
    header_index, has_header = find_header(head)
    column_names = make_unique_column_names(head[header_index] if has_header else [""] * len(head[header_index]))
    first_row = sheet.start[0] + header_index + has_header
    rows = [row[-len(column_names) :] for row in sheet.iter_rows(preserve_errors=True)][first_row:]
    error_warnings = _clear_error_cells(name, rows, first_row + 1)
    for column_index, column_name in enumerate(column_names):
        if normalize_column_name(column_name) in FIELD_ALIASES["time"]:
            _reject_swapped_dates(name, column_name, [row[column_index] for row in rows])
    parts = []
    for start in range(0, len(rows), _BATCH_SIZE):
        progress.report(start / len(rows))
        batch = rows[start : start + _BATCH_SIZE]
        columns = dict(zip(column_names, map(build_text_column, zip(*batch, strict=True)), strict=True))
        parts.append(InputTable.from_columns(name, columns, "row"))
    row_numbers = np.arange(len(rows)) + first_row + 1
    warnings = (*describe_header(name, head, header_index, has_header), *error_warnings)
    columns = dict(InputTable.concatenate(name, parts).columns)
    for column_index, source_rows in _map_merged_rows(sheet, first_row, len(rows)).items():
        if columns and not is_text_column_name(column_names[column_index]):
            cells = columns[column_names[column_index]]
            limits.check_uncompressed_size(name, int(compute_byte_lengths(cells)[source_rows].sum()), cells.nbytes)
            columns[column_names[column_index]] = cells.take(source_rows)
    return clean_grid(InputTable(name, columns, "row", row_numbers, warnings))


def _clear_error_cells(name: str, rows: list[list[Any]], first_row_number: int) -> list[str]:
    """Empty the cells of `rows` that hold errors, and return a warning about those other than #N/A, if any.

    A headline that starts with "=" or "-" becomes #NAME? when Excel opens a CSV file.
    """
    from python_calamine import CellError

    errors = []
    for row_number, row in enumerate(rows, first_row_number):
        if CellError in map(type, row):
            errors += [(row_number, cell.value) for cell in row if isinstance(cell, CellError) and cell.value != "#N/A"]
            row[:] = ["" if isinstance(cell, CellError) else cell for cell in row]
    return [
        f"{name}, row {row_number}: has the error {value}; read {pluralize(len(errors), 'such cell')} as empty"
        for row_number, value in errors[:1]
    ]


def _reject_swapped_dates(name: str, column_name: str, cells: list[Any]) -> None:
    """Raise `ReadError` if Excel used the wrong date order, swapping day and month or leaving `cells` as text."""
    dates = [cell for cell in cells if isinstance(cell, date)]
    if all(value.day <= 12 for value in dates) and any(value.day != value.month for value in dates):
        texts = [match for cell in cells if isinstance(cell, str) and (match := _NUMERIC_DATE.match(cell))]
        if texts and all(max(int(match[1]), int(match[2])) > 12 for match in texts):
            raise ReadError(
                f"{name}: in the column {column_name!r}, dates such as {texts[0][0]!r} are text, so the "
                "spreadsheet has probably swapped day and month in the others; open the file it was made from"
            )


def _map_merged_rows(sheet: Any, first_row: int, row_count: int) -> dict[int, Ints]:
    """Return each row's source row for every column with vertically merged cells, keyed by column index."""
    from python_calamine import MergedCellsNotSupported

    source_rows: dict[int, Ints] = defaultdict(lambda: np.arange(row_count))
    try:
        ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        return {}
    for (top, left), (bottom, _) in ranges:
        if first_row <= top < bottom and 0 <= left - sheet.start[1] < sheet.width:
            source_rows[left - sheet.start[1]][top - first_row : bottom - first_row + 1] = top - first_row
    return source_rows
