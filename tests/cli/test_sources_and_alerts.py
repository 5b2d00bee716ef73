"""Saved sources and alerts on the command line."""

import csv
import io
import json

import pytest
from click.testing import CliRunner

from nedviewer.cli.main import main
from nedviewer.monitor import webhook
from tests.feed_server import BACKLOG, FIRE, STRIKE, serve_feeds
from tests.readers.examples import to_rss

pytestmark = pytest.mark.slow
TOKEN = "p4th9Tok3n"
FEED_PATH = f"/{TOKEN}/feed"


@pytest.fixture
def server():
    with serve_feeds() as server:
        server.responses[FEED_PATH] = to_rss(*BACKLOG)
        yield server


@pytest.fixture
def run_command(tmp_path):
    def run(name, *arguments, exit_code=0):
        result = CliRunner().invoke(
            main, [name, str(tmp_path / "desk.nedwork"), *map(str, arguments)], catch_exceptions=False
        )
        assert result.exit_code == exit_code, result.output
        assert TOKEN not in result.output
        return result

    return run


def parse_rows(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def parse_alerts(result):
    return [(alert["kind"], alert["title"]) for alert in map(json.loads, result.stdout.splitlines())]


def test_update_saves_a_url_and_polls_it_without_arguments(server, run_command):
    assert len(parse_rows(run_command("update", server.get_url(FEED_PATH), "--detector", "nn"))) == len(BACKLOG)
    assert parse_rows(run_command("update")) == []
    assert [status for status, _ in server.requests] == [200, 304]
    server.responses |= {FEED_PATH: to_rss(STRIKE[0], *BACKLOG), "/gone": (410, {}, b"")}
    run_command("sources", "--add", server.get_url("/gone"))
    result = run_command("update")
    assert [row["title"] for row in parse_rows(result)] == ["Ferry strike halts Tolvey crossings"]
    assert "410 Gone" in result.stderr
    run_command("update")
    assert [status for status, _ in server.requests].count(410) == 1
    assert [(row["state"], row["last_story"], row["last_error"]) for row in parse_rows(run_command("sources"))] == [
        ("ok", "Ferry strike halts Tolvey crossings", ""),
        ("gone", "", "the server answers 410 Gone"),
    ]
    assert len(parse_rows(run_command("sources", "--remove", 2))) == 1
    assert "is not saved" in run_command("sources", "--remove", 2, exit_code=1).stderr


def test_opml_round_trip_makes_no_request(server, run_command, tmp_path):
    path = tmp_path / "feeds.opml"
    outlines = "".join(f'<outline text="Wire" xmlUrl="{server.get_url(name)}"/>' for name in (FEED_PATH, "/news"))
    path.write_text(f"<opml><body>{outlines}</body></opml>")
    assert len(parse_rows(run_command("sources", "--import-opml", path))) == 2
    assert "Left out 1 feed" in run_command("sources", "--export-opml", path).stderr
    assert TOKEN not in path.read_text()
    assert server.requests == []


def test_alerts_are_one_for_each_event_and_none_for_a_backlog(server, run_command):
    assert parse_alerts(run_command("update", server.get_url(FEED_PATH), "--threshold", 0.5, "--alerts")) == []
    run_command("watch", "--term", "ferry", "--term", "other")
    assert [row["value"] for row in parse_rows(run_command("watch", "--remove", "--term", "Other"))] == ["ferry"]
    server.responses["/other"] = to_rss(FIRE)
    assert parse_alerts(run_command("update", server.get_url("/other"), "--alerts")) == []
    alerts = []
    for story_count in (2, 2, 3, 4):
        server.responses[FEED_PATH] = to_rss(*STRIKE[:story_count], *BACKLOG)
        alerts.append([kind for kind, _ in parse_alerts(run_command("update", "--alerts"))])
    assert alerts == [["new_event"], [], ["watched_event"], []]


def test_webhook_is_retried_and_not_repeated(server, run_command, monkeypatch):
    monkeypatch.setattr(webhook, "RETRY_DELAYS_SECONDS", (0,))
    hook = "--webhook", server.get_url(f"/hook/{TOKEN}")
    run_command("update", server.get_url(FEED_PATH), "--threshold", 0.5, *hook)
    server.responses[FEED_PATH], server.post_statuses = to_rss(*STRIKE, *BACKLOG), [503, 503, 500]
    assert "1 alert kept to send later" in run_command("update", *hook, exit_code=1).stderr
    run_command("update", *hook)
    run_command("update", *hook)
    assert [status for status, _ in server.posts] == [503, 503, 500, 200]
    assert server.posts[-1][1]["text"] == "New event, 4 stories: Ferry strike halts Tolvey crossings (Wire)"
