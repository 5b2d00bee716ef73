import ctypes
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from nedviewer.cli.main import main
from nedviewer.support.system_libraries import describe_missing_libraries

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux needs system libraries")


def simulate_system(monkeypatch, package_manager, *missing_sonames):
    def load_library(soname):
        if soname in missing_sonames:
            raise OSError(soname)

    monkeypatch.setattr(ctypes, "CDLL", load_library)
    monkeypatch.setattr(shutil, "which", lambda name: name == package_manager)


@pytest.mark.parametrize(
    ("package_manager", "expected"),
    [
        ("apt-get", "sudo apt-get install libegl1 libxcb-cursor0"),
        ("dnf", "sudo dnf install 'libEGL.so.1()(64bit)' 'libxcb-cursor.so.0()(64bit)'"),
        ("pacman", "libEGL.so.1, libxcb-cursor.so.0"),
    ],
)
def test_window_prints_one_command_for_all_missing_libraries(monkeypatch, package_manager, expected):
    simulate_system(monkeypatch, package_manager, "libEGL.so.1", "libxcb-cursor.so.0")
    result = CliRunner().invoke(main, [])
    assert result.exit_code == 1
    (line,) = result.stderr.splitlines()
    assert line.endswith(expected)


def test_only_x11_requires_xcb_libraries(monkeypatch):
    simulate_system(monkeypatch, "apt-get", "libxcb-cursor.so.0")
    assert describe_missing_libraries(uses_x11=False) == ""
    assert describe_missing_libraries(uses_x11=True).endswith("install libxcb-cursor0")


@pytest.mark.slow
def test_check_precedes_import_of_qt():
    code = "import sys, nedviewer.cli.main, nedviewer.cli.window; sys.exit('PySide6' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
