"""Continuous saving of a workspace: to the user's file once there is one, and to a draft until then."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from nedviewer.review.review import Review
from nedviewer.stream.stream import Stream
from nedviewer.support.concurrency import gui_priority, report_thread_error, to_exception
from nedviewer.support.errors import Cancelled, InputError
from nedviewer.support.progress import Progress
from nedviewer.workspace.database import INCOMING_KIND, WorkspaceDatabase, is_busy_error
from nedviewer.workspace.drafts import delete_draft_file, is_draft, lock_new_draft
from nedviewer.workspace.incoming import IncomingQueue, append_incoming
from nedviewer.workspace.locking import (
    WorkspaceLock,
    WorkspaceLockedError,
    create_open_marker,
    delete_open_marker,
    hold_update_lock,
)
from nedviewer.workspace.parts import Parts, has_user_edits
from nedviewer.workspace.reader import load_workspace, translate_parse_errors
from nedviewer.workspace.workspace import Workspace
from nedviewer.workspace.writer import CancelCallback, WorkspaceWriter, write_new_file

_POLL_SECONDS = 0.5
_RETRY_SECONDS = 10.0
_COMMIT_TIMEOUT_SECONDS = 5.0


@dataclass(frozen=True)
class _SaveTarget:
    """The open, locked file that changes are written to."""

    writer: WorkspaceWriter
    lock: WorkspaceLock
    is_user_file: bool
    incoming: IncomingQueue = field(default_factory=IncomingQueue)

    def close(self, *, delete_draft: bool) -> None:
        """Close and unlock the file. If it is a draft and `delete_draft` is set, delete it."""
        self.writer.database.close()
        if self.is_user_file:
            delete_open_marker(self.writer.database.path)
        elif delete_draft:
            delete_draft_file(self.writer.database.path)
        self.lock.close()


class AutosaveService:
    """Writes each change to `workspace` to disk. Stories and runs are written by a background thread."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.origin_path: Path | None = None
        """The file that the workspace was last opened from or saved to."""
        self.detach_reason = ""
        """Why changes are not written to `origin_path`, or empty."""
        self.last_error = ""
        """Why the last write failed, or empty."""
        self._target: _SaveTarget | None = None
        # The review, the story count and the parts that exist in the user's files.
        self._persisted = workspace.review, 0 if workspace.is_only_copy else len(workspace.stream), workspace.parts
        self._bulk_lock = threading.Lock()
        self._wake_event = threading.Event()
        self._waiters: list[threading.Event] = []
        self._thread_progress = Progress()
        self._thread: threading.Thread | None = None

    @classmethod
    def open(cls, path: Path, progress: Progress) -> AutosaveService:
        """Return a service for the workspace or draft at `path`, reporting the load to `progress`.

        A locked or read-only file is opened as an unsaved copy, with `detach_reason` set.
        """
        with ExitStack() as cleanup:
            lock, detach_reason = None, ""
            try:
                with hold_update_lock(path, progress):
                    lock = cleanup.enter_context(closing(WorkspaceLock(path)))
            except WorkspaceLockedError as error:
                detach_reason = str(error)
            database = cleanup.enter_context(closing(WorkspaceDatabase(path)))
            workspace, records = load_workspace(database, progress)
            with translate_parse_errors(path):
                autosave = cls(append_incoming(workspace, records))
            if is_draft(path):
                autosave._persisted = Review(), 0, {}
            else:
                autosave.origin_path = path
            autosave.detach_reason = detach_reason or _find_write_error(database)
            if lock and not autosave.detach_reason:
                writer = WorkspaceWriter(database, lambda: autosave.workspace, lambda: autosave.has_unsaved_work)
                writer.resume_from(workspace, records)
                autosave._target = _SaveTarget(writer, lock, autosave.origin_path is not None)
                autosave._target.incoming.mark_merged(
                    [key for key in records if key[0] == INCOMING_KIND], len(autosave.workspace.stream)
                )
                cleanup.pop_all()
            return autosave

    @property
    def path(self) -> Path | None:
        """The user's file that changes are written to, or None until the workspace is saved."""
        target = self._target
        return target.writer.database.path if target and target.is_user_file else None

    @property
    def has_unsaved_work(self) -> bool:
        """Whether there are review edits, edited parts or appended stories that no user file will contain."""
        return self.path is None and self._has_changed_since(*self._persisted)

    @property
    def has_unwritten_work(self) -> bool:
        """Whether a crash now would lose review edits, edited parts or appended stories."""
        target = self._target
        if target and target.writer.stream is not None:
            return self._has_changed_since(target.writer.review, len(target.writer.stream), target.writer.parts) and (
                target.is_user_file or self.has_unsaved_work
            )
        return self.has_unsaved_work

    def start(self, on_attempt: Callable[[], object] = lambda: None) -> None:
        """Start the background thread, which calls `on_attempt` after each write attempt."""
        if self.path:
            create_open_marker(self.path)
        self._thread = threading.Thread(target=self._run_loop, args=(on_attempt,), name="autosave", daemon=True)
        self._thread.start()

    def is_continuation(self, workspace: Workspace) -> bool:
        """Return whether `workspace` derives from this service's: it shares the corpus, and has no fewer stories."""
        return workspace.corpus is self.workspace.corpus and len(workspace.stream) >= len(self.workspace.stream)

    def schedule_save(self, workspace: Workspace) -> None:
        """Set the `workspace` that the background thread writes at its next poll.

        Raises ValueError unless `is_continuation`, since the file would be overwritten with another stream.
        """
        if not self.is_continuation(workspace):
            raise ValueError(
                f"workspace has stream {workspace.stream.name!r} with {len(workspace.stream)} stories; expected a "
                f"continuation of stream {self.workspace.stream.name!r} with {len(self.workspace.stream)} stories"
            )
        self.workspace = workspace

    def pop_incoming_stories(self) -> Stream:
        """Return the stories that updates have added to the file since the last call. The caller must append them."""
        target, stream = self._target, self.workspace.stream
        return target.incoming.pop_stories(stream) if target else Stream.create_empty(stream.name)

    def commit_review(self, workspace: Workspace) -> None:
        """Schedule `workspace` and write its review before returning. On failure, `has_unwritten_work` is true."""
        self.schedule_save(workspace)
        with suppress(InputError):
            if (target := self._target) and target.writer.commit():
                return
        attempted = threading.Event()
        self._waiters.append(attempted)
        self._wake_event.set()
        if not self.last_error:
            attempted.wait(_COMMIT_TIMEOUT_SECONDS)

    def save(self, path: Path, progress: Progress) -> None:
        """Write the workspace and all later changes to `path`, reporting to `progress`. Call it in a worker."""
        with self._bulk_lock:
            target = self._target if self.path and path.resolve() == self.path.resolve() else None
            if target and path.exists():
                target.writer.database.check_writable()
                self._write_changes(target.writer, progress.raise_if_cancelled, force=True)
            else:
                if target:  # Its file has been deleted or moved.
                    target.lock.close()
                self._save_as(path, progress)
            self.origin_path, self.detach_reason, self.last_error = path, "", ""
            create_open_marker(path)

    def close(self) -> None:
        """Stop the thread and write pending changes. A draft is deleted unless it has unsaved work."""
        self._thread_progress.cancel()
        self._wake_event.set()
        if self._thread:
            self._thread.join()
        with self._bulk_lock:
            if self._thread and (self.path or self.has_unsaved_work):
                self._try_write(lambda: None, force=True)
            if self._target:
                self._target.close(delete_draft=not self.has_unsaved_work)
                self._target = None

    def _has_changed_since(self, review: Review, story_count: int, parts: Parts) -> bool:
        workspace = self.workspace
        return (
            len(workspace.stream) != story_count
            or has_user_edits(workspace.parts, parts)
            or (workspace.review is not review and workspace.review != review)
        )

    def _run_loop(self, on_attempt: Callable[[], object]) -> None:
        while not self._thread_progress.is_cancelled:
            self._wake_event.clear()
            waiters = [self._waiters.pop() for _ in range(len(self._waiters))]
            try:
                if not self.last_error or self.path or self.has_unsaved_work:
                    with self._bulk_lock, suppress(Cancelled):
                        self._try_write(self._yield_between_chunks, force=False)
            except BaseException as error:  # The thread must survive: `commit_review` waits for it.
                self._record_failure(to_exception(error))
            for waiter in waiters:
                waiter.set()
            if not self._thread_progress.is_cancelled:
                on_attempt()
                self._wake_event.wait(_RETRY_SECONDS if self.last_error else _POLL_SECONDS)

    def _yield_between_chunks(self) -> None:
        self._thread_progress.raise_if_cancelled()
        if not self._waiters:
            gui_priority.wait()

    def _try_write(self, raise_if_cancelled: CancelCallback, *, force: bool) -> None:
        try:
            if self._target is None:
                self._target = self._create_draft()
            try:
                self._write_changes(self._target.writer, raise_if_cancelled, force=force)
                if self._target.is_user_file:
                    writer = self._target.writer
                    with translate_parse_errors(writer.database.path):
                        self._target.incoming.synchronize(writer.database, len(writer.stream or ()))
            except InputError as error:
                # An update may be reading a large file, so a timeout is retried unless this is the last attempt.
                if not self._target.is_user_file or (is_busy_error(error) and not force):
                    raise
                self._fall_back_to_draft(self._target, error, raise_if_cancelled)
            self.last_error = ""
        except Cancelled:
            raise
        except Exception as error:  # The thread must survive any error, and report it to the user.
            self._record_failure(error)
            if self._target and not self._target.is_user_file and not self.has_unsaved_work:
                target, self._target = self._target, None
                target.close(delete_draft=True)  # A draft without unsaved work must not fill the disk.

    def _record_failure(self, error: Exception) -> None:
        """Set `last_error`. An `error` that is not an I/O or input error is a bug, and is reported once."""
        message = str(error) or type(error).__name__
        if message != self.last_error and not isinstance(error, InputError | OSError):
            report_thread_error(error)
        self.last_error = message

    def _write_changes(self, writer: WorkspaceWriter, raise_if_cancelled: CancelCallback, *, force: bool) -> None:
        try:
            writer.write_stream(raise_if_cancelled)
            writer.write_runs(
                raise_if_cancelled, force=force, include_unfinished=bool(self.path) or self.has_unsaved_work
            )
        except InputError:
            # Free the chunks of the partial write, so that the review can still be committed.
            with suppress(InputError):
                writer.delete_unused_chunks()
                writer.commit()
            raise
        writer.delete_unused_chunks()

    def _create_draft(self) -> _SaveTarget:
        path, lock = lock_new_draft()
        try:
            database = WorkspaceDatabase(path, create=True)
        except InputError:
            delete_draft_file(path)
            lock.close()
            raise
        return _SaveTarget(
            WorkspaceWriter(database, lambda: self.workspace, lambda: self._has_changed_since(*self._persisted)),
            lock,
            False,
        )

    def _fall_back_to_draft(self, target: _SaveTarget, error: InputError, raise_if_cancelled: CancelCallback) -> None:
        """Switch from `target` to a new draft. If that also fails, raise `error` and leave `target` to be retried."""
        self._persisted = target.writer.review, len(target.writer.stream or ()), target.writer.parts
        try:
            draft = self._create_draft()
            with ExitStack() as cleanup:
                cleanup.callback(draft.close, delete_draft=True)
                self._write_changes(draft.writer, raise_if_cancelled, force=True)
                cleanup.pop_all()
        except InputError:
            raise error from None
        self.detach_reason = str(error)
        self._switch_target(draft)

    def _save_as(self, path: Path, progress: Progress) -> None:
        with ExitStack() as cleanup:
            with hold_update_lock(path, progress):
                lock = cleanup.enter_context(closing(WorkspaceLock(path)))
            writer = write_new_file(path, lambda: self.workspace, progress)
            writer.database.connect(path)
            cleanup.callback(writer.database.close)
            writer.commit()
            cleanup.pop_all()
        self._switch_target(_SaveTarget(writer, lock, True))

    def _switch_target(self, target: _SaveTarget) -> None:
        previous, self._target = self._target, target
        try:
            target.writer.commit()  # A verdict may just have been committed to the previous target.
        finally:
            if previous:
                previous.close(delete_draft=not self.has_unwritten_work)


def _find_write_error(database: WorkspaceDatabase) -> str:
    try:
        database.check_writable()
    except InputError as error:
        return str(error)
    return ""
