"""Renders the report template. All values are escaped, and the page can neither run scripts nor fetch resources."""

from collections.abc import Sequence

import numpy as np

from nedviewer.diagnostics.causes import CauseAnalysis
from nedviewer.evaluation.bootstrap import compute_bootstrap
from nedviewer.export.report import tables
from nedviewer.export.report.briefing import build_briefing
from nedviewer.export.report.cases import build_cases, format_report_time
from nedviewer.export.report.comparison import render_baseline_report
from nedviewer.export.report.conclusion import build_conclusion
from nedviewer.export.report.context import (
    DEFAULT_ERROR_COUNT,
    ReportContext,
    validate_error_count,
)
from nedviewer.export.report.images import render_image_url, render_images
from nedviewer.export.report.templates import load_template
from nedviewer.figures.threshold_labels import build_metric_cells
from nedviewer.stream.filters import ColumnFilter
from nedviewer.support.errors import OptionError, OptionRef
from nedviewer.support.progress import Progress, SubProgress


def render_report(
    context: ReportContext,
    error_count: int = DEFAULT_ERROR_COUNT,
    progress: Progress | None = None,
    briefing_filters: Sequence[ColumnFilter] | None = None,
    baseline: str | None = None,
) -> bytes:
    """Return the UTF-8 HTML report of `context`, reporting to `progress`.

    It explains up to `error_count` misses and as many false alarms. With `briefing_filters`, or with no labels, it is
    a briefing on the stories that match those filters, and the detector's results are a collapsed appendix. With
    `baseline`, it is the result of `render_baseline_report`.
    """
    validate_error_count(error_count)
    progress, evaluation, threshold = progress or Progress(), context.evaluation, context.threshold
    if baseline is not None:
        if briefing_filters is not None or context.history.story_count:
            raise OptionError(
                t"{OptionRef('baseline')} compares whole streams, and takes neither {OptionRef('since')} nor history"
            )
        return render_baseline_report(context, baseline, error_count, progress)
    has_labels = bool(evaluation.roles.any())
    briefing = None
    if briefing_filters is not None or not has_labels:
        briefing = build_briefing(context, briefing_filters or (), SubProgress(progress, 0, 0, "Finding events"))
    causes = (
        CauseAnalysis(context.run, evaluation, SubProgress(progress, 0, 0.2, "Finding causes")) if has_labels else None
    )
    cases = build_cases(context, causes, error_count, SubProgress(progress, 0.2, 0.6, "Explaining errors"))
    bootstrap_result = compute_bootstrap(evaluation.novelty, evaluation.trials, evaluation.weighting, evaluation.costs)
    case_indices = {report_case.story_index for outcome_cases in cases.values() for report_case in outcome_cases}
    cause_rows = tables.count_errors_by_cause(causes, threshold) if causes else []
    review = context.workspace.review
    page = load_template("page.html").render(
        conclusion=build_conclusion(context, bootstrap_result, cause_rows),
        context=context,
        briefing=briefing,
        briefing_image_url=render_image_url(briefing.figure) if briefing and briefing.figure else "",
        run=context.run,
        stream=evaluation.stream,
        evaluation=evaluation,
        threshold=threshold,
        metrics=evaluation.compute_metrics(threshold),
        metric_cells=build_metric_cells(evaluation, threshold),
        period=_format_period(context),
        event_count=len(
            set(evaluation.stream.events.take_stories(np.flatnonzero(context.reported_mask)).codes.tolist())
        ),
        images=render_images(context, bootstrap_result, SubProgress(progress, 0.6, 1, "Drawing")),
        variants=tables.evaluate_variants(context),
        detection_counts=tables.count_detections(context),
        cause_rows=cause_rows,
        breakdowns=tables.build_breakdown_tables(causes, threshold) if causes else [],
        cases=cases,
        review=review,
        other_review_indices=[
            story_index
            for story_index in sorted(review.story_reviews)
            if story_index not in case_indices and (review[story_index].note or review[story_index].verdict)
        ],
        option_rows=tables.build_option_rows(context),
    )
    return page.encode(errors="replace")  # A file name can contain surrogate escapes.


def _format_period(context: ReportContext) -> str:
    times = context.evaluation.stream.stories.inlier_times[context.reported_mask]
    times = times[~np.isnat(times)].astype("datetime64[D]")
    return " to ".join(dict.fromkeys(map(format_report_time, (times.min(), times.max())))) if len(times) else ""
