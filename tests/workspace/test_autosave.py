import sqlite3
import time
from contextlib import closing
from dataclasses import replace

import pytest

from nedviewer.review.review import Review
from nedviewer.support.errors import Cancelled, InputError
from nedviewer.support.progress import Progress
from nedviewer.workspace.drafts import discard_draft, find_abandoned_drafts, get_drafts_directory
from nedviewer.workspace.reader import read_workspace
from nedviewer.workspace.workspace import Workspace
from tests.workspace.examples import (
    add_run,
    add_stories,
    assert_same_workspace,
    commit_verdict,
    get_only_draft,
    make_small_stream,
    make_small_workspace,
    read_reviewed_indices,
)


def wait_until(predicate):
    deadline = time.monotonic() + 30
    while not predicate():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_first_verdict_is_written_to_draft_with_stories(start_autosave):
    autosave = start_autosave(make_small_workspace())
    commit_verdict(autosave, 4)
    assert read_reviewed_indices(get_only_draft()) == [4]
    assert autosave.has_unsaved_work and not autosave.has_unwritten_work
    assert find_abandoned_drafts() == []


def test_close_without_work_deletes_draft(start_autosave):
    autosave = start_autosave(make_small_workspace())
    autosave.schedule_save(replace(autosave.workspace, thresholds={autosave.workspace.current_run: 0.3}))
    commit_verdict(autosave, 4)
    autosave.commit_review(replace(autosave.workspace, review=Review()))
    autosave.close()
    assert list(get_drafts_directory().iterdir()) == []


def test_open_and_close_do_not_modify_file(start_autosave, saved_path):
    before = saved_path.read_bytes(), saved_path.stat().st_mtime_ns
    start_autosave(saved_path).close()
    assert (saved_path.read_bytes(), saved_path.stat().st_mtime_ns) == before
    assert list(saved_path.parent.iterdir()) == [saved_path]


def test_draft_is_recoverable_until_saved(start_autosave, tmp_path):
    autosave = start_autosave(make_small_workspace())
    commit_verdict(autosave, 4)
    autosave.close()
    [draft] = find_abandoned_drafts()
    assert (draft.name, draft.story_count, draft.reviewed_count) == ("test", 12, 1)
    start_autosave(draft.path).close()
    restored = start_autosave(find_abandoned_drafts()[0].path)
    assert_same_workspace(restored.workspace, autosave.workspace)
    restored.save(tmp_path / "desk.nedwork", Progress())
    commit_verdict(restored, 5)
    assert read_reviewed_indices(tmp_path / "desk.nedwork") == [4, 5]
    assert list(get_drafts_directory().iterdir()) == []


def test_discarding_stale_draft_preserves_newer_work(start_autosave):
    autosave = start_autosave(make_small_workspace())
    commit_verdict(autosave, 4)
    autosave.close()
    [stale] = find_abandoned_drafts()
    restored = start_autosave(stale.path)
    with pytest.raises(InputError, match="open in another window"):
        discard_draft(stale)
    commit_verdict(restored, 5)
    restored.close()
    discard_draft(stale)
    discard_draft(find_abandoned_drafts()[0])
    assert find_abandoned_drafts() == []


def test_corrupt_draft_is_reported_and_empty_draft_is_deleted():
    get_drafts_directory().mkdir()
    (get_drafts_directory() / "draft-1.nedwork").write_bytes(b"")
    (get_drafts_directory() / "draft-2.nedwork").write_bytes(b"not a database" * 99)
    [draft] = find_abandoned_drafts()
    assert "is corrupt" in draft.error_message
    assert get_only_draft() == draft.path


def test_autosave_writes_new_stories_runs_and_thresholds(start_autosave, saved_path):
    autosave = start_autosave(saved_path)
    for story_count in (4090, 1, 1):
        autosave.schedule_save(
            add_stories(autosave.workspace, make_small_stream(story_count, len(autosave.workspace.stream)))
        )
        commit_verdict(autosave, len(autosave.workspace.stream) - 1)
        assert len(read_reviewed_indices(saved_path)) == len(autosave.workspace.review.story_reviews)
    autosave.schedule_save(
        replace(autosave.workspace, thresholds={autosave.workspace.current_run.score_remaining(): 0.25})
    )
    autosave.schedule_save(add_run(autosave.workspace, "kr", window="10"))
    wait_until(lambda: [run.is_finished for run in read_workspace(saved_path).runs] == [True, True])
    assert_same_workspace(read_workspace(saved_path), autosave.workspace)


@pytest.mark.parametrize("method_name", ["schedule_save", "commit_review"])
@pytest.mark.parametrize("story_count", [1, 12, 30])
def test_unrelated_workspace_is_rejected(start_autosave, saved_path, method_name, story_count):
    content, autosave = saved_path.read_bytes(), start_autosave(saved_path)
    with pytest.raises(ValueError, match="expected a continuation"):
        getattr(autosave, method_name)(Workspace.from_stream(make_small_stream(story_count, 100)))
    autosave.close()
    assert saved_path.read_bytes() == content


def test_workspace_with_fewer_stories_is_rejected(start_autosave):
    autosave = start_autosave(original := make_small_workspace())
    autosave.schedule_save(add_stories(original, make_small_stream(1, 12)))
    with pytest.raises(ValueError, match="with 13 stories"):
        autosave.schedule_save(original)


def test_appended_stories_are_unsaved_work(start_autosave):
    autosave = start_autosave(make_small_workspace())
    autosave.schedule_save(add_stories(autosave.workspace, make_small_stream(1, 12)))
    autosave.close()
    assert [draft.story_count for draft in find_abandoned_drafts()] == [13]


def test_removing_run_deletes_its_chunks(start_autosave, saved_path):
    def read_digests():
        with closing(sqlite3.connect(saved_path)) as connection:
            return set(connection.execute("SELECT digest FROM pieces"))

    autosave, before = start_autosave(saved_path), read_digests()
    one_run = autosave.workspace
    autosave.schedule_save(add_run(one_run, "kr"))
    autosave.save(saved_path, Progress())
    assert read_digests() > before
    autosave.schedule_save(one_run)
    autosave.close()
    assert read_digests() == before


def test_locked_workspace_opens_as_copy(start_autosave, saved_path):
    first, second = start_autosave(saved_path), start_autosave(saved_path)
    assert second.detach_reason == f"{saved_path}: is open in another window"
    commit_verdict(first, 1)
    commit_verdict(second, 2)
    with pytest.raises(InputError, match="is open in another window"):
        second.save(saved_path, Progress())
    assert (read_reviewed_indices(saved_path), read_reviewed_indices(get_only_draft())) == ([0, 1], [0, 2])


def test_changes_by_another_user_are_never_overwritten(start_autosave, saved_path, monkeypatch, tmp_path):
    first = start_autosave(saved_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "other"))
    commit_verdict(start_autosave(saved_path), 1)
    commit_verdict(first, 2)
    assert "another program has changed it" in first.detach_reason
    assert (read_reviewed_indices(saved_path), read_reviewed_indices(get_only_draft())) == ([0, 1], [0, 2])


def test_autosave_falls_back_to_draft_when_file_is_deleted(start_autosave, saved_path):
    autosave = start_autosave(saved_path)
    saved_path.unlink()
    commit_verdict(autosave, 2)
    assert (autosave.path, read_reviewed_indices(get_only_draft())) == (None, [0, 2])
    autosave.save(saved_path, Progress())
    assert (autosave.path, read_reviewed_indices(saved_path)) == (saved_path, [0, 2])


def test_save_recreates_deleted_file(start_autosave, saved_path):
    autosave = start_autosave(saved_path)
    saved_path.unlink()
    autosave.save(saved_path, Progress())
    assert_same_workspace(read_workspace(saved_path), autosave.workspace)


def test_save_as_does_not_modify_original_file(start_autosave, saved_path, tmp_path):
    autosave = start_autosave(saved_path)
    autosave.save(tmp_path / "copy.nedwork", Progress())
    commit_verdict(autosave, 1)
    assert (read_reviewed_indices(saved_path), read_reviewed_indices(tmp_path / "copy.nedwork")) == ([0], [0, 1])
    assert not start_autosave(saved_path).detach_reason


def test_cancelled_or_failed_save_changes_nothing(start_autosave, saved_path):
    autosave, progress = start_autosave(make_small_workspace()), Progress()
    progress.cancel()
    with pytest.raises(Cancelled):
        autosave.save(saved_path, progress)
    with pytest.raises(InputError, match="cannot be written: No such file or directory"):
        autosave.save(saved_path.parent / "missing" / "desk.nedwork", Progress())
    commit_verdict(autosave, 7)
    assert (read_reviewed_indices(saved_path), read_reviewed_indices(get_only_draft())) == ([0], [7])
    assert list(saved_path.parent.iterdir()) == [saved_path]


def test_verdict_during_save_is_in_new_file(start_autosave, tmp_path):
    autosave = start_autosave(make_small_workspace())
    commit_verdict(autosave, 0)
    autosave.save(
        tmp_path / "desk.nedwork",
        Progress(lambda _: commit_verdict(autosave, len(autosave.workspace.review.story_reviews))),
    )
    assert read_reviewed_indices(tmp_path / "desk.nedwork") == [0, 1, 2]


def test_only_copy_of_stories_is_recoverable(start_autosave):
    start_autosave(replace(make_small_workspace(), is_only_copy=True)).close()
    assert [draft.story_count for draft in find_abandoned_drafts()] == [12]
