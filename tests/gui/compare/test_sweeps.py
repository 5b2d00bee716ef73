import threading

import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from nedviewer.evaluation.costs import Costs
from nedviewer.experiments.sweeps.worker import SweepWorker
from nedviewer.figures.marks import Points
from nedviewer.gui.compare.paper_panels import KernelWeightsView
from tests.gui.compare.helpers import click_point, get_legend_names, open_compare_view, replace_text
from tests.gui.driver import (
    click_cell,
    click_widget,
    find_by_accessible_name,
    get_column_texts,
    get_notification_texts,
    get_visible_text,
    open_stream,
    trigger_menu_action,
    wait_until,
    wait_until_idle,
)
from tests.support import make_stream


@pytest.fixture
def sweep_view(window):
    return open_compare_view(window, "Sweep")


@pytest.fixture
def release_event(monkeypatch):
    """An event that blocks tasks with vlen >= 50 until it is set. `done` lists the completed vlen values."""
    event, original_method = threading.Event(), SweepWorker.run_task
    event.done = []

    def run_after_release(worker, task, progress):
        while task.run_settings.values["vlen"] >= 50 and not event.wait(0.005):
            progress.raise_if_cancelled()
        results = original_method(worker, task, progress)
        event.done.append(task.run_settings.values["vlen"])
        return results

    monkeypatch.setattr(SweepWorker, "run_task", run_after_release)
    return event


def test_two_option_sweep_plots_results_and_row_click_opens_run(window, sweep_view):
    replace_text(window, find_by_accessible_name(sweep_view, "Terms kept"), "5, 0, 20")
    click_widget(find_by_accessible_name(sweep_view, "More options"))
    QTest.keyClick(find_by_accessible_name(sweep_view, "Stem words"), Qt.Key.Key_End)
    wait_until_idle(window)
    assert sweep_view.start_button.text() == "Sweep 6 settings"
    click_widget(sweep_view.start_button)
    wait_until_idle(window)
    assert get_legend_names(sweep_view.plot) == ["nn · stem on", "nn · stem off"]
    assert sweep_view.plot.figure.x.names == ["5", "20", "all"]
    QTest.keyClick(sweep_view.x_option_combo_box, Qt.Key.Key_Down)
    wait_until_idle(window)
    assert sweep_view.plot.figure.x.names == ["on", "off"]
    row_index = get_column_texts(sweep_view.table, "Setting").index("vlen 20 · stem off")
    cost = get_column_texts(sweep_view.table, "Topic cost")[row_index]
    click_cell(sweep_view.table, row_index)
    wait_until_idle(window)
    assert (window.context.current_page, window.state.run.name) == ("Inspect", "nn · no stem · vlen 20")
    assert f"{window.state.evaluation.curve.minimum.cost:.3f}" == cost


def test_cancelled_sweep_retains_results_and_resumes(window, sweep_view, release_event):
    replace_text(window, find_by_accessible_name(sweep_view, "Terms kept"), "10, 20, 50")
    click_widget(sweep_view.start_button)
    wait_until(lambda: get_column_texts(sweep_view.table, "Setting") == ["vlen 10", "vlen 20"])
    assert sweep_view.start_button.text() == "Cancel"
    click_widget(sweep_view.start_button)
    wait_until_idle(window)
    assert sweep_view.start_button.text() == "Resume"
    assert "2 of 3 settings done" in get_visible_text(sweep_view)
    release_event.set()
    click_widget(sweep_view.start_button)
    wait_until_idle(window)
    assert sorted(release_event.done) == [10, 20, 50]
    points = next(mark for mark in sweep_view.plot.figure.marks if isinstance(mark, Points))
    click_point(window, sweep_view.plot, points.x[2], points.y[2])
    assert window.state.run.name == "nn · vlen 50"


def test_cost_change_reevaluates_results_and_table_exports(window, sweep_view, release_event, tmp_path, monkeypatch):
    replace_text(window, find_by_accessible_name(sweep_view, "Terms kept"), "0", press_enter=True)
    window.state.set_costs(Costs(prior=0.3), window.state.weighting)
    wait_until_idle(window)
    cost = window.state.evaluation.curve.minimum.cost
    assert (get_column_texts(sweep_view.table, "Topic cost"), release_event.done) == ([f"{cost:.3f}"], [0])
    monkeypatch.setattr(window.files, "choose_output_path", lambda *_: tmp_path / "sweep.csv")
    click_widget(find_by_accessible_name(sweep_view, "Export…"))
    wait_until_idle(window)
    assert pd.read_csv(tmp_path / "sweep.csv").topic_min_cost.tolist() == [pytest.approx(cost)]


def test_invalid_value_and_failed_setting_are_reported(window, sweep_view):
    replace_text(window, find_by_accessible_name(sweep_view, "Terms kept"), "10, many")
    assert "not 'many'" in get_visible_text(sweep_view)
    assert not sweep_view.start_button.isEnabled()
    replace_text(window, find_by_accessible_name(sweep_view, "Terms kept"), "10")
    click_widget(find_by_accessible_name(sweep_view, "More options"))
    QTest.keyClick(find_by_accessible_name(sweep_view, "Word rarity"), Qt.Key.Key_Down)
    replace_text(window, find_by_accessible_name(sweep_view, "Warm-up"), "30, 9999", press_enter=True)
    assert "“Warm-up: 9999” is longer than the stream" in get_column_texts(sweep_view.table, "Setting")[1]
    assert [cost == "–" for cost in get_column_texts(sweep_view.table, "Topic cost")] == [False, True]


def test_stream_replacement_cancels_sweep_and_labels_are_required(window, sweep_view, release_event):
    click_widget(sweep_view.start_button)
    open_stream(window, make_stream(["A storm", "A vote"]))
    assert "Find the best settings" in get_visible_text(sweep_view)
    click_widget(sweep_view.start_button)
    assert "a sweep needs event labels" in get_notification_texts(window)[0]


def test_closing_window_cancels_sweep(window, sweep_view, release_event):
    click_widget(sweep_view.start_button)
    wait_until(lambda: release_event.done)
    window.close()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("ThreadPoolExecutor")]


def test_paper_experiments_run_from_menu_action(window):
    window.context.show_story(200)
    trigger_menu_action(window, "The paper's experiments")
    wait_until_idle(window)
    paper = open_compare_view(window, "The paper's experiments")
    assert "78 settings. Word rarity starts from the first 30 stories, unscored." in get_visible_text(paper)
    assert "Kernel regression reaches nearest neighbour as γ grows" in get_visible_text(paper)
    assert find_by_accessible_name(paper, "Costs of table 4").figure.x.names[::4] == ["0.3", "3", "50"]
    assert "Topic, paper's score" in get_legend_names(find_by_accessible_name(paper, "Costs of table 2"))

    click_widget(find_by_accessible_name(paper, "Tables"))
    wait_until_idle(window)
    assert [len(find_by_accessible_name(paper, f"Table {number}").items) for number in range(1, 5)] == [7, 14, 48, 9]
    best = min(get_column_texts(find_by_accessible_name(paper, "Table 1"), "Story cost"))
    window.resize(960, 540)  # As on a 1920 × 1080 screen at 200%.
    table = find_by_accessible_name(paper, "Table 3")
    for weighting, cost in (("By story", "Story cost"), ("By event", "Topic cost")):
        click_widget(find_by_accessible_name(window, weighting))
        wait_until_idle(window)
        visible_titles = [column.title for index, column in enumerate(table.columns) if not table.isColumnHidden(index)]
        assert visible_titles == ["Setting", cost, "Missed", "False"]
    window.resize(1280, 720)

    click_widget(find_by_accessible_name(paper, "Best curves"))
    wait_until_idle(window)
    assert (
        get_legend_names(find_by_accessible_name(paper, "Each method at its best, story-weighted"))[0]
        == f"Nearest neighbour {best}"
    )
    weights = paper.findChild(KernelWeightsView)
    assert window.state.stream.stories.get_headline(200) in get_visible_text(weights)
    smooth, *_, sharp = (mark for mark in weights.plot.figure.marks if isinstance(mark, Points))
    assert smooth.y[0] < 5 < sharp.y[0]
    click_point(window, weights.plot, 0, sharp.y[0])
    assert (window.context.current_page, window.state.selection.story_index) == ("Inspect", sharp.ids[0])
