import pytest

from nedviewer.monitor.opml import read_opml, write_opml
from nedviewer.monitor.sources import SOURCE_STATUSES, SourceList
from nedviewer.readers.live.status import SourceStatus
from nedviewer.readers.live.urls import find_secrets
from nedviewer.support.errors import InputError

PUBLIC = "https://example.org/world-news/covid19/rss.xml"
PRIVATE = [
    "https://example.org/feed?k=abc",
    "https://me:pw@example.org/feed",
    "https://example.org/3f9a1c77b2e4/feed",
    "https://example.org/private/banana.xml",
]


def test_export_omits_private_feeds_unless_requested(tmp_path):
    sources = SourceList().add_sources(
        {PUBLIC: 'A & "B" <c>\x01', str(tmp_path / "wire.csv"): ""} | dict.fromkeys(PRIVATE, "")
    )
    path = tmp_path / "feeds.opml"
    assert "Left out 4 feeds" in write_opml(path, sources, {})
    assert read_opml(path)[0] == {PUBLIC: 'A & "B" <c>'}
    assert "keep it private" in write_opml(path, sources, {}, include_private=True)
    assert list(read_opml(path)[0]) == [PUBLIC, *PRIVATE]


def test_export_uses_the_redirect_target(tmp_path):
    statuses = {PUBLIC: SourceStatus(title="Wire", redirect_url="https://example.org/new")}
    write_opml(tmp_path / "feeds.opml", SourceList({PUBLIC: ""}), statuses)
    assert read_opml(tmp_path / "feeds.opml")[0] == {"https://example.org/new": "Wire"}


def test_import_reads_nested_outlines_and_only_web_urls(tmp_path):
    path = tmp_path / "feeds.opml"
    path.write_text("""<opml><body><outline text="World">
        <outline text="https://example.org/a?x=1&y=2" xmlUrl="https://example.org/a?x=1&y=2"/>
        <outline title="B" xmlurl="feed://example.org/b"/></outline>
        <outline xmlUrl="file:///wire.csv"/><outline xmlUrl="wire.csv"/></body></opml>""")
    titles, summary = read_opml(path)
    assert titles == {"https://example.org/a?x=1&y=2": "", "http://example.org/b": "B"}
    assert "skipped 2" in summary


@pytest.mark.parametrize("content", ["<opml><body>", "<opml/>", ""])
def test_import_rejects_a_file_without_feeds(tmp_path, content):
    (tmp_path / "feeds.opml").write_text(content)
    with pytest.raises(InputError, match=r"feeds\.opml"):
        read_opml(tmp_path / "feeds.opml")


def test_ordinary_path_segments_are_not_secrets():
    assert find_secrets(PUBLIC + "?section=politics&author=garcia-lopez") == set()


def test_stored_status_keys_are_stable():
    assert set(SOURCE_STATUSES.serialize({PUBLIC: SourceStatus()})["statuses"][PUBLIC]) == {
        *("has_succeeded", "title", "last_story_headline", "last_story_time", "last_error", "last_error_time"),
        *("failure_count", "retry_time", "is_gone", "redirect_url", "etag", "last_modified", "change_time"),
    }
