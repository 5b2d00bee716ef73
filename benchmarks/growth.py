"""The scaling of each detector with a history window: its time on ten times the stories."""

import sys
from functools import partial

from benchmarks.common import generate_stream, measure_best_time, run_detector

_DETECTORS = ("nn", "kr", "fused", "cluster", "svdd-mixture", "svdd")
_WINDOW_SIZE, _SHORT_STORY_COUNT = 1000, 40_000


def main() -> None:
    stories = generate_stream(10 * _SHORT_STORY_COUNT).stories
    print(f"Window of {_WINDOW_SIZE:,} stories; seconds for {_SHORT_STORY_COUNT:,} and {len(stories):,}")
    for name in sys.argv[1:] or _DETECTORS:
        run = partial(run_detector, detector=name, window=_WINDOW_SIZE)
        run(stories[:600])
        # Short runs on both sides of the long one, so that varying machine load affects both equally.
        short_streams = [stories[:_SHORT_STORY_COUNT]] * 5
        seconds = [measure_best_time(partial(run, part), 1) for part in (*short_streams, stories, *short_streams)]
        long_seconds = seconds.pop(len(short_streams))
        short_seconds = sum(seconds) / len(seconds)
        print(f"{name:13} {short_seconds:7.2f} {long_seconds:7.2f}  {long_seconds / short_seconds:.1f}×", flush=True)


if __name__ == "__main__":
    main()
