"""The `--history` and `--no-history` flags."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from nedviewer.cli.options import Command, add_flag_group, load_input_stream
from nedviewer.cli.terminal import show_progress
from nedviewer.monitor.history import find_settings_history
from nedviewer.readers.options import ReadOptions
from nedviewer.runs.selection import DetectorSelection
from nedviewer.workspace.reader import is_workspace, read_workspace
from nedviewer.workspace.workspace import Workspace

_FLAGS = [
    click.option(
        "--history",
        multiple=True,
        type=click.Path(path_type=Path),
        metavar="EARLIER",
        help="Score after the stories of this workspace or stream file, which is not changed. Repeat it for several.",
    ),
    click.option("--no-history", is_flag=True, help="Ignore the history that the --settings file names."),
]


def add_history_options(command: Command) -> Command:
    """Add the history flags to `command`, which receives `history_paths`: None if neither flag was passed."""

    def pop_paths(kwargs: dict[str, Any]) -> tuple[Path, ...] | None:
        paths, is_disabled = kwargs.pop("history"), kwargs.pop("no_history")
        if paths and is_disabled:
            raise click.UsageError("--history and --no-history cannot be used together")
        return () if is_disabled else paths or None

    return add_flag_group(command, _FLAGS, "history_paths", pop_paths)


def resolve_history_paths(
    history_paths: tuple[Path, ...] | None, selection: DetectorSelection, input_paths: Sequence[Path] = ()
) -> tuple[Path, ...]:
    """Return `history_paths`, or if that is None, the history that the settings of `selection` give `input_paths`."""
    if history_paths is None:
        return tuple(filter(None, [find_settings_history(selection, input_paths)]))
    return history_paths


def load_history(
    history_paths: tuple[Path, ...] | None,
    selection: DetectorSelection,
    read_options: ReadOptions,
    input_paths: Sequence[Path] = (),
) -> Workspace | None:
    """Return the history that `resolve_history_paths` gives for `history_paths`, `selection` and `input_paths`.

    Stream files are read with `read_options`, except for its label file.
    """
    history_paths = resolve_history_paths(history_paths, selection, input_paths)
    if len(history_paths) == 1 and is_workspace(history_paths[0]):
        with show_progress("Reading") as progress:
            return read_workspace(history_paths[0], progress)
    if not history_paths:
        return None
    return Workspace.from_stream(load_input_stream(history_paths, replace(read_options, labels=None)))
