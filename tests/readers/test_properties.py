"""Round trips and fuzzing: a reader returns a stream or raises a one-line `InputError`."""

import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nedviewer.readers.cells import are_all_distinct, build_text_column
from nedviewer.readers.dates import parse_dates
from nedviewer.readers.formats.html import strip_markup
from nedviewer.support.errors import InputError
from tests.readers.examples import RECORDS, read_content, to_csv, to_json_lines, to_rss

fuzz_settings = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", "60")))
texts = st.lists(st.text('ab ,;\t|"\n\\{<é東', max_size=12).map(str.strip), min_size=1, max_size=6)


@fuzz_settings
@given(texts, st.sampled_from(",;\t|"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_csv_round_trip(shared_directory, texts, delimiter, encoding):
    content = to_csv([("id", "text"), *enumerate(texts)], delimiter=delimiter).encode(encoding)
    try:
        assert read_content(shared_directory, content).stories.texts.to_pylist() == texts
    except InputError as error:
        assert delimiter == "\t" and "could also be rows" in str(error)


@fuzz_settings
@given(st.lists(st.builds(str.__add__, st.text("a\0é", max_size=9), st.sampled_from(["", "/story.html"]))))
def test_are_all_distinct_agrees_with_set(ids):
    assert are_all_distinct(build_text_column(["cut off", *ids])[1:]) == (len(set(ids)) == len(ids))


@pytest.mark.slow
@fuzz_settings
@given(st.lists(st.text(), min_size=1, max_size=6))
def test_json_lines_round_trip(shared_directory, texts):
    content = to_json_lines({"text": text} for text in texts)
    assert read_content(shared_directory, content).stories.texts.to_pylist() == texts


VALID_FILES = {
    "csv": to_csv(),
    "lines": to_json_lines(),
    "json": json.dumps({"articles": RECORDS}),
    "rss": to_rss(1, 2, "<description>&lt;p&gt;Text</description><category>x</category>"),
    "tdt": "<DOC><DOCNO>1</DOCNO><DATE_TIME>1/2/1998</DATE_TIME><TEXT><P>A &LR; b</P></TEXT></DOC>\n" * 2,
    "reuters": '<REUTERS NEWID="1"><DATE>2-MAR-1987 15:01:01</DATE><TEXT><BODY>A</BODY></TEXT></REUTERS>',
}
fragments = st.sampled_from([*(bytes([byte]) for byte in b'"\n\r\0,;<>{}[]&\\9'), b"\\ud800", b"null", b"&#0;"])
mutations = st.lists(st.tuples(st.integers(0, 700), st.integers(0, 30), fragments | st.binary(max_size=4)), max_size=4)


def assert_stream_or_input_error(directory, content):
    try:
        stream = read_content(directory, content)
    except InputError as error:
        assert "\n" not in str(error)
        assert "news" in str(error)
    else:
        stream.stories.texts.validate(full=True)
        assert len(set(stream.ids.to_pylist())) == len(stream.events) == len(stream) > 0


@pytest.mark.parametrize("kind", VALID_FILES)
@fuzz_settings
@given(edits=mutations)
def test_corrupt_file_yields_stream_or_input_error(shared_directory, kind, edits):
    content = bytearray(VALID_FILES[kind].encode())
    for offset, length, fragment in edits:
        offset %= len(content) + 1
        content[offset : offset + length] = fragment
    assert_stream_or_input_error(shared_directory, bytes(content))


keys = st.sampled_from(["text", "title", "id", "time", "date", "event", "source", "name", "x", ""])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=8,
)


@fuzz_settings
@given(st.lists(values | st.dictionaries(keys, values), max_size=3))
def test_arbitrary_json_yields_stream_or_input_error(shared_directory, records):
    assert_stream_or_input_error(shared_directory, to_json_lines(records))
    assert_stream_or_input_error(shared_directory, json.dumps(records))


date_parts = st.sampled_from([*"0129-/.:+ TZeé年", "00", "12", "31", "2024", "9999", "Mar", "pm", "ET", "Asia/X"])


@fuzz_settings
@given(st.lists(st.lists(date_parts, max_size=12).map("".join), min_size=1, max_size=3))
def test_parsed_date_is_in_range_or_nat(raw_dates):
    dates = parse_dates(build_text_column(raw_dates), "day", str)
    for time, is_unreadable in zip(dates.times.tolist(), dates.unreadable_mask, strict=True):
        assert time is None or (not is_unreadable and 1000 <= time.year < 3000)


@fuzz_settings
@given(st.lists(st.sampled_from(["<p>", "</b>", "<a href='>'>", "<!-- <i> -->", "<style>p{}</style>", "x"])))
def test_strip_markup_leaves_only_text(parts):
    assert strip_markup("".join(parts)).replace("\n", "") == "x" * parts.count("x")
