import csv
import io
import shutil

import pytest
from click.testing import CliRunner
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit, QMenu

from nedviewer.cli.main import main
from nedviewer.gui.model.listing import SortKey, StoryFilter
from nedviewer.readers.read import read_stream
from nedviewer.review.review import Review, StoryReview
from nedviewer.support.files import SAMPLE
from tests.gui.driver import (
    get_column_texts,
    get_notification_texts,
    open_stream,
    press_shortcut,
    trigger_menu_action,
    wait_until_idle,
)
from tests.gui.plotting.pointer_events import get_displayed_metrics, scroll_wheel, show_tab
from tests.support import FIXTURE_DIRECTORY


@pytest.fixture
def window(make_window, sample):
    return open_stream(make_window("inspect", "event_timeline", "export"), sample)


def save_as(window, path, open_dialog):
    """Type `path` into the file dialog that `open_dialog` opens."""

    def type_file_name():
        field = QApplication.activeModalWidget().findChild(QLineEdit, "fileNameEdit")
        field.setText(str(path))
        QTest.keyClick(field, Qt.Key.Key_Return)

    QTimer.singleShot(0, type_file_name)
    open_dialog()
    wait_until_idle(window)


def parse_csv(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_list_export_preserves_filter_and_order(window, tmp_path):
    window.state.listing.set_filter(StoryFilter.FALSE_ALARMS)
    window.state.listing.set_sort(SortKey.NOVELTY, descending=True)
    save_as(window, tmp_path / "list", lambda: press_shortcut(window, "export_list"))
    exported = parse_csv((tmp_path / "list.csv").read_text("utf-8-sig"))
    assert [row["title"] for row in exported] == get_column_texts(window.inspect_page.story_list.table, "Headline")
    assert {row["outcome"] for row in exported} == {"false alarm"}
    assert get_notification_texts(window) == [f"Wrote {len(exported)} stories to {tmp_path / 'list.csv'}"]


def test_corrected_stream_round_trips(window, tmp_path, sample):
    window.state.set_review(Review({7: StoryReview(events=("moved",))}))
    save_as(window, tmp_path / "out.jsonl", lambda: trigger_menu_action(window, "Export the corrected stream…"))
    stream = read_stream(tmp_path / "out.jsonl")
    assert stream.ids.equals(sample.ids) and stream.events[7] == ("moved",)


def test_exported_settings_reproduce_alarms_in_cli(make_window, sample, tmp_path):
    window = open_stream(make_window("inspect", "export"), sample, "kr", vlen=30)
    window.state.step_threshold(-1)
    save_as(window, tmp_path / "tuned.json", lambda: trigger_menu_action(window, "Export the settings…"))
    result = CliRunner().invoke(main, ["detect", str(SAMPLE), "--settings", str(tmp_path / "tuned.json")])
    alarms = [row["alarm"] in ("1", "true") for row in parse_csv(result.stdout)]
    assert alarms == (window.state.evaluation.novelty >= window.state.threshold).tolist()


@pytest.mark.parametrize(
    ("tab_title", "title", "suffix", "magic_bytes"),
    [
        ("DET", "DET curve…", "svg", b"<?xml"),
        ("Cost", "Cost against threshold…", "pdf", b"%PDF"),
        ("Scores", "Score histogram…", "png", b"\x89PNG"),
        ("Labelled events", "Labelled events…", "svg", b"<?xml"),
    ],
)
def test_file_menu_exports_visible_plots(window, tmp_path, tab_title, title, suffix, magic_bytes):
    show_tab(window, tab_title)
    (menu,) = [child for child in window.findChildren(QMenu) if child.title() == "Export a plot"]
    menu.aboutToShow.emit()
    actions = {action.text(): action for action in menu.actions()}
    assert len(actions) == 2
    save_as(window, tmp_path / f"plot.{suffix}", actions[title].trigger)
    assert (tmp_path / f"plot.{suffix}").read_bytes().startswith(magic_bytes)


def test_context_menu_exports_zoomed_plot(window, tmp_path):
    viewport = show_tab(window, "Novelty").canvas.viewport()
    scroll_wheel(viewport, QPoint(viewport.width() - 30, 50), 6)
    QTest.mouseClick(window.windowHandle(), Qt.MouseButton.RightButton, pos=viewport.mapTo(window, QPoint(200, 50)))
    menu = QApplication.activePopupWidget()
    export, copy = menu.actions()
    menu.hide()
    copy.trigger()
    assert QImage(QApplication.clipboard().image()).width() >= viewport.width()
    QApplication.clipboard().clear()
    save_as(window, tmp_path / "zoomed.svg", export.trigger)
    svg = (tmp_path / "zoomed.svg").read_text()
    assert ">21 Mar<" in svg and ">8 Mar<" not in svg


def test_report_contains_current_threshold_and_notes(window, tmp_path):
    window.state.set_threshold(0.85)
    window.state.set_review(Review({3: StoryReview(note="Ask the night desk")}))
    save_as(window, tmp_path / "report.html", lambda: press_shortcut(window, "report"))
    html = (tmp_path / "report.html").read_text()
    assert "--threshold 0.85" in html and "Ask the night desk" in html
    assert f">{get_displayed_metrics(window)['Cost'][0]}<" in html


def test_export_rejects_source_as_output(make_window, tmp_path, monkeypatch):
    source = shutil.copy(SAMPLE, tmp_path / "news.jsonl")
    window = make_window()
    window.files.open_paths([source])
    wait_until_idle(window)
    monkeypatch.setattr(window.files, "choose_output_path", lambda *_: source)
    trigger_menu_action(window, "Export the corrected stream…")
    wait_until_idle(window)
    assert source.read_bytes() == SAMPLE.read_bytes()
    assert "is also an input" in get_notification_texts(window)[-1]


def test_export_rejects_workspace_as_output(window, tmp_path, monkeypatch):
    workspace_path = FIXTURE_DIRECTORY / "detectors.nedwork"
    output_path = workspace_path.copy(tmp_path / "list.csv")
    monkeypatch.setattr(window.files, "choose_output_path", lambda *_: output_path)
    trigger_menu_action(window, "Export the list…")
    wait_until_idle(window)
    assert "is a workspace" in get_notification_texts(window)[-1]
    assert output_path.read_bytes() == workspace_path.read_bytes()


def test_export_rejects_unsupported_suffix(window, tmp_path):
    save_as(window, tmp_path / "list.xlsx", lambda: trigger_menu_action(window, "Export the list…"))
    assert "must end in .csv or .jsonl" in get_notification_texts(window)[-1] and not list(tmp_path.iterdir())
