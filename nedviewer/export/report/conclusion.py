"""The sentences that open a report."""

from collections.abc import Sequence

from nedviewer.evaluation.bootstrap import MIN_EVENT_COUNT, BootstrapResult
from nedviewer.evaluation.sample_estimate import estimate_from_sample
from nedviewer.export.report.context import ReportContext
from nedviewer.figures.threshold_labels import build_alarm_cell, format_threshold
from nedviewer.support.formatting import format_cost, format_false_alarm_rate, format_miss_rate, pluralize
from nedviewer.workspace.remedy_log import KEPT, REMEDY_LOG, RemedyRecord

_MAX_CAUSE_COUNT, _MAX_REMEDY_COUNT = 3, 3


def build_conclusion(
    context: ReportContext, bootstrap: BootstrapResult | None, cause_rows: Sequence[tuple[str, int, int]]
) -> dict[str, str]:
    """Return the conclusion about `context`, by heading. It is empty if there is no `bootstrap`.

    `cause_rows` is the result of `count_errors_by_cause`.
    """
    if bootstrap is None:
        return {}
    return {
        "Quality": _describe_quality(context, bootstrap),
        "Threshold": _describe_threshold(context),
        "Main causes": _describe_causes(cause_rows, context.threshold_text),
        "Tried": _describe_remedies(context.workspace.get_part(REMEDY_LOG)),
    }


def _describe_quality(context: ReportContext, bootstrap: BootstrapResult) -> str:
    estimate = estimate_from_sample(context.evaluation)
    cost = estimate.min_cost if estimate else bootstrap.min_cost
    text = f"The minimum cost of {context.run.name} is {format_cost(cost.value)}"
    scale = "0 is perfect, and 1 is no better than a blind guess."
    if not estimate and bootstrap.event_count < MIN_EVENT_COUNT:
        return f"{text}, on {pluralize(bootstrap.event_count, 'event')}: too few for an interval. {scale}"
    text += f" (95% interval {format_cost(cost.low)} to {format_cost(cost.high)})"
    if estimate:
        return f"{text}, estimated from {pluralize(estimate.label_count, 'sampled label')}. {scale} {estimate.advice}."
    return f"{text}, {context.evaluation.weighting}-weighted over {pluralize(bootstrap.event_count, 'event')}. {scale}"


def _describe_threshold(context: ReportContext) -> str:
    evaluation = context.evaluation
    assert evaluation.curve is not None
    minimum, current = evaluation.curve.minimum, evaluation.curve.find_point(context.threshold)
    if not evaluation.has_reliable_minimum:
        return (
            f"There are too few labels to choose one. This page uses {context.threshold_text}, "
            f"which gives {_format_alarms(context, context.threshold)}."
        )
    if minimum.p_miss == 1:
        return f"None costs less than raising no alarm. This page uses {context.threshold_text}."
    is_current = (
        evaluation.compute_metrics(minimum.threshold).counts == evaluation.compute_metrics(current.threshold).counts
    )
    threshold_text = (
        context.threshold_text if is_current else format_threshold(minimum.threshold, evaluation.sorted_novelty)
    )
    text = (
        f"Use {threshold_text}. It gives {_format_alarms(context, minimum.threshold)}, with "
        f"{format_miss_rate(minimum.p_miss)} of first stories missed and false alarms on "
        f"{format_false_alarm_rate(minimum.p_fa)} of later ones."
    )
    if not is_current:
        text += (
            f" The rest of this page uses {context.threshold_text}, which gives "
            f"{_format_alarms(context, context.threshold)} at a cost of {format_cost(current.cost)}."
        )
    return text


def _format_alarms(context: ReportContext, threshold: float) -> str:
    cell = build_alarm_cell(context.evaluation, threshold)
    return "1 alarm" if cell.value == "1" else f"{cell.value} {cell.caption.lower()}"


def _describe_causes(cause_rows: Sequence[tuple[str, int, int]], threshold_text: str) -> str:
    counts = {label: miss_count + false_alarm_count for label, miss_count, false_alarm_count in cause_rows}
    if not counts:
        return f"There are no errors at {threshold_text}."
    causes = ", ".join(f"{label} ({count:,})" for label, count in list(counts.items())[:_MAX_CAUSE_COUNT])
    return f"Of {pluralize(sum(counts.values()), 'error')} at {threshold_text}: {causes}."


def _describe_remedies(records: Sequence[RemedyRecord]) -> str:
    """Describe the kept `records` first, and otherwise the newest."""
    newest_first = records[::-1]
    selected = sorted(newest_first, key=lambda record: record.status != KEPT)[:_MAX_REMEDY_COUNT]
    lines = [
        f"{record.description}, on {record.baseline_name} ({record.status}). {record.summary}" for record in selected
    ]
    if omitted_count := len(records) - len(selected):
        lines.append(f"And {pluralize(omitted_count, 'other remedy', 'other remedies')}.")
    return "\n".join(lines) or "No remedy has been tried."
