"""Block-wise parsing, tested with a small block size."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nedviewer.readers.formats import streaming
from nedviewer.readers.formats.line_parser import find_byte_offsets
from nedviewer.support.errors import InputError
from tests.readers.examples import to_csv, to_json_lines

TEXTS = [f'Märta said "{number}"\nand left' + "€" * (number % 7) for number in range(300)]
CSV = to_csv([["id", "text"], *enumerate(TEXTS)])


@pytest.fixture(params=[499, 1024])
def read(read, request, monkeypatch):
    monkeypatch.setattr(streaming, "_READ_BYTES", request.param)
    return read


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("content", [CSV, to_json_lines({"text": text} for text in TEXTS)], ids=["csv", "json"])
def test_rows_and_characters_can_span_blocks(read, content, line_end):
    assert read(content.replace("\n", line_end)).stories.texts.to_pylist() == TEXTS


def test_error_in_late_block_reports_line_number(read):
    with pytest.raises(InputError, match="line 602: a quoted cell is not closed"):
        read(CSV + '300,"Never closed\n301,The last\n')


def test_non_utf8_in_last_block_is_detected(read):
    stream = read(("text\n" + "A plain story\n" * 300 + "The café costs £3\n").encode("cp1252"))
    assert (len(stream), stream.stories.get_text(300)) == (301, "The café costs £3")


@given(st.binary().map(lambda data: data.replace(b"\1", b"\0")))
def test_find_byte_offsets_matches_linear_scan(data):
    assert find_byte_offsets(data, "\0").tolist() == [offset for offset, byte in enumerate(data) if not byte]
