"""The `window` command, which is the default."""

import gc
import os
import sys
from pathlib import Path

import click

from nedviewer.support.errors import InputError
from nedviewer.support.system_libraries import describe_missing_libraries


@click.command("window")
@click.argument("files", nargs=-1, metavar="[FILE]...", type=click.Path(path_type=Path))
def command(files: tuple[Path, ...]) -> None:
    """Open the window on a stream or a workspace, or else on the sample."""
    for file in files:
        if not file.exists():
            raise InputError(f"{file}: no such file, and no such command; see `nedviewer --help`")
    _check_qt_requirements()
    gc.disable()  # Imports create no garbage, and the application schedules its own collections.
    try:
        from nedviewer.gui.app.launch import run_application
    except ImportError as error:  # A system library is present but incompatible.
        raise InputError(f"the window cannot start: {error}") from error
    run_application(files)


def _check_qt_requirements() -> None:
    """Raise `InputError` if a system library or the display is missing, where Qt would abort."""
    plugin = os.environ.get("QT_QPA_PLATFORM") or ("wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb")
    uses_x11 = sys.platform == "linux" and plugin == "xcb"
    error_messages = [describe_missing_libraries(uses_x11=uses_x11)]
    if uses_x11 and not os.environ.get("DISPLAY"):
        error_messages.insert(0, "the window needs a display; `nedviewer --help` lists the commands that do not")
    if any(error_messages):
        raise InputError(". ".join(filter(None, error_messages)))
