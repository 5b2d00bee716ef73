"""The tab that compares runs."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QMenu, QWidget

from nedviewer.detectors.registry import load_detectors
from nedviewer.figures.comparison import build_det_comparison_figure
from nedviewer.gui.compare.comparison_model import ComparisonModel
from nedviewer.gui.compare.difference_view import DifferenceView
from nedviewer.gui.compare.holdout_view import HoldoutView
from nedviewer.gui.compare.run_import import get_stream_options, import_scores
from nedviewer.gui.compare.runs_table import RunsTable
from nedviewer.gui.plotting.plot import Plot
from nedviewer.gui.services.commands import INSPECT_PAGE
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.buttons import create_button
from nedviewer.gui.widgets.labels import Label, set_accessible_name
from nedviewer.gui.widgets.layout import create_card, create_row, create_splitter
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.tabs import LazyTabWidget
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings

_HINDSIGHT_NOTE = "*Found on the same stories that it is measured on, so it flatters."


class RunsView(QWidget):
    """The runs' DET curves and table, with the difference and holdout views."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__()
        self._context, state = context, context.state
        self.model = model = ComparisonModel(state, context.jobs, self)
        self._plotted_runs: list[Run] = []
        self.plot = Plot(get_tooltip=lambda run_index: f"{self._plotted_runs[run_index].name}, at its minimum cost")
        self.plot.item_selected.connect(lambda run_index: self._open_run(self._plotted_runs[run_index]))
        self.bands_checkbox = QCheckBox("95% bands")
        self.bands_checkbox.setChecked(True)
        set_accessible_name(
            self.bands_checkbox, "95% bands", "How far each curve moves over 1,000 bootstrap samples of the events."
        )
        self.table = RunsTable(model, context.runner)
        self.table.item_opened.connect(lambda run_index: self._open_run(self.table.runs[run_index]))
        self.basis_label = Label(role="small", wrap=True)
        self.add_button = create_button("Add a run", lambda: None, tooltip="Run a detector with its default options.")
        self.add_button.setMenu(self._create_detector_menu())
        self.add_button.setMinimumWidth(self.add_button.sizeHint().width() + 12)
        import_button = create_button(
            "Load scores…", lambda: import_scores(context), tooltip="Another system's “id” and “novelty”."
        )
        self.remove_button = create_button(
            "Remove", self._remove_run, "quiet", "Remove the selected run from the workspace."
        )
        self.detail_tabs = LazyTabWidget("Detail")
        self.detail_tabs.add_lazy_tab("Difference", lambda: DifferenceView(context, model), "Two runs, story by story.")
        self.detail_tabs.add_lazy_tab(
            "Honest threshold", lambda: HoldoutView(model), "Tune on the start, and measure on the rest."
        )
        curve_card = create_card(
            create_row(Label("DET curves", "strong"), None, self.bands_checkbox), self.plot, stretch=self.plot
        )
        footer = create_row(
            self.basis_label, self.remove_button, import_button, self.add_button, stretch=self.basis_label
        )
        run_card = create_card(self.table, footer, spacing=4, stretch=self.table)
        right_panel = create_splitter(
            "compare runs right", (run_card, 33), (create_card(self.detail_tabs), 67), vertical=True
        )
        self.setLayout(create_row(create_splitter("compare runs", (curve_card, 36), (right_panel, 64))))
        input_signals = state.stream_changed, state.runs_changed, state.costs_changed, context.runner.ended
        DeferredUpdate(self, model.request_comparison, *input_signals, model.included_runs_changed)
        DeferredUpdate(self, self._update_plot, model.comparison_changed, self.bands_checkbox.toggled)
        DeferredUpdate(self, self._update_buttons, state.stream_changed, state.run_changed)

    def _create_detector_menu(self) -> QMenu:
        menu = QMenu(self)
        for name, detector in load_detectors().items():
            menu.addAction(detector.title, partial(self._start_run, name))
        menu.addSeparator()
        menu.addAction("With other options…", lambda: self._context.show_page(INSPECT_PAGE))
        return menu

    def _start_run(self, detector: str) -> None:
        self._context.runner.start_run(Settings.from_values(detector, get_stream_options(self._context.state)))

    def _remove_run(self) -> None:
        if run := self._context.state.run:
            self._context.state.remove_run(run)

    def _open_run(self, run: Run) -> None:
        if run in self._context.state.runs:
            self._context.state.set_run(run)
            self._context.show_page(INSPECT_PAGE)

    def _update_buttons(self) -> None:
        self.add_button.setEnabled(self._context.state.stream is not None)
        self.remove_button.setEnabled(self._context.state.run is not None)

    def _update_plot(self) -> None:
        model, comparison = self.model, self.model.comparison
        self.basis_label.setText(f"{comparison.description} {_HINDSIGHT_NOTE}" if comparison else "")
        if comparison:
            self._plotted_runs = list(comparison.entries)
            self.plot.draw_figure(
                build_det_comparison_figure(comparison, model.colour_indices, self.bands_checkbox.isChecked())
            )
        elif model.error_message:
            hint = "Open a file with an “event” column, or label some stories on the Inspect page."
            self.plot.show_message(model.error_message, hint)
        elif model.included_runs:
            self.plot.show_message("Measuring…")
        else:
            self.plot.show_message(
                "No run to draw", "Tick a run in the table, or add one. It joins when it has finished."
            )
