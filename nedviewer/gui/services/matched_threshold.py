"""The notice for a story that was opened from a comparison of two runs."""

from nedviewer.gui.services.context import FeatureContext
from nedviewer.runs.run import Run


def offer_matched_threshold(
    context: FeatureContext, run: Run, story_index: int, own_threshold: float, matched_threshold: float
) -> None:
    """Offer `matched_threshold` in `context`, if the `own_threshold` of `run` decides `story_index` the other way."""

    def use_matched_threshold() -> None:
        if run is context.state.run:
            context.state.set_threshold(matched_threshold)

    novelty = run.scores.novelty[story_index]
    if (novelty >= matched_threshold) != (novelty >= own_threshold):
        context.show_notification(
            f"{run.name} has a threshold of its own, which decides this story the other way.",
            ("Use the matched threshold", use_matched_threshold),
        ).schedule_dismissal()
