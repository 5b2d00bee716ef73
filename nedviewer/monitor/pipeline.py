"""The loop over live sources, shared by the window and `detect --follow`."""

from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import reduce

from nedviewer.readers.live.multiplexer import LiveStreamReader, StreamUpdate
from nedviewer.support.progress import Progress


@dataclass
class MonitorPipeline:
    """Passes the new stories and statuses from `reader` to `on_update`, and its warnings to `on_warning`."""

    reader: LiveStreamReader
    on_update: Callable[[StreamUpdate], object]
    on_warning: Callable[[str], object]
    _pending: deque[StreamUpdate] = field(default_factory=deque)

    def run(self, progress: Progress, *, buffered: bool = False) -> None:
        """Read until the sources end or `progress` is cancelled. If `buffered`, the caller must `flush`."""
        with closing(self.reader.iter_updates(progress)) as updates:
            for update in updates:
                self._pending.append(update)
                if not buffered:
                    self.flush()

    def flush(self) -> None:
        """Deliver the pending updates as one, and then their warnings, in the calling thread."""
        updates = [self._pending.popleft() for _ in range(len(self._pending))]
        if updates:
            self.on_update(update := reduce(StreamUpdate.concatenate, updates))
            for warning in update.warnings:
                self.on_warning(warning)
