"""Incremental and atomic writing of workspace files."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from nedviewer.review.review import Review
from nedviewer.runs.run import Run
from nedviewer.stream.dropped_text import get_dropped_mask
from nedviewer.stream.stream import Stream
from nedviewer.support.errors import WriteError
from nedviewer.support.files import atomic_output
from nedviewer.support.progress import Progress
from nedviewer.workspace.chunks import ChunkWriter
from nedviewer.workspace.database import FORMAT_VERSION, SUFFIX, RecordKey, WorkspaceDatabase, roll_back_journal
from nedviewer.workspace.locking import WorkspaceLock
from nedviewer.workspace.parts import PartKey, Parts, has_user_edits
from nedviewer.workspace.reader import is_workspace
from nedviewer.workspace.serialization import (
    CATEGORIES_KEY,
    COUNTS_KIND,
    EVENT_EDITS_KEY,
    EVENTS_KEY,
    HEADER_KEY,
    MERGES_KEY,
    PART_PREFIX,
    REVIEW_KIND,
    RUN_KIND,
    STORIES_KIND,
    Records,
    diff_reviews,
    iter_manifests,
    pack_labels,
    pack_part,
    pack_scores,
    pack_stories,
    select_part_bodies,
    select_records,
)
from nedviewer.workspace.workspace import Workspace

type CancelCallback = Callable[[], None]
"""Called between chunks. It raises to cancel the write."""

_BLOCK_STORY_COUNT = 4096
_MIN_SNAPSHOT_INTERVAL_SECONDS = 2.0
_MAX_SNAPSHOT_TIME_FRACTION = 0.05


@dataclass(frozen=True)
class _StagedRun:
    body: dict[str, Any]
    score_count: int
    was_complete: bool
    """Whether the run has ever been stored with every story scored."""
    next_write_time: float = 0.0


@dataclass(frozen=True)
class _StagedParts:
    entries: Parts = field(default_factory=dict)
    bodies: dict[PartKey, Any] = field(default_factory=dict)

    def select_bodies(self, run: Run | None) -> dict[str, Any]:
        return {name: body for (name, owner), body in self.bodies.items() if owner is run}


class WorkspaceWriter:
    """Writes the changes of a workspace to `database`.

    One thread at a time stages stories and runs, while any thread may `commit`. `get_workspace` returns the current
    workspace, whose stream may only grow, change labels or drop texts. `is_unsaved` returns the header's `unsaved`
    flag.
    """

    def __init__(
        self,
        database: WorkspaceDatabase,
        get_workspace: Callable[[], Workspace],
        is_unsaved: Callable[[], bool] = lambda: False,
    ) -> None:
        self.database = database
        self.review = Review()
        """The committed review."""
        self.stream: Stream | None = None
        """The committed stream."""
        self.parts: Parts = {}
        """The committed parts."""
        self._staged_parts = _StagedParts()
        self._old_format_workspace: Workspace | None = None
        self._get_workspace = get_workspace
        self._is_unsaved = is_unsaved
        self._chunks = ChunkWriter(database, set())
        self._committed: Records = {}
        self._staged_stream: tuple[Stream, Records] | None = None
        self._staged_runs: dict[Run, _StagedRun] = {}
        self._lock = threading.Lock()

    def resume_from(self, workspace: Workspace, records: Records) -> None:
        """Record that the file already contains `workspace`, which was loaded from `records`."""
        with self.database.begin_read():
            self._chunks = ChunkWriter(self.database, self.database.read_digests())
            self._old_format_workspace = workspace if self.database.read_format_version() < FORMAT_VERSION else None
        self.parts = workspace.parts
        self._staged_parts = _StagedParts(workspace.parts, select_part_bodies(records, workspace.runs))
        self.review, self.stream = workspace.review, workspace.stream
        self._committed = {
            key: body
            for key, body in records.items()
            if key[0] != REVIEW_KIND and key not in (MERGES_KEY, EVENT_EDITS_KEY)
        }
        stream_records = {
            key: body
            for key, body in self._committed.items()
            if key[0] != RUN_KIND and key != HEADER_KEY and not key[0].startswith(PART_PREFIX)
        }
        self._staged_stream = workspace.stream, stream_records
        for run, body in zip(workspace.runs, select_records(records, RUN_KIND).values(), strict=True):
            run_body = {key: value for key, value in body.items() if key != "parts"}
            self._staged_runs[run] = _StagedRun(run_body, len(run.scores), run.is_finished)

    @property
    def is_upgrade_deferred(self) -> bool:
        """Whether the file has an older format and the user has changed nothing, so that nothing is written."""
        if (baseline := self._old_format_workspace) and self._get_workspace().has_user_changes(baseline):
            self._old_format_workspace = None
        return self._old_format_workspace is not None

    @property
    def has_unwritten_scores(self) -> bool:
        """Whether a run has scores that are not staged."""
        return any(
            run not in self._staged_runs or self._staged_runs[run].score_count != len(run.scores)
            for run in self._get_workspace().runs
        )

    def write_stream(self, raise_if_cancelled: CancelCallback) -> None:
        """Stage new stories, labels and parts, then commit. `raise_if_cancelled` is called before each chunk."""
        if self.is_upgrade_deferred:
            return
        workspace = self._get_workspace()
        stream = workspace.stream
        previous, records = self._staged_stream or (None, {})
        if stream is not previous:
            records = dict(records)
            for block in _find_changed_blocks(previous, stream):
                rows = slice(block * _BLOCK_STORY_COUNT, (block + 1) * _BLOCK_STORY_COUNT)
                records[STORIES_KIND, block] = self._chunks.store_arrays(pack_stories(stream, rows), raise_if_cancelled)
            records[EVENTS_KEY] = self._chunks.store_arrays(pack_labels(stream.events), raise_if_cancelled)
            records[CATEGORIES_KEY] = self._chunks.store_arrays(pack_labels(stream.categories), raise_if_cancelled)
        for number, counts in enumerate(workspace.corpus.stored_counts):
            if (COUNTS_KIND, number) not in records:
                manifest = self._chunks.store_arrays(counts.arrays, raise_if_cancelled)
                records = {**records, (COUNTS_KIND, number): {"tokenizer": counts.tokenizer, "arrays": manifest}}
        staged_parts = self._stage_parts(workspace.parts, raise_if_cancelled)
        with self._lock:  # Parts may index stories, so both are committed together.
            self._staged_stream, self._staged_parts = (stream, records), staged_parts
        self.commit()

    def write_runs(self, raise_if_cancelled: CancelCallback, *, force: bool, include_unfinished: bool = True) -> None:
        """Stage and commit each run that has new scores. `raise_if_cancelled` is called before each chunk.

        Writes of a growing run are throttled unless `force`, and skipped unless `include_unfinished`.
        """
        if self.is_upgrade_deferred:
            return
        for run in self._get_workspace().runs:
            staged = self._staged_runs.get(run)
            if (staged and staged.score_count == len(run.scores)) or not (include_unfinished or run.is_finished):
                continue
            if (
                force
                or not staged
                or time.monotonic() >= staged.next_write_time
                or (run.is_finished and not staged.was_complete)
            ):
                self._write_run(run, bool(staged and staged.was_complete), raise_if_cancelled)

    def commit(self) -> bool:
        """Write the header, the review and staged data. Return False if any user work is not yet staged."""
        if self.is_upgrade_deferred:
            return True
        with self._lock:
            if self._staged_stream is None:
                return False
            workspace, (stream, stream_records) = self._get_workspace(), self._staged_stream
            review = workspace.review
            if review is not self.review and review.max_story_index >= len(stream):
                review = self.review
            records = {**stream_records, **self._build_header_and_runs(workspace, stream)}
            records |= {(PART_PREFIX + name, 0): body for name, body in self._staged_parts.select_bodies(None).items()}
            changes = {key: body for key, body in records.items() if self._committed.get(key) != body}
            changes |= dict.fromkeys(self._committed.keys() - records.keys())
            changes |= diff_reviews(self.review, review)
            if changes:
                self.database.write_records(changes)
            self._committed, self.review, self.stream = records, review, stream
            self.parts = self._staged_parts.entries
            return review is workspace.review and not has_user_edits(workspace.parts, self.parts)

    def delete_unused_chunks(self) -> None:
        """Delete the chunks that no committed or staged record references."""
        if self.is_upgrade_deferred:
            return
        with self._lock:
            runs = self._get_workspace().runs
            self._staged_runs = {run: staged_run for run, staged_run in self._staged_runs.items() if run in runs}
            staged = {
                (RUN_KIND, number): staged_run.body for number, staged_run in enumerate(self._staged_runs.values())
            }
            staged |= {(PART_PREFIX, number): body for number, body in enumerate(self._staged_parts.bodies.values())}
            used = self._committed, staged, self._staged_stream[1] if self._staged_stream else {}
        self._chunks.delete_unreferenced(manifest for records in used for manifest in iter_manifests(records))

    def _stage_parts(self, parts: Parts, raise_if_cancelled: CancelCallback) -> _StagedParts:
        staged = self._staged_parts
        store_arrays = partial(self._chunks.store_arrays, raise_if_cancelled=raise_if_cancelled)
        bodies = {
            key: staged.bodies[key] if staged.entries.get(key) is entry else pack_part(entry.get_data(), store_arrays)
            for key, entry in parts.items()
        }
        return _StagedParts(parts, bodies)

    def _write_run(self, run: Run, was_complete: bool, raise_if_cancelled: CancelCallback) -> None:
        snapshot = run.take_snapshot()
        self.write_stream(raise_if_cancelled)
        story_count = len(self.stream or ())
        if len(snapshot.scores) > story_count:
            return  # The run has scored stories that are not yet in the workspace.
        start_time = time.monotonic()
        body = {
            "detector": run.settings.detector,
            "options": run.settings.values,
            "seconds": snapshot.seconds,
            "scores": self._chunks.store_arrays(pack_scores(snapshot.scores), raise_if_cancelled),
            "state": self._chunks.store_arrays(snapshot.state, raise_if_cancelled),
        }
        now = time.monotonic()
        next_write_time = now + max(_MIN_SNAPSHOT_INTERVAL_SECONDS, (now - start_time) / _MAX_SNAPSHOT_TIME_FRACTION)
        is_complete = was_complete or len(snapshot.scores) == story_count
        self._staged_runs[run] = _StagedRun(body, len(snapshot.scores), is_complete, next_write_time)
        self.commit()

    def _build_header_and_runs(self, workspace: Workspace, stream: Stream) -> dict[RecordKey, Any]:
        runs = [run for run in workspace.runs if run in self._staged_runs]
        records: dict[RecordKey, Any] = {
            (RUN_KIND, number): self._staged_runs[run].body
            | {
                "name": run.name,
                "threshold": workspace.thresholds.get(run),
                "parts": self._staged_parts.select_bodies(run),
            }
            for number, run in enumerate(runs)
        }
        records[HEADER_KEY] = {
            "name": stream.name,
            "source": str(workspace.source_path or ""),
            "arguments": list(stream.arguments),
            "stories": len(stream),
            "current": next(
                (index for index, run in enumerate(runs) if run is workspace.current_run), 0 if runs else None
            ),
            "costs": {
                "miss": workspace.costs.miss,
                "false_alarm": workspace.costs.false_alarm,
                "prior": workspace.costs.prior,
            },
            "weighting": workspace.weighting,
            "unsaved": self._is_unsaved(),
        }
        return records


def _find_changed_blocks(previous: Stream | None, stream: Stream) -> list[int]:
    """Return the numbers of the blocks in which `stream` has a story that `previous` lacks, or has dropped a text."""
    is_changed = np.ones(len(stream), bool)
    if previous:
        is_changed[: len(previous)] = get_dropped_mask(previous) != get_dropped_mask(stream)[: len(previous)]
    return np.unique(np.flatnonzero(is_changed) // _BLOCK_STORY_COUNT).tolist()


def write_workspace(path: Path, workspace: Workspace) -> None:
    """Write `workspace` to `path` atomically, under its lock."""
    with closing(WorkspaceLock(path)):
        write_new_file(path, lambda: workspace, Progress())


def write_new_file(
    path: Path, get_workspace: Callable[[], Workspace], progress: Progress, shared_records: Records | None = None
) -> WorkspaceWriter:
    """Atomically write the result of `get_workspace` to `path`, whose lock the caller holds.

    The file also gets any `shared_records`. It reports to `progress`, and returns the writer with its database closed.
    """
    if path.exists() and not (path.is_file() and is_workspace(path)):
        raise WriteError(f"{path}: is not a workspace, so it is not replaced; use a name that ends in {SUFFIX}")
    if path.exists() and not os.access(path, os.W_OK):
        raise WriteError(f"{path}: cannot be written: the file is read-only")
    with atomic_output(path, may_replace_workspace=True) as temporary_path:
        with closing(WorkspaceDatabase(temporary_path, create=True, display_path=path)) as database:
            writer = WorkspaceWriter(database, get_workspace)
            progress.report(0.1, "Saving the stories")
            writer.write_stream(progress.raise_if_cancelled)
            progress.report(0.6, "Saving the runs")
            writer.write_runs(progress.raise_if_cancelled, force=True)
            database.write_shared_records(shared_records or {})
        roll_back_journal(path.resolve())
    return writer
