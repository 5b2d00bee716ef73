import threading
import time
from contextlib import suppress

import pytest

from nedviewer.readers.live.multiplexer import LiveStreamReader
from nedviewer.readers.options import ReadOptions
from nedviewer.stream.stream import Stream
from nedviewer.support.errors import Cancelled, InputError
from nedviewer.support.progress import Progress


class BackgroundReader:
    """Runs a `LiveStreamReader` in a thread, and accumulates its stories and warnings."""

    def __init__(self, *names, existing_stream=None, statuses=None, poll_once=False, **options):
        self.reader = LiveStreamReader(
            [str(name) for name in names],
            ReadOptions(**options),
            existing_stream,
            0.02,
            statuses=statuses,
            poll_once=poll_once,
        )
        self.statuses, self.backlog_flags = dict(statuses or {}), []
        self.stream, self.warnings, self.error = Stream.create_empty(""), [], None
        self._progress = Progress()
        self._thread = threading.Thread(target=self._read_updates)
        self._thread.start()

    @property
    def headlines(self):
        stories = self.stream.stories
        return [stories.get_headline(story_index) for story_index in range(len(stories))]

    @property
    def source_errors(self):
        return [status.current_error for status in self.statuses.copy().values() if status.current_error]

    def wait_for_end(self):
        self._thread.join(60)
        assert not self._thread.is_alive()
        return self

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, (self.headlines, self.warnings)
            assert self.error is None or condition(), self.error
            time.sleep(0.005)

    def wait_for_headline(self, headline):
        """Wait until `headline` arrives, and return all headlines."""
        self.wait_until(lambda: headline in self.headlines)
        return self.headlines

    def wait_for_warning(self, substring):
        self.wait_until(lambda: any(substring in warning for warning in self.warnings))

    def wait_for_error(self):
        self.wait_until(lambda: self.error)
        return str(self.error)

    def stop(self):
        self._progress.cancel()
        self._thread.join()

    def _read_updates(self):
        try:
            with suppress(Cancelled):
                for update in self.reader.iter_updates(self._progress):
                    self.statuses |= update.statuses
                    self.backlog_flags += update.backlog_mask.tolist()
                    self.warnings += update.warnings
                    self.stream = self.stream.concatenate(update.new_stream)
        except InputError as error:
            self.error = error


@pytest.fixture
def start_reader():
    readers = []

    def start(*names, **options):
        readers.append(BackgroundReader(*names, **options))
        return readers[-1]

    yield start
    for reader in readers:
        reader.stop()
    for thread in threading.enumerate():
        if thread.name == "source":
            thread.join(30)
            assert not thread.is_alive()
