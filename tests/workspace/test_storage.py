import json
import sqlite3
import zlib
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nedviewer.detectors.explanation import Query
from nedviewer.detectors.registry import DETECTORS
from nedviewer.evaluation.costs import Costs
from nedviewer.evaluation.trials import Weighting
from nedviewer.review import edits
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings
from nedviewer.support.errors import InputError
from nedviewer.support.files import SAMPLE
from nedviewer.workspace.reader import is_workspace, read_workspace
from nedviewer.workspace.workspace import Workspace
from nedviewer.workspace.writer import write_workspace
from tests.support import make_stream
from tests.workspace.examples import (
    add_run,
    add_stories,
    add_verdict,
    assert_same_scores,
    assert_same_workspace,
    make_small_stream,
    make_small_workspace,
)


@pytest.fixture
def workspace_path(tmp_path):
    return tmp_path / "desk 100% ?#é.nedwork"


def run_sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def rewrite_record(path, kind, mutate):
    [(number, body)] = run_sql(path, "SELECT number, body FROM records WHERE kind = ?", kind)
    body = json.loads(body)
    mutate(body)
    body = json.dumps(body)
    checksum = zlib.crc32(f"{kind} {number} {body}".encode())
    run_sql(path, "UPDATE records SET body = ?, checksum = ? WHERE kind = ?", body, checksum, kind)


def test_workspace_round_trips_through_one_file(sample, workspace_path):
    workspace = add_run(add_run(Workspace.from_stream(sample, Path("gone.jsonl"))), "kr", gamma=10)
    novelty = np.where(np.arange(len(sample)) % 7, np.linspace(-3, 3, len(sample)), np.nan)
    imported = Run.from_novelty("theirs", novelty, workspace.corpus).score_remaining()
    workspace = replace(workspace, thresholds={workspace.runs[0]: 0.1 + 0.2})
    review = add_verdict(workspace, 5).review
    review = review.apply_edit(edits.set_note(review, 5, "'); DROP TABLE records; <b>é\0"))
    review = review.apply_edit(edits.mark_unjudged(review, 6))
    review = review.apply_edit(edits.merge_events(review, sample, 0, *sample.events.names[:2]))
    workspace = replace(
        workspace, runs=(*workspace.runs, imported), review=review, costs=Costs(2, 0.5, 0.1), weighting=Weighting.STORY
    )
    write_workspace(workspace_path, workspace)
    assert_same_workspace(read_workspace(workspace_path), workspace)
    assert list(workspace_path.parent.iterdir()) == [workspace_path]


@pytest.mark.slow
@given(st.lists(st.tuples(st.text(), st.text(), st.lists(st.text(min_size=1), max_size=2)), max_size=5))
def test_arbitrary_text_round_trips(tmp_path_factory, rows):
    titles, texts, events = ([row[index] for row in rows] for index in range(3))
    workspace = Workspace.from_stream(make_stream(texts, events, titles=titles))
    path = tmp_path_factory.getbasetemp() / "any.nedwork"
    write_workspace(path, workspace)
    assert_same_workspace(read_workspace(path), workspace)


@pytest.mark.parametrize("detector", [name for name in DETECTORS if name not in ("semantic", "topic-conditioned")])
def test_restored_run_resumes_with_identical_scores(detector, workspace_path):
    write_workspace(workspace_path, add_run(Workspace.from_stream(make_small_stream(20)), detector))
    extended = add_stories(read_workspace(workspace_path), make_small_stream(15, 20))
    expected = add_run(Workspace.from_stream(make_small_stream(35)), detector)
    assert_same_scores(extended.current_run.score_remaining().scores, expected.current_run.scores)


def test_restored_run_does_not_need_background_file(tmp_path, workspace_path):
    background = tmp_path / "background.jsonl"
    background.write_bytes(SAMPLE.read_bytes())
    workspace = add_run(Workspace.from_stream(make_small_stream()), background=background, idf="static")
    write_workspace(workspace_path, workspace)
    background.unlink()
    write_workspace(workspace_path, read_workspace(workspace_path))
    assert read_workspace(workspace_path).current_run.detector.explain_score(
        Query(9)
    ) == workspace.current_run.detector.explain_score(Query(9))


def test_unstarted_run_is_stored_with_settings(workspace_path):
    workspace = Workspace.from_stream(make_small_stream())
    write_workspace(workspace_path, replace(workspace, runs=(Run(Settings.from_values("kr"), workspace.corpus),)))
    assert read_workspace(workspace_path).current_run.score_remaining().is_finished


def test_is_workspace_checks_suffix_or_header(saved_path, tmp_path):
    assert is_workspace(saved_path.rename(tmp_path / "renamed"))
    assert is_workspace(tmp_path / "missing.NEDWORK")
    assert not any(map(is_workspace, [SAMPLE, tmp_path, tmp_path / "missing.csv"]))


def test_write_never_replaces_other_file_type(tmp_path):
    source = tmp_path / "news.csv"
    source.write_text("text\nmine\n")
    with pytest.raises(InputError, match=r"news\.csv: is not a workspace"):
        write_workspace(source, make_small_workspace())
    assert source.read_text() == "text\nmine\n"


CORRUPTIONS = {
    "empty": lambda workspace_path: workspace_path.write_bytes(b""),
    "text": lambda workspace_path: workspace_path.write_text("id,text\n" * 100),
    "truncated": lambda workspace_path: workspace_path.write_bytes(workspace_path.read_bytes()[:40_000]),
    "changed story": lambda workspace_path: workspace_path.write_bytes(
        workspace_path.read_bytes().replace(b"Ferry", b"Furry", 1)
    ),
    "changed verdict": lambda workspace_path: workspace_path.write_bytes(
        workspace_path.read_bytes().replace(b'"real error"', b'"unsure"    ')
    ),
    "wrong application id": lambda workspace_path: run_sql(workspace_path, "PRAGMA application_id = 7"),
    "trigger": lambda workspace_path: run_sql(
        workspace_path, "CREATE TRIGGER t AFTER INSERT ON records BEGIN SELECT 1; END"
    ),
    "missing chunk": lambda workspace_path: run_sql(workspace_path, "DELETE FROM pieces WHERE rowid = 2"),
    "missing field": lambda workspace_path: rewrite_record(workspace_path, "workspace", lambda body: body.pop("costs")),
    "object dtype": lambda workspace_path: rewrite_record(
        workspace_path, "events", lambda body: body["codes"].update(type="O")
    ),
    "wrong shape": lambda workspace_path: rewrite_record(
        workspace_path, "run", lambda body: body["scores"]["novelty"].update(shape=[2, 6])
    ),
}


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_corrupt_file_is_rejected_and_unmodified(saved_path, corruption):
    CORRUPTIONS[corruption](saved_path)
    before = saved_path.read_bytes()
    with pytest.raises(InputError, match=r"nedwork: is corrupt, or is not a nedviewer workspace"):
        read_workspace(saved_path)
    assert saved_path.read_bytes() == before


@pytest.mark.slow
def test_bit_flip_is_detected_or_harmless(saved_path):
    original, content = read_workspace(saved_path), saved_path.read_bytes()
    rng = np.random.default_rng(0)
    offsets = [*range(112), *rng.choice(np.flatnonzero(np.frombuffer(content, np.uint8)), 400)]
    rejected_count = 0
    for offset in offsets:
        changed = bytearray(content)
        changed[offset] ^= 1 << rng.integers(8)
        saved_path.write_bytes(changed)
        try:
            assert_same_workspace(read_workspace(saved_path), original)
        except InputError as error:
            rejected_count += str(error).startswith(str(saved_path))
    assert rejected_count > 300


def test_newer_format_error_suggests_upgrade(saved_path):
    run_sql(saved_path, "PRAGMA user_version = 3")
    with pytest.raises(InputError, match=r"later nedviewer \(format 3\); upgrade"):
        read_workspace(saved_path)


def test_unknown_option_error_names_run(saved_path):
    rewrite_record(saved_path, "run", lambda body: body["options"].update(future=1))
    with pytest.raises(InputError, match="the run “nn” needs a later nedviewer"):
        read_workspace(saved_path)


def test_excessive_expansion_is_rejected(saved_path):
    rewrite_record(saved_path, "events", lambda body: body["codes"].update(pieces=body["codes"]["pieces"] * 5000))
    with pytest.raises(InputError, match="would unpack to over 200 times its size"):
        read_workspace(saved_path)


def test_read_does_not_create_missing_file(workspace_path):
    with pytest.raises(InputError, match="cannot be read: the file or its directory is missing"):
        read_workspace(workspace_path)
    assert not workspace_path.exists()
