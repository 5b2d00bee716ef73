"""The Compare page."""

from nedviewer.gui.compare.paper_view import PaperView
from nedviewer.gui.compare.runs_view import RunsView
from nedviewer.gui.compare.sweep_view import SweepView
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.layout import create_column, wrap_in_widget
from nedviewer.gui.widgets.tabs import LazyTabWidget
from nedviewer.gui.widgets.weighting_switch import WeightingSwitch

RUNS, SWEEP, PAPER = "Runs", "Sweep", "The paper's experiments"


class ComparePage(LazyTabWidget):
    """Tabs for the run comparison, sweeps and the paper's experiments."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__("Ways to compare")
        self.add_lazy_tab(RUNS, lambda: RunsView(context), "DET curves, costs and the errors that differ.")
        self.add_lazy_tab(SWEEP, lambda: SweepView(context), "The cost of many settings of one detector.")
        self.add_lazy_tab(PAPER, lambda: PaperView(context), "The 47 settings of Zhang, Yang and Carbonell (2003).")
        for page in self.pages.values():
            page.setContentsMargins(0, 6, 0, 0)
        self.setCornerWidget(wrap_in_widget(create_column(WeightingSwitch(context.state))))

    def show_view(self, title: str) -> object:
        """Switch to the tab named `title`, and return its content."""
        self.setCurrentWidget(self.pages[title])
        return self.pages[title].ensure_content()

    def run_experiments(self) -> None:
        """Switch to the paper's experiments and start them."""
        view = self.show_view(PAPER)
        assert isinstance(view, PaperView)
        view.start_experiments()
