"""A report's plots, rendered as SVG data URLs."""

import base64
from dataclasses import replace

from nedviewer.evaluation.bootstrap import BAND_RATES, BootstrapResult
from nedviewer.export.report.context import ReportContext
from nedviewer.figures.det import build_det_band
from nedviewer.figures.figure import Figure
from nedviewer.figures.histogram import HistogramBuilder
from nedviewer.figures.marks import Mark
from nedviewer.figures.matplotlib_renderer import render_figure
from nedviewer.figures.score_axis import build_score_axis
from nedviewer.figures.timeline import StreamAxis, TimelineBuilder
from nedviewer.figures.tradeoff import CostFigureBuilder, DetFigureBuilder
from nedviewer.support.progress import Progress

HALF_WIDTH_SIZE, _FULL_WIDTH_SIZE = (500, 400), (1020, 300)


def render_images(
    context: ReportContext, bootstrap_result: BootstrapResult | None, progress: Progress
) -> list[tuple[str, str, bool]]:
    """Return each plot of `context` as (title, URL, is full width), reporting to `progress`.

    The DET and cost plots require `bootstrap_result`.
    """
    evaluation, threshold = context.evaluation, context.threshold
    if not len(evaluation.sorted_novelty):
        return []
    plots: list[tuple[Figure, list[Mark], tuple[int, int]]] = []
    if bootstrap_result:
        det, cost = (
            DetFigureBuilder(bootstrap_result.curve),
            CostFigureBuilder(bootstrap_result.curve, build_score_axis(evaluation)),
        )
        band = build_det_band(BAND_RATES, *bootstrap_result.band, colour="muted", name="95% band")
        det_with_band = replace(det.figure, marks=[band, *det.figure.marks])
        plots += [
            (det_with_band, det.build_overlay(threshold), HALF_WIDTH_SIZE),
            (cost.figure, cost.build_overlay(threshold), HALF_WIDTH_SIZE),
        ]
    timeline = TimelineBuilder(evaluation, StreamAxis(evaluation.stream.stories, by_time=True))
    histogram = HistogramBuilder(evaluation)
    plots += [
        (
            timeline.figure,
            [timeline.scatter_builder.build_scatter(threshold, None), *timeline.build_guides(threshold, None)],
            _FULL_WIDTH_SIZE,
        ),
        (histogram.figure, histogram.build_overlay(threshold), (_FULL_WIDTH_SIZE[0], 260)),
    ]
    images: list[tuple[str, str, bool]] = []
    for figure, overlay, size in plots:
        progress.report(len(images) / len(plots))
        url = render_image_url(replace(figure, marks=[*figure.marks, *overlay]), size)
        images.append((figure.title, url, size != HALF_WIDTH_SIZE))
    return images


def render_image_url(figure: Figure, size: tuple[int, int] = _FULL_WIDTH_SIZE) -> str:
    """Return `figure` as the data URL of an SVG image of `size` (width, height) in pixels."""
    return "data:image/svg+xml;base64," + base64.b64encode(render_figure(figure, "svg", size)).decode()
