"""The row that shows the estimate from the Sample queue's labels, and whether they suffice."""

from PySide6.QtWidgets import QWidget

from nedviewer.evaluation.sample_estimate import SampleEstimate, estimate_from_sample
from nedviewer.evaluation.sampling import COST_TOLERANCE, REQUIRED_CONFIDENCE
from nedviewer.figures.threshold_labels import format_threshold
from nedviewer.gui.model.jobs import LatestOnlyExecutor
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.buttons import create_button
from nedviewer.gui.widgets.labels import ElidedLabel, Label, set_accessible_name
from nedviewer.gui.widgets.layout import create_row, make_opaque
from nedviewer.support.formatting import pluralize
from nedviewer.support.progress import Progress

_TOOLTIP = (
    "The minimum cost with its 95% interval, from labels weighted by the stories that each represents. "
    f"Enough is labelled when its threshold is within {COST_TOLERANCE:.0%} of the minimum cost "
    f"in {REQUIRED_CONFIDENCE:.0%} of resamples."
)


class SampleStatus(QWidget):
    """Hidden unless the labels are a weighted sample with both a first and a later story."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__()
        self._state = context.state
        self._executor = LatestOnlyExecutor(context.jobs, preempt=False)
        self._threshold = 0.0
        self.advice_label = Label(role="strong", tooltip=_TOOLTIP)
        self.estimate_label = ElidedLabel(role="muted")
        set_accessible_name(self.estimate_label, "Estimate from the sample", _TOOLTIP)
        self.threshold_button = create_button(
            "", lambda: self._state.set_threshold(self._threshold), "link", "The minimum cost on the weighted labels."
        )
        self.setLayout(
            create_row(self.advice_label, self.estimate_label, self.threshold_button, stretch=self.estimate_label)
        )
        make_opaque(self, on_card=False)
        self.hide()
        self._state.run_changed.connect(self._executor.cancel)
        self._state.evaluation_changed.connect(self._request_estimate)

    def _request_estimate(self) -> None:
        evaluation = self._state.evaluation
        if not (evaluation and evaluation.is_sampled and evaluation.curve):
            self._executor.cancel()
            self.hide()
            return

        def compute_estimate(_: Progress) -> tuple[SampleEstimate, str]:
            estimate = estimate_from_sample(evaluation)
            assert estimate is not None
            return estimate, format_threshold(estimate.threshold, evaluation.sorted_novelty)

        self._executor.submit(compute_estimate, lambda result: self._show_estimate(*result))

    def _show_estimate(self, estimate: SampleEstimate, threshold_text: str) -> None:
        self._threshold = estimate.threshold
        self.advice_label.setText(estimate.advice)
        self.estimate_label.setText(f"Minimum cost {estimate.min_cost} from {pluralize(estimate.label_count, 'label')}")
        self.threshold_button.setText(f"Use threshold {threshold_text}")
        self.show()
