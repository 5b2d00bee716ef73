"""A file that lacks a stored key is rejected, and new files have the released keys."""

import json
import shutil
import sqlite3
import zipfile
import zlib
from contextlib import closing
from dataclasses import replace

import pytest

import nedviewer
from nedviewer.learning.model_file import load_model
from nedviewer.runs.run import Run
from nedviewer.support.errors import InputError
from nedviewer.workspace.reader import read_workspace
from tests.support import FIXTURE_DIRECTORY

DETECTIONS = json.loads((FIXTURE_DIRECTORY / "detections.json").read_bytes())


@pytest.fixture(autouse=True)
def _use_fixture_directory(monkeypatch):
    monkeypatch.chdir(FIXTURE_DIRECTORY)  # The files name each other by relative path.


@pytest.mark.parametrize("file_name", ["detectors.nedwork", "learned.nedwork"])
def test_each_missing_state_array_is_an_error(file_name):
    workspace = read_workspace(FIXTURE_DIRECTORY / file_name)
    snapshots = {run: run.take_snapshot() for run in workspace.runs if not run.is_imported}
    assert sum(len(snapshot.state) for snapshot in snapshots.values()) > 40
    for run, snapshot in snapshots.items():
        states = [{name: array for name, array in snapshot.state.items() if name != key} for key in snapshot.state]
        for state in [*states, {}] if states else []:
            with pytest.raises(InputError, match=r"is corrupt.*is missing"):
                Run(run.settings, workspace.corpus, replace(snapshot, state=state)).score_remaining()


@pytest.mark.parametrize(
    ("kind", "parent_key"),
    [("workspace", "costs"), ("run", "scores"), ("run", None), ("review", None), ("stories", None), ("events", None)],
)
def test_each_missing_record_key_is_an_error(kind, parent_key, tmp_path):
    path = shutil.copy(FIXTURE_DIRECTORY / "detectors.nedwork", tmp_path / "copy.nedwork")
    with closing(sqlite3.connect(path, autocommit=True)) as connection:
        number, original = connection.execute("SELECT number, body FROM records WHERE kind = ?", [kind]).fetchone()

        def write_body(body):
            checksum = zlib.crc32(f"{kind} {number} {body}".encode())
            query = "UPDATE records SET body = ?, checksum = ? WHERE kind = ? AND number = ?"
            connection.execute(query, [body, checksum, kind, number])

        for key in json.loads(original)[parent_key] if parent_key else json.loads(original):
            body = json.loads(original)
            del (body[parent_key] if parent_key else body)[key]
            write_body(json.dumps(body))
            with pytest.raises(InputError, match="corrupt"):
                read_workspace(path)
        write_body(json.dumps(json.loads(original)))
    assert read_workspace(path).runs


@pytest.mark.slow
@pytest.mark.parametrize("file_name", [name for name in DETECTIONS if name.endswith(".nedmodel")])
def test_each_missing_model_member_is_an_error(file_name, tmp_path):
    arguments = DETECTIONS[file_name]["arguments"] | {"model": tmp_path / "model"}
    with zipfile.ZipFile(file_name) as original:
        for missing_name in original.namelist():
            with zipfile.ZipFile(tmp_path / "model", "w") as copy:
                for name in set(original.namelist()) - {missing_name}:
                    copy.writestr(name, original.read(name))
            with pytest.raises(InputError, match="corrupt"):
                nedviewer.detect("stories.jsonl", **arguments)


def test_new_model_has_released_details(tmp_path):
    classification = nedviewer.Classification(nedviewer.SAMPLE, test_share=0.6, language="english")
    classification.save_model(tmp_path / "model", weighting="tfidf-ie")
    expected = load_model(FIXTURE_DIRECTORY / "weighting.nedmodel").details
    details = load_model(tmp_path / "model").details
    for name, values in expected.items():
        assert values.items() <= details[name].items()
