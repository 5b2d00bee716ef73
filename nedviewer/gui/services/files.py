"""File dialogs, the registry of openers and the recent-files list."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol, cast

from PySide6.QtCore import QObject, QSettings
from PySide6.QtWidgets import QFileDialog, QWidget

from nedviewer.readers.options import ReadOptions
from nedviewer.support.files import SAMPLE

type Paths = Sequence[Path]
_MAX_RECENT_FILES = 8


class WorkspaceFile(Protocol):
    """The file of the open workspace. `WorkspaceStorage` implements it."""

    @property
    def path(self) -> Path | None: ...
    def save_as(self, *, on_saved: Callable[[Path], object]) -> None: ...


class FileService(QObject):
    """Selects and opens files. `window` is the dialogs' parent, and `preferences` stores the recent paths."""

    open_stream: Callable[[Paths], object]
    """Opens whatever no other opener accepts. The importing feature provides it."""
    preview_live_file: Callable[[Path, Callable[[ReadOptions], object]], object]
    """Asks how to read a growing file, and passes on the answer. The importing feature provides it."""

    def __init__(self, window: QWidget, preferences: QSettings) -> None:
        super().__init__(window)
        self._window = window
        self._preferences = preferences
        self.workspace_file: WorkspaceFile | None = None
        self._openers: list[tuple[Callable[[Path], bool], Callable[[Path], object]]] = []

    @property
    def workspace_path(self) -> Path | None:
        """The file that the open workspace is saved in, if any."""
        return self.workspace_file.path if self.workspace_file else None

    @property
    def recent_paths(self) -> list[Path]:
        return [Path(name) for name in cast(list[str], self._preferences.value("recent", [], list))]

    def add_opener(self, accepts: Callable[[Path], bool], opener: Callable[[Path], object]) -> None:
        """Register `opener` for a single path that satisfies `accepts`, such as a workspace."""
        self._openers.append((accepts, opener))

    def open_paths(self, paths: Paths) -> None:
        """Open `paths` with the first opener that accepts them, or else with `open_stream`."""
        for accepts, opener in self._openers:
            if len(paths) == 1 and accepts(paths[0]):
                opener(paths[0])
                return
        if paths:
            self.open_stream(paths)

    def prompt_and_open(self) -> None:
        """Show a file dialog, and open the selected files."""
        self.open_paths(self.choose_files("Open a stream or a workspace"))

    def add_recent_path(self, path: Path) -> None:
        """Move `path` to the front of the recent-files list, unless it is the sample."""
        if path != SAMPLE:
            recent_paths = dict.fromkeys([path.absolute(), *self.recent_paths])
            self._preferences.setValue("recent", [str(recent_path) for recent_path in recent_paths][:_MAX_RECENT_FILES])

    def choose_file(self, title: str, name_filter: str = "") -> Path | None:
        """Return the file selected in a dialog with `title`, or None. `name_filter` is like "Scores (*.csv)"."""
        name, _ = QFileDialog.getOpenFileName(self._window, title, self._last_directory, name_filter)
        return self._record_selection(name)

    def choose_files(self, title: str, name_filter: str = "") -> list[Path]:
        """Return the files selected in a dialog with `title` and the Qt `name_filter`."""
        names, _ = QFileDialog.getOpenFileNames(self._window, title, self._last_directory, name_filter)
        return [path for name in names if (path := self._record_selection(name))]

    def choose_directory(self, title: str) -> Path | None:
        """Return the directory selected in a dialog with `title`, or None."""
        return self._record_selection(QFileDialog.getExistingDirectory(self._window, title, self._last_directory))

    def choose_output_path(self, title: str, name: str, name_filter: str) -> Path | None:
        """Return the path selected in a save dialog with `title` and the default `name`, or None.

        A name without a suffix gets that of the selected entry of `name_filter`.
        """
        dialog = QFileDialog(self._window, title, self._last_directory, name_filter)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.selectFile(name)
        # The dialog adds the suffix itself, so that its overwrite check uses the full name.
        dialog.setDefaultSuffix(Path(name).suffix)
        dialog.filterSelected.connect(
            lambda selected_filter: dialog.setDefaultSuffix(_parse_first_suffix(selected_filter))
        )
        selected_name = dialog.selectedFiles()[0] if dialog.exec() else ""
        dialog.deleteLater()
        return self._record_selection(selected_name)

    @property
    def _last_directory(self) -> str:
        return str(self._preferences.value("folder", ""))

    def _record_selection(self, name: str) -> Path | None:
        if not name:
            return None
        self._preferences.setValue("folder", str(Path(name).parent))
        return Path(name)


def _parse_first_suffix(selected_filter: str) -> str:
    return selected_filter.partition("*.")[2].replace(")", " ").partition(" ")[0]
