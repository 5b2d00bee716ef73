"""The table, status text and export of a sweep's results."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from PySide6.QtWidgets import QWidget

from nedviewer.evaluation.trials import Weighting
from nedviewer.experiments.sweeps.grid import find_swept_options, format_option_labels
from nedviewer.experiments.sweeps.results import SweepRow, build_columns, find_min_cost_row, get_metric
from nedviewer.export.csv_writer import write_csv
from nedviewer.gui.compare.sweep_runner import SweepRunner
from nedviewer.gui.compare.tables import (
    OpenableTable,
    create_number_column,
)
from nedviewer.gui.model.formatting import format_for_window, format_run_time
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.buttons import create_button
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.table import ColumnAutoHider, TableColumn
from nedviewer.runs.settings import Settings
from nedviewer.support.files import atomic_output, validate_output_path
from nedviewer.support.formatting import format_cost, format_false_alarm_rate, format_miss_rate, pluralize

HINDSIGHT_NOTE = "Each cost is a minimum, found on the same stories that it is measured on."
_MIN_WIDTH_FOR_BOTH_WEIGHTINGS = 560  # A narrower table displays only the selected weighting.


class SweepResultsTable(OpenableTable):
    """The results for the settings that `get_settings` returns, with the minimum cost highlighted."""

    def __init__(self, name: str, sweep_runner: SweepRunner, get_settings: Callable[[], Sequence[Settings]]) -> None:
        self._sweep_runner, self._get_settings = sweep_runner, get_settings
        self._rows: list[SweepRow] = []
        self._swept_options: list[str] = []
        self._best_row: SweepRow | None = None
        table_columns = [TableColumn("Setting", self._format_setting)]
        self._column_ranges: dict[Weighting, range] = {}
        for weighting in Weighting:
            self._column_ranges[weighting] = range(len(table_columns), len(table_columns) + 3)
            cost, p_miss, p_fa = (
                partial(self._get_metric, weighting, metric_name) for metric_name in ("min_cost", "p_miss", "p_fa")
            )
            tooltip = f"At the {weighting}-weighted minimum cost."
            table_columns += [
                create_number_column(f"{weighting.title()} cost", cost, format_cost, 80, HINDSIGHT_NOTE),
                create_number_column("Missed", p_miss, format_miss_rate, 58, tooltip),
                create_number_column("False", p_fa, format_false_alarm_rate, 56, f"False alarms. {tooltip}"),
            ]
        table_columns.append(
            create_number_column(
                "Time", self._get_elapsed_seconds, format_run_time, 56, "While it shared the cores with others."
            )
        )
        super().__init__(name, table_columns, "Results appear here as they arrive")
        self.is_highlighted = lambda row_index: self._rows[row_index] is self._best_row
        self._optional_columns = ColumnAutoHider(self, _MIN_WIDTH_FOR_BOTH_WEIGHTINGS)
        self.item_opened.connect(sweep_runner.open_result)
        DeferredUpdate(self, self._update_rows, sweep_runner.changed)

    def _update_rows(self) -> None:
        settings, self._rows = self._get_settings(), self._sweep_runner.rows
        self._swept_options, settings_set = find_swept_options(settings), set(settings)
        row_indices = [row_index for row_index, row in enumerate(self._rows) if row.settings in settings_set]
        self._best_row = find_min_cost_row(
            [self._rows[row_index] for row_index in row_indices], self._sweep_runner.weighting
        )
        (other_weighting,) = set(Weighting) - {self._sweep_runner.weighting}
        self._optional_columns.set_columns(self._column_ranges[other_weighting])
        self.set_items(np.array(row_indices, np.int64))

    def _format_setting(self, row_index: int) -> str:
        row = self._rows[row_index]
        text = " · ".join(format_option_labels(row.settings, self._swept_options)) or row.settings.name
        return f"{text} failed: {format_for_window(row.result.error)}" if row.result.error else text

    def _get_metric(self, weighting: Weighting, metric_name: str, row_index: int) -> float | None:
        return get_metric(self._rows[row_index], weighting, metric_name)

    def _get_elapsed_seconds(self, row_index: int) -> float | None:
        result = self._rows[row_index].result
        return None if result.error else result.seconds


def format_result_tooltip(sweep_runner: SweepRunner, row_index: int) -> str:
    """Return the tooltip for the result at `row_index` of `sweep_runner`."""
    row = sweep_runner.rows[row_index]
    costs = ", ".join(f"{point.cost:.3f} by {weighting}" for weighting, point in row.minima.items())
    return f"{row.settings.name}\nMinimum cost {costs}\nClick to open this run."


def format_sweep_status(sweep_runner: SweepRunner) -> str:
    """Return a sentence with the completed and failed setting counts of `sweep_runner`."""
    setting_count, failed_count = len(sweep_runner.settings), sum(bool(row.result.error) for row in sweep_runner.rows)
    done_count = len(sweep_runner.rows) - failed_count
    text = (
        pluralize(setting_count, "setting")
        if done_count == setting_count
        else f"{done_count:,} of {setting_count:,} settings done"
    )
    return f"{text}, {failed_count:,} failed." if failed_count else f"{text}."


def create_export_button(context: FeatureContext, sweep_runner: SweepRunner) -> QWidget:
    """Return a button that writes the results of `sweep_runner` as CSV, in a job of `context`."""

    def export_results() -> None:
        rows, protected_paths = (
            sweep_runner.rows,
            [
                *context.get_files_in_use(),
                *(file_path for settings in sweep_runner.settings for file_path in settings.files),
            ],
        )
        if path := context.files.choose_output_path("Export the results", "sweep.csv", "CSV (*.csv)"):

            def write_results(_: object) -> None:
                validate_output_path(path, *protected_paths)
                with atomic_output(path) as temporary_path, temporary_path.open("wb") as file:
                    write_csv(build_columns(rows), file)

            context.jobs.start(
                write_results, lambda _: context.show_notification(f"Exported {pluralize(len(rows), 'row')} to {path}.")
            )

    widget = create_button("Export…", export_results, tooltip="Write the results as CSV, as nedviewer sweep does.")
    DeferredUpdate(widget, lambda: widget.setEnabled(bool(sweep_runner.rows)), sweep_runner.changed)
    return widget
