"""Streaming parser for UTF-8 CSV and JSON Lines, which never holds the complete file in memory."""

import codecs
from collections.abc import Iterator
from contextlib import closing
from io import BufferedReader
from itertools import chain
from pathlib import Path

import numpy as np

from nedviewer.readers import limits
from nedviewer.readers.decoding import create_read_error, is_binary, is_utf8, sniff_text_format
from nedviewer.readers.formats.delimited import DelimitedParser
from nedviewer.readers.formats.json_records import JsonLinesParser
from nedviewer.readers.formats.line_parser import ErrorHandler, LineParser, find_byte_offsets
from nedviewer.readers.table import InputTable
from nedviewer.support.concurrency import prefetch_items
from nedviewer.support.progress import Progress, SubProgress

_READ_BYTES = 8 * limits.MB
_PARSERS: dict[str, type[LineParser]] = {"delimited": DelimitedParser, "json-lines": JsonLinesParser}


def read_streaming(path: Path, on_error: ErrorHandler, progress: Progress) -> InputTable | None:
    """Return the table at `path`, reporting to `progress`, or None if it is not UTF-8 CSV or JSON Lines.

    `on_error` receives the error of each malformed line.
    """
    try:
        size = path.stat().st_size
        if size > limits.MAX_UNCOMPRESSED_BYTES:
            return None
        with path.open("rb") as file, closing(prefetch_items(_iter_blocks(file))) as blocks:
            return _parse_blocks(str(path), blocks, size, on_error, progress)
    except UnicodeError:  # Detecting another encoding requires the complete file.
        return None
    except OSError as error:
        raise create_read_error(path, error) from error


def _parse_blocks(
    name: str, blocks: Iterator[bytes], size: int, on_error: ErrorHandler, progress: Progress
) -> InputTable | None:
    first_block = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
    if (
        not first_block
        or first_block.isspace()
        or is_binary(first_block)
        or (text_format := sniff_text_format(first_block)) not in _PARSERS
    ):
        return None
    parser, unparsed, parts, read_size = _PARSERS[text_format](name, on_error), b"", [], 0
    for block in chain([first_block], blocks):
        previous_size, read_size = read_size, read_size + len(block)
        limits.check_uncompressed_size(name, read_size, read_size)  # The file may be growing.
        size, unparsed = max(size, read_size), unparsed + block
        part, consumed_size = parser.parse_complete_records(
            unparsed, SubProgress(progress, previous_size / size, read_size / size)
        )
        parts.append(part)
        limits.check_story_count(name, sum(map(len, parts)))
        unparsed = unparsed[consumed_size:]
    if unparsed:
        parts.append(parser.parse(bytearray(unparsed), SubProgress(progress, 1, 1)))
    return InputTable.concatenate(name, parts)


def _iter_blocks(file: BufferedReader) -> Iterator[bytes]:
    """Yield `file` in blocks of complete lines with LF newlines."""
    while True:
        start = file.tell()
        size = _READ_BYTES if start else _READ_BYTES // 8  # A small first block lets parsing start early.
        file.seek(start + size)  # Finding the last newline first avoids a copy.
        size += len(file.readline(limits.MAX_STORY_BYTES))
        file.seek(start)
        block = file.read(size)
        if not is_utf8(block):
            raise UnicodeError(f"the block at byte {start} is not UTF-8")
        yield _normalize_newlines(block)
        if len(block) < size:
            return


def _normalize_newlines(block: bytes) -> bytes:
    after_returns = np.frombuffer(block, np.uint8).take(find_byte_offsets(block, "\r") + 1, mode="clip")
    if not len(after_returns):
        return block
    if (after_returns == ord("\n")).all():
        return block.replace(b"\r", b"")  # Several times as fast as replacing a pair.
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
