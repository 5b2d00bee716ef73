"""A story's URL and other columns are kept from input to output."""

import csv
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import nedviewer
from nedviewer.export.tables import export_stream
from nedviewer.readers.formats.rss import read_feed
from nedviewer.readers.live.parsing import BatchReader, IncrementalParser
from nedviewer.readers.options import ReadOptions
from nedviewer.readers.read import read_stream
from nedviewer.review.review import Review
from nedviewer.stream.stream import is_web_url
from nedviewer.workspace.workspace import Workspace
from nedviewer.workspace.writer import write_workspace

RELEASED_COLUMNS = ["id", "time", "title", "event", "category", "source", "text"]


def write_json_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.mark.parametrize("container", ["jsonl", "json", "parquet", "DataFrame"])
def test_columns_follow_sorted_stories_and_nested_values_are_json(container, tmp_path):
    records = [  # Enough for JSON Lines to use both of its parsers.
        {
            "id": f"s{number}",
            "time": str(np.datetime64("2031-01-01T00:00") + np.timedelta64(number, "m")),
            "text": f"Ferry {number} runs aground",
            "webUrl": f"https://example.org/{number}",
            "rank": number / 4,
            "tags": [["sea", "é"], [], None][number % 3],
            "quotes": ['a "b"\n'],
            "people": [{"name": "Ann", "is_quoted": True}],
        }
        for number in range(600)
    ]
    stories = tmp_path / f"news.{container}"
    if container == "jsonl":
        write_json_lines(stories, records[::-1])
    elif container == "json":
        stories.write_text(json.dumps(records[::-1]))
    elif container == "parquet":
        pyarrow.parquet.write_table(pa.Table.from_pylist(records[::-1]), stories)
    else:
        stories = pd.DataFrame(records[::-1])
    frame = nedviewer.read(stories)
    assert list(frame) == [*RELEASED_COLUMNS, "url", "rank", "tags", "quotes", "people"]
    assert frame["url"].tolist() == [record["webUrl"] for record in records]
    assert frame["rank"].tolist() == [f"{record['rank']:g}" for record in records]
    for name in ("tags", "quotes", "people"):
        assert [json.loads(value or "null") for value in frame[name]] == [record[name] for record in records]


def test_python_objects_become_json_and_vectors_are_left_out():
    details = {"tags": {"b", "a"}, "score": np.nan, (1, 2): np.arange(2), "day": pd.Timestamp("2031-01-01")}
    stories = pd.DataFrame({"text": ["Ferry runs aground"], "details": [details], "embedding": [np.ones(64)]})
    with pytest.warns(nedviewer.InputNotice, match="left out the vectors or binary data in 'embedding'"):
        frame = nedviewer.read(stories)
    assert list(frame) == [*RELEASED_COLUMNS, "details"]
    expected = {"tags": ["a", "b"], "score": None, "1\n2": [0, 1], "day": "2031-01-01T00:00:00"}
    assert json.loads(frame["details"][0]) == expected


def test_overlapping_files_keep_the_union_of_their_columns(tmp_path):
    (tmp_path / "a.csv").write_text("id,text,desk\na,Ferry aground,home\nb,Mill fire,city\n")
    (tmp_path / "b.csv").write_text("id,text,LINK\nb,Mill fire,http://x/b\nc,Bank closes,http://x/c\n")
    stream = read_stream([tmp_path / "a.csv", tmp_path / "b.csv"])
    expected = [{"desk": "home"}, {"desk": "city"}, {"url": "http://x/c"}]
    assert [stream.get_extra_values(story_index) for story_index in range(len(stream))] == expected


def test_live_batches_keep_columns_that_appear_later():
    parser, reader = IncrementalParser("live.jsonl", None), BatchReader(ReadOptions())
    first, second = (
        reader.read(parser.parse_chunk(line).table)
        for line in (b'{"text": "Ferry aground"}\n', b'{"text": "Mill fire", "link": "http://x/2", "tags": [1]}\n')
    )
    stream = first.concatenate(second)
    assert [stream.get_extra_values(0), stream.get_extra_values(1)] == [{}, {"url": "http://x/2", "tags": "[1]"}]


def test_feed_link_is_the_url_and_a_guid_is_not():
    items = "<item><title>A</title><link>https://x/a</link></item><item><title>B</title><guid>b</guid></item>"
    table = read_feed("feed", f'<rss version="2.0"><channel>{items}</channel></rss>'.encode())
    assert table.get_text("url").to_pylist() == ["https://x/a", ""]


def test_clashing_names_are_renamed_and_formulas_are_escaped(tmp_path):
    record = {"id": "a", "text": "Ferry aground", "note": "mine", "note (file)": "too", '=1,"x"': "=cmd()"}
    path = write_json_lines(tmp_path / "news.jsonl", [record])
    assert nedviewer.read(path, id_column="").loc[0, ["id", "id (file)", "note"]].tolist() == ["1", "a", "mine"]
    write_workspace(tmp_path / "desk.nedwork", Workspace.from_stream(read_stream(path)))
    saved = nedviewer.SavedWorkspace(tmp_path / "desk.nedwork").stories()
    assert list(saved)[:10] == [*RELEASED_COLUMNS, "original_event", "verdict", "note"]
    assert saved.iloc[0, 9:].tolist() == ["", "mine", "too", "=cmd()"]
    export_stream(tmp_path / "out.csv", read_stream(path), Review())
    header, row = csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert (header[-1], row[-1]) == ('\'=1,"x"', "'=cmd()")
    assert read_stream(tmp_path / "out.csv").get_extra_values(0)['=1,"x"'] == "=cmd()"


@pytest.mark.parametrize(
    "url", ["javascript:alert(1)//http://x", "file:///etc/hosts", "//x", "x.org", "http://", "http:///x", "httpſ://x"]
)
def test_only_http_and_https_are_web_urls(url):
    assert not is_web_url(url)
    assert is_web_url("HTTPS://example.org:8080/é?q=a b#c")


def test_report_links_only_to_web_urls_and_escapes_columns(tmp_path):
    stories = nedviewer.read(nedviewer.SAMPLE).assign(desk="<i>home</i>")
    stories["url"] = np.where(stories.index % 2, 'https://example.org/"a', "javascript:alert(1)")
    page = nedviewer.report(stories, tmp_path / "report.html", "nn").read_text("utf-8")
    assert 'href="https://example.org/&#34;a"' in page and "desk: &lt;i&gt;home" in page
    assert "url: javascript:" in page and 'href="javascript' not in page
