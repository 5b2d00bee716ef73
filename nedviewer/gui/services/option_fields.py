"""The input widget for each `OptionKind`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from nedviewer.detectors.options import OptionKind, OptionSpec, OptionValue
from nedviewer.gui.services.files import FileService
from nedviewer.gui.services.ignore_dialog import IgnoreListDialog
from nedviewer.gui.widgets.buttons import create_button, escape_mnemonics
from nedviewer.gui.widgets.inputs import ComboBox
from nedviewer.gui.widgets.labels import Label, set_accessible_name
from nedviewer.gui.widgets.layout import create_column, create_row, wrap_in_widget
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.support.formatting import pluralize
from nedviewer.text.ignore_list import IgnoreList

_NUMBER_EDIT_WIDTH = 84
_PLACEHOLDERS = {OptionKind.FILE: "None", OptionKind.WINDOW: "All", OptionKind.INTEGER: "All"}


@dataclass(frozen=True)
class OptionField:
    """The widgets that edit one option."""

    container: QWidget
    """The control with its label."""
    control: QWidget
    read_value: Callable[[], object]
    """Returns the raw value, which the `Options` class validates."""


def create_field(
    option: OptionSpec, value: OptionValue, on_change: Callable[[], object], files: FileService
) -> OptionField:
    """Return a field for `option` that holds `value` and calls `on_change` on each edit. `files` provides dialogs."""
    label = Label(option.label, "muted", wrap=True, tooltip=option.help)
    if option.kind is OptionKind.SWITCH:
        check_box = QCheckBox(escape_mnemonics(option.label))
        check_box.setChecked(bool(value))
        check_box.toggled.connect(lambda: on_change())
        field = OptionField(check_box, check_box, check_box.isChecked)
    elif option.kind is OptionKind.CHOICE:
        combo = ComboBox(option.label, option.choices)
        combo.set_value(value)
        combo.value_selected.connect(lambda: on_change())
        field = OptionField(wrap_in_widget(create_column(label, combo, spacing=3)), combo, lambda: combo.value)
    elif option.kind is OptionKind.LINES:
        field = _create_list_field(label, IgnoreList.from_text(str(value)), on_change)
    else:
        edit = QLineEdit(placeholderText=_format_value(option, option.default) or _PLACEHOLDERS.get(option.kind, ""))
        edit.setText(_format_value(option, value))
        edit.textChanged.connect(lambda: on_change())
        container = _create_edit_row(option, label, edit, files)
        field = OptionField(container, edit, lambda: edit.text().strip() or option.default)
    set_accessible_name(field.control, option.label, f"{option.help}\nOn the command line: {option.flag}")
    return field


def _create_list_field(label: Label, ignore_list: IgnoreList, on_change: Callable[[], object]) -> OptionField:
    def format_count() -> str:
        return f"{pluralize(len(ignore_list.entries), 'entry', 'entries') if ignore_list else 'Nothing'}…"

    def set_list(edited_list: IgnoreList) -> None:
        nonlocal ignore_list
        ignore_list = edited_list
        button.setText(format_count())
        on_change()

    def read_text() -> str:
        return ignore_list.to_text()

    button = create_button(format_count(), lambda: IgnoreListDialog(label, ignore_list, "OK", set_list).open())
    return OptionField(wrap_in_widget(create_row(label, button, stretch=label)), button, read_text)


def _format_value(option: OptionSpec, value: OptionValue) -> str:
    if option.name == "vlen" and value == option.default == 0:
        return ""
    return str(value).removesuffix(".0") if option.kind is OptionKind.NUMBER else str(value)


def _create_edit_row(option: OptionSpec, label: Label, edit: QLineEdit, files: FileService) -> QWidget:
    if option.kind is OptionKind.FILE:
        browse_action = edit.addAction(get_theme().get_icon("folder"), QLineEdit.ActionPosition.TrailingPosition)
        browse_action.setText("Choose a file")
        browse_action.triggered.connect(lambda: _show_path(edit, files.choose_file(option.label)))
    if option.kind in (OptionKind.FILE, OptionKind.TEXT):
        return wrap_in_widget(create_column(label, edit, spacing=3))
    edit.setAlignment(Qt.AlignmentFlag.AlignRight)
    edit.setFixedWidth(_NUMBER_EDIT_WIDTH)
    return wrap_in_widget(create_row(label, edit, stretch=label))


def _show_path(edit: QLineEdit, path: Path | None) -> None:
    if path:
        edit.setText(str(path))
