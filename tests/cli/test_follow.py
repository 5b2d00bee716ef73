import signal
import subprocess
import sys

import pytest

from nedviewer.support.files import SAMPLE
from tests.feed_server import serve_feeds
from tests.readers.examples import to_rss, write_file

pytestmark = pytest.mark.slow

DETECT = [sys.executable, "-m", "nedviewer", "detect"]
LINES = SAMPLE.read_bytes().splitlines(keepends=True)[:24][::-1]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.mark.parametrize("options", [["--threshold", "0.5"], ["--detector", "nn", "--window", "2d"]], ids=str)
def test_follow_writes_each_row_immediately_and_matches_batch_run(options):
    batch_result = subprocess.run(
        [*DETECT, "-", "--order", "file", *options], input=b"".join(LINES), capture_output=True
    )
    header, *rows = batch_result.stdout.splitlines(keepends=True)
    with subprocess.Popen([*DETECT, "-", "--follow", *options], **PIPES) as process:
        for line, row in zip(LINES, rows, strict=True):
            process.stdin.write(line)
            process.stdin.flush()
            assert line is not LINES[0] or process.stdout.readline() == header
            assert process.stdout.readline() == row
        assert process.communicate() == (b"", b"")
    assert process.returncode == 0


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send SIGINT to a subprocess")
def test_follow_polls_feed_until_sigint():
    with serve_feeds() as server:
        server.responses["/feed"] = to_rss(1)
        command = [*DETECT, server.get_url(), "--follow", "--poll", "0.1", "--detector", "nn"]
        with subprocess.Popen(
            command, **PIPES, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        ) as process:
            try:
                assert process.stdout.readline().startswith(b"id,time")
                assert process.stdout.readline().startswith(b"g1,2024-03-01T09:00:00")
                server.responses["/feed"] = to_rss(2, 1)
                assert process.stdout.readline().startswith(b"g2,")
            finally:
                process.send_signal(signal.SIGINT)
            assert process.communicate() == (b"", b"")
    assert process.returncode == 0


def test_follow_error_is_one_line_and_preserves_output(tmp_path):
    output = write_file(tmp_path / "scores.csv", "old")
    result = subprocess.run([*DETECT, "-", "--follow", "-o", output], input=b"id,n\n1,2\n", capture_output=True)
    assert result.returncode == 1
    assert result.stderr.startswith(b"Error: standard input: no column holds story text")
    assert len(result.stderr.splitlines()) == 1
    assert output.read_text() == "old"
