"""Size limits on input, all far above normal use. docs/input.md lists them."""

from nedviewer.support.errors import LimitError

MB = 1 << 20

MAX_UNCOMPRESSED_BYTES = 2048 * MB
# Text compresses about 4:1. A far higher ratio indicates a decompression bomb.
MAX_COMPRESSION_RATIO = 100
RATIO_EXEMPT_BYTES = 128 * MB
MAX_STORY_BYTES = 16 * MB
MAX_FEED_BYTES = 32 * MB
MAX_FEED_CATEGORIES = 1000  # Per item: feedparser's time is quadratic in this count.
# The files in a ZIP may be documents, which are far slower to parse than a table.
ARCHIVE_RATIO_EXEMPT_BYTES = 16 * MB
MAX_ARCHIVE_FILES = 10_000
MAX_ARCHIVE_TABLES = 1000
MAX_DOCX_BYTES = 256 * MB
MAX_RTF_MARKUP_BYTES = 24 * MB
MAX_DOCUMENT_NODES = 3_000_000
MAX_DOCUMENT_ARTICLES = 50_000
# A spreadsheet may need this much memory, plus `MAX_WORKBOOK_RATIO` times its file size.
WORKBOOK_BASE_BYTES = 384 * MB
MAX_WORKBOOK_RATIO = 50
MAX_STORIES = 2_000_000
MAX_BAD_LINES = 1000
MAX_NESTING_DEPTH = 64
MAX_COLUMNS = 2000
MAX_CELLS = 100_000_000


def check_size(location: str, size: int, subject: str = "one story", max_bytes: int = MAX_STORY_BYTES) -> None:
    """Raise `LimitError` about `subject` at `location` if `size` exceeds `max_bytes`."""
    if size > max_bytes:
        raise LimitError(f"{location}: {subject} is larger than the limit of {max_bytes // MB:,} MB")


def create_depth_error(location: str) -> LimitError:
    """Return the error for JSON at `location` that exceeds `MAX_NESTING_DEPTH`."""
    return LimitError(f"{location}: is nested deeper than the limit of {MAX_NESTING_DEPTH} levels")


def check_uncompressed_size(name: str, uncompressed_size: int, compressed_size: int) -> None:
    """Raise `LimitError` for the file `name` if `uncompressed_size`, or its ratio to `compressed_size`, is too high."""
    check_size(name, uncompressed_size, "the unpacked content", MAX_UNCOMPRESSED_BYTES)
    if uncompressed_size > max(RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * compressed_size):
        raise LimitError(
            f"{name}: unpacks to more than the limit of {MAX_COMPRESSION_RATIO} times its size; "
            "if you trust it, unpack it or save it as plain CSV first"
        )


def check_story_count(name: str, story_count: int) -> None:
    """Raise `LimitError` for the file `name` if `story_count` exceeds `MAX_STORIES`."""
    if story_count > MAX_STORIES:
        raise LimitError(f"{name}: has more than the limit of {MAX_STORIES:,} stories; split it by date")


def check_shape(name: str, row_count: int, column_count: int) -> None:
    """Raise `LimitError` for the file `name` if `row_count`, `column_count` or their product is too large."""
    check_story_count(name, row_count)
    if column_count > MAX_COLUMNS:
        raise LimitError(f"{name}: has {column_count:,} columns, more than the limit of {MAX_COLUMNS:,} columns")
    check_cell_count(name, row_count * column_count)


def check_cell_count(name: str, cell_count: int) -> None:
    """Raise `LimitError` for the file `name` if `cell_count` exceeds `MAX_CELLS`."""
    if cell_count > MAX_CELLS:
        raise LimitError(f"{name}: has {cell_count:,} cells, more than the limit of {MAX_CELLS:,} cells")
