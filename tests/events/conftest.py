import pytest

from nedviewer.events.grouper import group_run
from nedviewer.readers.read import read_stream
from nedviewer.support.files import SAMPLE
from tests.events.examples import score_stream


@pytest.fixture(scope="module")
def stream():
    return read_stream(SAMPLE)


@pytest.fixture(scope="module")
def run(stream):
    return score_stream(stream)


@pytest.fixture(scope="module")
def grouping(run, stream):
    return group_run(run, stream)
