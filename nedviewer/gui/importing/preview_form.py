"""The read options form of the preview dialog."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QWidget

from nedviewer.detectors.vector_options import LANGUAGE_CHOICES
from nedviewer.gui.services.files import FileService
from nedviewer.gui.widgets.buttons import create_button, escape_mnemonics
from nedviewer.gui.widgets.inputs import ComboBox
from nedviewer.gui.widgets.labels import Label, set_accessible_name
from nedviewer.readers.options import FIELDS, Field, ReadOptions
from nedviewer.readers.read import ReadResult

_NO_COLUMN_LABELS: dict[Field, str] = {"id": "Number the rows", "time": "None: file order", "event": "None: unjudged"}
_DATE_ORDERS = {None: "As the column tells", "day": "Day first", "month": "Month first", "year": "Year first"}
_ORDERS = {"time": "By time", "file": "As in the file"}


class PreviewForm(QWidget):
    """Edits `options`, which holds only explicit choices. The reader infers the other values."""

    changed = Signal()

    def __init__(self, options: ReadOptions, files: FileService, language: str | None, is_live: bool) -> None:
        """The language row is omitted if `language` is None, and the rows for complete files if `is_live`."""
        super().__init__()
        self.options = options
        self._files = files
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._sheet_combo_box: ComboBox | None = None
        self._form.addRow(Label("COLUMNS", "section"))
        self._column_combo_boxes = {field: self._add_column_row(field) for field in FIELDS}
        section_label = Label("READING", "section")
        section_label.setContentsMargins(0, 10, 0, 0)
        self._form.addRow(section_label)
        self._date_order_combo_box = self._add_option_row(
            "Dates", "date_order", _DATE_ORDERS, "What comes first in 01/02/03."
        )
        self._encoding_edit = QLineEdit(options.encoding or "", placeholderText="Automatic")
        set_accessible_name(
            self._encoding_edit, "Encoding", "For text that is not UTF-8, UTF-16 or Windows-1252: shift_jis, say."
        )
        self._encoding_edit.editingFinished.connect(
            lambda: self.update_options(encoding=self._encoding_edit.text().strip() or None)
        )
        self._form.addRow("Encoding", self._encoding_edit)
        if not is_live:
            self._add_option_row("Order", "order", _ORDERS, "The order in which the stories are scored.")
            self._labels_button = create_button(
                "Choose a file…", self._toggle_labels, tooltip="Events from a second file, by id."
            )
            self._form.addRow("Labels", self._labels_button)
            check_box = QCheckBox("Skip bad lines")
            set_accessible_name(
                check_box, "Skip bad lines", "Skips and lists the malformed lines of CSV or JSON Lines."
            )
            check_box.setChecked(options.skip_bad_lines)
            check_box.toggled.connect(lambda is_checked: self.update_options(skip_bad_lines=is_checked))
            self._form.addRow("", check_box)
        self.language_combo_box: ComboBox | None = None
        if language:
            self.language_combo_box = ComboBox(
                "Language", LANGUAGE_CHOICES, "The language of the stemmer and the stop words."
            )
            self.language_combo_box.set_value(language)
            self._form.addRow("Language", self.language_combo_box)

    def update_options(self, **values: Any) -> None:
        """Replace the fields of `options` named in `values`, and emit `changed` if any differs."""
        options = replace(self.options, **values)
        if options != self.options:
            self.options = options
            self._date_order_combo_box.set_value(options.date_order)
            self.changed.emit()

    def show_result(self, read_result: ReadResult) -> None:
        """Display the columns, column mapping and sheets of `read_result`."""
        column_names = {
            column_name: column_name for column_name in (read_result.table.columns if read_result.table else ())
        }
        for field, combo_box in self._column_combo_boxes.items():
            combo_box.set_choices({"": _NO_COLUMN_LABELS.get(field, "None")} | column_names)
            combo_box.set_value(read_result.mapping.column_names.get(field, ""))
        if self._sheet_combo_box is None and read_result.table and len(read_result.table.sheets) > 1:
            self._sheet_combo_box = ComboBox("Sheet", {name: name for name in read_result.table.sheets})
            self._sheet_combo_box.value_selected.connect(lambda name: self.update_options(sheet=name, columns={}))
            self._form.addRow("Sheet", self._sheet_combo_box)

    def _add_option_row(self, name: str, option: str, choices: Mapping[Any, str], tooltip: str) -> ComboBox:
        combo_box = ComboBox(name, choices, tooltip)
        combo_box.set_value(getattr(self.options, option))
        combo_box.value_selected.connect(lambda value: self.update_options(**{option: value}))
        self._form.addRow(name, combo_box)
        return combo_box

    def _add_column_row(self, field: Field) -> ComboBox:
        label = "URL" if field == "url" else field.title()
        combo_box = ComboBox(f"{label} column", {"": ""})
        combo_box.value_selected.connect(
            lambda name: self.update_options(columns={**self.options.columns, field: name})
        )
        self._form.addRow(label, combo_box)
        return combo_box

    def _toggle_labels(self) -> None:
        path: Path | None = None if self.options.labels else self._files.choose_file("Choose a file of labels")
        self._labels_button.setText(escape_mnemonics(f"Remove {path.name[:14]}") if path else "Choose a file…")
        self.update_options(labels=path)
