"""Input that would be misread silently: other languages, markup, plain text, feeds, Parquet and Excel."""

import io
import subprocess
import sys
import uuid
from datetime import datetime

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from nedviewer.readers.cells import build_text_column
from nedviewer.readers.dates import parse_dates
from nedviewer.readers.live.parsing import IncrementalParser
from nedviewer.readers.options import ReadOptions
from nedviewer.readers.read import convert_frame_to_stream, read_stream, try_read
from nedviewer.support.errors import InputError
from nedviewer.support.progress import Progress
from tests.readers.examples import ROWS, to_csv, to_json_lines, to_rows, to_rss, write_file
from tests.readers.test_columns import PROSE, make_csv
from tests.readers.test_downloads import FIXTURE_DIRECTORY
from tests.readers.test_formats import to_parquet, to_xlsx

BODIES = [f"{sentence}, and the people who live nearby were told about it on the same day." for sentence in PROSE]


@pytest.mark.parametrize(
    "raw_date",
    [
        "Di., 2. April 2024, 14:45 Uhr",
        "mar., 2 de abril de 2024 a las 14:45",
        "terça-feira, 2 de abril de 2024 às 14h45",
        "2 апреля 2024 г. в 17:45 МСК",
        "2 kwietnia 2024 14:45",
        "2 Nisan 2024 Salı 14:45",
        "2024年4月2日星期二 下午2:45",
        "2024年4月2日 14时45分",
        "2024. 4. 2. 오후 2:45",
        "2024년 4월 2일 (화) 14시 45분",
        "2 avril 2024 7:45 PT",
    ],
)
def test_date_in_another_language_is_parsed(raw_date):
    assert parse_dates(build_text_column([raw_date]), None, str).times.tolist() == [datetime(2024, 4, 2, 14, 45)]


@pytest.mark.parametrize("language", ["de", "es", "pt", "ru", "fr", "it", "nl", "pl", "cs", "sv", "fi", "tr", "el"])
@pytest.mark.parametrize("width", ["long", "full"])
def test_every_month_name_is_parsed(language, width):
    from babel.dates import format_date

    expected = [datetime(2024, month, 15) for month in range(1, 13)]
    raw_dates = [format_date(value, width, language) for value in expected]
    assert parse_dates(build_text_column(raw_dates), None, str).times.tolist() == expected


@pytest.mark.slow
def test_english_file_does_not_load_locale_data(tmp_path):
    path = write_file(tmp_path / "news", make_csv(posted=["15 March 2024"] * 3, title=PROSE, remark=BODIES))
    script = "import sys, pathlib; from nedviewer.readers.read import read_stream as read; "
    script += "read(pathlib.Path(sys.argv[1])); print('babel' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True).strip() == "False"


@pytest.mark.parametrize("header", ["标题,正文,发布时间", "제목,본문,일자", "título,conteúdo,data"])
def test_header_in_another_language_is_mapped(read, header):
    stream = read(f"{header}\nA,B,2024-03-01\n")
    assert (to_rows(stream), stream.warnings) == ([["1", "2024-03-01T00:00:00", "A", "B", ""]], ())


@pytest.mark.parametrize(("name", "value"), [("tarehe", "15 Machi 2024"), ("post_date", "2 hours ago")])
def test_unreadable_date_column_warns(read, name, value):
    (warning,) = read(make_csv(text=PROSE, **{name: [value] * 3})).warnings
    assert f"{name!r} seems to hold dates, but {value!r} cannot be read" in warning


@pytest.mark.parametrize("name", ["title", "summary"])
def test_longest_prose_column_is_text(read, name):
    stream = read(make_csv(**{name: PROSE}, remark=PROSE[::-1], report=BODIES))
    assert stream.stories.texts.to_pylist() == BODIES
    assert "'report'" in stream.warnings[0]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("<p>One &amp; <b>two</b></p><p>3 &lt; 4</p>", "One & two\n3 < 4"),
        ("Caf&eacute;&nbsp;&#8217;s", "Café ’s"),
        ("&lt;b&gt;Escaped&lt;/b&gt; markup", "Escaped markup"),
        ("['One.', \"Two's.\"]", "One.\nTwo's."),
        ("{'id': None, 'name': 'Wire'}", "Wire"),
        *((text, text) for text in ["Shares of <BP> and <A> rose", "R&D; see ?a=1&copy=2", "['Quoted' words] follow"]),
    ],
)
def test_cell_is_converted_to_plain_text(read, cell, expected):
    stories = read(make_csv(title=["Plain", cell], text=[cell, "Plain"])).stories
    assert (stories.titles.to_pylist(), stories.texts.to_pylist()) == (["Plain", expected], [expected, "Plain"])


def test_feed_text_is_not_decoded_twice(read):
    stream = read(to_rss("<description><![CDATA[<p>Write &lt;b&gt;x&lt;/b&gt;</p>]]></description>"))
    assert stream.stories.get_text(0) == "Write <b>x</b>"


@pytest.mark.parametrize("lines", [PROSE, ["Meeting notes", *PROSE]])
def test_plain_text_is_refused(read, lines):
    with pytest.raises(InputError, match="news: is plain text, not a table"):
        read("\n".join(lines))


def test_text_column_option_reads_each_line_as_story(read):
    assert read("\n".join(PROSE), columns={"text": "Column 1"}).stories.texts.to_pylist() == PROSE


@pytest.mark.parametrize("lines", [["Notes", *PROSE], [f"Today, {sentence}" for sentence in PROSE]])
def test_text_that_may_be_table_needs_preview(tmp_path, lines):
    result = try_read([write_file(tmp_path / "notes", "\n".join(lines))], ReadOptions(), Progress())
    assert (len(result.stream), result.is_unambiguous) == (3, False)


@pytest.mark.parametrize("name", ["nexis.TXT", "proquest.txt"])
def test_download_cannot_be_followed(name):
    with pytest.raises(InputError, match="cannot be followed: it is a download from a news database"):
        IncrementalParser(name, None).parse_chunk((FIXTURE_DIRECTORY / name).read_bytes())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("content", "line_numbers"),
    [(to_csv() + "9,a,b,c,d,e\nbroken\n", "7, 8"), (to_json_lines() + '{"id\n[1]\n', "5, 6")],
    ids=["csv", "json lines"],
)
def test_skip_bad_lines_lists_them(read, content, line_numbers, encoding):
    with pytest.raises(InputError, match="skip_bad_lines skips such lines"):
        read(content.encode(encoding))
    stream = read(content.encode(encoding), skip_bad_lines=True)
    assert to_rows(stream) == ROWS
    assert stream.warnings[0].endswith(f"skipped 2 bad lines: {line_numbers}")
    assert stream.arguments[1:] == ("--skip-bad-lines",)


def test_bad_line_count_is_limited(read):
    with pytest.raises(InputError, match="limit of 1,000 lines"):
        read(to_json_lines() * 300 + "{\n" * 1001, skip_bad_lines=True)


def test_feed_date_in_unknown_zone_is_not_utc(read):
    stream = read(to_rss(1, "<title>A</title><pubDate>Sat, 02 Mar 2024 09:00:00 XQT</pubDate>"))
    assert stream.stories.times.tolist() == [datetime(2024, 3, 1, 9), None]
    assert "unknown time zone" in stream.warnings[0]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be", "utf-8-sig"])
def test_feed_encoding_is_detected(read, encoding):
    assert read(to_rss("<title>Zürich – café</title>").encode(encoding)).stories.get_title(0) == "Zürich – café"


@pytest.mark.parametrize(("medium", "expected"), [("video", "About it"), ("image", "")])
def test_media_description_is_text_only_for_video(read, medium, expected):
    media = f'<media:content url="x" medium="{medium}"/><media:description type="plain">About it</media:description>'
    feed = to_rss(f"<title>A</title>{media}").replace("<rss", '<rss xmlns:media="http://search.yahoo.com/mrss/"')
    assert read(feed).stories.get_text(0) == expected


def test_pandas_period_and_range_index_are_read(read):
    dates = pd.PeriodIndex(["2024-03-01", None, "2024-03-03"], freq="D")
    frame = pd.DataFrame({"date": dates, "text": PROSE}, pd.RangeIndex(100, 106, 2, name="id"))
    for stream in read(frame.to_parquet()), convert_frame_to_stream(frame):
        assert stream.ids.to_pylist() == ["100", "102", "104"]
        assert stream.stories.times.tolist() == [datetime(2024, 3, 1), None, datetime(2024, 3, 3)]


@pytest.mark.slow
def test_period_is_read_before_pandas_registers_its_type(tmp_path):
    pd.DataFrame({"date": pd.PeriodIndex(["2024-03"], freq="M"), "text": ["A"]}).to_parquet(tmp_path / "news")
    script = "import sys, pathlib; from nedviewer.readers.read import read_stream as read; "
    script += "print(read(pathlib.Path(sys.argv[1])).stories.times[0])"
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path / "news"]).startswith(b"2024-03-01T00")


def test_unnamed_time_index_is_time():
    frame = pd.DataFrame({"text": ["A"]}, pd.DatetimeIndex(["2024-03-01 09:00"]))
    assert convert_frame_to_stream(frame).stories.times.tolist() == [datetime(2024, 3, 1, 9)]


def test_parquet_uuid_and_duration_are_read(read):
    story_id = uuid.UUID(int=1)
    columns = {"id": pa.array([story_id.bytes], pa.uuid()), "time": pa.array([3600], pa.duration("s"))}
    stream = read(to_parquet(pa.table(columns | {"date": ["2024-03-01"], "text": ["A"]})))
    assert to_rows(stream) == [[str(story_id), "2024-03-01T01:00:00", "", "A", ""]]


def test_int96_time_does_not_overflow(read):
    file = io.BytesIO()
    table = pa.table({"time": [datetime(1605, 11, 5)], "text": ["A"]})
    pa.parquet.write_table(table, file, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(file.getvalue()).stories.times.tolist() == [datetime(1605, 11, 5)]


def test_visible_sheet_is_preferred(read):
    workbook = openpyxl.load_workbook(io.BytesIO(to_xlsx(Old=[["text"], ["Old"]], New=[["text"], ["New"]])))
    workbook["Old"].sheet_state, workbook.active = "hidden", 1
    workbook.save(file := io.BytesIO())
    assert read(file.getvalue()).stories.get_text(0) == "New"
    assert read(file.getvalue(), sheet="Old").stories.get_text(0) == "Old"


def test_excel_error_cells_and_rounded_ids_warn(read):
    error_warning, id_warning = read(to_xlsx(News=[["id", "title", "text"], [1.5e18, "#NAME?", "A"]])).warnings
    assert "row 2: has the error #NAME?" in error_warning
    assert "'1.5e+18' were stored as floating-point numbers" in id_warning


@pytest.mark.parametrize("has_ids", [True, False])
def test_many_overlapping_tables_are_merged(tmp_path, has_ids):
    for number in range(40):
        columns = {"text": [f"Story {number}", f"Story {number + 1}"]}
        write_file(tmp_path / f"{number}.csv", make_csv(**columns, **({"id": columns["text"]} if has_ids else {})))
    stream = read_stream(tmp_path)
    assert stream.stories.texts.to_pylist() == [f"Story {number}" for number in range(41)]
    assert stream.ids.to_pylist() == [f"Story {number}" if has_ids else str(number + 1) for number in range(41)]
