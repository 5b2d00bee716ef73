"""Saved sources, the watchlist and alerts in the window."""

import pytest
from click.testing import CliRunner
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from nedviewer.cli.main import main
from nedviewer.gui.model.event_marks import READ_MARKS
from nedviewer.gui.monitor.desktop import DesktopNotifier
from nedviewer.gui.monitor.sources_dialog import SourcesDialog
from nedviewer.support.progress import Progress
from nedviewer.workspace.reader import read_workspace
from tests.feed_server import BACKLOG, FIRE, STRIKE, serve_feeds
from tests.gui.driver import (
    click_cell,
    click_widget,
    find_by_accessible_name,
    get_column_texts,
    get_notification_texts,
    get_visible_text,
    press_shortcut,
    trigger_menu_action,
    wait_until,
    wait_until_idle,
)
from tests.readers.examples import to_rss

TOKEN = "p4th9Tok3n"
FEED_PATH = f"/{TOKEN}/feed"


@pytest.fixture
def server():
    with serve_feeds() as server:
        server.responses[FEED_PATH] = to_rss(*BACKLOG)
        yield server


@pytest.fixture
def workspace_path(server, tmp_path):
    path = tmp_path / "desk.nedwork"
    run_command("update", path, server.get_url(FEED_PATH), "--detector", "nn", "--threshold", 0.5)
    server.requests.clear()
    return path


@pytest.fixture
def notifications(monkeypatch):
    sent = []
    monkeypatch.setattr(DesktopNotifier, "send_notification", lambda _, title, body, on_click: sent.append(body))
    return sent


def run_command(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def open_workspace(make_window, path):
    window = make_window()
    window.files.open_paths([path])
    wait_until(lambda: window.state.evaluation)
    return window


def wait_until_checked(window, story_count):
    """Wait until `story_count` stories are scored, and the only job left is the one that polls."""
    idle_pass_count = 0

    def is_idle():
        nonlocal idle_pass_count
        is_done = len(window.state.evaluation or ()) == story_count and len(window.jobs.active_jobs) <= 1
        idle_pass_count = idle_pass_count + 1 if is_done else 0
        return idle_pass_count == 3

    wait_until(is_idle)


def add_feed(window, url):
    press_shortcut(window, "follow")
    dialog = QApplication.activeModalWidget()
    QTest.keyClicks(find_by_accessible_name(dialog, "Sources"), url)
    dialog.poll_spin_box.setValue(1)
    click_widget(find_by_accessible_name(dialog, "Follow"))


def test_sources_resume_after_asking_once(server, workspace_path, make_window):
    window = open_workspace(make_window, workspace_path)
    wait_until_idle(window)
    assert server.requests == []
    click_widget(find_by_accessible_name(window, "Follow"))
    wait_until(lambda: server.requests)
    window.close()
    server.responses[FEED_PATH] = to_rss(FIRE, *BACKLOG)
    window = open_workspace(make_window, workspace_path)
    wait_until_checked(window, 5)
    assert not any("Follow this" in text for text in get_notification_texts(window))


def test_source_list_shows_states_without_tokens(server, workspace_path, make_window):
    window = open_workspace(make_window, workspace_path)
    click_widget(find_by_accessible_name(window, "Follow"))
    server.responses["/gone"] = (410, {}, b"")
    add_feed(window, server.get_url("/gone"))
    trigger_menu_action(window, "Sources…")
    dialog = window.findChild(SourcesDialog)
    wait_until(lambda: get_column_texts(dialog.table, "State") == ["OK", "Gone"])
    assert "Bakery recalls" in get_column_texts(dialog.table, "Last story")[0]
    assert "410 Gone" in get_column_texts(dialog.table, "Last error")[1]
    cells = [get_column_texts(dialog.table, column.title) for column in dialog.table.columns]
    assert TOKEN not in str([cells, window.windowTitle(), get_visible_text(window)])
    click_cell(dialog.table, 1)
    click_widget(find_by_accessible_name(dialog, "Remove"))
    wait_until(lambda: get_column_texts(dialog.table, "State") == ["OK"])
    dialog.close()
    window.close()
    assert len(run_command("sources", workspace_path).splitlines()) == 2


def test_notifications_are_one_for_each_event(server, workspace_path, make_window, notifications):
    window = open_workspace(make_window, workspace_path)
    trigger_menu_action(window, "Watchlist…")
    dialog = QApplication.activeModalWidget()
    QTest.keyClicks(find_by_accessible_name(dialog, "Watched terms"), "ferry")
    click_widget(find_by_accessible_name(dialog, "Save"))
    window.activateWindow()
    wait_until(window.isActiveWindow)
    server.responses["/other"] = to_rss(FIRE)
    add_feed(window, server.get_url("/other"))
    wait_until_checked(window, 5)
    assert notifications == []
    for story_count in (2, 3, 4):
        server.responses["/other"] = to_rss(*STRIKE[:story_count], FIRE)
        wait_until_checked(window, 5 + story_count)
    assert notifications == ["New event, 2 stories", "Watched event, 3 stories (1 new)"]


def test_visit_summary_unread_marks_and_watched_list(server, workspace_path, make_window):
    open_workspace(make_window, workspace_path).close()
    server.responses[FEED_PATH] = to_rss(*STRIKE, FIRE, *BACKLOG)
    run_command("update", workspace_path)
    run_command("watch", workspace_path, "--term", "comet")
    window = open_workspace(make_window, workspace_path)
    wait_until_idle(window)
    assert "Since your last visit: 5 stories, 2 new events." in get_notification_texts(window)
    click_widget(find_by_accessible_name(window, "Show"))
    wait_until_idle(window)
    table = find_by_accessible_name(window, "Detected events")
    assert get_column_texts(table, "Stories") == ["4", "1"]
    click_cell(table, 1)
    wait_until_idle(window)
    assert find_by_accessible_name(window, "Unread").text() == "Unread 1"
    click_widget(find_by_accessible_name(window, "Watch"))
    click_widget(find_by_accessible_name(window, "Watched"))
    wait_until_idle(window)
    assert get_column_texts(table, "Event") == ["Warehouse fire in Selmar", "Comet visible this weekend"]
    window.close()
    assert "event,g5," in run_command("watch", workspace_path)
    window = open_workspace(make_window, workspace_path)
    wait_until_idle(window)
    assert find_by_accessible_name(window, "Unread").text() == "Unread 1"


def test_scheduled_update_and_window_share_a_feed(server, workspace_path, make_window, notifications):
    window = open_workspace(make_window, workspace_path)
    click_widget(find_by_accessible_name(window, "Follow"))
    wait_until(lambda: server.requests)
    server.responses[FEED_PATH] = to_rss(FIRE, *BACKLOG)
    run_command("update", workspace_path)
    wait_until_checked(window, 5)
    server.responses[FEED_PATH] = to_rss(STRIKE[0], FIRE, *BACKLOG)
    add_feed(window, server.get_url(FEED_PATH))
    wait_until_checked(window, 6)
    assert window.state.stream.ids.to_pylist() == ["g1", "g2", "g3", "g4", "g5", "g10"]
    assert notifications == ["New event, 1 story"] * 2


def test_opening_another_stream_leaves_the_previous_file_unchanged(workspace_path, make_window, sample):
    window = open_workspace(make_window, workspace_path)
    window.context.show_stream(sample)
    wait_until_idle(window)
    window.close()
    workspace = read_workspace(workspace_path, Progress())
    assert workspace.stream.ids.to_pylist() == ["g1", "g2", "g3", "g4"]
    assert workspace.get_part(READ_MARKS).story_count == 4
