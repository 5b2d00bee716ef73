import re

import numpy as np
import pytest

from nedviewer.evaluation.sample_estimate import estimate_from_sample
from nedviewer.export.report.context import ReportContext
from nedviewer.gui.review.sample_status import SampleStatus
from nedviewer.workspace.reader import read_workspace
from nedviewer.workspace.writer import write_workspace
from tests.gui.driver import click_widget, find_by_accessible_name, open_stream
from tests.gui.review.helpers import press_shortcuts
from tests.support import make_stream

EVENTS = np.random.default_rng(0).integers(120, size=300)


def label_sample(window, label_count):
    for _ in range(label_count):
        story_index = window.state.selection.story_index
        press_shortcuts(window, "same_event" if EVENTS[story_index] in EVENTS[:story_index] else "new_event")


def test_sample_queue_estimates_cost_and_proposes_weighted_threshold(make_window, tmp_path):
    window = make_window("review", "inspect")
    open_stream(window, make_stream([f"a{event}x b{event}x c{event}x d{index}x" for index, event in enumerate(EVENTS)]))
    window.inspect_page.story_list.table.setFocus()
    status = window.findChild(SampleStatus)
    press_shortcuts(window, "label_queue", "label_queue", "label_queue")
    label_sample(window, 10)
    assert not status.isVisible()

    label_sample(window, 2)
    assert status.isVisible()
    assert status.advice_label.text() == "Label more"
    assert re.fullmatch(r"Minimum cost 0.000 \(0.000 to [1-4]\.\d+\) from 12 labels", status.estimate_label.text())
    assert np.nansum(window.state.stream.events.sample_weights) == pytest.approx(len(EVENTS))
    press_shortcuts(window, "undo")
    assert status.estimate_label.text().endswith("from 11 labels")

    label_sample(window, 50)
    assert status.advice_label.text() == "Enough is labelled"
    window.state.set_threshold(-1)
    click_widget(status.threshold_button)
    readout = find_by_accessible_name(window, "Readout")
    press_shortcuts(window, "next_error")
    assert "Cost 0.000 by story; Missed, estimated 0.0%" in readout.accessibleDescription()

    write_workspace(tmp_path / "sample.nedwork", window.state.workspace)
    reopened = ReportContext(read_workspace(tmp_path / "sample.nedwork"))
    assert estimate_from_sample(reopened.evaluation) == estimate_from_sample(window.state.evaluation)
