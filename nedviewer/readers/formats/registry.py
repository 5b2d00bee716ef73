"""Dispatch of a file to the parser for its format."""

import io
import re
from pathlib import Path

import pyarrow as pa

from nedviewer.readers.decoding import (
    SNIFF_BYTES,
    convert_to_utf8,
    format_source_name,
    is_feed,
    read_bytes,
    read_head,
    sniff_text_format,
)
from nedviewer.readers.formats.archive import ZIP_MAGIC, ZipArchive
from nedviewer.readers.formats.databases.document import DOCX_PART, RTF_MAGIC, Document, load_docx, load_rtf
from nedviewer.readers.formats.databases.registry import UnsupportedFormatError, is_text_download, read_document
from nedviewer.readers.formats.delimited import DelimitedParser
from nedviewer.readers.formats.json_records import JsonLinesParser, read_json
from nedviewer.readers.formats.line_parser import ErrorHandler, SkippedLines, raise_error
from nedviewer.readers.formats.parquet import read_parquet
from nedviewer.readers.formats.rss import read_feed
from nedviewer.readers.formats.sgml import read_relevance, read_reuters, read_tdt
from nedviewer.readers.formats.spreadsheet import read_sheet
from nedviewer.readers.formats.streaming import read_streaming
from nedviewer.readers.options import DEFAULT_OPTIONS, ReadOptions
from nedviewer.readers.table import InputTable
from nedviewer.support.errors import Message, OptionRef, ReadError
from nedviewer.support.progress import Progress, SubProgress

_PARQUET_MAGIC = b"PAR1"
_XLS_MAGIC = b"\xd0\xcf\x11\xe0"
_DOC_STREAM, _XLS_STREAM = "WordDocument".encode("utf-16-le"), "Workbook".encode("utf-16-le")
_UNSUPPORTED_FORMATS = {
    b"SQLite format 3\0": "a workspace or another database",
    b"BZh91AY": "a bzip2 archive to unpack first",
    b"\xfd7zXZ": "an xz archive to unpack first",
    b"%PDF-": "a PDF document",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
}


def read_table(path: Path, options: ReadOptions = DEFAULT_OPTIONS, progress: Progress | None = None) -> InputTable:
    """Return the file at `path`, in any format, as a table.

    `options` may name its encoding or sheet, and `progress` receives reports.
    """
    progress, name = progress or Progress(), format_source_name(path)
    if path.is_file():
        head = read_head(path, SNIFF_BYTES)
        if head.startswith(_PARQUET_MAGIC):
            with pa.OSFile(name) as file:
                return read_parquet(name, file, progress)
        is_streamable = not options.encoding and not head.startswith((ZIP_MAGIC, RTF_MAGIC, *_UNSUPPORTED_FORMATS))
        if is_streamable and not is_text_download(head):
            skipped_lines = SkippedLines(name)
            on_error = skipped_lines.add_error if options.skip_bad_lines else raise_error
            if (table := read_streaming(path, on_error, progress)) is not None:
                return table.with_warning(*skipped_lines.format_warnings())
    data = read_bytes(path, SubProgress(progress, 0, 0.3, progress.message))
    return parse_table(name, data, options, SubProgress(progress, 0.3, 1, progress.message))


def parse_table(name: str, data: bytearray, options: ReadOptions, progress: Progress) -> InputTable:
    """Return the table in `data`, the uncompressed content of the file `name`, in any format."""
    for magic, description in _UNSUPPORTED_FORMATS.items():
        if data.startswith(magic):
            raise UnsupportedFormatError(f"{name}: is a binary file ({description}), not a table or a feed")
    if data.startswith(_PARQUET_MAGIC):
        return read_parquet(name, pa.BufferReader(pa.py_buffer(data)), progress)
    if data.startswith(RTF_MAGIC):
        return read_document(load_rtf(name, data), progress)
    if data.startswith(ZIP_MAGIC) and not (archive := ZipArchive(name, io.BytesIO(data))).is_spreadsheet:
        return _read_zipped_document(archive, progress)
    if data.startswith(_XLS_MAGIC) and _DOC_STREAM in data and _XLS_STREAM not in data:
        raise UnsupportedFormatError(f"{name}: is a Word 97-2003 document (DOC); save it as DOCX or RTF")
    if data.startswith((ZIP_MAGIC, _XLS_MAGIC)):
        return read_sheet(name, data, options.sheet, progress)
    if is_feed(data):
        return read_feed(name, data, options.encoding)
    data, encoding = convert_to_utf8(name, data, options.encoding, progress)
    skipped_lines = SkippedLines(name)
    table = _read_text(name, data, skipped_lines.add_error if options.skip_bad_lines else raise_error, progress)
    table = table.with_warning(*skipped_lines.format_warnings())
    if encoding == "cp1252" and not options.encoding:
        return table.with_warning(
            Message(t"{name}: read as Windows-1252; if letters look wrong, name its {OptionRef('encoding')}")
        )
    return table


def is_plain_archive(archive: ZipArchive) -> bool:
    """Return whether `archive` is a collection of files, and not the container of one office document."""
    return (
        not archive.is_spreadsheet
        and archive.sizes.keys().isdisjoint(["[Content_Types].xml", "mimetype"])
        and not any(map(DOCX_PART.fullmatch, archive.sizes))
    )


def _read_zipped_document(archive: ZipArchive, progress: Progress) -> InputTable:
    if any(map(DOCX_PART.fullmatch, archive.sizes)):
        return read_document(load_docx(archive), progress)
    if is_plain_archive(archive):
        cause = "is a ZIP archive inside another archive or a pipe; extract it first"
    elif archive.is_open_document_text:
        cause = "is an OpenDocument text (ODT); save it as DOCX or RTF"
    else:
        cause = "is a presentation, an e-book or another office document, not a table or a download"
    raise UnsupportedFormatError(f"{archive.name}: {cause}")


def _read_text(name: str, data: bytearray, on_error: ErrorHandler, progress: Progress) -> InputTable:
    if not re.search(rb"\S", data):
        raise ReadError(f"{name}: is empty")
    match sniff_text_format(data):
        case "delimited" if is_text_download(data):
            return read_document(Document(name, "text", data.decode()), progress)
        case "delimited":
            return DelimitedParser(name, on_error).parse(data, progress)
        case "json-lines":
            return JsonLinesParser(name, on_error).parse(data, progress)
        case "json":
            return read_json(name, data, progress)
        case "tdt":
            return read_tdt(name, data, progress)
        case "reuters":
            return read_reuters(name, data, progress)
        case "relevance":
            return read_relevance(name, data)
        case "markup":
            return read_document(Document(name, "markup", data.decode()), progress)
