"""`nedviewer events` and `nedviewer.detect_events`, on streams and on workspaces."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import nedviewer
from nedviewer.cli.main import main
from nedviewer.events import grouper
from nedviewer.events.edits import EventEdits
from nedviewer.review.review import Review
from nedviewer.workspace.events import GRANULARITY, GROUPER_STATE, load_grouping, store_grouping
from nedviewer.workspace.reader import read_workspace
from nedviewer.workspace.workspace import Workspace
from nedviewer.workspace.writer import write_workspace
from tests.events.examples import STORIES, create_summariser
from tests.support import FIXTURE_DIRECTORY

HEADER = "event_id,title,first_id,first_time,first_source,last_time,story_count,source_count,growth,keywords,url"


@pytest.fixture
def stream_path(tmp_path):
    STORIES.assign(url="https://news.example/" + STORIES["id"]).to_csv(tmp_path / "news.csv", index=False)
    return tmp_path / "news.csv"


def run_events(*arguments):
    result = CliRunner().invoke(main, ["events", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return pd.read_csv(io.StringIO(result.stdout), dtype=str, keep_default_na=False)


def create_workspace(stream):
    workspace = Workspace.from_stream(stream)
    run = workspace.select_run(None).score_remaining()
    return store_grouping(workspace.with_changes(runs=(run,), current_run=run), run)


@pytest.mark.slow
def test_command_and_python_give_the_same_events(stream_path):
    table, result = run_events(stream_path), nedviewer.detect_events(stream_path)
    assert ",".join(table.columns) == ",".join(result.events.columns) == HEADER
    assert table.drop(columns="keywords").iloc[0].tolist() == [
        "f1", "Ferry strike halts Tolvey crossings", "f1", "2024-03-01T05:00:00Z", "Wire", "2024-03-01T08:30:00Z",
        "3", "3", "1", "https://news.example/f1",
    ]  # fmt: skip
    assert table.keywords.tolist() == result.events.keywords.tolist()
    assert result.events.last_time[0] == pd.Timestamp("2024-03-01T08:30Z")
    expected = [["f1", "f1"], ["f2", "f1"], ["m1", "m1"], ["f3", "f1"], ["e1", "e1"]]
    assert run_events(stream_path, "--assignments").values.tolist() == result.assignments.values.tolist() == expected


def test_since_keeps_whole_events(stream_path):
    table = run_events(stream_path, "--since", "2024-03-01T08:30", "--detector", "nn")
    assert table[["event_id", "story_count"]].values.tolist() == [["f1", "3"], ["e1", "1"]]
    assert run_events(stream_path, "--since", "2030-01-01").empty
    result = nedviewer.detect_events(stream_path, since=pd.Timestamp("2024-03-01T09:45+01:00"))
    assert result.assignments.id.tolist() == ["e1"]


@pytest.mark.parametrize(
    ("flag", "value"), [("--since", "soon"), ("--since", "1/2/2024"), ("--granularity", "nan"), ("--granularity", "9")]
)
def test_invalid_option_gives_one_line(stream_path, flag, value):
    result = CliRunner().invoke(main, ["events", str(stream_path), flag, value], catch_exceptions=False)
    assert result.exit_code
    assert result.stderr.startswith(f"Error: {flag} ")
    assert result.stderr.count("\n") == 1


def test_one_story_with_only_text():
    stories = pd.DataFrame({"text": ["Storm shuts the port"]})
    (event,) = nedviewer.detect_events(stories).events.itertuples()
    assert (event.title, event.story_count, event.source_count, event.url) == ("Storm shuts the port", 1, 0, "")
    assert pd.isna(event.first_time)
    with pytest.raises(nedviewer.OptionError, match="needs times"):
        nedviewer.detect_events(stories, since="2024-01-01")


def test_workspace_brings_its_edits_and_granularity(tmp_path):
    path, review = tmp_path / "desk.nedwork", Review(event_edits=EventEdits({4: 2}, {2: "Culture"}))
    workspace = create_workspace(create_summariser().stream).with_changes(review=review)
    write_workspace(path, workspace.with_part(GRANULARITY, 5.0))
    assert read_workspace(path).review == review
    assert run_events(path, "--assignments").event_id.tolist()[2:] == ["m1", "f3", "m1"]
    table = run_events(path, "--granularity", 0)
    assert table[["title", "story_count"]].values.tolist()[1] == ["Culture", "2"]
    assert table.story_count[0] == "3"


def test_reopened_workspace_groups_only_the_new_stories(tmp_path, monkeypatch):
    path, summariser = tmp_path / "desk.nedwork", create_summariser()
    write_workspace(path, create_workspace(summariser.stream.take_stories(np.arange(3))))
    workspace = read_workspace(path).append_stories(summariser.stream.take_stories(np.arange(3, 5)))
    starts, assign_events = [], grouper.assign_events
    monkeypatch.setattr(
        grouper, "assign_events", lambda batch, *others: starts.append(batch.start) or assign_events(batch, *others)
    )
    grouping = load_grouping(workspace, workspace.current_run.score_remaining())
    assert starts == [3]
    np.testing.assert_array_equal(grouping.join_scores, summariser.grouping.join_scores)


def test_corrupt_stored_grouping_or_edits_are_reported(tmp_path):
    path, workspace = tmp_path / "desk.nedwork", create_workspace(create_summariser().stream)
    state = workspace.get_part(GROUPER_STATE, workspace.current_run)
    state = state | {"parents": state["parents"] + 9}
    write_workspace(path, workspace.with_part(GROUPER_STATE, state, workspace.current_run))
    with pytest.raises(nedviewer.CorruptFileError, match="parents"):
        nedviewer.detect_events(path)
    write_workspace(path, workspace.with_changes(review=Review(event_edits=EventEdits({1: 3}))))
    with pytest.raises(nedviewer.CorruptFileError, match="links story 1 to 3"):
        nedviewer.detect_events(path)


def test_workspace_of_release_0_1_0_is_grouped_and_unchanged(tmp_path):
    original = FIXTURE_DIRECTORY / "detectors.nedwork"
    path = shutil.copy(original, tmp_path / "old.nedwork")
    assert run_events(path).story_count.astype(int).sum() == len(read_workspace(path).stream)
    assert path.read_bytes() == original.read_bytes()
