"""The sidebar's stream, run and cost panels."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QWidget

from nedviewer.evaluation.trials import Weighting
from nedviewer.gui.model import formatting
from nedviewer.gui.model.formatting import format_run_time
from nedviewer.gui.model.runner import RunController
from nedviewer.gui.model.state import AppState
from nedviewer.gui.services.files import FileService
from nedviewer.gui.widgets.buttons import CollapsibleSection, create_button
from nedviewer.gui.widgets.inputs import NumberSpinBox
from nedviewer.gui.widgets.labels import ElidedLabel, Label, format_tooltip
from nedviewer.gui.widgets.layout import create_column, create_row, wrap_in_widget
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.table import ItemTable, TableColumn
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.gui.widgets.weighting_switch import WeightingSwitch
from nedviewer.stream.stream import Stream
from nedviewer.support.files import SAMPLE
from nedviewer.support.formatting import pluralize

_MAX_VISIBLE_ROWS = 6
_MIN_VALUE = 1e-6
_COST_FIELDS = {
    "miss": ("A miss costs", 1e6, "The price of missing a first story (C_miss)."),
    "false_alarm": ("A false alarm", 1e6, "The price of an alarm on an old event (C_fa)."),
    "prior": ("Share of new", 1 - _MIN_VALUE, "The share of stories assumed to open an event (P_target)."),
}


class StreamPanel(QWidget):
    """Shows the open stream's name, story and event counts, and date range."""

    def __init__(self, state: AppState, files: FileService) -> None:
        super().__init__()
        self._state = state
        self._name_label = ElidedLabel(role="title")
        self._summary_label = Label(role="muted", wrap=True)
        self._open_button = create_button("Open a file…", files.prompt_and_open, tooltip="Or drop one on the window.")
        self.setLayout(create_column(self._name_label, self._summary_label, self._open_button, spacing=4))
        DeferredUpdate(self, self._update_view, state.stream_changed)

    def _update_view(self) -> None:
        stream, source = self._state.stream, self._state.workspace.source_path
        is_sample = source == SAMPLE
        self._open_button.setVisible(stream is None)
        self._name_label.setText("Fictional sample" if is_sample else stream.name if stream else "Nothing open")
        self._name_label.setToolTip(format_tooltip(str(source or "")))
        self._summary_label.setText(_format_summary(stream) if stream else "Drop a file of stories on the window.")


def _format_summary(stream: Stream) -> str:
    event_count = int(np.count_nonzero(np.bincount(stream.events.codes)))
    event_text = pluralize(event_count, "event") if event_count else "no labels"
    counts = f"{formatting.format_story_count(len(stream))} · {event_text}"
    times = stream.stories.inlier_times[~np.isnat(stream.stories.inlier_times)]
    if not len(times):
        return f"{counts}\nNo times: in the file's order"
    first, last = (formatting.format_timestamp(time, with_time=False) for time in (times.min(), times.max()))
    return f"{counts}\n{first}" + ("" if first == last else f" – {last}")


class RunsPanel(QWidget):
    """Lists the workspace's runs with their progress or duration, and selects the current run."""

    def __init__(self, state: AppState, runner: RunController) -> None:
        super().__init__()
        self._state = state
        self._runs = state.runs
        columns = [
            TableColumn("Run", lambda run_index: self._runs[run_index].name),
            TableColumn("Progress", self._format_progress, 58, numeric=True, muted=True),
        ]
        self.table = ItemTable("Runs", columns, "None yet")
        self.table.horizontalHeader().hide()
        self.table.setProperty("role", "bare")
        self.table.item_selected.connect(lambda run_index: state.set_run(self._runs[run_index]))
        self.table.addAction("Remove this run").triggered.connect(self.remove_current_run)
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.setLayout(create_column(self.table))
        DeferredUpdate(
            self, self._update_view, state.runs_changed, state.run_changed, runner.progressed, get_theme().changed
        )

    def remove_current_run(self) -> None:
        """Remove the current run from the workspace, if there is one."""
        if self._state.run:
            self._state.remove_run(self._state.run)

    def _format_progress(self, run_index: int) -> str:
        run = self._runs[run_index]
        if not run.is_finished:
            return f"{100 * len(run.scores) // len(run.corpus)}%"
        return format_run_time(run.seconds)

    def _update_view(self) -> None:
        self._runs, current_run = self._state.runs, self._state.run
        self.table.set_items(np.arange(len(self._runs)))
        row_count = min(max(len(self._runs), 1), _MAX_VISIBLE_ROWS)
        self.table.setFixedHeight(row_count * self.table.verticalHeader().defaultSectionSize())
        run_index = self._runs.index(current_run) if current_run else None
        self.table.set_current_item(run_index, scroll=run_index != self.table.current_item)


class CostsPanel(QWidget):
    """Edits the costs, the prior and the weighting in `state`, and shows the resulting cost formula."""

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self.weighting_switch = WeightingSwitch(state)
        self.formula_label = Label(role="small", wrap=True)
        self.spin_boxes: dict[str, NumberSpinBox] = {}
        rows = []
        for name, (label, maximum, tooltip) in _COST_FIELDS.items():
            spin_box = self.spin_boxes[name] = NumberSpinBox(label, _MIN_VALUE, maximum, tooltip)
            spin_box.setFixedWidth(84)
            spin_box.valueChanged.connect(partial(self._set_cost, name))
            rows.append(create_row(Label(label, "muted", tooltip=tooltip), None, spin_box))
        self.costs_section = CollapsibleSection("Costs and prior", wrap_in_widget(create_column(*rows, spacing=6)))
        self.setLayout(create_column(self.weighting_switch, self.formula_label, self.costs_section, spacing=6))
        DeferredUpdate(self, self._show_costs, state.costs_changed)
        DeferredUpdate(self, self._show_formula, state.costs_changed, state.evaluation_changed)

    def _set_cost(self, name: str, value: float) -> None:
        self._state.set_costs(replace(self._state.costs, **{name: value}), self._state.weighting)

    def _show_costs(self) -> None:
        for name, spin_box in self.spin_boxes.items():
            with QSignalBlocker(spin_box):
                spin_box.setValue(getattr(self._state.costs, name))

    def _show_formula(self) -> None:
        evaluation = self._state.evaluation
        miss_factor, false_alarm_factor = self._state.costs.factors
        clauses = [
            f"Cost = {_format_factor(miss_factor)}miss rate + {_format_factor(false_alarm_factor)}false-alarm rate"
        ]
        if evaluation and evaluation.curve and evaluation.is_sampled:
            clauses.append("by story, estimated from the sample")
        elif evaluation and evaluation.curve and evaluation.weighting != self._state.weighting:
            clauses.append("by story, as no event has both a first and a later story yet")
        elif evaluation and evaluation.curve and evaluation.weighting == Weighting.TOPIC:
            clauses.append(f"over {pluralize(evaluation.complete_event_count, 'event')} with follow-ups")
        self.formula_label.setText(", ".join(clauses) + ".")


def _format_factor(factor: float) -> str:
    return "" if factor == 1 else f"{factor:.3g} × "
