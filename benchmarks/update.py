"""Adding stories to a workspace, against scoring every story afresh. Both are timed as whole processes.

python -m benchmarks.update [--stories N] [--added N] [--detector NAME]
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.common import generate_stream
from nedviewer.export.tables import build_story_columns

_MAX_TIME_RATIO = 0.1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stories", type=int, default=400_000, help="the length of the history")
    parser.add_argument("--added", type=int, default=1000, help="the number of new stories")
    parser.add_argument("--detector", default="fused")
    parser.add_argument("--repeats", type=int, default=3, help="the number of updates, of which the fastest counts")
    arguments = parser.parse_args()
    story_count, total_count = arguments.stories, arguments.stories + arguments.added
    stories = pa.table(build_story_columns(generate_stream(total_count), np.arange(total_count)))
    detector_flags = "--detector", arguments.detector

    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        # Both commands load cached bytecode, as an installed package does.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ |= {"XDG_DATA_HOME": directory_name, "PYTHONPYCACHEPREFIX": str(directory / "bytecode")}
        history_path, added_path = directory / "history.parquet", directory / "added.parquet"
        original_path, workspace_path = directory / "original.nedwork", directory / "desk.nedwork"
        pq.write_table(stories[:story_count], history_path)
        pq.write_table(stories[story_count:], added_path)
        # This also compiles the kernels.
        _time_command("Creating the workspace", "update", original_path, history_path, *detector_flags)
        expected_lines, afresh_seconds = _time_command("Afresh", "detect", history_path, added_path, *detector_flags)
        update_seconds = []
        for _ in range(arguments.repeats):
            shutil.copyfile(original_path, workspace_path)
            with workspace_path.open("rb+") as file:  # Otherwise the update's first commit would flush the copy.
                os.fsync(file.fileno())
            lines, seconds = _time_command("Update", "update", workspace_path, added_path)
            if lines[1:] != expected_lines[1 + story_count :]:
                sys.exit("the update's rows differ from those of one pass")
            update_seconds.append(seconds)
        print(
            f"{arguments.added:,} stories added to {story_count:,} ({workspace_path.stat().st_size / 1e6:,.0f} MB): "
            f"{min(update_seconds) / afresh_seconds:.3f} of the time afresh; target {_MAX_TIME_RATIO} at 400,000"
        )


def _time_command(label: str, *arguments: str | Path) -> tuple[list[bytes], float]:
    """Run nedviewer with `arguments`, print its times under `label`, and return its output lines and wall seconds."""
    start_time, before = time.perf_counter(), os.times()
    result = subprocess.run([sys.executable, "-m", "nedviewer", *arguments], stdout=subprocess.PIPE, check=True)
    seconds, after = time.perf_counter() - start_time, os.times()
    cpu_seconds = after.children_user + after.children_system - before.children_user - before.children_system
    print(f"{label:<24}{seconds:8.2f} s{cpu_seconds:8.2f} s of CPU", flush=True)
    return result.stdout.splitlines(), seconds


if __name__ == "__main__":
    main()
