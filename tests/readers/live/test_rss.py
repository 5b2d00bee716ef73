import gzip
import logging
import threading
import time
from email.utils import formatdate

import pytest

from nedviewer.readers import limits
from nedviewer.readers.live import http, rss
from nedviewer.readers.live.status import SourceStatus
from tests.feed_server import serve_feeds
from tests.readers.examples import to_rss


@pytest.fixture
def server(start_reader):
    with serve_feeds() as server:
        server.responses["/feed"] = to_rss(2, 1)
        yield server


def make_headlines(*numbers):
    return [f"Story {number}" for number in numbers]


def test_feed_yields_each_item_once_in_arrival_order(server, start_reader):
    server.responses["/feed"] = to_rss(3, 2)
    reader = start_reader(server.get_url())
    assert reader.wait_for_headline("Story 3") == make_headlines(2, 3)
    server.responses["/feed"] = to_rss(4, 4, "<guid>g3</guid><title>Story 3, corrected</title>", 1)
    reader.wait_for_headline("Story 4")
    server.responses["/feed"] = to_rss(5, 4, 3, 2, 1)
    assert reader.wait_for_headline("Story 5") == make_headlines(2, 3, 1, 4, 5)


def test_feed_orders_items_without_guid_or_date(server, start_reader):
    server.responses["/feed"] = to_rss("<title>B</title>", "<title>A</title>")
    reader = start_reader(server.get_url())
    reader.wait_for_headline("B")
    server.responses["/feed"] = to_rss("<title>C</title>", "<title>B</title>")
    assert reader.wait_for_headline("C") == ["A", "B", "C"]


def test_empty_feed_is_polled_again(server, start_reader):
    server.responses["/feed"] = to_rss()
    reader = start_reader(server.get_url())
    reader.wait_until(lambda: server.requests)
    server.responses["/feed"] = to_rss(1)
    assert reader.wait_for_headline("Story 1") == make_headlines(1)


def test_requests_are_conditional(server, start_reader):
    reader = start_reader(server.get_url())
    reader.wait_until(lambda: len(server.requests) >= 3)
    assert [status for status, _ in server.requests[:3]] == [200, 304, 304]
    last_modified = "Fri, 01 Mar 2024 09:00:00 GMT"
    server.responses["/feed"] = (200, {"Last-Modified": last_modified}, to_rss(1).encode())
    reader.wait_until(lambda: server.requests[-1][1]["If-Modified-Since"] == last_modified)


@pytest.mark.parametrize(
    ("response", "expected_error"),
    [
        ((503, {}, b""), "503 Service Unavailable"),
        ((200, {"ETag": "x"}, to_rss(3, 2).encode()[:-30]), "cut off"),
        ((200, {"Content-Length": "999"}, b"<rss>"), "cannot be reached"),
        ((200, {}, b"<html>Back soon</html>"), "is not an RSS or Atom feed"),
    ],
    ids=["error", "half a feed", "dropped", "a page"],
)
@pytest.mark.slow
def test_outage_warns_once_and_loses_no_items(server, start_reader, response, expected_error):
    reader = start_reader(server.get_url())
    reader.wait_for_headline("Story 2")
    server.responses["/feed"], request_count = response, len(server.requests)
    reader.wait_until(lambda: len(server.requests) > request_count + 3)
    assert expected_error in reader.source_errors[0]
    server.responses["/feed"] = to_rss(3, 2)
    assert reader.wait_for_headline("Story 3") == make_headlines(1, 2, 3)
    assert len(reader.warnings) == 2
    assert reader.source_errors == []


@pytest.mark.parametrize(
    ("retry_after", "seconds"),
    [("120", 120), ("in ten minutes", 600), ("9" * 400, 86_400), ("soon", 0), ("-3", 0)],
    ids=["seconds", "a date", "too long", "words", "negative"],
)
def test_retry_after_header_delays_next_poll(server, start_reader, retry_after, seconds):
    retry_after = retry_after.replace("in ten minutes", formatdate(time.time() + 600, usegmt=True))
    server.responses["/feed"] = (429, {"Retry-After": retry_after}, b"")
    statuses = start_reader(server.get_url(), poll_once=True).wait_for_end().statuses
    status = statuses[server.get_url()]
    assert max(status.retry_time - status.last_error_time, 0) == pytest.approx(seconds, rel=0.1)
    start_reader(server.get_url(), statuses=statuses, poll_once=True).wait_for_end()
    assert len(server.requests) == (1 if seconds else 2)


def test_backoff_doubles_up_to_an_hour():
    feeds = [rss.FeedSource("http://127.0.0.1/", 60, SourceStatus(failure_count=count)) for count in (0, 1, 2, 3, 9999)]
    assert [feed.delay_seconds for feed in feeds] == [60, 60, 120, 240, 3600]


def test_initially_unreachable_server_is_retried(server, start_reader):
    server.stop()
    reader = start_reader(server.get_url())
    reader.wait_for_warning("cannot be reached")
    server.start()
    assert reader.wait_for_headline("Story 2") == make_headlines(1, 2)


@pytest.mark.slow
def test_unresponsive_feed_times_out_without_blocking_others(server, start_reader, monkeypatch):
    monkeypatch.setattr(http, "TIMEOUT_SECONDS", 0.5)
    server.responses["/slow"] = None
    reader = start_reader(server.get_url("/slow"), server.get_url())
    reader.wait_for_warning("gave no answer within 0.5 s")
    reader.wait_for_headline("Story 2")
    server.responses["/slow"] = to_rss(3)
    assert reader.wait_for_headline("Story 3") == make_headlines(1, 2, 3)


def test_initial_items_of_several_feeds_are_sorted_and_deduplicated(server, start_reader):
    server.responses |= {"/feed": to_rss(4, 3, 1), "/other": to_rss(5, 3, 2)}
    reader = start_reader(server.get_url(), server.get_url("/other"))
    assert reader.wait_for_headline("Story 5") == make_headlines(1, 2, 3, 4, 5)


def test_redirect_to_gzip_feed_is_followed(server, start_reader):
    server.responses["/old"] = (301, {"Location": "/feed"}, b"")
    server.responses["/feed"] = (200, {"Content-Encoding": "gzip"}, gzip.compress(to_rss(1).encode()))
    assert start_reader(server.get_url("/old")).wait_for_headline("Story 1") == make_headlines(1)


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (lambda: (404, {}, b""), "404 Not Found"),
        (lambda: (302, {"Location": "/feed"}, b""), "redirects more than"),
        (lambda: (200, {}, bytes(limits.MAX_FEED_BYTES + 1)), "larger than the limit of 32 MB"),
        (lambda: (200, {"Content-Encoding": "gzip"}, gzip.compress(bytes(64 << 20), 1)), "larger than the limit"),
    ],
    ids=["missing", "loop", "large", "bomb"],
)
def test_permanent_error_raises_without_credentials(server, start_reader, response, message):
    server.responses["/feed"] = response()
    error_message = start_reader(server.get_url("/feed?key=secret").replace("//", "//me:secret@")).wait_for_error()
    assert message in error_message
    assert "secret" not in error_message


def poll_again(start_reader, previous, *urls):
    """Poll `urls` once in a new session that continues from the reader `previous`."""
    reader = start_reader(*urls, existing_stream=previous.stream, statuses=previous.statuses, poll_once=True)
    return reader.wait_for_end()


@pytest.mark.parametrize(("status", "is_remembered"), [(301, True), (308, True), (302, False), (307, False)])
def test_only_permanent_redirect_is_remembered(server, start_reader, status, is_remembered):
    server.responses["/old"] = (status, {"Location": server.get_url()}, b"")
    url = server.get_url("/old").replace("//", "//me:password@")
    first = start_reader(url, poll_once=True).wait_for_end()
    server.requests.clear()
    poll_again(start_reader, first, url)
    assert [code for code, _ in server.requests] == ([304] if is_remembered else [status, 304])
    assert all(headers["Authorization"] for _, headers in server.requests)


def test_redirect_to_a_page_is_not_remembered(server, start_reader):
    server.responses |= {"/feed": (301, {"Location": "/login"}, b""), "/login": "<html>Sign in</html>"}
    assert not start_reader(server.get_url()).wait_for_end().statuses[server.get_url()].redirect_url


def test_gone_feed_is_never_requested_again_and_others_continue(server, start_reader):
    server.responses["/other"] = to_rss(3)
    urls = server.get_url("/other"), server.get_url("/missing"), server.get_url()
    reader = start_reader(*urls)
    reader.wait_for_headline("Story 3")
    reader.wait_for_warning("404 Not Found")
    server.responses["/other"] = (410, {}, b"")
    reader.wait_for_warning("410 Gone")
    server.responses["/feed"] = to_rss(4)
    reader.wait_for_headline("Story 4")
    reader.stop()
    poll_again(start_reader, reader, *urls)
    assert [status for status, _ in server.requests].count(410) == 1
    assert reader.backlog_flags == [True, True, True, False]
    assert reader.statuses[server.get_url()].last_story_headline == "Story 4"


def test_unreadable_file_does_not_stop_a_feed(server, start_reader, tmp_path):
    reader = start_reader(tmp_path / "missing.jsonl", server.get_url())
    reader.wait_for_warning("no such file")
    server.responses["/feed"] = to_rss(3)
    assert "Story 3" in reader.wait_for_headline("Story 3")


@pytest.mark.slow
def test_feeds_share_threads(server, start_reader):
    reader = start_reader(*(server.get_url(f"/feed?page={number}") for number in range(40)))
    assert reader.wait_for_headline("Story 2") == make_headlines(1, 2)
    assert sum(thread.name.startswith(("source", "feed")) for thread in threading.enumerate()) == 2


def make_item(title, text, day=1, guid="latest"):
    date = f"<pubDate>{day} Mar 2024 09:00 GMT</pubDate>"
    return f"<guid>{guid}</guid><title>{title}</title><description>{text}</description>{date}"


STRIKE = "Ferry strike halts crossings", "Crews walked out over wages, leaving Tolvey without boats."
FIRE = "Warehouse fire in Selmar", "Flames gutted a grain store beside the harbour overnight."


@pytest.mark.parametrize(
    ("item", "is_retained"),
    [
        (make_item(*FIRE), True),
        (make_item(STRIKE[0], FIRE[1], day=2), True),
        (make_item(*STRIKE, day=3), False),
        (make_item(*STRIKE, guid="other"), False),
        (make_item("No boats today", STRIKE[1]), False),
        (make_item(STRIKE[0], "Rewritten."), False),
        (make_item("Ferry strike halts all crossings", f"{STRIKE[1]} Talks resume on Friday."), False),
    ],
    ids=["different", "recurring title", "re-sent", "new guid", "new title", "new text", "both edited"],
)
def test_reused_guid_keeps_only_a_different_story(server, start_reader, item, is_retained):
    server.responses["/feed"] = to_rss(make_item(*STRIKE))
    first = start_reader(server.get_url(), poll_once=True).wait_for_end()
    server.responses["/feed"] = to_rss(item)
    assert poll_again(start_reader, first, server.get_url()).stream.ids.to_pylist() == ["latest~2"] * is_retained


def test_edit_of_the_second_story_with_a_guid_is_not_duplicated(server, start_reader):
    server.responses["/feed"] = to_rss(make_item(*STRIKE))
    reader = start_reader(server.get_url())
    reader.wait_for_headline(STRIKE[0])
    server.responses["/feed"] = to_rss(make_item(*FIRE))
    reader.wait_for_headline(FIRE[0])
    server.responses["/feed"] = to_rss(5, make_item("Selmar warehouse burns", FIRE[1]))
    assert reader.wait_for_headline("Story 5") == [STRIKE[0], FIRE[0], "Story 5"]


def test_tokens_are_in_no_story_message_or_log(server, start_reader, caplog):
    caplog.set_level(logging.DEBUG)
    tokens = "p4th9Tok3n", "querysecret", "hunter-two"
    path = f"/world-news/{tokens[0]}/feed.xml"
    url = server.get_url(f"{path}?key={tokens[1]}").replace("//", f"//me:{tokens[2]}@")
    item = f"<link>{url}</link><title>On world-news</title><description>Unsubscribe at {url}</description>"
    server.responses[path] = to_rss(item).replace("Wire", f"Feed {tokens[0]}")
    reader = start_reader(url)
    reader.wait_for_headline("On world-news")
    server.responses[path] = (302, {"Location": f"http://127.0.0.1:{tokens[0]}/"}, b"")
    reader.wait_for_warning("cannot be reached")
    stream, status = reader.stream, reader.statuses[url]
    displayed = [stream.get_id(0), stream.get_source(0), stream.stories.get_text(0), reader.reader.name, caplog.text]
    assert [token for token in tokens if token in str([displayed, reader.warnings, status])] == []
