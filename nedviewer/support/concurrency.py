"""Thread pools, prefetching, incremental computation and coordination with the GUI thread."""

import os
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice, repeat

from nedviewer.support.errors import Cancelled
from nedviewer.support.progress import Progress

_MAX_HOLD_SECONDS = 0.06  # A hidden window never paints, and so never calls `release`.
_POLL_SECONDS = 0.003


def get_cpu_count() -> int:
    """Return the number of CPUs that this process may use."""
    return os.process_cpu_count() or 1


def map_parallel[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return `function` of each of `items`, computed in threads that end with the call. It should release the GIL."""
    if len(items) <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(min(get_cpu_count(), len(items))) as pool:
        return list(pool.map(function, items))


def map_prefetched[Item, Result](
    function: Callable[[Item, Callable[[], None]], Result], items: Iterable[Item], progress: Progress
) -> Generator[Result]:
    """Yield `function` of each of `items` in order, while threads compute the next few.

    The second argument of `function` raises `Cancelled` once `progress` is cancelled or the generator is closed. Close
    the generator to join its threads.
    """
    consumer = Progress()

    def raise_if_cancelled() -> None:
        if progress.is_cancelled or consumer.is_cancelled:
            raise Cancelled

    with ThreadPoolExecutor(get_cpu_count()) as pool:
        try:
            yield from pool.map(function, items, repeat(raise_if_cancelled), buffersize=2 * get_cpu_count())
        finally:
            consumer.cancel()
            pool.shutdown(cancel_futures=True)


def prefetch_items[Item](items: Iterator[Item]) -> Generator[Item]:
    """Yield each of `items` while a thread produces the next. Close the generator to join that thread."""
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(list, islice(items, 1))
        while batch := future.result():
            future = executor.submit(list, islice(items, 1))
            yield from batch


def split_range(start: int, stop: int, min_size: int, chunks_per_core: int = 4) -> list[tuple[int, int]]:
    """Split `start` to `stop` into at most `chunks_per_core` (start, stop) pairs for each CPU.

    No chunk is shorter than `min_size` unless it is the only one.
    """
    chunk_count = max(1, min(chunks_per_core * get_cpu_count(), (stop - start) // min_size))
    return [
        (start + (stop - start) * i // chunk_count, start + (stop - start) * (i + 1) // chunk_count)
        for i in range(chunk_count)
    ]


class IncrementalComputation:
    """Processes each story once, in order and on demand. Thread-safe; a completed prefix never waits for the lock."""

    def __init__(self, batch_size: int = 4096) -> None:
        self._batch_size = batch_size
        self._completed_count = 0
        self._lock = threading.Lock()

    def advance_to(self, stop: int, function: Callable[[int, int], None], progress: Progress | None = None) -> None:
        """Call `function(start, stop)` on each unprocessed batch before `stop`, reporting to `progress`."""
        while (start := self._completed_count) < stop:
            if progress:
                progress.report(start / stop)
            with self._lock:
                if start == self._completed_count:
                    end = min(stop, start + self._batch_size)
                    function(start, end)
                    self._completed_count = end

    def skip_to(self, stop: int, restore: Callable[[], None]) -> None:
        """Call `restore` instead of processing the stories before `stop`, unless processing has already started."""
        with self._lock:
            if not self._completed_count:
                restore()
                self._completed_count = stop

    @contextmanager
    def pause(self) -> Iterator[None]:
        """Wait for any batch in progress, and block the next until the context exits."""
        with self._lock:
            yield


class _GuiPriority:
    """Pauses workers during a repaint, in which Qt must reacquire the GIL about a thousand times."""

    def __init__(self) -> None:
        self._deadline = 0.0

    def acquire(self) -> None:
        """Make `wait` block, for at most `_MAX_HOLD_SECONDS`. The window calls it before a repaint."""
        self._deadline = time.monotonic() + _MAX_HOLD_SECONDS

    def release(self) -> None:
        """Unblock `wait`."""
        self._deadline = 0.0

    def wait(self) -> None:
        """Block during a repaint. A worker calls it before each section that holds the GIL."""
        deadline = time.monotonic() + _MAX_HOLD_SECONDS
        while time.monotonic() < min(self._deadline, deadline):
            time.sleep(_POLL_SECONDS)


gui_priority = _GuiPriority()


def to_exception(error: BaseException) -> Exception:
    """Return `error`, wrapped in a `RuntimeError` if it is not an `Exception` (`SystemExit`, a Rust panic)."""
    if isinstance(error, Exception):
        return error
    wrapper = RuntimeError(f"a worker thread raised {error!r}")
    wrapper.__cause__ = error
    return wrapper


def report_thread_error(error: Exception) -> None:
    """Pass `error` to `threading.excepthook`, as if it were uncaught, without ending the current thread."""
    arguments = type(error), error, error.__traceback__, threading.current_thread()
    threading.excepthook(threading.ExceptHookArgs(arguments))
