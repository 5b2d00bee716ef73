"""The CSV file that following appends to, and the workspace beside it."""

import os
from itertools import count
from pathlib import Path

from nedviewer.support.errors import WriteError
from nedviewer.workspace.database import SUFFIX


class ResumableOutput:
    """The regular file at `path`, which need not exist. It is opened for each append, so it can be rotated."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.workspace_path = path.with_name(path.name + SUFFIX)

    def move_aside(self) -> Path | None:
        """Rename the file, unless it is missing or empty, to an unused name such as live.csv.1. Return that path."""
        try:
            if not (self.path.exists() and self.path.stat().st_size):
                return None
            paths = (self.path.with_name(f"{self.path.name}.{number}") for number in count(1))
            return self.path.rename(next(path for path in paths if not path.exists()))
        except OSError as error:
            raise WriteError(f"{self.path}: cannot be renamed: {error.strerror}") from error

    def append_rows(self, header: bytes, rows: bytes) -> None:
        """Durably append `rows`, except for any prefix that an interrupted call has already written.

        An empty file first gets the line `header`. Raises `WriteError` if the file has another.
        """
        try:
            with self.path.open("a+b") as file:
                file.seek(0)
                stored_header = file.readline(2 * len(header))
                if not header.startswith(stored_header):
                    raise WriteError(
                        f"{self.path}: has the columns {stored_header.decode(errors='replace').strip()!r}, not "
                        f"{header.decode().strip()!r}; resume with the original threshold, or choose another name"
                    )
                file.write(header[len(stored_header) :])
                file.seek(max(file.seek(0, os.SEEK_END) - len(rows) - 1, 0))
                file.write(_remove_written_prefix(rows, file.read()))
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise WriteError(f"{self.path}: cannot be written: {error.strerror}") from error


def _remove_written_prefix(rows: bytes, tail: bytes) -> bytes:
    """Return `rows` without its longest prefix that ends the file's `tail` and starts at the start of a line.

    Ids are unique, so rows that are written for the first time have no such prefix.
    """
    view, line_start = memoryview(tail), 0
    while line_start := tail.find(b"\n", line_start) + 1:
        if rows.startswith(view[line_start:]):
            return rows[len(tail) - line_start :]
    return b"\n" + rows if rows else b""
