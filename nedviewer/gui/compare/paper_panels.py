"""The figures, tables and findings of the paper's experiments."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QGridLayout, QWidget

from nedviewer.detectors.kernel_regression import KernelRegressionDetector
from nedviewer.evaluation.trials import Weighting
from nedviewer.experiments.paper import TABLE_TITLES, Finding, PaperMethod, collect_settings, evaluate_findings
from nedviewer.experiments.sweeps.results import SweepEvaluator, SweepRow
from nedviewer.figures.figure import Figure
from nedviewer.figures.paper import build_best_curves_figure, build_kernel_weights_figure, build_table_cost_figure
from nedviewer.gui.compare.run_import import get_stream_options
from nedviewer.gui.compare.sweep_results import SweepResultsTable, format_result_tooltip
from nedviewer.gui.compare.sweep_runner import PaperSweepRunner
from nedviewer.gui.model.jobs import JobManager, LatestOnlyExecutor
from nedviewer.gui.model.precompile import precompile_kernels
from nedviewer.gui.plotting.plot import Plot
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.empty_state import PlaceholderStack
from nedviewer.gui.widgets.labels import ElidedLabel, Label
from nedviewer.gui.widgets.layout import (
    GAP,
    create_card,
    create_column,
    create_row,
    create_splitter,
    wrap_in_scroll_area,
    wrap_in_widget,
)
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings
from nedviewer.support.progress import Progress

_KERNEL_WEIGHTS_CAPTION = (
    "At a low γ, the weight is spread over the whole past. At a high γ, the nearest story takes it all, "
    "and kernel regression becomes nearest neighbour."
)
type PaperFigureFactory = Callable[[Sequence[PaperMethod], Sequence[SweepRow], SweepEvaluator], Figure]


class KernelWeightsView(QWidget):
    """Plots kernel regression's weights over the selected story's neighbours, for several values of γ."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__()
        self._state = state = context.state
        self._run: Run | None = None  # Never scored: it only caches the term vectors.
        self._executor = LatestOnlyExecutor(context.jobs)
        self.headline_label = Label(role="muted", wrap=True)
        self.plot = Plot(get_tooltip=self._get_headline)
        self.plot.item_selected.connect(context.show_story)
        title, caption = (
            ElidedLabel("How γ spreads the weights", "strong"),
            Label(_KERNEL_WEIGHTS_CAPTION, "small", wrap=True),
        )
        self.setLayout(create_column(title, self.headline_label, self.plot, caption, spacing=4, stretch=self.plot))
        DeferredUpdate(self, self._request_figure, state.selection.changed, state.stream_replaced)

    def _get_headline(self, story_index: int) -> str:
        return self._state.stream.stories.get_headline(story_index) if self._state.stream else ""

    def _request_figure(self) -> None:
        story_index, corpus = self._state.selection.story_index, self._state.workspace.corpus
        self.headline_label.setText(
            "" if story_index is None else f"For the selected story: {self._get_headline(story_index)[:160]}"
        )
        if story_index is None:
            self._executor.cancel()
            self.plot.show_message("No story is selected", "Select one on the Inspect page.")
            return
        settings = Settings.from_values("kr", get_stream_options(self._state))
        if self._run is None or self._run.corpus.original is not corpus or self._run.settings != settings:
            self._run = Run(settings, corpus)
        run = self._run

        def create_figure(progress: Progress) -> Figure | None:
            precompile_kernels("kr", progress)
            detector = run.detector
            assert isinstance(detector, KernelRegressionDetector)
            detector.vectors.get_rows(story_index + 1, progress)
            return build_kernel_weights_figure(detector, story_index)

        self._executor.submit(create_figure, self._show_figure)

    def _show_figure(self, figure: Figure | None) -> None:
        if figure:
            self.plot.draw_figure(figure)
        else:
            self.plot.show_message("It has no neighbours", "No earlier story shares a term with it. Select another.")


class FindingsView(PlaceholderStack):
    """Lists the paper's findings with their test results, once every setting of `sweep_runner` is evaluated."""

    def __init__(self, jobs: JobManager, sweep_runner: PaperSweepRunner) -> None:
        self._scroll_area = wrap_in_scroll_area(wrap_in_widget(create_column()))
        super().__init__(self._scroll_area)
        self._sweep_runner = sweep_runner
        self._executor = LatestOnlyExecutor(jobs)
        DeferredUpdate(self, self._request_findings, sweep_runner.changed)

    def _request_findings(self) -> None:
        sweep_runner, methods = self._sweep_runner, self._sweep_runner.methods
        rows, evaluator, weighting = sweep_runner.rows, sweep_runner.evaluator, sweep_runner.weighting
        if evaluator is None or len(rows) < len(sweep_runner.settings):
            self._executor.cancel()
            self.show_placeholder("The paper's findings", "They are put to the test when every setting is done.")
            return

        def compute_findings(progress: Progress) -> list[Finding]:
            precompile_kernels("bootstrap", progress)
            return evaluate_findings(methods, rows, evaluator, weighting)

        self._executor.submit(compute_findings, self._show_findings)

    def _show_findings(self, paper_findings: list[Finding]) -> None:
        if not paper_findings:
            self.show_placeholder(
                "The findings cannot be tested",
                "That needs a cost for every setting, over ten or more scored events. See the tables.",
            )
            return
        heading = f"The paper's findings here, {self._sweep_runner.weighting}-weighted"
        layout = create_column(Label(heading, "strong", wrap=True), spacing=10, margin=2)
        for finding in paper_findings:
            claim = Label(finding.claim, wrap=True)
            verdict = Label(finding.verdict, "strong")
            evidence = Label(finding.evidence, "small", wrap=True)
            layout.addLayout(create_column(create_row(claim, verdict, stretch=claim), evidence, spacing=1))
        layout.addWidget(Label("In brackets: the 95% interval of a paired bootstrap.", "small", wrap=True))
        layout.addStretch(1)
        self._scroll_area.setWidget(wrap_in_widget(layout))
        self.show_content()


class PaperPlot(Plot):
    """A plot whose figure `create_figure` builds in a worker. A click on a point opens its run."""

    def __init__(
        self, name: str, jobs: JobManager, sweep_runner: PaperSweepRunner, create_figure: PaperFigureFactory
    ) -> None:
        super().__init__(get_tooltip=partial(format_result_tooltip, sweep_runner))
        self._sweep_runner, self._create_figure, self._executor = sweep_runner, create_figure, LatestOnlyExecutor(jobs)
        self.setAccessibleName(name)
        self.item_selected.connect(sweep_runner.open_result)
        DeferredUpdate(self, self._request_figure, sweep_runner.changed)

    def _request_figure(self) -> None:
        methods, rows, evaluator = self._sweep_runner.methods, self._sweep_runner.rows, self._sweep_runner.evaluator
        if evaluator and rows:
            self._executor.submit(lambda _: self._create_figure(methods, rows, evaluator), self.draw_figure)
        else:
            self._executor.cancel()
            self.show_message("No results yet")


def create_cost_panel(context: FeatureContext, sweep_runner: PaperSweepRunner) -> QWidget:
    """Return the cost plots and findings for `sweep_runner`, computed by the jobs of `context`."""

    def create_plot(table_number: int) -> Plot:
        name = f"Costs of table {table_number}"
        return PaperPlot(
            name,
            context.jobs,
            sweep_runner,
            lambda methods, rows, _: build_table_cost_figure(table_number, methods, rows),
        )

    plots = _create_grid({title: create_plot(table_number) for table_number, title in TABLE_TITLES.items()})
    return create_splitter("paper cost", (plots, 72), (create_card(FindingsView(context.jobs, sweep_runner)), 28))


def create_curve_panel(context: FeatureContext, sweep_runner: PaperSweepRunner) -> QWidget:
    """Return the best DET curves of `sweep_runner`, and the kernel weights of the story selected in `context`."""

    def create_panel(weighting: Weighting) -> tuple[QWidget, int]:
        title = f"Each method at its best, {weighting}-weighted"
        create_figure = partial(build_best_curves_figure, weighting=weighting)
        return _create_titled_card(title, PaperPlot(title, context.jobs, sweep_runner, create_figure)), 36

    return create_splitter("paper curves", *map(create_panel, Weighting), (create_card(KernelWeightsView(context)), 28))


def create_table_panel(_: FeatureContext, sweep_runner: PaperSweepRunner) -> QWidget:
    """Return the paper's four tables, filled with the results of `sweep_runner`."""

    def create_table(number: int) -> QWidget:
        table = SweepResultsTable(
            f"Table {number}",
            sweep_runner,
            lambda: collect_settings([method for method in sweep_runner.methods if method.table == number]),
        )
        table.hideColumn(len(table.columns) - 1)  # The paper reports no run times, and the names need the width.
        return table

    return _create_grid({f"Table {number} · {title}": create_table(number) for number, title in TABLE_TITLES.items()})


def _create_titled_card(title: str, content: QWidget) -> QWidget:
    return create_card(ElidedLabel(title, "strong"), content, spacing=4, stretch=content)


def _create_grid(panels: dict[str, QWidget]) -> QWidget:
    """Return a two-column grid of `panels`, which maps titles to widgets."""
    grid = QGridLayout()
    grid.setContentsMargins(0, 0, 0, 0)
    grid.setSpacing(GAP)
    for index, (title, content) in enumerate(panels.items()):
        row_index, column_index = divmod(index, 2)
        grid.addWidget(_create_titled_card(title, content), row_index, column_index)
        grid.setRowStretch(row_index, 1)
        grid.setColumnStretch(column_index, 1)
    return wrap_in_widget(grid)
