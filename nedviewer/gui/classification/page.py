"""The layout of the Metrics page."""

from PySide6.QtWidgets import QWidget

from nedviewer.figures.classification import build_separation_figure
from nedviewer.gui.classification.charts import F1Plot, FeaturesPlot, MethodPlot, NeighboursPlot
from nedviewer.gui.classification.confusion import ConfusionView
from nedviewer.gui.classification.experiment_model import ClassificationModel
from nedviewer.gui.classification.method_bar import MethodBar
from nedviewer.gui.classification.neighbourhood import NeighbourhoodView
from nedviewer.gui.classification.sidebar import ExperimentSidebar
from nedviewer.gui.classification.terms import TermsView
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.empty_state import PlaceholderStack
from nedviewer.gui.widgets.layout import (
    create_card,
    create_column,
    create_row,
    create_splitter,
    wrap_in_scroll_area,
    wrap_in_widget,
)
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.tabs import LazyTabWidget


class ClassificationPage(QWidget):
    """The experiment sidebar, plots of all results, and details of the selected result."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__()
        self.model = model = ClassificationModel(context.state, context.jobs, self)
        self.sidebar, self.method_bar = ExperimentSidebar(model, context.files), MethodBar(model, context)
        self.score_tabs, self.curve_tabs, self.detail_tabs = (
            LazyTabWidget("Scores"),
            LazyTabWidget("Curves"),
            LazyTabWidget("Detail"),
        )
        self.score_tabs.add_lazy_tab(
            "F1", lambda: wrap_in_scroll_area(F1Plot(model)), "How well each method classes the test stories."
        )
        self.curve_tabs.add_lazy_tab("Against k", lambda: NeighboursPlot(model), "Micro-F1 as more neighbours vote.")
        self.curve_tabs.add_lazy_tab(
            "Against features", lambda: FeaturesPlot(model), "Micro-F1 as more terms are kept."
        )
        self.curve_tabs.add_lazy_tab(
            "Separation",
            lambda: MethodPlot(model, build_separation_figure),
            "Intra- against inter-category similarity of the test stories. Up and to the left is better.",
        )
        self.detail_tabs.add_lazy_tab("Confusion", lambda: ConfusionView(model), "Click a cell to read its stories.")
        self.detail_tabs.add_lazy_tab("Heaviest terms", lambda: TermsView(model), "What each weighting favours.")
        self.detail_tabs.add_lazy_tab(
            "LMNN", lambda: NeighbourhoodView(model), "A story's neighbourhood before and after."
        )
        upper_panel = create_splitter(
            "metrics above", (create_card(self.score_tabs), 1), (create_card(self.curve_tabs), 1)
        )
        details = create_card(self.detail_tabs)
        lower_panel = wrap_in_widget(create_column(create_card(self.method_bar), details, stretch=details))
        self.result_stack = PlaceholderStack(
            create_splitter("metrics", (upper_panel, 43), (lower_panel, 57), vertical=True)
        )
        self.setLayout(create_row(self.sidebar, self.result_stack, spacing=0, stretch=self.result_stack))
        DeferredUpdate(self, self._update_view, model.changed, model.busy_changed, context.state.stream_changed)

    def _update_view(self) -> None:
        model = self.model
        if model.results:
            self.result_stack.show_content()
        elif model.is_busy:
            self.result_stack.show_placeholder("Measuring…", "Each method appears as soon as it is done.")
        elif model.error_message:
            self.result_stack.show_placeholder("These labels cannot be used", model.error_message)
        elif not model.has_labels:
            self.result_stack.show_placeholder(
                "This page needs labelled stories",
                "Open a file with a “category” or “event” column, or label events on the Inspect page.",
            )
        else:
            self.result_stack.show_placeholder(
                "Find the metric that suits your stories",
                "Tick some methods and press Measure. Each learns from part of the labelled stories, and is "
                "measured on the rest.",
            )
