import gzip
import io
import json
import zipfile
from datetime import datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from nedviewer.readers.options import ReadOptions
from nedviewer.readers.read import convert_frame_to_stream, read_stream
from nedviewer.support.errors import Cancelled, InputError
from nedviewer.support.progress import Progress
from tests.readers.examples import COLUMN_NAMES, RECORDS, ROWS, to_csv, to_json_lines, to_rows, to_rss, write_file


def to_xlsx(**sheets):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    workbook.remove(workbook.active)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(file)
    return file.getvalue()


def to_parquet(table):
    file = io.BytesIO()
    pyarrow.parquet.write_table(table, file)
    return file.getvalue()


DATETIME_ROWS = [[row[0], datetime.fromisoformat(row[1]), *row[2:]] for row in ROWS]
FRAME = pd.DataFrame(DATETIME_ROWS, columns=COLUMN_NAMES)
FILE_CONTENTS = {
    "csv": to_csv(),
    "semicolons": to_csv(delimiter=";"),
    "tabs": to_csv(delimiter="\t"),
    "bars": to_csv(delimiter="|"),
    "separator line": "sep=;\n" + to_csv(delimiter=";"),
    "all quoted": to_csv(quoting=1),
    "byte-order mark": to_csv().encode("utf-8-sig"),
    "utf-16": to_csv(delimiter="\t").encode("utf-16"),
    "windows-1252": to_csv().encode("cp1252"),
    "crlf": to_csv().replace("\n", "\r\n"),
    "cr": to_csv().replace("\n", "\r"),
    "no last line end": to_csv().rstrip("\n"),
    "empty rows": to_csv([[], COLUMN_NAMES, [""] * 5, *ROWS[:2], [], *ROWS[2:], [""] * 5]),
    "title": to_csv([["News export, March"], [], COLUMN_NAMES, *ROWS]),
    "padded title": to_csv([["News export", "", "", "", ""], COLUMN_NAMES, *ROWS]),
    "other headings": to_csv([[" DocNo ", "PublishedAt", "HEADLINE ", "Body", "Event ID"], *ROWS]),
    "header repeated": to_csv([COLUMN_NAMES, *ROWS[:2], COLUMN_NAMES, *ROWS[2:]]),
    "newest first": to_csv([COLUMN_NAMES, *ROWS[::-1]]),
    "pandas index": FRAME.to_csv(),
    "gzip": gzip.compress(to_csv().encode()),
    "json lines": to_json_lines(),
    "json lines, spaced": "\n" + to_json_lines().replace("\n", "\r\n\r\n"),
    "json array": json.dumps(RECORDS),
    "json under a key": json.dumps({"status": "ok", "errors": [{"code": 1}], "articles": RECORDS}, indent=1),
    "json by column": FRAME.to_json(date_format="iso"),
    "excel": to_xlsx(News=[COLUMN_NAMES, *DATETIME_ROWS]),
    "excel with a cover": to_xlsx(Cover=[["Press review"]], News=[["March"], [], COLUMN_NAMES, *DATETIME_ROWS]),
    "parquet": to_parquet(pa.Table.from_pandas(FRAME)),
}


@pytest.mark.parametrize("content", FILE_CONTENTS.values(), ids=list(FILE_CONTENTS))
def test_every_format_yields_same_stream(read, content):
    assert to_rows(read(content)) == ROWS


def test_dataframe_yields_same_stream():
    assert to_rows(convert_frame_to_stream(FRAME.set_index("id"))) == ROWS


def test_csv_cell_can_exceed_128_kb(read):
    text = "a long report, " * 250_000 + "ends"
    assert read(to_csv([["id", "text"], ["1", text], ["2", "short"]])).stories.get_text(0) == text


def test_encoding_option_is_applied(read):
    stream = read("text\n東京で地震があった\n".encode("shift_jis"), encoding="shift_jis")
    assert stream.stories.get_text(0) == "東京で地震があった"


def test_sheet_option_selects_sheet(read):
    workbook = to_xlsx(March=[COLUMN_NAMES, *ROWS[:3]], April=[COLUMN_NAMES, ROWS[3]])
    assert "not 'April'" in read(workbook).warnings[0]
    assert to_rows(read(workbook, sheet="april")) == ROWS[3:]


def test_merged_cell_fills_all_its_rows(read):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for row in [["March"], COLUMN_NAMES, *ROWS]:
        workbook.active.append([None, *row])
    workbook.active.merge_cells("B1:F1")
    workbook.active.merge_cells("F3:F4")
    workbook.save(file)
    assert to_rows(read(file.getvalue())) == ROWS


def test_open_document_is_read(read):
    cells = "".join(
        f'<table:table-row><table:table-cell office:value-type="string"><text:p>{text}</text:p>'
        "</table:table-cell></table:table-row>"
        for text in ("text", "One story")
    )
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as workbook:
        workbook.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        workbook.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        workbook.writestr(
            "content.xml", f'<office:body><table:table table:name="S">{cells}</table:table></office:body>'
        )
    assert read(file.getvalue()).stories.texts.to_pylist() == ["One story"]


@pytest.mark.slow
def test_large_csv_with_multiline_cells_and_stray_quote_is_read(read):
    rows = [[str(number), f'Line one, "{number}"\nline two ' + "x" * (number % 300)] for number in range(60_000)]
    content = to_csv([["id", "text"], *rows[:30_000]]) + 'odd,a 5" nail\n' + to_csv(rows[30_000:])
    texts = read(content).stories.texts.to_pylist()
    assert texts.pop(30_000) == 'a 5" nail'
    assert texts == [text.strip() for _, text in rows]
    with pytest.raises(InputError, match="line 120003: duplicate id '59999', first used at line 120001"):
        read(content + "59999,again\n")


def test_json_nested_keys_and_event_lists_are_read(read):
    stream = read(to_json_lines([{"id": 7, "text": "One", "source": {"name": "Wire"}, "event": ["a", 2]}]))
    assert (stream.get_id(0), stream.get_source(0), stream.events[0]) == ("7", "Wire", ("a", "2"))


def test_json_schema_can_change_in_late_block(read):
    records = [{"id": number, "text": f"Story number {number}"} for number in range(3000)]
    stream = read(to_json_lines([*records, {"id": "x", "text": "The last", "event": "late"}]))
    assert (stream.get_id(2999), stream.get_id(3000), stream.events[3000]) == ("2999", "x", ("late",))


def test_feed_text_has_no_markup(read):
    markup = "<![CDATA[<p>One &amp; <b>two</b></p><script>run()</script><p>3 &lt; 4</p>]]>"
    stream = read(to_rss(2, f"<title>A &amp; B</title><description>{markup}</description>", 2))
    assert stream.stories.titles.to_pylist() == ["Story 2", "A & B"]
    assert (stream.stories.get_text(1), stream.get_source(1)) == ("One & two\n3 < 4", "Wire")
    assert "1 repeated item" in stream.warnings[0]


def test_atom_feed_is_read(read):
    entry = "<id>e1</id><title>Storm</title><updated>2024-03-01T10:00:00+01:00</updated><summary>Wind</summary>"
    stream = read(f'<feed xmlns="http://www.w3.org/2005/Atom"><entry>{entry}</entry></feed>')
    assert to_rows(stream) == [["e1", "2024-03-01T09:00:00", "Storm", "Wind", ""]]


def test_feed_items_with_same_guid_are_retained(read):
    assert len(read(to_rss("<guid>x</guid><title>One</title>", "<guid>x</guid><title>Two</title>"))) == 2


def make_tdt_document(number, time, document_type="NEWS STORY"):
    return (
        f"<DOC>\n<DOCNO> N.{number} </DOCNO>\n<DOCTYPE> {document_type} </DOCTYPE>\n<DATE_TIME> {time} </DATE_TIME>\n"
        "<BODY><HEADLINE>\nDam &LR;opens\n</HEADLINE>\n"
        "<TEXT>\n<P>\nA &amp; B.\n</P>\n<P>C.</P></TEXT></BODY>\n</DOC>\n"
    )


def test_tdt_corpus_joins_relevance_table(tmp_path):
    write_file(
        tmp_path / "tdt/0601",
        make_tdt_document(1, "1998-06-01 00:02") + make_tdt_document(2, "1998-06-01 00:03", "MISCELLANEOUS TEXT"),
    )
    write_file(tmp_path / "tdt/1205", make_tdt_document(3, "12/05/1998 09:42:00"))
    judgements = "<ONTOPIC topicid=31 level=YES docno=N.1 x=y>\n<ONTOPIC topicid=31 level=BRIEF docno=N.3>\n"
    stream = read_stream(tmp_path / "tdt", ReadOptions(labels=write_file(tmp_path / "marks", judgements)))
    assert to_rows(stream) == [
        ["N.1", "1998-06-01T00:02:00", "Dam opens", "A & B.\n\nC.", "31"],
        ["N.3", "1998-12-05T09:42:00", "Dam opens", "A & B.\n\nC.", ""],
    ]
    assert "1 document whose DOCTYPE is not news" in stream.warnings[0]


def test_reuters_sgml_is_read(read):
    stream = read(
        '<!DOCTYPE lewis SYSTEM "lewis.dtd">\n<REUTERS NEWID="9"><DATE> 2-MAR-1987 15:01:01.79</DATE>'
        "<TOPICS><D>tin</D><D>zinc</D></TOPICS><TEXT>&#2;<TITLE>TIN &lt;UP></TITLE>"
        "<BODY>It rose.&#3;</BODY></TEXT></REUTERS>"
    )
    assert to_rows(stream) == [["9", "1987-03-02T15:01:01", "TIN <UP>", "It rose.", ""]]
    assert stream.categories[0] == ("tin", "zinc")


def test_directory_of_text_files_is_read(tmp_path):
    for name in ("sport/s10.txt", "sport/s2.txt", "art/a.txt", ".hidden.txt", "logo.png"):
        write_file(tmp_path / name, f"About {name}")
    stream = read_stream(tmp_path)
    assert stream.ids.to_pylist() == ["art/a", "sport/s2", "sport/s10"]
    assert stream.categories[1] == ("sport",)
    assert "left out 1 other file: 'logo.png'" in stream.warnings[0]


def test_overlapping_files_are_deduplicated(tmp_path):
    paths = [
        write_file(tmp_path / "a", to_json_lines(RECORDS[1:])),
        write_file(tmp_path / "b", to_csv([COLUMN_NAMES, *ROWS[:2]])),
    ]
    stream = read_stream(paths)
    assert to_rows(stream) == ROWS
    assert stream.warnings == ("b: skipped 1 story already there",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "news: is empty"),
        (bytes(range(256)) * 4, "news: is a binary file"),
        (b"%PDF-1.4", "a PDF document"),
        (gzip.compress(to_csv().encode())[:-9], "corrupt or incomplete gzip"),
        (FILE_CONTENTS["parquet"][:-9], "corrupt or incomplete Parquet"),
        (FILE_CONTENTS["excel"][:-99], "is corrupt"),
        (to_json_lines() + '{"id": "9", "te\n', "news, line 5: is not valid JSON"),
        (to_json_lines() + "[1]\n", "news, line 5: is not a JSON object"),
        (to_csv() + "9,2024-05-01,a,b,c,d\n", "news, line 7: has 6 cells"),
        (to_csv() + '9,2024-05-01,a,"b,c\n10,2024-05-02,a,b,c\n', "news, line 7: a quoted cell is not closed"),
        (to_csv() + "9,soon,a,b,c\n", "news, line 7: 'soon' cannot be read as a date"),
        (to_csv([COLUMN_NAMES, *ROWS, ROWS[0]]), "line 7: duplicate id '007', first used at line 2"),
        ("id,text\n", "holds no stories"),
        ("id,price\n1,2\n", "no column holds story text; its columns are 'id', 'price'"),
        ("<html><body>Sign in</body></html>", "is HTML or XML"),
        (to_rss(1, 2)[:-30], "cut off"),
        (make_tdt_document(1, "1998-06-01")[:-7], "line 1: <DOC> is never closed"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_invalid_input_reports_location_and_cause(read, content, message):
    with pytest.raises(InputError, match=message) as error_info:
        read(content)
    assert "\n" not in str(error_info.value)


def test_missing_file_raises(tmp_path):
    with pytest.raises(InputError, match="gone: cannot be read: no such file"):
        read_stream(tmp_path / "gone")


def test_read_stream_rejects_url():
    with pytest.raises(InputError, match="URL can only be followed"):
        read_stream(Path("http://127.0.0.1/feed"))


def test_reading_reports_progress_and_can_be_cancelled(tmp_path):
    path, fractions = write_file(tmp_path / "news", "text\n" + ("A story of some length. " * 10 + "\n") * 150_000), []
    read_stream(path, progress=Progress(fractions.append))
    assert fractions == sorted(fractions)
    assert len(set(fractions)) > 5
    progress = Progress(lambda fraction: fraction > 0.5 and progress.cancel())
    with pytest.raises(Cancelled):
        read_stream(path, progress=progress)
