"""The rows of a report's tables."""

import numpy as np

from nedviewer.detectors.options import get_option_specs
from nedviewer.diagnostics.breakdown import ErrorBreakdown
from nedviewer.diagnostics.causes import CauseAnalysis
from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.evaluation.detection_delay import EventTimeline
from nedviewer.evaluation.trials import Weighting
from nedviewer.export.report.context import ReportContext

_MAX_GROUP_COUNT = 12


type BreakdownRow = tuple[str, int, int, int, int]
"""A group's name, and its counts of misses, targets, false alarms and non-targets."""


def evaluate_variants(context: ReportContext) -> list[tuple[str, RunEvaluation]]:
    """Return a titled evaluation of the run of `context` per weighting that has a DET curve.

    If the review has corrections, each weighting appears with both the corrected and the original labels.
    """
    workspace, scores = context.workspace, context.evaluation.scores
    streams = {"": workspace.stream}
    if workspace.review.has_corrections:
        streams = {", corrected labels": workspace.corrected_stream, ", original labels": workspace.stream}
    return [
        (f"{weighting.title()}-weighted{suffix}", evaluation)
        for weighting in Weighting
        for suffix, stream in streams.items()
        if (evaluation := RunEvaluation(stream, scores, workspace.costs, weighting)).curve
        and evaluation.weighting is weighting
    ]


def count_errors_by_cause(causes: CauseAnalysis, threshold: float) -> list[tuple[str, int, int]]:
    """Return (label, miss count, false-alarm count) per cause in `causes` at `threshold`, most frequent first."""
    miss_codes = causes.codes[causes.evaluation.get_error_mask(threshold) & causes.is_target]
    return [
        (cause.label, miss_count := int(np.count_nonzero(miss_codes == cause)), error_count - miss_count)
        for cause, error_count in causes.count_causes(threshold).items()
    ]


def build_breakdown_tables(causes: CauseAnalysis, threshold: float) -> list[tuple[str, list[BreakdownRow], int]]:
    """Return (title, rows, omitted group count) per grouping of the stories of `causes`, at `threshold`.

    Sources and categories are limited to the groups with the most errors.
    """
    evaluation, tables = causes.evaluation, []
    for title, breakdown in (
        ("Story length", ErrorBreakdown.group_by_length(evaluation, causes.lengths)),
        ("Source", ErrorBreakdown.group_by_source(evaluation)),
        ("Category", ErrorBreakdown.group_by_category(evaluation)),
    ):
        errors, group_indices = breakdown.count_errors(threshold), np.arange(len(breakdown.names))
        if title != "Story length":
            group_indices = np.argsort(-errors.miss_counts - errors.false_alarm_counts, kind="stable")[
                :_MAX_GROUP_COUNT
            ]
        columns = errors.miss_counts, errors.target_counts, errors.false_alarm_counts, errors.non_target_counts
        names = [breakdown.names[group_index] for group_index in group_indices]
        rows = list(zip(names, *(column[group_indices].tolist() for column in columns), strict=True))
        if len(rows) > 1:
            tables.append((title, rows, len(breakdown.names) - len(rows)))
    return tables


def count_detections(context: ReportContext) -> dict[str, int]:
    """Return the number of events in `context` per detection status."""
    event_masks = EventTimeline(context.evaluation).classify_detections(context.threshold)
    return {kind.value: int(np.count_nonzero(event_mask)) for kind, event_mask in event_masks.items()}


def build_option_rows(context: ReportContext) -> list[tuple[str, str, str, bool]]:
    """Return (label, flag, formatted value, is non-default) per applicable option of the run of `context`."""
    options = context.run.settings.options
    specs = get_option_specs(type(options))
    return [
        (spec.label, spec.flag, _format_option_value(getattr(options, name)), name in options.get_non_default_values())
        for name, spec in specs.items()
        if options.is_applicable(spec)
    ]


def _format_option_value(value: object) -> str:
    return ("no", "yes")[value] if isinstance(value, bool) else str(value) or "not set"
