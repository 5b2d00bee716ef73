"""A workspace's saved sources and their statuses."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

from nedviewer.readers.live.multiplexer import LiveStreamReader
from nedviewer.readers.live.status import SourceStatus
from nedviewer.readers.live.urls import is_url, parse_url, redact_url
from nedviewer.readers.options import DEFAULT_OPTIONS, POLL_SECONDS, ReadOptions
from nedviewer.stream.stream import Stream
from nedviewer.workspace.parts import PartData, StoredPart

MIN_POLL_SECONDS, MAX_POLL_SECONDS = 0.1, 86_400
type Statuses = Mapping[str, SourceStatus]
"""By location."""


@dataclass(frozen=True)
class SourceList:
    """Feeds and growing files, and how they are read."""

    titles: Mapping[str, str] = field(default_factory=dict)
    """Each source's title, possibly "", by location: a URL, which must not be displayed, or an absolute path."""
    poll_seconds: float = POLL_SECONDS
    read_options: ReadOptions = DEFAULT_OPTIONS
    """Applies to the files."""
    revision: int = 0
    """Incremented by each edit, so that the window and the command line can tell whose copy is newer."""

    def __len__(self) -> int:
        return len(self.titles)

    @property
    def locations(self) -> list[str]:
        return list(self.titles)

    def add_sources(self, titles: Mapping[str, str]) -> SourceList:
        """Return a copy with the new locations of `titles` appended. Raises `InputError` for an invalid URL."""
        added = {normalize_location(location): title for location, title in titles.items()}
        return replace(self, titles={**self.titles, **added, **self.titles}, revision=self.revision + 1)

    def remove_sources(self, locations: Iterable[str]) -> SourceList:
        """Return a copy without `locations`."""
        removed = set(locations)
        titles = {location: title for location, title in self.titles.items() if location not in removed}
        return replace(self, titles=titles, revision=self.revision + 1)

    def get_title(self, location: str, statuses: Statuses) -> str:
        """Return the saved title of `location`, or else the feed's own from `statuses`, or ""."""
        return self.titles[location] or statuses.get(location, SourceStatus()).title

    def select_statuses(self, statuses: Statuses) -> Statuses:
        """Return those of `statuses` that belong to these sources, so that a removed URL is not retained."""
        return {location: status for location, status in statuses.items() if location in self.titles}

    def create_reader(self, stream: Stream | None, statuses: Statuses, *, poll_once: bool = False) -> LiveStreamReader:
        """Return a reader of these sources. See `LiveStreamReader` for `stream`, `statuses` and `poll_once`."""
        return LiveStreamReader(
            self.locations, self.read_options, stream, self.poll_seconds, statuses=statuses, poll_once=poll_once
        )


def normalize_location(location: str) -> str:
    """Return the path `location` as an absolute one, or the URL `location` after validating it."""
    if "://" not in location:
        return str(Path(location).absolute())
    parse_url(location)
    return location


def format_location(location: str) -> str:
    """Return `location` for display, without any credential."""
    return redact_url(location) if is_url(location) else location


def format_state(status: SourceStatus) -> str:
    """Return one or two words for `status`."""
    if status.is_gone:
        return "Gone"
    if status.failure_count:
        return "Failing"
    return "OK" if status.has_succeeded else "Not polled"


def clear_failures(status: SourceStatus) -> SourceStatus:
    """Return `status` without its back-off, 410 and redirect, so that the saved URL is requested at once."""
    return replace(status, failure_count=0, retry_time=0, is_gone=False, redirect_url="", change_time=time.time())


def merge_statuses(*versions: Statuses) -> dict[str, SourceStatus]:
    """Return the most recently changed status of each location in `versions`. The later version wins a tie."""
    items = [item for statuses in versions for item in statuses.items()]
    return dict(sorted(items, key=lambda item: item[1].change_time))


def _serialize_sources(sources: SourceList) -> PartData:
    return {
        "sources": [list(item) for item in sources.titles.items()],
        "poll_seconds": sources.poll_seconds,
        "read_options": sources.read_options.get_overrides(),
        "revision": sources.revision,
    }


def _deserialize_sources(data: PartData) -> SourceList:
    titles = {str(location): str(title) for location, title in data["sources"]}
    for url in filter(is_url, titles):
        parse_url(url)
    if not MIN_POLL_SECONDS <= (poll_seconds := float(data["poll_seconds"])) <= MAX_POLL_SECONDS:
        raise ValueError(f"poll_seconds is {poll_seconds}; expected {MIN_POLL_SECONDS} to {MAX_POLL_SECONDS}")
    return SourceList(titles, poll_seconds, ReadOptions.pop_from(dict(data["read_options"])), int(data["revision"]))


_STATUS_TYPES: dict[str, type] = {item.name: item.type for item in fields(SourceStatus)}  # type: ignore[misc]


def _serialize_statuses(statuses: Statuses) -> PartData:
    return {"statuses": {location: vars(status) for location, status in statuses.items()}}


def _deserialize_statuses(data: PartData) -> Statuses:
    return {
        location: SourceStatus(**{key: convert(values[key]) for key, convert in _STATUS_TYPES.items() if key in values})
        for location, values in data["statuses"].items()
    }


SOURCES = StoredPart("sources", SourceList(), _serialize_sources, _deserialize_sources)
SOURCE_STATUSES = StoredPart[Statuses]("source_statuses", {}, _serialize_statuses, _deserialize_statuses, False)
