"""The window's frame time and memory while it follows many feeds on loopback.

    xvfb-run -a -s "-screen 0 1920x1080x24" python -m benchmarks.feeds [--feeds 200] [--seconds 120] [--days 7]

First the feeds are polled once a minute during a threshold drag. Then they are polled without pause, and each request
counts as a minute of that feed's time. Stories are retained, so the last half of the days has only edits of old ones:
any growth there is a leak. The server is another process.
"""

import argparse
import multiprocessing
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing.sharedctypes import Synchronized

import numpy as np
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from benchmarks.common import get_peak_memory_mb
from benchmarks.window_driving import open_sample_window
from nedviewer.gui.app.main_window import MainWindow
from nedviewer.gui.monitor.desktop import NOTIFICATIONS_KEY
from nedviewer.gui.monitor.follower import Follower
from nedviewer.gui.services.commands import INSPECT_PAGE
from nedviewer.monitor.sources import MIN_POLL_SECONDS

_ITEM_COUNT, _WORD_COUNT = 20, 60
_MINUTES_PER_STORY, _MINUTES_PER_DAY = 60, 1440
_FRAME_SECONDS = 1 / 60
_REPORT_COUNT = 8
_START_TIME = 1_900_000_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--feeds", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=120, help="The duration of the drag.")
    parser.add_argument("--days", type=float, default=7, help="The simulated duration of the memory measurement.")
    arguments = parser.parse_args()
    os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1"
    minute_count = round(arguments.days * _MINUTES_PER_DAY)
    port, request_count = multiprocessing.Value("q"), multiprocessing.Value("q")
    server = multiprocessing.Process(target=_serve_feeds, args=(port, request_count, minute_count // 2), daemon=True)
    server.start()
    with open_sample_window() as window:
        window.context.preferences.setValue(NOTIFICATIONS_KEY, False)
        _wait_until(lambda: port.value)
        titles = {f"http://127.0.0.1:{port.value}/{number}": "" for number in range(arguments.feeds)}
        follower, start_time = window.findChildren(Follower)[0], time.perf_counter()
        follower.follow_sources(titles, False, 60)
        _wait_until(lambda: len(window.state.evaluation or ()) == follower.story_count >= len(titles) * _ITEM_COUNT)
        print(f"first poll of {len(titles)} feeds, scored: {time.perf_counter() - start_time:.1f} s")
        window.context.show_page(INSPECT_PAGE)
        _wait_until(lambda: len(window.jobs.active_jobs) == 1)
        _measure_frames(window, "while the feeds wait", 10)
        _wait_until(lambda: request_count.value > len(titles))
        first_request, first_story = request_count.value, follower.story_count
        _measure_frames(window, "while the feeds are polled", arguments.seconds)
        print(f"  {request_count.value - first_request} requests, {follower.story_count - first_story} new stories")

        follower.follow_sources(titles, True, MIN_POLL_SECONDS)
        print(f"{'day':>6}{'requests':>11}{'stories':>9}{'threads':>9}{'peak MB':>9}")
        for stop in np.linspace(0, minute_count * len(titles), _REPORT_COUNT + 1)[1:].tolist():
            _wait_until(lambda stop=stop: request_count.value >= stop)  # type: ignore[misc]
            day, memory = request_count.value / len(titles) / _MINUTES_PER_DAY, get_peak_memory_mb()
            counts = f"{request_count.value:11,}{len(window.state.workspace.stream):9,}{threading.active_count():9}"
            print(f"{day:6.2f}{counts}{memory:9.0f}", flush=True)
    server.terminate()


def _wait_until(condition: Callable[[], object]) -> None:
    loop, timer = QEventLoop(), QTimer(interval=50)
    timer.timeout.connect(lambda: loop.quit() if condition() else None)
    timer.start()
    loop.exec()
    timer.stop()


def _measure_frames(window: MainWindow, name: str, seconds: float) -> None:
    """Move the threshold 60 times a second for `seconds`, and print the time until each frame is on the screen."""
    frame_times, deadline = [], time.perf_counter() + seconds
    while (start_time := time.perf_counter()) < deadline:
        window.state.set_threshold(0.5 + 0.4 * np.sin(start_time))
        for _ in range(2):  # A deferred update requests its repaint in the first pass.
            QApplication.processEvents()
        QApplication.sync()
        frame_times.append(time.perf_counter() - start_time)
        time.sleep(max(_FRAME_SECONDS - frame_times[-1], 0))
    median, p95, worst = 1000 * np.percentile(frame_times, [50, 95, 100])
    share = np.mean(np.array(frame_times) <= _FRAME_SECONDS)
    print(f"{name}: median {median:.1f} ms, 95% {p95:.1f}, worst {worst:.1f}; {share:.1%} in time", flush=True)


def _build_item(feed_number: int, story_number: int, revision: int) -> str:
    ranks = np.random.default_rng([feed_number, story_number]).zipf(1.3, _WORD_COUNT) % 26**3 + 26**3
    words = ["".join(chr(ord("a") + rank // 26**power % 26) for power in range(4)) for rank in ranks.tolist()]
    date = formatdate(_START_TIME + 60 * (story_number * _MINUTES_PER_STORY - feed_number % _MINUTES_PER_STORY))
    return (
        f"<item><guid>{feed_number}-{story_number}</guid><title>{' '.join(words[:8])}</title>"
        f"<description>{' '.join(words[8:])} {revision or ''}</description><pubDate>{date}</pubDate></item>"
    )


def _serve_feeds(port: Synchronized[int], request_count: Synchronized[int], last_story_minute: int) -> None:
    """Serve feeds that each change once an hour: by a new story until `last_story_minute`, and then by an edit."""
    minutes: dict[int, int] = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            feed_number = int(self.path[1:])
            minute = minutes[feed_number] = minutes.get(feed_number, -1) + 1
            with request_count.get_lock():
                request_count.value += 1
            version, last_version = (
                (value + feed_number % _MINUTES_PER_STORY) // _MINUTES_PER_STORY
                for value in (minute, last_story_minute)
            )
            body, first = "", min(version, last_version)
            if self.headers["If-None-Match"] != f'"{version}"':
                revisions = [version - first, *[0] * (_ITEM_COUNT - 1)]
                items = (
                    _build_item(feed_number, first + _ITEM_COUNT - age, revision)
                    for age, revision in enumerate(revisions)
                )
                body = f'<rss version="2.0"><channel><title>Feed {feed_number}</title>{"".join(items)}</channel></rss>'
            with suppress(ConnectionError):
                self.send_response(200 if body else 304)
                self.send_header("ETag", f'"{version}"')
                self.end_headers()
                self.wfile.write(body.encode())

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.socket.listen(256)
    port.value = server.server_port
    server.serve_forever()


if __name__ == "__main__":
    main()
