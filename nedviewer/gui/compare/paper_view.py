"""The tab that runs the paper's experiments on the open stream."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QStackedWidget, QWidget

from nedviewer.experiments.paper import PaperMethod, collect_settings, create_paper_methods
from nedviewer.gui.compare.paper_panels import create_cost_panel, create_curve_panel, create_table_panel
from nedviewer.gui.compare.run_import import get_stream_options
from nedviewer.gui.compare.sweep_results import HINDSIGHT_NOTE, create_export_button, format_sweep_status
from nedviewer.gui.compare.sweep_runner import PaperSweepRunner
from nedviewer.gui.model.formatting import format_story_count
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.buttons import SegmentedControl, create_button, escape_mnemonics
from nedviewer.gui.widgets.empty_state import PlaceholderStack
from nedviewer.gui.widgets.labels import ElidedLabel
from nedviewer.gui.widgets.layout import create_column, create_row, wrap_in_widget
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.tabs import LazyWidget
from nedviewer.runs.settings import Settings

_PANELS = (
    ("Cost", "The paper's Figure 2, and its findings.", create_cost_panel),
    ("Best curves", "The paper's Figures 3, 4 and 1.", create_curve_panel),
    ("Tables", "The paper's Tables 1 to 4.", create_table_panel),
)
_PLACEHOLDER_TEXT = (
    "Zhang, Yang and Carbonell (2003) tried 47 settings of nearest neighbour, SVDD and kernel regression.\n"
    "Run the same on this stream, with SVDD under both of its scores, to see which of their findings hold."
)
_BACKGROUND_TOOLTIP = (
    "A file of other stories that shows how rare each word is, so that the whole stream can be scored."
)


class PaperView(QWidget):
    """Controls for the paper's experiments, above the cost, curve and table panels."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__()
        self._context = context
        self.sweep_runner = sweep_runner = PaperSweepRunner(context, "The paper's experiments", self)
        self._background_path = ""
        self.start_button = create_button("Run the experiments", self._toggle_sweep, "primary")
        self.status_label = ElidedLabel(role="small")
        self.background_button = create_button("Background…", self._toggle_background, tooltip=_BACKGROUND_TOOLTIP)
        self.panel_control, panel_stack = SegmentedControl("Part of the results"), QStackedWidget()
        for name, tooltip, create_panel in _PANELS:
            self.panel_control.add_segment(
                panel_stack.addWidget(LazyWidget(partial(create_panel, context, sweep_runner))), name, tooltip
            )
        self.panel_control.value_selected.connect(panel_stack.setCurrentIndex)
        note = ElidedLabel(f"{HINDSIGHT_NOTE} Click one to open its run.", "small")
        self.result_stack = PlaceholderStack(
            wrap_in_widget(create_column(panel_stack, note, spacing=4, stretch=panel_stack))
        )
        header = create_row(
            self.panel_control,
            self.status_label,
            self.background_button,
            create_export_button(context, sweep_runner),
            self.start_button,
            stretch=self.status_label,
        )
        self.setLayout(create_column(header, self.result_stack, stretch=self.result_stack))
        DeferredUpdate(
            self, self._update_controls, sweep_runner.changed, sweep_runner.busy_changed, context.state.stream_changed
        )

    def start_experiments(self) -> None:
        """Start or resume the sweep over the paper's settings, unless it is running."""
        if not self.sweep_runner.is_busy and (methods := self._list_methods()):
            self.sweep_runner.methods = methods
            self.sweep_runner.start(collect_settings(methods))

    def _list_methods(self) -> list[PaperMethod]:
        state = self._context.state
        if state.stream is None:
            return []
        return create_paper_methods(len(state.stream), self._background_path, **get_stream_options(state))

    def _toggle_sweep(self) -> None:
        (self.sweep_runner.cancel if self.sweep_runner.is_busy else self.start_experiments)()

    def _toggle_background(self) -> None:
        path = None if self._background_path else self._context.files.choose_file("Choose a background corpus")
        self._background_path = str(path or "")
        self.background_button.setText(escape_mnemonics(f"Do without {path.name}") if path else "Background…")
        self._update_controls()

    def _update_controls(self) -> None:
        sweep_runner = self.sweep_runner
        planned_settings = sweep_runner.settings if sweep_runner.is_busy else collect_settings(self._list_methods())
        label = "Resume" if sweep_runner.can_resume(planned_settings) else "Run the experiments"
        self.start_button.setText("Cancel" if sweep_runner.is_busy else label)
        self.start_button.setEnabled(bool(planned_settings))
        self.panel_control.setEnabled(bool(sweep_runner.settings))
        if sweep_runner.settings:
            self.status_label.setText(
                f"{format_sweep_status(sweep_runner)} {_format_frequency_source(sweep_runner.settings[0])}"
            )
            self.result_stack.show_content()
        else:
            self.status_label.setText(_format_frequency_source(planned_settings[0]) if planned_settings else "")
            self.result_stack.show_placeholder("Which detector is best here?", _PLACEHOLDER_TEXT)


def _format_frequency_source(settings: Settings) -> str:
    if background := settings.values["background"]:
        return f"Word rarity starts from {Path(str(background)).name}."
    return f"Word rarity starts from the first {format_story_count(int(settings.values['warm_up']))}, unscored."
