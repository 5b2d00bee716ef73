"""Adding stories to a workspace: `update`."""

from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from nedviewer.api.detection import to_dataframe
from nedviewer.api.inputs import FilePath, HistoryLike, StoriesLike, emit_notice, load_history, load_stream
from nedviewer.export.tables import build_detection_columns
from nedviewer.monitor.desk import open_desk
from nedviewer.monitor.history import ScoredUpdate
from nedviewer.runs.selection import DetectorSelection
from nedviewer.support.progress import Progress


def update(
    workspace: FilePath,
    stories: StoriesLike,
    detector: str | None = None,
    *,
    threshold: float | None = None,
    settings: FilePath | None = None,
    history: HistoryLike = None,
    retention: str | int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Add the `stories` that the file `workspace` lacks, and return the columns of `detect` for those alone.

    A missing workspace is created with `detector`, `threshold`, `settings`, `history` and `options`, which are as for
    `detect`. An existing one uses its current run and threshold, and may be open in the window. `retention`, a span
    such as "90d" or a number of stories, drops the text of older unreviewed stories from now on; "all" ends that.
    """
    keywords = dict(options)
    stream = load_stream(stories, options)
    selection = DetectorSelection.from_options(Path(settings) if settings else None, detector, options, threshold)
    desk = open_desk(
        Path(workspace),
        selection,
        lambda: load_history(history, selection, keywords),
        None if retention is None else str(retention),
        emit_notice,
        Progress(),
    )
    updates: list[ScoredUpdate] = []
    with closing(desk):
        desk.add_stories(stream, updates.append)
    [result] = updates
    return to_dataframe(build_detection_columns(result.workspace.stream, result.run, result.threshold, result.start))
