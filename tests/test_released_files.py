"""Workspaces, models and settings written by a released version load without loss."""

import json
import shutil

import pytest

import nedviewer
from nedviewer.detectors.explanation import Query
from nedviewer.runs.run import Run
from nedviewer.workspace.reader import read_workspace
from tests.support import FIXTURE_DIRECTORY

WORKSPACE_PATHS = sorted(FIXTURE_DIRECTORY.parent.glob("*/*.nedwork"))
DETECTIONS = json.loads((FIXTURE_DIRECTORY / "detections.json").read_bytes())

for_each_workspace = pytest.mark.parametrize(
    "path", WORKSPACE_PATHS, ids=lambda path: f"{path.parent.name}-{path.stem}"
)


def summarise_workspace(workspace):
    stream, review = workspace.stream, workspace.review
    stories = [
        {
            "id": stream.get_id(story_index),
            "time": str(stream.stories.times[story_index]),
            "title": stream.stories.get_title(story_index),
            "text": stream.stories.get_text(story_index),
            "source": stream.get_source(story_index),
            "category": list(stream.categories[story_index]),
            "original_event": list(stream.events[story_index]),
            "event": list(workspace.corrected_stream.events[story_index]),
            "verdict": review[story_index].verdict.label,
            "note": review[story_index].note,
        }
        for story_index in range(len(stream))
    ]
    runs = [
        {
            "name": run.name,
            "threshold": workspace.thresholds.get(run),
            "current": run is workspace.current_run,
            "novelty": run.scores.novelty.tolist(),
            "nearest": run.scores.neighbours[:, 0].tolist(),
        }
        for run in workspace.runs
    ]
    return {"name": stream.name, "cost_factors": list(workspace.costs.factors), "stories": stories, "runs": runs}


@for_each_workspace
def test_workspace_content_is_unchanged(path):
    assert summarise_workspace(read_workspace(path)) == json.loads(path.with_suffix(".json").read_bytes())


@pytest.mark.slow
@for_each_workspace
def test_workspace_runs_explain_their_scores_and_resume(path, monkeypatch):
    monkeypatch.chdir(path.parent)  # The runs name their model files by relative path.
    workspace = read_workspace(path)
    for run in (run for run in workspace.runs if not run.is_imported):
        explained = [run.detector.explain_score(Query(story_index)).novelty for story_index in range(len(run.scores))]
        assert explained == pytest.approx(run.scores.novelty, abs=1e-4), run.name
        expected = Run(run.settings, workspace.corpus).score_remaining().scores.novelty
        assert run.score_remaining().scores.novelty == pytest.approx(expected, abs=1e-4), run.name


@pytest.mark.parametrize("file_name", DETECTIONS)
def test_model_or_settings_gives_the_released_scores(file_name, monkeypatch):
    monkeypatch.chdir(FIXTURE_DIRECTORY)
    scores = nedviewer.detect("stories.jsonl", **DETECTIONS[file_name]["arguments"])
    for column, expected in DETECTIONS[file_name]["columns"].items():
        assert scores[column].astype(float).tolist() == pytest.approx(expected, abs=1e-5), column


def test_format_2_workspace_continues_as_one_pass(tmp_path):
    path = shutil.copy(FIXTURE_DIRECTORY.parent / "format-2" / "desk.nedwork", tmp_path)
    stored_stories = nedviewer.SavedWorkspace(path).stories()
    assert (stored_stories.url[0], stored_stories.desk[0]) == ("https://example.org/V001", "night")
    stories = nedviewer.read(FIXTURE_DIRECTORY / "stories.jsonl")
    added = nedviewer.update(path, stories[24:])
    assert added.novelty.tolist() == pytest.approx(nedviewer.detect(stories).novelty[24:].tolist(), abs=1e-5)
    assert nedviewer.detect_events(path).assignments.equals(nedviewer.detect_events(stories).assignments)
