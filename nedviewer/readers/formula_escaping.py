"""Escaping of CSV cells that a spreadsheet would execute as formulas."""

import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"'*(?:[\t\r]|\s*[=+\-@])"
_NUMBER = r"^[+-]?\d+(?:\.\d+)?$"


def escape_formulas(cells: pa.Array) -> pa.Array:
    """Return `cells` with an apostrophe before each that starts like a formula, except signed numbers."""
    escaped = pc.replace_substring_regex(cells, f"^({_FORMULA})", r"'\1", max_replacements=1)
    return pc.if_else(pc.match_substring_regex(cells, _NUMBER), cells, escaped)


def unescape_formulas(cells: pa.Array) -> pa.Array:
    """Return `cells` with the exact inverse of `escape_formulas` applied."""
    return pc.replace_substring_regex(cells, f"^'({_FORMULA})", r"\1", max_replacements=1)
