"""Opens files, appends their stories, imports labels and stores the user's column mappings."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QSettings

from nedviewer.gui.model.formatting import format_for_window, format_story_count
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.services.files import Paths
from nedviewer.gui.services.notices import Notification
from nedviewer.readers.deduplication import Deduplicator, MergeResult
from nedviewer.readers.formats.registry import read_table
from nedviewer.readers.labels import join_labels
from nedviewer.readers.options import DEFAULT_OPTIONS, FIELDS, Field, ReadOptions
from nedviewer.readers.read import ReadResult, try_read
from nedviewer.readers.table import InputTable
from nedviewer.runs.settings import Settings
from nedviewer.stream.stream import Stream
from nedviewer.support.errors import InputError
from nedviewer.support.files import SAMPLE

AUDIT = "Audit"
type ReadCallback = Callable[[ReadResult], object]
_MAX_DISPLAYED_WARNINGS = 3


def save_column_mapping(preferences: QSettings, table: InputTable, columns: Mapping[Field, str]) -> None:
    """Store `columns` in `preferences`, for tables with the same column names as `table`."""
    preferences.remove(_compute_mapping_key(table))
    for field, name in columns.items():
        preferences.setValue(f"{_compute_mapping_key(table)}/{field}", name)


def load_column_mapping(preferences: QSettings, table: InputTable) -> dict[Field, str]:
    """Return the mapping stored in `preferences` for the column names of `table`, which may be empty."""
    names = {field: preferences.value(f"{_compute_mapping_key(table)}/{field}") for field in FIELDS}
    return {field: str(name) for field, name in names.items() if name in ("", *table.columns)}


def _compute_mapping_key(table: InputTable) -> str:
    """Return the preferences key for the set of column names of `table`."""
    return "columns/" + hashlib.sha256(json.dumps(sorted(table.columns)).encode()).hexdigest()[:16]


# The label of the action that opens the preview, by the option that an error names.
_PREVIEW_ACTIONS = {"encoding": "Name its encoding…", "skip_bad_lines": "Skip bad lines…"}


class Importer(QObject):
    """Reads files in a worker, and opens a preview dialog if the read options are ambiguous."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context)
        self._context = context
        self._summary: Notification | None = None
        context.state.stream_replaced.connect(self._dismiss_summary)

    def open_paths(self, paths: Paths, *, preview: bool = False) -> None:
        """Open `paths` as a new stream. `preview` forces the preview dialog."""
        self._read_paths(paths, "Open", self._show_stream, preview)

    def append_paths(self, paths: Paths) -> None:
        """Append the stories in `paths` to the open stream, skipping duplicates."""
        self._read_paths(paths, "Add", self._merge_stream, preview=False)

    def preview_live_file(self, path: Path, on_read: ReadCallback) -> None:
        """Open the preview dialog for the live file `path`, and pass the accepted result to `on_read`."""
        read = partial(try_read, [path], ReadOptions(order="file"))
        self._context.open_executor.submit(read, lambda read_result: self._open_preview(read_result, "Follow", on_read))

    def import_labels(self, path: Path) -> None:
        """Join the labels in `path` to the open stream by story id."""
        source = self._context.state.original_stream
        assert source is not None
        without_warnings = replace(source, warnings=())
        self._context.open_executor.submit(
            lambda progress: join_labels(without_warnings, read_table(path, progress=progress), DEFAULT_OPTIONS),
            partial(self._apply_labels, source, path),
            lambda error: self._report_error(error, [path]),
        )

    def _read_paths(self, paths: Paths, action_name: str, on_read: ReadCallback, preview: bool) -> None:
        def dispatch_result(read_result: ReadResult) -> None:
            saved_columns = (
                load_column_mapping(self._context.preferences, read_result.table) if read_result.table else {}
            )
            if saved_columns and paths[0] != SAMPLE:
                reread = partial(read_result.retry_with, ReadOptions(saved_columns))
                self._context.open_executor.submit(
                    reread, lambda reread_result: self._open_preview(reread_result, action_name, on_read)
                )
            elif read_result.is_unambiguous and not preview:
                on_read(read_result)
            elif read_result.table or not read_result.error:
                self._open_preview(read_result, action_name, on_read)
            elif option := next(filter(_PREVIEW_ACTIONS.get, read_result.error.options), None):
                action = _PREVIEW_ACTIONS[option], partial(self._open_preview, read_result, action_name, on_read)
                self._context.notifications.add_notification(
                    format_for_window(read_result.error), action, is_error=True
                )
            else:
                self._report_error(read_result.error)

        if paths:
            self._context.open_executor.submit(partial(try_read, paths, DEFAULT_OPTIONS), dispatch_result)

    def _open_preview(self, read_result: ReadResult, action_name: str, on_read: ReadCallback) -> None:
        from nedviewer.gui.importing.preview import PreviewDialog

        context = self._context
        settings = self._read_detector_settings() if action_name == "Open" else None
        language = str(settings.values["language"]) if settings and "language" in settings.values else None
        dialog = PreviewDialog(context, read_result, action_name, language)

        def on_accepted() -> None:
            if dialog.read_result.table:
                save_column_mapping(context.preferences, dialog.read_result.table, dialog.read_result.options.columns)
            if settings and dialog.form.language_combo_box:
                values = settings.values | {"language": dialog.form.language_combo_box.value}
                context.detector_form.set_settings(Settings.from_values(settings.detector, values))
            on_read(dialog.read_result)

        dialog.accepted.connect(on_accepted)
        dialog.open()

    def _read_detector_settings(self) -> Settings | None:
        try:
            return self._context.detector_form.read_settings()
        except InputError:  # The detector form displays the error itself.
            return None

    def _show_stream(self, read_result: ReadResult) -> None:
        assert read_result.stream is not None
        if self._context.show_stream(read_result.stream, read_result.paths[0]) and read_result.paths[0] != SAMPLE:
            self._show_summary(
                f"Read {format_story_count(len(read_result.stream))}.",
                read_result.stream.warnings,
                read_result.paths,
            )

    def _merge_stream(self, read_result: ReadResult) -> None:
        state, added_stream = self._context.state, read_result.stream
        source = state.original_stream
        assert source is not None and added_stream is not None

        def extend_stream(addition: MergeResult) -> None:
            if state.original_stream is not source:
                self._report_error(
                    InputError(f"{added_stream.name}: was not added, since the stream changed meanwhile")
                )
                return
            if len(addition.new_stream):
                state.extend_stream(addition.new_stream)
            warnings = (*addition.warnings, *added_stream.warnings)
            self._show_summary(f"Added {format_story_count(len(addition.new_stream))}.", warnings, read_result.paths)

        self._context.open_executor.submit(lambda _: Deduplicator(source).add_batch(added_stream), extend_stream)

    def _apply_labels(self, source: Stream, path: Path, labelled_stream: Stream) -> None:
        """Open `labelled_stream` in a new workspace with the same runs and review: stored labels are immutable."""
        context = self._context
        if context.state.original_stream is not source:
            self._report_error(InputError(f"{path.name}: was not used, since the stream changed meanwhile"))
        elif context.confirm_close():
            arguments = source.arguments and (*source.arguments, "--labels", str(path))
            stream = replace(
                labelled_stream, warnings=(*source.warnings, *labelled_stream.warnings), arguments=arguments
            )
            context.show_workspace(replace(context.state.workspace, stream=stream))
            count_text = format_story_count(int(stream.events.is_labelled.sum()))
            self._show_summary(
                f"Labelled {count_text}, in a new workspace with your runs.", labelled_stream.warnings, [path]
            )

    def _show_summary(self, headline: str, warnings: tuple[str, ...], paths: Paths) -> None:
        self._dismiss_summary()
        lines = [format_for_window(warning, paths) for warning in warnings[:_MAX_DISPLAYED_WARNINGS]]
        overflow = [f"and {len(warnings) - len(lines):,} more"] if len(warnings) > len(lines) else []
        audit_action = "See the audit", lambda: self._context.show_tab(AUDIT)
        self._summary = self._context.show_notification("\n".join([headline, *lines, *overflow]), audit_action)
        if not warnings:
            self._summary.schedule_dismissal()

    def _dismiss_summary(self) -> None:
        if self._summary:
            self._context.notifications.remove_notification(self._summary)
        self._summary = None

    def _report_error(self, error: Exception, paths: Paths = ()) -> None:
        has_options = isinstance(error, InputError) and error.options
        self._context.show_error(InputError(format_for_window(error, paths)) if has_options else error)
