"""Detected events, from Python."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nedviewer.api.detection import to_dataframe
from nedviewer.api.inputs import FilePath, HistoryLike, StoriesLike, emit_notice, load_history, load_workspace
from nedviewer.export.events import EventExport
from nedviewer.monitor.history import append_to_history
from nedviewer.runs.selection import DetectorSelection
from nedviewer.support.progress import Progress


@dataclass(frozen=True, eq=False)
class DetectedEvents:
    """`events` has the columns of `nedviewer events`. `assignments` has `id` and `event_id` for each story."""

    events: pd.DataFrame
    assignments: pd.DataFrame


def detect_events(
    stories: StoriesLike,
    detector: str | None = None,
    *,
    granularity: float | None = None,
    since: str | date | np.datetime64 | None = None,
    threshold: float | None = None,
    settings: FilePath | None = None,
    history: HistoryLike = None,
    **options: Any,
) -> DetectedEvents:
    """Group `stories` into events, most important first, and return a `DetectedEvents`.

    `stories`, `detector`, `threshold`, `settings` and `options` are as for `detect`; the threshold has no effect on
    the events. A workspace brings its own run, granularity and edits. `granularity` is from -5 (broad) to 5 (narrow),
    and 0 by default. `since` keeps the events that have a story at or after that time.

    `history` is as for `detect`. Its events continue, and the result has those that gain a story, and the assignments
    of the stories that it lacks.

    >>> stories = pd.DataFrame({"text": ["Storm shuts Port Arden", "Port Arden shut by storm", "Mayor resigns"]})
    >>> detect_events(stories).assignments.event_id.tolist()
    ['1', '1', '3']
    """
    keywords = dict(options)
    source = load_workspace(stories, options)
    selection = DetectorSelection.from_options(Path(settings) if settings else None, detector, options, threshold)
    workspace, start = append_to_history(
        load_history(history, selection, keywords, stories), source, selection, emit_notice
    )
    explicit_settings = selection.settings if selection.is_explicit else None
    export = EventExport(
        workspace, explicit_settings, granularity, None if since is None else str(since), Progress(), start
    )
    return DetectedEvents(to_dataframe(export.build_event_columns()), to_dataframe(export.build_assignment_columns()))
