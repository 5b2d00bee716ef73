"""File content: decompression within the limits, conversion to UTF-8 with LF newlines, and format sniffing."""

import codecs
import gzip
import io
import os
import re
import zlib
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa

from nedviewer.readers import limits
from nedviewer.support.errors import InputError, OptionError, OptionRef, ReadError
from nedviewer.support.progress import Progress

# Data is processed in blocks of this size, so that the GUI thread and cancellation stay responsive.
BLOCK_BYTES = 2 * limits.MB
STANDARD_INPUT = Path("-")
_GZIP_MAGIC = b"\x1f\x8b"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
type TextFormat = Literal["delimited", "json", "json-lines", "tdt", "reuters", "relevance", "markup"]
SNIFF_BYTES = 64 * 1024
TWITTER_ARCHIVE_PREFIX = re.compile(rb"\s*window\.YTD\.tweets?\.part\d+\s*=")
_FEED = re.compile(rb"<(\w+:)?(rss|feed|rdf)[\s>]", re.IGNORECASE)
_MARKUP = re.compile(rb"\s*<(\?xml|!|[A-Za-z][\w:]*[\s>])")
SGML_MARKERS: dict[TextFormat, bytes] = {"reuters": b"<REUTERS", "relevance": b"<ONTOPIC", "tdt": b"<DOC>"}


def format_source_name(path: Path) -> str:
    """Return the name of `path` for messages."""
    return "standard input" if path == STANDARD_INPUT else str(path)


def create_read_error(path: Path, error: OSError) -> InputError:
    """Return the error to raise for an `error` in reading `path`."""
    if str(path).lower().startswith(("http:", "https:")):
        return ReadError(
            t"a feed's URL can only be followed: use File > Follow live, or detect with {OptionRef('follow')}"
        )
    cause = "no such file" if isinstance(error, FileNotFoundError) else error.strerror or error
    return ReadError(f"{format_source_name(path)}: cannot be read: {cause}")


def read_bytes(path: Path, progress: Progress) -> bytearray:
    """Return the content of `path` or standard input, decompressed if it is gzip, reporting to `progress`."""
    data = bytearray()
    try:
        with open(0, "rb", closefd=False) if path == STANDARD_INPUT else path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size if file.seekable() else 0
            limits.check_size(str(path), size, "the file", limits.MAX_UNCOMPRESSED_BYTES)
            source: io.BufferedIOBase = file
            if file.peek(2).startswith(_GZIP_MAGIC):
                # The ratio limit needs the compressed size, which for a pipe is known only at its end.
                blocks = islice(iter(partial(file.read, limits.MB), b""), limits.MAX_UNCOMPRESSED_BYTES // limits.MB)
                compressed = b"" if size else b"".join(blocks)
                source, size = gzip.GzipFile(fileobj=file if size else io.BytesIO(compressed)), size or len(compressed)
            while block := source.read(BLOCK_BYTES):
                data += block
                limits.check_uncompressed_size(format_source_name(path), len(data), size or len(data))
                progress.report(file.tell() / size if size and file.seekable() else 0)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ReadError(f"{format_source_name(path)}: is a corrupt or incomplete gzip file") from error
    except OSError as error:
        raise create_read_error(path, error) from error
    return data


def detect_encoding(name: str, data: bytes | bytearray, explicit_encoding: str | None = None) -> str:
    """Return the codec name of `explicit_encoding`, or detect UTF-8, UTF-16 or Windows-1252 in `data`.

    `name` identifies the file in errors.
    """
    if explicit_encoding:
        try:
            b"\0\0\0\0".decode(explicit_encoding)
        except (LookupError, UnicodeError) as error:
            raise OptionError(
                t"{OptionRef('encoding')} must be a text encoding such as utf-8, not {explicit_encoding!r}"
            ) from error
        return codecs.lookup(explicit_encoding).name
    if is_utf8(data):  # Validated in place, because decoding a large file would hold the GIL.
        return "utf-8"
    from charset_normalizer import from_bytes

    if (match := from_bytes(data, cp_isolation=_ENCODINGS, threshold=0.6).best()) is None:
        raise ReadError(
            t"{name}: is a binary file, or text that is not UTF-8, UTF-16 or Windows-1252; "
            t"name another encoding with {OptionRef('encoding')}"
        )
    return codecs.lookup(match.encoding).name


def convert_to_utf8(
    name: str, data: bytearray, explicit_encoding: str | None, progress: Progress
) -> tuple[bytearray, str]:
    """Return `data` as UTF-8 with LF newlines and no byte-order mark, and its original encoding.

    `name` and `explicit_encoding` are as for `detect_encoding`, and `progress` can cancel the work.
    """
    encoding = detect_encoding(name, data, explicit_encoding)
    if explicit_encoding or encoding != "utf-8" or _has_carriage_return(data):
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
        source, data = data, bytearray()
        for start in range(0, len(source), BLOCK_BYTES):
            progress.raise_if_cancelled()
            stop = start + BLOCK_BYTES
            try:
                data += decoder.decode(source[start:stop], final=stop >= len(source)).encode()
            except UnicodeError as error:
                line_number = source.count(b"\n", 0, start + getattr(error, "start", 0)) + 1
                raise ReadError(
                    t"{name}, line {line_number}: is not {encoding} text; "
                    t"name the encoding with {OptionRef('encoding')}"
                ) from error
    if data.startswith(codecs.BOM_UTF8):
        del data[: len(codecs.BOM_UTF8)]
    reject_binary(name, data)
    return data, encoding


def reject_binary(name: str, data: bytearray) -> None:
    """Raise `ReadError` if `data`, the content of the file `name`, is binary."""
    if is_binary(data):
        raise ReadError(t"{name}: is a binary file, or text in an encoding that {OptionRef('encoding')} must name")


def is_binary(data: bytes | bytearray) -> bool:
    """Return whether over 10% of the first 4 KiB of `data` are control bytes below 9."""
    head = data[:4096]
    return 10 * (len(head) - len(head.translate(None, bytes(range(9))))) > len(head)


def _has_carriage_return(data: bytearray) -> bool:
    return any(data.find(b"\r", start, start + BLOCK_BYTES) >= 0 for start in range(0, len(data), BLOCK_BYTES))


def is_utf8(data: bytes | bytearray) -> bool:
    """Return whether `data` is valid UTF-8, without copying it."""
    buffers = [None, pa.py_buffer(np.array([0, len(data)], np.int64)), pa.py_buffer(data)]
    try:
        pa.Array.from_buffers(pa.large_string(), 1, buffers).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def read_head(path: Path, size: int = 2048) -> bytes:
    """Return the first `size` bytes of `path`."""
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise create_read_error(path, error) from error


def is_feed(data: bytes | bytearray) -> bool:
    """Return whether `data` starts like an RSS or Atom document."""
    head = data[:SNIFF_BYTES].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    return bool(_MARKUP.match(head) and _FEED.search(head))


def sniff_text_format(data: bytes | bytearray) -> TextFormat:
    """Return the format of UTF-8 `data`, judged by content because file suffixes are often wrong or absent."""
    head = data[:SNIFF_BYTES].lstrip()
    if _MARKUP.match(head):
        return next((name for name, marker in SGML_MARKERS.items() if marker in head.upper()), "markup")
    if TWITTER_ARCHIVE_PREFIX.match(head) or re.match(rb'\[\s*([\[\]{"]|[-\d]+\s*[,\]]\s*[-\d]|$)', head):
        return "json"
    if head.startswith(b"{"):
        # JSON Lines has more content after a first line that does not end inside an object.
        first_line_end = data.find(b"\n", data.find(b"{"))
        is_continued = data[max(0, first_line_end - 8) : first_line_end].rstrip().endswith((b"[", b",", b"{"))
        rest = data[first_line_end : first_line_end + SNIFF_BYTES].strip() if first_line_end >= 0 else b""
        return "json-lines" if rest and not is_continued else "json"
    lines = head.split(b"\n")
    return "json-lines" if 2 * sum(line.startswith(b'{"') for line in lines) >= len(lines) else "delimited"
