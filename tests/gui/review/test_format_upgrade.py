"""The window leaves a format 1 workspace unmodified until the user changes it."""

import shutil

import pytest

import nedviewer
from nedviewer.workspace.reader import read_workspace
from tests.gui.driver import iter_views, wait_until_idle
from tests.support import FIXTURE_DIRECTORY


@pytest.mark.slow
@pytest.mark.parametrize("has_change", [False, True])
def test_format_1_is_rewritten_only_after_a_change(has_change, empty_window, tmp_path):
    path = shutil.copyfile(FIXTURE_DIRECTORY / "detectors.nedwork", tmp_path / "old.nedwork")
    original_bytes, state = path.read_bytes(), empty_window.state
    nedviewer.report(path, tmp_path / "report.html")
    empty_window.context.files.open_paths([path])
    wait_until_idle(empty_window)
    state.set_run(state.runs[0])
    assert list(iter_views(empty_window))
    if has_change:
        state.set_threshold(0.123)
    empty_window.close()
    assert (path.read_bytes() != original_bytes) == has_change
    assert (0.123 in read_workspace(path).thresholds.values()) == has_change
