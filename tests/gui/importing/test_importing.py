import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from nedviewer.runs.settings import Settings
from nedviewer.workspace.reader import read_workspace
from tests.feed_server import serve_feeds
from tests.gui.driver import (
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
from tests.readers.examples import COLUMN_NAMES, RECORDS, ROWS, to_csv, to_json_lines, to_rss, write_file
from tests.support import run_detector

TITLES = [row[2] for row in ROWS]
AMBIGUOUS_CSV = (
    "ref;date;blurb;remark\n"
    "a;01/02/2024;The ferry sinks off the coast;checked by the desk\n"
    "b;02/01/2024;The harbour closes for a week;sent by a reader\n"
)


@pytest.fixture
def window(make_window):
    window = make_window("review", "importing", "monitor")
    window.inspect_page.detector_panel.set_settings(Settings.from_values("nn"))
    return window


@pytest.fixture
def open_file(window, tmp_path):
    def open_file(content, name="news.csv"):
        window.files.open_paths([write_file(tmp_path / name, content)])
        wait_until_idle(window)
        return QApplication.activeModalWidget()

    return open_file


def get_headlines(window):
    return get_column_texts(window.inspect_page.story_list.table, "Headline")


def select_item(window, combo_box, text):
    combo_box.showPopup()
    combo_box.view().setCurrentIndex(combo_box.model().index(combo_box.findText(text), 0))
    QTest.keyClick(combo_box.view(), Qt.Key.Key_Return)
    wait_until_idle(window)


def trigger_with_path(window, monkeypatch, text, path):
    """Trigger the menu action `text`, with file dialogs mocked to return `path`."""
    monkeypatch.setattr(window.files, "choose_file", lambda *_: path)
    monkeypatch.setattr(window.files, "choose_files", lambda *_: [path])
    monkeypatch.setattr(window.files, "choose_output_path", lambda *_: path)
    trigger_menu_action(window, text)
    wait_until_idle(window)


def test_unambiguous_file_opens_directly_and_audit_lists_stories(window, open_file):
    assert open_file(to_csv([COLUMN_NAMES, *ROWS, ["9", "", *ROWS[0][2:]]])) is None
    assert get_notification_texts(window) == [
        "Read 5 stories.\nnews.csv: 1 story with no time, each kept beside its neighbour"
    ]
    click_widget(find_by_accessible_name(window, "See the audit"))
    wait_until_idle(window)
    audit = window.context.show_tab("Audit")
    values = {name: tile.value_label.text() for name, tile in audit.tiles.items()}
    assert (values["Time span"], values["Unjudged"], values["First stories"]) == ("51 days", "1 · 20%", "2")
    click_widget(find_by_accessible_name(audit, "Exact repeats"))
    wait_until_idle(window)
    assert get_headlines(window) == TITLES[:1]


def test_preview_prompts_for_date_order_and_applies_options(window, open_file):
    preview = open_file(AMBIGUOUS_CSV)
    assert "Which date is 01/02/2024?" in get_visible_text(preview)
    assert not find_by_accessible_name(preview, "Open").isEnabled()
    assert get_column_texts(preview.column_table, "Read as") == ["", "Time", "Text", ""]
    click_widget(find_by_accessible_name(preview, "Day first"))
    wait_until_idle(window)
    assert "'blurb', 'remark' could each be the story text" in get_visible_text(preview)
    select_item(window, find_by_accessible_name(preview, "Id column"), "ref")
    select_item(window, find_by_accessible_name(preview, "Text column"), "remark")
    select_item(window, find_by_accessible_name(preview, "Language"), "German")
    assert get_column_texts(preview.story_table, "Id") == ["b", "a"]
    click_widget(find_by_accessible_name(preview, "Open"))
    wait_until_idle(window)
    assert get_headlines(window) == ["sent by a reader", "checked by the desk"]
    assert window.state.run.settings.values["language"] == "german"

    second_preview = open_file(AMBIGUOUS_CSV, "tomorrow.csv")
    assert find_by_accessible_name(second_preview, "Text column").currentText() == "remark"
    assert "Which date" in get_visible_text(second_preview)
    second_preview.reject()


def test_preview_skips_and_lists_bad_lines(window, open_file):
    assert open_file('{"text": "One"}\n{"te\n{"text": "Two"}\n') is None
    click_widget(find_by_accessible_name(window, "Skip bad lines…"))
    preview = QApplication.activeModalWidget()
    assert not find_by_accessible_name(preview, "Open").isEnabled()
    QTest.keyClick(find_by_accessible_name(preview, "Skip bad lines"), Qt.Key.Key_Space)
    wait_until_idle(window)
    assert "skipped 1 bad line: 2" in get_visible_text(preview)
    click_widget(find_by_accessible_name(preview, "Open"))
    wait_until_idle(window)
    assert get_headlines(window) == ["One", "Two"]


def test_plain_text_opens_only_through_preview(window, open_file):
    preview = open_file("The ferry sank off the coast\nThe harbour closed for a week\n", "notes.txt")
    wait_until_idle(window)
    assert "is plain text, not a table" in get_visible_text(preview)
    click_widget(find_by_accessible_name(preview, "Open"))
    wait_until_idle(window)
    assert len(get_headlines(window)) == 2


def test_invalid_input_leaves_window_unchanged(window, open_file):
    open_file(to_csv())
    assert open_file('{"text": "One"}\n{"te\n', "broken") is None
    assert "broken, line 2: is not valid JSON" in get_notification_texts(window)[-1]
    preview = open_file("id,text\n1,One\n1,Two\n")
    assert preview.status_label.text() == (
        "news.csv, line 3: duplicate id '1', first used at line 2; "
        "to number the rows instead, use “Id column: Number the rows”"
    )
    select_item(window, find_by_accessible_name(preview, "Id column"), "Number the rows")
    assert get_column_texts(preview.story_table, "Story") == ["One", "Two"]
    click_widget(find_by_accessible_name(preview, "Cancel"))
    wait_until_idle(window)
    assert get_headlines(window) == TITLES


def test_added_file_extends_saved_workspace(window, open_file, monkeypatch, tmp_path):
    open_file(to_csv([COLUMN_NAMES, *ROWS[:3]]))
    window.context.show_story(1)
    trigger_menu_action(window, "Unsure")
    trigger_with_path(window, monkeypatch, "Save as…", tmp_path / "work.nedwork")
    trigger_with_path(
        window, monkeypatch, "Add stories…", write_file(tmp_path / "next.jsonl", to_json_lines(RECORDS[1:]))
    )
    assert get_headlines(window) == TITLES
    assert get_notification_texts(window)[-1] == "Added 1 story.\nnext.jsonl: skipped 2 stories already there"
    expected = run_detector(window.state.stream).scores.novelty.tolist()
    window.close()
    workspace = read_workspace(tmp_path / "work.nedwork")
    assert workspace.current_run.scores.novelty.tolist() == expected
    assert list(workspace.review.story_reviews) == [1]


def test_imported_labels_evaluate_existing_run(window, open_file, monkeypatch, tmp_path):
    open_file(to_csv([row[:4] for row in [COLUMN_NAMES, *ROWS]]))
    run = window.state.run
    trigger_with_path(
        window, monkeypatch, "Take labels from a file…", write_file(tmp_path / "l.csv", "id,event\n007,a\n008,a\n")
    )
    assert window.state.run is run
    assert "1 event" in get_visible_text(window)
    assert get_notification_texts(window)[-1].startswith("Labelled 2 stories")


def follow_source(window, source):
    press_shortcut(window, "follow")
    dialog = QApplication.activeModalWidget()
    QTest.keyClicks(find_by_accessible_name(dialog, "Sources"), str(source))
    dialog.poll_spin_box.setValue(1)
    click_widget(find_by_accessible_name(dialog, "Follow"))


def wait_until_scored(window, story_count):
    wait_until(lambda: len(window.state.evaluation or ()) == story_count == len(get_headlines(window)))


def test_growing_file_is_followed_until_stream_is_replaced(window, open_file, tmp_path):
    path = write_file(tmp_path / "live.jsonl", to_json_lines(RECORDS[1:]))
    follow_source(window, path)
    wait_until_scored(window, 3)
    with path.open("ab") as file:
        file.write(to_json_lines(RECORDS[:1]).encode())
    wait_until_scored(window, 4)
    assert get_headlines(window) == TITLES[1:] + TITLES[:1]
    assert "Following live.jsonl · 4 stories" in get_visible_text(window)
    assert window.state.run.scores.novelty.tolist() == run_detector(window.state.stream).scores.novelty.tolist()
    open_file(to_csv())
    assert "No longer following live.jsonl." in get_notification_texts(window)


def test_default_threshold_updates_after_short_first_response(window):
    with serve_feeds() as server:
        server.responses["/feed"] = to_rss(1)
        follow_source(window, server.get_url())
        wait_until_scored(window, 1)
        server.responses["/feed"] = to_rss(*range(24, 0, -1))
        wait_until_scored(window, 24)
        click_widget(find_by_accessible_name(window, "Stop following"))
        wait_until_idle(window)
    assert window.state.threshold == window.state.evaluation.sorted_novelty[-2] < 1  # nn has no default: the top 5%.


def test_follow_prompts_for_ambiguous_dates(window, tmp_path):
    follow_source(window, write_file(tmp_path / "live.csv", "date,text\n01/02/2024,One\n"))
    wait_until(QApplication.activeModalWidget)
    preview = QApplication.activeModalWidget()
    click_widget(find_by_accessible_name(preview, "Month first"))
    wait_until_idle(window)
    click_widget(find_by_accessible_name(preview, "Follow"))
    wait_until_scored(window, 1)
    assert "2 Jan 2024" in get_visible_text(window)


def test_feed_recovers_from_outage_and_stops(window):
    with serve_feeds() as server:
        server.responses["/feed"] = to_rss(2, 1)
        follow_source(window, server.get_url())
        wait_until_scored(window, 2)
        server.responses["/feed"] = (503, {}, b"")
        wait_until(lambda: "retrying" in get_visible_text(window))
        server.responses["/feed"] = to_rss(3, 2)
        wait_until_scored(window, 3)
        click_widget(find_by_accessible_name(window, "Stop following"))
        wait_until_idle(window)
    assert get_headlines(window) == ["Story 1", "Story 2", "Story 3"]
    assert "Following" not in get_visible_text(window)
