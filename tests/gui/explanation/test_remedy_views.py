import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu

from nedviewer.experiments.remedies import list_search_remedies
from nedviewer.gui.services.ignore_dialog import IgnoreListDialog
from nedviewer.workspace.remedy_log import REMEDY_LOG
from tests.experiments.test_remedies import FOOTER, make_footer_stream
from tests.gui.driver import (
    click_cell,
    click_widget,
    find_by_accessible_name,
    get_column_texts,
    open_stream,
    trigger_menu_action,
    wait_until,
    wait_until_idle,
)
from tests.gui.review.helpers import select_story

FIRST_STORY_WITH_FOOTER = 30


@pytest.fixture
def footer_window(make_window):
    return open_stream(make_window("explanation"), make_footer_stream(), "nn")


def choose_ignore(window, view, cursor):
    """Right-click `view` inside the selection of `cursor`, and choose the first action."""
    cursor.setPosition(cursor.selectionStart() + 1)
    position = view.cursorRect(cursor).center() + QPoint(1, 0)
    QApplication.sendEvent(view.viewport(), QContextMenuEvent(QContextMenuEvent.Reason.Mouse, position, position))
    (menu,) = [menu for menu in window.findChildren(QMenu) if menu.isVisible()]
    assert menu.actions()[0].text().startswith("Ignore “")
    QTest.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(menu.actions()[0]).center())
    return wait_for_attempt(window)


def wait_for_attempt(window):
    wait_until_idle(window)
    panel = window.context.show_tab("Remedies").attempt_panel
    wait_until(panel.keep_button.isVisible, 60)
    wait_until_idle(window)
    return panel


def test_ignoring_a_selection_shows_before_and_after_and_undo_restores_the_run(footer_window):
    window, baseline = footer_window, footer_window.state.run
    select_story(window, FIRST_STORY_WITH_FOOTER)
    view = find_by_accessible_name(window, "The selected story")
    view.setTextCursor(view.document().find(FOOTER[2:]))
    panel = choose_ignore(window, view, view.textCursor())
    assert window.state.run.settings.ignore_list.entries == (FOOTER,)
    assert "better, beyond chance" in panel.title_label.text()
    assert "to 0.000" in panel.summary_label.text()
    assert [selection.cursor.selectedText() for selection in view.extraSelections()] == [FOOTER]
    click_cell(panel.table, 1)
    assert window.state.selection.story_index == panel.table.items[1]
    click_widget(panel.undo_button)
    wait_until_idle(window)
    assert (window.state.runs, window.state.run, view.extraSelections()) == ((baseline,), baseline, [])
    assert [record.status for record in window.state.workspace.get_part(REMEDY_LOG)] == ["undone"]


def test_ignoring_a_term_of_why_takes_all_its_forms(footer_window):
    view = footer_window.context.show_tab("Why").detail_view
    select_story(footer_window, FIRST_STORY_WITH_FOOTER)
    choose_ignore(footer_window, view, view.document().find("newsletter", view.document().find("Similarity")))
    assert footer_window.state.run.settings.ignore_list.entries == ("newsletters", "newsletter")


def test_cause_offers_remedy_and_ignore_list_is_editable(footer_window):
    window, view = footer_window, footer_window.context.show_tab("Causes")
    wait_until_idle(window)
    row = get_column_texts(view.table, "").index("Boilerplate")
    assert get_column_texts(view.table, "Remedy")[row].startswith("Ignore “Subscribe")
    click_cell(view.table, row)
    click_widget(view.try_button)
    click_widget(wait_for_attempt(window).keep_button)
    assert window.inspect_page.detector_panel.read_settings().ignore_list.entries == (FOOTER,)
    assert [record.status for record in window.state.workspace.get_part(REMEDY_LOG)] == ["kept"]
    trigger_menu_action(window, "Ignore list…")
    dialog = window.findChild(IgnoreListDialog)
    dialog.text_edit.clear()
    click_widget(find_by_accessible_name(dialog, "Try"))
    assert "worse" in wait_for_attempt(window).title_label.text()


def test_suggested_passage_is_compared_by_alarms_without_labels(make_window):
    window = open_stream(make_window("explanation"), make_footer_stream(is_labelled=False), "nn")
    suggestions = window.context.show_tab("Remedies").suggestions
    wait_until_idle(window)
    assert get_column_texts(suggestions.passage_table, "Repeated in unrelated stories") == [FOOTER]
    click_cell(suggestions.passage_table, 0)
    click_widget(suggestions.try_button)
    assert "alarm" in wait_for_attempt(window).summary_label.text()


def test_search_ranks_remedies_and_records_them(footer_window, monkeypatch):
    def list_without_downloads(causes):
        return [remedy for remedy in list_search_remedies(causes) if remedy.settings.detector != "semantic"]

    monkeypatch.setattr("nedviewer.gui.explanation.remedy_session.list_search_remedies", list_without_downloads)
    window = footer_window
    trigger_menu_action(window, "Find better settings")
    wait_until_idle(window)
    suggestions = window.context.show_tab("Remedies").suggestions
    table = suggestions.ranking_table
    results = dict(zip(get_column_texts(table, "Remedy"), get_column_texts(table, "Result"), strict=True))
    assert [result for name, result in results.items() if name.startswith("Ignore")] == ["Better"]
    assert len(window.state.workspace.get_part(REMEDY_LOG)) == len(results)
    click_widget(suggestions.try_button)
    assert "better" in wait_for_attempt(window).title_label.text()
