"""Detected events as tables, the same on the command line and in Python."""

import numpy as np
import pyarrow as pa

from nedviewer.events.grouping import validate_granularity
from nedviewer.events.summary import EventSummariser, EventTable
from nedviewer.export.tables import Columns, format_iso_times
from nedviewer.readers.dates import parse_dates
from nedviewer.runs.settings import Settings
from nedviewer.stream.stream import Stream, create_text_column
from nedviewer.support.arrays import Ints
from nedviewer.support.errors import OptionError, OptionRef, ReadError
from nedviewer.support.progress import Progress
from nedviewer.workspace.events import GRANULARITY, load_grouping
from nedviewer.workspace.workspace import Workspace


class EventExport:
    """The events of `workspace`, with its edits, from the run that `Workspace.select_run(settings)` gives.

    `granularity` overrides the workspace's. `since`, a time as text, keeps the events with a story since then.
    The stories before index `start` are history: they count in their events, but select none and are not listed.
    """

    def __init__(
        self,
        workspace: Workspace,
        settings: Settings | None,
        granularity: float | None,
        since: str | None,
        progress: Progress,
        start: int = 0,
    ) -> None:
        self._start = start
        self._stream = stream = workspace.stream
        granularity = workspace.get_part(GRANULARITY) if granularity is None else validate_granularity(granularity)
        start_time = None if since is None else parse_since(since, stream)
        grouping = load_grouping(workspace, workspace.select_run(settings).score_remaining(progress), progress)
        self._partition = grouping.create_partition(granularity, workspace.review.event_edits)
        self._summariser = EventSummariser(stream, grouping)
        period_mask = self._summariser.get_period_mask(start_time)
        self._selected_ids = np.unique(self._partition.event_ids[start:][period_mask[start:]])

    def build_event_columns(self) -> Columns:
        """Return a row for each event, most important first. The counts are of all its stories."""
        table = self._summariser.summarise_events(self._partition)
        rows = table.sort_by_importance()
        rows = rows[np.isin(table.event_ids[rows], self._selected_ids)]
        return build_event_columns(table, rows)

    def build_assignment_columns(self) -> Columns:
        """Return `id` and `event_id` for each story of those events, in stream order."""
        ids, event_ids = self._stream.ids, self._partition.event_ids
        stories = self._start + np.flatnonzero(np.isin(event_ids[self._start :], self._selected_ids))
        return {"id": ids.take(pa.array(stories)), "event_id": ids.take(event_ids[stories])}


def build_event_columns(table: EventTable, rows: Ints) -> Columns:
    """Return the `events` columns for the distinct `rows` of `table`, in that order."""
    stream = table.summariser.stream
    first_stories, text = table.event_ids[rows], table.describe_events(rows)
    first_ids = stream.ids.take(first_stories)
    return {
        "event_id": first_ids,
        "title": create_text_column(text.titles),
        "first_id": first_ids,
        "first_time": stream.stories.times[first_stories],
        "first_source": stream.sources.take(first_stories),
        "last_time": stream.stories.times[table.last_stories[rows]],
        "story_count": table.story_counts[rows],
        "source_count": table.source_counts[rows],
        "growth": table.growth[rows],
        "keywords": create_text_column([", ".join(keywords) for keywords in text.keywords]),
        "url": stream.urls.take(first_stories),
    }


def format_event_times(columns: Columns) -> Columns:
    """Return the `columns` of `build_event_columns` with their times as ISO 8601 text."""
    return columns | {name: format_iso_times(columns[name]) for name in ("first_time", "last_time")}


def parse_since(text: str, stream: Stream) -> np.datetime64:
    """Return the time in `text`. Raises `OptionError` if it is not one, or if `stream` has no times."""
    if not stream.stories.has_times:
        raise OptionError(t"{OptionRef('since', text)} needs times, but the stories have none")
    error = OptionError(t"{OptionRef('since', text)} is not an unambiguous time; expected one like 2024-03-01T09:00")
    try:
        time: np.datetime64 = parse_dates(create_text_column([text]), None, str).times[0]
    except ReadError:
        raise error from None
    if np.isnat(time):
        raise error
    return time
