"""ZIP archives, read in memory and within the size limits. Nothing is extracted to disk."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from nedviewer.readers import limits
from nedviewer.support.errors import InputError, LimitError, ReadError

ZIP_MAGIC = b"PK\x03\x04"
# zipfile decompresses a whole block of bzip2 or LZMA at once, whatever size it expands to.
_SUPPORTED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


class ZipArchive:
    """The ZIP file `name`, read from `file`. `sizes` maps each member's name to its uncompressed size."""

    def __init__(self, name: str, file: IO[bytes]) -> None:
        self.name = name
        self._compressed_size = file.seek(0, io.SEEK_END)
        self._read_size = self._expanded_size = 0
        with self._translate_errors():
            self._zip_file = zipfile.ZipFile(file)
        self.sizes = {info.filename: info.file_size for info in self._zip_file.infolist() if info.filename[-1:] != "/"}

    @property
    def is_spreadsheet(self) -> bool:
        return any(name.lower().startswith("xl/") for name in self.sizes) or (
            "content.xml" in self.sizes and not self.is_open_document_text
        )

    @property
    def is_open_document_text(self) -> bool:
        return "mimetype" in self.sizes and b"opendocument.text" in self.read_head("mimetype", 100)

    def read_head(self, member_name: str, size: int) -> bytes:
        """Return the first `size` bytes of the member `member_name`."""
        info = self._zip_file.getinfo(member_name)
        if info.flag_bits & 1:
            raise ReadError(f"{self.name}: is a ZIP archive with a password; extract it first")
        if info.compress_type not in _SUPPORTED_METHODS:
            raise ReadError(f"{self.name}: uses ZIP compression method {info.compress_type}; extract it first")
        with self._translate_errors(), self._zip_file.open(info) as file:
            return file.read(min(size, info.file_size + 1))

    def read_member(self, member_name: str) -> bytes:
        """Return the content of the member `member_name`."""
        self._read_size += self.sizes[member_name]
        limits.check_uncompressed_size(self.name, self._read_size, self._compressed_size)
        return self.read_head(member_name, self.sizes[member_name] + 1)

    def read_file(self, member_name: str) -> bytearray:
        """Return the member `member_name`, decompressed if it is gzipped.

        Every file that is read, and every archive within one (such as a DOCX), counts towards one size limit.
        """
        self._add_expanded_size(self.sizes[member_name])
        data = bytearray(self.read_member(member_name))
        if data.startswith(b"\x1f\x8b"):
            with self._translate_errors(), gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
                data = bytearray()
                while block := file.read(limits.MB):
                    self._add_expanded_size(len(block))
                    data += block
        if data.startswith(ZIP_MAGIC):
            self._add_expanded_size(sum(ZipArchive(f"{self.name}/{member_name}", io.BytesIO(data)).sizes.values()))
        return data

    def _add_expanded_size(self, size: int) -> None:
        self._expanded_size += size
        limits.check_uncompressed_size(self.name, self._expanded_size, self._compressed_size)
        ratio = limits.MAX_COMPRESSION_RATIO
        if self._expanded_size > max(limits.ARCHIVE_RATIO_EXEMPT_BYTES, ratio * self._compressed_size):
            raise LimitError(f"{self.name}: expands to more than the limit of {ratio} times its size; extract it first")

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError, OverflowError) as error:
            raise ReadError(
                f"{self.name}: is corrupt or incomplete (a ZIP archive, DOCX file or spreadsheet)"
            ) from error
