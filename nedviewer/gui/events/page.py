"""The layout of the Events page."""

import numpy as np
from PySide6.QtWidgets import QStackedWidget, QWidget

from nedviewer.gui.events.activity_plot import ActivityPlot
from nedviewer.gui.events.detail import EventDetailView
from nedviewer.gui.events.event_list import EventListView
from nedviewer.gui.events.list_model import EventListModel
from nedviewer.gui.events.quality_view import QualityView
from nedviewer.gui.model.formatting import format_story_count, format_timestamp
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.buttons import SegmentedControl, create_button
from nedviewer.gui.widgets.labels import ElidedLabel
from nedviewer.gui.widgets.layout import create_card, create_column, create_row, create_splitter, make_opaque
from nedviewer.gui.widgets.progress_bar import ProgressBar
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.tabs import LazyWidget
from nedviewer.gui.widgets.theme import get_theme


class EventsPage(QWidget):
    """The stream's heading and chart, the event list, and the selected event."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__()
        self._context, state, events = context, context.state, context.events
        self.list_model = EventListModel(context, self)
        DeferredUpdate(self, events.request_grouping, state.evaluation_changed, context.runner.progressed)
        DeferredUpdate(self, self.list_model.suggest_first_event, self.list_model.changed, state.selection.changed)
        DeferredUpdate(self, self._show_stream, state.stream_changed)
        self.activity_plot = ActivityPlot(context, self.list_model)
        self.event_list = EventListView(context, self.list_model)
        self.detail = EventDetailView(context, self.list_model)
        self.detail.focus_released.connect(self.event_list.table.setFocus)
        self.name_label, self.summary_label = ElidedLabel(role="title"), ElidedLabel(role="muted")
        self.progress_label, self.progress_bar = ElidedLabel(role="small"), ProgressBar("Progress of the run")
        self.progress_bar.setFixedWidth(get_theme().scale_px(110))
        self.hint_label = ElidedLabel("Drag to choose a period", "small")
        self.resume_button = create_button("Resume", self._resume_run, "link", "Score the remaining stories")
        self.chart_switch = SegmentedControl("Chart")
        self.chart_switch.add_segment(0, "Over time", "The number of stories, with the leading events in colour")
        self.chart_switch.add_segment(1, "Quality", "How well the events agree with the labels")
        self._charts = QStackedWidget()
        self._charts.addWidget(self.activity_plot)
        self._charts.addWidget(LazyWidget(lambda: QualityView(context)))
        self.chart_switch.value_selected.connect(self._charts.setCurrentIndex)
        make_opaque(self._charts)
        heading = create_row(
            self.name_label,
            self.summary_label,
            self.hint_label,
            self.progress_label,
            self.progress_bar,
            self.resume_button,
            self.chart_switch,
            spacing=12,
            margin=(6, 2, 4, 0),
            stretch=self.summary_label,
        )
        chart_card = create_card(heading, self._charts, spacing=4, stretch=self._charts)
        overview = create_splitter(
            "events overview", (chart_card, 32), (create_card(self.event_list), 68), vertical=True
        )
        splitter = create_splitter("events", (overview, 61), (create_card(self.detail), 39))
        self.setLayout(create_column(context.create_replay_bar(), splitter, stretch=splitter))
        signals = context.runner.progressed, state.run_changed, state.stream_changed, self.chart_switch.value_selected
        DeferredUpdate(self, self._show_progress, *signals)
        self.setFocusProxy(self.event_list.table)

    def _show_stream(self) -> None:
        stream = self._context.state.workspace.corrected_stream
        times = stream.stories.inlier_times
        times = times[~np.isnat(times)]
        limits = (times.min(), times.max()) if len(times) else ()
        period = " – ".join(dict.fromkeys(format_timestamp(time, with_time=False) for time in limits))
        self.name_label.setText(stream.name)
        self.summary_label.setText(" · ".join(filter(None, [format_story_count(len(stream)), period])))
        has_labels = bool(stream.events.is_labelled.any())
        self.chart_switch.setVisible(has_labels)
        if not has_labels:
            self.chart_switch.set_value(0)
            self._charts.setCurrentIndex(0)

    def _show_progress(self) -> None:
        run, story_count = self._context.state.run, len(self._context.state.workspace.stream)
        progress, scored_count = self._context.runner.get_progress(run), len(run.scores) if run else 0
        is_running = progress is not None and not progress.is_paused
        is_stopped = not is_running and scored_count < story_count
        self.progress_label.setText(
            f"{'Scored' if is_running else 'Stopped after'} {scored_count:,} of {story_count:,}"
        )
        self.progress_label.setVisible(is_running or is_stopped)
        has_period = self._context.state.workspace.stream.stories.has_times and self.chart_switch.value == 0
        self.hint_label.setVisible(has_period and not (is_running or is_stopped))
        self.progress_bar.setVisible(is_running)
        self.progress_bar.show_fraction(scored_count / max(story_count, 1))
        self.resume_button.setVisible(is_stopped)

    def _resume_run(self) -> None:
        if run := self._context.state.run:
            self._context.runner.resume_run(run)
        else:
            self._context.detector_form.start_run()
