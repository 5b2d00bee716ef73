import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.gui.driver import (
    click_widget,
    find_by_accessible_name,
    get_column_texts,
    get_notification_texts,
    get_visible_text,
    open_stream,
    press_shortcut,
    trigger_menu_action,
    wait_until,
    wait_until_idle,
)
from tests.gui.review.helpers import (
    FALSE_ALARM,
    MISS,
    STORIES,
    get_displayed_text,
    get_outcomes,
    get_review_bar,
    get_review_marks,
    press_shortcuts,
    reactivate_window,
    select_story,
    show_review_stream,
)


def pick_event(window, shortcut, query):
    press_shortcut(window, shortcut)
    picker = QApplication.activeModalWidget()
    QTest.keyClicks(picker.search_edit, query)
    event_names = get_column_texts(picker.table, "Event")
    QTest.keyClick(picker.search_edit, Qt.Key.Key_Return)
    reactivate_window(window)
    return event_names


def test_shortcuts_step_through_errors_and_report_queue_end(review_window):
    select_story(review_window, 0)
    press_shortcuts(review_window, "next_error")
    assert get_displayed_text(review_window) == STORIES[FALSE_ALARM][0]
    press_shortcuts(review_window, "next_error", "next_error")
    assert get_displayed_text(review_window) == STORIES[MISS][0]
    assert get_notification_texts(review_window) == ["This is the last story of the queue."]
    press_shortcuts(review_window, "previous_error")
    assert get_displayed_text(review_window) == STORIES[FALSE_ALARM][0]


def test_queue_respects_list_filter(review_window):
    select_story(review_window, 0)
    press_shortcuts(review_window, "list_misses", "next_error")
    assert (get_displayed_text(review_window), get_review_bar(review_window).progress_label.text()) == (
        STORIES[MISS][0],
        "0 of 1 done",
    )


def test_verdict_advances_unless_wrong_label(review_window):
    select_story(review_window, FALSE_ALARM)
    press_shortcuts(review_window, "real_error", "wrong_label")
    assert get_review_marks(review_window) == {FALSE_ALARM: "real error", MISS: "wrong label"}
    assert (get_displayed_text(review_window), get_review_bar(review_window).progress_label.text()) == (
        STORIES[MISS][0],
        "2 of 2 done",
    )
    assert find_by_accessible_name(review_window, "Wrong label").isChecked()
    press_shortcuts(review_window, "clear_verdict")
    assert get_review_marks(review_window) == {FALSE_ALARM: "real error"}
    assert not find_by_accessible_name(review_window, "Wrong label").isChecked()


def test_verdict_button_toggles_verdict(review_window):
    select_story(review_window, FALSE_ALARM)
    click_widget(find_by_accessible_name(review_window, "Unsure"))
    wait_until_idle(review_window)
    assert (get_review_marks(review_window), find_by_accessible_name(review_window, "Unsure").isChecked()) == (
        {FALSE_ALARM: "unsure"},
        False,
    )
    select_story(review_window, FALSE_ALARM)
    click_widget(find_by_accessible_name(review_window, "Unsure"))
    wait_until_idle(review_window)
    assert (get_review_marks(review_window), find_by_accessible_name(review_window, "Unsure").isChecked()) == (
        {},
        False,
    )


def test_note_accepts_shortcut_keys_and_is_one_undo_step(review_window):
    select_story(review_window, MISS)
    press_shortcuts(review_window, "note")
    QTest.keyClicks(review_window.focusWidget(), "<b>12 ")
    wait_until(lambda: get_review_marks(review_window))
    QTest.keyClicks(review_window.focusWidget(), "jns")
    QTest.keyClick(review_window.focusWidget(), Qt.Key.Key_Return)
    press_shortcuts(review_window, "previous_error")
    assert (get_review_marks(review_window), get_review_bar(review_window).note_editor.text()) == ({MISS: "note"}, "")
    press_shortcuts(review_window, "next_error")
    assert get_review_bar(review_window).note_editor.text() == "<b>12 jns"
    press_shortcuts(review_window, "undo")
    assert (get_review_marks(review_window), get_review_bar(review_window).note_editor.text()) == ({}, "")


def test_pending_note_is_stored_on_selection_change(review_window):
    select_story(review_window, MISS)
    press_shortcuts(review_window, "note")
    QTest.keyClicks(review_window.focusWidget(), "check")
    select_story(review_window, 0)
    assert (get_review_marks(review_window), get_review_bar(review_window).note_editor.text()) == ({MISS: "note"}, "")


def test_merge_changes_targets_and_shows_both_costs(review_window):
    select_story(review_window, MISS)
    assert "Original" not in get_visible_text(get_review_bar(review_window))
    assert pick_event(review_window, "merge_events", "")[0] == "fire"  # The nearest story's event is offered first.
    assert get_outcomes(review_window)[MISS] == "Correct reject"
    # Original: P(miss) = 1/4, and P(FA) = 0.5 in 1 of 4 events. Corrected: only that P(FA), in 1 of 3 events.
    original, corrected = 1 / 4 + 4.9 * 0.5 / 4, 4.9 * 0.5 / 3
    assert (
        get_review_bar(review_window).cost_label.text()
        == f"Original labels  {original:.3f}\nCorrected labels  {corrected:.3f}"
    )
    assert review_window.state.original_stream.events[MISS] == ("arson",)


@pytest.mark.parametrize(
    ("story_index", "shortcut", "outcome"),
    [(FALSE_ALARM, "new_event", "Hit"), (FALSE_ALARM, "unjudge", "Alarm"), (MISS, "same_event", "Correct reject")],
)
def test_relabel_updates_outcome_and_supports_undo_and_redo(review_window, story_index, shortcut, outcome):
    before = get_outcomes(review_window)
    select_story(review_window, story_index)
    press_shortcuts(review_window, shortcut)
    after = get_outcomes(review_window)
    assert after[story_index] == outcome
    select_story(review_window, 0)
    press_shortcuts(review_window, "undo")
    assert (get_outcomes(review_window), get_displayed_text(review_window), get_review_marks(review_window)) == (
        before,
        STORIES[story_index][0],
        {},
    )
    press_shortcuts(review_window, "redo")
    assert get_outcomes(review_window) == after
    trigger_menu_action(review_window, "Restore its original label")
    assert get_outcomes(review_window) == before


def test_move_finds_event_by_headline_or_creates_event(review_window):
    select_story(review_window, FALSE_ALARM)
    assert pick_event(review_window, "move_to_event", "NORHAVEN") == ["whale", "NORHAVEN"]
    assert (get_outcomes(review_window)[FALSE_ALARM], get_outcomes(review_window)[7]) == ("Hit", "False alarm")
    assert pick_event(review_window, "move_to_event", "Salvage work") == ["Salvage work"]
    assert "Event: Salvage work" in get_visible_text(review_window.inspect_page.story_pair.selected_pane)


def test_labelling_sample_queue_reveals_miss(make_window):
    window = show_review_stream(make_window("review", "inspect"), labelled=False)
    assert get_review_bar(window).queue_combo_box.currentText() == "Sample"
    select_story(window, 0)
    first_stories = {STORIES[story_index][0] for story_index in (0, 2, MISS, FALSE_ALARM, 7)}
    for _ in STORIES:
        press_shortcuts(window, "new_event" if get_displayed_text(window) in first_stories else "same_event")
    assert get_review_bar(window).progress_label.text() == "9 of 9 done"
    assert get_outcomes(window).count("Miss") == 1
    # Topic weighting excludes the event at FALSE_ALARM, which has no later story, so 4 of the 5 targets count.
    assert "Missed, by event 25.0% 1 of 4" in find_by_accessible_name(window, "Readout").accessibleDescription()


def test_stream_replacement_clears_undo_history(review_window, sample):
    select_story(review_window, MISS)
    press_shortcuts(review_window, "unsure")
    open_stream(review_window, sample)
    press_shortcuts(review_window, "undo")
    assert get_review_marks(review_window) == {}
    assert get_review_bar(review_window).progress_label.text().startswith("0 of ")
