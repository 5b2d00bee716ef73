"""Stored parts, extra columns, and the upgrade from format 1."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from nedviewer.evaluation.costs import Costs
from nedviewer.stream.stream import create_text_column
from nedviewer.support.errors import CorruptFileError
from nedviewer.workspace.drafts import find_abandoned_drafts
from nedviewer.workspace.parts import StoredPart
from nedviewer.workspace.reader import read_workspace
from nedviewer.workspace.workspace import Workspace
from nedviewer.workspace.writer import write_workspace
from tests.support import FIXTURE_DIRECTORY
from tests.workspace.examples import (
    add_run,
    add_verdict,
    assert_same_workspace,
    make_small_stream,
    make_small_workspace,
)

TERMS = StoredPart("terms", (), lambda terms: {"terms": terms}, lambda data: tuple(data["terms"]))
CODES = StoredPart("codes", None, lambda codes: {"codes": codes}, lambda data: data["codes"], is_user_work=False)
USER_CHANGES = {
    "verdict": lambda workspace: add_verdict(workspace, 29),
    "threshold": lambda workspace: replace(workspace, thresholds={workspace.runs[1]: 0.123}),
    "costs": lambda workspace: replace(workspace, costs=Costs(3, 1, 0.5)),
    "run": lambda workspace: workspace.with_changes(runs=workspace.runs[1:], current_run=workspace.runs[1]),
    "stories": lambda workspace: workspace.append_stories(add_columns(make_small_stream(2), ["url"])),
    "part": lambda workspace: workspace.with_part(TERMS, ("ferry",)),
}
# The small cache makes SQLite write to the file before the commit.
INTERRUPTED_UPGRADE = """
import os, sys
from pathlib import Path
from nedviewer.workspace.database import WorkspaceDatabase
database = WorkspaceDatabase(Path(sys.argv[1]))
database._connection.execute("PRAGMA cache_size = 1")
database._connection.set_trace_callback(lambda statement: statement == "COMMIT" and os._exit(9))
database.write_records({("part.terms", 0): {"values": {"terms": ["ferry"] * 100_000}, "arrays": {}}})
"""


@pytest.fixture
def format_1_path(tmp_path):
    return shutil.copyfile(FIXTURE_DIRECTORY / "detectors.nedwork", tmp_path / "old.nedwork")


def read_format_version(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def add_columns(stream, names):
    columns = {name: create_text_column([f"{name} {row}" for row in range(len(stream))]) for name in names}
    return replace(stream, extra_columns=columns)


def test_browsing_and_resuming_runs_leave_format_1_unmodified(format_1_path, start_autosave):
    original_bytes, autosave = format_1_path.read_bytes(), start_autosave(format_1_path)
    run = next(run for run in autosave.workspace.runs if not run.is_finished).score_remaining()
    autosave.commit_review(replace(autosave.workspace, current_run=run).with_part(CODES, np.arange(30), run))
    autosave.close()
    assert format_1_path.read_bytes() == original_bytes


@pytest.mark.parametrize("change", USER_CHANGES)
def test_user_change_upgrades_format_1_without_loss(change, format_1_path, start_autosave):
    assert read_format_version(format_1_path) == 1
    autosave = start_autosave(format_1_path)
    autosave.schedule_save(USER_CHANGES[change](autosave.workspace))
    autosave.close()
    assert read_format_version(format_1_path) == 2
    assert_same_workspace(read_workspace(format_1_path), autosave.workspace)


def test_killed_upgrade_rolls_back_to_format_1(format_1_path):
    original_bytes, expected = format_1_path.read_bytes(), read_workspace(format_1_path)
    assert subprocess.run([sys.executable, "-c", INTERRUPTED_UPGRADE, format_1_path], check=False).returncode == 9
    assert format_1_path.read_bytes() != original_bytes
    assert_same_workspace(read_workspace(format_1_path), expected)
    assert format_1_path.read_bytes() == original_bytes


def test_parts_follow_their_runs_and_survive_unread(tmp_path, start_autosave):
    path, workspace = tmp_path / "desk.nedwork", add_run(make_small_workspace(), "kr")
    for number, run in enumerate(workspace.runs):
        workspace = workspace.with_part(CODES, np.full(12, number), run)
    write_workspace(path, workspace.with_part(TERMS, ("ferry", "é")).with_part(CODES, np.arange(3)))
    autosave = start_autosave(path)
    autosave.schedule_save(autosave.workspace.with_changes(runs=autosave.workspace.runs[1:]))
    autosave.close()
    write_workspace(path, read_workspace(path))
    reopened = read_workspace(path)
    assert reopened.get_part(TERMS) == ("ferry", "é")
    assert reopened.get_part(TERMS, reopened.runs[0]) == ()
    assert reopened.get_part(CODES).tolist() == [0, 1, 2]
    assert reopened.get_part(CODES, reopened.runs[0]).tolist() == [1] * 12
    with pytest.raises(CorruptFileError, match="part 'terms' is corrupt"):
        read_workspace(path).get_part(replace(TERMS, deserialize=lambda data: data["missing"]))


def test_only_user_parts_are_unsaved_work(start_autosave):
    autosave = start_autosave(make_small_workspace())
    autosave.commit_review(autosave.workspace.with_part(CODES, np.arange(3)))
    assert not autosave.has_unsaved_work
    autosave.commit_review(autosave.workspace.with_part(TERMS, ("ferry",)))
    assert autosave.has_unsaved_work and not autosave.has_unwritten_work
    autosave.close()
    [draft] = find_abandoned_drafts()
    assert read_workspace(draft.path).get_part(TERMS) == ("ferry",)


def test_column_that_first_occurs_in_a_later_block_round_trips(tmp_path, start_autosave):
    path = tmp_path / "desk.nedwork"
    write_workspace(path, Workspace.from_stream(add_columns(make_small_stream(4100), ["url", "a.utf8"])))
    autosave = start_autosave(path)
    autosave.schedule_save(autosave.workspace.append_stories(add_columns(make_small_stream(2), ["desk"])))
    autosave.close()
    reopened = read_workspace(path)
    assert_same_workspace(reopened, autosave.workspace)
    assert reopened.stream.get_extra_values(0) == {"url": "url 0", "a.utf8": "a.utf8 0"}
    assert reopened.stream.get_extra_values(4101) == {"desk": "desk 1"}


def test_small_file_with_many_columns_is_within_the_expansion_limit(tmp_path):
    workspace = Workspace.from_stream(add_columns(make_small_stream(2), map(str, range(2100))))
    write_workspace(tmp_path / "wide.nedwork", workspace)
    assert_same_workspace(read_workspace(tmp_path / "wide.nedwork"), workspace)
