"""Shared benchmark helpers: streams, detector runs and timers."""

import resource
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nedviewer.readers.read import read_stream
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings
from nedviewer.stream.labels import Labels
from nedviewer.stream.stream import TIME_DTYPE, Stories, Stream, create_text_column
from nedviewer.support.arrays import Ints
from nedviewer.text.corpus import Corpus

DATA_DIRECTORY = Path(__file__).parents[2] / "shared" / "data"
EVENT_STREAMS = ("gva", "allsides", "ecbplus", "groundnews", "googlenews")

_SYLLABLES = [onset + vowel for onset in "bcdfghjklmnprstvwz" for vowel in "aeiou"]
_TITLE_WORD_COUNT = 7
_EVENT_WORD_COUNT = 24


def get_corpus_path(name: str) -> Path:
    """Return the path of the public corpus `name`, such as "events/gva". Exit if it is missing."""
    path = DATA_DIRECTORY / f"{name}.jsonl.gz"
    if not path.exists():
        sys.exit(f"{path} is missing: docs/benchmarks.md lists the required corpora")
    return path


def read_event_streams() -> dict[str, Stream]:
    """Return the five labelled event streams, by name."""
    return {name: read_stream(get_corpus_path(f"events/{name}")) for name in EVENT_STREAMS}


def read_40k_stream() -> Stream:
    """Return Reuters-21578 followed by 20 Newsgroups: 40,424 stories with no times, and synthetic event labels."""
    first, second = (read_stream(get_corpus_path(name)) for name in ("scale/reuters21578", "categories/20newsgroups"))
    combined = first.concatenate(second)
    return replace(
        combined,
        name="40k",
        ids=_create_ids(len(combined)),
        stories=replace(combined.stories, times=np.full(len(combined), "NaT", TIME_DTYPE)),
        events=_create_labels(_generate_event_codes(np.random.default_rng(0), len(combined))),
    )


def generate_stream(story_count: int, seed: int = 0) -> Stream:
    """Return `story_count` synthetic stories, one a minute, generated from `seed`.

    Words follow an unbounded Zipf-Mandelbrot law, so the vocabulary keeps growing. A story mixes general words, those
    of one of 200 topics and those of its event, and repeats some of them.
    """
    rng = np.random.default_rng(seed)
    events = _generate_event_codes(rng, story_count)
    topics = rng.integers(200, size=int(events.max()) + 1)[events]
    event_words = _sample_word_ranks(rng, (events.max() + 1) * _EVENT_WORD_COUNT, shift=3000).reshape(
        -1, _EVENT_WORD_COUNT
    )
    topic_words = _sample_word_ranks(rng, 200 * 300, shift=300).reshape(200, 300)
    titles: list[pa.Array] = []
    texts: list[pa.Array] = []
    for start in range(0, story_count, 20_000):
        story_indices = np.arange(start, min(start + 20_000, story_count))
        for column, lengths in (
            (titles, np.full(len(story_indices), _TITLE_WORD_COUNT)),
            (texts, 10 + rng.lognormal(4.3, 0.7, len(story_indices)).astype(np.int64)),
        ):
            token_stories = np.repeat(story_indices, lengths)
            source_draw, skew = rng.random(len(token_stories)), rng.random(len(token_stories)) ** 2
            words = _sample_word_ranks(rng, len(token_stories), shift=100)
            words = np.where(source_draw < 0.35, topic_words[topics[token_stories], (skew * 300).astype(int)], words)
            words = np.where(
                source_draw < 0.12, event_words[events[token_stories], (skew * _EVENT_WORD_COUNT).astype(int)], words
            )
            repeat_indices = np.maximum(np.arange(len(token_stories)) - rng.integers(1, 30, len(token_stories)), 0)
            words = np.where(
                (source_draw > 0.75) & (token_stories[repeat_indices] == token_stories), words[repeat_indices], words
            )
            column.append(_build_sentences(words, lengths))
    times = np.datetime64("2020-01-01", "us") + np.arange(story_count) * np.timedelta64(1, "m")
    sources = create_text_column([f"source {number}" for number in rng.integers(30, size=story_count)])
    return Stream(
        f"generated {story_count:,}",
        _create_ids(story_count),
        Stories(pa.chunked_array(titles), pa.chunked_array(texts), times, sources),
        _create_labels(events),
        _create_labels(topics),
    )


def join_titles_and_texts(stories: Stories) -> list[str]:
    """Return one string per item of `stories`, as the peer libraries require."""
    return [f"{stories.get_title(story_index)} {stories.get_text(story_index)}" for story_index in range(len(stories))]


def run_detector(stories: Stories, detector: str, **options: object) -> Run:
    """Return a finished run of `detector` with `options` on `stories`, sharing no cache with other runs."""
    return Run(Settings.from_values(detector, options), Corpus(stories)).score_remaining()


def time_call[Result](function: Callable[[], Result]) -> tuple[Result, float, float]:
    """Return the result of `function`, with its wall and CPU seconds."""
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    return function(), time.perf_counter() - wall_start, time.process_time() - cpu_start


def measure_best_time(function: Callable[[], object], repeat_count: int = 3) -> float:
    """Return the shortest wall time of `repeat_count` calls of `function`, in seconds."""
    return min(time_call(function)[1] for _ in range(repeat_count))


def get_peak_memory_mb() -> float:
    """Return the peak resident set size of this process, in MiB."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def _generate_event_codes(rng: np.random.Generator, story_count: int) -> Ints:
    """Return an event code per story. A fifth start a new event, and the others join a recent one."""
    newest = np.cumsum(rng.random(story_count) < 0.2)
    return np.maximum(newest - rng.exponential(100, story_count).astype(np.int64), 0)


def _sample_word_ranks(rng: np.random.Generator, word_count: int, shift: float) -> Ints:
    return np.minimum(shift * rng.pareto(0.7, word_count), 1e12).astype(np.int64)


def _build_sentences(ranks: Ints, lengths: Ints) -> pa.Array:
    unique_ranks, inverse_indices = np.unique(ranks, return_inverse=True)
    words = pa.array([_format_word(rank) for rank in unique_ranks.tolist()], pa.large_string()).take(inverse_indices)
    lists = pa.LargeListArray.from_arrays(np.append(0, np.cumsum(lengths)), words)
    return pc.binary_join(lists, pa.scalar(" ", pa.large_string()))


def _format_word(rank: int) -> str:
    word, quotient = "", rank + len(_SYLLABLES)
    while quotient:
        quotient, digit = divmod(quotient, len(_SYLLABLES))
        word += _SYLLABLES[digit]
    return (word.title() if rank > 500 and rank % 3 == 0 else word) + "x"


def _create_ids(story_count: int) -> pa.ChunkedArray:
    return create_text_column([str(number) for number in range(1, story_count + 1)])


def _create_labels(codes: Ints) -> Labels:
    return Labels(tuple(str(code) for code in range(codes.max() + 1)), np.arange(len(codes) + 1), codes)
