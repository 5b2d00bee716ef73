"""Parsing of label columns, and joining of a label file to a stream by id."""

import json
import re
import unicodedata
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nedviewer.readers.cells import ITEM_SEPARATOR, build_text_column, compute_byte_lengths, encode_dictionary
from nedviewer.readers.column_names import FIELD_ALIASES
from nedviewer.readers.deduplication import are_row_numbers
from nedviewer.readers.options import Field, ReadOptions
from nedviewer.readers.table import InputTable
from nedviewer.stream.labels import Labels
from nedviewer.stream.stream import Stream
from nedviewer.support.arrays import Ints
from nedviewer.support.errors import OptionRef, ReadError
from nedviewer.support.formatting import format_list, pluralize

# The value of a failed spreadsheet lookup, and the null marker of database exports.
_MISSING_LABELS = ("", "#N/A", "\\N")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_PYTHON_LIST = re.compile(rf"\[(({_QUOTED.pattern}),? ?)+\]")


def parse_labels(column: pa.ChunkedArray) -> Labels:
    """Return the labels in the text `column`, in which a cell may contain a list."""
    if not compute_byte_lengths(column).any():
        return Labels.create_empty(len(column))
    codes, cells = encode_dictionary(column)
    if pc.any(pc.match_substring_regex(cells, r"^[\[#\\]|[^ -~]")).as_py():  # Lists, null markers or non-ASCII.
        return Labels.from_lists(map(_split_label_cell, cells.to_pylist())).take_stories(codes)
    nonempty_mask = pc.binary_length(cells).to_numpy() > 0
    offsets = np.concatenate([[0], np.cumsum(nonempty_mask[codes])])
    return Labels(
        tuple(cells.filter(nonempty_mask).to_pylist()),
        offsets,
        (np.cumsum(nonempty_mask) - 1)[codes[nonempty_mask[codes]]],
    )


def describe_similar_labels(name: str, labels: Labels) -> list[str]:
    """Return a warning if two `labels` of the file `name` differ only in case or punctuation.

    Labels are compared exactly, because some are codes, so a typo would create a new event.
    """
    if not labels.names:
        return []
    names = pc.utf8_lower(pc.utf8_normalize(build_text_column(labels.names), "NFKC"))
    if not pc.all(pc.string_is_ascii(names)).as_py():
        for typographic, ascii_equivalent in ("[‘’]", "'"), ("[“”]", '"'), ("[–—]", "-"):
            names = pc.replace_substring_regex(names, typographic, ascii_equivalent)
    codes, _ = encode_dictionary(pc.utf8_rtrim(names, ". "))
    duplicate_indices = np.flatnonzero(codes != np.arange(len(codes)))
    if not len(duplicate_indices):
        return []
    pair = format_list([labels.names[codes[duplicate_indices[0]]], labels.names[duplicate_indices[0]]])
    return [f"{name}: the labels {pair} differ only in letter case or punctuation, and are kept apart"]


def _split_label_cell(cell: str) -> list[str]:
    """Return the labels in `cell`, which has one on each line, or is a JSON or Python list."""
    items = cell.split(ITEM_SEPARATOR)
    if _PYTHON_LIST.fullmatch(cell):
        items = [item[1:-1] for item in _QUOTED.findall(cell)]
    if cell.startswith("["):
        with suppress(ValueError, RecursionError):
            items = build_text_column(json.loads(cell)).to_pylist()
    names = (unicodedata.normalize("NFC", item.replace("\xa0", " ").strip()) for item in items)
    return [name for name in names if name not in _MISSING_LABELS]


def is_relevance_table(table: InputTable) -> bool:
    """Return whether `table` was read from a TDT relevance file."""
    return list(table.columns) == ["docno", "topicid", "level"]


def join_labels(stream: Stream, table: InputTable, options: ReadOptions) -> Stream:
    """Return `stream` with its events and categories replaced by those that `table` has.

    `options` may name the id, event and category columns.
    """
    warnings = list(table.warnings)
    if not len(table):
        raise ReadError(f"{table.name}: holds no labels")
    id_column = _find_explicit_column(table, options, "id") or table.require_column(
        *FIELD_ALIASES["id"], "file", "filename"
    )
    story_indices = _find_story_indices(stream, table, id_column, warnings)
    if relevance_column := table.find_column("level", "relevant", "relevance", "on topic"):
        # In a TDT table only YES is a label: BRIEF and NO leave a story unscored.
        negative_values = ["brief", "no", "false"] + ([] if relevance_column == table.find_column("level") else ["0"])
        story_indices = np.where(
            np.isin(pc.utf8_lower(table.get_trimmed_text(relevance_column)).to_pylist(), negative_values),
            -1,
            story_indices,
        )

    explicit_event_column = _find_explicit_column(table, options, "event")
    category_column = _find_explicit_column(table, options, "category") or table.find_column(*FIELD_ALIASES["category"])
    event_column = explicit_event_column or table.find_column(*FIELD_ALIASES["event"], "label", "topic")
    other_columns = [name for name in table.columns if name != id_column and table.sample_values(name)]
    if event_column is None and len(other_columns) == 1 and not category_column:
        event_column = other_columns[0]
    if event_column is None and category_column is None:
        raise ReadError(
            t"{table.name}: no column holds events; {table.column_summary}; name one with {OptionRef('event_column')}"
        )
    if event_column:
        if not explicit_event_column and not table.find_column(*FIELD_ALIASES["event"]):
            _reject_boolean_column(table, event_column)
        if stream.events.is_labelled.any():
            warnings.append(f"{table.name}: its events replace those in {stream.name}")
        stream = replace(stream, events=_group_labels_by_story(table, event_column, story_indices, len(stream)))
        warnings += describe_similar_labels(table.name, stream.events)
    if category_column:
        stream = replace(stream, categories=_group_labels_by_story(table, category_column, story_indices, len(stream)))
    return replace(stream, warnings=(*stream.warnings, *warnings))


def _find_explicit_column(table: InputTable, options: ReadOptions, field: Field) -> str | None:
    name = options.columns.get(field)
    return table.find_column(name) if name else None


def _reject_boolean_column(table: InputTable, column_name: str) -> None:
    values = set(pc.unique(pc.utf8_lower(table.get_trimmed_text(column_name))).to_pylist()) - {""}
    if values in ({"0", "1"}, {"true", "false"}, {"yes", "no"}):
        raise ReadError(
            t"{table.name}: the column {column_name!r} holds only {format_list(sorted(values))}, and a label must "
            t"name the story's event; if these are two events, "
            t"choose the column with {OptionRef('event_column')}"
        )


def _find_story_indices(stream: Stream, table: InputTable, id_column: str, warnings: list[str]) -> Ints:
    """Return the story index of each row of `table`, or -1, and append any warning to `warnings`."""
    ids = table.get_trimmed_text(id_column)
    stream_ids = stream.ids.combine_chunks()
    # A text file's id is its name, which a label file may write with or without the suffix,
    # and pandas writes 7 as 7.0 in a column with gaps.
    stripped_ids = pc.replace_substring_regex(ids, r"\.(txt|text|md|0)$", "")
    story_indices = (
        pc.coalesce(pc.index_in(ids, stream_ids), pc.index_in(stripped_ids, stream_ids)).fill_null(-1).to_numpy()
    )
    if (story_indices < 0).all():
        raise ReadError(
            f"{table.name}: none of its ids, such as {ids[0].as_py()!r}, is in {stream.name}, "
            f"whose ids are like {stream.get_id(0)!r}"
        )
    if (
        0 < story_indices.max() + 1 < len(stream)
        and "0" in ids.filter(story_indices < 0).to_pylist()
        and are_row_numbers(stream.ids)
    ):
        raise ReadError(
            f"{table.name}: its ids count from 0, but those of {stream.name} count from 1, so each label "
            "would go to the wrong story; give both files the same ids"
        )
    if len(unmatched_rows := np.flatnonzero(story_indices < 0)):
        warnings.append(
            f"{table.format_location(unmatched_rows[0])}: the id {ids[unmatched_rows[0]].as_py()!r} "
            f"is not in {stream.name}; {pluralize(len(unmatched_rows), 'such row')} not used"
        )
    return story_indices


def _group_labels_by_story(table: InputTable, column_name: str, story_indices: Ints, story_count: int) -> Labels:
    """Return each story's labels from `column_name`, combining all rows that `story_indices` assigns to it."""
    row_labels = parse_labels(table.get_trimmed_text(column_name))
    pairs = np.stack([story_indices[row_labels.story_indices], row_labels.codes], axis=1)
    pairs = np.unique(pairs[pairs[:, 0] >= 0], axis=0)
    used_codes, codes = np.unique(pairs[:, 1], return_inverse=True)
    return Labels(
        tuple(row_labels.names[code] for code in used_codes),
        pairs[:, 0].searchsorted(np.arange(story_count + 1)),
        codes,
    )
