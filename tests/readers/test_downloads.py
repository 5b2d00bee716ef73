"""Downloads from news databases, monitoring tools and APIs, against the results recorded beside them."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from nedviewer.readers.read import read_stream
from tests.support import get_shared_file

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures" / "downloads"
EXPECTED_RESULTS = json.loads((FIXTURE_DIRECTORY / "expected.json").read_text(encoding="utf-8"))
REAL_FILE_NAMES = [
    *("nexis_txt_1.TXT", "nexis_html_1.html", "nexisuni_docx_0.DOCX", "proquest_txt_1.txt", "factiva_html_1.html"),
    *("factiva_html_3.html", "factiva_xml_1.xml", "factiva_rtf_1.rtf", "europresse_1.html", "guardian_1.json"),
    *("nyt_1.json", "jsonfeed_1.json", "pt_1.csv"),
]
METADATA = re.compile(
    r"(?im)^(byline|length|load-date|language|section|publication[ -]\w+|subject|credit|released):|^copyright \d"
    r"|^do[ck]ument \w{25}|end of document|\d+ of \d+ documents|numéro de document|</?(p|a|span|div)\b|&(amp|nbsp);"
)


def format_times(stream):
    times = stream.stories.times
    return [f"{time}Z" for time in np.datetime_as_string(times[~np.isnat(times)], "s")]


@pytest.mark.parametrize("name", EXPECTED_RESULTS)
def test_fictional_download_matches_expected_result(name):
    expected, stream = EXPECTED_RESULTS[name], read_stream(FIXTURE_DIRECTORY / name)
    texts = stream.stories.texts.to_pylist()
    assert stream.stories.titles.to_pylist() == expected["titles"]
    assert format_times(stream) == expected["times"]
    for text, phrase in zip(texts, expected["text_contains"], strict=False):
        assert phrase in text
    for text in texts:
        assert not METADATA.search(text)
        assert not any(phrase in text for phrase in expected.get("text_must_not_contain", []))


@pytest.mark.parametrize("name", REAL_FILE_NAMES)
def test_real_download_matches_expected_result(name):
    expected = json.loads(get_shared_file("exports/databases/expected.json").read_text(encoding="utf-8"))[name]
    stream = read_stream(get_shared_file(f"exports/databases/{name}"))
    times, titles = format_times(stream), stream.stories.titles.to_pylist()
    texts = [" ".join(text.split()) for text in stream.stories.texts.to_pylist()]
    assert (len(stream), len(times)) == (expected["stories"], expected["dated"])
    assert expected["first_title"] in [None, *titles]
    assert any(expected["phrase"] in text for text in texts)
    assert not any(map(METADATA.search, stream.stories.texts.to_pylist()))
    if times:
        assert (times[0], times[-1]) == (expected["earliest"], expected["latest"])
        earliest_texts = texts[: times.count(times[0])]
        assert any(expected["earliest_story_phrase"] in text for text in earliest_texts)
        assert all(titles)
        assert all(stream.sources.to_pylist())
