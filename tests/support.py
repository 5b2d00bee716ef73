"""Streams for tests."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings
from nedviewer.stream.labels import Labels
from nedviewer.stream.stream import Stories, Stream, create_text_column
from nedviewer.text.corpus import Corpus

SHARED_DIRECTORY = Path(__file__).parents[2] / "shared"
FIXTURE_DIRECTORY = Path(__file__).parent / "fixtures" / "0.1.0"


def get_shared_file(name):
    """Return the path of the public data file `name`, such as "events/gva.jsonl.gz", or skip the test."""
    path = SHARED_DIRECTORY / "data" / name
    if not path.exists():
        pytest.skip(f"the public data file {name} is not beside the checkout")
    return path


def make_stream(texts, events=None, *, titles=None, times=None, sources=None, categories=None):
    """Return a stream with ids s1, s2, ... A label is a name, a list of names, or None; a time is ISO text."""

    def create_labels(values):
        if values is None:
            return Labels.create_empty(len(texts))
        return Labels.from_lists([value] if isinstance(value, str) else value or [] for value in values)

    stories = Stories.from_texts(texts, titles, None if times is None else np.array(times, "datetime64[us]"))
    return Stream(
        "test",
        create_text_column([f"s{number}" for number in range(1, len(texts) + 1)]),
        replace(stories, sources=create_text_column(sources or [])),
        create_labels(events),
        create_labels(categories),
    )


def run_detector(stream, detector="nn", **options):
    return Run(Settings.from_values(detector, options), Corpus(stream.stories)).score_remaining()
