import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import PurePosixPath, PureWindowsPath

import pytest

from nedviewer.workspace.database import WorkspaceDatabase, build_sqlite_uri
from tests.support import FIXTURE_DIRECTORY

WORKSPACE = FIXTURE_DIRECTORY / "detectors.nedwork"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX file names")


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (PureWindowsPath(r"\\host\share\news desk\a.nedwork"), "file:////host/share/news%20desk/a.nedwork"),
        (PureWindowsPath(r"\\?\UNC\host\share\a.nedwork"), "file:////host/share/a.nedwork"),
        (PureWindowsPath(r"C:\desk\#1 100%.nedwork"), "file:///C:/desk/%231%20100%25.nedwork"),
        (PureWindowsPath(r"\\?\C:\desk\a.nedwork"), "file:///C:/desk/a.nedwork"),
        (PurePosixPath("/desk/é?.nedwork"), "file:///desk/%C3%A9%3F.nedwork"),
    ],
)
def test_uri_has_empty_authority_and_escaped_path(path, expected):
    assert build_sqlite_uri(path, "rw") == f"{expected}?mode=rw"


@posix_only
def test_sqlite_accepts_uri_of_windows_share(tmp_path):
    # POSIX resolves //tmp/name as /tmp/name, so the first two directories act as the host and the share.
    share_path = PureWindowsPath(f"/{shutil.copy(WORKSPACE, tmp_path)}")
    assert share_path.drive.startswith("\\\\")
    with closing(sqlite3.connect(build_sqlite_uri(share_path, "rw"), uri=True)) as connection:
        assert connection.execute("SELECT count(*) FROM records").fetchone()[0] > 0


@posix_only
@pytest.mark.parametrize("name", ["what?mode=ro", "#1", "100%41", "back\\slash é"])
def test_workspace_opens_with_uri_characters_in_name(tmp_path, name):
    with closing(WorkspaceDatabase(WORKSPACE.copy(tmp_path / name))) as database:
        database.check_writable()
        assert database.read_records()
    assert [path.name for path in tmp_path.iterdir()] == [name]
