"""The control that selects topic or story weighting, on any page."""

from nedviewer.evaluation.trials import Weighting
from nedviewer.gui.model.state import AppState
from nedviewer.gui.widgets.buttons import SegmentedControl
from nedviewer.gui.widgets.refresh import DeferredUpdate


class WeightingSwitch(SegmentedControl):
    """Displays and sets the weighting of `state`."""

    def __init__(self, state: AppState) -> None:
        super().__init__("Weighting")
        self.add_segment(Weighting.TOPIC, "By event", "Every event counts equally (topic-weighted).")
        self.add_segment(Weighting.STORY, "By story", "Every story counts equally (story-weighted).")
        self.value_selected.connect(lambda: state.set_costs(state.costs, self.value))
        DeferredUpdate(self, lambda: self.set_value(state.weighting), state.costs_changed)
