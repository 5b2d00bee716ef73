import pytest

from tests.gui.driver import open_stream, press_shortcut, wait_until_idle


@pytest.fixture
def window(make_window, sample):
    """The Compare page, on the sample with a run of `nn`."""
    window = open_stream(make_window("compare"), sample)
    press_shortcut(window, "page_2")
    wait_until_idle(window)
    return window
