"""Error counts by cause, and error rates by source, category and length."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QResizeEvent

from nedviewer.diagnostics.breakdown import ErrorBreakdown, GroupErrorCounts
from nedviewer.diagnostics.causes import Cause, CauseAnalysis
from nedviewer.experiments.remedies import Remedy, list_remedies
from nedviewer.gui.explanation.cause_finder import BY_CAUSE, GROUPINGS, ErrorAnalysisLoader
from nedviewer.gui.explanation.remedy_commands import SEARCH_TITLE, SEARCH_TOOLTIP, can_search
from nedviewer.gui.explanation.remedy_session import RemedySession
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.buttons import SegmentedControl, create_button
from nedviewer.gui.widgets.empty_state import PlaceholderStack
from nedviewer.gui.widgets.labels import ElidedLabel
from nedviewer.gui.widgets.layout import create_column, create_row, wrap_in_widget
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.table import ItemTable, TableColumn
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.support.arrays import Floats, Ints

_ERRORS_COLUMN, _BARS_COLUMN, _MISSES_COLUMN, _FALSE_ALARMS_COLUMN, _REMEDY_COLUMN = range(1, 6)
_COUNT_WIDTH, _RATE_WIDTH = 90, 146
_CAUSES_BY_LABEL = {cause.label: cause for cause in Cause}
_MIN_WIDTH_FOR_BARS = 680


class ErrorTable(ItemTable):
    """A row for each group of stories, with a stacked bar of its misses and false alarms.

    `format_remedy` returns the text of a group's remedy.
    """

    def __init__(self, format_remedy: Callable[[int], str]) -> None:
        self._names: list[str] = []
        self._errors = GroupErrorCounts(*np.zeros((4, 0), np.int64))
        self._shows_rates = False
        columns = [
            TableColumn("", lambda group: self._names[group], sort_key=lambda groups: groups),
            TableColumn("Errors", self._format_total, 58, numeric=True, sort_key=lambda groups: self._totals[groups]),
            TableColumn("", lambda _: "", 110),
            self._create_error_column(
                "Missed", "first", lambda: (self._errors.miss_counts, self._errors.target_counts)
            ),
            self._create_error_column(
                "False alarms", "later", lambda: (self._errors.false_alarm_counts, self._errors.non_target_counts)
            ),
            TableColumn(
                "Remedy", format_remedy, 170, tooltip="The change that addresses it. Select the row to try it."
            ),
        ]
        super().__init__("Errors by group", columns)

    def show_errors(self, names: list[str], errors: GroupErrorCounts, *, show_rates: bool) -> None:
        """Display `errors` for the groups in `names`. Without `show_rates`, groups with no error are omitted."""
        self._names, self._errors, self._shows_rates = names, errors, show_rates
        for column_index in (_MISSES_COLUMN, _FALSE_ALARMS_COLUMN):
            self.setColumnWidth(column_index, get_theme().scale_px(_RATE_WIDTH if show_rates else _COUNT_WIDTH))
        self.setColumnHidden(_REMEDY_COLUMN, show_rates)
        self._update_bars_visibility()
        self.set_items(np.arange(len(names)) if show_rates else np.flatnonzero(self._totals))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._update_bars_visibility()

    def _update_bars_visibility(self) -> None:
        is_narrow = self.width() < get_theme().scale_px(_MIN_WIDTH_FOR_BARS)
        self.setColumnHidden(_BARS_COLUMN, is_narrow and not self._shows_rates)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.isColumnHidden(_BARS_COLUMN):
            return
        colours, thickness = get_theme().colours, get_theme().scale_px(8)
        scale = (self.columnWidth(_BARS_COLUMN) - 12) / int(self._totals.max(initial=1))
        first_row, height = max(self.rowAt(0), 0), self.verticalHeader().defaultSectionSize()
        segments = (self._errors.miss_counts, colours.miss), (self._errors.false_alarm_counts, colours.false_alarm)
        with QPainter(self.viewport()) as painter:
            for row_index, group in enumerate(
                self.items[first_row : first_row + self.height() // height + 1], first_row
            ):
                left = self.columnViewportPosition(_BARS_COLUMN) + 6
                top = self.rowViewportPosition(row_index) + (height - thickness) // 2
                for counts, colour in segments:
                    width = int(np.ceil(scale * counts[group]))
                    painter.fillRect(QRect(left, top, width, thickness), QColor(colour))
                    left += width

    @property
    def _totals(self) -> Ints:
        return self._errors.miss_counts + self._errors.false_alarm_counts

    def _format_total(self, group: int) -> str:
        return f"{self._errors.miss_counts[group] + self._errors.false_alarm_counts[group]:,}"

    def _create_error_column(
        self, title: str, story_kind: str, get_counts: Callable[[], tuple[Ints, Ints]]
    ) -> TableColumn:
        def format_cell(group: int) -> str:
            error_count, trial_count = (int(counts[group]) for counts in get_counts())
            if not self._shows_rates:
                return f"{error_count:,}"
            return f"{error_count / trial_count:.0%} · {error_count:,} of {trial_count:,}" if trial_count else "–"

        def compute_sort_keys(groups: Ints) -> Floats:
            error_count, trial_count = get_counts()
            return error_count[groups] / (np.maximum(trial_count[groups], 1) if self._shows_rates else 1)

        tooltip = f"Among the group's {story_kind} stories, each counted once."
        return TableColumn(title, format_cell, _RATE_WIDTH, numeric=True, tooltip=tooltip, sort_key=compute_sort_keys)


class CausesView(PlaceholderStack):
    """The error table and its grouping control. Selecting a row lists that group's errors."""

    def __init__(self, context: FeatureContext, loader: ErrorAnalysisLoader, session: RemedySession) -> None:
        self._context, self._loader, self._session = context, loader, session
        self._causes: CauseAnalysis | None = None
        self._remedies: dict[Cause, Remedy | None] = {}
        self._breakdown: ErrorBreakdown | None = None
        self.grouping_control = SegmentedControl("Group errors by", {name: name for name in GROUPINGS})
        self.table = ErrorTable(self._format_remedy)
        self.try_button = create_button("Try", self._try_remedy, "primary", "Try the remedy of the selected cause.")
        self.search_button = create_button(SEARCH_TITLE, session.start_search, "", SEARCH_TOOLTIP)
        hint = ElidedLabel("Click a row to list its errors.", "small")
        hint.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        header = create_row(self.grouping_control, hint, self.search_button, self.try_button, spacing=4, stretch=hint)
        super().__init__(wrap_in_widget(create_column(header, self.table, spacing=2, margin=4)))
        self.grouping_control.value_selected.connect(self._on_grouping_changed)
        self.table.item_selected.connect(self._list_errors)
        self.table.sort_by(_ERRORS_COLUMN, descending=True)
        DeferredUpdate(self, self._update_view, context.state.outcomes_changed, loader.changed)

    def _on_grouping_changed(self) -> None:
        is_ordinal = self.grouping_control.value == "Length"
        self.table.set_current_item(None)
        self.table.sort_by(0 if is_ordinal else _ERRORS_COLUMN, descending=not is_ordinal)
        self._update_view()

    def _update_view(self) -> None:
        state, grouping = self._context.state, self.grouping_control.value
        if not (state.evaluation and state.evaluation.stream.events.is_labelled.any()):
            self._breakdown = None
            hint = "The Review menu adds them, one key for each story." if state.evaluation else ""
            self.show_placeholder("Errors need event labels" if state.evaluation else "Run a detector first", hint)
        elif analysis := self._loader.request_analysis():
            previous, breakdown = self._breakdown, analysis.breakdowns[grouping]
            if previous and previous is not breakdown and previous.names != breakdown.names:
                self.table.set_current_item(None)
            self._breakdown, is_by_cause = breakdown, grouping == BY_CAUSE
            empty_text = f"The stories have no {grouping.lower()}."
            self.table.empty_text = "No errors at this threshold." if is_by_cause else empty_text
            self._causes, self._remedies = analysis.causes, {}
            self.table.show_errors(breakdown.names, breakdown.count_errors(state.threshold), show_rates=not is_by_cause)
            self._update_buttons()
            self.show_content()
        else:
            self._breakdown = None
            self.show_placeholder("", "Working out the causes…")

    def _get_cause(self, group: int | None) -> Cause | None:
        if group is None or self._breakdown is None or self.grouping_control.value != BY_CAUSE:
            return None
        return _CAUSES_BY_LABEL[self._breakdown.names[group]]

    def _get_remedy(self, cause: Cause | None) -> Remedy | None:
        if cause is None or self._causes is None:
            return None
        if cause not in self._remedies:
            error_mask = self._causes.evaluation.get_error_mask(self._context.state.threshold)
            self._remedies[cause] = next(iter(list_remedies(self._causes, cause, error_mask)), None)
        return self._remedies[cause]

    def _format_remedy(self, group: int) -> str:
        if (cause := self._get_cause(group)) is Cause.WRONG_LABEL:
            return "Review the labels"
        return remedy.description if (remedy := self._get_remedy(cause)) else "–"

    def _update_buttons(self) -> None:
        cause = self._get_cause(self.table.current_item)
        self.try_button.setText("Review" if cause is Cause.WRONG_LABEL else "Try")
        self.try_button.setEnabled(cause is Cause.WRONG_LABEL or self._get_remedy(cause) is not None)
        self.search_button.setEnabled(can_search(self._context))

    def _try_remedy(self) -> None:
        group = self.table.current_item
        if remedy := self._get_remedy(self._get_cause(group)):
            self._session.try_remedy(remedy)
        elif group is not None:
            self._list_errors(group)
            self._context.story_list_focus_requested.emit()

    def _list_errors(self, group: int) -> None:
        self._update_buttons()
        assert self._breakdown is not None
        name = f"Errors by {self.grouping_control.value.lower()}: {self._breakdown.names[group]}"
        self._context.show_stories(name, self._breakdown.get_error_indices(group, self._context.state.threshold))
