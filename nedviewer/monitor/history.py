"""Scoring of new stories after those of a history, in memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from nedviewer.readers.deduplication import Deduplicator, MergeResult
from nedviewer.review.review import Review
from nedviewer.runs.run import Run
from nedviewer.runs.selection import DetectorSelection
from nedviewer.runs.settings import read_history_path
from nedviewer.stream.dropped_text import require_texts
from nedviewer.stream.stream import Stream
from nedviewer.support.errors import Message, OptionError, OptionRef, ReadError
from nedviewer.support.formatting import pluralize
from nedviewer.support.progress import Progress
from nedviewer.workspace.workspace import Workspace

type WarningCallback = Callable[[str], object]

_MIN_GAP = np.timedelta64(1, "D")
_RECENT_STORY_COUNT = 5000  # The stories whose intervals a gap is compared with.


@dataclass(frozen=True, eq=False)
class ScoredUpdate:
    """The stories of `workspace` from index `start`, which its current run has scored."""

    workspace: Workspace
    start: int

    @property
    def run(self) -> Run:
        assert self.workspace.current_run is not None
        return self.workspace.current_run

    @property
    def threshold(self) -> float | None:
        return self.workspace.thresholds.get(self.run)


def find_settings_history(selection: DetectorSelection, input_paths: Sequence[Path] = ()) -> Path | None:
    """Return the path of the workspace that the settings file of `selection` names as its history, if any.

    A workspace in `input_paths` is not its own history. Raises `ReadError` if the history does not exist.
    """
    if selection.settings_path is None or (path := read_history_path(selection.settings_path)) is None:
        return None
    if not path.exists():
        raise ReadError(
            t"{selection.settings_path}: its history {path} does not exist; restore it, name another with "
            t"{OptionRef('history')}, or score without one with {OptionRef('history', False)}"
        )
    return None if any(other.exists() and other.samefile(path) for other in input_paths) else path


def select_run(workspace: Workspace, selection: DetectorSelection) -> Workspace:
    """Return `workspace` with the run and threshold of `selection` as its current ones.

    Unless `selection` is explicit, an existing current run and its threshold are the defaults.
    """
    run, threshold = workspace.select_run(selection.settings if selection.is_explicit else None), selection.threshold
    if run.is_imported:
        raise OptionError(
            f"{workspace.stream.name}: the current run “{run.name}” has no detector that can score new stories; "
            "select another run in the window"
        )
    if threshold is None and not selection.is_explicit:
        threshold = workspace.thresholds.get(run)
    thresholds = {**workspace.thresholds, run: threshold}
    return workspace.with_changes(
        runs=workspace.runs if run in workspace.runs else (*workspace.runs, run),
        current_run=run,
        thresholds={key: value for key, value in thresholds.items() if value is not None},
    )


def start_workspace(history: Workspace | None, selection: DetectorSelection) -> Workspace:
    """Return a workspace with only the stories of `history`, if any, and the run of `selection`."""
    selected = select_run(history or Workspace.from_stream(Stream.create_empty("")), selection)
    run = selected.current_run
    assert run is not None
    thresholds = {key: value for key, value in selected.thresholds.items() if key is run}
    return Workspace(selected.corrected_stream, selected.corpus, runs=(run,), current_run=run, thresholds=thresholds)


def find_new_stories(history: Stream, stream: Stream, on_warning: WarningCallback) -> Stream:
    """Return the stories of `stream` that `history` lacks, with unique ids.

    `on_warning` receives a message about any duplicates, reused ids, late stories or gap in time.
    """
    if not len(history) or not len(stream):
        return stream
    result = Deduplicator(history).add_batch(stream)
    for warning in (*result.warnings, *_describe_discontinuity(history, result)):
        on_warning(warning)
    return result.new_stream


def score_new_stories(workspace: Workspace, new_stream: Stream, progress: Progress) -> ScoredUpdate:
    """Append `new_stream` to `workspace` and score it with the current run, reporting to `progress`."""
    require_texts(new_stream, "scoring")
    start = len(workspace.stream)
    if not start and len(new_stream):
        workspace = workspace.with_changes(stream=replace(workspace.stream, name=new_stream.name))
    update = ScoredUpdate(workspace.append_stories(new_stream) if len(new_stream) else workspace, start)
    update.run.score_remaining(progress)
    return update


def append_to_history(
    history: Workspace | None, source: Workspace, selection: DetectorSelection, on_warning: WarningCallback
) -> tuple[Workspace, int]:
    """Return `history` with the stories of `source` that it lacks, and the index of the first of those.

    Without a history, that is `source` and 0. Otherwise the result has the run of `selection`, the history's events and
    corrected labels, and the name, warnings and arguments of `source`. `on_warning` receives non-fatal messages.
    """
    if history is None:
        return source, 0
    stream = source.corrected_stream
    new_stream = find_new_stories(history.stream, stream, on_warning)
    require_texts(new_stream, "scoring")
    review = Review(event_edits=history.review.event_edits)
    workspace = select_run(history, selection).with_changes(stream=history.corrected_stream, review=review)
    workspace = workspace.append_stories(new_stream) if len(new_stream) else workspace
    arguments = () if source.review.has_corrections else stream.arguments
    stream = replace(workspace.stream, name=stream.name, warnings=stream.warnings, arguments=arguments)
    return workspace.with_changes(stream=stream), len(history.stream)


def score_after_history(
    history: Workspace | None,
    source: Workspace,
    selection: DetectorSelection,
    on_warning: WarningCallback,
    progress: Progress,
) -> ScoredUpdate:
    """Score the stories of `source` that `history` lacks, after its own, with the run of `selection`.

    Nothing is stored, and the runs of `source` are not used. `on_warning` receives non-fatal messages, and scoring
    reports to `progress`.
    """
    if history is None:
        workspace, start = select_run(Workspace(source.corrected_stream, source.corpus), selection), 0
    else:
        workspace, start = append_to_history(history, source, selection, on_warning)
    update = ScoredUpdate(workspace, start)
    update.run.score_remaining(progress)
    return update


def _describe_discontinuity(history: Stream, result: MergeResult) -> list[str]:
    new_stream = result.new_stream
    recent_times, new_times = (
        np.sort(times[~np.isnat(times)])
        for times in (history.stories[-_RECENT_STORY_COUNT:].inlier_times, new_stream.stories.times)
    )
    if len(recent_times) < 2 or not len(new_times):
        return []
    last_time = np.datetime_as_string(recent_times[-1], "m", "UTC")
    if late_count := int((new_times < recent_times[-1]).sum()):
        count_text = pluralize(late_count, "story", "stories")
        return [f"{new_stream.name}: {count_text} dated before the history's last, {last_time}, scored after it"]
    gap = new_times[0] - recent_times[-1]
    # An export that overlaps the history omits nothing, and dates without times are a whole day apart.
    if not result.skipped_count and gap > _MIN_GAP and gap > np.diff(recent_times).max():
        return [
            Message(
                t"{new_stream.name}: starts {pluralize(int(gap // _MIN_GAP), 'day')} after the history's last story, "
                t"{last_time}; add any stories in between with “update”, or their follow-ups will seem new"
            )
        ]
    return []
