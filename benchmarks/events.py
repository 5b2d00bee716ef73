"""The speed of detected events: against `detect`, against twembeddings, and during a granularity drag.

The arguments are story counts, 40000 and 400000 by default. The peer is optional, and needs only scikit-learn
here: `uv pip install --no-deps twembeddings`.
"""

import importlib.util
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.commands import time_process
from benchmarks.common import (
    generate_stream,
    get_corpus_path,
    join_titles_and_texts,
    measure_best_time,
    read_40k_stream,
    run_detector,
    time_call,
)
from benchmarks.event_quality import CORPORA, print_row
from nedviewer.events.grouper import group_run
from nedviewer.events.grouping import MAX_GRANULARITY, MIN_GRANULARITY, Grouping
from nedviewer.events.quality import GroupingQuality
from nedviewer.events.summary import EventSummariser
from nedviewer.export.tables import export_stream
from nedviewer.readers.read import read_stream
from nedviewer.review.review import Review
from nedviewer.stream.stream import Stream
from nedviewer.support.arrays import Ints

_VISIBLE_ROW_COUNT, _SPARKLINE_BIN_COUNT, _FRAME_COUNT = 30, 24, 120
_PEER_STORY_COUNT = 40_000


def load_peer() -> Any:
    """Return twembeddings' `ClusteringAlgoSparse`, or None if it is not installed."""
    package = importlib.util.find_spec("twembeddings")
    if package is None or package.origin is None:
        return None
    # The package's __init__ imports dependencies that the clustering does not use, and today's scipy has no `.A`.
    source = Path(package.origin).with_name("clustering_algo.py").read_text(encoding="utf-8")
    namespace: dict[str, Any] = {}
    exec(source.replace(".T.A.ravel()", ".T.toarray().ravel()"), namespace)
    return namespace["ClusteringAlgoSparse"]


def cluster_with_peer(peer: Any, stream: Stream) -> Ints:
    """Return an event id for each story of `stream`, by `peer` with its defaults on tf-idf vectors."""
    algorithm = peer()
    vectorizer = TfidfVectorizer(stop_words="english", sublinear_tf=True)
    algorithm.add_vectors(vectorizer.fit_transform(join_titles_and_texts(stream.stories)))
    threads = np.array(algorithm.incremental_clustering())
    # A negative thread marks an unclustered story, which is an event of its own.
    return np.where(threads < 0, threads.max() + 1 + np.arange(len(threads)), threads)


def group_stream(stream: Stream) -> Grouping:
    """Group `stream` from text in memory, with the default detector."""
    return group_run(run_detector(stream.stories, "fused"), stream)


def detect_event_ids(stream: Stream) -> Ints:
    return group_stream(stream).create_partition().event_ids


def time_commands(stream: Stream) -> None:
    """Print the wall times of the `detect` and `events` processes on `stream`."""
    with tempfile.TemporaryDirectory() as directory:
        path, output = Path(directory) / "stream.jsonl", Path(directory) / "output.csv"
        export_stream(path, stream, Review())
        repeat_count = 3 if len(stream) < 100_000 else 1
        detect, events = (
            time_process(["-m", "nedviewer", name, path, "-o", output], repeat_count) for name in ("detect", "events")
        )
    print(f"  detect {detect:.2f} s, events {events:.2f} s: {events / detect:.2f} times as long", flush=True)


def time_drag(stream: Stream) -> None:
    """Print the time to compute what one frame of a granularity drag shows. Painting is not included."""
    summariser = EventSummariser(stream, group_stream(stream))

    def compute_frame(granularity: float) -> None:
        table = summariser.summarise_events(summariser.grouping.create_partition(granularity))
        rows = table.sort_by_importance()[:_VISIBLE_ROW_COUNT]
        table.compute_sparklines(rows, _SPARKLINE_BIN_COUNT)
        table.describe_events(rows)

    compute_frame(0)
    granularities = np.linspace(MIN_GRANULARITY, MAX_GRANULARITY, _FRAME_COUNT)
    milliseconds = [1000 * time_call(partial(compute_frame, value))[1] for value in granularities]
    median, high = np.percentile(milliseconds, [50, 95])
    print(f"  drag frame: median {median:.1f} ms, 95th percentile {high:.1f} ms", flush=True)


def compare_speed(peer: Any, stream: Stream) -> None:
    ours, theirs = (
        measure_best_time(lambda: detect_event_ids(stream)),
        time_call(partial(cluster_with_peer, peer, stream))[1],
    )
    print(f"  from text: {ours:.2f} s, twembeddings {theirs:.2f} s: {theirs / ours:.1f} times as fast", flush=True)


def compare_quality(peer: Any, max_story_count: int) -> None:
    """Print BCubed F1 on at most `max_story_count` stories of each corpus. Our weights were fitted to these corpora."""
    streams = {corpus: read_stream(get_corpus_path(f"events/{corpus}")) for corpus in CORPORA}
    methods: dict[str, Callable[[Stream], Ints]] = {
        "nedviewer, in sample": detect_event_ids,
        "twembeddings": partial(cluster_with_peer, peer),
    }
    print("BCubed F1:", *CORPORA[:-2], "mean", *CORPORA[-2:])
    for title, method in methods.items():
        scores = {}
        for corpus, stream in streams.items():
            prefix = stream.take_stories(np.arange(min(len(stream), max_story_count)))
            if bcubed := GroupingQuality(method(prefix), prefix.events).compute_bcubed():
                scores[corpus] = bcubed.f1
        print_row(title, scores)


def main() -> None:
    story_counts = [int(argument) for argument in sys.argv[1:]] or [40_000, 400_000]
    peer = load_peer()
    for story_count in story_counts:
        if story_count <= _PEER_STORY_COUNT:
            stream = read_40k_stream()
            stream = stream if story_count == _PEER_STORY_COUNT else stream.take_stories(np.arange(story_count))
        else:
            stream = generate_stream(story_count)
        print(f"{len(stream):,} stories ({stream.name})")
        time_drag(stream)
        time_commands(stream)
        if peer and story_count <= _PEER_STORY_COUNT:
            compare_speed(peer, stream)
    if peer:
        compare_quality(peer, max(story_counts))
    else:
        print("twembeddings is not installed, so there is no comparison with it")


if __name__ == "__main__":
    main()
