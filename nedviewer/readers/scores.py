"""Reading external scores from any table with the columns `id` and `novelty`."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nedviewer.readers.formats.registry import read_table
from nedviewer.readers.table import InputTable
from nedviewer.stream.stream import Stream
from nedviewer.support.arrays import Floats, Ints, Mask
from nedviewer.support.errors import ReadError
from nedviewer.support.formatting import format_list, pluralize

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_GROUPED_THOUSANDS = r"^[+-]?[1-9]\d{0,2}(,\d{3})+$"
_MAX_MAGNITUDE = 1e300
_TRUE_VALUES = ("", "1", "1.0", "true", "t", "yes", "y")
_FALSE_VALUES = ("0", "0.0", "false", "f", "no", "n")


def read_novelty(path: Path, stream: Stream) -> Floats:
    """Return the result of `extract_novelty` for the file at `path` and `stream`."""
    return extract_novelty(read_table(path), stream)


def extract_novelty(table: InputTable, stream: Stream) -> Floats:
    """Return the novelty in `table` of each story of `stream`, shape (story_count,).

    It is NaN where the optional `scored` column is 0.
    """
    story_indices, scored_mask = _match_story_ids(table, stream), _parse_scored_mask(table)
    novelty = np.full(len(stream), np.nan)
    novelty[story_indices[scored_mask]] = _parse_novelty(table, np.flatnonzero(scored_mask))
    return novelty


def _match_story_ids(table: InputTable, stream: Stream) -> Ints:
    ids = table.get_trimmed_text("id")
    story_indices = pc.index_in(ids, stream.ids.combine_chunks()).fill_null(-1).to_numpy()
    if len(unknown_rows := np.flatnonzero(story_indices < 0)):
        row = int(unknown_rows[0])
        raise ReadError(
            f"{table.format_location(row)}: the id {format_list([ids[row].as_py()])} is not in {stream.name}"
        )
    row_counts = np.bincount(story_indices, minlength=len(stream))
    if (row_counts > 1).any():
        story_index = story_indices[row_counts[story_indices] > 1][0]
        first_row, second_row = np.flatnonzero(story_indices == story_index)[:2]
        earlier = f"{table.unit} {table.row_numbers[first_row]}"
        raise ReadError(
            f"{table.format_location(second_row)}: the id {format_list([stream.get_id(story_index)])} "
            f"is also on {earlier}"
        )
    if len(missing_indices := np.flatnonzero(row_counts == 0)):
        examples = format_list([stream.get_id(story_index) for story_index in missing_indices[:3]])
        raise ReadError(
            f"{table.name}: has no score for {pluralize(len(missing_indices), 'story', 'stories')} of {stream.name}, "
            f"starting with the id {examples}"
        )
    return story_indices


def _parse_scored_mask(table: InputTable) -> Mask:
    if not table.find_column("scored"):
        return np.ones(len(table), bool)
    raw_values = table.get_trimmed_text("scored")
    true_mask, false_mask = (
        pc.is_in(pc.utf8_lower(raw_values), pa.array(values, pa.large_string())).to_numpy()
        for values in (_TRUE_VALUES, _FALSE_VALUES)
    )
    if len(invalid_rows := np.flatnonzero(~true_mask & ~false_mask)):
        cell = format_list([raw_values[int(invalid_rows[0])].as_py()])
        raise ReadError(f"{table.format_location(invalid_rows[0])}: scored is {cell}, not 1 or 0")
    return true_mask


def _parse_novelty(table: InputTable, row_indices: Ints) -> Floats:
    raw_values = table.get_trimmed_text("novelty").take(row_indices)
    with_comma = raw_values.filter(pc.match_substring(raw_values, ","))
    if len(with_comma) and pc.all(pc.match_substring_regex(with_comma, _GROUPED_THOUSANDS)).as_py():
        raise ReadError(
            f"{table.name}: the comma in a novelty such as {with_comma[0].as_py()!r} could mark decimals or "
            "thousands; write the numbers with a decimal point"
        )
    cells = pc.replace_substring(raw_values, ",", ".")
    numbers = pc.if_else(pc.match_substring_regex(cells, _NUMBER), cells, None).cast(pa.float64()).to_numpy()
    if len(invalid_rows := np.flatnonzero(~(np.abs(numbers) < _MAX_MAGNITUDE))):
        cell = raw_values[int(invalid_rows[0])].as_py()
        cause = f"is {format_list([cell])}, not a finite number" if cell else "is missing or NaN"
        raise ReadError(f"{table.format_location(row_indices[invalid_rows[0]])}: the novelty {cause}")
    return numbers
