"""The export commands."""

import re
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices

from nedviewer.evaluation.difference import ComparisonSnapshot
from nedviewer.events.listing import EventListing
from nedviewer.figures.figure import Figure
from nedviewer.gui.model.formatting import format_story_count
from nedviewer.gui.model.precompile import precompile_kernels
from nedviewer.gui.services.commands import EVENTS_PAGE
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.services.files import WorkspaceFile
from nedviewer.runs.settings import Settings, write_settings
from nedviewer.support.files import atomic_output, validate_output_path
from nedviewer.support.formatting import pluralize
from nedviewer.support.progress import Progress

_CSV_FILTER, _JSON_LINES_FILTER = "CSV, for spreadsheets (*.csv)", "JSON Lines, lossless (*.jsonl)"
_IMAGE_FILTERS = "PNG (*.png);;SVG (*.svg);;PDF (*.pdf)"


class Exporter:
    """Each export prompts for a path, then writes a snapshot of the current state in a worker."""

    def __init__(self, context: FeatureContext) -> None:
        self._context = context
        self._state = context.state

    def export_list(self) -> None:
        """Export the list of the current page: events on the Events page, and otherwise stories."""
        if self._context.current_page != EVENTS_PAGE:
            self.export_story_list()
        elif (listing := self._context.events.listing) is not None:
            self._export_event_list(listing)

    def export_story_list(self) -> None:
        """Export the listed stories with their scores and reviews, in the displayed order."""
        state = self._state
        assert state.evaluation is not None
        snapshot = state.evaluation, state.threshold, state.listing.story_indices, state.review

        def write_file(path: Path, progress: Progress) -> None:
            from nedviewer.export.tables import export_story_list

            export_story_list(path, *snapshot, progress)

        listing = state.listing
        file_name = self._suggest_file_name(listing.subset.name if listing.subset else listing.filter.value, ".csv")
        self._export_file(
            "Export the list",
            file_name,
            f"{_CSV_FILTER};;{_JSON_LINES_FILTER}",
            write_file,
            format_story_count(len(snapshot[2])),
        )

    def export_corrected_stream(self) -> None:
        """Export the stream with the review's label corrections applied."""
        source, review = self._state.original_stream, self._state.review
        assert source is not None

        def write_file(path: Path, progress: Progress) -> None:
            from nedviewer.export.tables import export_stream

            export_stream(path, source, review, progress)

        file_name, file_filters = self._suggest_file_name("corrected", ".jsonl"), f"{_JSON_LINES_FILTER};;{_CSV_FILTER}"
        self._export_file(
            "Export the corrected stream",
            file_name,
            file_filters,
            write_file,
            format_story_count(len(source)),
        )

    def export_figure(self, figure: Figure, size: tuple[int, int]) -> None:
        """Export `figure` as an image of `size` (width, height) in pixels."""

        def write_file(path: Path, _: Progress) -> None:
            from nedviewer.figures.matplotlib_renderer import save_figure

            save_figure(figure, path, size)

        self._export_file(
            "Export the plot", self._suggest_file_name(figure.title, ".png"), _IMAGE_FILTERS, write_file, "the plot"
        )

    def export_settings(self) -> None:
        """Export the current run's settings and threshold as JSON, with a saved workspace as their history."""
        run, threshold, workspace_file = self._state.run, self._state.threshold, self._context.files.workspace_file
        assert run is not None
        history_path = workspace_file.path if workspace_file else None
        description = "the settings and the threshold"

        def on_written(path: Path) -> None:
            if self._state.run is not run:
                return
            self._state.pin_threshold()  # So that an update of the workspace raises the same alarms.
            if workspace_file and not history_path:
                self._offer_history(workspace_file, path, run.settings, threshold)

        self._export_file(
            "Export the settings",
            self._suggest_file_name(f"{run.settings.detector} settings", ".json"),
            "Settings (*.json)",
            lambda path, _: write_settings(path, run.settings, threshold, history_path),
            f"{description}, with {history_path.name} as their history," if history_path else description,
            on_written=on_written,
        )

    def _offer_history(self, workspace_file: WorkspaceFile, path: Path, settings: Settings, threshold: float) -> None:
        """A draft cannot be the history, since it is deleted. Nor can the input, which the next export replaces."""

        def add_history(history_path: Path) -> None:
            self._context.jobs.start(
                lambda _: write_settings(path, settings, threshold, history_path),
                lambda _: self._context.show_notification(f"{path.name} now has {history_path.name} as its history."),
            )

        notification = self._context.show_notification(
            f"{path.name} has no history, so tomorrow's follow-ups of these stories would seem new.",
            ("Save them as its history…", lambda: workspace_file.save_as(on_saved=add_history)),
        )
        self._state.stream_replaced.connect(notification.dismiss_notification)

    def export_report(self) -> None:
        """Export the HTML report of the current run. On the Events page, or with no labels, it is a briefing.

        While the difference between two runs is in view, it is the report of that comparison.
        """
        if snapshot := self._context.get_displayed_comparison():
            self._export_comparison(snapshot)
            return
        workspace, threshold = self._state.workspace, self._state.threshold
        assert workspace.current_run is not None
        is_briefing = (
            self._context.current_page == EVENTS_PAGE or not workspace.corrected_stream.events.is_labelled.any()
        )
        briefing_filters = list(self._state.filters.by_column.values()) if is_briefing else None

        def write_file(path: Path, progress: Progress) -> None:
            from nedviewer.export.report.context import ReportContext
            from nedviewer.export.report.page import render_report

            precompile_kernels("bootstrap", progress)
            if is_briefing:
                precompile_kernels("events", progress)
            context = ReportContext(workspace, threshold)
            with atomic_output(path) as temporary_path:
                temporary_path.write_bytes(render_report(context, progress=progress, briefing_filters=briefing_filters))

        file_name = self._suggest_file_name(
            "briefing" if is_briefing else f"{workspace.current_run.settings.detector} report", ".html"
        )
        self._export_file(
            "Write a report", file_name, "Web page (*.html)", write_file, "the report", offer_to_open=True
        )

    def _export_comparison(self, snapshot: ComparisonSnapshot) -> None:
        def write_file(path: Path, _: Progress) -> None:
            from nedviewer.export.report.comparison import render_comparison

            with atomic_output(path) as temporary_path:
                temporary_path.write_bytes(render_comparison(*snapshot))

        file_name = self._suggest_file_name("comparison", ".html")
        self._export_file(
            "Write a report", file_name, "Web page (*.html)", write_file, "the comparison", offer_to_open=True
        )

    def _export_event_list(self, listing: EventListing) -> None:
        def write_file(path: Path, progress: Progress) -> None:
            from nedviewer.export.events import build_event_columns, format_event_times
            from nedviewer.export.tables import write_table

            write_table(path, format_event_times(build_event_columns(listing.table, listing.rows)), progress)

        file_name, file_filters = self._suggest_file_name("events", ".csv"), f"{_CSV_FILTER};;{_JSON_LINES_FILTER}"
        self._export_file("Export the list", file_name, file_filters, write_file, pluralize(len(listing), "event"))

    def _export_file(
        self,
        title: str,
        file_name: str,
        file_filters: str,
        write_file: Callable[[Path, Progress], None],
        description: str,
        *,
        offer_to_open: bool = False,
        on_written: Callable[[Path], None] = lambda _: None,
    ) -> None:
        context = self._context
        protected_paths = [
            *context.get_files_in_use(),
            *(file for run in self._state.runs for file in run.settings.files),
        ]
        if not (path := context.files.choose_output_path(title, file_name, file_filters)):
            return

        def validate_and_write(progress: Progress) -> None:
            validate_output_path(path, *protected_paths)
            write_file(path, progress)

        open_action = ("Open it", lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(path)))
        actions = [open_action] if offer_to_open else []

        def report_success(_: None) -> None:
            context.show_notification(f"Wrote {description} to {path}", *actions).schedule_dismissal()
            on_written(path)

        context.jobs.start(validate_and_write, report_success, label=f"Writing {path.name}")

    def _suggest_file_name(self, description: str, suffix: str) -> str:
        """Return a name such as news-false-alarms.csv from the stream's name, `description` and `suffix`."""
        stream_name = self._state.stream.name.partition(".")[0] if self._state.stream else ""
        return "-".join(re.findall(r"\w+", f"{stream_name} {description.lower()}"))[:80] + suffix
