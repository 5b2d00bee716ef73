import pytest

from nedviewer.monitor.output import ResumableOutput
from nedviewer.support.errors import WriteError

HEADER, OLD_ROWS, NEW_ROWS = b"id,title\n", b"1,a\n", b'2,"b\n2,"" c"\n3,d\n'


@pytest.mark.parametrize("old_rows", [b"", OLD_ROWS])
def test_append_completes_write_interrupted_at_any_byte(tmp_path, old_rows):
    path, expected = tmp_path / "live.csv", HEADER + old_rows + NEW_ROWS
    for size in range(len(HEADER + old_rows) if old_rows else 0, len(expected) + 1):
        path.write_bytes(expected[:size])
        ResumableOutput(path).append_rows(HEADER, NEW_ROWS)
        assert path.read_bytes() == expected


def test_other_columns_are_rejected(tmp_path):
    (path := tmp_path / "live.csv").write_bytes(HEADER + OLD_ROWS)
    with pytest.raises(WriteError, match="has the columns 'id,title', not 'id,title,alarm'"):
        ResumableOutput(path).append_rows(b"id,title,alarm\n", NEW_ROWS)
    assert path.read_bytes() == HEADER + OLD_ROWS
