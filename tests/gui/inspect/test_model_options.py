"""A model in the detector form."""

import pytest

import nedviewer
from nedviewer.runs.settings import Settings
from tests.gui.driver import (
    find_by_accessible_name,
    get_column_texts,
    get_notification_texts,
    replace_text,
    wait_until_idle,
)
from tests.support import FIXTURE_DIRECTORY


def test_selected_model_fills_form_and_rejects_other_values(window, tmp_path):
    nedviewer.train(nedviewer.SAMPLE, tmp_path / "desk", window="7d", vlen=20)
    panel = window.inspect_page.detector_panel
    panel.set_settings(Settings.from_values("fused"))
    replace_text(find_by_accessible_name(panel, "Model"), str(tmp_path / "desk"))
    wait_until_idle(window)
    assert (find_by_accessible_name(panel, "History").text(), find_by_accessible_name(panel, "Terms kept").text()) == (
        "7d",
        "20",
    )
    replace_text(find_by_accessible_name(panel, "Terms kept"), "5\r")
    wait_until_idle(window)
    assert "was trained with" in get_notification_texts(window)[-1]
    assert get_column_texts(window.inspect_page.runs_panel.table, "Run") == ["nn"]


@pytest.mark.parametrize(("kind", "expected"), [("fused", "fused"), ("weighting", "nn"), ("topics", "fused")])
def test_opening_stream_clears_model(window, sample, kind, expected):
    window.runner.start_run(Settings.from_values(None, {"model": FIXTURE_DIRECTORY / f"{kind}.nedmodel"}))
    wait_until_idle(window)
    assert find_by_accessible_name(window.inspect_page.detector_panel, "Model").text()
    window.context.show_stream(sample)
    wait_until_idle(window)
    assert get_column_texts(window.inspect_page.runs_panel.table, "Run") == [expected]
    window.inspect_page.detector_panel.form.advanced_section.set_expanded(True)
    assert find_by_accessible_name(window.inspect_page.detector_panel, "Model").text() == ""
