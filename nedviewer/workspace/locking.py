"""Inter-process workspace locks, and the markers that identify workspaces open during a crash."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from nedviewer.support.errors import WriteError
from nedviewer.support.files import get_data_directory
from nedviewer.support.progress import Progress

_MARKER_SUFFIX = ".open"
_UPDATE_SUFFIX = ".update"
_POLL_SECONDS = 0.1


class WorkspaceLockedError(WriteError):
    """Another window has the workspace open."""


def get_lock_path(path: Path) -> Path:
    """Return the lock file of the workspace at `path`, creating the locks directory if needed."""
    directory = get_data_directory() / "locks"
    directory.mkdir(exist_ok=True)
    return directory / hashlib.sha256(os.fsencode(os.path.normcase(path.resolve()))).hexdigest()[:32]


class WorkspaceLock:
    """An exclusive lock on the workspace at `path`, held from construction until `close` or process exit.

    The lock file is in the user's data directory. Raises `WorkspaceLockedError` if the lock is already held.
    """

    def __init__(self, path: Path) -> None:
        self._lock: filelock.BaseFileLock | None = None
        try:
            self._lock = filelock.FileLock(get_lock_path(path), blocking=False, thread_local=False)
            self._lock.acquire()
        except filelock.Timeout as error:
            raise WorkspaceLockedError(f"{path}: is open in another window") from error
        except OSError:
            pass  # This must not prevent a save: `WorkspaceDatabase` still detects a second writer.

    @property
    def is_held(self) -> bool:
        return self._lock is not None and self._lock.is_locked

    def close(self) -> None:
        """Release the lock, if it is held."""
        if self._lock:
            self._lock.release()


@contextmanager
def hold_update_lock(path: Path, progress: Progress | None = None) -> Iterator[None]:
    """Wait until no other process is updating the workspace at `path`, and exclude updates for the duration.

    An update takes the `WorkspaceLock` only while it holds this one. `progress` can cancel the wait.
    """
    lock = None
    with suppress(OSError):  # Without the lock, `WorkspaceDatabase` still detects a second writer.
        lock = filelock.FileLock(get_lock_path(path).with_suffix(_UPDATE_SUFFIX), timeout=_POLL_SECONDS)
        while not lock.is_locked:
            try:
                lock.acquire()
            except filelock.Timeout:
                if progress:
                    progress.report(0, f"Waiting for an update of {path.name}")
    try:
        yield
    finally:
        if lock:
            lock.release()


def create_open_marker(path: Path) -> None:
    """Record that the workspace at `path` is open."""
    with suppress(OSError):  # Without the marker, only the offer to reopen is lost.
        get_lock_path(path).with_suffix(_MARKER_SUFFIX).write_bytes(os.fsencode(path.resolve()))


def delete_open_marker(path: Path) -> None:
    """Record that the workspace at `path` was closed normally."""
    with suppress(OSError):
        get_lock_path(path).with_suffix(_MARKER_SUFFIX).unlink()


def pop_interrupted_paths() -> list[Path]:
    """Return the workspaces that were open during a crash, and delete their markers."""
    paths = []
    with suppress(OSError):
        for marker in list(get_data_directory().glob(f"*/*{_MARKER_SUFFIX}")):
            with suppress(WorkspaceLockedError, OSError):
                path = Path(os.fsdecode(marker.read_bytes()))
                WorkspaceLock(path).close()
                marker.unlink()
                if path.is_file():
                    paths.append(path)
    return paths
