import gzip
import shutil
import sys
from functools import reduce

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nedviewer.readers.live.files import FileSource
from nedviewer.readers.live.parsing import BatchReader, IncrementalParser
from nedviewer.readers.options import DEFAULT_OPTIONS
from nedviewer.stream.stream import Stream
from tests.readers.examples import COLUMN_NAMES, ROWS, to_csv, to_json_lines, to_rows, write_file

ENCODED_FILES = [
    to_json_lines().encode(),
    to_json_lines().encode("utf-8-sig"),
    to_csv().encode(),
    to_csv().encode("cp1252"),
    to_csv(delimiter=";").replace("\n", "\r\n").encode("utf-8-sig"),
    to_csv([["News export"], [], COLUMN_NAMES, *ROWS], delimiter="\t").encode("utf-16"),
]


def parse_in_chunks(content, split_offsets):
    parser, reader = IncrementalParser("news", None), BatchReader(DEFAULT_OPTIONS)
    chunks = [content[start:stop] for start, stop in zip([0, *split_offsets], [*split_offsets, None], strict=True)]
    tables = [parser.parse_chunk(chunk).table for chunk in chunks] + [parser.parse_chunk(b"", is_final=True).table]
    return reduce(Stream.concatenate, [reader.read(table) for table in tables if table])


@pytest.mark.slow
@given(st.sampled_from(ENCODED_FILES), st.lists(st.integers(0, 900), max_size=8).map(sorted))
def test_parser_is_independent_of_chunk_boundaries(content, split_offsets):
    assert to_rows(parse_in_chunks(content, split_offsets)) == ROWS


@pytest.mark.parametrize("content", ENCODED_FILES, ids=range(len(ENCODED_FILES)))
def test_parser_accepts_single_byte_chunks(content):
    assert to_rows(parse_in_chunks(content, range(len(content)))) == ROWS


def append_text(path, text):
    with path.open("ab") as file:
        file.write(text.encode())


def make_json_lines(*texts):
    return to_json_lines({"text": text} for text in texts)


def test_partial_line_is_buffered_and_arrival_order_is_preserved(start_reader, tmp_path):
    path = write_file(tmp_path / "news", '{"text": "One", "time": "2024-03-02"}\n{"text": "Tw')
    reader = start_reader(path)
    assert reader.wait_for_headline("One") == ["One"]
    append_text(path, 'o", "time": "2024-03-01", "event": "e"}\n')
    reader.wait_for_headline("Two")
    assert to_rows(reader.stream)[1] == ["2", "2024-03-01T00:00:00", "", "Two", "e"]
    assert reader.warnings == []


def test_invalid_line_or_date_warns_and_continues(start_reader, tmp_path):
    reader = start_reader(path := write_file(tmp_path / "news", ""))
    append_text(path, make_json_lines("One") + "{broken\n" + '{"text": "Two", "time": "soon"}\n')
    assert reader.wait_for_headline("Two") == ["One", "Two"]
    reader.wait_for_warning("line 2: is not valid JSON")
    reader.wait_for_warning("line 3: 'soon' cannot be read as a date; 1 story kept with no time")


def test_inferred_date_order_persists_across_batches(start_reader, tmp_path):
    reader = start_reader(path := write_file(tmp_path / "news", "time,text\n29/02/2024,One\n"))
    reader.wait_for_headline("One")
    append_text(path, "01/03/2024,Two\n")
    reader.wait_for_headline("Two")
    assert to_rows(reader.stream)[1][1] == "2024-03-01T00:00:00"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("time,text\n01/03/2024,One\n", "date_order="),
        ("id,price\n1,2\n", "no column holds story text"),
        (gzip.compress(b"text\nOne\n", mtime=0), "cannot be followed"),
        ('[\n{"text": "One"}\n]\n', "cannot be followed"),
        ("a" * (17 << 20), "larger than the limit"),
    ],
    ids=["dates", "columns", "gzip", "json", "endless line"],
)
def test_unsupported_input_raises(start_reader, tmp_path, content, message):
    assert message in start_reader(write_file(tmp_path / "news", content)).wait_for_error()


def test_missing_file_raises(start_reader, tmp_path):
    assert "no such file" in start_reader(tmp_path / "news").wait_for_error()


@pytest.mark.parametrize("content", [to_json_lines(), make_json_lines("One", "One", "Two")], ids=["ids", "numbered"])
def test_existing_stories_are_not_redelivered(start_reader, read, tmp_path, content):
    existing_stream = read(content)
    append_text(tmp_path / "news", make_json_lines("New"))
    assert start_reader(tmp_path / "news", existing_stream=existing_stream).wait_for_headline("New") == ["New"]


def test_rewritten_file_yields_no_duplicates(start_reader, tmp_path):
    reader = start_reader(path := write_file(tmp_path / "news", make_json_lines("One", "Two")))
    reader.wait_for_headline("Two")
    write_file(path, make_json_lines("Two", "Three"))
    assert reader.wait_for_headline("Three") == ["One", "Two", "Three"]
    assert len(reader.stream.ids.unique()) == 3


class TestRotation:
    """The tests poll explicitly, so that each rotation completes between two polls."""

    @pytest.fixture(autouse=True)
    def open_source(self, tmp_path):
        self.path, self.rotated_path = write_file(tmp_path / "news.csv", "id,text\na,One\n"), tmp_path / "news.csv.1"
        self.source = FileSource(self.path)
        assert self.poll_texts() == ["One"]
        yield
        self.source.close()

    def poll_texts(self):
        tables = [batch.table for batch in self.source.poll_file() if batch.table]
        return [text for table in tables for text in table.get_trimmed_text("text").to_pylist()]

    def test_rename_preserves_unread_lines(self):
        append_text(self.path, "b,Two\nc,Three")
        self.path.rename(self.rotated_path)
        write_file(self.path, "text;id\nFour;d\n")
        assert self.poll_texts() == ["Two", "Three", "Four"]

    @pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be renamed there")
    def test_old_file_is_read_until_writer_switches(self):
        self.path.rename(self.rotated_path)
        assert self.poll_texts() == []
        assert "no such file" in self.source.last_error
        self.path.touch()
        assert self.poll_texts() == []
        append_text(self.rotated_path, "b,Two\n")
        append_text(self.path, "c,Three\n")
        assert self.poll_texts() == ["Two", "Three"]
        assert not self.source.last_error

    def test_copytruncate_without_header_loses_no_rows(self):
        append_text(self.path, "b,Two\n")
        shutil.copy(self.path, self.rotated_path)
        write_file(self.path, "c,Three is longer than all that went before\n")
        assert self.poll_texts() == ["Two", "Three is longer than all that went before"]

    def test_replacement_by_longer_copy_yields_only_new_rows(self):
        write_file(self.rotated_path, "id,text\na,One\nb,Two\n").replace(self.path)
        assert self.poll_texts() == ["Two"]
