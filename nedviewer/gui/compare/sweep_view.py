"""The tab that sweeps a detector's options."""

from dataclasses import replace

from PySide6.QtWidgets import QLineEdit, QWidget

from nedviewer.detectors.options import OptionKind, Options, OptionSpec, OptionValue, get_option_specs
from nedviewer.detectors.registry import load_detectors
from nedviewer.experiments.sweeps.grid import build_grid, find_swept_options, split_list
from nedviewer.figures.sweep import build_sweep_figure
from nedviewer.gui.compare.run_import import get_stream_options
from nedviewer.gui.compare.sweep_results import (
    HINDSIGHT_NOTE,
    SweepResultsTable,
    create_export_button,
    format_result_tooltip,
    format_sweep_status,
)
from nedviewer.gui.compare.sweep_runner import SweepRunner
from nedviewer.gui.model.formatting import format_for_window
from nedviewer.gui.plotting.plot import Plot
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.services.files import FileService
from nedviewer.gui.services.option_fields import OptionField
from nedviewer.gui.services.options_form import OptionsForm
from nedviewer.gui.widgets.buttons import create_button
from nedviewer.gui.widgets.empty_state import PlaceholderStack
from nedviewer.gui.widgets.inputs import ComboBox
from nedviewer.gui.widgets.labels import Label
from nedviewer.gui.widgets.layout import (
    create_card,
    create_column,
    create_row,
    create_splitter,
    wrap_in_scroll_area,
    wrap_in_widget,
)
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.runs.settings import Settings
from nedviewer.support.errors import InputError
from nedviewer.support.formatting import pluralize

_SUGGESTED_VALUES = {"vlen": "10, 20, 50, 100, 0"}
_FORM_WIDTH = 250
_FORM_HINT = "Type several values, with commas between them, or choose “Try each”. Every combination is tried."


class SweepForm(OptionsForm[Options]):
    """An options form whose fields accept lists. It starts from `settings`, with suggested values for `vlen`."""

    def __init__(self, settings: Settings, files: FileService) -> None:
        # A trained model fixes vlen.
        self._suggestions = (
            {} if settings.detector_type.is_trainable and settings.values["model"] else _SUGGESTED_VALUES
        )
        super().__init__(settings.options, files)
        self.detector = settings.detector

    def read_grid(self) -> list[Settings]:
        """Return the settings for every combination of values. Raises `InputError` for an invalid value."""
        return build_grid(
            [self.detector], {name: self._read_values(name) for name in self.fields if self._is_applicable(name)}
        )

    def _create_field(self, option: OptionSpec, value: OptionValue, files: FileService) -> OptionField:
        kind, text = option.kind, self._suggestions.get(option.name, str(value))
        if kind in (OptionKind.SWITCH, OptionKind.CHOICE):
            choices = option.choices or {"True": "Yes", "False": "No"}
            option = replace(option, kind=OptionKind.CHOICE, choices={**choices, ",".join(choices): "Try each"})
        elif kind not in (OptionKind.FILE, OptionKind.LINES):
            option = replace(option, kind=OptionKind.TEXT)
        field = super()._create_field(option, text.removesuffix(".0") if kind is OptionKind.NUMBER else text, files)
        if kind is OptionKind.WINDOW and isinstance(field.control, QLineEdit):
            field.control.setPlaceholderText("All, or such as 500, 7d, all")
        return field

    def _read_values(self, name: str) -> list[str]:
        return split_list(str(self.fields[name].read_value()))

    def _is_applicable(self, name: str) -> bool:
        condition = self._option_specs[name].only_if
        return condition is None or str(condition[1]) in self._read_values(condition[0])


class SweepView(QWidget):
    """The sweep form, with a plot and a table of the resulting costs."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__()
        self._context = context
        self.sweep_runner = sweep_runner = SweepRunner(context, "Sweeping", self)
        self.detector_combo_box = ComboBox(
            "Detector to sweep", {name: detector_class.title for name, detector_class in load_detectors().items()}
        )
        self.detector_combo_box.value_selected.connect(self._select_detector)
        self._form_layout = create_column()
        self.error_label = Label(role="error", wrap=True)
        self.start_button = create_button("Sweep", self._toggle_sweep, "primary")
        self.x_option_combo_box = ComboBox("Plot the cost against", {})
        self.x_option_combo_box.setMinimumWidth(get_theme().scale_px(150))
        self._swept_options: list[str] = []
        self._x_option_row = wrap_in_widget(create_row(Label("Against", "muted"), self.x_option_combo_box))
        self.plot = Plot(get_tooltip=lambda row_index: format_result_tooltip(sweep_runner, row_index))
        self.plot.item_selected.connect(sweep_runner.open_result)
        self.plot.header.addWidget(self._x_option_row)
        self.table = SweepResultsTable("Results of the sweep", sweep_runner, lambda: sweep_runner.settings)
        self.status_label = Label(role="small", wrap=True)
        self._create_layout()
        self._deferred_validation = DeferredUpdate(
            self, self._validate_form, sweep_runner.busy_changed, context.state.stream_changed
        )
        DeferredUpdate(self, self._update_plot, sweep_runner.changed, self.x_option_combo_box.value_selected)
        run = context.state.run
        self._show_form(run.settings if run and not run.is_imported else Settings.from_values())
        context.state.stream_replaced.connect(self._clear_model)

    def _create_layout(self) -> None:
        scroll_area = wrap_in_scroll_area(
            wrap_in_widget(
                create_column(self.detector_combo_box, Label(_FORM_HINT, "small", wrap=True), self._form_layout, None)
            )
        )
        form = create_card(scroll_area, self.error_label, self.start_button, margin=10, stretch=scroll_area)
        form.setFixedWidth(get_theme().scale_px(_FORM_WIDTH))
        footer = create_row(
            self.status_label, create_export_button(self._context, self.sweep_runner), stretch=self.status_label
        )
        table = create_card(self.table, footer, spacing=4, stretch=self.table)
        self.result_stack = PlaceholderStack(
            create_splitter("compare sweep", (create_card(self.plot), 55), (table, 45), vertical=True)
        )
        self.setLayout(create_row(form, self.result_stack, stretch=self.result_stack))

    def _select_detector(self, detector: str) -> None:
        if detector != self.form.detector:
            self._show_form(Settings.from_values(detector, get_stream_options(self._context.state)))

    def _clear_model(self) -> None:
        self.form.clear_model()

    def _show_form(self, settings: Settings) -> None:
        if (layout_item := self._form_layout.takeAt(0)) and (widget := layout_item.widget()):
            widget.hide()
            widget.deleteLater()
        self.detector_combo_box.set_value(settings.detector)
        self.form: SweepForm = SweepForm(settings, self._context.files)
        self.form.changed.connect(self._deferred_validation.schedule_update)
        self.form.submitted.connect(self._start_sweep)
        self._form_layout.addWidget(self.form)
        self.form.show()
        self.form.insert_in_tab_order(self.detector_combo_box, self.start_button)
        self._deferred_validation.schedule_update()

    def _validate_form(self) -> list[Settings]:
        settings, error_message = [], ""
        try:
            settings = self.form.read_grid()
        except InputError as error:
            error_message = format_for_window(error)
        self.error_label.setText(error_message)
        self.error_label.setVisible(bool(error_message))
        label = f"Sweep {pluralize(len(settings), 'setting')}" if settings else "Sweep"
        label = "Resume" if self.sweep_runner.can_resume(settings) else label
        self.start_button.setText("Cancel" if self.sweep_runner.is_busy else label)
        self.start_button.setEnabled(
            self.sweep_runner.is_busy or (bool(settings) and self._context.state.stream is not None)
        )
        return settings

    def _toggle_sweep(self) -> None:
        (self.sweep_runner.cancel if self.sweep_runner.is_busy else self._start_sweep)()

    def _start_sweep(self) -> None:
        if settings := self._validate_form():
            self.sweep_runner.start(settings)

    def _update_plot(self) -> None:
        sweep_runner, settings = self.sweep_runner, self.sweep_runner.settings
        if not settings:
            self.result_stack.show_placeholder(
                "Find the best settings", "List the values to try on the left. The costs fill in as they arrive."
            )
            return
        if (option_names := find_swept_options(settings)) != self._swept_options:
            self._swept_options, options = option_names, get_option_specs(type(settings[0].options))
            self.x_option_combo_box.set_choices({name: options[name].label for name in option_names})
        self._x_option_row.setVisible(len(option_names) > 1)
        x_option = self.x_option_combo_box.value if option_names else ""
        self.plot.draw_figure(build_sweep_figure(settings, sweep_runner.rows, x_option, sweep_runner.weighting))
        self.status_label.setText(f"{format_sweep_status(sweep_runner)} {HINDSIGHT_NOTE} Click one to open its run.")
        self.result_stack.show_content()
