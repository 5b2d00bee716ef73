"""Merging of live sources into one stream, in order of arrival."""

import threading
import time
from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from queue import Empty, Queue, ShutDown
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nedviewer.readers.builder import compute_time_order, describe_suspect_times
from nedviewer.readers.dates import AmbiguousDateError
from nedviewer.readers.decoding import STANDARD_INPUT, format_source_name
from nedviewer.readers.deduplication import Deduplicator
from nedviewer.readers.live.files import FileSource, PipeSource
from nedviewer.readers.live.parsing import BatchReader, LiveSource, SourceBatch
from nedviewer.readers.live.status import SourceStatus
from nedviewer.readers.live.urls import get_host, is_url
from nedviewer.readers.options import DEFAULT_OPTIONS, POLL_SECONDS, ReadOptions
from nedviewer.stream.clock import find_suspect_times
from nedviewer.stream.stream import Stream
from nedviewer.support.arrays import Mask
from nedviewer.support.concurrency import gui_priority, to_exception
from nedviewer.support.errors import InputError, Message, ReadError
from nedviewer.support.progress import Progress

if TYPE_CHECKING:
    from nedviewer.readers.live.rss import FeedSource

_QUEUE_TIMEOUT_SECONDS = 0.05
_MAX_GATHER_SECONDS = 3.0
_MAX_INITIAL_GATHER_SECONDS = 30.0
_IDLE_TIMEOUT_SECONDS = 0.3
_RECENT_STORY_COUNT = 200  # The number of preceding stories that a new date is compared with.
_MAX_QUEUED_BATCHES = 64  # Backpressure: bounds the memory that a fast writer can use.


class _Poll(NamedTuple):
    """The result of one poll of the source at `location`. An `error` ends the source."""

    location: str
    batch: SourceBatch
    status: SourceStatus
    has_ended: bool = False
    error: Exception | None = None


@dataclass(frozen=True)
class StreamUpdate:
    """New stories, possibly none, and warnings for the user."""

    new_stream: Stream
    warnings: tuple[str, ...]
    backlog_mask: Mask
    """Shape (new stories,). Whether the story was already in its source at the first successful poll."""
    statuses: Mapping[str, SourceStatus] = field(default_factory=dict)
    """The changed statuses by location. Store them with the stories, since a later poll omits what they cover."""

    def concatenate(self, other: StreamUpdate) -> StreamUpdate:
        """Return this update followed by `other`."""
        return StreamUpdate(
            self.new_stream.concatenate(other.new_stream),
            (*self.warnings, *other.warnings),
            np.concatenate([self.backlog_mask, other.backlog_mask]),
            {**self.statuses, **other.statuses},
        )


class LiveStreamReader:
    """Follows `locations`, which are paths, feed URLs or "-", and skips the stories in `existing_stream`.

    `options` applies to files and pipes, and feeds are requested every `poll_seconds`. `statuses` holds the state of
    an earlier session by location. With `poll_once`, each feed and file is read once.
    """

    def __init__(
        self,
        locations: Sequence[str],
        options: ReadOptions = DEFAULT_OPTIONS,
        existing_stream: Stream | None = None,
        poll_seconds: float = POLL_SECONDS,
        *,
        statuses: Mapping[str, SourceStatus] | None = None,
        poll_once: bool = False,
    ) -> None:
        self._statuses = {location: (statuses or {}).get(location, SourceStatus()) for location in locations}
        self._readers = {
            location: BatchReader(DEFAULT_OPTIONS if is_url(location) else options) for location in locations
        }
        self._files = {
            location: _create_file_source(Path(location), options) for location in locations if not is_url(location)
        }
        self._feeds = [
            _create_feed_source(location, poll_seconds, status)
            for location, status in self._statuses.items()
            if is_url(location) and not status.is_gone
        ]
        self.name = format_stream_name(list(self._statuses))
        self._poll_once = poll_once
        self._existing_stream = existing_stream or Stream.create_empty(self.name)
        self._recent_stream = self._existing_stream.take_stories(
            np.arange(len(self._existing_stream))[-_RECENT_STORY_COUNT:]
        )
        self._reported_ids = set(map(self._recent_stream.get_id, find_suspect_times(self._recent_stream.stories.times)))
        self._active_locations = {*self._files, *(feed.url for feed in self._feeds)}
        self._failures: dict[str, InputError] = {
            location: ReadError(status.last_error) for location, status in self._statuses.items() if status.is_gone
        }
        self._queue: Queue[_Poll] = Queue(_MAX_QUEUED_BATCHES)
        self._stop_event = threading.Event()

    def iter_updates(self, progress: Progress) -> Generator[StreamUpdate]:
        """Yield updates until every source ends or `progress` is cancelled. Close the iterator to stop early.

        The failure of a source is a warning, unless every source has failed, in which case the last error is raised.
        """
        deduplicator = Deduplicator(self._existing_stream)
        # Reading a pipe blocks, so each file has a thread. All feeds share one.
        for location, source in self._files.items():
            threading.Thread(target=self._run_file, args=(location, source), name="source", daemon=True).start()
        if self._feeds:
            threading.Thread(target=self._run_feeds, name="source", daemon=True).start()
        try:
            initial_polls = [] if self._files else self._collect_initial_polls(progress)
            if update := self._build_update(initial_polls, deduplicator, progress):
                order = compute_time_order(update.new_stream.stories.times)
                yield self._check_times(
                    replace(
                        update,
                        new_stream=update.new_stream.take_stories(order),
                        backlog_mask=update.backlog_mask[order],
                    )
                )
            while self._active_locations:
                if update := self._build_update(self._drain_queue(progress), deduplicator, progress):
                    yield self._check_times(update)
            if self._have_all_failed:
                raise next(reversed(self._failures.values()))
        finally:
            self._stop_event.set()
            self._queue.shutdown()

    @property
    def _have_all_failed(self) -> bool:
        return len(self._failures) == len(self._statuses)

    def _check_times(self, update: StreamUpdate) -> StreamUpdate:
        """Return `update` with a warning about outlying dates, which later stories may be needed to reveal."""
        if not update.new_stream:
            return update
        recent = self._recent_stream.concatenate(update.new_stream)
        outlier_indices = find_suspect_times(recent.stories.times)
        # Consecutive outliers, such as the stories after a real gap, get one warning.
        unreported = [
            index
            for index in np.setdiff1d(outlier_indices, outlier_indices + 1).tolist()
            if recent.get_id(index) not in self._reported_ids
        ]
        self._reported_ids.update(map(recent.get_id, outlier_indices))
        self._recent_stream = recent.take_stories(np.arange(len(recent))[-_RECENT_STORY_COUNT:])
        warnings = describe_suspect_times(recent, np.array(unreported, np.int64))
        return replace(update, warnings=(*update.warnings, *warnings))

    def _run_file(self, location: str, source: LiveSource) -> None:
        status = self._statuses[location]
        with suppress(ShutDown):
            try:
                for batch in source.iter_batches(self._stop_event):
                    if not source.last_error:
                        status = replace(status, has_succeeded=True, failure_count=0)
                    elif source.last_error != status.current_error:
                        status = _add_error(status, source.last_error)
                    self._queue.put(_Poll(location, batch, status))
                    if self._poll_once and isinstance(source, FileSource):
                        break
                self._queue.put(_Poll(location, SourceBatch(), status, True))
            except BaseException as error:
                self._queue.put(_Poll(location, SourceBatch(), status, True, to_exception(error)))

    def _run_feeds(self) -> None:
        from nedviewer.readers.live.rss import poll_feeds

        def enqueue_poll(feed: FeedSource, batch: SourceBatch, has_ended: bool) -> None:
            error = feed.fatal_error
            if self._poll_once and feed.status.failure_count:  # No later poll will recover.
                batch, error = SourceBatch(), error or ReadError(_describe_failure(feed.status))
            self._queue.put(_Poll(feed.url, batch, feed.status, has_ended, error))

        with suppress(ShutDown):
            try:
                poll_feeds(self._feeds, enqueue_poll, self._stop_event, self._poll_once)
            except BaseException as error:
                for feed in self._feeds:
                    self._queue.put(_Poll(feed.url, SourceBatch(), feed.status, True, to_exception(error)))

    def _drain_queue(self, progress: Progress, timeout: float = _QUEUE_TIMEOUT_SECONDS) -> list[_Poll]:
        """Return all queued polls, waiting up to `timeout` seconds for the first."""
        progress.raise_if_cancelled()
        try:
            polls = [self._queue.get(timeout=timeout)]
        except Empty:
            return []
        polls += [self._queue.get() for _ in range(self._queue.qsize())]
        self._active_locations -= {poll.location for poll in polls if poll.has_ended}
        return polls

    def _collect_initial_polls(self, progress: Progress) -> list[_Poll]:
        """Wait for every feed's first poll, so that their existing items can be sorted by time together."""
        polls: list[_Poll] = []
        start_time = last_poll_time = time.monotonic()
        while self._active_locations - {poll.location for poll in polls}:
            polled_locations, now = {poll.location for poll in polls}, time.monotonic()
            is_stalled = now > min(last_poll_time + _MAX_GATHER_SECONDS, start_time + _MAX_INITIAL_GATHER_SECONDS)
            if is_stalled and not self._poll_once:
                break
            polls += (new_polls := self._drain_queue(progress))
            if any(poll.location not in polled_locations for poll in new_polls):
                last_poll_time = now
        return polls

    def _build_update(self, polls: list[_Poll], deduplicator: Deduplicator, progress: Progress) -> StreamUpdate | None:
        """Consume `polls`, and return their new stories, warnings and changed statuses, or None if there are none."""
        update = StreamUpdate(Stream.create_empty(self.name), (), np.zeros(0, bool))
        deadline = time.monotonic() + _MAX_GATHER_SECONDS
        while polls:
            poll = _pop_contiguous_polls(polls)
            if poll.location in self._failures:
                continue
            try:
                new_stream, warnings = self._read_batch(poll, deduplicator)
            except InputError as error:
                is_ambiguous = isinstance(error, AmbiguousDateError) and time.monotonic() < deadline
                if is_ambiguous and (more_polls := self._drain_queue(progress, _IDLE_TIMEOUT_SECONDS)):
                    polls[:] = [poll, *polls, *more_polls]  # Pending rows may determine the date order.
                    continue
                new_stream, warnings = Stream.create_empty(self.name), ()
                poll = poll._replace(status=replace(self._statuses[poll.location], failure_count=0), error=error)
            if new_stream or warnings or poll.error or self._has_status_changed(poll):
                update = update.concatenate(self._record_poll(poll, new_stream, warnings))
        return update if update.new_stream or update.warnings or update.statuses else None

    def _has_status_changed(self, poll: _Poll) -> bool:
        previous_status = self._statuses[poll.location]
        return _copy_reader_fields(poll.status, previous_status) != previous_status

    def _read_batch(self, poll: _Poll, deduplicator: Deduplicator) -> tuple[Stream, tuple[str, ...]]:
        if poll.batch.is_restart:
            deduplicator.begin_source()
        if not poll.batch.table:
            return Stream.create_empty(self.name), poll.batch.warnings
        gui_priority.wait()
        reader = self._readers[poll.location]
        stream = reader.read(poll.batch.table)
        if is_url(poll.location):
            return deduplicator.add_feed_batch(stream), (*stream.warnings, *poll.batch.warnings)
        result = deduplicator.add_batch(stream, reader.has_row_number_ids)
        return result.new_stream, (*stream.warnings, *result.warnings, *poll.batch.warnings)

    def _record_poll(self, poll: _Poll, new_stream: Stream, warnings: tuple[str, ...]) -> StreamUpdate:
        """Record the status and any error of `poll`, and return its update."""
        previous_status = self._statuses[poll.location]
        status = _copy_reader_fields(poll.status, previous_status)
        if new_stream:
            headline = new_stream.stories.get_headline(len(new_stream) - 1)
            status = replace(status, last_story_headline=headline, last_story_time=time.time())
        if poll.error:
            if not isinstance(poll.error, InputError):
                raise poll.error
            self._failures[poll.location] = poll.error
            self._active_locations.discard(poll.location)
            status = status if status.failure_count else _add_error(status, str(poll.error))
            warnings = warnings if self._have_all_failed else (*warnings, Message(poll.error))
        self._statuses[poll.location] = status = replace(status, change_time=time.time())
        backlog_mask = np.full(len(new_stream), not previous_status.has_succeeded)
        return StreamUpdate(new_stream, warnings, backlog_mask, {poll.location: status})


def format_stream_name(locations: Sequence[str]) -> str:
    """Return the name of a stream from `locations`, which contains no credential."""
    first, *others = locations
    name = get_host(first) if is_url(first) else Path(format_source_name(Path(first))).name
    return f"{name} and {len(others)} more" if others else name


def _add_error(status: SourceStatus, message: str) -> SourceStatus:
    return replace(status, last_error=message, last_error_time=time.time(), failure_count=status.failure_count + 1)


def _copy_reader_fields(status: SourceStatus, other: SourceStatus) -> SourceStatus:
    """Return `status` with the fields of `other` that the reader, not the source, maintains."""
    return replace(
        status,
        last_story_headline=other.last_story_headline,
        last_story_time=other.last_story_time,
        change_time=other.change_time,
    )


def _describe_failure(status: SourceStatus) -> str:
    if status.retry_time <= time.time():
        return status.last_error
    return (
        f"{status.last_error}; no request until {time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(status.retry_time))}"
    )


def _pop_contiguous_polls(polls: list[_Poll]) -> _Poll:
    """Remove the leading `polls` of one file, up to any restart, or one poll of a feed, and return them as one."""
    location, count = polls[0].location, 1
    while (
        not is_url(location)
        and count < len(polls)
        and polls[count].location == location
        and not polls[count].batch.is_restart
    ):
        count += 1
    joined = polls[count - 1]._replace(batch=SourceBatch.concatenate([poll.batch for poll in polls[:count]]))
    del polls[:count]
    return joined


def _create_feed_source(url: str, poll_seconds: float, status: SourceStatus) -> FeedSource:
    from nedviewer.readers.live.rss import FeedSource

    return FeedSource(url, poll_seconds, status)


def _create_file_source(path: Path, options: ReadOptions) -> LiveSource:
    is_pipe = path == STANDARD_INPUT or path.is_fifo() or path.is_char_device()
    return (PipeSource if is_pipe else FileSource)(path, options.encoding)
