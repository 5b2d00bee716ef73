"""A workspace whose detector plug-in is not installed, in the window."""

from dataclasses import replace

from nedviewer.gui.model.formatting import format_novelty
from nedviewer.runs.run import Run
from nedviewer.runs.settings import MissingPluginSettings
from nedviewer.workspace.reader import read_workspace
from nedviewer.workspace.workspace import Workspace
from nedviewer.workspace.writer import write_workspace
from tests.gui.driver import click_cell, get_column_texts, wait_until_idle
from tests.support import run_detector


def test_run_with_missing_plugin_opens_with_scores(make_window, sample, tmp_path):
    original, workspace = run_detector(sample, "kr"), Workspace.from_stream(sample)
    settings = MissingPluginSettings("uninstalled", original.settings.options, {"depth": 3})
    run = Run(settings, workspace.corpus, original.take_snapshot(), "uninstalled · depth 3")
    path = tmp_path / "desk.nedwork"
    write_workspace(path, replace(workspace, runs=(run,), current_run=run))
    window = make_window("importing", "review", "explanation", "inspect", "svdd")
    window.files.open_paths([path])
    wait_until_idle(window)
    click_cell(window.inspect_page.story_list.table, 5)
    wait_until_idle(window)
    assert get_column_texts(window.inspect_page.runs_panel.table, "Run") == ["uninstalled · depth 3"]
    assert get_column_texts(window.inspect_page.story_list.table, "Novelty") == list(
        map(format_novelty, original.scores.novelty)
    )
    assert read_workspace(path).current_run.settings.values == {"depth": 3}
