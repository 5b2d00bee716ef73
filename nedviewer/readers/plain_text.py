"""Conversion of the cells that hold HTML, character references or a printed Python value to plain text."""

import ast
import html.entities
import re
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nedviewer.readers.cells import TEXT, build_text_column, extract_first_bytes, find_rows_with_bytes
from nedviewer.readers.formats.html import strip_markup, unescape_entities

# An opening tag alone is no evidence of HTML: newswires write ticker symbols such as <BP> and <A>.
_MARKUP = re.compile(
    r"(?i)</(?:p|div|span|a|b|i|u|em|strong|font|li|[ou]l|h[1-6]|t[dr]|table|blockquote|figure|su[bp]|pre|code"
    r"|script|style|article|body|html)>|(?-i:<[bh]r>|<p>\S)|<[bh]r ?/>|<(?:img|a|p|div|span) [a-z-]+="
)
# The semicolon is required, since "&copy=1" in a URL is no reference.
_REFERENCE = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|([a-zA-Z][a-zA-Z0-9]{1,30}));")
_CANDIDATE_PATTERN = r"</[a-zA-Z]|<[a-zA-Z]+[ />]|&#?\w+;"
# pandas writes a list or a dict to CSV as its repr.
_PYTHON_VALUE = re.compile(r"""^(?:\[['"]|\[?\{')""")
_MAX_PYTHON_VALUE_LENGTH = 200_000


def convert_to_plain_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return the text `column` with `convert_cell` applied. Chunks that need no conversion are not copied."""
    return pa.chunked_array([_convert_chunk(chunk) for chunk in column.chunks], TEXT)


def convert_cell(text: str) -> str:
    """Return `text` without HTML tags and character references, and with the items of a printed list on lines."""
    if _PYTHON_VALUE.match(text) and len(text) <= _MAX_PYTHON_VALUE_LENGTH:
        text = _convert_python_value(text)
    if not _MARKUP.search(text):
        text = _REFERENCE.sub(_decode_reference, text)  # The result may be HTML that was escaped.
    return strip_markup(text) if _MARKUP.search(text) else text


def _convert_chunk(chunk: pa.Array) -> pa.Array:
    mask = find_rows_with_bytes(chunk, b"<&")
    if mask.any():
        mask[np.flatnonzero(mask)] = pc.match_substring_regex(chunk.filter(mask), _CANDIDATE_PATTERN)
    if b"[" in (first_bytes := extract_first_bytes(chunk)) or b"{" in first_bytes:
        mask |= pc.match_substring_regex(chunk, _PYTHON_VALUE.pattern).to_numpy(zero_copy_only=False)
    if not mask.any():
        return chunk
    texts = build_text_column(list(map(convert_cell, chunk.filter(mask).to_pylist())))
    return pc.replace_with_mask(chunk, pa.array(mask), texts.combine_chunks())


def _decode_reference(match: re.Match[str]) -> str:
    is_unknown = match[1] and f"{match[1]};" not in html.entities.html5
    return match[0] if is_unknown else unescape_entities(match[0]).replace("\xa0", " ")


def _convert_python_value(text: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            return build_text_column([ast.literal_eval(text)])[0].as_py()
    except ValueError, TypeError, SyntaxError, MemoryError, RecursionError:
        return text
