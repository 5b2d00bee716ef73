"""The paper's four figures, for any stream."""

from collections.abc import Sequence

import numpy as np

from nedviewer.detectors.explanation import Query
from nedviewer.detectors.kernel_regression import KernelRegressionDetector, compute_kernel_weights
from nedviewer.detectors.vector_detector import get_top_indices
from nedviewer.evaluation.trials import Weighting
from nedviewer.experiments.paper import TABLE_TITLES, PaperMethod
from nedviewer.experiments.sweeps.results import SweepEvaluator, SweepRow, find_min_cost_row
from nedviewer.figures.det import build_det_figure, build_det_line
from nedviewer.figures.figure import Axis, Figure
from nedviewer.figures.marks import Line, Mark, Points
from nedviewer.figures.sweep import OptionAxis

_GAMMAS = (1, 5, 10, 20, 50)


def build_kernel_weights_figure(detector: KernelRegressionDetector, story_index: int) -> Figure | None:
    """Return Figure 1: the weights that `detector` gives the nearest neighbours of `story_index`, for several γ.

    A point's id is its neighbour's story index. Returns None if no earlier story shares a term.
    """
    earlier_indices = np.flatnonzero(np.diff(detector.vectors.get_rows(story_index).offsets))
    cosines = detector.compute_similarities(Query(story_index))[earlier_indices]
    nearest = get_top_indices(cosines)
    if not len(nearest):
        return None
    marks: list[Mark] = []
    xs = np.arange(len(nearest))
    for colour, gamma in enumerate(_GAMMAS):
        weights = 100 * compute_kernel_weights(cosines, gamma)[nearest]
        name = f"γ {gamma}: {weights.sum():.0f}% on these"
        marks += [
            Line(xs, weights, colour=colour, name=name),
            Points(xs, weights, earlier_indices[nearest], colour=colour),
        ]
    names = [f"{cosine:.2f}" for cosine in cosines[nearest]]
    x = Axis(
        f"Similarity of the nearest {len(xs)} of {len(earlier_indices):,} earlier stories", names=names, has_grid=False
    )
    return Figure("Kernel regression's weights", x, Axis("Share of the weight (%)", limits=(-4, 104)), marks)


def build_table_cost_figure(table_number: int, methods: Sequence[PaperMethod], rows: Sequence[SweepRow]) -> Figure:
    """Return the panel of Figure 2 for the `methods` of `table_number`, from the sweep `rows`.

    All four panels share a scale. RBF SVDD shows its best γ at each vlen.
    """
    table_methods = [method for method in methods if method.table == table_number]
    option_axis = OptionAxis(
        [settings for method in table_methods for settings in method.settings], table_methods[0].x_option
    )
    marks: list[Mark] = []
    for method in table_methods:
        for colour, weighting in enumerate(Weighting):
            name = f"{weighting.title()}, paper's score" if method.has_paper_score else f"{weighting.title()}-weighted"
            style = {"colour": colour, "name": name, "is_dashed": method.has_paper_score}
            marks += option_axis.build_marks(rows, method.find_row_indices(rows), weighting, **style)
    min_cost = min((point.cost for row in rows for point in row.minima.values()), default=0.0)
    cost_axis = Axis("Minimum cost", limits=(np.floor(10 * min_cost - 0.2) / 10, 1.03))
    return Figure(TABLE_TITLES[table_number], option_axis.axis, cost_axis, marks)


def build_best_curves_figure(
    methods: Sequence[PaperMethod], rows: Sequence[SweepRow], evaluator: SweepEvaluator, weighting: Weighting
) -> Figure:
    """Return Figure 3 or 4: the DET curve of each of `methods` at its lowest cost under `weighting`.

    `evaluator` computes the curves. The id of the marker at each minimum is its index in `rows`.
    """
    marks: list[Mark] = []
    for method in methods:
        best = find_min_cost_row([rows[index] for index in method.find_row_indices(rows)], weighting)
        if best and (curve := evaluator.compute_curve(best.result, weighting)):
            point, colour = curve.minimum, method.table - 1
            name = f"{method.name} {point.cost:.3f}"
            marks.append(
                build_det_line(curve.p_fa, curve.p_miss, colour=colour, name=name, is_dashed=method.has_paper_score)
            )
            ids = np.array([rows.index(best)])
            marks.append(Points([point.p_fa], [point.p_miss], ids, colour=colour, shape="diamond", size=11))
    return build_det_figure(marks, f"Best {weighting}-weighted DET curves")
