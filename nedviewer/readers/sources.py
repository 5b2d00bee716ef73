"""Expansion of the paths of files, directories and ZIP archives into input tables."""

import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path, PurePath, PurePosixPath
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from nedviewer.readers import limits
from nedviewer.readers.cells import build_text_column
from nedviewer.readers.column_names import count_recognized_names
from nedviewer.readers.decoding import (
    SGML_MARKERS,
    SNIFF_BYTES,
    TWITTER_ARCHIVE_PREFIX,
    convert_to_utf8,
    read_bytes,
    read_head,
    sniff_text_format,
)
from nedviewer.readers.formats.archive import ZIP_MAGIC, ZipArchive
from nedviewer.readers.formats.databases.registry import UnsupportedFormatError, is_text_download
from nedviewer.readers.formats.layouts import find_layout, normalize_download
from nedviewer.readers.formats.line_parser import BadLineError
from nedviewer.readers.formats.registry import is_plain_archive, parse_table, read_table
from nedviewer.readers.options import ReadOptions
from nedviewer.readers.table import InputTable
from nedviewer.support.errors import LimitError, OptionRef
from nedviewer.support.formatting import format_list, pluralize
from nedviewer.support.progress import Progress, SubProgress

TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".tab", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xlsm", ".xlsb", ".xls"),
    *(".ods", ".rss", ".atom", ".xml", ".sgm", ".sgml"),
)
# Only the content tells whether one of these is a download or an unrelated file.
DOCUMENT_SUFFIXES = (".docx", ".doc", ".rtf", ".html", ".htm", ".zip")
STORY_SUFFIXES = (".txt", ".text", ".md")

_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_DATE_IN_NAME = re.compile(r"(?<!\d)(19|20)\d\d-(0[1-9]|1[0-2])-[0-3]\d(?!\d)")


@dataclass(frozen=True, eq=False)
class _InputFile:
    """A file in a directory, or the member `member_name` of `archive`. `path` names it in messages."""

    path: Path
    relative_path: PurePath
    archive: ZipArchive | None = None
    member_name: str = ""

    @property
    def size(self) -> int:
        return self.archive.sizes[self.member_name] if self.archive else self.path.stat().st_size

    def read_head(self) -> bytes:
        head = (
            self.archive.read_head(self.member_name, SNIFF_BYTES) if self.archive else read_head(self.path, SNIFF_BYTES)
        )
        with suppress(zlib.error):  # Raised unless the file is gzipped.
            return zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(head, SNIFF_BYTES)
        return head

    def read_data(self) -> bytearray:
        return self.archive.read_file(self.member_name) if self.archive else read_bytes(self.path, Progress())

    def read_tables(self, options: ReadOptions, progress: Progress) -> list[InputTable]:
        if self.archive:
            return [parse_table(str(self.path), self.read_data(), options, progress)]
        return _read_path(self.path, options, progress)


def read_tables(paths: Sequence[Path], options: ReadOptions, progress: Progress) -> list[InputTable]:
    """Return a table for each file in `paths`, read with `options`, reporting to `progress`.

    A directory, archive or selection of files with one story each becomes a single table.
    """
    if len(paths) > 1 and all(_get_suffix(path) in STORY_SUFFIXES and _is_story_file(path) for path in paths):
        directory = paths[0].parent
        files = [
            _InputFile(path, path.relative_to(directory) if path.is_relative_to(directory) else path) for path in paths
        ]
        return [_read_story_files(directory, files, options, progress)]
    tables = []
    for index, path in enumerate(paths):
        file_progress = SubProgress(progress, index / len(paths), (index + 1) / len(paths), f"Reading {path.name}")
        try:
            tables += _read_path(path, options, file_progress)
        except BadLineError as error:
            raise BadLineError(t"{error}; {OptionRef('skip_bad_lines')} skips such lines") from error
    return list(map(normalize_download, _merge_single_articles(tables)))


def _read_path(path: Path, options: ReadOptions, progress: Progress) -> list[InputTable]:
    if path.is_dir():
        files = [
            _InputFile(file_path, file_path.relative_to(path))
            for file_path in path.rglob("*")
            if file_path.is_file() and not (options.labels and file_path.resolve() == options.labels.resolve())
        ]
        return _read_files(path, files, options, progress)
    if path.is_file() and read_head(path).startswith(ZIP_MAGIC):
        with path.open("rb") as file:
            if is_plain_archive(archive := ZipArchive(str(path), file)):
                return _read_archive(path, archive, options, progress)
    return [read_table(path, options, progress)]


def _read_archive(path: Path, archive: ZipArchive, options: ReadOptions, progress: Progress) -> list[InputTable]:
    relative_paths = {name: PurePosixPath(name.replace("\\", "/").lstrip("/")) for name in archive.sizes}
    # The directory that was zipped is no category.
    roots = {relative_path.parts[:-1][:1] for relative_path in relative_paths.values()} - {("__MACOSX",)}
    root = PurePosixPath(*roots.pop()) if len(roots) == 1 else PurePosixPath()
    files = [
        _InputFile(path / relative_path, relative_path.relative_to(root), archive, name)
        for name, relative_path in relative_paths.items()
        if relative_path.is_relative_to(root)
    ]
    if (
        sum(_get_suffix(file.path) in (*TABLE_SUFFIXES, *DOCUMENT_SUFFIXES) for file in files)
        > limits.MAX_ARCHIVE_FILES
    ):
        raise LimitError(f"{path}: has more than the limit of {limits.MAX_ARCHIVE_FILES:,} files; extract it first")
    tables = _merge_single_articles(_read_files(path, files, options, progress))
    if len(tables) > limits.MAX_ARCHIVE_TABLES:
        raise LimitError(f"{path}: has more than the limit of {limits.MAX_ARCHIVE_TABLES:,} tables; extract it first")
    return tables


def _read_files(
    directory: Path, files: Sequence[_InputFile], options: ReadOptions, progress: Progress
) -> list[InputTable]:
    """Read either the tables and downloads or the text files, whichever are larger: the rest are notes or labels."""
    files = [
        file
        for file in sorted(files, key=lambda file: _compute_natural_sort_key(file.relative_path))
        if not any(part.startswith((".", "~$", "__MACOSX", "_SUCCESS")) for part in file.relative_path.parts)
    ]
    tables_by_file, errors = {}, []
    for index, file in enumerate(files):
        if _get_suffix(file.path) in DOCUMENT_SUFFIXES:
            try:
                tables_by_file[file] = file.read_tables(options, _create_file_progress(progress, files, index))
            except UnsupportedFormatError as error:
                errors.append(error)
    is_table = {file: file in tables_by_file or _is_table_file(file) for file in files}
    table_files = [file for file in files if is_table[file]]
    story_files = [file for file in files if not is_table[file] and _get_suffix(file.path) in ("", *STORY_SUFFIXES)]
    if not table_files and not story_files:
        contents = f", only {format_list([file.path.name for file in files])}" if files else ""
        raise (
            errors[0]
            if errors
            else UnsupportedFormatError(f"{directory}: holds no text files, tables or feeds{contents}")
        )
    if _sum_file_sizes(table_files) >= _sum_file_sizes(story_files) or (table_files and len(story_files) <= 1):
        used_files = set(table_files)
        tables = [
            _add_partition_columns(table, file.relative_path)
            for index, file in enumerate(table_files)
            for table in tables_by_file.get(file)
            or file.read_tables(options, _create_file_progress(progress, table_files, index))
        ]
    else:
        used_files, tables = set(story_files), [_read_story_files(directory, story_files, options, progress)]
    if unused_names := [file.path.name for file in files if file not in used_files]:
        tables[0] = tables[0].with_warning(
            f"{directory}: left out {pluralize(len(unused_names), 'other file')}: {format_list(unused_names)}"
        )
    return tables


def _create_file_progress(progress: Progress, files: Sequence[_InputFile], index: int) -> Progress:
    return SubProgress(progress, index / len(files), (index + 1) / len(files), f"Reading {files[index].path.name}")


def _merge_single_articles(tables: Sequence[InputTable]) -> list[InputTable]:
    """Join consecutive one-article files of one service, since merging streams costs far more for each table."""
    merged_tables = []
    for layout, group in groupby(tables, lambda table: find_layout(table) if len(table) == 1 else None):
        parts = list(group)
        if layout is None or len(parts) == 1:
            merged_tables += parts
            continue
        directory = PurePath(parts[0].name).parent
        name = str(directory) if directory.name else parts[0].name
        table = InputTable.concatenate(name, parts)
        columns = {
            column_name: pa.chunked_array([cells.combine_chunks()]) for column_name, cells in table.columns.items()
        }
        merged_tables.append(replace(table, columns=columns, unit="file", row_numbers=np.arange(len(table)) + 1))
    return merged_tables


def _add_partition_columns(table: InputTable, path: PurePath) -> InputTable:
    """Add the columns that Spark and pandas encode in the directories of `path`, such as date=2024-03-01."""
    columns = dict(table.columns)
    for column_name, is_partition, value in (unquote(part).partition("=") for part in path.parent.parts):
        if is_partition:
            columns.setdefault(column_name, build_text_column([value.replace(_NO_PARTITION, "")] * len(table)))
    return replace(table, columns=columns)


def _read_story_files(
    directory: Path, files: Sequence[_InputFile], options: ReadOptions, progress: Progress
) -> InputTable:
    """Read a story from each file. Its name gives the id and any date, and its subdirectory the category."""
    texts = []
    for index, file in enumerate(files):
        progress.report(index / len(files))
        texts.append(convert_to_utf8(str(file.path), file.read_data(), options.encoding, Progress())[0].decode())
    ids = [file.relative_path.as_posix().removesuffix(".gz") for file in files]
    stems = [re.sub(r"\.(txt|text|md)$", "", story_id, flags=re.IGNORECASE) for story_id in ids]
    columns = {
        "id": build_text_column(stems if len(set(stems)) == len(stems) else ids),
        "time": build_text_column([match[0] if (match := _DATE_IN_NAME.search(story_id)) else "" for story_id in ids]),
        "text": build_text_column([text.strip() for text in texts]),
        "category": build_text_column([file.relative_path.parent.name for file in files]),
    }
    return InputTable.from_columns(str(directory.resolve() if not directory.name else directory), columns, "file")


def _is_table_file(file: _InputFile) -> bool:
    suffix = _get_suffix(file.path)
    if suffix in (*TABLE_SUFFIXES, *DOCUMENT_SUFFIXES):
        return suffix in TABLE_SUFFIXES
    head = file.read_head()
    is_tweet_list = bool(TWITTER_ARCHIVE_PREFIX.match(head))
    return is_tweet_list or sniff_text_format(head) in SGML_MARKERS or is_text_download(head)


def _is_story_file(path: Path) -> bool:
    head = _InputFile(path, path).read_head()
    first_line = head[:2048].decode(errors="ignore").partition("\n")[0]
    is_plain_text = sniff_text_format(head) == "delimited" and not is_text_download(head)
    return is_plain_text and count_recognized_names(re.split(r"[,;\t|]", first_line)) < 2


def _get_suffix(path: PurePath) -> str:
    return PurePath(path.name.lower().removesuffix(".gz")).suffix


def _sum_file_sizes(files: Sequence[_InputFile]) -> int:
    return sum(file.size for file in files)


def _compute_natural_sort_key(path: PurePath) -> list[tuple[str, int]]:
    """Return a key under which story2 sorts before story10."""
    return [(word, int(digits or -1)) for word, digits in re.findall(r"(\D*)(\d{0,100})", path.as_posix().casefold())]
