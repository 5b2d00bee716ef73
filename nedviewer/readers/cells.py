"""Operations on Arrow text columns, and conversion to text, under which `7`, `7.0` and `"7"` are equal."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nedviewer.support.arrays import Array, Ints, Mask

TEXT = pa.large_string()
# Joins the items of a list value, such as a text's paragraphs or a story's labels.
ITEM_SEPARATOR = "\n"
_NESTED_TYPES = (list, tuple, dict, set, frozenset, np.ndarray)
_LIST_TYPES = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
_MIN_VECTOR_LENGTH = 32
_SCAN_BLOCK_BYTES = 512 * 1024
_VISIBLE_ASCII = bytes(range(ord("!"), ord("~") + 1))


def to_text_column(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return `column`, of any type, as text, with "" for null."""
    if column.type == TEXT and not column.null_count:
        return column
    return pa.chunked_array([_convert_chunk_to_text(chunk) for chunk in column.chunks], TEXT)


def build_text_column(values: Sequence[Any]) -> pa.ChunkedArray:
    """Return Python `values`, of any types, as a text column."""
    if set(map(type, values)) <= {str, type(None)}:
        try:
            return to_text_column(pa.chunked_array([pa.array(values, TEXT)]))
        except UnicodeEncodeError:
            pass  # A lone surrogate, left by truncating a text, is replaced below.
    return pa.chunked_array([pa.array([_convert_value_to_text(value) for value in values], TEXT)])


def to_lossless_text(chunks: Sequence[pa.Array]) -> pa.ChunkedArray:
    """Return `chunks`, of any types, as a text column in which nested values are JSON."""
    return pa.chunked_array(
        [
            _convert_chunk_to_json(chunk) if pa.types.is_nested(chunk.type) else _convert_chunk_to_text(chunk)
            for chunk in chunks
        ],
        TEXT,
    )


def build_nested_chunks(values_by_name: Mapping[str, Sequence[Any]]) -> dict[str, list[pa.Array]]:
    """Return the lossless chunks of those columns of `values_by_name` that contain a nested Python value."""
    return {
        name: [_convert_nested_values(values)]
        for name, values in values_by_name.items()
        if any(issubclass(value_type, _NESTED_TYPES) for value_type in set(map(type, values)))
    }


def is_vector_or_binary(chunk: pa.Array) -> bool:
    """Return whether `chunk` contains embeddings or files, whose text form would be huge and unreadable."""
    data_type = chunk.type
    if pa.types.is_binary(data_type) or pa.types.is_large_binary(data_type):
        try:
            chunk.cast(TEXT)
        except pa.ArrowInvalid:
            return True
    is_float_list = isinstance(data_type, _LIST_TYPES) and pa.types.is_floating(data_type.value_type)
    return is_float_list and (pc.max(pc.list_value_length(chunk)).as_py() or 0) >= _MIN_VECTOR_LENGTH


def _convert_nested_values(values: Sequence[Any]) -> pa.Array:
    sample = next((value for value in values if isinstance(value, list | np.ndarray) and len(value)), ())
    if len(sample) >= _MIN_VECTOR_LENGTH and all(isinstance(item, float | np.floating) for item in sample):
        with suppress(pa.ArrowException):
            return pa.array(values, pa.large_list(pa.float64()))
    return _encode_json_values(values)


def _encode_json_values(values: Sequence[Any]) -> pa.Array:
    texts = [_encode_json(value) if isinstance(value, _NESTED_TYPES) else value for value in values]
    return build_text_column(texts).combine_chunks()


def _encode_json(value: Any) -> str:
    try:
        return _JSON_ENCODER.encode(value)
    except TypeError, ValueError:  # NaN, or a key that JSON does not allow.
        return _JSON_ENCODER.encode(_normalize_for_json(value))


def _normalize_for_json(value: Any) -> Any:
    match value:
        case dict():
            return {_convert_value_to_text(key): _normalize_for_json(item) for key, item in value.items()}
        case set() | frozenset():
            return _normalize_for_json(sorted(value, key=str))
        case np.ndarray() | np.number() | np.bool_():
            return _normalize_for_json(value.tolist())
        case list() | tuple():
            return [_normalize_for_json(item) for item in value]
        case float():
            return value if np.isfinite(value) else None
    return value if isinstance(value, int | None) else _convert_value_to_text(value)


_JSON_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_normalize_for_json)


def _convert_chunk_to_json(chunk: pa.Array) -> pa.Array:
    if (
        (pa.types.is_list(chunk.type) or pa.types.is_large_list(chunk.type))
        and chunk.type.value_type in (TEXT, pa.string())
        and not (items := chunk.flatten()).null_count
        and not pc.any(pc.match_substring_regex(items, r'["\\\x00-\x1f]')).as_py()
    ):  # Lists of tags need no escaping, and Arrow joins them far faster than the JSON encoder.
        opening, separator, closing, blank, empty = (pa.scalar(text, TEXT) for text in ('["', '", "', '"]', "", "[]"))
        joined = pc.binary_join_element_wise(
            opening, pc.binary_join(chunk.cast(pa.large_list(TEXT)), separator), closing, blank
        )
        return pc.if_else(pc.equal(pc.list_value_length(chunk), 0), empty, joined).fill_null("")
    return _encode_json_values(chunk.to_pylist(maps_as_pydicts="lossy"))


def create_row_numbers(row_count: int, start: int = 1) -> pa.ChunkedArray:
    """Return a text column of `row_count` consecutive integers from `start`."""
    return pa.chunked_array([pa.array(np.arange(start, start + row_count)).cast(TEXT)])


def compute_byte_lengths(column: pa.ChunkedArray) -> Ints:
    """Return the UTF-8 length of each value of `column`, shape (row_count,)."""
    return pc.binary_length(column).to_numpy()


def is_blank(column: pa.ChunkedArray) -> Mask:
    """Return a mask, shape (row_count,), of the values of `column` that are empty or only whitespace."""
    return (compute_byte_lengths(column) == 0) | pc.utf8_is_space(column).to_numpy()


def trim_whitespace(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return `column` without leading or trailing whitespace. Only chunks that may have some are copied."""
    chunks = [pc.utf8_trim_whitespace(chunk) if _has_possible_padding(chunk) else chunk for chunk in column.chunks]
    return pa.chunked_array(chunks, TEXT)


def extract_first_bytes(chunk: pa.Array) -> bytes:
    """Return the first byte of each non-empty value of `chunk`. A byte may be repeated."""
    offsets, data = _get_offsets_and_bytes(chunk)
    return data.take(offsets[: offsets.searchsorted(offsets[-1])]).tobytes()


def find_rows_with_bytes(chunk: pa.Array, characters: bytes) -> Mask:
    """Return a mask of the values of `chunk` that contain any of `characters`. This is far faster than a regex."""
    offsets, data = _get_offsets_and_bytes(chunk)
    mask = np.zeros(len(chunk), bool)
    for start in range(offsets[0], offsets[-1], _SCAN_BLOCK_BYTES):
        block = data[start : min(start + _SCAN_BLOCK_BYTES, offsets[-1])]
        for character in characters:
            mask[offsets.searchsorted(start + np.flatnonzero(block == character), "right") - 1] = True
    return mask


def _has_possible_padding(chunk: pa.Array) -> bool:
    offsets, data = _get_offsets_and_bytes(chunk)
    last_bytes = data.take(offsets[offsets.searchsorted(offsets[0], "right") :] - 1).tobytes()
    return bool((extract_first_bytes(chunk) + last_bytes).translate(None, _VISIBLE_ASCII))


def _get_offsets_and_bytes(chunk: pa.Array) -> tuple[Ints, Array]:
    _, offset_buffer, data_buffer = chunk.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(chunk) + 1, 8 * chunk.offset)
    return offsets, np.frombuffer(data_buffer or b"", np.uint8)


def encode_dictionary(column: pa.ChunkedArray) -> tuple[Ints, pa.Array]:
    """Return each row's code, shape (row_count,), and the distinct values of `column` in order of first occurrence."""
    encoded = pc.dictionary_encode(column).combine_chunks()
    return encoded.indices.to_numpy(), encoded.dictionary


def are_all_distinct(column: pa.ChunkedArray) -> bool:
    """Return whether `column` has no duplicates.

    Most ids differ in their last 8 bytes, and sorting those is much faster than hashing the full values.
    """
    offsets, data = _get_offsets_and_bytes(column.combine_chunks())
    padded = np.concatenate([np.zeros(8, np.uint8), data[: offsets[-1]]])
    suffix_view = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    excess_bits = (8 * np.maximum(8 - np.diff(offsets), 0)).astype(np.uint64)
    suffixes = np.sort(suffix_view[offsets[1:]] >> excess_bits)
    return bool((suffixes[1:] != suffixes[:-1]).all()) or len(pc.unique(column)) == len(column)


def _convert_chunk_to_text(chunk: pa.Array) -> pa.Array:
    data_type = chunk.type
    if pa.types.is_dictionary(data_type):
        chunk = _convert_chunk_to_text(chunk.dictionary_decode())
    elif pa.types.is_list(data_type) or pa.types.is_large_list(data_type):
        items = pa.LargeListArray.from_arrays(chunk.offsets.cast(pa.int64()), _convert_chunk_to_text(chunk.values))
        chunk = pc.binary_join(items, pa.scalar(ITEM_SEPARATOR, TEXT))
    elif data_type == pa.float64() and _is_in_decimal_range(chunk):
        chunk = chunk.cast(TEXT)
    elif pa.types.is_floating(data_type) or pa.types.is_nested(data_type):
        chunk = pa.array([_convert_value_to_text(value) for value in chunk.to_pylist()], TEXT)
    else:
        try:
            chunk = chunk.cast(TEXT)
        except pa.ArrowException:  # Invalid UTF-8, or a type that Arrow cannot cast to text.
            chunk = pa.array([_convert_value_to_text(value) for value in chunk.to_pylist()], TEXT)
    return chunk.fill_null("") if chunk.null_count else chunk


def _is_in_decimal_range(chunk: pa.Array) -> bool:
    """Return whether Arrow formats every number in `chunk` as Python does, which is without an exponent."""
    magnitudes = np.abs(chunk.drop_null().to_numpy())
    return bool(((magnitudes == 0) | ((magnitudes >= 1e-4) & (magnitudes < 1e9))).all())


def _convert_value_to_text(value: Any) -> str:
    match value:
        case str():
            return value.encode(errors="replace").decode()
        case None:
            return ""
        case bool():
            return json.dumps(value)
        case float() | np.floating():
            return "" if np.isnan(value) else str(value).removesuffix(".0")
        case bytes():
            return value.decode(errors="replace")
        case date():
            return value.isoformat()
        case set() | frozenset():
            return _convert_value_to_text(sorted(value, key=str))
        case list() | tuple() | np.ndarray():
            return ITEM_SEPARATOR.join(map(_convert_value_to_text, value))
        case {"name": name} | {"term": name} | {"text": name} | {"id": name}:
            return _convert_value_to_text(name)
        case dict():
            return _convert_value_to_text(_encode_json(value))
    return _convert_value_to_text(str(value))
