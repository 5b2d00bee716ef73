from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from nedviewer.monitor.alerts import QUIET_SECONDS, find_alerts
from nedviewer.monitor.watchlist import Watchlist
from nedviewer.monitor.webhook import build_payload
from nedviewer.stream.stream import create_text_column
from tests.support import make_stream


def make_titled_stream(*titles, first_source="Wire"):
    return make_stream([""] * len(titles), titles=titles, sources=[first_source, *["Post"] * (len(titles) - 1)])


STREAM = make_titled_stream(
    "Ferry strike", "Fire", "Boats idle", "Flood", "Crews talk", "Flood rises", "Blaze out", "Deal"
)
PARTITION = SimpleNamespace(event_ids=np.array([0, 1, 0, 3, 0, 3, 1, 0]), custom_titles={})
NOVELTY = np.array([1, 1, 0.9, 0.8, 0.1, 0.1, 0.1, 0.1])


def check_stories(indices, watchlist, threshold=0.5, alert_times=None, now=0):
    alerts, alert_times = find_alerts(
        STREAM, PARTITION, NOVELTY, threshold, np.array(indices, int), watchlist, alert_times or {}, now
    )
    return [(alert.kind, alert.first_index, alert.new_story_count) for alert in alerts], alert_times


def test_new_event_raises_one_alert_if_it_passes_the_threshold():
    assert check_stories(range(2, 8), Watchlist())[0] == [("new_event", 3, 2)]
    assert check_stories(range(2, 8), Watchlist(), threshold=0.85)[0] == []
    assert check_stories([], Watchlist(terms=("ferry",)))[0] == []


@pytest.mark.parametrize("entries", [{"terms": ("FERRY",)}, {"sources": ("wire",)}, {"story_indices": (2,)}])
def test_watched_event_raises_one_alert_in_each_quiet_period(entries):
    watchlist = Watchlist(**entries)
    alerts, alert_times = check_stories([2, 4, 6], watchlist)
    assert alerts == [("watched_event", 0, 2)]
    assert check_stories([7], watchlist, alert_times=alert_times, now=60)[0] == []
    assert check_stories([7], watchlist, alert_times=alert_times, now=QUIET_SECONDS)[0] == [("watched_event", 0, 1)]


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("art", [0]),
        ("evacuat*", [1]),
        ("new  york", [2]),
        ("c++", [2]),
        ("ÉTÉ", [3]),
        ("t", []),
        ("地震", [4]),
        ("(", []),
    ],
)
def test_terms_match_whole_words(term, expected):
    stream = make_titled_stream("Art, at last", "Party evacuated", "New\nYork likes C++", "L'été", "東京で地震が発生")
    match_mask = Watchlist().replace_entries([term, "*", " "]).match_stories(stream, np.arange(5))
    assert np.flatnonzero(match_mask).tolist() == expected


def test_webhook_payload_has_no_mentions_or_markup():
    text = "<!channel> @everyone <@U1> [a](https://example.org) *b* `c` :fire: &lt; www.example.org"
    stream = replace(make_titled_stream(text, first_source=text), ids=create_text_column([text]))
    partition = SimpleNamespace(event_ids=np.array([0]), custom_titles={})
    (alert,), _ = find_alerts(stream, partition, NOVELTY, 0.5, np.array([0]), Watchlist(sources=(text,)), {}, 0)
    assert alert.to_json(stream)["title"] == text
    payload = build_payload(alert.to_json(stream))
    texts = [value for value in payload.values() if isinstance(value, str)] + payload["matches"]
    assert not set("<>@[]*`") & set("".join(texts))
    assert [part for part in ("://", ":fire:", "&lt;", "www.") if part in payload["text"]] == []
    assert "everyone" in payload["text"]
