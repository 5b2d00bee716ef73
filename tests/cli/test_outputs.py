"""Protected output paths, standard output and termination signals."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

import nedviewer
from nedviewer.cli.main import main
from nedviewer.support.files import SAMPLE, atomic_output
from tests.support import FIXTURE_DIRECTORY

WORKSPACE = FIXTURE_DIRECTORY / "detectors.nedwork"
NEDVIEWER = [sys.executable, "-m", "nedviewer"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
needs_full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


def run_command(*arguments, stdout=subprocess.PIPE, **options):
    return subprocess.run([*NEDVIEWER, *arguments], stdout=stdout, stderr=subprocess.PIPE, **options)


@pytest.fixture
def workspace_path(tmp_path):
    """A workspace without the usual suffix, which the test must leave unchanged."""
    path = Path(shutil.copy(WORKSPACE, tmp_path / "review.csv"))
    yield path
    assert path.read_bytes() == WORKSPACE.read_bytes()
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "arguments",
    [
        "detect -o",
        "detect --follow -o",
        "report -o",
        "sweep -o",
        "train -o",
        "classify --weighting chi2 --save-model",
        "classify --save-topics",
    ],
)
def test_command_rejects_workspace_as_output(workspace_path, arguments):
    result = CliRunner().invoke(main, [*arguments.split(), str(workspace_path), str(SAMPLE)])
    assert result.exit_code == 1
    assert "review.csv: is a workspace" in result.stderr


@pytest.mark.parametrize(
    "write_output",
    [
        lambda path: nedviewer.report(SAMPLE, path),
        lambda path: nedviewer.train(SAMPLE, path),
        lambda path: nedviewer.Classification(SAMPLE).save_model(path),
        lambda path: nedviewer.Classification(SAMPLE).save_topics(path),
        lambda path: atomic_output(path).__enter__(),
    ],
)
def test_python_call_rejects_workspace_as_output(workspace_path, write_output):
    with pytest.raises(nedviewer.InputError, match="is a workspace"):
        write_output(workspace_path)


@pytest.mark.slow
@pytest.mark.parametrize("arguments", ["detect", "detect --follow", "report", "sweep", "train"])
def test_command_rejects_standard_input_as_output(tmp_path, arguments):
    path = Path(shutil.copy(SAMPLE, tmp_path))
    with path.open("rb") as stdin:
        result = run_command(*arguments.split(), "-", "-o", path, stdin=stdin)
    assert result.returncode == 1
    assert b"is also standard input" in result.stderr
    assert path.read_bytes() == SAMPLE.read_bytes()


@pytest.mark.slow
@needs_full_device
@pytest.mark.parametrize(
    "arguments",
    [
        "--help",
        "detect news.csv --detector nn",
        "detect - --follow --detector nn",
        "evaluate news.csv news.csv",
        "sweep news.csv --detector nn",
        "report news.csv --detector nn",
        "classify news.csv",
        "detect news.csv --detector nn -o /dev/full",
        "detect - --follow --detector nn -o /dev/full",
    ],
)
def test_full_disk_gives_one_error_line(tmp_path, arguments):
    rows = [f"{index},storm {index % 2} rain,e{index % 2},c{index % 2},0.{index}\n" for index in range(20)]
    content = "id,text,event,category,novelty\n" + "".join(rows)
    (tmp_path / "news.csv").write_text(content)
    with Path("/dev/full").open("wb") as stdout:
        result = run_command(*arguments.split(), stdout=stdout, cwd=tmp_path, input=content, text=True)
    name = "/dev/full" if "-o" in arguments.split() else "standard output"
    assert result.returncode == 1
    assert result.stderr == f"Error: {name}: cannot be written: No space left on device\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("classify --help", "χ²"),
        ("classify news.csv --weighting chi2 --confusion", "погода"),
        ("detect news.csv --detector nn", "шторм"),
    ],
)
def test_redirected_output_is_utf8_under_cp1252(tmp_path, monkeypatch, arguments, expected):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    rows = "шторм дождь,погода\nmayor vote,politics\n" * 10
    (tmp_path / "news.csv").write_text("title,category\n" + rows, encoding="utf-8")
    result = run_command(*arguments.split(), cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert expected in result.stdout.decode("utf-8")


def start_blocked_command(output_path, prefix=()):
    """Start a `detect` that has created its temporary file and waits for standard input."""
    command = [*prefix, *NEDVIEWER, "detect", "-", "--detector", "nn", "-o", output_path]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    while not any(output_path.parent.glob(".*")):
        assert process.poll() is None
        time.sleep(0.02)
    return process


@pytest.mark.slow
@posix_only
@pytest.mark.parametrize("signal_name", ["SIGTERM", "SIGHUP"])
def test_termination_deletes_temporary_file(tmp_path, signal_name):
    output_path = tmp_path / "scores.csv"
    output_path.write_text("old")
    with start_blocked_command(output_path) as process:
        process.send_signal(signal.Signals[signal_name])
        assert process.wait() == -signal.Signals[signal_name]
    assert list(tmp_path.iterdir()) == [output_path]
    assert output_path.read_text() == "old"


@pytest.mark.slow
@posix_only
def test_sighup_stays_ignored_under_nohup(tmp_path):
    with start_blocked_command(tmp_path / "scores.csv", ["nohup"]) as process:
        process.send_signal(signal.SIGHUP)
        process.communicate(b"text\nstorm hits\n")
    assert process.returncode == 0
    assert (tmp_path / "scores.csv").read_text().startswith("id,time,novelty")


def test_python_call_restores_signal_handlers(tmp_path):
    handler = signal.getsignal(signal.SIGTERM)
    with atomic_output(tmp_path / "output"):
        pass
    assert signal.getsignal(signal.SIGTERM) == handler
