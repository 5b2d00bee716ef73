"""The time to save a workspace, to reopen it and to commit one relabel.

python -m benchmarks.workspace [--stories N]
"""

import argparse
import os
import sqlite3
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import generate_stream, measure_best_time, read_40k_stream
from nedviewer.detectors.explanation import Query
from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.review import edits
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings
from nedviewer.support.progress import Progress
from nedviewer.workspace.autosave import AutosaveService
from nedviewer.workspace.reader import read_workspace
from nedviewer.workspace.workspace import Workspace
from nedviewer.workspace.writer import write_workspace

_EDIT_COUNT = 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stories", type=int, help="use a generated stream of this length, and a history window")
    story_count = parser.parse_args().stories
    workspace = Workspace.from_stream(generate_stream(story_count) if story_count else read_40k_stream())
    options = {"window": "2000"} if story_count else {}
    runs = tuple(
        Run(Settings.from_values(name, options), workspace.corpus).score_remaining() for name in ("nn", "kr", "svdd")
    )
    workspace = replace(workspace, runs=runs, current_run=runs[0])
    print(f"{len(workspace.stream):,} stories, with runs of nn, kr and svdd")

    with tempfile.TemporaryDirectory() as directory:
        os.environ["XDG_DATA_HOME"] = directory
        path, peer_path = Path(directory) / "timed.nedwork", Path(directory) / "peer.sqlite"
        tables = _to_data_frames(workspace)
        _print_timing(
            "Save", measure_best_time(lambda: write_workspace(path, workspace)), f"{path.stat().st_size / 1e6:.0f} MB"
        )
        _print_timing(
            "  pandas to_sql, with no detector state",
            measure_best_time(lambda: _save_with_pandas(peer_path, tables), 1),
        )
        _print_timing("Reopen", measure_best_time(lambda: read_workspace(path)), "target 2 s for 40,000 stories")
        _print_timing("  pandas read_sql", measure_best_time(lambda: _open_with_pandas(peer_path, list(tables)), 1))
        for run in read_workspace(path).runs:
            start_time = time.perf_counter()
            run.detector.explain_score(Query(len(run.scores) - 1))
            _print_timing(
                f"First explanation after reopening, {run.settings.detector}", time.perf_counter() - start_time
            )
        _time_edits(path)


def _time_edits(path: Path) -> None:
    autosave = AutosaveService.open(path, Progress())
    autosave.start()
    commit_seconds, evaluation_seconds = [], []
    for story_index in np.random.default_rng(0).choice(len(autosave.workspace.stream), _EDIT_COUNT).tolist():
        workspace, start_time = autosave.workspace, time.perf_counter()
        edit = edits.start_event(workspace.review, workspace.stream, story_index)
        workspace = replace(workspace, review=workspace.review.apply_edit(edit))
        autosave.commit_review(workspace)
        commit_seconds.append(time.perf_counter() - start_time)
        RunEvaluation(workspace.corrected_stream, workspace.runs[0].scores)
        evaluation_seconds.append(time.perf_counter() - start_time)
    autosave.close()
    for name, times in (
        ("A relabel, until it is on disk", commit_seconds),
        ("  and until the costs are new", evaluation_seconds),
    ):
        _print_timing(name, float(np.median(times)), f"95% within {1000 * np.quantile(times, 0.95):.1f} ms")


def _to_data_frames(workspace: Workspace) -> dict[str, pd.DataFrame]:
    stream = workspace.stream
    stories = {
        "id": stream.ids.to_pandas(),
        "time": stream.stories.times,
        "title": stream.stories.titles.to_pandas(),
        "text": stream.stories.texts.to_pandas(),
        "event": [",".join(stream.events[story_index]) for story_index in range(len(stream))],
    }
    tables = {"stories": pd.DataFrame(stories)}
    for run_index, run in enumerate(workspace.runs):
        scores = run.scores
        columns = np.column_stack([scores.novelty, scores.neighbours, scores.similarities])
        tables[f"run_{run_index}"] = pd.DataFrame(columns)
    return tables


def _save_with_pandas(path: Path, tables: dict[str, pd.DataFrame]) -> None:
    with closing(sqlite3.connect(path)) as connection:
        for name, table in tables.items():
            table.to_sql(name, connection, index=False)


def _open_with_pandas(path: Path, names: list[str]) -> None:
    with closing(sqlite3.connect(path)) as connection:
        for name in names:
            pd.read_sql(f"SELECT * FROM {name}", connection)


def _print_timing(name: str, seconds: float, remark: str = "") -> None:
    print(f"{name:<44}{1000 * seconds:>9,.1f} ms   {remark}".rstrip())


if __name__ == "__main__":
    main()
