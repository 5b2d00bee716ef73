"""The paired comparison of two runs."""

from dataclasses import replace

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QWidget

from nedviewer.evaluation.difference import Change, ComparisonSnapshot, RunDifference, select_default_pair
from nedviewer.evaluation.trials import Role
from nedviewer.figures.comparison import build_rank_figure
from nedviewer.gui.compare.comparison_model import ComparisonModel
from nedviewer.gui.compare.tables import OpenableTable
from nedviewer.gui.model.jobs import LatestOnlyExecutor
from nedviewer.gui.model.listing import StorySubset
from nedviewer.gui.plotting.plot import Plot
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.services.matched_threshold import offer_matched_threshold
from nedviewer.gui.widgets.buttons import SegmentedControl, create_icon_button
from nedviewer.gui.widgets.empty_state import PlaceholderStack
from nedviewer.gui.widgets.inputs import ComboBox, NumberSpinBox
from nedviewer.gui.widgets.labels import ElidedLabel, Label
from nedviewer.gui.widgets.layout import create_column, create_row, create_splitter, wrap_in_widget
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.table import TableColumn
from nedviewer.runs.run import Run

_CHANGE_LABELS = {
    Change.FIXED: ("Fixed", "The baseline gets these wrong, and the challenger gets them right."),
    Change.BROKEN: ("Broken", "The baseline gets these right, and the challenger gets them wrong."),
    Change.SHARED: ("Shared", "Both runs get these wrong."),
}
_RATE_TOOLTIP = "Both thresholds are set to give this false-alarm rate, or as near below it as they can."


class DifferenceView(PlaceholderStack):
    """The significance of the difference between two runs, and the stories on which their decisions differ."""

    def __init__(self, context: FeatureContext, model: ComparisonModel) -> None:
        self._context, self._model = context, model
        self._difference: RunDifference | None = None
        self._selected_runs: list[Run] = []
        self._false_alarm_rate: float | None = None
        self._executor = LatestOnlyExecutor(context.jobs)
        self.baseline_combo_box, self.challenger_combo_box = ComboBox("Baseline", {}), ComboBox("Challenger", {})
        self.rate_spin_box = NumberSpinBox("Matched false-alarm rate", 0, 100, _RATE_TOOLTIP)
        self.rate_spin_box.setDecimals(2)
        self.rate_spin_box.setFixedWidth(56)
        self.verdict_label, self.evidence_label = ElidedLabel(role="title"), Label(role="muted", wrap=True)
        self.change_control = SegmentedControl("Stories that differ")
        for change, (label, tooltip) in _CHANGE_LABELS.items():
            self.change_control.add_segment(change, label, tooltip)
        self.table = OpenableTable("Stories that differ", self._create_columns(), "None at this false-alarm rate")
        self.plot = Plot("xy", self._format_tooltip)
        super().__init__(self._create_content())
        self.baseline_combo_box.value_selected.connect(lambda run: self._select_run(run, 0))
        self.challenger_combo_box.value_selected.connect(lambda run: self._select_run(run, 1))
        self.rate_spin_box.valueChanged.connect(self._set_false_alarm_rate)
        self.change_control.value_selected.connect(self._update_table)
        self.table.item_opened.connect(self._open_story)
        self.plot.item_selected.connect(self._open_story)
        context.state.stream_replaced.connect(self._reset_selection)
        context.get_displayed_comparison = self._get_snapshot
        DeferredUpdate(self, self._request_difference, model.comparison_changed)

    @property
    def difference(self) -> RunDifference:
        """The displayed difference. It exists whenever the content is visible."""
        assert self._difference is not None
        return self._difference

    def _get_snapshot(self) -> ComparisonSnapshot | None:
        comparison, difference = self._model.comparison, self._difference
        if not (self.isVisible() and comparison and difference):
            return None
        # While the difference is being recomputed, its entries can be older than the comparison's.
        entries = (
            comparison.entries
            if {difference.baseline, difference.challenger} <= set(comparison.entries.values())
            else {entry.run: entry for entry in (difference.baseline, difference.challenger)}
        )
        return ComparisonSnapshot(replace(comparison, entries=entries), difference, self._model.split_index)

    def _create_content(self) -> QWidget:
        swap_button = create_icon_button(
            "swap", "Swap the two runs", lambda: self._select_run(self.challenger_combo_box.value, 0)
        )
        run_row = create_row(
            Label("Baseline", "muted"),
            self.baseline_combo_box,
            swap_button,
            Label("Challenger", "muted"),
            self.challenger_combo_box,
        )
        for combo_box in (self.baseline_combo_box, self.challenger_combo_box):
            run_row.setStretchFactor(combo_box, 1)
        rate_row = create_row(
            Label("at", "muted"), self.rate_spin_box, Label("% false alarms", "muted", tooltip=_RATE_TOOLTIP), spacing=4
        )
        summary = create_column(self.verdict_label, self.evidence_label, spacing=2)
        story_panel = wrap_in_widget(
            create_column(
                summary, create_row(self.change_control, None, rate_row), self.table, spacing=6, stretch=self.table
            )
        )
        splitter = create_splitter("compare difference", (story_panel, 60), (self.plot, 40))
        layout = create_column(run_row, splitter, stretch=splitter)
        layout.setContentsMargins(4, 8, 4, 0)
        return wrap_in_widget(layout)

    def _create_columns(self) -> list[TableColumn]:
        return [
            TableColumn("Error", self._get_error_name, 82, muted=True),
            TableColumn("Headline", self._get_headline),
            self._create_rank_column("Before", 0, "baseline"),
            self._create_rank_column("After", 1, "challenger"),
        ]

    def _create_rank_column(self, title: str, pair_index: int, role: str) -> TableColumn:
        return TableColumn(
            title,
            lambda story_index: f"{self.difference.ranks[pair_index][story_index]:.0f}",
            52,
            numeric=True,
            tooltip=f"The percentage of stories to which the {role} gives a lower novelty.",
            sort_key=lambda story_indices: self.difference.ranks[pair_index][story_indices],
        )

    def _get_error_name(self, story_index: int) -> str:
        return "Miss" if self.difference.baseline.evaluation.roles[story_index] == Role.TARGET else "False alarm"

    def _get_headline(self, story_index: int) -> str:
        return self.difference.baseline.evaluation.stream.stories.get_headline(story_index)

    def _format_tooltip(self, story_index: int) -> str:
        kind = "A first story" if self._get_error_name(story_index) == "Miss" else "A follow-up"
        return f"{self._get_headline(story_index)}\n{kind}"

    def _select_run(self, run: Run, pair_index: int) -> None:
        """Make `run` the baseline (`pair_index` 0) or challenger (1). If it has the other role, swap the pair."""
        pair = _get_run_pair(self.difference)
        if run is pair[1 - pair_index]:
            pair.reverse()
        pair[pair_index] = run
        self._selected_runs = pair
        self._request_difference()

    def _set_false_alarm_rate(self, percent: float) -> None:
        self._false_alarm_rate = percent / 100
        self._request_difference()

    def _reset_selection(self) -> None:
        self._selected_runs, self._false_alarm_rate = [], None
        self._executor.cancel()

    def _request_difference(self) -> None:
        entries = self._model.comparison.entries if self._model.comparison else {}
        runs, rate = list(entries), self._false_alarm_rate
        if len(runs) < 2:
            self._executor.cancel()
            self.table.set_items(self.table.items[:0])
            self._difference = None
            self.show_placeholder(
                "Two runs are needed",
                "Add a run or load another system's scores, to see which stories it fixes and breaks.",
            )
            return
        pair = (
            self._selected_runs
            if self._selected_runs and set(self._selected_runs) <= set(runs)
            else select_default_pair(runs)
        )
        for combo_box, run in zip((self.baseline_combo_box, self.challenger_combo_box), pair, strict=True):
            combo_box.set_choices({candidate: candidate.name for candidate in runs})
            combo_box.set_value(run)
        self._executor.submit(
            lambda _: RunDifference.from_entries(entries[pair[0]], entries[pair[1]], rate), self._show_difference
        )

    def _show_difference(self, difference: RunDifference) -> None:
        previous, self._difference = self._difference, difference
        if previous is None or _get_run_pair(previous) != _get_run_pair(difference):
            self.change_control.set_value(max((Change.FIXED, Change.BROKEN), key=difference.count_stories))
        self.verdict_label.setText(difference.verdict)
        self.evidence_label.setText(difference.evidence)
        with QSignalBlocker(self.rate_spin_box):
            self.rate_spin_box.setValue(100 * difference.rate)
        for change, (label, _) in _CHANGE_LABELS.items():
            self.change_control.buttons[change].setText(f"{label} {difference.count_stories(change):,}")
        self._update_table()
        self.plot.draw_figure(build_rank_figure(difference))
        self.show_content()

    def _update_table(self) -> None:
        # A click can arrive after a run is removed and before the controls are hidden.
        if self._difference is None:
            return
        self.table.set_items(self.difference.get_story_indices(self.change_control.value))

    def _open_story(self, story_index: int) -> None:
        context, state, difference = self._context, self._context.state, self.difference
        entry, point = difference.select_erring_run(story_index)
        if entry.run not in state.runs:
            return
        state.set_run(entry.run)
        change = Change(difference.changes[story_index])
        if change in _CHANGE_LABELS:
            name = f"{_CHANGE_LABELS[change][0]} by {difference.challenger.run.name}"
            state.listing.set_subset(StorySubset(name, difference.get_story_indices(change)))
        context.show_story(story_index)
        offer_matched_threshold(context, entry.run, story_index, self._model.get_threshold(entry), point.threshold)


def _get_run_pair(difference: RunDifference) -> list[Run]:
    return [difference.baseline.run, difference.challenger.run]
