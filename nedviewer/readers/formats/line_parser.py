"""Block-wise parsing of complete or growing files, shared by JSON Lines and CSV."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from nedviewer.readers import limits
from nedviewer.readers.decoding import BLOCK_BYTES
from nedviewer.readers.table import InputTable
from nedviewer.support.arrays import Ints
from nedviewer.support.errors import InputError, LimitError, ReadError
from nedviewer.support.formatting import pluralize
from nedviewer.support.progress import Progress

type Bytes = bytes | bytearray
type ErrorHandler = Callable[[InputError], None]
_SCAN_BLOCK_BYTES = 512 * 1024
_MAX_DESCRIBED_LINES = 10


class BadLineError(ReadError):
    """A line is malformed, and the option `skip_bad_lines` would skip it."""


def raise_error(error: InputError) -> None:
    """Raise `error`, as a `BadLineError` unless it is a `LimitError`. This is the default `ErrorHandler`."""
    raise error if isinstance(error, LimitError) else BadLineError(error.message)


class SkippedLines:
    """Collects the errors of the lines of the file `name` that are skipped. `add_error` is an `ErrorHandler`."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._errors: list[str] = []

    def add_error(self, error: InputError) -> None:
        """Record `error`, or raise `LimitError` if there are too many."""
        self._errors.append(str(error))
        if len(self._errors) > limits.MAX_BAD_LINES:
            raise LimitError(f"{self._errors[0]}; more than the limit of {limits.MAX_BAD_LINES:,} lines are malformed")

    def format_warnings(self) -> list[str]:
        """Return warnings that list every skipped line, the first few with their causes."""
        if not self._errors:
            return []
        line_numbers = [re.findall(r"\d+", error.removeprefix(self._name))[0] for error in self._errors]
        summary = f"{self._name}: skipped {pluralize(len(line_numbers), 'bad line')}: {', '.join(line_numbers)}"
        return [summary, *self._errors[:_MAX_DESCRIBED_LINES]]


def find_byte_offsets(block: Bytes, character: str) -> Ints:
    """Return the offsets of the ASCII `character` in `block`.

    Matches are bit-packed in cache-sized chunks, which makes the array to search 8 times smaller.
    """
    if ord(character) not in block:
        return np.zeros(0, np.int64)
    data, starts = np.frombuffer(block, np.uint8), range(0, len(block), _SCAN_BLOCK_BYTES)
    packed_bits = np.concatenate(
        [np.packbits(data[start : start + _SCAN_BLOCK_BYTES] == ord(character)) for start in starts]
    )
    nonzero_indices = np.flatnonzero(packed_bits != 0)
    bits = np.flatnonzero(np.unpackbits(packed_bits[nonzero_indices]).view(bool))
    return 8 * nonzero_indices[bits >> 3] + (bits & 7)


class LineParser(ABC):
    """Parses the file `name`, and passes each malformed record's error to `on_error`.

    Arrow parses regular blocks without the GIL. Python parses the others, and diagnoses errors.
    """

    def __init__(self, name: str, on_error: ErrorHandler = raise_error) -> None:
        self.name = name
        self._on_error = on_error
        self._line_number = 1
        self._block_bytes = BLOCK_BYTES

    def parse(self, data: bytearray, progress: Progress, is_final: bool = True) -> InputTable:
        """Remove the complete records from the start of `data` and return them, reporting to `progress`.

        `is_final` means that no more data will follow.
        """
        if is_final and not data.endswith(b"\n"):
            data += b"\n"
        table, consumed_size = self.parse_complete_records(data, progress, is_final)
        del data[:consumed_size]
        return table

    def parse_complete_records(self, data: Bytes, progress: Progress, is_final: bool = False) -> tuple[InputTable, int]:
        """Like `parse` for `data`, `progress` and `is_final`, but return the bytes consumed and leave `data` intact."""
        parts, row_count, start, size = [], 0, 0, self._block_bytes
        while stop := data.rfind(b"\n", start, start + size) + 1 or data.find(b"\n", start) + 1:
            is_last = data.find(b"\n", stop) < 0
            block = data[start:stop]
            line_ends = find_byte_offsets(block, "\n")
            lengths = np.diff(line_ends, prepend=-1)
            limits.check_size(self._format_location(int(lengths.argmax())), lengths.max())
            part, line_count = self._parse_block(block, line_ends, is_final and is_last)
            parts.append(part)
            limits.check_story_count(self.name, row_count := row_count + len(part))
            self._line_number += line_count
            start += int(lengths[:line_count].sum())
            progress.report(start / len(data))
            if is_last and not line_count:
                break
            size = self._block_bytes if line_count else 2 * size
            if not line_count:
                limits.check_size(self._format_location(0), stop - start)
        limits.check_size(self._format_location(0), len(data) - start)
        return InputTable.concatenate(self.name, parts), start

    @abstractmethod
    def _parse_block(self, block: Bytes, line_ends: Ints, is_final: bool) -> tuple[InputTable, int]:
        """Return the complete records at the start of `block`, and the number of lines that they occupy."""

    def _format_location(self, line_offset: int) -> str:
        return f"{self.name}, line {self._line_number + line_offset}"
