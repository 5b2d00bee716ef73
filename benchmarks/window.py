"""The window's responsiveness: launch, event loop pauses, selecting, searching, sorting and memory.

Run it on a display, or as `xvfb-run -a -s "-screen 0 1920x1080x24" python -m benchmarks.window [PART]...`.
Each pause is reported with the CPU time of the GUI thread. The remainder is time spent blocked.
"""

import gc
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PySide6.QtCore import QEventLoop, Qt, QTimer

from benchmarks.common import generate_stream, get_corpus_path, get_peak_memory_mb, read_40k_stream
from benchmarks.window_driving import isolate_user_directories, open_sample_window
from nedviewer.gui.app.main_window import MainWindow
from nedviewer.gui.model.listing import SortKey, StoryFilter
from nedviewer.runs.settings import Settings
from nedviewer.stream.stream import Stream

_MAX_PROFILE_SECONDS = 10
_RUN_SETTINGS = (Settings.from_values("nn"), Settings.from_values("kr"), Settings.from_values("svdd", {"vlen": 20}))


def benchmark_launches() -> None:
    """Print the launch time with a cold and a warm kernel cache."""
    with isolate_user_directories(), TemporaryDirectory() as directory:
        cache_variables = {"NUMBA_CACHE_DIR": f"{directory}/numba", "XDG_CACHE_HOME": directory}
        for name in ("First launch ever", "Launch", "Launch", "Launch"):
            command = [sys.executable, "-m", "benchmarks.window_launch", str(time.time())]
            environment = {**os.environ, **cache_variables, "PYTHONDONTWRITEBYTECODE": ""}
            timings = json.loads(subprocess.check_output(command, env=environment))
            print(f"{name}: window in {timings['window']:.2f} s, results in {timings['results']:.2f} s")


def benchmark_pauses(window: MainWindow) -> None:
    """Print the event loop pauses of `window` while it opens and scores streams."""
    files = [get_corpus_path(name) for name in ("scale/reuters21578", "categories/20newsgroups")]
    for settings in _RUN_SETTINGS:  # Compile the kernels first.
        window.runner.start_run(settings)
        profile_event_loop(window)
    window.inspect_page.detector_panel.set_settings(_RUN_SETTINGS[0])
    _print_pauses(
        f"Opening {files[0].name}, with nn", profile_event_loop(window, partial(window.files.open_paths, files[:1]))
    )
    stream = read_40k_stream()
    for settings in _RUN_SETTINGS:
        window.inspect_page.detector_panel.set_settings(settings)
        iterations = profile_event_loop(window, partial(window.context.show_stream, stream), _MAX_PROFILE_SECONDS)
        _print_pauses(f"{settings.name} on 40k", iterations)
    _profile_stream(window, stream, _RUN_SETTINGS[0])
    _benchmark_selection(window, stream)
    print(f"Peak memory so far: {get_peak_memory_mb():,.0f} MB")


def benchmark_lists(window: MainWindow) -> None:
    """Print the time that `window` takes to select, search, sort and filter 400,000 stories."""
    stream, listing = generate_stream(400_000), window.state.listing
    _print_pauses(
        "nn on 400,000, window 2,000", _profile_stream(window, stream, Settings.from_values("nn", {"window": 2000}))
    )
    _benchmark_selection(window, stream)
    words = stream.stories.get_title(1234).split()
    steps: dict[str, Callable[[], object]] = {
        f"Search for {query!r}": partial(listing.set_query, query)
        for query in (words[0], words[1][:2], " ".join(words[2:4]), "absent", "")
    }
    steps |= {f"Sort by {sort.name.lower()}": partial(listing.set_sort, sort) for sort in SortKey}
    steps |= {
        f"List {story_filter.value.lower()}": partial(listing.set_filter, story_filter)
        for story_filter in reversed(StoryFilter)
    }
    for name, step in steps.items():
        print(f"{name}, at 400,000: {1000 * _time_until_idle(window, step):.0f} ms")


def benchmark_memory(window: MainWindow) -> None:
    """Print the memory of `window` over 50 successive runs."""
    stream, sizes = generate_stream(10_000), []
    _profile_stream(window, stream, _RUN_SETTINGS[0])
    for run_index in range(50):
        assert window.state.run is not None
        window.state.remove_run(window.state.run)
        profile_event_loop(
            window, partial(window.runner.start_run, Settings.from_values("nn", {"window": 9000 + run_index}))
        )
        gc.collect()
        sizes.append(int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE"))
    print("Memory after 5, 25 and 50 runs:", ", ".join(f"{sizes[index] / 2**20:.0f} MB" for index in (4, 24, 49)))


def profile_event_loop(
    window: MainWindow, start: Callable[[], object] = lambda: None, timeout: float = 600
) -> list[tuple[float, float]]:
    """Call `start`, and run the event loop until `window` has no jobs or `timeout` seconds pass.

    Returns the wall and CPU seconds of each iteration.
    """
    loop, timer = QEventLoop(), QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    timestamps = [(time.perf_counter(), time.thread_time())]
    idle_flags: list[bool] = []

    def record_tick() -> None:
        timestamps.append((time.perf_counter(), time.thread_time()))
        idle_flags.append(not window.jobs.active_jobs)
        if idle_flags[-2:] == [True, True] or timestamps[-1][0] - timestamps[0][0] > timeout:
            loop.quit()

    timer.timeout.connect(record_tick)
    timer.start()
    start()
    loop.exec()
    timer.stop()
    return [(wall, cpu) for wall, cpu in np.diff(timestamps, axis=0).tolist()]


def _profile_stream(window: MainWindow, stream: Stream, settings: Settings) -> list[tuple[float, float]]:
    window.inspect_page.detector_panel.set_settings(settings)
    return profile_event_loop(window, partial(window.context.show_stream, stream))


def _time_until_idle(window: MainWindow, step: Callable[[], object]) -> float:
    return sum(wall for wall, _ in profile_event_loop(window, step))


def _benchmark_selection(window: MainWindow, stream: Stream) -> None:
    story_indices = np.random.default_rng(0).integers(len(stream), size=40).tolist()
    times = [
        1000 * _time_until_idle(window, partial(window.state.selection.select_story, story_index))
        for story_index in story_indices
    ]
    print(f"Selecting, at {len(stream):,}: median {np.median(times):.0f} ms, longest {max(times):.0f} ms")


def _print_pauses(name: str, iterations: list[tuple[float, float]]) -> None:
    wall, cpu = 1000 * np.array(iterations).T
    print(
        f"{name}: {wall.sum() / 1000:.1f} s; longest pause {wall.max():.0f} ms ({cpu[wall.argmax()]:.0f} ms "
        f"busy); {(wall > 50).sum()} over 50 ms; busiest turn {cpu.max():.0f} ms"
    )


def main(requested: list[str]) -> None:
    benchmarks = {"pauses": benchmark_pauses, "memory": benchmark_memory, "lists": benchmark_lists}
    parts = [function for name, function in benchmarks.items() if not requested or name in requested]
    if not requested or "launches" in requested:
        benchmark_launches()
    if parts:
        with open_sample_window() as window:
            for part in parts:
                part(window)


if __name__ == "__main__":
    main(sys.argv[1:])
