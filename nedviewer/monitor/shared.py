"""Sources, statuses and the watchlist as commands store them, which they can do while a window owns the workspace.

Each is a shared record beside the workspace's own part, and the newer of the two applies.
"""

from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from nedviewer.monitor.sources import SOURCE_STATUSES, SOURCES, SourceList, Statuses, merge_statuses
from nedviewer.monitor.watchlist import WATCHLIST, Watchlist
from nedviewer.support.errors import InputError
from nedviewer.workspace.database import SHARED_PREFIX, WorkspaceDatabase
from nedviewer.workspace.locking import hold_update_lock
from nedviewer.workspace.parts import StoredPart
from nedviewer.workspace.reader import translate_parse_errors
from nedviewer.workspace.workspace import Workspace

BACKLOG_NAME = "backlog"


@dataclass(frozen=True)
class SharedState:
    sources: SourceList = SOURCES.default
    statuses: Statuses = field(default_factory=dict)
    watchlist: Watchlist = WATCHLIST.default
    backlog_ids: frozenset[str] = frozenset()
    """The ids of the stories from a command's latest first poll."""

    def merge_parts(self, workspace: Workspace) -> SharedState:
        """Return a copy with each part of `workspace` that is at least as new."""
        sources = max(workspace.get_part(SOURCES), self.sources, key=lambda value: value.revision)
        watchlist = max(workspace.get_part(WATCHLIST), self.watchlist, key=lambda value: value.revision)
        statuses = sources.select_statuses(merge_statuses(self.statuses, workspace.get_part(SOURCE_STATUSES)))
        return replace(self, sources=sources, statuses=statuses, watchlist=watchlist)


class SharedRecords:
    """A connection to the shared records of the workspace at `path`. Hold the update lock to modify a value."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._database = WorkspaceDatabase(path)

    def read_record(self, name: str) -> Any:
        """Return the JSON value of the record `name`, or None."""
        key = f"{SHARED_PREFIX}{name}", 0
        return self._database.read_shared_records([key]).get(key)

    def write_records(self, values: Mapping[str, object]) -> None:
        """Store the JSON `values` by name, in one transaction."""
        self._database.write_shared_records({(f"{SHARED_PREFIX}{name}", 0): value for name, value in values.items()})

    def read_state(self) -> SharedState:
        """Return the stored state, which `SharedState.merge_parts` completes."""

        def read_part[T](part: StoredPart[T]) -> T:
            return part.default if (data := self.read_record(part.name)) is None else part.deserialize(data)

        with translate_parse_errors(self.path):
            backlog_ids = frozenset(self.read_record(BACKLOG_NAME) or ())
            return SharedState(read_part(SOURCES), read_part(SOURCE_STATUSES), read_part(WATCHLIST), backlog_ids)

    def edit_state(self, workspace: Workspace, edit: Callable[[SharedState], SharedState]) -> SharedState:
        """Apply `edit` to the state merged with the parts of `workspace`, and store and return the result."""
        with hold_update_lock(self.path):
            previous = self.read_state().merge_parts(workspace)
            state = edit(previous)
            if state != previous:
                self.write_records(
                    {
                        SOURCES.name: SOURCES.serialize(state.sources),
                        SOURCE_STATUSES.name: SOURCE_STATUSES.serialize(state.sources.select_statuses(state.statuses)),
                        WATCHLIST.name: WATCHLIST.serialize(state.watchlist),
                        BACKLOG_NAME: sorted(state.backlog_ids),
                    }
                )
        return state

    def close(self) -> None:
        """Close the connection."""
        self._database.close()


def read_shared_state(path: Path | None) -> SharedState:
    """Return the shared state of the workspace at `path`, which is empty if that is None or unreadable."""
    if path:
        with suppress(InputError), closing(SharedRecords(path)) as records:
            return records.read_state()
    return SharedState()
