"""Polling of RSS and Atom URLs. One event loop serves every feed."""

import asyncio
import threading
import time
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import NamedTuple

import httpx
import numpy as np

from nedviewer.readers import limits
from nedviewer.readers.builder import compute_time_order, is_newest_first
from nedviewer.readers.cells import build_text_column
from nedviewer.readers.formats.rss import read_feed
from nedviewer.readers.live import http
from nedviewer.readers.live.parsing import SourceBatch
from nedviewer.readers.live.status import SourceStatus
from nedviewer.readers.live.urls import find_secrets, redact_secrets, redact_url
from nedviewer.readers.table import InputTable
from nedviewer.support.concurrency import gui_priority
from nedviewer.support.errors import InputError, ReadError

_MAX_REDIRECTS = 10
_MAX_CONCURRENT_REQUESTS = 32
_MAX_BACKOFF_SECONDS = 3600
_MIN_FAILURES_FOR_STORED_BACKOFF = 3  # After fewer, a manual or scheduled poll is never skipped.
_STOP_CHECK_SECONDS = 0.1


class _TransientError(ReadError):
    """A failure that a later request may not have."""


class _Document(NamedTuple):
    body: bytes
    encoding: str | None
    etag: str
    last_modified: str


class FeedSource:
    """The feed at `url`, polled every `poll_seconds`, continuing from `status`."""

    def __init__(self, url: str, poll_seconds: float, status: SourceStatus) -> None:
        self.url, self.name, self.status = url, redact_url(url), status
        self.poll_seconds = poll_seconds
        self.fatal_error: InputError | None = None
        """Set after a 410, and after any error that is not transient if the feed has never been read."""
        self._secrets = find_secrets(url)
        self._retry_after_seconds = 0.0
        self._body_hash: int | None = None
        self._item_hashes: set[int] = set()  # Only the last response's, so that memory is bounded.

    @property
    def delay_seconds(self) -> float:
        """The time until the next poll, which doubles with each consecutive failure after the first."""
        exponent = min(max(self.status.failure_count - 1, 0), 32)
        backoff_seconds = min(self.poll_seconds * 2.0**exponent, _MAX_BACKOFF_SECONDS)
        return max(self.poll_seconds, backoff_seconds, self._retry_after_seconds)

    async def poll_feed(self, client: httpx.AsyncClient, parser_pool: ThreadPoolExecutor) -> SourceBatch:
        """Request the feed with `client`, parse it in `parser_pool`, update `status`, and return the changed items."""
        was_failing, table = bool(self.status.failure_count), None
        try:
            document, redirect_url = await self._fetch_document(client)
            if document:
                table = await asyncio.get_running_loop().run_in_executor(parser_pool, self._parse_document, document)
                # Stored after parsing, so that a malformed response is requested again unconditionally.
                self.status = replace(self.status, etag=document.etag, last_modified=document.last_modified)
        except InputError as error:
            return self._record_failure(error)
        self.status = replace(self.status, has_succeeded=True, failure_count=0, retry_time=0, redirect_url=redirect_url)
        return SourceBatch(table, (f"{self.name}: is answering again",) if was_failing else ())

    def _record_failure(self, error: InputError) -> SourceBatch:
        failure_count, now = self.status.failure_count + 1, time.time()
        self.status = replace(self.status, last_error=str(error), last_error_time=now, failure_count=failure_count)
        if self.status.is_gone or not (self.status.has_succeeded or isinstance(error, _TransientError)):
            self.fatal_error = error.with_traceback(None)
            return SourceBatch()
        delay = self.delay_seconds if failure_count >= _MIN_FAILURES_FOR_STORED_BACKOFF else self._retry_after_seconds
        self.status = replace(self.status, retry_time=now + delay if delay else 0)
        return SourceBatch(warnings=(f"{error}; trying again until it answers",) if failure_count == 1 else ())

    async def _fetch_document(self, client: httpx.AsyncClient) -> tuple[_Document | None, str]:
        """Return the response, or None if unmodified, and the URL after any leading permanent redirects.

        Redirects are manual, since httpx reads their bodies unbounded.
        """
        validators = {"If-None-Match": self.status.etag, "If-Modified-Since": self.status.last_modified}
        redirect_url, is_permanent = self.status.redirect_url, True
        self._retry_after_seconds = 0
        try:
            headers = {name.encode(): value.encode("latin-1") for name, value in validators.items() if value}
            request = client.build_request("GET", redirect_url or self.url, headers=headers)
            async with asyncio.timeout(3 * http.TIMEOUT_SECONDS):
                for _ in range(_MAX_REDIRECTS):
                    self._secrets |= find_secrets(str(request.url))
                    async with aclosing(await client.send(request, stream=True)) as response:
                        if response.next_request is None:
                            return await self._read_response(response), redirect_url
                    previous_url, request = request.url, response.next_request
                    if request.url.netloc == previous_url.netloc or (
                        request.url.host == previous_url.host and "authorization" in request.headers
                    ):  # httpx forwards the header, but the stored URL needs the user info too.
                        request.url = request.url.copy_with(userinfo=request.url.userinfo or previous_url.userinfo)
                    is_downgrade = (previous_url.scheme, request.url.scheme) == ("https", "http")
                    is_permanent &= response.status_code in (301, 308) and not is_downgrade
                    redirect_url = str(request.url) if is_permanent else redirect_url
        except TimeoutError:
            raise _TransientError(f"{self.name}: took over {3 * http.TIMEOUT_SECONDS:g} s to send the feed") from None
        except http.REQUEST_ERRORS as error:
            raise _TransientError(f"{self.name}: {http.describe_request_error(error)}") from None
        raise ReadError(f"{self.name}: redirects more than {_MAX_REDIRECTS} times")

    async def _read_response(self, response: httpx.Response) -> _Document | None:
        if response.status_code == httpx.codes.NOT_MODIFIED:
            return None
        if not response.is_success:
            self._retry_after_seconds = http.get_retry_after(response)
            self.status = replace(self.status, is_gone=response.status_code == httpx.codes.GONE)
            error_type = _TransientError if http.is_transient_status(response) else ReadError
            raise error_type(f"{self.name}: {http.describe_status(response)}")
        body = bytearray()
        async for chunk in response.aiter_raw():
            body += chunk
            limits.check_size(self.name, len(body), "the feed", limits.MAX_FEED_BYTES)
        headers = {name.lower(): value.decode("latin-1") for name, value in response.headers.raw}
        validators = headers.get(b"etag", ""), headers.get(b"last-modified", "")
        return _Document(bytes(body), response.charset_encoding, *validators)

    def _parse_document(self, document: _Document) -> InputTable | None:
        """Return the items of `document` that differ from the previous response's, oldest first."""
        body = document.body
        if body.startswith(b"\x1f\x8b"):  # Decompressed here rather than by httpx, to enforce the size limit.
            try:
                body = zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(body, limits.MAX_FEED_BYTES + 1)
            except zlib.error as error:
                raise ReadError(f"{self.name}: is a malformed feed") from error
        if hash(body) == self._body_hash:
            return None
        gui_priority.wait()
        table = self._redact_table(read_feed(self.name, body, document.encoding))
        self._body_hash = hash(body)
        columns = (table.get_text(column_name).to_pylist() for column_name in ("id", "time", "title", "text"))
        item_hashes = list(map(hash, zip(*columns, strict=True)))
        changed_mask = np.array([item_hash not in self._item_hashes for item_hash in item_hashes], bool)
        self._item_hashes = set(item_hashes)
        if len(sources := table.get_text("source").unique()) == 1:
            self.status = replace(self.status, title=sources[0].as_py())
        times, row_indices = table.columns["time"].to_numpy(), np.arange(len(table))
        if not is_newest_first(times[::-1]):  # Without dates, a feed is assumed to be newest first.
            row_indices = row_indices[::-1]
        row_indices = row_indices[compute_time_order(times[row_indices])]
        return table.take(row_indices[changed_mask[row_indices]])

    def _redact_table(self, table: InputTable) -> InputTable:
        """Return `table` without the URL's credentials, which a private feed repeats in its links and guids."""
        secrets, columns = self._secrets.copy(), dict(table.columns)
        for column_name in columns.keys() - {"time"} if secrets else ():
            values = table.get_text(column_name).to_pylist()
            if (redacted_values := [redact_secrets(value, secrets) for value in values]) != values:
                columns[column_name] = build_text_column(redacted_values)
        warnings = tuple(redact_secrets(warning, secrets) for warning in table.warnings)
        return replace(table, columns=columns, warnings=warnings)


def poll_feeds(
    feeds: Sequence[FeedSource],
    on_poll: Callable[[FeedSource, SourceBatch, bool], object],
    stop_event: threading.Event,
    poll_once: bool,
) -> None:
    """Poll `feeds` until `stop_event` is set or all have ended, which with `poll_once` is after one request each.

    `on_poll` receives the feed, its batch, and whether it has ended. A feed that is backing off gets an empty batch.
    """

    async def run_feed(feed: FeedSource, phase: float) -> None:
        if (backoff_seconds := feed.status.retry_time - time.time()) > 0:
            on_poll(feed, SourceBatch(), poll_once)
            if poll_once:
                return
            await asyncio.sleep(backoff_seconds)
        while True:
            async with request_limit:
                batch = await feed.poll_feed(client, parser_pool)
            has_ended = poll_once or feed.fatal_error is not None
            on_poll(feed, batch, has_ended)
            if has_ended:
                return
            # The phase spreads the feeds over the interval after the first poll.
            await asyncio.sleep(feed.delay_seconds + phase * feed.poll_seconds)
            phase = 0

    async def run_all_feeds() -> None:
        async with client:
            tasks = asyncio.gather(*(run_feed(feed, index / len(feeds)) for index, feed in enumerate(feeds)))
            while not tasks.done() and not stop_event.is_set():
                await asyncio.wait([tasks], timeout=_STOP_CHECK_SECONDS)
            tasks.cancel()
            with suppress(asyncio.CancelledError):
                await tasks

    request_limit = asyncio.Semaphore(_MAX_CONCURRENT_REQUESTS)
    client = http.create_client(httpx.AsyncClient, limits=httpx.Limits(max_keepalive_connections=0))
    with http.suppress_request_logs(), ThreadPoolExecutor(1, "feed-parser") as parser_pool:
        asyncio.run(run_all_feeds())
