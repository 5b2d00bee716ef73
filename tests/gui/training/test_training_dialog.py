import shutil

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from nedviewer.gui.training.dialog import TrainingDialog
from nedviewer.learning.model_file import load_model
from nedviewer.stream.labels import Labels
from nedviewer.support.files import SAMPLE
from tests.gui.driver import (
    click_widget,
    find_by_accessible_name,
    get_notification_texts,
    get_visible_text,
    open_stream,
    trigger_menu_action,
    wait_until_idle,
)


@pytest.fixture
def window(make_window):
    return make_window("importing", "review", "training")


def open_dialog(window):
    trigger_menu_action(window, "Learn from my labels…")
    wait_until_idle(window)
    return window.findChild(TrainingDialog)


def run_training(window, share="First half"):
    dialog = open_dialog(window)
    click_widget(find_by_accessible_name(dialog, share))
    click_widget(find_by_accessible_name(dialog, "Learn"))
    wait_until_idle(window)
    return dialog


def test_trained_run_cost_matches_dialog(window, sample):
    dialog = open_dialog(open_stream(window, sample))
    QTest.keyClick(dialog, Qt.Key.Key_Return)
    wait_until_idle(window)
    lines = get_visible_text(dialog).splitlines()
    assert {"Names and numbers", "Recency", "Built in", "Learned"} <= set(lines)
    assert len(window.state.runs) == 1
    QTest.keyClick(dialog, Qt.Key.Key_Return)
    wait_until_idle(window)
    assert window.state.run.name.startswith("fused · model learned-")
    displayed_cost = lines[lines.index("Minimum cost on the rest") + 2]
    assert displayed_cost == f"{window.state.evaluation.curve.minimum.cost:.3f}"
    assert get_notification_texts(window)[-1].endswith("The cost leaves them out.")


def test_training_on_all_stories_omits_cost_and_share_change_resets(window, sample):
    dialog = run_training(open_stream(window, sample), "All")
    assert "no cost to compare" in get_visible_text(dialog)
    assert "Minimum cost" not in get_visible_text(dialog)
    click_widget(find_by_accessible_name(dialog, "First quarter"))
    assert "Built in" not in get_visible_text(dialog)
    assert find_by_accessible_name(dialog, "Learn").isEnabled()


def test_save_model_rejects_source_as_output(window, tmp_path, monkeypatch):
    window.files.open_paths([source := shutil.copy(SAMPLE, tmp_path / "news.jsonl")])
    wait_until_idle(window)
    dialog = run_training(window)
    for path in (source, tmp_path / "mine.nedmodel"):
        monkeypatch.setattr(window.files, "choose_output_path", lambda *_, path=path: path)
        click_widget(find_by_accessible_name(dialog, "Save model…"))
        assert ("would be overwritten" in get_visible_text(dialog)) == (path == source)
    assert source.read_bytes() == SAMPLE.read_bytes()
    assert load_model(tmp_path / "mine.nedmodel").kind == "fused"


def test_unlabelled_stream_shows_error(window, sample):
    dialog = run_training(open_stream(window, sample.with_events(Labels.create_empty(len(sample)))))
    assert "learning needs 5 or more events" in get_visible_text(dialog)
    assert find_by_accessible_name(dialog, "Learn").isEnabled()


def test_closing_during_training_adds_no_run(window, sample):
    dialog = open_dialog(open_stream(window, sample))
    click_widget(find_by_accessible_name(dialog, "Learn"))
    QTest.keyClick(dialog, Qt.Key.Key_Escape)
    wait_until_idle(window)
    assert len(window.state.runs) == 1
    assert not any(child.isVisible() for child in window.findChildren(TrainingDialog))
