import threading
from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QCheckBox, QFileDialog, QLineEdit

from nedviewer.experiments.classification.experiment import Experiment
from nedviewer.experiments.classification.options import ClassificationMethod, ExperimentOptions
from nedviewer.figures.marks import Line, Points, Text
from nedviewer.gui.classification.page import ClassificationPage
from nedviewer.stream.labels import Labels
from nedviewer.support.progress import Progress
from tests.gui.compare.helpers import click_point, open_tab, replace_text
from tests.gui.driver import (
    click_cell,
    click_widget,
    find_by_accessible_name,
    get_column_texts,
    get_notification_texts,
    get_visible_text,
    open_stream,
    press_shortcut,
    wait_until,
    wait_until_idle,
)
from tests.gui.review.helpers import on_next_dialog
from tests.support import make_stream


def open_page(window):
    press_shortcut(window, "page_3")
    wait_until(lambda: window.findChild(ClassificationPage))
    wait_until_idle(window)
    page = window.findChild(ClassificationPage)
    wait_until(lambda: not page.model.is_busy)
    wait_until_idle(window)
    return page


@pytest.fixture
def window(make_window):
    return make_window("compare", "classification")


@pytest.fixture
def page(window, sample):
    return open_page(open_stream(window, sample))


def set_checked_methods(page, *titles):
    for checkbox in page.sidebar.checkboxes.findChildren(QCheckBox):
        if checkbox.isChecked() != (checkbox.text() in titles):
            QTest.keyClick(checkbox, Qt.Key.Key_Space)


def run_evaluation(window, page):
    click_widget(page.sidebar.measure_button)
    wait_until(lambda: not page.model.is_busy)
    wait_until_idle(window)


def get_f1_plot(page):
    return page.score_tabs.pages["F1"].ensure_content().widget()


def get_marks(plot, mark_type):
    return [mark for mark in plot.figure.marks if isinstance(mark, mark_type)]


def save_model_as(window, control, path):
    def type_file_name(dialog: QFileDialog):
        field = dialog.findChild(QLineEdit, "fileNameEdit")
        field.setText(str(path))
        QTest.keyClick(field, Qt.Key.Key_Return)

    on_next_dialog(type_file_name)
    click_widget(control)
    wait_until_idle(window)


def test_checked_methods_are_evaluated_and_bar_click_selects_method(window, page, sample):
    assert "LMNN · tf-idf" in get_f1_plot(page).figure.y.names  # A small stream is evaluated automatically.
    set_checked_methods(page, "tf-idf", "χ²", "Naive Bayes")
    replace_text(window, page.sidebar.form.fields["k"].control, "3")
    assert "Press Measure" in get_visible_text(page.sidebar)
    run_evaluation(window, page)
    assert "Press Measure" not in get_visible_text(page.sidebar)
    plot = get_f1_plot(page)
    assert plot.figure.y.names == ["kNN · tf-idf", "kNN · χ²", "Naive Bayes · tf-idf"]

    experiment = Experiment(sample, window.state.workspace.corpus, ExperimentOptions(k=3), Progress())
    micro, macro = experiment.evaluate_method(ClassificationMethod(weighting="chi2"), Progress()).f1
    assert get_marks(plot, Text)[1].text == f"{100 * micro:.1f} · {100 * macro:.1f}"
    assert not page.method_bar.weighting_button.isEnabled()
    click_point(window, plot, 10, 1)
    assert (page.method_bar.method_combo_box.currentText(), page.method_bar.micro_f1_label.text()) == (
        "kNN · χ²",
        f"{micro:.1%}",
    )
    assert page.method_bar.weighting_button.isEnabled()

    for title, line_count in (("Against k", 2), ("Against features", 3)):
        curves = open_tab(window, page.curve_tabs, title)
        wait_until(lambda: curves.figure and len(get_marks(curves, Line)) == line_count)  # noqa: B023
        assert 100 * micro in get_marks(curves, Line)[1].y
    points = get_marks(open_tab(window, page.curve_tabs, "Separation"), Points)
    assert [mark.name for mark in points] == ["kNN · tf-idf", "kNN · χ²"]


def test_confusion_cell_lists_stories_and_voters(window, page, sample):
    view, names = page.detail_tabs.pages["Confusion"].ensure_content(), sorted(sample.categories.names)
    cell = next(mark for mark in get_marks(view.plot, Text) if mark.x != mark.y)
    click_point(window, view.plot, cell.x, cell.y)
    assert f"{names[cell.y]}, taken for {names[cell.x]}" in view.cell_combo_box.currentText()
    assert len(get_column_texts(view.table, "Story")) == int(cell.text)
    assert view.votes.headline_label.text() == get_column_texts(view.table, "Story")[0]
    assert view.votes.prediction_label.text() == f"{names[cell.y]} · classed as {names[cell.x]}"
    assert view.votes.vote_share_label.text().startswith(names[cell.x])

    voters = get_column_texts(view.votes.voter_table, "Neighbour")
    click_cell(view.votes.voter_table, 1)
    assert (
        view.votes.headline_label.text() == voters[1] == sample.stories.get_headline(window.state.selection.story_index)
    )
    assert view.votes.text_edit.toPlainText() == sample.stories.get_text(window.state.selection.story_index)
    assert get_column_texts(view.votes.voter_table, "Neighbour") == voters


def test_detail_tabs_show_top_terms_and_lmnn_neighbourhood(window, page, sample):
    terms = open_tab(window, page.detail_tabs, "Heaviest terms")
    assert get_column_texts(terms.table, "χ²") != get_column_texts(terms.table, "tf")
    QTest.keyClicks(terms.class_combo_box, "Politics")
    wait_until_idle(window)
    assert "vote" in get_column_texts(terms.table, "χ²")[:5]

    view = open_tab(window, page.detail_tabs, "LMNN")
    click_cell(view.table, get_column_texts(view.table, "Part").index("training"))
    wait_until_idle(window)
    before, after = (int(panel.count_label.text().split()[0]) for panel in (view.before_panel, view.after_panel))
    assert after < before
    targets = next(mark for mark in get_marks(view.before_panel.plot, Points) if mark.name == "Target neighbour")
    assert [sample.categories[story_index] for story_index in targets.ids] == [
        sample.categories[view.table.current_item]
    ] * 3
    click_point(window, view.before_panel.plot, targets.x[0], targets.y[0])
    assert view.table.current_item == targets.ids[0]

    set_checked_methods(page, "tf")
    run_evaluation(window, page)
    assert "LMNN has not been measured" in get_visible_text(view)


@pytest.mark.parametrize(("control", "detector"), [("weighting_button", "nn"), ("topics_button", "topic-conditioned")])
def test_saved_model_is_compared_with_baseline_run(window, page, tmp_path, control, detector):
    QTest.keyClicks(page.method_bar.method_combo_box, "LMNN")
    wait_until_idle(window)
    save_model_as(window, getattr(page.method_bar, control), tmp_path / "mine")
    assert window.context.current_page == "Compare"
    assert (tmp_path / "mine.nedmodel").exists()
    assert window.state.run.settings.detector == detector
    excluded_count = (~window.state.run.scores.is_evaluated).sum()
    assert excluded_count > 200
    assert f"{excluded_count} stories" in get_notification_texts(window)[-1]
    wait_until(lambda: f"without the {excluded_count} stories" in get_visible_text(window))


def test_cancelled_evaluation_retains_partial_results(window, page, monkeypatch):
    reached, original_measure = threading.Event(), Experiment.evaluate_method

    def measure_with_pause(experiment, method, progress):
        if method.metric == "rca":
            progress.pause()
            reached.set()
        return original_measure(experiment, method, progress)

    monkeypatch.setattr(Experiment, "evaluate_method", measure_with_pause)
    set_checked_methods(page, "Binary", "RCA")
    click_widget(page.sidebar.measure_button)
    wait_until(reached.is_set)
    click_widget(find_by_accessible_name(page, "Stop measuring"))
    wait_until_idle(window)
    assert get_f1_plot(page).figure.y.names == ["kNN · Binary"]
    assert "Press Measure" in get_visible_text(page.sidebar)


def test_invalid_options_show_error_and_retain_results(window, page):
    displayed_f1 = page.method_bar.micro_f1_label.text()
    replace_text(window, page.sidebar.form.fields["test_share"].control, "7", press_enter=True)
    assert "“Test share” must be a number from 0.01 to 0.99" in get_visible_text(page.sidebar)
    set_checked_methods(page)
    wait_until_idle(window)
    assert "Tick at least one method" in get_visible_text(page.sidebar)
    assert not page.sidebar.measure_button.isEnabled()
    assert page.method_bar.micro_f1_label.text() == displayed_f1


def test_stream_replacement_resets_page_and_reports_invalid_labels(window, page, sample):
    for title in page.detail_tabs.pages:
        open_tab(window, page.detail_tabs, title)
    for labels, message in (
        ({}, "needs labelled stories"),
        ({"categories": "aaaa"}, "at least two classes are needed"),
        ({"categories": "aaab"}, "only one story"),
    ):
        open_stream(window, make_stream(["storm", "rain", "vote", "tax"], **labels))
        assert message in get_visible_text(open_page(window))
        assert not page.method_bar.isVisible()
    open_stream(window, replace(sample, categories=Labels.create_empty(len(sample))))
    assert "Left out for having only one story" in get_visible_text(open_page(window).sidebar)
    assert find_by_accessible_name(page, "Classes").currentText() == "Events"
    assert page.method_bar.isVisible() and not page.method_bar.topics_button.isVisible()
