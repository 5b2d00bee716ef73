"""Workspace factories and equality assertions for tests."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

from nedviewer.review import edits
from nedviewer.review.review import Verdict
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings
from nedviewer.workspace.drafts import get_drafts_directory
from nedviewer.workspace.reader import read_workspace
from nedviewer.workspace.workspace import Workspace
from tests.support import make_stream


def make_small_stream(story_count=12, start=0):
    numbers = range(start, start + story_count)
    return make_stream(
        [f"Ferry {number % 4} aground off pier {number % 4}, crew of {number + 20} safe" for number in numbers],
        [f"E{number % 4}" for number in numbers],
    )


def add_run(workspace, detector="nn", **options):
    run = Run(Settings.from_values(detector, options), workspace.corpus).score_remaining()
    return replace(workspace, runs=(*workspace.runs, run), current_run=run)


def add_verdict(workspace, story_index, verdict=Verdict.REAL_ERROR):
    return replace(
        workspace, review=workspace.review.apply_edit(edits.set_verdict(workspace.review, story_index, verdict))
    )


def add_stories(workspace, new_stream):
    return workspace.append_stories(new_stream)


def make_small_workspace():
    return add_run(Workspace.from_stream(make_small_stream()))


def commit_verdict(autosave, story_index):
    autosave.commit_review(add_verdict(autosave.workspace, story_index))


def read_reviewed_indices(path):
    return sorted(read_workspace(path).review.story_reviews)


def get_only_draft():
    [path] = get_drafts_directory().glob("*.nedwork")
    return path


def to_comparable(stream):
    columns = stream.ids, stream.stories.titles, stream.stories.texts, stream.sources, *stream.extra_columns.values()
    labels = [(stream.events[story_index], stream.categories[story_index]) for story_index in range(len(stream))]
    return stream.name, [column.to_pylist() for column in columns], stream.stories.times.tolist(), labels


def assert_same_scores(actual, expected):
    for column in ("novelty", "neighbours", "similarities", "is_evaluated"):
        np.testing.assert_array_equal(getattr(actual, column), getattr(expected, column), strict=True)


def assert_same_workspace(actual, expected):
    assert to_comparable(actual.stream) == to_comparable(expected.stream)
    assert list(actual.stream.extra_columns) == list(expected.stream.extra_columns)
    assert actual.stream.arguments == expected.stream.arguments
    for attribute in ("review", "costs", "weighting", "source_path"):
        assert getattr(actual, attribute) == getattr(expected, attribute)
    for run, original in zip(actual.runs, expected.runs, strict=True):
        for attribute in ("name", "settings", "is_imported"):
            assert getattr(run, attribute) == getattr(original, attribute)
        assert actual.thresholds.get(run) == expected.thresholds.get(original)
        assert (run is actual.current_run) == (original is expected.current_run)
        assert_same_scores(run.scores, original.scores)


@contextmanager
def limit_file_size(max_bytes):
    """Make writes beyond `max_bytes` fail, as on a full disk."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
