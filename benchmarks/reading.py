"""Reading a stream, against pandas reading the same file and parsing its dates.

python -m benchmarks.reading [COUNT ...]
"""

import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa

from benchmarks.common import generate_stream, measure_best_time
from nedviewer.readers.live.multiplexer import LiveStreamReader
from nedviewer.readers.read import read_stream
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus

PEERS: dict[str, Callable[[Path], pd.DataFrame]] = {
    "csv": pd.read_csv,
    # Without chunking, pandas needs gigabytes for 400,000 stories.
    "jsonl": lambda path: pd.concat(pd.read_json(path, lines=True, chunksize=50_000)),
    "parquet": pd.read_parquet,
}
_LIVE_STORY_COUNT = 20
_REPEAT_COUNT = 7


def write_files(story_count: int, directory: Path) -> None:
    """Write `story_count` generated stories to `directory`, in each format."""
    stream = generate_stream(story_count)
    columns = {
        "id": stream.ids,
        "time": stream.stories.times,
        "title": stream.stories.titles,
        "text": stream.stories.texts,
        "event": pa.array(stream.events.names).take(stream.events.codes),
        "source": stream.sources,
    }
    frame = pa.table(columns).to_pandas()
    frame.to_parquet(directory / "news.parquet")
    frame.to_csv(directory / "news.csv", index=False)
    with (directory / "news.jsonl").open("w", encoding="utf-8") as file:
        for start in range(0, story_count, 20_000):
            frame[start : start + 20_000].to_json(file, orient="records", lines=True, date_format="iso")


def read_with_pandas(file_format: str, path: Path) -> None:
    """Read `path` as `file_format`, and parse its dates."""
    pd.to_datetime(PEERS[file_format](path)["time"], utc=True)


def measure_longest_stall(function: Callable[[], object]) -> float:
    """Return the longest time, in seconds, that `function` blocks another Python thread."""
    worker, max_stall = threading.Thread(target=function), 0.0
    worker.start()
    while worker.is_alive():
        start_time = time.perf_counter()
        time.sleep(0.001)
        max_stall = max(max_stall, time.perf_counter() - start_time)
    return max_stall


def measure_live_latency(path: Path) -> float:
    """Return the maximum seconds from appending a line to the followed `path` until it is scored."""
    with closing(LiveStreamReader([str(path)]).iter_updates(Progress())) as arrivals:
        stream = next(arrivals).new_stream
        run, max_latency = Run(Settings.from_values(), Corpus(stream.stories)).score_remaining(), 0.0
        for index in range(_LIVE_STORY_COUNT):
            start_time = time.perf_counter()
            with path.open("a", encoding="utf-8") as file:
                file.write(f'{{"id": "live {index}", "text": "{stream.stories.get_text(index)}"}}\n')
            stream = stream.concatenate(next(arrivals).new_stream)
            run.corpus.grow_to(stream.stories)
            run.score_remaining()
            max_latency = max(max_latency, time.perf_counter() - start_time)
    return max_latency


def main(story_counts: list[int]) -> None:
    print("| Stories | Format | MB | nedviewer | pandas | Ratio | Longest stall |\n" + "|---" * 7 + "|")
    for story_count in story_counts:
        with tempfile.TemporaryDirectory() as directory:
            write_files(story_count, Path(directory))
            for file_format in PEERS:
                path = Path(directory) / f"news.{file_format}"
                nedviewer_seconds = measure_best_time(partial(read_stream, path), _REPEAT_COUNT)
                pandas_seconds = measure_best_time(partial(read_with_pandas, file_format, path), _REPEAT_COUNT)
                stall = measure_longest_stall(partial(read_stream, path))
                print(
                    f"| {story_count:,} | {file_format} | {path.stat().st_size / 1e6:.0f} "
                    f"| {nedviewer_seconds:.3f} s | {pandas_seconds:.3f} s "
                    f"| {nedviewer_seconds / pandas_seconds:.2f} | {1000 * stall:.0f} ms |",
                    flush=True,
                )
            if story_count == story_counts[0]:
                live_latency = measure_live_latency(Path(directory) / "news.jsonl")
    print(
        f"\nSlowest of {_LIVE_STORY_COUNT} live stories after {story_counts[0]:,}, "
        f"to its score: {1000 * live_latency:.0f} ms"
    )


if __name__ == "__main__":
    main([int(story_count) for story_count in sys.argv[1:]] or [40_000, 400_000])
