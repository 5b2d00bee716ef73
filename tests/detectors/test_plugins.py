"""The plug-in of docs/plugins.md, installed into a temporary directory and used from fresh processes."""

import csv
import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import nedviewer
from nedviewer import SAMPLE
from nedviewer.detectors.explanation import Query
from nedviewer.workspace.reader import read_workspace
from nedviewer.workspace.writer import write_workspace

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/plugins.md").read_text(encoding="utf-8")
PLUGIN_SOURCE, PROJECT_SOURCE, TEST_SOURCE = re.findall(r"```(?:python|toml)\n(.*?)```", MANUAL, re.DOTALL)
OTHER_SOURCE = """
from dataclasses import dataclass
from mean_detector import *

@dataclass(frozen=True, kw_only=True)
class ReservedOptions(VectorOptions):
    threshold: float = option(0.5, "Threshold", "Collides with a flag.")

class Reserved(MeanOfNearest):
    options_type = ReservedOptions

class Stateful(MeanOfNearest):
    def get_state(self):
        import numpy
        return {"counter": numpy.arange(3)}
"""
BROKEN_ENTRY_POINTS = {
    "absent": "no_such_module:Detector",
    "abstract": "mean_detector:VectorDetector",
    "function": "mean_detector:option",
    "nn": "mean_detector:MeanOfNearest",
    "reserved": "other_detectors:Reserved",
}


def install_package(target_directory, project_source, module_name, module_source):
    """Build a package of one module and install it into `target_directory` with pip, without using the network."""
    with TemporaryDirectory() as source_directory:
        Path(source_directory, "pyproject.toml").write_text(project_source, encoding="utf-8")
        Path(source_directory, f"{module_name}.py").write_text(module_source, encoding="utf-8")
        flags = "--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check"
        command = [sys.executable, "-m", "pip", "--isolated", "install", *flags]
        subprocess.run([*command, "--target", target_directory, source_directory], check=True)


def install_other_detectors(target_directory, entry_points):
    """Install `OTHER_SOURCE` as a second package, which declares `entry_points`."""
    lines = "\n".join(f'{name} = "{value}"' for name, value in entry_points.items())
    project_source = PROJECT_SOURCE.replace("mean-detector", "other-detectors")
    project_source = project_source.replace("mean_detector.py", "other_detectors.py")
    project_source = re.sub(r"(?m)^mean = .*", lines, project_source)
    install_package(target_directory, project_source, "other_detectors", OTHER_SOURCE)


@pytest.fixture(scope="module")
def plugin_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("site-packages")
    install_package(directory, PROJECT_SOURCE, "mean_detector", PLUGIN_SOURCE)
    return directory


@pytest.fixture
def run_python(plugin_directory, tmp_path):
    """Run Python in a subprocess that finds the plug-in, and any package installed into `tmp_path`."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [plugin_directory, tmp_path, ROOT]))}

    def run(*arguments):
        command = [sys.executable, *map(str, arguments)]
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    return run


def test_package_imports_exports_lazily(run_python):
    run_python("-c", "import sys, nedviewer.detectors; assert 'numpy' not in sys.modules")


def test_plugin_takes_flags_and_broken_plugins_warn_once(run_python, tmp_path):
    install_other_detectors(tmp_path, BROKEN_ENTRY_POINTS)
    result = run_python("-m", "nedviewer", "detect", SAMPLE, "--detector", "mean", "--nearest", 1)
    novelty = [float(row["novelty"]) for row in csv.DictReader(result.stdout.splitlines())]
    assert novelty == pytest.approx(nedviewer.detect(SAMPLE, "nn").novelty.tolist(), abs=1e-5)
    assert re.findall(r"Skipped the detector plug-in (\w+)", result.stderr) == list(BROKEN_ENTRY_POINTS)
    assert "Traceback" not in result.stderr


def test_plugin_passes_conformance_suite(run_python, tmp_path):
    (tmp_path / "test_mean.py").write_text(TEST_SOURCE, encoding="utf-8")
    assert " passed" in run_python("-m", "pytest", "-q", "test_mean.py").stdout


def test_plugin_sweeps_in_threads_and_worker_processes(run_python):
    script = """
import distributed, nedviewer
expected = nedviewer.sweep(nedviewer.SAMPLE, "mean", nearest=[1, 5]).topic_threshold
with distributed.LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
    table = nedviewer.sweep(nedviewer.SAMPLE, "mean", nearest=[1, 5], scheduler=cluster.scheduler_address)
assert table.topic_threshold.equals(expected) and expected.nunique() == 2
"""
    run_python("-c", script)


def test_plugin_appears_in_window(run_python, tmp_path):
    (tmp_path / "test_window.py").write_text("""
from tests.conftest import *
from tests.gui.conftest import *
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from tests.gui.driver import find_by_accessible_name, get_column_texts, replace_text, wait_until_idle

def test_window(window):
    page = window.inspect_page
    QTest.keyClick(page.detector_panel.detector_combo, Qt.Key.Key_End)
    replace_text(find_by_accessible_name(page.detector_panel, "Neighbours"), "5\\r")
    wait_until_idle(window)
    assert get_column_texts(page.runs_panel.table, "Run") == ["nn", "mean \\N{MIDDLE DOT} nearest 5"]
""")
    run_python("-m", "pytest", "-q", "test_window.py")


def test_workspace_opens_and_saves_without_its_plugin(run_python, tmp_path, caplog):
    install_other_detectors(tmp_path, {"stateful": "other_detectors:Stateful"})
    create_script = """
from dataclasses import replace
from pathlib import Path
from nedviewer import SAMPLE
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings
from nedviewer.readers.read import read_stream
from nedviewer.text.corpus import Corpus
from nedviewer.workspace.writer import write_workspace
from nedviewer.workspace.workspace import Workspace
workspace = Workspace.from_stream(read_stream(SAMPLE))
run = Run(Settings.from_values("stateful", {"nearest": 5}), Corpus(workspace.stream.stories[:200])).score_remaining()
write_workspace(Path("first.nedwork"), replace(workspace, runs=(run,), current_run=run))
"""
    run_python("-c", create_script)
    workspace = read_workspace(tmp_path / "first.nedwork")
    assert "plug-in is unavailable" in caplog.text
    assert len(workspace.current_run.score_remaining().scores) == 200
    assert workspace.current_run.detector.explain_score(Query(50)).matches
    write_workspace(tmp_path / "second.nedwork", workspace)
    saved = nedviewer.SavedWorkspace(tmp_path / "second.nedwork")
    assert (saved.runs().detector[0], saved.runs().options[0]["nearest"]) == ("stateful", 5)
    assert len(saved.scores()) == 200
    assert nedviewer.report(tmp_path / "second.nedwork", tmp_path / "report.html").exists()
    resume_script = """
from pathlib import Path
import nedviewer
from nedviewer.workspace.reader import read_workspace
run = read_workspace(Path("second.nedwork")).current_run
assert run.take_snapshot().state["counter"].tolist() == [0, 1, 2]
expected = nedviewer.detect(nedviewer.SAMPLE, "stateful", nearest=5).novelty
assert run.score_remaining().scores.novelty.tolist() == expected.tolist()
"""
    run_python("-c", resume_script)
