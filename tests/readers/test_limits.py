import gzip
import struct
import subprocess
import sys
import zipfile

import pyarrow as pa
import pyarrow.parquet
import pytest

from nedviewer.readers import limits
from nedviewer.readers.read import read_stream
from nedviewer.support.errors import InputError
from tests.readers.examples import to_json_lines, to_rss, write_file

OVERSIZED_TEXT = "a" * (limits.MAX_STORY_BYTES + 1)


@pytest.mark.parametrize(
    "template",
    [
        "id,text\n1,%s\n",
        'id,text\n1,"a\n%s',
        '{"text": "a"}\n{"text": "%s"}',
        '[{"text": "%s"}]',
        "<DOC><TEXT>%s</DOC>",
    ],
)
def test_story_size_is_limited(read, template):
    with pytest.raises(InputError, match=r"news, \w+ \d: one story is larger than the limit of 16 MB"):
        read(template % OVERSIZED_TEXT)


@pytest.mark.parametrize("depth", [limits.MAX_NESTING_DEPTH + 1, 200_000])
@pytest.mark.parametrize("prefix", ["", to_json_lines([{"text": "A story"}] * 5000)], ids=["json", "lines"])
def test_nesting_depth_is_limited(read, prefix, depth):
    with pytest.raises(InputError, match="nested deeper than the limit of 64 levels"):
        read(prefix + '{"text": "a", "x": ' + "[" * depth + "]" * depth + "}\n")


@pytest.mark.parametrize("content", ["text\na\nb\nc\n", '{"text": "a"}\n' * 3, '["a", "b", "c"]'])
def test_story_count_is_limited(read, monkeypatch, content):
    monkeypatch.setattr(limits, "MAX_STORIES", 3)
    assert len(read(content)) == 3
    monkeypatch.setattr(limits, "MAX_STORIES", 2)
    with pytest.raises(InputError, match="news: has more than the limit of 2 stories"):
        read(content)


def test_feed_size_is_limited(read):
    with pytest.raises(InputError, match="the feed is larger than the limit of 32 MB"):
        read(to_rss(f"<title>{OVERSIZED_TEXT * 2}</title>"))


def test_feed_category_count_is_limited(read):
    with pytest.raises(InputError, match="limit of 1,000 categories"):
        read(to_rss("<category>a</category>" * 1001))


@pytest.mark.slow
def test_column_count_is_limited(read):
    with pytest.raises(InputError, match="limit of 2,000 columns"):
        read(to_json_lines({"text": "a", f"key {number}": 1} for number in range(3000)))


def test_nested_xml_entities_are_rejected(read):
    entities = '<!DOCTYPE rss [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]><rss'
    with pytest.raises(InputError, match="XML entities"):
        read(to_rss("<title>&b;</title>").replace("<rss", entities))


def test_external_xml_entities_are_not_resolved(read, tmp_path):
    secret = write_file(tmp_path / "secret", "hidden words")
    entities = f'<!DOCTYPE rss [<!ENTITY a SYSTEM "{secret.as_uri()}">]><rss'
    try:
        output = read(to_rss("<title>Look: &a;</title>").replace("<rss", entities)).stories.get_title(0)
    except InputError as error:
        output = str(error)
    assert "hidden words" not in output


def write_gzip_bomb(path):
    write_file(path, gzip.compress(b"text\n" + b"a\n" * 2**22) * 1024)


def write_parquet_bomb(path):
    texts = pa.DictionaryArray.from_arrays(pa.repeat(0, 10_000), ["a" * limits.MB])
    pyarrow.parquet.write_table(pa.table({"text": texts}), path, store_schema=False, dictionary_pagesize_limit=2**24)


def write_xlsx_bomb(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as workbook,
        workbook.open("xl/sharedStrings.xml", "w") as part,
    ):
        for _ in range(160):
            part.write(bytes(limits.MB))


def write_sparse_xlsx(path):
    import openpyxl

    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active["BXX1000000"] = "text", "far"
    workbook.save(path)


def write_stray_cell_xlsx(path):
    import openpyxl

    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active["A2"], workbook.active["DA900000"] = "text", "A story", "stray"
    workbook.save(path)


def write_stray_cell_xls(path):
    """Write a compound file whose BIFF8 sheet has cells at A1 and at the largest 16-bit row and column 2,000."""

    def pack_record(record_type, body=b""):
        return struct.pack("<HH", record_type, len(body)) + body

    def pack_header(stream_type):
        return pack_record(0x809, struct.pack("<HH12x", 0x600, stream_type))

    def pack_entry(name, entry_type, child, start, size):
        return struct.pack(
            "<64sHBBiii36xiQ", name.encode("utf-16-le"), 2 * len(name) + 2, entry_type, 1, -1, -1, child, start, size
        )

    stream = pack_header(5) + pack_record(0x85, struct.pack("<IHBB", 37, 0, 1, 0) + b"S") + pack_record(10)
    cells = (pack_record(0x203, struct.pack("<HHHd", row, column, 0, 1)) for row, column in [(0, 0), (65535, 1999)])
    stream += pack_header(16) + b"".join(cells) + pack_record(10)
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H10x2i4x6i", 62, 3, 0xFFFE, 9, 6, 1, 1, 4096, -2, 0, -2, 0, 0
    )
    allocation_table = struct.pack("<10i", -3, -2, *range(3, 10), -2)
    directory = pack_entry("Root Entry", 5, 1, -2, 0) + pack_entry("Workbook", 2, -1, 2, 4096)
    sectors = header.ljust(512, b"\xff"), allocation_table.ljust(512, b"\xff"), directory.ljust(512, b"\0")
    write_file(path, b"".join(sectors) + stream.ljust(4096, b"\0"))


def write_many_rows(path):
    write_file(path, gzip.compress(b"text\n" + b"abc\n" * 30_000_000, 1))


def write_shared_string_bomb(path):
    """Write a workbook in which thousands of cells refer to one 1 MB shared string."""
    main = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    links = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    relationships = (
        '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{}</Relationships>'
    )
    rows = "".join(f'<row r="{row}"><c r="A{row}" t="s"><v>0</v></c></row>' for row in range(1, 5000))
    sheets = '<sheets><sheet name="S" r:id="r"/></sheets>'
    parts = {
        "_rels/.rels": relationships.format(
            f'<Relationship Id="r" Type="{links}/officeDocument" Target="xl/workbook.xml"/>'
        ),
        "xl/workbook.xml": f'<workbook xmlns:r="{links}">{sheets}</workbook>',
        "xl/_rels/workbook.xml.rels": relationships.format(
            f'<Relationship Id="r" Type="{links}/worksheet" Target="worksheets/s.xml"/>'
        ),
        "xl/sharedStrings.xml": f'<sst xmlns="{main}"><si><t>{"a" * limits.MB}</t></si></sst>',
        "xl/worksheets/s.xml": f'<worksheet xmlns="{main}"><sheetData>{rows}</sheetData></worksheet>',
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as workbook:
        for name, content in parts.items():
            workbook.writestr(name, content)


def write_ods(path, row_count=1, column_count=1, text="a"):
    """Write one repeated cell followed by empty rows, as LibreOffice does."""
    row = '<table:table-row table:number-rows-repeated="{}">{}</table:table-row>'
    cell = '<table:table-cell table:number-columns-repeated="{}"{}</table:table-cell>'
    filled = cell.format(column_count, f' office:value-type="string"><text:p>{text}</text:p>')
    cells = row.format(row_count, filled) + row.format(1_000_000, cell.format(16_384, ">"))
    with zipfile.ZipFile(path, "w") as workbook:
        workbook.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        workbook.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        workbook.writestr(
            "content.xml", f'<office:body><table:table table:name="S">{cells}</table:table></office:body>'
        )


def test_trailing_empty_cells_do_not_count_towards_limit(tmp_path):
    write_ods(tmp_path / "news", row_count=3, text="text")
    assert len(read_stream(tmp_path / "news")) == 2


def write_repeated_rows(path):
    write_ods(path, row_count=1_000_000, column_count=1000)


def write_repeated_text(path):
    write_ods(path, row_count=100_000, text="a" * 100_000)


def write_repeated_spaces(path):
    write_ods(path, row_count=100_000, text='a<text:s text:c="2000000000"/>')


BOMB_WRITERS = [
    write_gzip_bomb,
    write_parquet_bomb,
    write_xlsx_bomb,
    write_sparse_xlsx,
    write_stray_cell_xlsx,
    write_stray_cell_xls,
    write_many_rows,
    write_shared_string_bomb,
    write_repeated_rows,
    write_repeated_text,
    write_repeated_spaces,
]
MEMORY_LIMITED_SCRIPT = """
import os, resource, sys
from pathlib import Path
os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"  # mimalloc reserves address space that it does not use.
resource.setrlimit(resource.RLIMIT_DATA, (1500 << 20, 1500 << 20))
from nedviewer.readers.read import read_stream
from nedviewer.support.errors import LimitError
try:
    read_stream(Path(sys.argv[1]))
except LimitError as error:
    print(error)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")
@pytest.mark.parametrize("write_bomb", BOMB_WRITERS)
def test_decompression_bomb_is_rejected_within_memory_limit(tmp_path, write_bomb):
    write_bomb(tmp_path / "bomb")
    command = [sys.executable, "-c", MEMORY_LIMITED_SCRIPT, tmp_path / "bomb"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "than the limit of" in result.stdout, result.stderr
