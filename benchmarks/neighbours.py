"""From text in memory to `nn` scores and ten neighbours, against TfidfVectorizer with sparse_dot_topn.

Pass a story count to use a generated stream instead of the 40k one.
"""

import sys
import time
from functools import partial

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sparse_dot_topn import sp_matmul_topn

from benchmarks.common import (
    generate_stream,
    get_peak_memory_mb,
    join_titles_and_texts,
    measure_best_time,
    read_40k_stream,
    run_detector,
)
from nedviewer.detectors.scores import NEIGHBOUR_COUNT
from nedviewer.support.concurrency import get_cpu_count

_BLOCK_SIZE = 2000
_LONG_STORY_COUNT, _SAMPLED_BLOCK_COUNT = 100_000, 5


def time_peer_search(texts: list[str]) -> float:
    """Return the peer's seconds to search each block of `texts` against itself and all earlier blocks.

    The peer does less work: it does not stem or merge results, and transposing is not timed. On a long stream the time
    is extrapolated from evenly spaced blocks, since all would take half an hour.
    """
    start_time = time.perf_counter()
    vectors = TfidfVectorizer(stop_words="english", dtype=np.float32).fit_transform(texts)
    seconds = time.perf_counter() - start_time
    starts = range(0, len(texts), _BLOCK_SIZE)
    stride = len(starts) // _SAMPLED_BLOCK_COUNT if len(texts) >= _LONG_STORY_COUNT else 1
    for start in starts[stride // 2 :: stride]:
        block = vectors[start : start + _BLOCK_SIZE]
        for history in (vectors[:start], block) if start else (block,):
            search = partial(
                sp_matmul_topn, block, history.T.tocsr(), NEIGHBOUR_COUNT, sort=True, n_threads=get_cpu_count()
            )
            seconds += stride * measure_best_time(search, 1)
    return seconds


def main() -> None:
    stream = generate_stream(int(sys.argv[1])) if sys.argv[1:] else read_40k_stream()
    stories, repeat_count = stream.stories, 3 if len(stream) < _LONG_STORY_COUNT else 1
    print(f"{stream.name}: {len(stream):,} stories, {get_cpu_count()} cores, best of {repeat_count}")
    seconds = {}
    for detector in ("nn", "kr", "fused"):
        run_detector(stories[:600], detector)
        seconds[detector] = measure_best_time(partial(run_detector, stories, detector), repeat_count)
        ratio = seconds[detector] / seconds["nn"]
        print(f"{detector:6} {seconds[detector]:7.2f} s  {ratio:.2f}× nn  peak {get_peak_memory_mb():,.0f} MB")
    peer_time = min(time_peer_search(join_titles_and_texts(stories)) for _ in range(repeat_count))
    print(f"peer   {peer_time:7.2f} s  nn is {peer_time / seconds['nn']:.1f}× faster")


if __name__ == "__main__":
    main()
