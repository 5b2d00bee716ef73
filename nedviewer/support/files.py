"""Paths of packaged data and user directories, and atomic output files."""

import os
import shutil
import signal
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from nedviewer.support.errors import WriteError

_PACKAGE_DIRECTORY = Path(__file__).parent.parent
# A wheel has the data directories inside the package; a checkout has them beside it.
_DATA_DIRECTORY = _PACKAGE_DIRECTORY if (_PACKAGE_DIRECTORY / "sample_data").is_dir() else _PACKAGE_DIRECTORY.parent
RESOURCES = _DATA_DIRECTORY / "resources"
SAMPLE = _DATA_DIRECTORY / "sample_data" / "sample.jsonl"

_SQLITE_HEADER = b"SQLite format 3\0"
_TERMINATION_SIGNALS = [
    signal_number for signal_number in signal.Signals if signal_number.name in ("SIGTERM", "SIGHUP")
]
_temporary_paths: set[Path] = set()


def get_cache_directory() -> Path:
    """Return the user directory for data that can be recomputed, creating it if needed."""
    return platformdirs.user_cache_path("nedviewer", appauthor=False, ensure_exists=True)


def get_data_directory() -> Path:
    """Return the user directory for unsaved work and logs, creating it if needed."""
    return platformdirs.user_data_path("nedviewer", appauthor=False, ensure_exists=True)


def has_sqlite_header(path: Path) -> bool:
    """Return whether `path` is a readable regular file with the SQLite header, as every workspace is."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
    return False


@contextmanager
def atomic_output(path: Path, *, may_replace_workspace: bool = False) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` atomically on success, and is deleted on failure.

    Raises `WriteError` on an I/O error, and if `path` is a workspace unless `may_replace_workspace`.
    """
    try:
        if path.exists() and not path.is_file():  # A device or a pipe must not be replaced.
            yield path
            return
        if not may_replace_workspace:
            validate_output_path(path)
        target = path.resolve()
        temporary_path = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
        with clean_up_on_termination():
            try:
                _temporary_paths.add(temporary_path)
                temporary_path.touch()
                yield temporary_path
                with temporary_path.open("rb+") as file:
                    os.fsync(file.fileno())
                if target.exists():
                    shutil.copymode(target, temporary_path)
                temporary_path.replace(target)
            finally:
                temporary_path.unlink(missing_ok=True)
                _temporary_paths.discard(temporary_path)
    except OSError as error:
        raise WriteError(f"{path}: cannot be written: {error.strerror or error}") from error


@contextmanager
def clean_up_on_termination() -> Iterator[None]:
    """Make SIGTERM and SIGHUP delete every thread's `atomic_output` temporary files before the process ends.

    A signal that is already handled or ignored is left alone. Outside the main thread this does nothing.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    signals = [
        signal_number
        for signal_number in _TERMINATION_SIGNALS
        if is_main_thread and signal.getsignal(signal_number) == signal.SIG_DFL
    ]
    for signal_number in signals:
        signal.signal(signal_number, _delete_temporary_files_and_terminate)
    try:
        yield
    finally:
        for signal_number in signals:
            signal.signal(signal_number, signal.SIG_DFL)


def _delete_temporary_files_and_terminate(signal_number: int, _frame: object) -> None:
    for path in _temporary_paths.copy():
        for suffix in ("", "-journal"):  # SQLite keeps a journal beside a workspace that it is writing.
            with suppress(OSError):
                path.with_name(path.name + suffix).unlink()
    signal.signal(signal_number, signal.SIG_DFL)
    signal.raise_signal(signal_number)
    os._exit(128 + signal_number)  # Process 1 of a container ignores signals that have no handler.


def validate_output_path(output: Path, *inputs: Path) -> None:
    """Raise `WriteError` if `output` is a workspace, standard input, one of `inputs` or a file inside one."""
    if not output.exists():
        return
    if output.is_file() and _is_standard_input(output):
        raise WriteError(f"{output}: is also standard input, and would be overwritten; choose another name")
    for source in filter(Path.exists, inputs):
        if output.samefile(source):
            raise WriteError(f"{output}: is also an input, and would be overwritten; choose another name")
        if any(directory.samefile(source) for directory in output.resolve().parents):
            raise WriteError(f"{output}: is in an input directory, and would be overwritten; choose another name")
    if has_sqlite_header(output):
        raise WriteError(f"{output}: is a workspace or another database, and would be overwritten; choose another name")


def _is_standard_input(path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(0), path.stat())
    except OSError:  # Standard input is closed.
        return False
