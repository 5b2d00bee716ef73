"""A workspace file that stories are added to, concurrently with a window and with other updates."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from nedviewer.events.vectors import LeadVectors
from nedviewer.monitor.history import (
    ScoredUpdate,
    WarningCallback,
    find_new_stories,
    score_new_stories,
    select_run,
    start_workspace,
)
from nedviewer.monitor.retention import RETENTION, apply_retention, parse_retention
from nedviewer.runs.selection import DetectorSelection
from nedviewer.runs.settings import Settings
from nedviewer.stream.stream import Stream
from nedviewer.support.errors import Message, OptionRef, WriteError
from nedviewer.support.progress import Progress
from nedviewer.text.counts import TermCounts
from nedviewer.workspace.checkpoints import store_checkpoint
from nedviewer.workspace.database import INCOMING_KIND, SHARED_PREFIX, SUFFIX, RecordKey, WorkspaceDatabase
from nedviewer.workspace.events import store_grouping
from nedviewer.workspace.incoming import append_incoming, select_missing_stories, serialize_incoming
from nedviewer.workspace.locking import WorkspaceLock, WorkspaceLockedError, hold_update_lock
from nedviewer.workspace.reader import is_workspace, load_workspace, translate_parse_errors
from nedviewer.workspace.workspace import Workspace
from nedviewer.workspace.writer import WorkspaceWriter, write_new_file

type UpdateCallback = Callable[[ScoredUpdate], object]
type WorkspaceTransform = Callable[[Workspace], Workspace]

# The index of the first story that has been stored but not yet delivered to an `UpdateCallback`.
_UNDELIVERED_NAME = "undelivered"
_UNDELIVERED_KEY: RecordKey = (SHARED_PREFIX + _UNDELIVERED_NAME, 0)
_MAX_UNCOUNTED_STORY_COUNT = 2000  # Tokenising this many again at each update is cheap.
_MAX_CHECKPOINT_LAG_FRACTION = 0.02  # Storing a checkpoint hashes all of it.
_RETENTION_INTERVAL_SECONDS = 3600  # Dropping one story's text rewrites its whole block.


def _select_current_run(workspace: Workspace) -> Workspace:
    return select_run(workspace, DetectorSelection(Settings.from_values()))


class Desk:
    """The workspace at `path`, or else the result of `create_workspace`, which the first update writes there.

    `select` chooses the run and threshold of an existing workspace, by default its current ones. `before_creation` is
    called just before a new file is written. `on_warning` receives non-fatal messages, and slow work reports to
    `progress`. No lock is held between calls, so a window can open the file at any time.
    """

    def __init__(
        self,
        path: Path,
        create_workspace: Callable[[], Workspace],
        on_warning: WarningCallback,
        progress: Progress | None = None,
        *,
        select: WorkspaceTransform = _select_current_run,
        before_creation: Callable[[], object] = lambda: None,
    ) -> None:
        if not is_workspace(path):
            raise WriteError(f"{path}: is not a workspace; expected a name that ends in {SUFFIX}")
        self.path = path
        self.workspace: Workspace
        self._on_warning = on_warning
        self._progress = progress or Progress()
        self._select = select
        self._before_creation = before_creation
        self._writer: WorkspaceWriter | None = None
        self._incoming_keys: list[RecordKey] = []
        self._is_stale = False
        self._next_retention_time = 0.0
        with hold_update_lock(path, self._progress):
            if path.exists():
                self._load_file()
            else:
                self.workspace = create_workspace()

    @property
    def is_stored(self) -> bool:
        """Whether the file has been read or created."""
        return self._writer is not None

    def add_stories(
        self,
        stream: Stream,
        on_update: UpdateCallback,
        *,
        start: int | None = None,
        prepare: WorkspaceTransform = lambda workspace: workspace,
    ) -> int:
        """Score and store the stories of `stream` that the workspace lacks, and then pass them to `on_update`.

        Stories of an earlier call whose `on_update` did not return, in any process, are passed again. If `start` is
        given, `stream` has no duplicates of the workspace's first `start` stories. `prepare` may set parts of the
        workspace before the stories are appended; they are not stored while a window owns the file.

        Returns the number of stories that the workspace had before.
        """
        with self._begin_update():
            if start is None:
                new_stream = find_new_stories(self.workspace.stream, stream, self._on_warning)
            else:
                new_stream = select_missing_stories(self.workspace.stream, stream, start)
            update = _score_and_group(prepare(self.workspace), new_stream, self._progress)
            self.workspace = update.workspace
            with translate_parse_errors(self.path):
                stored_start = self.read_shared(_UNDELIVERED_NAME)
                delivery_start = update.start if stored_start is None else min(max(int(stored_start), 0), update.start)
            has_undelivered = delivery_start < len(self.workspace.stream)
            self._store_changes(update.start, {_UNDELIVERED_KEY: delivery_start} if has_undelivered else {})
            on_update(ScoredUpdate(self.workspace, delivery_start))
            if has_undelivered or stored_start is not None:
                self.write_shared(_UNDELIVERED_NAME, None)
        return update.start

    def set_retention(self, text: str) -> None:
        """Set the retention period to `text`, as `parse_retention` accepts it."""
        retention = parse_retention(text)
        with self._begin_update():
            if retention == self.workspace.get_part(RETENTION):
                return
            self.workspace, self._next_retention_time = self.workspace.with_part(RETENTION, retention), 0.0
            if self._writer:
                try:
                    with closing(WorkspaceLock(self.path)):
                        self._writer.write_stream(self._progress.raise_if_cancelled)
                except WorkspaceLockedError:
                    self.workspace = self._load_file()
                    self._on_warning(
                        Message(t"{self.path}: is open in a window, so its {OptionRef('retention')} is unchanged")
                    )

    def read_shared(self, name: str) -> Any:
        """Return the JSON value that any process last passed to `write_shared` for `name`, or None."""
        key = SHARED_PREFIX + name, 0
        return self._database.read_shared_records([key]).get(key) if self._writer else None

    def write_shared(self, name: str, value: object) -> None:
        """Durably store the JSON `value` under `name`, even while a window owns the file, which must exist."""
        self._database.write_shared_records({(SHARED_PREFIX + name, 0): value})

    def close(self) -> None:
        """Store any scores whose write was throttled, and close the file."""
        if writer := self._writer:
            self._writer = None
            # Scores can be computed again, so nothing is lost if another process has the file.
            with closing(writer.database), suppress(WriteError):
                if not self._is_stale and not self._incoming_keys and writer.has_unwritten_scores:
                    with hold_update_lock(self.path), closing(WorkspaceLock(self.path)):
                        writer.write_runs(lambda: None, force=True)
                        writer.delete_unused_chunks()

    @property
    def _database(self) -> WorkspaceDatabase:
        assert self._writer is not None
        return self._writer.database

    @contextmanager
    def _begin_update(self) -> Iterator[None]:
        """Hold the update lock, with `workspace` equal to the file's content."""
        with hold_update_lock(self.path, self._progress):
            if self._has_file_changed():
                self._load_file()
            self._is_stale = True  # After a failure, the stories in memory may not be in the file.
            yield
            self._is_stale = False

    def _has_file_changed(self) -> bool:
        if self._writer is None:
            return self.path.exists()
        database = self._writer.database
        return self._is_stale or database.has_external_changes() or database.read_incoming_keys() != self._incoming_keys

    def _load_file(self) -> Workspace:
        database = WorkspaceDatabase(self.path)
        try:
            stored, records = load_workspace(database, self._progress)
            writer = WorkspaceWriter(database, lambda: self.workspace)
            writer.resume_from(stored, records)
            with translate_parse_errors(self.path):
                workspace = self._select(append_incoming(stored, records))
        except BaseException:
            database.close()
            raise
        if self._writer:
            self._writer.database.close()
        self.workspace, self._writer = workspace, writer
        self._incoming_keys = [key for key in records if key[0] == INCOMING_KIND]
        return workspace

    def _store_changes(self, start: int, shared_records: dict[RecordKey, Any]) -> None:
        """Store the stories from index `start`, and no later than them, `shared_records`."""
        if self._writer is None:
            with closing(WorkspaceLock(self.path)):
                self._compact_workspace()
                stream = replace(self.workspace.stream, name=self.path.name)  # And not that of its first export.
                self.workspace = self.workspace.with_changes(stream=stream)
                self._before_creation()
                self._writer = write_new_file(self.path, lambda: self.workspace, self._progress, shared_records)
                self._database.connect(self.path)
            return
        database, raise_if_cancelled = self._database, self._progress.raise_if_cancelled
        with suppress(WorkspaceLockedError), closing(WorkspaceLock(self.path)):
            # A window may have written to the file, and closed it, since it was read.
            if not database.has_external_changes():
                self._compact_workspace()
                database.write_shared_records(shared_records)
                self._writer.write_stream(raise_if_cancelled)
                self._writer.write_runs(raise_if_cancelled, force=False)
                database.write_shared_records(dict.fromkeys(self._incoming_keys))
                self._incoming_keys = []
                self._writer.delete_unused_chunks()
                return
        records = serialize_incoming(self.workspace.stream, start, self._incoming_keys)
        database.write_shared_records(records | shared_records)
        self._incoming_keys += records

    def _compact_workspace(self) -> None:
        if time.monotonic() >= self._next_retention_time:
            self.workspace = apply_retention(self.workspace, self._on_warning, self._progress)
            self._next_retention_time = time.monotonic() + _RETENTION_INTERVAL_SECONDS
        if run := self.workspace.current_run:
            counts = TermCounts.from_corpus(run.corpus, run.settings.tokenizer_options)
            counts.store_counts(len(run.corpus) - _MAX_UNCOUNTED_STORY_COUNT, self._progress)
            max_lag = max(_MAX_UNCOUNTED_STORY_COUNT, int(_MAX_CHECKPOINT_LAG_FRACTION * len(run.corpus)))
            self.workspace = store_checkpoint(self.workspace, run, len(run.corpus) - max_lag)


def _score_and_group(workspace: Workspace, new_stream: Stream, progress: Progress) -> ScoredUpdate:
    """Append and score `new_stream`, and extend the stored events. The history's event vectors use a second CPU."""
    settings = ScoredUpdate(workspace, 0).run.settings
    vectors = LeadVectors.from_counts(TermCounts.from_corpus(workspace.corpus, settings.tokenizer_options))
    with ThreadPoolExecutor(1) as executor:
        executor.submit(vectors.get_rows, len(workspace.stream) if len(new_stream) else 0)
        update = score_new_stories(workspace, new_stream, progress)
    return replace(update, workspace=store_grouping(update.workspace, update.run, progress))


def open_desk(
    path: Path,
    selection: DetectorSelection,
    get_history: Callable[[], Workspace | None],
    retention: str | None,
    on_warning: WarningCallback,
    progress: Progress,
) -> Desk:
    """Return the desk of an update of `path`, with `retention` set unless it is None.

    A new workspace has the run of `selection` and the stories of `get_history`. An existing one retains its current
    run and threshold, and `on_warning` is told if `selection` requests others. Slow work reports to `progress`.
    """
    if retention is not None:
        parse_retention(retention)
    desk = Desk(path, lambda: start_workspace(get_history(), selection), on_warning, progress)
    current = ScoredUpdate(desk.workspace, 0)
    if (selection.is_explicit and selection.settings != current.run.settings) or (
        selection.threshold not in (None, current.threshold)
    ):
        threshold_text = "no threshold" if current.threshold is None else f"the threshold {current.threshold:g}"
        on_warning(
            f"{path}: uses its current run, “{current.run.name}”, with {threshold_text}, and not the options given; "
            "change them in the window"
        )
    if retention is not None:
        desk.set_retention(retention)
    return desk
