"""Plots that compare the classification methods. A click on a mark selects its method."""

from collections.abc import Callable, Sequence

from nedviewer.experiments.classification.experiment import ClassificationResult, F1Curve
from nedviewer.figures.classification import build_f1_curve_figure, build_f1_figure
from nedviewer.figures.figure import Figure
from nedviewer.gui.classification.experiment_model import ClassificationModel
from nedviewer.gui.model.jobs import LatestOnlyExecutor
from nedviewer.gui.plotting.plot import Plot
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.theme import get_theme

_ROW_HEIGHT = 19


class MethodPlot(Plot):
    """Plots the results of `model` with `create_figure`, which takes all results and the selected one."""

    def __init__(
        self,
        model: ClassificationModel,
        create_figure: Callable[[Sequence[ClassificationResult], ClassificationResult], Figure],
    ) -> None:
        super().__init__(get_tooltip=self._format_tooltip)
        self._model, self._create_figure = model, create_figure
        self.item_selected.connect(model.select_result)
        self._deferred_update = DeferredUpdate(self, self._update_figure, model.changed)

    def _update_figure(self) -> None:
        if self._model.selected_result:
            self.draw_figure(self._create_figure(self._model.results, self._model.selected_result))

    def _format_tooltip(self, result_index: int) -> str:
        result = self._model.results[result_index]
        (micro, macro), (intra, inter) = result.f1, result.separation
        return (
            f"{result.method.name}\nMicro-F1 {micro:.1%}, macro-F1 {macro:.1%}\n"
            f"Similarity {intra:.3f} within a class, {inter:.3f} between classes"
        )


class F1Plot(MethodPlot):
    """F1 scores by method. The minimum height grows with the method count, for use in a scroll area."""

    def __init__(self, model: ClassificationModel) -> None:
        super().__init__(model, build_f1_figure)

    def _update_figure(self) -> None:
        self.setMinimumHeight(get_theme().scale_px(_ROW_HEIGHT) * (len(self._model.results) + 2))
        super()._update_figure()


class NeighboursPlot(MethodPlot):
    """Micro-F1 against the neighbour count k, for the kNN methods."""

    def __init__(self, model: ClassificationModel) -> None:
        super().__init__(model, self._create_curve_figure)

    def _create_curve_figure(self, results: Sequence[ClassificationResult], selected: ClassificationResult) -> Figure:
        return build_f1_curve_figure("Neighbours k", results, [result.f1_by_k for result in results], selected)

    def _update_figure(self) -> None:
        if any(result.f1_by_k for result in self._model.results):
            super()._update_figure()
        else:
            self.show_message("Only kNN has a k", "Tick a term weighting or a metric to see this curve.")


class FeaturesPlot(MethodPlot):
    """Micro-F1 against the feature count.

    Each point needs a refit, so the curves are computed one at a time, and only while the plot is visible.
    """

    def __init__(self, model: ClassificationModel) -> None:
        super().__init__(model, self._create_curve_figure)
        self._curves: dict[ClassificationResult, F1Curve] = {}
        self._pending_result: ClassificationResult | None = None
        self._executor = LatestOnlyExecutor(model.jobs, "Trying fewer features")
        model.changed.connect(self._drop_stale_curves)

    def _create_curve_figure(self, results: Sequence[ClassificationResult], selected: ClassificationResult) -> Figure:
        return build_f1_curve_figure(
            "Features", results, [self._curves.get(result, {}) for result in results], selected
        )

    def _update_figure(self) -> None:
        experiment = self._model.experiment
        pending_results = [result for result in self._model.results if result not in self._curves]
        if experiment and pending_results and not (self._pending_result and self._executor.is_busy):
            result = self._pending_result = pending_results[0]
            self._executor.submit(
                lambda progress: experiment.compute_f1_by_feature_count(result, progress), self._on_curve_computed
            )
        if self._curves:
            super()._update_figure()
        else:
            self.show_message("No curve yet", "While this tab is open, each method is fitted on fewer and fewer terms.")

    def _on_curve_computed(self, curve: F1Curve) -> None:
        assert self._pending_result
        self._curves[self._pending_result], self._pending_result = curve, None
        self._deferred_update.schedule_update()

    def _drop_stale_curves(self) -> None:
        results = self._model.results
        self._curves = {result: curve for result, curve in self._curves.items() if result in results}
        if self._pending_result not in results:
            self._pending_result = None
            self._executor.cancel()
