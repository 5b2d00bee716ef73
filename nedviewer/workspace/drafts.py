"""Drafts: unsaved workspaces, stored in the user's data directory."""

from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path

from nedviewer.support.errors import InputError, WriteError
from nedviewer.support.files import get_data_directory
from nedviewer.workspace.database import SUFFIX, WorkspaceDatabase, roll_back_journal
from nedviewer.workspace.locking import WorkspaceLock, WorkspaceLockedError
from nedviewer.workspace.reader import translate_parse_errors
from nedviewer.workspace.serialization import HEADER_KEY, REVIEW_KIND, select_records


@dataclass(frozen=True)
class Draft:
    """A summary of the unsaved work left by a closed or crashed window."""

    path: Path
    modified_time: datetime
    name: str
    story_count: int = 0
    reviewed_count: int = 0
    error_message: str = ""
    """Why the draft cannot be restored, or empty."""


def get_drafts_directory() -> Path:
    """Return the directory of drafts, which may not exist."""
    return get_data_directory() / "unsaved"


def is_draft(path: Path) -> bool:
    """Return whether `path` is in the drafts directory."""
    with suppress(OSError):
        return path.resolve().parent == get_drafts_directory().resolve()
    return False


def lock_new_draft() -> tuple[Path, WorkspaceLock]:
    """Return an unused draft path and its lock. Names are reused, so that lock files do not accumulate."""
    try:
        get_drafts_directory().mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise WriteError(f"{error.filename}: cannot be written: {error.strerror}") from error
    numbers = count(1)
    while True:
        path = get_drafts_directory() / f"draft-{next(numbers)}{SUFFIX}"
        with suppress(WorkspaceLockedError):
            lock = WorkspaceLock(path)
            if not path.exists():
                roll_back_journal(path)
                return path, lock
            lock.close()


def find_abandoned_drafts() -> list[Draft]:
    """Return the drafts that no process has open, newest first. Those without unsaved work are deleted."""
    drafts = []
    with suppress(OSError):
        for path in list(get_drafts_directory().glob(f"*{SUFFIX}")):
            with suppress(WorkspaceLockedError, OSError), closing(WorkspaceLock(path)) as lock:
                if draft := _read_draft(path):
                    drafts.append(draft)
                elif lock.is_held:
                    delete_draft_file(path)
    return sorted(drafts, key=lambda draft: draft.modified_time, reverse=True)


def discard_draft(draft: Draft) -> None:
    """Delete `draft` unless its file has since changed. Raises `WorkspaceLockedError` if it is open."""
    with closing(WorkspaceLock(draft.path)):
        if draft.path.exists() and _read_draft(draft.path) == draft:
            delete_draft_file(draft.path)


def delete_draft_file(path: Path) -> None:
    """Delete the draft at `path`, whose lock the caller holds."""
    with suppress(OSError):  # A draft that remains is only offered again.
        roll_back_journal(path)
        path.unlink()


def _read_draft(path: Path) -> Draft | None:
    modified_time = datetime.fromtimestamp(path.stat().st_mtime)
    try:
        with closing(WorkspaceDatabase(path)) as database, database.begin_read(), translate_parse_errors(path):
            records = database.read_records()
            if (header := records.get(HEADER_KEY)) is None or not header["unsaved"]:
                return None
            return Draft(
                path,
                modified_time,
                str(header["name"]),
                int(header["stories"]),
                len(select_records(records, REVIEW_KIND)),
            )
    except InputError as error:
        # A crash during creation leaves an empty file.
        return Draft(path, modified_time, path.name, error_message=str(error)) if path.stat().st_size else None
