"""Live sources for a growing, possibly rotated, file and for a pipe."""

import glob
import os
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from io import FileIO
from pathlib import Path

from nedviewer.readers import limits
from nedviewer.readers.decoding import BLOCK_BYTES, STANDARD_INPUT, create_read_error, format_source_name
from nedviewer.readers.live.parsing import IncrementalParser, SourceBatch

_POLL_SECONDS = 0.05
_TAIL_BYTES = 4096
_MAX_COPY_AGE_SECONDS = 60


class FileSource:
    """Follows the file at `path`, whose `encoding` is detected if None.

    A file is considered the same while it has the last bytes read at the same offset. That one check handles renaming,
    truncation, rewriting, and replacement by a longer copy.
    """

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.name = str(path)
        self.last_error = ""
        self._path = path
        self._encoding = encoding
        self._parser = IncrementalParser(self.name, encoding)
        self._file: FileIO | None = None
        self._position = 0
        self._tail = b""

    def iter_batches(self, stop_event: threading.Event) -> Iterator[SourceBatch]:
        try:
            self._file = FileIO(self._path)
            yield from self._read_appended(self._file) or [SourceBatch()]
            while not stop_event.wait(_POLL_SECONDS):
                previous_error = self.last_error
                batches = self.poll_file()
                yield from batches or [SourceBatch()] * (self.last_error != previous_error)
        except OSError as error:
            raise create_read_error(self._path, error) from error
        finally:
            self.close()

    def poll_file(self) -> list[SourceBatch]:
        """Return the batches written since the previous poll."""
        batches: list[SourceBatch] = []
        try:
            # Drain the open file first: it may have been appended to and then renamed.
            try:
                current_file = FileIO(self._path)
            finally:
                remaining = self._read_appended(self._file) if self._file else None
                batches += remaining or []
            batches += self._switch_file(current_file, is_drained=remaining is not None)
            self.last_error = ""
        except OSError as error:
            self.last_error = str(create_read_error(self._path, error))
        if os.name == "nt":  # Windows cannot rename an open file, so a handle would block rotation.
            self.close()
        return batches

    def close(self) -> None:
        """Close the open file, if there is one."""
        if self._file:
            self._file.close()
        self._file = None

    def _switch_file(self, current_file: FileIO, is_drained: bool) -> list[SourceBatch]:
        if is_drained and not os.fstat(current_file.fileno()).st_size:
            current_file.close()  # The writer may still be using the old file.
            return []
        self.close()
        self._file = current_file
        if (batches := self._read_appended(current_file)) is not None:
            return batches
        batches = [] if is_drained else self._read_rotated_copy()
        batches.append(self._parser.parse_chunk(b"", is_final=True))
        self._parser = IncrementalParser(self.name, self._encoding, self._parser)
        self._position, self._tail = 0, b""
        return batches + (self._read_appended(current_file) or [])

    def _read_rotated_copy(self) -> list[SourceBatch]:
        """Read the remainder of a truncated file from a recent copy with a name such as news.csv.1."""
        for path in sorted(self._path.parent.glob(f"{glob.escape(self._path.name)}?*")):
            with suppress(OSError):
                if path.is_file() and time.time() - path.stat().st_mtime < _MAX_COPY_AGE_SECONDS:
                    with FileIO(path) as copy:
                        if batches := self._read_appended(copy):
                            return batches
        return []

    def _read_appended(self, file: FileIO) -> list[SourceBatch] | None:
        """Return the batches appended to `file`, or None if it is not the file that was being read."""
        limits.check_size(
            self.name, os.fstat(file.fileno()).st_size - self._position, "the file", limits.MAX_UNCOMPRESSED_BYTES
        )
        file.seek(self._position - len(self._tail))
        if file.read(len(self._tail)) != self._tail:
            return None
        batches = []
        while data := file.read(BLOCK_BYTES):
            self._position += len(data)
            self._tail = (self._tail + data[-_TAIL_BYTES:])[-_TAIL_BYTES:]
            batches.append(self._parser.parse_chunk(data))
        return [SourceBatch.concatenate(batches)] if batches else []


class PipeSource:
    """Follows standard input or the named pipe `path` until its writer closes it. `encoding` is detected if None."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.name = format_source_name(path)
        self.last_error = ""
        self._path = path
        self._parser = IncrementalParser(self.name, encoding)

    def iter_batches(self, stop_event: threading.Event) -> Iterator[SourceBatch]:
        try:
            with FileIO(0, closefd=False) if self._path == STANDARD_INPUT else FileIO(self._path) as pipe:
                while not stop_event.is_set() and (data := pipe.read(BLOCK_BYTES)):
                    yield self._parser.parse_chunk(data)
        except OSError as error:
            raise create_read_error(self._path, error) from error
        yield self._parser.parse_chunk(b"", is_final=True)
