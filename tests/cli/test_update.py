import json
import subprocess
import sys
import time

import pytest
from click.testing import CliRunner

from nedviewer.cli.main import main
from nedviewer.runs.settings import Settings, write_settings
from nedviewer.support.files import SAMPLE
from tests.feed_server import serve_feeds
from tests.readers.examples import to_rss

LINES = SAMPLE.read_bytes().splitlines(keepends=True)[:60]
LINES_WITHOUT_IDS = [
    json.dumps({key: value for key, value in json.loads(line).items() if key != "id"}).encode() + b"\n"
    for line in LINES
]
LINES_WITH_EMPTY_IDS = [json.dumps({**json.loads(line), "id": None}).encode() + b"\n" for line in LINES]
COMMAND = [sys.executable, "-m", "nedviewer"]


@pytest.fixture(autouse=True)
def write_exports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, lines in {"first": LINES[:20], "second": LINES[10:40], "third": LINES[40:], "all": LINES}.items():
        (tmp_path / f"{name}.jsonl").write_bytes(b"".join(lines))


def get_output_lines(*arguments):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout.splitlines()


def run_follow(lines, *options):
    command = [*COMMAND, "detect", "-", "--follow", "-o", "live.csv", *options]
    return subprocess.run(command, input=b"".join(lines), capture_output=True)


def test_update_prints_only_new_rows():
    header, *rows = get_output_lines("detect", "all.jsonl", "--threshold", "0.5")
    assert get_output_lines("update", "desk.nedwork", "first.jsonl", "--threshold", "0.5") == [header, *rows[:20]]
    assert get_output_lines("update", "desk.nedwork", "second.jsonl") == [header, *rows[20:40]]
    assert get_output_lines("update", "desk.nedwork", "second.jsonl") == [header]
    assert get_output_lines("detect", "third.jsonl", "--history", "desk.nedwork") == [header, *rows[40:]]


def test_history_is_several_files():
    header, *rows = get_output_lines("detect", "all.jsonl")
    history_flags = "--history", "first.jsonl", "--history", "second.jsonl"
    assert get_output_lines("detect", "third.jsonl", *history_flags) == [header, *rows[40:]]


def test_missing_history_is_error_unless_disabled(tmp_path):
    write_settings(tmp_path / "tuned.json", Settings.from_values(), None, tmp_path / "desk.nedwork")
    for flags in ["--settings", "tuned.json"], ["--history", "desk.nedwork"]:
        result = CliRunner().invoke(main, ["detect", "third.jsonl", *flags])
        assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)
        assert "desk.nedwork" in result.stderr
    expected = get_output_lines("detect", "third.jsonl")
    assert get_output_lines("detect", "third.jsonl", "--settings", "tuned.json", "--no-history") == expected


def test_update_polls_url_once():
    with serve_feeds() as server:
        for item_numbers, expected_id in ((1,), "g1"), ((2, 1), "g2"):
            server.responses["/feed"] = to_rss(*item_numbers)
            _, row = get_output_lines("update", "desk.nedwork", server.get_url())
            assert row.startswith(f"{expected_id},")


@pytest.mark.slow
@pytest.mark.parametrize("lines", [LINES, LINES_WITHOUT_IDS, LINES_WITH_EMPTY_IDS], ids=["ids", "no ids", "empty ids"])
def test_follow_resumes_after_kill(tmp_path, lines):
    output, deadline = tmp_path / "live.csv", time.monotonic() + 300
    with subprocess.Popen([*COMMAND, "detect", "-", "--follow", "-o", output], stdin=subprocess.PIPE) as process:
        process.stdin.write(b"".join(lines[:20]))
        process.stdin.flush()
        while not (output.exists() and output.read_bytes().count(b"\n") == 21):
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.002)
        process.kill()
    assert run_follow(lines[15:40]).returncode == run_follow(lines[40:]).returncode == 0
    (tmp_path / "all.jsonl").write_bytes(b"".join(lines))
    assert output.read_text().splitlines() == get_output_lines("detect", "all.jsonl", "--order", "file")


@pytest.mark.slow
def test_follow_never_overwrites_or_mixes_rows(tmp_path):
    (tmp_path / "live.csv").write_text("earlier rows")
    assert b"renamed to live.csv.1" in run_follow(LINES[:5], "--detector", "nn").stderr
    content = (tmp_path / "live.csv").read_bytes()
    assert "was scored by “nn”, not “kr”" in run_follow(LINES, "--detector", "kr").stderr.decode()
    assert ((tmp_path / "live.csv.1").read_text(), (tmp_path / "live.csv").read_bytes()) == ("earlier rows", content)
