import shutil
from dataclasses import replace

import numpy as np

from nedviewer.export.report.context import ReportContext
from nedviewer.runs.run import Run, find_identical_run
from nedviewer.runs.settings import Settings
from nedviewer.support.files import SAMPLE
from nedviewer.support.progress import Progress
from nedviewer.workspace.workspace import Workspace
from tests.support import run_detector


def test_find_identical_run_skips_imported_and_different_runs(sample):
    run = run_detector(sample)
    imported = Run.from_novelty("theirs", np.ones(len(sample)), run.corpus)
    assert find_identical_run([imported, run], Settings.from_values("nn")) is run
    assert find_identical_run([imported, run], Settings.from_values("nn", {"vlen": 5})) is None


def test_report_rereads_changed_background_file(sample, tmp_path):
    background = shutil.copy(SAMPLE, tmp_path / "background.jsonl")
    old = run_detector(sample, background=background)
    background.write_text('{"text": "other words altogether"}\n')
    workspace = replace(Workspace.from_stream(sample), runs=(old,))
    novelty = ReportContext.from_overrides(workspace, old.settings, None, None, None, Progress()).run.scores.novelty
    np.testing.assert_array_equal(novelty, run_detector(sample, background=background).scores.novelty)
    assert not np.array_equal(novelty, old.scores.novelty)
