"""Display text for a threshold and its metrics."""

from dataclasses import dataclass

import numpy as np

from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.evaluation.trials import Weighting
from nedviewer.support.arrays import Floats
from nedviewer.support.formatting import format_cost, format_false_alarm_rate, format_miss_rate, pluralize

_COST_TOOLTIP = (
    "NIST's normalised detection cost: {:.3g} × the miss rate + {:.3g} × the false-alarm rate. "
    "0 is perfect, and 1 is no better than a blind guess."
)
_TOPIC_TOOLTIP = (
    " It is topic-weighted: the mean over the {} with both a first and a later story. "
    "The counts beside it are of those events' stories."
)
_SAMPLE_TOOLTIP = (
    " It is estimated from a sample: each label is weighted by the stories that it represents. "
    "The counts beside it are of the sampled stories."
)


def format_threshold(threshold: float, sorted_novelty: Floats) -> str:
    """Return `threshold` with the fewest decimals, at least four, that give the same alarms in `sorted_novelty`.

    >>> format_threshold(0.123456, np.array([0.1, 0.123456]))
    '0.1234'
    """
    below_count = np.searchsorted(sorted_novelty, threshold)
    for decimals in range(4, 16):
        for offset in (0, -1, 1):
            text = f"{threshold + offset * 10.0**-decimals:.{decimals}f}"
            if np.searchsorted(sorted_novelty, float(text)) == below_count:
                return text
    return repr(float(threshold))


@dataclass(frozen=True)
class MetricCell:
    """One formatted metric, for the window and the report."""

    caption: str
    value: str
    detail: str
    tooltip: str
    colour: str = "text"


def build_metric_cells(evaluation: RunEvaluation, threshold: float) -> list[MetricCell]:
    """Return the metrics of `evaluation` at `threshold`. Without labels, only the alarm count is included."""
    metrics, metric_cells = evaluation.compute_metrics(threshold), []
    if point := metrics.point:
        is_topic_weighted = evaluation.weighting is Weighting.TOPIC
        event_text = pluralize(evaluation.complete_event_count, "event")
        weighting_note = (
            _TOPIC_TOOLTIP.format(event_text)
            if is_topic_weighted
            else " It is story-weighted: each judged story counts once."
        )
        caption_suffix = ", by event" if is_topic_weighted else ""
        if evaluation.is_sampled:
            caption_suffix, weighting_note = ", estimated", _SAMPLE_TOOLTIP
        miss_detail, false_alarm_detail = (
            f"{error_count:,} of {total:,}" for error_count, total in evaluation.count_weighted_errors(threshold)
        )
        metric_cells = [
            MetricCell(
                "Cost",
                format_cost(point.cost),
                event_text if is_topic_weighted else "by story",
                _COST_TOOLTIP.format(*evaluation.costs.factors) + weighting_note,
            ),
            MetricCell(
                "Missed" + caption_suffix,
                format_miss_rate(point.p_miss),
                miss_detail,
                "P(miss): the share of first stories with no alarm." + weighting_note,
                "miss",
            ),
            MetricCell(
                "False alarms" + caption_suffix,
                format_false_alarm_rate(point.p_fa),
                false_alarm_detail,
                "P(FA): the share of later stories with an alarm." + weighting_note,
                "false_alarm",
            ),
            MetricCell(
                "Alarms right",
                "–" if metrics.precision is None else f"{metrics.precision:.0%}",
                "",
                "Precision: the share of judged alarms that are first stories.",
            ),
        ]
    return [*metric_cells, build_alarm_cell(evaluation, threshold)]


def build_alarm_cell(evaluation: RunEvaluation, threshold: float) -> MetricCell:
    """Return the alarms a day of `evaluation` at `threshold`, or the alarm count if the stream has no times."""
    metrics = evaluation.compute_metrics(threshold)
    tooltip = f"Stories whose novelty is at or above the threshold, among the {len(evaluation):,} scored."
    if (daily_rate := metrics.alarms_per_day) is not None:
        rate = f"{daily_rate:,.{(daily_rate < 100) + (daily_rate < 1)}f}"
        return MetricCell("Alarms a day", rate, f"{metrics.alarm_count:,} in all", tooltip)
    return MetricCell("Alarms", f"{metrics.alarm_count:,}", f"{metrics.alarm_count / len(evaluation):.1%}", tooltip)
