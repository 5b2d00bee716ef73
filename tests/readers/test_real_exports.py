"""Export conventions of other programs that could silently produce a wrong order, column or row."""

import bz2
import json
from datetime import datetime

import pandas as pd
import pyarrow as pa
import pytest

from nedviewer.readers.read import read_stream
from nedviewer.support.errors import InputError
from tests.readers.examples import COLUMN_NAMES, RECORDS, ROWS, to_csv, to_json_lines, to_rows, to_rss, write_file
from tests.readers.test_formats import FRAME, to_parquet, to_xlsx

PAGES = [{"status": "ok", "articles": page} for page in (RECORDS[:3], [], RECORDS[3:])]
FILE_CONTENTS = {
    "pages as lines": to_json_lines(PAGES),
    "pages in an array": json.dumps(PAGES),
    "nested pages": to_json_lines({"response": {"results": page["articles"]}} for page in PAGES),
    "a list for each key": json.dumps({"home": RECORDS[:1], "sport": [], "world": RECORDS[1:]}),
    "stories with lists": to_json_lines({**record, "items": [{"title": "Photo"}]} for record in RECORDS),
    "pasted with marks": "".join("\ufeff" + to_csv([COLUMN_NAMES, row]) for row in ROWS),
    "pasted and quoted": "".join("\ufeff" + to_csv([COLUMN_NAMES, row], quoting=1) for row in ROWS),
    "empty rows": to_parquet(pa.Table.from_pandas(FRAME).take([0, 1, None, 2, 3, None])),
    "stories beside sources": json.dumps({"sources": [{"description": "A wire"}], "articles": RECORDS}),
    "a column twice": to_parquet(pa.Table.from_pandas(FRAME).append_column("text", pa.array(["x"] * 4))),
}


def format_times(stream):
    return [row[1][:16] for row in to_rows(stream)]


@pytest.mark.parametrize("content", FILE_CONTENTS.values(), ids=list(FILE_CONTENTS))
def test_export_variants_yield_same_stream(read, content):
    assert to_rows(read(content)) == ROWS


def test_json_pages_are_expanded_in_late_blocks(read):
    pages = ({"articles": [{"text": f"Story {number}"}, {"text": f"Sequel {number}"}]} for number in range(2000))
    assert len(read(to_json_lines(pages))) == 4000


@pytest.mark.parametrize(
    ("header", "later", "earlier"),
    [
        ("date,timestamp", "2024-03-01,2024-03-01T10:00", "2024-03-01,2024-03-01T09:00"),
        ("date,published", "03/01/2024,1709287200", "03/01/2024,1709283600"),
        ("time,date", "3,2024-03-01 10:00", "5,2024-03-01 09:00"),
        ("created_utc", "1709287200.0", "1709283600.0"),
        ("Year,Month,Day,Time", "2024,3,1,10:00", "2024,March,1,09:00"),
        ("date,time", "2024-03-01T00:00:00Z,10:00", "2024-03-01T00:00:00Z,09:00"),
    ],
)
def test_time_columns_are_inferred(read, header, later, earlier):
    stream = read(f"{header},text\n{later},Later\n{earlier},Earlier\n")
    assert format_times(stream) == ["2024-03-01T09:00", "2024-03-01T10:00"]
    assert stream.stories.get_text(0) == "Earlier"


def test_unrelated_timestamp_column_is_ignored(read):
    assert format_times(read("date,created_at,text\n2024-03-01,2024-06-01T10:00,A\n")) == ["2024-03-01T00:00"]


def test_numeric_id_column_is_not_a_time(read):
    assert not read("candidate_id,text\n1709287200,A\n").stories.has_times


def test_time_of_day_without_colon_is_not_a_year(read):
    stream = read("Date,Time,Text\n2024-03-14,1800,B\n2024-03-13,1900,A\n")
    assert format_times(stream) == ["2024-03-13T00:00", "2024-03-14T00:00"]
    assert "'Time' holds plain numbers" in stream.warnings[0]


def test_partition_directories_become_columns(tmp_path):
    FRAME.replace({"event": {"": None}}).to_parquet(tmp_path, partition_cols=["time", "event"])
    assert to_rows(read_stream(tmp_path)) == ROWS


def test_literal_quotes_in_tsv_do_not_join_rows(read):
    texts = ['"Stop, he said', "Plain", 'A nail of 5"', "Last"]
    content = "id\ttext\n" + "".join(f"{number}\t{text}\n" for number, text in enumerate(texts))
    assert read(content).stories.texts.to_pylist() == texts


def test_indented_paragraph_in_quoted_tsv_is_not_a_row(read):
    content = to_csv([("id", "text"), (1, "First\n\tSecond"), (2, "Last")], delimiter="\t")
    assert read(content).stories.texts.to_pylist() == ["First\n\tSecond", "Last"]


def test_ambiguous_quotes_in_tsv_raise(read):
    with pytest.raises(InputError, match="line 2: quotes join lines that could also be rows"):
        read('event\ttext\nstorm\t"Stop, he said\nfire\tA nail of 5"\n')


def test_feed_numeric_dates_are_parsed_unless_ambiguous(read):
    items = [f"<title>{day}</title><pubDate>{day}/03/2024 10:00</pubDate>" for day in (13, 2, 1)]
    assert format_times(read(to_rss(*items)))[0] == "2024-03-01T10:00"
    assert "2 items with no time, since a date such as '2/03/2024 10:00'" in read(to_rss(*items[1:])).warnings[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,title,text\n1,A,B\nid,text,title\n2,C,D\n", "line 3: the header comes again"),
        (
            to_xlsx(News=[["Date", "Text"], [datetime(2024, 1, 3), "A"], ["13/03/2024", "B"]]),
            "probably swapped day and month",
        ),
        (bz2.compress(to_csv().encode()), "bzip2 archive to unpack"),
    ],
    ids=["columns moved", "half converted", "bzip2"],
)
def test_error_message_names_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.fixture
def read_events(read, tmp_path):
    def read_with_labels(labels, **options):
        stream = read("text\nOne\nTwo\nThree\n", labels=write_file(tmp_path / "labels", labels), **options)
        return [row[4] for row in to_rows(stream)]

    return read_with_labels


@pytest.mark.parametrize(
    "labels",
    [
        "id,event\n1,é\n2,e\u0301\n3,#N/A\n",
        "id,event\n1.0,é\n2.0,é\n3.0,\\N\n",
        "id,event,relevant\n1,é,1\n2,é,2\n3,é,0\n",
        "<TOPICSET><ONTOPIC topicid=é docno=1><ONTOPIC topicid=é\n level=YES docno=2></TOPICSET>",
        to_parquet(pa.Table.from_pandas(pd.DataFrame({"id": [1, 2, 3], "event": ["é", "é", None]}))),
    ],
    ids=["accents", "floats", "judgements", "wrapped tags", "parquet"],
)
def test_label_file_variants_yield_same_events(read_events, labels):
    assert read_events(labels) == ["é", "é", ""]


def test_zero_based_label_ids_raise(read_events):
    with pytest.raises(InputError, match="its ids count from 0"):
        read_events("id,event\n0,a\n1,a\n2,b\n")


def test_boolean_label_column_requires_event_column(read_events):
    flags = "id,label\n1,1\n2,0\n3,1\n"
    with pytest.raises(InputError, match="holds only '0', '1'"):
        read_events(flags)
    assert read_events(flags, columns={"event": "label"}) == ["1", "0", "1"]


def test_no_break_space_in_label_is_normalized(read):
    stream = read("text,event\nOne,Port fire\nTwo,Port\xa0fire\n")
    assert stream.events.names == ("Port fire",) and not stream.warnings


@pytest.mark.parametrize("variant", ["mayor's by-election", "Mayor’s by-election", "Mayor's by–election."])
def test_labels_differing_in_case_or_punctuation_warn(read, variant):
    stream = read(f"text,event\nOne,Mayor's by-election\nTwo,{variant}\n")
    assert len(stream.events.names) == 2 and "are kept apart" in stream.warnings[0]
