"""Figures of a sweep: minimum cost against an option. A point's id is its row index."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nedviewer.detectors.options import OptionKind, get_option_specs
from nedviewer.evaluation.trials import Weighting
from nedviewer.experiments.sweeps.grid import (
    find_swept_options,
    format_option_labels,
    format_option_value,
    get_effective_values,
)
from nedviewer.experiments.sweeps.results import SweepRow
from nedviewer.figures.figure import Axis, Figure
from nedviewer.figures.marks import Line, Mark, Points
from nedviewer.runs.settings import Settings

_MAX_NAMED_LINE_COUNT = 8  # The number of series colours. Lines with a higher minimum cost are grey.


class OptionAxis:
    """A categorical axis of the values of `option_name` in `grid`. Numbers ascend, with "all" last."""

    def __init__(self, grid: Sequence[Settings], option_name: str) -> None:
        applicable = [settings for settings in grid if option_name in get_effective_values(settings)]
        option = get_option_specs(type(applicable[0].options))[option_name]
        values = list(dict.fromkeys(settings.values[option_name] for settings in applicable))
        if option.kind in (OptionKind.INTEGER, OptionKind.NUMBER):
            values.sort(key=lambda value: (format_option_value(option, value) == "all", value))
        self.positions = {settings: values.index(settings.values[option_name]) for settings in applicable}
        label = (
            option.label
            if option_name == "gamma" or option_name in option.label.lower()
            else f"{option.label} ({option_name})"
        )
        tick_labels = [format_option_value(option, value) for value in values]
        self.axis = Axis(label, limits=(-0.4, len(values) - 0.6), names=tick_labels, has_grid=False)

    def build_marks(
        self, rows: Sequence[SweepRow], row_indices: Sequence[int], weighting: Weighting, **style: Any
    ) -> list[Mark]:
        """Return a line in `style` through the lowest cost, under `weighting`, at each value.

        Only the `rows` at `row_indices` count. A row to which the option does not apply counts at every value.
        """
        best: dict[int, tuple[float, int]] = {}
        for row_index in row_indices:
            if minimum := rows[row_index].minima.get(weighting):
                position = self.positions.get(rows[row_index].settings)
                for x in range(len(self.axis.names or ())) if position is None else [position]:
                    best[x] = min(best.get(x, (np.inf, 0)), (minimum.cost, row_index))
        xs = sorted(best)
        costs, ids = [best[x][0] for x in xs], np.array([best[x][1] for x in xs], np.int64)
        points = Points(xs, costs, ids, colour=style["colour"], size=7, is_hollow=style.get("is_dashed", False))
        return [Line(xs, costs, **style), points] if xs else []


def build_sweep_figure(
    grid: Sequence[Settings], rows: Sequence[SweepRow], x_option: str, weighting: Weighting
) -> Figure:
    """Return the minimum cost of `rows`, under `weighting`, against `x_option`.

    There is one line per combination of the other options in `grid`, or one point per row if `x_option` is empty.
    """
    cost_axis = Axis(f"Minimum cost, {weighting}-weighted")
    if not x_option:
        ids = np.array([row_index for row_index, row in enumerate(rows) if weighting in row.minima], np.int64)
        xs = [grid.index(rows[row_index].settings) for row_index in ids]
        points = Points(xs, [rows[row_index].minima[weighting].cost for row_index in ids], ids, size=10)
        x_axis = Axis(limits=(-0.5, len(grid) - 0.5), names=[settings.detector for settings in grid], has_grid=False)
        return Figure("Cost of each detector", x_axis, cost_axis, [points])

    option_axis, other_options = (
        OptionAxis(grid, x_option),
        [name for name in find_swept_options(grid) if name != x_option],
    )
    line_names = {
        settings: " · ".join([settings.detector, *format_option_labels(settings, other_options)]) for settings in grid
    }
    lines: dict[str, list[int]] = {name: [] for name in line_names.values()}
    for row_index, row in enumerate(rows):
        lines[line_names[row.settings]].append(row_index)
    costs = [row.minima[weighting].cost if weighting in row.minima else np.inf for row in rows]
    min_costs = {name: min((costs[index] for index in indices), default=np.inf) for name, indices in lines.items()}
    named = set(sorted(lines, key=min_costs.__getitem__)[:_MAX_NAMED_LINE_COUNT])
    marks: list[Mark] = []
    for name in lines.keys() - named:
        marks += option_axis.build_marks(rows, lines[name], weighting, colour="unjudged", width=1, name="Others")
    for colour, name in enumerate(name for name in lines if name in named):
        marks += option_axis.build_marks(rows, lines[name], weighting, colour=colour, name=name)
    return Figure(f"Cost against {x_option}", option_axis.axis, cost_axis, marks)
