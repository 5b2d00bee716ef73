"""The rules that turn new stories into alerts, at most one for each event."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from nedviewer.events.grouping import Partition
from nedviewer.monitor.watchlist import Watchlist
from nedviewer.stream.stream import Stream
from nedviewer.support.arrays import Floats, Ints
from nedviewer.support.formatting import pluralize

QUIET_SECONDS = 24 * 3600
"""After a watched event's alert, its growth raises no other for this long."""
type AlertTimes = Mapping[int, float]
"""The time of each watched event's last alert, in seconds since 1970, by the index of the story that raised it."""


class AlertKind(StrEnum):
    NEW_EVENT = "new_event"
    WATCHED_EVENT = "watched_event"


@dataclass(frozen=True)
class Alert:
    """An alert about the event that starts with `first_index`, raised by the story `story_index`."""

    kind: AlertKind
    first_index: int
    story_index: int
    title: str
    novelty: float
    story_count: int
    new_story_count: int
    matches: tuple[str, ...]
    """The watched terms and sources that the event has."""

    @property
    def summary(self) -> str:
        """The kind and the counts. It contains no story text."""
        size = pluralize(self.story_count, "story", "stories")
        if self.kind is AlertKind.NEW_EVENT:
            return f"New event, {size}"
        return f"Watched event, {size} ({self.new_story_count:,} new)"

    def to_json(self, stream: Stream) -> dict[str, Any]:
        """Return the alert's public fields, with the story's values from `stream`."""
        index, time = self.story_index, stream.stories.times[self.story_index]
        key = f"{self.kind}\n{index}\n{stream.get_id(index)}\n{time}\n{stream.stories.get_headline(index)}"
        return {
            "id": hashlib.sha256(key.encode()).hexdigest()[:32],
            "kind": self.kind.value,
            "summary": self.summary,
            "title": self.title,
            "first_id": stream.get_id(self.first_index),
            "story_id": stream.get_id(index),
            "time": None if np.isnat(time) else f"{np.datetime_as_string(time, 's')}Z",
            "source": stream.get_source(index),
            "url": stream.get_web_url(index),
            "novelty": self.novelty if np.isfinite(self.novelty) else None,
            "story_count": self.story_count,
            "new_story_count": self.new_story_count,
            "matches": list(self.matches),
        }


def find_alerts(
    stream: Stream,
    partition: Partition,
    novelty: Floats,
    threshold: float,
    new_indices: Ints,
    watchlist: Watchlist,
    alert_times: AlertTimes,
    now: float,
) -> tuple[list[Alert], dict[int, float]]:
    """Return the alerts that the ascending stories `new_indices` of `stream` raise, and the new `alert_times`.

    An event of `partition` is new if its first story is among them and has a `novelty` of at least `threshold`.
    Any other event that they join is reported if `watchlist` matches it, unless it was within `QUIET_SECONDS` of `now`.
    """
    event_ids = partition.event_ids
    alert_times = {index: time for index, time in alert_times.items() if now - time < QUIET_SECONDS}
    quiet_events = {int(event_ids[index]) for index in alert_times if index < len(event_ids)}
    grown_events, first_positions, new_counts = np.unique(event_ids[new_indices], return_index=True, return_counts=True)
    members = np.flatnonzero(np.isin(event_ids, grown_events))
    story_counts = np.unique(event_ids[members], return_counts=True)[1]
    matched_members = members[watchlist.match_stories(stream, members)]
    watched_events, alerts = set(event_ids[matched_members].tolist()), []
    for event_id, story_index, story_count, new_count in np.column_stack(
        [grown_events, new_indices[first_positions], story_counts, new_counts]
    ).tolist():
        if story_index == event_id and novelty[story_index] >= threshold:
            kind = AlertKind.NEW_EVENT
        elif event_id in watched_events and event_id not in quiet_events:
            kind, alert_times[story_index] = AlertKind.WATCHED_EVENT, now
        else:
            continue
        title = partition.custom_titles.get(event_id) or stream.stories.get_headline(story_index)
        matches: tuple[str, ...] = ()
        if event_id in watched_events:
            matches = watchlist.find_matches(stream, matched_members[event_ids[matched_members] == event_id])
        alerts.append(
            Alert(kind, event_id, story_index, title, float(novelty[story_index]), story_count, new_count, matches)
        )
    return sorted(alerts, key=lambda alert: alert.story_index), alert_times
