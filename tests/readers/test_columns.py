"""Column mapping, labels and story order."""

import pytest

from nedviewer.readers.options import ReadOptions
from nedviewer.support.errors import InputError
from tests.readers.examples import to_csv, to_json_lines, write_file

PROSE = ["The ferry sank off the coast", "The harbour closed for a week", "The council voted for a bridge"]


def make_csv(**columns):
    return to_csv([list(columns), *zip(*columns.values(), strict=True)])


def test_mapping_prefers_earlier_alias(read):
    assert read(make_csv(summary=["Short one"], body=["Long one"])).stories.get_text(0) == "Long one"


def test_story_column_is_mapped_by_content(read):
    assert read(make_csv(story=PROSE, n=[1, 2, 3])).stories.get_text(0) == PROSE[0]
    assert read(make_csv(story=["a", "a", "b"], text=PROSE)).events[2] == ("b",)


def test_single_prose_column_is_text_and_ids_are_row_numbers(read):
    stream = read(make_csv(link=["http://a", "http://b", "http://c"], blurb=PROSE))
    assert (stream.get_id(0), stream.stories.get_text(0)) == ("1", PROSE[0])


def test_two_prose_columns_require_text_column(read):
    content = make_csv(blurb=PROSE, remark=PROSE[::-1])
    with pytest.raises(InputError, match="text_column"):
        read(content)
    assert read(content, columns={"text": "Remark"}).stories.get_text(0) == PROSE[2]
    with pytest.raises(InputError, match="has no column 'prose'; its columns are 'blurb', 'remark'"):
        read(content, columns={"text": "prose"})


def test_date_and_time_columns_are_joined(read):
    stream = read(make_csv(date=["2024-03-01"] * 2, time=["18:00", "09:30"], text=PROSE[:2]))
    assert stream.ids.to_pylist() == ["2", "1"]


@pytest.mark.parametrize(
    ("days", "expected_ids"),
    [("1223", "1234"), ("3221", "4321"), ("2 13", "3124"), (" 21 ", "4321"), ("2121", "2413")],
    ids=["ties stay", "newest first is reversed", "no time", "no time at the ends", "shuffled"],
)
def test_order_option_sorts_stories(read, days, expected_ids):
    content = make_csv(time=[day.strip() and f"2024-03-0{day}" for day in days], text=["Words"] * 4)
    assert "".join(read(content).ids.to_pylist()) == expected_ids
    assert "".join(read(content, order="file").ids.to_pylist()) == "1234"


def test_missing_time_and_text_warn_and_retain_rows(read):
    stream = read(make_csv(time=["2024-03-01", "", "2024-03-02"], text=["One", "Two", ""]))
    assert len(stream) == 3
    assert stream.warnings == (
        "news: 1 story with no time, each kept beside its neighbour",
        "news: 1 story with no text",
    )


def test_event_cell_accepts_list(read):
    stream = read(make_csv(text=PROSE, event=['["a", "b"]', "['b', 'c']", "a, b"]))
    assert [stream.events[story_index] for story_index in range(3)] == [("a", "b"), ("b", "c"), ("a, b",)]


def test_similar_labels_warn(read):
    (warning,) = read(make_csv(text=PROSE, event=["ferry", "bridge", "Ferry."])).warnings
    assert "'ferry', 'Ferry.'" in warning


def test_labels_are_joined_on_id(read, tmp_path):
    labels = write_file(tmp_path / "labels", "ID;Label\n007;a\n7;b\n007;c\n99;d\n")
    stream = read(to_json_lines([{"id": story_id, "text": "Words"} for story_id in ("7", "007", "8")]), labels=labels)
    assert [stream.events[story_index] for story_index in range(3)] == [("b",), ("a", "c"), ()]
    assert "line 5: the id '99' is not in news" in stream.warnings[0]


def test_label_file_without_matching_ids_raises(read, tmp_path):
    with pytest.raises(InputError, match="none of its ids, such as 'x', is in news"):
        read(make_csv(text=PROSE), labels=write_file(tmp_path / "labels", "id,event\nx,a\n"))


def test_read_options_convert_to_arguments_and_from_keywords(read, tmp_path):
    stream = read(make_csv(text=PROSE), columns={"id": ""}, date_order="day")
    assert stream.arguments == (str(tmp_path / "news"), "--id-column", "", "--date-order", "day")
    keywords = {"id_column": "", "date_order": "day", "sheet": None, "vlen": 3}
    assert ReadOptions.pop_from(keywords) == ReadOptions({"id": ""}, date_order="day")
    assert keywords == {"vlen": 3}
