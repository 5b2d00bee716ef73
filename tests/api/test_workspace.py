import json
from dataclasses import replace

import pytest

import nedviewer
from nedviewer.workspace.workspace import Workspace
from nedviewer.workspace.writer import write_workspace
from tests.support import FIXTURE_DIRECTORY, make_stream
from tests.workspace.examples import add_run

PATH = FIXTURE_DIRECTORY / "detectors.nedwork"
EXPECTED = json.loads(PATH.with_suffix(".json").read_text(encoding="utf-8"))


def test_stories_include_both_labels_and_review():
    stories = nedviewer.SavedWorkspace(PATH).stories().fillna({"event": "", "original_event": ""})
    for name in ("id", "text", "verdict", "note"):
        assert stories[name].tolist() == [story[name] for story in EXPECTED["stories"]]
    for name in ("event", "original_event"):
        assert stories[name].tolist() == ["".join(story[name]) for story in EXPECTED["stories"]]


def test_run_costs_match_evaluate():
    saved = nedviewer.SavedWorkspace(PATH)
    run, stories, costs = saved.runs().iloc[-1], saved.stories(), nedviewer.Costs(1, 0.2, 0.05)
    original = stories.assign(event=stories.original_event)
    for cost, labelled in ((run.cost, stories), (run.original_cost, original)):
        measured = nedviewer.evaluate(labelled, saved.scores(), run.threshold, costs=costs)
        assert cost == pytest.approx(measured.actual_cost["topic_weighted"])
    assert run.cost != run.original_cost


def test_scores_select_run_by_name_or_index_and_explain_errors():
    saved = nedviewer.SavedWorkspace(PATH)
    scores = saved.scores("svdd")
    assert scores.novelty.tolist() == saved.scores(2).novelty.tolist() == EXPECTED["runs"][2]["novelty"]
    error_mask = scores.outcome.isin(["miss", "false alarm"])
    assert error_mask.any() and ((scores.cause != "") == error_mask).all()
    with pytest.raises(nedviewer.InputError, match="has no run 'other'; it has 'nn"):
        saved.scores("other")


def test_saved_workspace_handles_missing_labels_and_runs(tmp_path):
    workspace, path = (
        add_run(Workspace.from_stream(make_stream(["ferry aground", "bakery fire"]))),
        tmp_path / "a.nedwork",
    )
    write_workspace(path, workspace)
    assert nedviewer.SavedWorkspace(path).runs().cost.isna().all()
    assert nedviewer.SavedWorkspace(path).scores().outcome.tolist() == ["alarm", "alarm"]
    write_workspace(path, replace(workspace, runs=(), current_run=None))
    assert nedviewer.SavedWorkspace(path).runs().empty
    with pytest.raises(nedviewer.InputError, match="holds no run"):
        nedviewer.SavedWorkspace(path).scores()
