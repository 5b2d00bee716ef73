import ctypes
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from PySide6.QtWidgets import QDialog

from nedviewer.cli.main import main
from nedviewer.gui.model import precompile
from nedviewer.gui.widgets.screen import keep_on_screen
from nedviewer.support.errors import Cancelled
from nedviewer.support.progress import Progress

COMPILE_IN_SUBPROCESS = precompile._compile_in_subprocess
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="about X11")


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="xvfb-run is not installed")
def test_launch_shows_sample_results_and_exits_cleanly(monkeypatch, tmp_path):
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    command = ["xvfb-run", "-a", sys.executable, Path(__file__).with_name("instrumented_launch.py")]
    result = subprocess.run(command, capture_output=True, text=True, timeout=500, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (0, "xcb 302 of 302\n"), result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.skipif(not all(map(shutil.which, ["xvfb-run", "openbox"])), reason="needs xvfb-run and openbox")
def test_window_frame_fits_successively_smaller_screens(monkeypatch, tmp_path):
    """The second launch restores the geometry that the first one stored."""
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    launch_command = [sys.executable, Path(__file__).with_name("instrumented_launch.py")]
    script = (
        'openbox --startup "touch $PWD/ready" >&2 & until [ -e ready ]; do sleep 0.1; done; rm ready; '
        '"$@"; status=$?; kill $!; exit $status'
    )
    for size in ("1366x768", "1280x720"):
        command = ["xvfb-run", "-a", "-s", f"-screen 0 {size}x24", "sh", "-c", script, "sh", *launch_command]
        result = subprocess.run(command, capture_output=True, text=True, timeout=140, cwd=tmp_path)
        assert (result.returncode, result.stdout) == (0, "xcb 302 of 302\n"), result.stderr


def test_keep_on_screen_refits_growing_dialog(qtbot):
    qtbot.addWidget(dialog := QDialog())
    screen = dialog.screen().availableGeometry()
    dialog.setGeometry(50, screen.bottom() - 150, 200, 100)
    dialog.show()
    keep_on_screen(dialog.windowHandle())
    dialog.setFixedHeight(400)
    assert not screen.contains(dialog.frameGeometry())
    qtbot.waitUntil(lambda: screen.contains(dialog.frameGeometry()))
    assert dialog.height() == 400


@linux_only
@pytest.mark.parametrize(("display", "expected_message"), [("", "needs a display"), (":0", "libxcb-cursor0")])
def test_launch_reports_missing_qt_requirement(monkeypatch, display, expected_message):
    def raise_missing_library(name):
        raise OSError(name)

    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    monkeypatch.setenv("DISPLAY", display)
    monkeypatch.setattr(ctypes, "CDLL", raise_missing_library)
    result = CliRunner().invoke(main, [])
    assert result.exit_code == 1
    assert expected_message in result.output


def test_launch_reports_missing_file_before_opening_window():
    result = CliRunner().invoke(main, ["nowhere.csv"])
    assert result.exit_code == 1
    assert "nowhere.csv: no such file" in result.output


def test_precompile_reports_progress_and_is_cancellable(monkeypatch):
    monkeypatch.setattr(precompile, "_compile_in_subprocess", COMPILE_IN_SUBPROCESS)
    monkeypatch.setattr(precompile, "_compiled_detectors", set())
    progress = Progress(lambda _: progress.cancel())
    with pytest.raises(Cancelled):
        precompile.precompile_kernels("nn", progress)
    assert progress.message == precompile.COMPILING_MESSAGE
    assert list(precompile.get_cache_directory().glob("compiled-*")) == []
