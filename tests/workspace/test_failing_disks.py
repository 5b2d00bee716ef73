import os
import shutil
import tempfile
from pathlib import Path

import pytest

from nedviewer.support.errors import InputError
from nedviewer.support.progress import Progress
from nedviewer.workspace.drafts import find_abandoned_drafts, get_drafts_directory
from nedviewer.workspace.reader import read_workspace
from nedviewer.workspace.workspace import Workspace
from tests.workspace.examples import (
    add_stories,
    assert_same_workspace,
    commit_verdict,
    get_only_draft,
    limit_file_size,
    make_small_stream,
    make_small_workspace,
    read_reviewed_indices,
)

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses POSIX limits and permissions")
NOBODY_UID = 65534


@pytest.fixture
def unprivileged_path(saved_path, monkeypatch):
    """A copy of `saved_path`, accessed as a non-root user so that permissions apply."""
    content, is_root = saved_path.read_bytes(), os.getuid() == 0
    if is_root:
        os.setresuid(NOBODY_UID, NOBODY_UID, 0)
    directory = Path(tempfile.mkdtemp())
    monkeypatch.setenv("XDG_DATA_HOME", str(directory / "data"))
    path = directory / "workspaces" / saved_path.name
    path.parent.mkdir()
    path.write_bytes(content)
    yield path
    if is_root:
        os.setresuid(0, 0, 0)
    path.parent.chmod(0o700)
    shutil.rmtree(directory)


@pytest.mark.parametrize("read_only_part", ["file", "directory"])
def test_read_only_workspace_opens_as_copy(unprivileged_path, start_autosave, read_only_part):
    (unprivileged_path if read_only_part == "file" else unprivileged_path.parent).chmod(0o500)
    before = unprivileged_path.read_bytes()
    autosave = start_autosave(unprivileged_path)
    assert "read-only" in autosave.detach_reason
    commit_verdict(autosave, 1)
    with pytest.raises(InputError, match=r"desk\.nedwork: cannot be written: (the file is read-only|Permission)"):
        autosave.save(unprivileged_path, Progress())
    assert (unprivileged_path.read_bytes(), read_reviewed_indices(get_only_draft())) == (before, [0, 1])


def test_directory_becoming_read_only_loses_no_verdict(unprivileged_path, start_autosave):
    autosave = start_autosave(unprivileged_path)
    unprivileged_path.parent.chmod(0o500)
    commit_verdict(autosave, 1)
    assert "read-only" in autosave.detach_reason and not autosave.has_unwritten_work
    assert (read_reviewed_indices(unprivileged_path), read_reviewed_indices(get_only_draft())) == ([0], [0, 1])


def test_full_disk_preserves_file_and_write_is_retried(start_autosave, saved_path):
    autosave, before = start_autosave(saved_path), read_workspace(saved_path)
    with limit_file_size(saved_path.stat().st_size):
        autosave.schedule_save(add_stories(autosave.workspace, make_small_stream(9000, 12)))
        commit_verdict(autosave, 5000)
        assert autosave.has_unwritten_work
        assert autosave.last_error.startswith(f"{saved_path}: cannot be written") and "no room" in autosave.last_error
        assert_same_workspace(read_workspace(saved_path), before)
    autosave.close()
    assert read_reviewed_indices(saved_path) == [0, 5000]
    assert find_abandoned_drafts() == []


def test_save_on_full_disk_preserves_old_file(start_autosave, saved_path):
    autosave, before = start_autosave(Workspace.from_stream(make_small_stream(9000))), saved_path.read_bytes()
    commit_verdict(autosave, 1)
    with limit_file_size(len(before)), pytest.raises(InputError, match=r"desk\.nedwork: cannot be written"):
        autosave.save(saved_path, Progress())
    assert (saved_path.read_bytes(), list(saved_path.parent.iterdir())) == (before, [saved_path])
    assert read_reviewed_indices(get_only_draft()) == [1]


def test_save_succeeds_when_draft_cannot_be_created(start_autosave, tmp_path):
    get_drafts_directory().write_text("a file instead of the directory")
    autosave = start_autosave(make_small_workspace())
    commit_verdict(autosave, 1)
    assert autosave.has_unwritten_work
    autosave.save(tmp_path / "desk.nedwork", Progress())
    assert not autosave.has_unwritten_work and not autosave.last_error
    assert read_reviewed_indices(tmp_path / "desk.nedwork") == [1]
