from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from nedviewer.evaluation.assessment import RunEvaluation
from tests.gui.driver import (
    click_cell,
    click_widget,
    find_by_accessible_name,
    get_column_texts,
    press_shortcut,
    wait_until,
    wait_until_idle,
)


def test_replay_shows_only_stories_up_to_position(window, sample):
    page, state, threshold = window.inspect_page, window.state, window.state.threshold
    click_cell(page.story_list.table, 99)
    press_shortcut(window, "replay")
    press_shortcut(window, "step_forward")
    press_shortcut(window, "step_forward")
    click_widget(find_by_accessible_name(page.replay_bar, "One story back"))
    wait_until_idle(window)
    assert page.replay_bar.position_label.text().startswith("101 of 302")
    assert len(get_column_texts(page.story_list.table, "Headline")) == 101
    assert sample.stories.get_title(100) in page.story_pair.selected_pane.text.toPlainText()
    expected = RunEvaluation(sample.take_stories(page.story_list.table.items), state.run.scores[:101])
    assert state.evaluation.compute_metrics(state.threshold) == expected.compute_metrics(threshold)
    click_widget(find_by_accessible_name(page.replay_bar, "Leave the replay"))
    assert len(get_column_texts(page.story_list.table, "Headline")) == 302
    assert not page.replay_bar.isVisible()


def test_replay_plays_to_end_at_selected_speed_and_scrubs(window):
    bar = window.inspect_page.replay_bar
    press_shortcut(window, "replay")
    QTest.keyClick(bar.speed_combo, Qt.Key.Key_End)
    press_shortcut(window, "play")
    wait_until(lambda: bar.position_label.text().startswith("302 of") and bar.play_button.accessibleName() == "Play")
    QTest.keyClick(bar.scrubber, Qt.Key.Key_Home)
    wait_until_idle(window)
    assert len(get_column_texts(window.inspect_page.story_list.table, "Headline")) == 1


def test_selecting_story_pauses_replay(window):
    press_shortcut(window, "play")
    assert window.inspect_page.replay_bar.play_button.accessibleName() == "Pause"
    click_cell(window.inspect_page.story_list.table, 0)
    wait_until(lambda: window.inspect_page.replay_bar.play_button.accessibleName() == "Play")
    assert window.state.selection.story_index == 0
