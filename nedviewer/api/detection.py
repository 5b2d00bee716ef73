"""Reading, detection and reports: `read`, `detect` and `report`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nedviewer.api.inputs import (
    FilePath,
    HistoryLike,
    StoriesLike,
    emit_notice,
    list_input_paths,
    load_history,
    load_stream,
    load_workspace,
    parse_weighting,
    resolve_history_paths,
)
from nedviewer.evaluation.costs import Costs
from nedviewer.export.events import parse_since
from nedviewer.export.report.context import DEFAULT_ERROR_COUNT, ReportContext, ReportHistory
from nedviewer.export.report.page import render_report
from nedviewer.export.tables import build_detection_columns, build_story_columns
from nedviewer.monitor.history import append_to_history, score_after_history
from nedviewer.runs.selection import DetectorSelection
from nedviewer.stream.filters import TimeRange
from nedviewer.support.files import atomic_output, validate_output_path
from nedviewer.support.progress import Progress


def read(stories: StoriesLike, **reading: Any) -> pd.DataFrame:
    """Return a row for each story, in stream order.

    `stories` is a DataFrame, a workspace, or one or more files or directories in any supported format. `reading` holds
    the read options: `labels`, `order`, `date_order`, `encoding`, `sheet`, `skip_bad_lines`, and `text_column` and its
    equivalent for each other field. The columns are `id`, `time` (UTC), `title`, `event`, `category`, `source` and
    `text`, then `url` and the input's other columns, as text.

    Invalid input raises `InputError`, and a non-fatal problem emits an `InputNotice` warning.
    """
    stream = load_stream(stories, reading, is_strict=True)
    columns = build_story_columns(stream, np.arange(len(stream)))
    return to_dataframe({**columns, "time": stream.stories.times, **stream.extra_columns})


def detect(
    stories: StoriesLike,
    detector: str | None = None,
    *,
    threshold: float | None = None,
    settings: FilePath | None = None,
    history: HistoryLike = None,
    **options: Any,
) -> pd.DataFrame:
    """Score the novelty of every story, and return a row for each, in stream order.

    `stories` is as for `read`. `detector` is a detector's name, by default "fused" or the one that `model` was trained
    for. `settings` is the path of a settings file exported by the window. `options` are the read options and the
    detector's options, such as `window` and `vlen`.

    `history` is a workspace or earlier stories, which are not changed. Only the stories that it lacks are then
    returned, scored after its own. It is by default the one that `settings` names, and False means none. If it is a
    workspace and no detector, settings or options are given, its current run and threshold are used.

    The columns are `id`, `time`, `novelty`, `nearest_id`, `similarity` and `title`. A `threshold` adds `alarm`, which
    is true where `novelty` is at least `threshold`. A warm-up or a model adds `scored`, which is false for warm-up and
    training stories.

    >>> stories = pd.DataFrame({"text": ["Storm shuts the port", "Port shut by storm", "Mayor resigns"]})
    >>> detect(stories, "nn", threshold=0.5).alarm.tolist()
    [True, False, True]
    """
    keywords = dict(options)
    source = load_workspace(stories, options)
    selection = DetectorSelection.from_options(Path(settings) if settings else None, detector, options, threshold)
    update = score_after_history(
        load_history(history, selection, keywords, stories), source, selection, emit_notice, Progress()
    )
    return to_dataframe(build_detection_columns(update.workspace.stream, update.run, update.threshold, update.start))


def to_dataframe(columns: dict[str, Any]) -> pd.DataFrame:
    """Return `columns` as a DataFrame whose time columns are in UTC."""
    frame: pd.DataFrame = pa.table(columns).to_pandas()
    return frame.assign(**{str(name): frame[name].dt.tz_localize("UTC") for name in frame.select_dtypes("datetime")})


def report(
    stories: StoriesLike,
    output: FilePath,
    detector: str | None = None,
    *,
    threshold: float | None = None,
    settings: FilePath | None = None,
    history: HistoryLike = None,
    costs: Costs | None = None,
    weighting: str | None = None,
    errors: int = DEFAULT_ERROR_COUNT,
    since: str | None = None,
    baseline: FilePath | None = None,
    **options: Any,
) -> Path:
    """Write a self-contained HTML report about a run to `output`, and return its path.

    `stories`, `detector`, `threshold`, `settings` and `options` are as for `detect`. `costs` defines the cost function,
    and `weighting` is "topic" or "story". `errors` is the number of misses, and of false alarms, to explain. If
    `stories` is a workspace, its current run, threshold, costs and weighting are the defaults.

    Without labels it is a briefing: the top, new and growing events. `since`, a time as text, asks for a briefing on
    the stories from then on. `history` is as for `detect`, and the report covers only the stories that it lacks.

    With `baseline`, which is a detector's name, a settings file or a stored run's name, it reports their comparison.
    """
    path, settings_path = Path(output), Path(settings) if settings else None
    parsed_weighting = None if weighting is None else parse_weighting(weighting)
    input_paths = [*list_input_paths(stories, options), *([Path(baseline)] if baseline else [])]
    keywords = dict(options)
    source = load_workspace(stories, options)
    selection = DetectorSelection.from_options(settings_path, detector, options, threshold)
    history_paths = resolve_history_paths(history, selection, stories)
    validate_output_path(path, *input_paths, *history_paths, *selection.input_paths)
    workspace, start = append_to_history(
        load_history(history, selection, keywords, stories), source, selection, emit_notice
    )
    explicit_settings = selection.settings if selection.is_explicit else None
    briefing_filters = None if since is None else [TimeRange(parse_since(since, workspace.stream), None)]
    with atomic_output(path) as temporary_path:
        context = ReportContext.from_overrides(
            workspace,
            explicit_settings,
            selection.threshold,
            costs,
            parsed_weighting,
            Progress(),
            ReportHistory(start, history_paths),
        )
        temporary_path.write_bytes(
            render_report(context, errors, None, briefing_filters, None if baseline is None else str(baseline))
        )
    return path
