"""The preview dialog for a file with ambiguous columns or dates."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog

from nedviewer.gui.importing.preview_form import PreviewForm
from nedviewer.gui.model.formatting import format_for_window, format_story_count, format_timestamp
from nedviewer.gui.model.jobs import LatestOnlyExecutor
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.buttons import create_button
from nedviewer.gui.widgets.labels import Label, set_role
from nedviewer.gui.widgets.layout import create_card, create_column, create_row, wrap_in_widget
from nedviewer.gui.widgets.table import ItemTable, TableColumn
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.readers.dates import AmbiguousDateError
from nedviewer.readers.options import DATE_ORDERS
from nedviewer.readers.read import ReadResult
from nedviewer.stream.stream import Stream

_EXAMPLE_COUNT = 4
_MAX_STATUS_LENGTH = 400


class PreviewDialog(QDialog):
    """Rereads the file as the user edits its read options. Once accepted, `read_result` has a stream."""

    def __init__(
        self, context: FeatureContext, read_result: ReadResult, action_name: str, language: str | None
    ) -> None:
        super().__init__(parent := context.root_widget)
        self.read_result = read_result
        first_path, *other_paths = read_result.paths
        self.setWindowTitle(
            f"{action_name} {first_path.name}" + (f" and {len(other_paths)} more" if other_paths else "")
        )
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._text_column_warning = ""
        self._executor = LatestOnlyExecutor(context.jobs)
        self.finished.connect(self._executor.cancel)
        self.form = PreviewForm(read_result.options, context.files, language, is_live=action_name == "Follow")
        self.form.setFixedWidth(get_theme().scale_px(250))
        self.form.changed.connect(self._reread_file)
        self.column_table = ItemTable(
            "Columns of the file", self._create_mapping_columns(), "The file could not be read."
        )
        self.story_table = ItemTable(
            "Stories", self._create_story_columns(), "The stories appear here once they can be read."
        )
        self.status_label = Label(role="strong", wrap=True)
        self._date_order_buttons = {
            order: create_button("", partial(self.form.update_options, date_order=order)) for order in DATE_ORDERS
        }
        for order_button in self._date_order_buttons.values():
            order_button.hide()
        self._accept_button = create_button(action_name, self.accept, "primary")
        cancel_button = create_button("Cancel", self.reject)
        tables = create_column(
            create_card(Label("IN THE FILE", "section"), self.column_table),
            create_card(Label("AS READ", "section"), self.story_table),
        )
        body = create_row(wrap_in_widget(create_column(self.form, None)), tables, spacing=18, stretch=tables)
        order_row = create_row(*self._date_order_buttons.values(), None)
        self.setLayout(
            create_column(
                self.status_label,
                order_row,
                body,
                create_row(None, cancel_button, self._accept_button),
                spacing=12,
                margin=18,
                stretch=body,
            )
        )
        self._accept_button.setDefault(True)
        self.resize(min(get_theme().scale_px(1000), parent.width()), min(get_theme().scale_px(620), parent.height()))
        self._show_result(read_result)

    def _reread_file(self) -> None:
        self._accept_button.setEnabled(False)
        self.status_label.setText("Reading…")
        self._executor.submit(partial(self.read_result.retry_with, self.form.options), self._show_result)

    def _show_result(self, read_result: ReadResult) -> None:
        self.read_result = read_result
        if read_result.mapping.error_message and (text_column := read_result.mapping.column_names.get("text")):
            self._text_column_warning = format_for_window(read_result.mapping.error_message, read_result.paths)
            self.form.update_options(columns={**self.form.options.columns, "text": text_column})
            return
        self.form.show_result(read_result)
        self.column_table.set_items(np.arange(len(read_result.table.columns) if read_result.table else 0))
        self.story_table.set_items(np.arange(len(read_result.stream or ())))
        self._accept_button.setEnabled(read_result.stream is not None)
        error = read_result.error
        candidate_dates = error.interpretations if isinstance(error, AmbiguousDateError) else {}
        for order, order_button in self._date_order_buttons.items():
            order_button.setVisible(order in candidate_dates)
            if order in candidate_dates:
                order_button.setText(f"{order.title()} first: {format_timestamp(candidate_dates[order])}")
                order_button.setAccessibleName(f"{order.title()} first")
        if isinstance(error, AmbiguousDateError):
            status = f"Which date is {error.example}? No row tells, and the answer decides which story is first."
        elif error:
            status = format_for_window(error, read_result.paths)
        else:
            table_warnings = [warning for table in read_result.tables for warning in table.warnings]
            messages = [*read_result.mapping.warnings, *(table_warnings if read_result.options.skip_bad_lines else ())]
            warnings = [format_for_window(message, read_result.paths) for message in messages]
            count_text = f"{format_story_count(len(read_result.stream or ()))} can be read."
            status = "\n".join(filter(None, [count_text, self._text_column_warning, *warnings]))
        self.status_label.setText(status if len(status) < _MAX_STATUS_LENGTH else f"{status[:_MAX_STATUS_LENGTH]}…")
        set_role(self.status_label, "error" if error and not candidate_dates else "strong")

    def _create_mapping_columns(self) -> list[TableColumn]:
        def get_column_name(column_index: int) -> str:
            return list(self.read_result.table.columns)[column_index] if self.read_result.table else ""

        def format_fields(column_index: int) -> str:
            fields = self.read_result.mapping.column_names.items()
            return ", ".join(field.title() for field, name in fields if name == get_column_name(column_index))

        def format_examples(column_index: int) -> str:
            values = (
                self.read_result.table.get_first_values(get_column_name(column_index), _EXAMPLE_COUNT)
                if self.read_result.table
                else []
            )
            return "  ·  ".join(" ".join(value.split()) for value in values)

        return [
            TableColumn("Column", get_column_name, 150),
            TableColumn("Read as", format_fields, 80),
            TableColumn("Values", format_examples, muted=True),
        ]

    def _create_story_columns(self) -> list[TableColumn]:
        def bind_stream(format_cell: Callable[[Stream, int], str]) -> Callable[[int], str]:
            return lambda story_index: (
                format_cell(self.read_result.stream, story_index) if self.read_result.stream else ""
            )

        return [
            TableColumn("Id", bind_stream(Stream.get_id), 70, muted=True),
            TableColumn(
                "Time (UTC)",
                bind_stream(lambda stream, story_index: format_timestamp(stream.stories.times[story_index])),
                150,
            ),
            TableColumn("Story", bind_stream(lambda stream, story_index: stream.stories.get_headline(story_index))),
            TableColumn(
                "Event", bind_stream(lambda stream, story_index: ", ".join(stream.events[story_index])), 110, muted=True
            ),
        ]
