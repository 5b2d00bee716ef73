"""A form generated from the option specs of an `Options` class."""

from itertools import pairwise

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from nedviewer.detectors.options import Options, OptionSpec, OptionValue, get_option_specs
from nedviewer.gui.model.formatting import format_for_window
from nedviewer.gui.services.files import FileService
from nedviewer.gui.services.option_fields import OptionField, create_field
from nedviewer.gui.widgets.buttons import CollapsibleSection
from nedviewer.gui.widgets.layout import create_column, wrap_in_widget
from nedviewer.support.errors import InputError, OptionError


class OptionsForm[OptionsT: Options](QWidget):
    """Edits the values of `options`. Advanced options are collapsed, and inapplicable ones are hidden."""

    changed = Signal()
    submitted = Signal()

    def __init__(self, options: OptionsT, files: FileService) -> None:
        super().__init__()
        self._options_type = type(options)
        self._option_specs = get_option_specs(type(options))
        self.fields = {
            name: self._create_field(option, getattr(options, name), files)
            for name, option in self._option_specs.items()
        }
        common, advanced = (
            [
                self.fields[name].container
                for name, option in self._option_specs.items()
                if option.advanced is is_advanced
            ]
            for is_advanced in (False, True)
        )
        self.advanced_section = CollapsibleSection("More options", wrap_in_widget(create_column(*advanced)))
        self.advanced_section.set_expanded(
            any(self._option_specs[name].advanced for name in options.get_non_default_values())
        )
        self.setLayout(create_column(*common, self.advanced_section))
        for field in self.fields.values():
            if isinstance(field.control, QLineEdit):
                field.control.returnPressed.connect(self.submitted)
        self._update_visibility()

    def read_options(self) -> OptionsT:
        """Return the entered options. Raises `InputError` if a value is invalid."""
        raw_values = {name: field.read_value() for name, field in self.fields.items() if self._is_applicable(name)}
        try:
            return self._options_type(**raw_values)
        except InputError as error:
            raise OptionError(format_for_window(error, options_type=self._options_type)) from error

    def clear_model(self) -> None:
        """Clear the model field, if there is one."""
        if (field := self.fields.get("model")) and isinstance(field.control, QLineEdit):
            field.control.clear()

    def insert_in_tab_order(self, before: QWidget, after: QWidget) -> None:
        """Insert the form's controls into the tab order between `before` and `after`."""
        controls = [child for child in self.findChildren(QWidget) if child.focusPolicy() & Qt.FocusPolicy.TabFocus]
        for first, second in pairwise([before, *controls, after]):
            if first.window() is second.window():
                QWidget.setTabOrder(first, second)

    def _create_field(self, option: OptionSpec, value: OptionValue, files: FileService) -> OptionField:
        return create_field(option, value, self._on_change, files)

    def _is_applicable(self, name: str) -> bool:
        condition = self._option_specs[name].only_if
        return condition is None or self.fields[condition[0]].read_value() == condition[1]

    def _update_visibility(self) -> None:
        for name, field in self.fields.items():
            field.container.setVisible(self._is_applicable(name))

    def _on_change(self) -> None:
        self._update_visibility()
        self.changed.emit()
