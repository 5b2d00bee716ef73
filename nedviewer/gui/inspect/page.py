"""The layout of the Inspect page and its extension points."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QWidget

from nedviewer.gui.inspect.auto_selection import DefaultStorySelector
from nedviewer.gui.inspect.detector_panel import DetectorPanel
from nedviewer.gui.inspect.highlight_legend import HighlightLegend
from nedviewer.gui.inspect.neighbours import NeighbourTable
from nedviewer.gui.inspect.replay import ReplayBar, ReplayController
from nedviewer.gui.inspect.sidebar import CostsPanel, RunsPanel, StreamPanel
from nedviewer.gui.inspect.story_list import StoryList
from nedviewer.gui.inspect.story_pair import StoryPairView
from nedviewer.gui.services.context import FeatureContext, TabArea
from nedviewer.gui.widgets.buttons import create_icon_button
from nedviewer.gui.widgets.labels import Label
from nedviewer.gui.widgets.layout import (
    GAP,
    create_card,
    create_column,
    create_row,
    create_splitter,
    make_opaque,
    wrap_in_scroll_area,
    wrap_in_widget,
)
from nedviewer.gui.widgets.tabs import LazyTabWidget
from nedviewer.gui.widgets.theme import get_theme

_SIDEBAR_WIDTH = 228
_MIN_WIDTH_WITH_SIDEBAR = 1100


class InspectPage(QWidget):
    """The sidebar, plots, story list and story panes. It registers its tab and bar areas in `context`."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__()
        state, runner, jobs, files = context.state, context.runner, context.jobs, context.files
        self.tabs: dict[TabArea, LazyTabWidget] = {
            "timeline": LazyTabWidget("Views over time"),
            "curves": LazyTabWidget("Views of the trade-off"),
            "story": LazyTabWidget("Views of the selected story"),
        }
        self.detector_panel = DetectorPanel(state, runner, files)
        self.runs_panel = RunsPanel(state, runner)
        self.costs_panel = CostsPanel(state)
        self.story_list = StoryList(state, runner)
        self.story_pair = StoryPairView(state, jobs)
        self.neighbour_table = NeighbourTable(state)
        self.replay = ReplayController(state, self)
        self.replay_bar = ReplayBar(state, self.replay)
        DefaultStorySelector(state, self)
        self.tabs["story"].add_lazy_tab("Neighbours", lambda: self.neighbour_table, "The most similar earlier stories")
        self.reading_button = create_icon_button(
            "expand", "Reading mode: hide or show the plots", self.toggle_reading_mode
        )
        self.tabs["story"].setCornerWidget(
            wrap_in_widget(create_row(HighlightLegend(), self.reading_button, spacing=4))
        )
        self.is_reading_mode = False

        panels = {
            "STREAM": StreamPanel(state, files),
            "DETECTOR": self.detector_panel,
            "RUNS": self.runs_panel,
            "SCORING": self.costs_panel,
        }
        sections = (create_column(Label(title, "section"), panel, spacing=6) for title, panel in panels.items())
        sidebar_layout = create_column(create_column(*sections, spacing=20), None, margin=(GAP, GAP, GAP + 4, GAP))
        self.sidebar = wrap_in_scroll_area(wrap_in_widget(sidebar_layout))
        self._threshold_card = create_card(margin=0)
        self._threshold_card.hide()
        self._story_bar_layout = create_column()
        main_area = self._create_main_area()
        self.setLayout(create_row(self.sidebar, main_area, spacing=0, stretch=main_area))
        self._is_compact = False
        context.tab_shown.connect(self._on_tab_shown)
        self._on_theme_changed()
        get_theme().changed.connect(self._on_theme_changed)
        context.tab_areas |= self.tabs
        context.bar_areas |= {"threshold": self.set_threshold_bar, "story": self._story_bar_layout.addWidget}
        context.create_replay_bar = lambda: ReplayBar(state, self.replay)
        context.detector_form = self.detector_panel
        context.story_list_focus_requested.connect(self.story_list.table.setFocus)

    def set_threshold_bar(self, bar: QWidget) -> None:
        """Show `bar` between the plots and the story list."""
        self._threshold_card.layout().addWidget(wrap_in_widget(create_row(bar, margin=(12, 4, 12, 4))))  # type: ignore[union-attr]
        self._threshold_card.show()

    def toggle_sidebar(self) -> None:
        """Show the sidebar if it is hidden, and hide it otherwise."""
        self.sidebar.setVisible(self.sidebar.isHidden())

    def toggle_reading_mode(self) -> None:
        """Hide the plots and the sidebar, so that the list and the stories fill the page, or show them again."""
        self.is_reading_mode = not self.is_reading_mode
        self._plot_pane.setVisible(not self.is_reading_mode)
        self._update_sidebar_visibility()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_sidebar_visibility()

    def _on_tab_shown(self, tabs: QWidget) -> None:
        """Leave reading mode if it hides `tabs`."""
        if self.is_reading_mode and self._plot_pane.isAncestorOf(tabs):
            self.toggle_reading_mode()

    def _create_main_area(self) -> QWidget:
        self._plot_pane = create_splitter(
            "plots", (_create_tab_card(self.tabs["timeline"]), 64), (_create_tab_card(self.tabs["curves"]), 36)
        )
        story_splitter = create_splitter(
            "pair_and_tabs", (self.story_pair, 63), (self.tabs["story"], 37), vertical=True
        )
        story_splitter.setHandleWidth(1)
        make_opaque(story_splitter)
        lower_splitter = create_splitter(
            "reading", (create_card(self.story_list), 41), (create_card(story_splitter, margin=6), 59)
        )
        lower = create_column(
            self._threshold_card,
            reading_layout := create_column(lower_splitter, self._story_bar_layout, spacing=4, stretch=lower_splitter),
            stretch=reading_layout,
        )
        main_splitter = create_splitter(
            "plots_and_stories", (self._plot_pane, 30), (wrap_in_widget(lower), 70), vertical=True
        )
        return wrap_in_widget(create_column(self.replay_bar, main_splitter, stretch=main_splitter))

    def _on_theme_changed(self) -> None:
        self.sidebar.setFixedWidth(get_theme().scale_px(_SIDEBAR_WIDTH))
        self._update_sidebar_visibility()

    def _update_sidebar_visibility(self) -> None:
        """Hide the sidebar when the window becomes narrow, or in presentation or reading mode."""
        is_compact = (
            self.is_reading_mode
            or get_theme().is_presenting
            or (self.parent() is not None and self.window().width() < _MIN_WIDTH_WITH_SIDEBAR)
        )
        if is_compact != self._is_compact:
            self._is_compact = is_compact
            self.sidebar.setVisible(not is_compact)


def _create_tab_card(tabs: LazyTabWidget) -> QFrame:
    make_opaque(tabs)
    return create_card(tabs, margin=6)
