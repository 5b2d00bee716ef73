import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

import nedviewer
from nedviewer.runs.settings import read_history_path
from nedviewer.workspace.reader import read_workspace
from tests.gui.driver import get_notification_texts, get_visible_text, trigger_menu_action, wait_until, wait_until_idle
from tests.gui.review.helpers import (
    FALSE_ALARM,
    MISS,
    click_button,
    on_next_dialog,
    press_shortcuts,
    reactivate_window,
    save_as,
    select_story,
    show_review_stream,
)

NEW_STORIES = pd.DataFrame({"id": ["n1", "n2"], "text": ["Volcano erupts on the island", "Island volcano erupts"]})


def choose_path(window, path, open_dialog):
    def type_file_name(dialog):
        field = dialog.findChild(QLineEdit, "fileNameEdit")
        field.setText(str(path))
        QTest.keyClick(field, Qt.Key.Key_Return)

    on_next_dialog(type_file_name)
    open_dialog()
    wait_until(path.exists)
    reactivate_window(window)
    wait_until_idle(window)


def test_window_shows_stories_of_update_and_retains_review(review_window, tmp_path):
    path, story_count = tmp_path / "desk.nedwork", len(review_window.state.stream)
    save_as(review_window, path)
    select_story(review_window, FALSE_ALARM)
    press_shortcuts(review_window, "real_error")
    rows = nedviewer.update(path, NEW_STORIES)
    select_story(review_window, MISS)
    press_shortcuts(review_window, "real_error")
    wait_until(lambda: "An update added 2 stories." in get_notification_texts(review_window))
    wait_until_idle(review_window)
    assert review_window.state.evaluation.novelty[story_count:].tolist() == rows.novelty.tolist()
    assert "Saved in desk.nedwork" in get_visible_text(review_window)
    review_window.close()
    stored = read_workspace(path)
    assert stored.stream.ids[story_count:].to_pylist() == ["n1", "n2"]
    assert set(stored.review.story_reviews) == {FALSE_ALARM, MISS}


@pytest.mark.parametrize("is_saved", [True, False])
def test_exported_settings_name_workspace_once_saved(make_window, tmp_path, is_saved):
    window = show_review_stream(make_window("review", "export"))
    path, settings_path = tmp_path / "desk.nedwork", tmp_path / "tuned.json"
    if is_saved:
        save_as(window, path)
    choose_path(window, settings_path, lambda: trigger_menu_action(window, "Export the settings…"))
    if not is_saved:
        assert read_history_path(settings_path) is None
        choose_path(window, path, lambda: click_button(window, "Save them as its history…"))
        wait_until(lambda: "tuned.json now has desk.nedwork as its history." in get_notification_texts(window))
    assert read_history_path(settings_path) == path
    wait_until(lambda: read_workspace(path).thresholds)
    assert nedviewer.detect(NEW_STORIES, settings=settings_path).equals(nedviewer.update(path, NEW_STORIES))
