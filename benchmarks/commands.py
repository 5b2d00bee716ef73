"""The wall time of each command as a subprocess, on the sample and on generated streams."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.common import generate_stream, measure_best_time
from nedviewer.export.tables import export_stream
from nedviewer.review.review import Review
from nedviewer.support.files import SAMPLE

_WINDOW_FLAGS = ("--window", "1000")
_API_SCRIPT = "import sys, nedviewer as n; s = n.read(sys.argv[1]); n.evaluate(s, n.detect(s, 'nn'))"


def time_process(arguments: list[str | Path], repeat_count: int) -> float:
    """Return the best seconds of `repeat_count` runs of Python with `arguments`."""
    run_process = partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)
    return measure_best_time(run_process, repeat_count)


def time_commands(stream_path: Path, directory: Path, repeat_count: int) -> None:
    """Print the best of `repeat_count` times per command on `stream_path`, writing outputs to `directory`."""
    scores_path, command = directory / "scores.csv", ["-m", "nedviewer"]
    commands: dict[str, list[str | Path]] = {
        "detect": [*command, "detect", stream_path, "-o", scores_path],
        "detect nn": [*command, "detect", stream_path, "--detector", "nn", "-o", scores_path],
        "evaluate": [*command, "evaluate", stream_path, scores_path],
        "report nn": [*command, "report", stream_path, "--detector", "nn", "-o", directory / "report.html"],
        "detect svdd, window": [
            *command,
            "detect",
            stream_path,
            "--detector",
            "svdd",
            *_WINDOW_FLAGS,
            "-o",
            scores_path,
        ],
        "sweep of three, window": [
            *command,
            "sweep",
            stream_path,
            "--detector",
            "nn",
            "--vlen",
            "0,30,100",
            *_WINDOW_FLAGS,
        ],
        "train, window": [*command, "train", stream_path, *_WINDOW_FLAGS, "-o", directory / "desk.nedmodel"],
        "classify": [*command, "classify", stream_path],
        "Python: read, detect nn, evaluate": ["-c", _API_SCRIPT, stream_path],
    }
    for name, arguments in commands.items():
        print(f"  {name:34} {time_process(arguments, repeat_count):7.2f} s", flush=True)


def main() -> None:
    print(f"--help {time_process(['-m', 'nedviewer', '--help'], 5):.2f} s")
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        print("The sample, best of 3")
        time_commands(SAMPLE, directory, 3)
        for story_count in map(int, sys.argv[1:] or ["40000"]):
            print(f"{story_count:,} generated stories, once")
            export_stream(directory / "stream.jsonl", generate_stream(story_count), Review())
            time_commands(directory / "stream.jsonl", directory, 1)


if __name__ == "__main__":
    main()
