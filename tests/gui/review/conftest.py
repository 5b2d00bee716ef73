import pytest

from tests.gui.review.helpers import show_review_stream


@pytest.fixture
def review_window(make_window):
    return show_review_stream(make_window("review"))
