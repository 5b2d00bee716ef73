from functools import partial

import pytest

from tests.readers.examples import read_content


@pytest.fixture
def read(tmp_path):
    """Return a function that writes text or bytes to a file, and reads it with the specified options."""
    return partial(read_content, tmp_path)


@pytest.fixture(scope="module")
def shared_directory(tmp_path_factory):
    """Return a directory that all examples of a property test share."""
    return tmp_path_factory.mktemp("scratch")
