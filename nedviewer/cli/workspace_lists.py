"""What the `sources` and `watch` commands share."""

import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from nedviewer.cli.terminal import log_warning
from nedviewer.export.csv_writer import write_csv
from nedviewer.monitor.desk import Desk
from nedviewer.monitor.history import start_workspace
from nedviewer.runs.selection import DetectorSelection
from nedviewer.runs.settings import Settings
from nedviewer.stream.stream import Stream, create_text_column
from nedviewer.support.progress import Progress
from nedviewer.workspace.reader import read_workspace
from nedviewer.workspace.workspace import Workspace


def load_or_create_workspace(path: Path, may_create: bool) -> Workspace:
    """Return the workspace at `path`. If `may_create`, a missing one is created, with the default detector."""
    if may_create and not path.exists():
        selection = DetectorSelection(Settings.from_values())
        with closing(Desk(path, lambda: start_workspace(None, selection), log_warning)) as desk:
            desk.add_stories(Stream.create_empty(""), lambda _: None)
    return read_workspace(path, Progress())


def print_table(column_names: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print `rows` under `column_names` as CSV."""
    columns = {name: create_text_column([row[index] for row in rows]) for index, name in enumerate(column_names)}
    write_csv(columns, sys.stdout.buffer)
    sys.stdout.buffer.flush()
