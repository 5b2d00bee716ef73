"""The briefing: the top, new and growing events among the stories that pass some filters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nedviewer.events.listing import EventListing, EventOrder, EventSummary, sort_events
from nedviewer.events.summary import EventSummariser, EventTable, StoryRole
from nedviewer.export.report.cases import format_report_time
from nedviewer.export.report.context import ReportContext
from nedviewer.figures.events import LEADING_EVENT_COUNT, ActivityBuilder, EventSeries
from nedviewer.figures.figure import Figure
from nedviewer.stream.filters import ColumnFilter, ValueFilter
from nedviewer.support.progress import Progress
from nedviewer.workspace.events import GRANULARITY, load_grouping

_MAX_EVENT_COUNT = 10
_MAX_STORY_COUNT = 3


@dataclass(frozen=True)
class BriefingStory:
    headline: str
    source: str
    time: str
    url: str
    """Empty unless it is http or https."""


@dataclass(frozen=True)
class BriefingEvent:
    summary: EventSummary
    first_story: BriefingStory
    later_stories: list[BriefingStory]
    """The newest stories within the filters that bring new facts."""
    series_index: int | None
    """The index of its colour in the chart, if it has one."""


@dataclass(frozen=True)
class Briefing:
    story_count: int
    event_count: int
    period: str
    filter_texts: list[str]
    granularity: float
    figure: Figure | None
    sections: dict[EventOrder, list[BriefingEvent]]


def build_briefing(context: ReportContext, filters: Sequence[ColumnFilter], progress: Progress) -> Briefing:
    """Return the briefing of the run of `context` for the stories that match all `filters`, reporting to `progress`."""
    workspace, stream = context.workspace, context.workspace.stream
    grouping, granularity = load_grouping(workspace, context.run, progress), workspace.get_part(GRANULARITY)
    story_mask = np.logical_and.reduce([context.reported_mask, *(item.compute_mask(stream) for item in filters)])
    partition = grouping.create_partition(granularity, workspace.review.event_edits)
    table = EventSummariser(stream, grouping).summarise_events(partition, story_mask)
    listings = {order: _list_events(table, order) for order in EventOrder}
    leading_ids = listings[EventOrder.TOP].event_ids[:LEADING_EVENT_COUNT].tolist()
    sections = {
        order: [_describe_event(listing, event_id, leading_ids) for event_id in listing.event_ids.tolist()]
        for order, listing in listings.items()
    }
    story_indices = np.flatnonzero(table.story_mask)
    times = stream.stories.inlier_times[story_indices]
    times = times[~np.isnat(times)]
    return Briefing(
        len(story_indices),
        len(table),
        " to ".join(dict.fromkeys(map(format_report_time, (times.min(), times.max())))) if len(times) else "",
        [_format_value_filter(item) for item in filters if isinstance(item, ValueFilter)],
        granularity,
        _build_figure(table, sections[EventOrder.TOP][:LEADING_EVENT_COUNT]) if len(table) else None,
        sections,
    )


def _list_events(table: EventTable, order: EventOrder) -> EventListing:
    """List the events with several stories first, as the Events page does."""
    rows = sort_events(table, order, np.arange(len(table)))
    is_single = np.bincount(table.partition.event_ids)[table.event_ids[rows]] == 1
    return EventListing(table, rows[np.argsort(is_single, kind="stable")][:_MAX_EVENT_COUNT])


def _describe_event(listing: EventListing, event_id: int, leading_ids: list[int]) -> BriefingEvent:
    table, stream = listing.table, listing.table.summariser.stream
    later_indices = [
        story.story_index
        for story in table.summariser.describe_stories(table.partition, event_id)
        if story.role is StoryRole.NEW_FACTS and table.story_mask[story.story_index]
    ]
    first_story, *later_stories = (
        BriefingStory(
            stream.stories.get_headline(index),
            stream.get_source(index),
            format_report_time(stream.stories.times[index]),
            stream.get_web_url(index),
        )
        for index in (event_id, *later_indices[-_MAX_STORY_COUNT:])
    )
    series_index = leading_ids.index(event_id) if event_id in leading_ids else None
    return BriefingEvent(listing.get_summary(event_id), first_story, later_stories, series_index)


def _build_figure(table: EventTable, events: list[BriefingEvent]) -> Figure:
    builder = ActivityBuilder(table.summariser.stream.stories[: len(table.partition)], table.story_mask)
    series = [EventSeries(event.summary.event_id, event.summary.title, index) for index, event in enumerate(events)]
    axes = builder.build_figure(table.story_mask)
    bars = builder.build_bars(len(table.partition), table.story_mask, table.partition.event_ids, series)
    return Figure(axes.title, axes.x, axes.y, bars)


def _format_value_filter(value_filter: ValueFilter) -> str:
    values = ", ".join(value or "none" for value in sorted(value_filter.values))
    substring = value_filter.substring and f"contains “{value_filter.substring}”"
    return f"{value_filter.column}: {' or '.join(filter(None, [values, substring]))}"
