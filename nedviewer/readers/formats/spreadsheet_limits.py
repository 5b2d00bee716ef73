"""The memory limit for spreadsheets.

calamine allocates every cell up to the last, copies a shared string to each of its cells, and aborts the process if
memory runs out. A workbook is therefore first loaded in a subprocess, which is killed if it exceeds the limit.
"""

import io
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from nedviewer.readers import limits
from nedviewer.readers.formats.archive import ZIP_MAGIC
from nedviewer.support.errors import LimitError
from nedviewer.support.progress import Progress

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

_POLL_SECONDS = 0.01
_CORRUPT_EXIT_CODE = 65
# The script prints its pid, because on Windows `sys.executable` may be a launcher.
_LOAD_SCRIPT = f"""
import os, sys
print(os.getpid(), flush=True)
try:
    from python_calamine import CalamineWorkbook, SheetTypeEnum
    workbook = CalamineWorkbook.from_path(sys.argv[1])
    sheets = [
        workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sys.argv[2] in ("", sheet.name.casefold())
    ]
except BaseException as error:
    os._exit(1 if "limit exceeded" in str(error).lower() else {_CORRUPT_EXIT_CODE})
os._exit(0)
"""


def is_open_document(data: bytearray) -> bool:
    """Return whether `data` is an OpenDocument file."""
    return b"application/vnd.oasis.opendocument" in data[:128]


@contextmanager
def open_workbook(name: str, data: bytearray, sheet_name: str | None, progress: Progress) -> Iterator[CalamineWorkbook]:
    """Open `data`, the file `name`, or raise `LimitError` if its sheet `sheet_name` needs too much memory.

    If `sheet_name` is None, all sheets count together. `progress` is polled for cancellation.
    """
    from python_calamine import CalamineError, CalamineWorkbook

    suffix = ".xls"
    if data.startswith(ZIP_MAGIC):
        suffix = ".ods" if is_open_document(data) else ""
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            limits.check_uncompressed_size(name, sum(member.file_size for member in archive.infolist()), len(data))
    max_bytes = min(limits.MAX_UNCOMPRESSED_BYTES, limits.WORKBOOK_BASE_BYTES + limits.MAX_WORKBOOK_RATIO * len(data))
    with TemporaryDirectory() as directory:
        # Without a suffix, calamine reports every error in these two formats as an unknown format.
        path = Path(directory, f"workbook{suffix}")
        path.write_bytes(data)
        exit_code = _load_in_subprocess(path, sheet_name, max_bytes, progress)
        if exit_code == _CORRUPT_EXIT_CODE:
            raise CalamineError("the subprocess could not load the workbook")
        if exit_code:
            raise LimitError(
                f"{name}: needs more memory than the limit of {max_bytes // limits.MB:,} MB for a spreadsheet of its "
                "size; delete any stray cell far below or beside the table, or save the sheet as CSV"
            )
        with CalamineWorkbook.from_path(path) as workbook:
            yield workbook


def _load_in_subprocess(path: Path, sheet_name: str | None, max_bytes: int, progress: Progress) -> int:
    """Return the exit code of `_LOAD_SCRIPT`, which is killed if its resident memory exceeds `max_bytes`."""
    import psutil

    with subprocess.Popen(
        [sys.executable, "-P", "-c", _LOAD_SCRIPT, str(path), (sheet_name or "").casefold()],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as process:
        assert process.stdout is not None
        with suppress(psutil.NoSuchProcess):
            loader = psutil.Process(int(process.stdout.readline()))
            try:
                while process.poll() is None and loader.memory_info().rss <= max_bytes:
                    progress.raise_if_cancelled()
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(_POLL_SECONDS)
            finally:
                loader.kill()
        return process.wait()
