"""Third-party exports from the shared data directory."""

import re

import numpy as np
import pytest

from nedviewer.evaluation.audit import StreamAudit
from nedviewer.readers.read import read_stream
from nedviewer.support.errors import InputError
from tests.support import get_shared_file

STORY_COUNTS = {
    "kaggle_cnbc_headlines.csv": 453,
    "kaggle_guardian_headlines.csv": 499,
    "gdelt_doc_api.csv": 330,
    "newsapi.json": 32,
    "feed_guardian.rss": 55,
    "feed_heise.atom": 15,
    "feed_heraldsun.rss": 2,
    "reut2-021.sgm": 578,
}


def read_export(name):
    return read_stream(get_shared_file(f"exports/{name}"))


def join_all_text(stream):
    return " ".join(stream.stories.titles.to_pylist() + stream.stories.texts.to_pylist())


@pytest.mark.parametrize(("name", "story_count"), STORY_COUNTS.items())
def test_export_is_read_completely_in_time_order(name, story_count):
    stream = read_export(name)
    times = stream.stories.times[~np.isnat(stream.stories.times)]
    assert len(stream) == story_count
    assert (times[1:] >= times[:-1]).all()
    assert len(times) == story_count or name == "feed_heraldsun.rss"
    assert not name.startswith("feed") or not re.search(r"</?\w+[^>]*>|&\w+;", join_all_text(stream))


def test_time_zones_and_currency_signs_are_decoded():
    assert read_export("kaggle_cnbc_headlines.csv").stories.times[-1] == np.datetime64("2020-07-17T23:51")
    assert {"£", "€"} <= set(join_all_text(read_export("kaggle_guardian_headlines.csv")))


def test_exact_duplicates_are_retained():
    stream = read_export("scraped_articles_no_dates.csv")
    assert (len(stream), len(StreamAudit.from_stream(stream).duplicates), stream.stories.has_times) == (420, 92, False)


def test_table_without_text_raises():
    with pytest.raises(InputError, match="no column holds story text; its columns are '"):
        read_export("gdelt_mentions.csv")
