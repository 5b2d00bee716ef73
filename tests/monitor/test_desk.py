import shlex
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import nedviewer
from nedviewer.api import detection
from nedviewer.detectors.fused import time_model
from nedviewer.detectors.registry import DETECTORS
from nedviewer.monitor import desk as desk_module
from nedviewer.monitor.desk import Desk
from nedviewer.readers.read import convert_frame_to_stream
from nedviewer.runs.settings import Settings, write_settings
from nedviewer.support.progress import Progress
from nedviewer.text import counts
from nedviewer.text.stored_counts import CountsBlock
from nedviewer.text.vectors import TfidfVectors
from nedviewer.workspace.autosave import AutosaveService
from nedviewer.workspace.checkpoints import CHECKPOINT
from nedviewer.workspace.database import WorkspaceDatabase
from nedviewer.workspace.events import GROUPER_STATE, store_grouping
from nedviewer.workspace.reader import read_workspace
from nedviewer.workspace.workspace import Workspace
from nedviewer.workspace.writer import write_workspace
from tests.embedding_models import create_tiny_model
from tests.support import FIXTURE_DIRECTORY
from tests.workspace.examples import add_run, add_verdict

pytestmark = pytest.mark.filterwarnings("ignore::nedviewer.InputNotice")
STORIES = nedviewer.read(nedviewer.SAMPLE).head(150)
OVERLAPPING_RANGES = (0, 60), (40, 61), (61, 110), (0, 110), (100, 150)
DETECTOR_NAMES = [name for name in DETECTORS if name not in ("semantic", "topic-conditioned")]


@pytest.fixture
def path(tmp_path, monkeypatch):
    """A workspace path. Every update stores its term counts, as that of a long stream does."""
    monkeypatch.setattr(desk_module, "_MAX_UNCOUNTED_STORY_COUNT", 0)
    return tmp_path / "desk.nedwork"


def update_in_parts(path, stories, detector=None, **options):
    parts = [nedviewer.update(path, stories[start:stop], detector, **options) for start, stop in OVERLAPPING_RANGES]
    return pd.concat([part for part in parts if len(part)], ignore_index=True)


def assert_equal_rows(actual, expected):
    pd.testing.assert_frame_equal(actual, expected.reset_index(drop=True), check_exact=True)


@pytest.mark.parametrize("retention", [None, 20])
@pytest.mark.parametrize("detector", DETECTOR_NAMES)
@pytest.mark.slow
def test_overlapping_updates_equal_one_pass(path, detector, retention):
    actual = update_in_parts(path, STORIES, detector, threshold=0.5, retention=retention)
    assert_equal_rows(actual, nedviewer.detect(STORIES, detector, threshold=0.5))


@pytest.mark.parametrize("retention", [None, 20])
@pytest.mark.parametrize("columns", [["time", "title", "text"], ["text"]], ids=str)
def test_exports_without_ids_are_numbered_as_in_one_pass(path, columns, retention):
    stories = STORIES[columns].drop_duplicates()
    assert_equal_rows(update_in_parts(path, stories, retention=retention), nedviewer.detect(stories))


@pytest.mark.parametrize(
    "options", [{"window": "2d"}, {"idf": "static", "warm_up": 30}, {"language": "en"}, {"vlen": 10}], ids=str
)
@pytest.mark.slow
def test_updates_with_options_equal_one_pass(path, options):
    assert_equal_rows(update_in_parts(path, STORIES, retention=20, **options), nedviewer.detect(STORIES, **options))


def test_topic_conditioned_updates_equal_one_pass_and_retain_text(path, tmp_path):
    nedviewer.Classification(nedviewer.SAMPLE).save_topics(tmp_path / "topics.nedmodel")
    options = {"model": str(tmp_path / "topics.nedmodel")}
    with pytest.warns(nedviewer.InputNotice, match="retention dropped no text"):
        actual = update_in_parts(path, STORIES, retention=20, **options)
    assert_equal_rows(actual, nedviewer.detect(STORIES, **options))


@pytest.mark.parametrize("retention", [None, 20])
@pytest.mark.slow
def test_semantic_updates_equal_one_pass(path, tmp_path, retention):
    options = {"detector": "semantic", "embeddings": str(create_tiny_model(tmp_path / "tiny"))}
    actual = update_in_parts(path, STORIES, retention=retention, **options)
    assert_equal_rows(actual, nedviewer.detect(STORIES, **options))
    assert (nedviewer.read(path).text == "").sum() == (130 if retention else 0)


def test_updates_carry_on_events(path):
    update_in_parts(path, STORIES, retention=20)
    stored = read_workspace(path)
    expected = add_run(Workspace.from_stream(convert_frame_to_stream(STORIES)), "fused")
    expected = store_grouping(expected, expected.current_run)
    for key in ("parents", "join_scores"):
        np.testing.assert_array_equal(
            *(workspace.get_part(GROUPER_STATE, workspace.current_run)[key] for workspace in (stored, expected))
        )


def test_update_tokenizes_only_new_stories(path, monkeypatch):
    nedviewer.update(path, STORIES[:140])
    sizes, tokenize = [], counts._tokenize_stories
    monkeypatch.setattr(counts, "_tokenize_stories", lambda stories: sizes.append(len(stories)) or tokenize(stories))
    nedviewer.update(path, STORIES)
    assert sum(sizes) == 10


def test_update_weights_only_stories_after_checkpoint(path, monkeypatch):
    nedviewer.update(path, STORIES[:140])
    starts, weight_batch, advance = [], TfidfVectors._weight_batch, time_model._update_posterior
    monkeypatch.setattr(TfidfVectors, "_weight_batch", lambda *args: starts.append(args[1]) or weight_batch(*args))
    monkeypatch.setattr(time_model, "_update_posterior", lambda *args: starts.append(args[2]) or advance(*args))
    nedviewer.update(path, STORIES)
    assert starts == [140, 140]


@pytest.mark.parametrize("checkpoint_count", [60, 140], ids=["behind", "ahead"])
def test_checkpoint_of_other_length_changes_no_score(path, checkpoint_count):
    other_path = path.with_stem("other")
    nedviewer.update(other_path, STORIES[:checkpoint_count])
    nedviewer.update(path, STORIES[:100])
    workspace = read_workspace(path)
    checkpoint, run = read_workspace(other_path).current_run.checkpoint, workspace.current_run
    workspace = workspace.append_stories(convert_frame_to_stream(STORIES[100:140]))
    write_workspace(path, workspace.with_part(CHECKPOINT, checkpoint, run))
    assert_equal_rows(nedviewer.update(path, STORIES), nedviewer.detect(STORIES)[140:])


@pytest.mark.parametrize("key", ["vectors.weights", "vectors.frequencies", "time.recent starts", "time.posterior"])
def test_truncated_checkpoint_is_rejected(path, key):
    nedviewer.update(path, STORIES[:100])
    workspace = read_workspace(path)
    run = workspace.current_run
    write_workspace(path, workspace.with_part(CHECKPOINT, {**run.checkpoint, key: run.checkpoint[key][1:]}, run))
    with pytest.raises(nedviewer.CorruptFileError, match=key):
        nedviewer.update(path, STORIES)


def test_reused_id_is_added_once(path):
    def make_export(date, text):
        return pd.DataFrame({"id": ["a"], "time": [date], "title": ["Weather"], "text": [text]})

    nedviewer.update(path, make_export("2024-03-01", "Sunny across the north"))
    assert nedviewer.update(path, make_export("2024-03-01", "Sunny across the north, corrected")).empty
    assert nedviewer.update(path, make_export("2024-03-02", "Gales close every harbour")).id.tolist() == ["a~2"]
    assert nedviewer.update(path, make_export("2024-03-02", "Gales close every harbour")).empty


def test_consecutive_real_ids_retain_reprints_and_recognise_edits(path):
    stories = pd.DataFrame(
        {"id": list("1234"), "time": "2024-03-01", "title": ["Port shut", "Mayor quits", "Mayor quits", "Flood"]}
    ).assign(text="Details follow")
    nedviewer.update(path, stories[:2])
    assert nedviewer.update(path, stories[2:3]).id.tolist() == ["3"]
    stories.loc[0, "text"] = "Details corrected"
    assert nedviewer.update(path, stories).id.tolist() == ["4"]


def test_late_stories_are_scored_in_order_of_arrival(path):
    nedviewer.update(path, STORIES[20:100])
    with pytest.warns(nedviewer.InputNotice, match="dated before the history's last"):
        actual = nedviewer.update(path, STORIES[:20])
    assert_equal_rows(actual, nedviewer.detect(pd.concat([STORIES[20:100], STORIES[:20]]), order="file")[80:])


def test_gap_after_history_is_reported():
    later = STORIES[100:].assign(time=lambda stories: stories.time + pd.Timedelta(days=9))
    with pytest.warns(nedviewer.InputNotice, match="starts 9 days after the history's last story"):
        nedviewer.detect(later, history=STORIES[:100])


def test_consecutive_or_overlapping_exports_report_no_gap():
    stories = pd.DataFrame({"time": ["2024-03-01"] * 2 + ["2024-03-02", "2024-03-09"], "text": list("wxyz")})
    with warnings.catch_warnings(record=True, action="always") as notices:
        nedviewer.detect(stories[2:3], history=stories[:2])
        nedviewer.detect(stories[2:], history=stories[:3])
    assert [str(notice.message) for notice in notices] == ["DataFrame: skipped 1 story already there"]


def test_detect_with_history_changes_nothing(path):
    nedviewer.update(path, STORIES[:100], "kr", threshold=0.8)
    content, expected = path.read_bytes(), nedviewer.detect(STORIES, "kr", threshold=0.8)[100:]
    assert_equal_rows(nedviewer.detect(STORIES[90:], history=path), expected)
    assert_equal_rows(nedviewer.detect(STORIES[90:], "kr", threshold=0.8, history=STORIES[:100]), expected)
    assert_equal_rows(nedviewer.detect(STORIES[90:], "nn", history=path), nedviewer.detect(STORIES, "nn")[100:])
    assert path.read_bytes() == content


def test_settings_name_history(path, tmp_path):
    settings_path, expected = tmp_path / "tuned.json", nedviewer.detect(STORIES, "nn", threshold=0.7)[100:]
    write_settings(settings_path, Settings.from_values("nn"), 0.7, path)
    with pytest.raises(nedviewer.ReadError, match=r"its history .* does not exist"):
        nedviewer.update(path, STORIES[100:], settings=settings_path)
    assert nedviewer.detect(STORIES[100:], settings=settings_path, history=False).novelty[0] == 1
    nedviewer.update(path, STORIES[:100])
    assert_equal_rows(nedviewer.detect(STORIES[100:], settings=settings_path), expected)
    assert_equal_rows(nedviewer.update(tmp_path / "other.nedwork", STORIES[100:], settings=settings_path), expected)


@pytest.fixture
def settings_path(path):
    """A settings file whose history has the first 100 stories."""
    nedviewer.update(path, STORIES[:100])
    write_settings(path.with_suffix(".json"), Settings.from_values(), 0.5, path)
    return path.with_suffix(".json")


def test_events_continue_history_of_settings(settings_path):
    # Broad events, so that some span the end of the history.
    expected = nedviewer.detect_events(STORIES, granularity=-3)
    actual = nedviewer.detect_events(STORIES[90:], settings=settings_path, granularity=-3)
    assert_equal_rows(actual.assignments, expected.assignments[100:])
    assert_equal_rows(actual.events, expected.events[expected.events.event_id.isin(actual.assignments.event_id)])
    assert actual.assignments.event_id.isin(STORIES.id[:100]).any()
    alone = nedviewer.detect_events(STORIES[90:], settings=settings_path, history=False)
    assert_equal_rows(alone.assignments, nedviewer.detect_events(STORIES[90:]).assignments)


def test_workspace_is_not_its_own_history(path, settings_path):
    assert_equal_rows(nedviewer.detect(path, settings=settings_path), nedviewer.detect(STORIES[:100], threshold=0.5))
    assert len(nedviewer.detect_events(path, settings=settings_path).assignments) == 100


@pytest.mark.parametrize("columns", [["id", "time", "title", "text"], list(STORIES)], ids=["briefing", "labelled"])
@pytest.mark.slow
def test_report_covers_stories_after_history(path, settings_path, tmp_path, monkeypatch, columns):
    contexts, render = [], detection.render_report
    monkeypatch.setattr(detection, "render_report", lambda *args: contexts.append(args[0]) or render(*args))
    page = nedviewer.report(STORIES[columns][90:], tmp_path / "report.html", settings=settings_path).read_text()
    assert '<p class="muted">50 stories' in page and "after a history of 100 stories" in page
    [context] = contexts
    assert context.detect_command.endswith(f"--history {shlex.quote(str(path))} -o scores.csv")
    expected_alarms = nedviewer.detect(STORIES, threshold=0.5).alarm & (STORIES.index >= 100)
    assert context.evaluation.get_alarm_mask(0.5).tolist() == expected_alarms.tolist()
    assert not context.evaluation.roles[:100].any()
    with pytest.raises(nedviewer.InputError, match="its history already has every story"):
        nedviewer.report(STORIES[:90], tmp_path / "report.html", settings=settings_path)


def test_existing_workspace_reports_ignored_options(path):
    with warnings.catch_warnings(action="error"):
        nedviewer.update(path, STORIES[:50], "nn", threshold=0.7)
        nedviewer.update(path, STORIES[50:100], "nn", threshold=0.7)
    with pytest.warns(nedviewer.InputNotice, match="uses its current run, “nn”, with the threshold 0.7"):
        actual = nedviewer.update(path, STORIES[100:], "kr")
    assert_equal_rows(actual, nedviewer.detect(STORIES, "nn", threshold=0.7)[100:])


def test_released_workspace_is_updated(path):
    path.write_bytes((FIXTURE_DIRECTORY / "learned.nedwork").read_bytes())
    before = read_workspace(path)
    assert len(nedviewer.update(path, STORIES[:10].assign(id=lambda stories: "new-" + stories.id))) == 10
    after = read_workspace(path)
    assert (len(after.stream), after.review) == (len(before.stream) + 10, before.review)


def test_rows_stored_but_not_delivered_are_delivered_by_next_update(path):
    def fail_delivery(update):
        raise BrokenPipeError

    nedviewer.update(path, STORIES[:50])
    with closing(Desk(path, pytest.fail, print)) as desk, pytest.raises(BrokenPipeError):
        desk.add_stories(convert_frame_to_stream(STORIES[50:100]), fail_delivery)
    assert_equal_rows(nedviewer.update(path, STORIES[100:]), nedviewer.detect(STORIES)[50:])
    assert nedviewer.update(path, STORIES).empty


def test_concurrent_updates_add_each_story_once(path):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda stop: nedviewer.update(path, STORIES[:stop], "nn"), (50, 100, 150)))
    expected = nedviewer.detect(STORIES, "nn").set_index("id").novelty
    assert pd.concat(results).set_index("id").novelty.sort_index().equals(expected.sort_index())
    assert read_workspace(path).stream.ids.to_pylist() == STORIES.id.tolist()


@pytest.mark.parametrize("merges_before_closing", [True, False])
def test_update_of_open_workspace_loses_nothing(path, merges_before_closing):
    nedviewer.update(path, STORIES[:50])
    autosave = AutosaveService.open(path, Progress())
    autosave.commit_review(add_verdict(autosave.workspace, 1))
    rows = [nedviewer.update(path, STORIES[start:stop]) for start, stop in ((40, 80), (70, 100))]
    autosave.commit_review(add_verdict(autosave.workspace, 2))
    if merges_before_closing:
        autosave._try_write(lambda: None, force=True)
        autosave.schedule_save(autosave.workspace.append_stories(autosave.pop_incoming_stories()))
        autosave._try_write(lambda: None, force=True)
        assert len(autosave.workspace.stream) == 100
    assert autosave.path == path
    autosave.close()
    rows.append(nedviewer.update(path, STORIES))
    assert_equal_rows(pd.concat(rows, ignore_index=True), nedviewer.detect(STORIES)[50:])
    assert nedviewer.read(path).equals(STORIES)
    assert sorted(read_workspace(path).review.story_reviews) == [1, 2]
    with closing(WorkspaceDatabase(path)) as database:
        assert database.read_incoming_keys() == []


def test_stories_added_on_both_sides_are_merged(path):
    nedviewer.update(path, STORIES[:50])
    autosave = AutosaveService.open(path, Progress())
    nedviewer.update(path, STORIES[55:70])
    autosave.schedule_save(autosave.workspace.append_stories(convert_frame_to_stream(STORIES[50:60])))
    autosave._try_write(lambda: None, force=True)
    autosave.close()
    assert nedviewer.read(path).id.tolist() == STORIES.id[:70].tolist()


def test_retention_spares_recent_and_reviewed_stories(path):
    nedviewer.update(path, STORIES[:100])
    write_workspace(path, add_verdict(read_workspace(path), 3))
    assert nedviewer.read(path).text.equals(STORIES.text[:100])
    nedviewer.update(path, STORIES[100:], retention="1d")
    stored = nedviewer.read(path)
    is_retained = (STORIES.time >= STORIES.time.max() - pd.Timedelta(days=1)) | (STORIES.index == 3)
    assert not is_retained.all()
    assert stored.text.tolist() == STORIES.text.where(is_retained, "").tolist()
    assert stored.title.equals(STORIES.title)


def test_new_run_after_retention_is_exact_or_refused(path):
    nedviewer.update(path, STORIES[:100], retention=20)
    assert_equal_rows(nedviewer.detect(STORIES, "svdd", history=path), nedviewer.detect(STORIES, "svdd")[100:])
    with pytest.raises(nedviewer.OptionError, match="needs text that retention has dropped from the first 80"):
        nedviewer.detect(STORIES, stem=False, history=path)


def test_commands_after_retention_are_exact_or_refused(path, tmp_path):
    stories, model_path = nedviewer.read(nedviewer.SAMPLE), tmp_path / "weights.nedmodel"
    nedviewer.update(path, stories, retention=20)
    assert_equal_rows(nedviewer.detect(path), nedviewer.detect(stories))
    actual, expected = (nedviewer.Classification(source).measure() for source in (path, stories))
    assert actual.micro_f1.equals(expected.micro_f1)
    exported = nedviewer.read(path)
    for call in (
        lambda: nedviewer.sweep(path, "nn"),
        lambda: nedviewer.train(path, model_path),
        lambda: nedviewer.Classification(path, stem=False).measure(),
        lambda: nedviewer.Classification(path).save_topics(model_path),
        lambda: nedviewer.detect(path, stem=False),
        lambda: nedviewer.detect(path, "semantic", embeddings=str(create_tiny_model(tmp_path / "tiny"))),
        lambda: nedviewer.detect(exported),
        lambda: nedviewer.detect_events(exported),
        lambda: nedviewer.detect(STORIES[:1].assign(id="new"), history=exported),
        lambda: nedviewer.update(tmp_path / "other.nedwork", exported),
    ):
        with pytest.raises(nedviewer.InputError, match="text that retention has dropped"):
            call()


def test_out_of_bounds_stored_term_is_rejected(path):
    nedviewer.update(path, STORIES)
    workspace = read_workspace(path)
    [block] = workspace.corpus.stored_counts
    workspace.corpus.stored_counts = (CountsBlock(block.tokenizer, {**block.arrays, "terms": -block.arrays["terms"]}),)
    write_workspace(path, workspace)
    with pytest.raises(nedviewer.CorruptFileError, match="term counts"):
        read_workspace(path)


def test_failed_first_update_creates_no_file(path):
    with pytest.raises(nedviewer.OptionError, match="retention"):
        nedviewer.update(path, STORIES, retention="soon")
    with pytest.raises(nedviewer.OptionError, match="no times"):
        nedviewer.update(path, STORIES[["text"]], window="2d")
    with pytest.raises(nedviewer.WriteError, match="is not a workspace"):
        nedviewer.update(path.with_suffix(".csv"), STORIES)
    assert not list(path.parent.iterdir())
