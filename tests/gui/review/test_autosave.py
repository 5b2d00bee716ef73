import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from PySide6.QtTest import QTest

from nedviewer.runs.run import Run
from nedviewer.workspace.drafts import find_abandoned_drafts
from nedviewer.workspace.events import GRANULARITY
from nedviewer.workspace.reader import read_workspace
from nedviewer.workspace.workspace import Workspace
from nedviewer.workspace.writer import write_workspace
from tests.gui.driver import get_notification_texts, open_stream, press_shortcut, wait_until, wait_until_idle
from tests.gui.review.helpers import (
    FALSE_ALARM,
    MISS,
    click_button,
    get_outcomes,
    get_review_bar,
    get_review_marks,
    get_save_status,
    on_next_dialog,
    press_shortcuts,
    reactivate_window,
    save_as,
    select_story,
)
from tests.support import make_stream
from tests.workspace.examples import add_run, get_only_draft, limit_file_size, read_reviewed_indices


@pytest.fixture
def workspace_path(review_window, tmp_path):
    """The path of the saved workspace of `review_window`, which has one verdict."""
    select_story(review_window, FALSE_ALARM)
    press_shortcuts(review_window, "real_error")
    save_as(review_window, tmp_path / "desk")
    return tmp_path / "desk.nedwork"


def launch_window(make_window, *paths):
    window = make_window("review")
    window.files.open_paths(paths)
    window.context.started.emit()
    wait_until_idle(window)
    return window


def click_notification_action(window, text):
    click_button(window.notifications.visible[-1], text)
    wait_until_idle(window)


def test_verdict_is_saved_synchronously(review_window):
    assert get_save_status(review_window) == ""
    select_story(review_window, MISS)
    press_shortcut(review_window, "unsure")
    assert read_reviewed_indices(get_only_draft()) == [MISS]
    assert get_save_status(review_window) == "Kept as a draft"


def test_change_while_stream_is_replaced_does_not_reach_previous_file(review_window, workspace_path):
    state, expected_ids = review_window.state, review_window.state.stream.ids
    reset_stream = state.filters.reset_stream

    def reset_stream_and_set_part(stream):  # `open_workspace` calls it before any `stream_replaced` handler.
        reset_stream(stream)
        state.set_part(GRANULARITY, 2.0)

    state.filters.reset_stream = reset_stream_and_set_part
    open_stream(review_window, make_stream([f"storm number {number}" for number in range(20)]))
    previous_workspace = read_workspace(workspace_path)
    assert (previous_workspace.stream.ids, previous_workspace.get_part(GRANULARITY)) == (expected_ids, 0)
    assert read_reviewed_indices(workspace_path) == [FALSE_ALARM]
    assert review_window.files.workspace_file.autosave.workspace.get_part(GRANULARITY) == 2


def test_saved_workspace_reopens_without_rescoring(review_window, workspace_path, make_window, monkeypatch):
    assert get_save_status(review_window) == "Saved in desk.nedwork"
    press_shortcuts(review_window, "same_event", "note")
    review_window.state.set_threshold(0.8)
    QTest.keyClicks(review_window.focusWidget(), "typed just before closing")
    before = get_outcomes(review_window)
    review_window.close()
    monkeypatch.setattr(Run, "score_remaining", lambda *_: pytest.fail("it ran again"))
    window = launch_window(make_window, workspace_path)
    assert (get_notification_texts(window), get_outcomes(window), window.state.threshold) == ([], before, 0.8)
    assert get_review_marks(window) == {FALSE_ALARM: "real error", MISS: "labelled, note"}
    select_story(window, MISS)
    assert get_review_bar(window).note_editor.text() == "typed just before closing"
    assert window.files.recent_paths == [workspace_path]


def test_draft_persists_until_discarded(review_window, make_window):
    select_story(review_window, MISS)
    press_shortcuts(review_window, "unsure")
    review_window.close()
    for button_text, draft_count in (("Cancel", 1), ("Discard", 0)):
        window = launch_window(make_window)
        assert get_notification_texts(window)[0].startswith("Unsaved work on test (1 of 9 stories reviewed")
        on_next_dialog(lambda message_box, button_text=button_text: click_button(message_box, button_text))
        click_notification_action(window, "Discard…")
        assert len(find_abandoned_drafts()) == draft_count


def test_draft_is_offered_after_stream_replacement(review_window, sample):
    select_story(review_window, MISS)
    press_shortcuts(review_window, "unsure")
    open_stream(review_window, sample)
    click_notification_action(review_window, "Restore")
    assert (get_review_marks(review_window), get_save_status(review_window)) == ({MISS: "unsure"}, "Kept as a draft")


@pytest.mark.parametrize(("action_text", "seconds"), [("Restore", 0), ("Restore", 0.23), ("Reopen", 0.11)])
def test_launch_recovers_verdicts_of_killed_process(action_text, seconds, make_window, sample, tmp_path):
    command = [sys.executable, "-m", "tests.gui.review.killed_window"]
    if action_text == "Reopen":
        command.append(tmp_path / "sample.nedwork")
        write_workspace(command[-1], add_run(Workspace.from_stream(sample)))
    with subprocess.Popen(command, cwd=Path(__file__).parents[3], stdout=subprocess.PIPE, text=True) as process:
        first_line = process.stdout.readline()
        time.sleep(seconds)
        process.kill()
        reviewed_indices = {int(story_index) for story_index in (first_line + process.stdout.read()).split()}
    window = launch_window(make_window)
    click_notification_action(window, action_text)
    assert reviewed_indices and reviewed_indices <= {
        story_index for story_index, mark in get_review_marks(window).items() if mark == "unsure"
    }
    assert len(get_outcomes(window)) == len(sample) and "Miss" in get_outcomes(window)


def test_second_window_opens_locked_workspace_as_copy(review_window, workspace_path, make_window):
    second_window = launch_window(make_window, workspace_path)
    assert (
        "desk.nedwork: is open in another window. You are working on a copy" in get_notification_texts(second_window)[0]
    )
    select_story(second_window, 0)
    press_shortcuts(second_window, "unsure")
    assert (
        get_save_status(second_window),
        read_reviewed_indices(workspace_path),
        read_reviewed_indices(get_only_draft()),
    ) == (
        "Working on a copy",
        [FALSE_ALARM],
        [0, FALSE_ALARM],
    )


def test_reopening_current_workspace_is_no_op(review_window, workspace_path):
    review_window.files.open_paths([workspace_path])
    wait_until_idle(review_window)
    assert (get_notification_texts(review_window)[-1], get_save_status(review_window)) == (
        "desk.nedwork is already open.",
        "Saved in desk.nedwork",
    )


@pytest.mark.parametrize("cause", ["is corrupt", "was saved by a later nedviewer"])
def test_unreadable_workspace_is_reported_and_state_is_unchanged(review_window, workspace_path, cause):
    other_path = workspace_path.with_name("other.nedwork")
    other_path.write_bytes(workspace_path.read_bytes()[: 20_000 if cause == "is corrupt" else None])
    if cause != "is corrupt":
        with closing(sqlite3.connect(other_path)) as connection:
            connection.execute("PRAGMA user_version = 99")
    before = other_path.read_bytes()
    review_window.files.open_paths([other_path])
    wait_until_idle(review_window)
    assert f"other.nedwork: {cause}" in get_notification_texts(review_window)[-1]
    assert (get_review_marks(review_window), other_path.read_bytes()) == ({FALSE_ALARM: "real error"}, before)


def test_failed_save_is_reported_and_retains_draft(review_window, tmp_path):
    select_story(review_window, MISS)
    press_shortcuts(review_window, "unsure")
    with limit_file_size(1000):
        save_as(review_window, tmp_path / "desk")
    assert "desk.nedwork: cannot be written" in get_notification_texts(review_window)[-1]
    assert (list(tmp_path.iterdir()), read_reviewed_indices(get_only_draft())) == ([], [MISS])


def test_full_disk_is_reported_and_close_requires_confirmation(review_window, workspace_path):
    with limit_file_size(1000):
        press_shortcut(review_window, "unsure")
        wait_until(lambda: get_save_status(review_window) == "Changes are not on disk")
        assert "has no room. Your latest changes are only in this window" in " ".join(
            get_notification_texts(review_window)
        )
        on_next_dialog(lambda message_box: click_button(message_box, "Cancel"))
        assert not review_window.close()
    reactivate_window(review_window)
    assert read_reviewed_indices(workspace_path) == [FALSE_ALARM]
    press_shortcuts(review_window, "save")
    assert get_save_status(review_window) == "Saved in desk.nedwork"
    assert "only in this window" not in " ".join(get_notification_texts(review_window))
    assert sorted(read_workspace(workspace_path).review.story_reviews) == [MISS, FALSE_ALARM]
