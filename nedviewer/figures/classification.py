"""Figures of classification experiments. A method's colour and id are its index in the results."""

from collections.abc import Sequence

import numpy as np

from nedviewer.experiments.classification.confusion import ConfusionMatrix
from nedviewer.experiments.classification.experiment import ClassificationResult, F1Curve
from nedviewer.experiments.classification.neighbourhood import NeighbourDistances, Neighbourhood, NeighbourRelation
from nedviewer.figures.figure import Axis, Figure
from nedviewer.figures.marks import Area, Bars, Line, Mark, Points, Shape, Text
from nedviewer.figures.palette import LIGHT

_PERCENT_TICKS = [(value, f"{value}%") for value in range(0, 101, 25)]
_F1_AXIS_MAX = 140  # Leaves space for the value labels to the right of the bars.
_MIN_ROW_COUNT = 5  # Prevents a single bar from filling the panel.
_UNSELECTED_OPACITY = 0.55
_SHADE_COUNT = 8
_MAX_ANNOTATED_CLASS_COUNT = 12
_MAX_NAME_LENGTH = 22
_RELATION_STYLES: dict[NeighbourRelation, tuple[str, str, Shape, float]] = {
    NeighbourRelation.BEYOND_MARGIN: ("Other class", "correct_reject", "square", 6),
    NeighbourRelation.SAME_CLASS: ("Same class", "hit", "circle", 6),
    NeighbourRelation.IMPOSTOR: ("Impostor", "false_alarm", "up", 8),
    NeighbourRelation.TARGET: ("Target neighbour", "hit", "circle", 11),
}


def build_f1_figure(results: Sequence[ClassificationResult], selected: ClassificationResult) -> Figure:
    """Return a bar chart of the micro- and macro-F1 of `results`, highlighting `selected`."""
    marks: list[Mark] = [
        Bars([], [], [], [], colour="muted", name="Micro-F1"),
        Bars([], [], [], [], colour="muted", opacity=0.4, name="Macro-F1"),
    ]
    for index, result in enumerate(results):
        micro, macro = 100 * np.array(result.f1)
        background = "selection" if result is selected else "panel"
        marks += [
            Bars(
                0,
                [_F1_AXIS_MAX],
                index - 0.5,
                index + 0.5,
                np.array([index]),
                colour=background,
                opacity=result is selected,
            ),
            Bars(0, [micro], index - 0.34, index + 0.06, colour=index),
            Bars(0, [macro], index + 0.1, index + 0.34, colour=index, opacity=0.4),
            Text(_F1_AXIS_MAX - 1, index, f"{micro:.1f} · {macro:.1f}", (1, 0.5), colour="text"),
        ]
    y_limits = (-0.5, max(len(results), _MIN_ROW_COUNT) - 0.5)
    names = [result.method.name for result in results]
    x_axis = Axis(limits=(0, _F1_AXIS_MAX), ticks=_PERCENT_TICKS, has_grid=False)
    return Figure(
        "F1 of each method", x_axis, Axis(limits=y_limits, names=names, is_inverted=True, has_grid=False), marks
    )


def build_f1_curve_figure(
    parameter_name: str,
    results: Sequence[ClassificationResult],
    curves: Sequence[F1Curve],
    selected: ClassificationResult,
) -> Figure:
    """Return micro-F1 against `parameter_name`, highlighting `selected`.

    `curves` has one entry per item of `results`. Empty curves are omitted.
    """
    marks: list[Mark] = []
    for index, (result, curve) in enumerate(zip(results, curves, strict=True)):
        if curve:
            x, y = list(curve), [100 * score for score in curve.values()]
            width, opacity = (2.8, 1.0) if result is selected else (1.5, _UNSELECTED_OPACITY)
            is_dashed, ids = index >= len(LIGHT.series), np.full(len(x), index)
            marks += [
                Line(x, y, width, is_dashed, colour=index, opacity=opacity, name=result.method.name),
                Points(x, y, ids, size=2 * width + 1, colour=index, opacity=opacity),
            ]
    round_values = sorted({value for curve in curves for value in curve if not str(value)[1:].strip("0")})
    x_axis = Axis(parameter_name, "log", ticks=[(value, f"{value:,}") for value in round_values] or None)
    return Figure(f"Micro-F1 against {parameter_name.lower()}", x_axis, Axis("Micro-F1, %"), marks)


def build_separation_figure(results: Sequence[ClassificationResult], selected: ClassificationResult) -> Figure:
    """Return intra- against inter-class similarity for `results`, highlighting `selected`.

    Baselines share their vector spaces with kNN, so they are omitted if there is any kNN result.
    """
    marks: list[Mark] = []
    has_only_baselines = not any(result.voters for result in results)
    for index, result in enumerate(results):
        if result.voters or has_only_baselines:
            intra, inter = result.separation
            shape: Shape = "circle" if index < len(LIGHT.series) else "diamond"
            size, name = 14 if result is selected else 9, result.method.name
            marks.append(Points([inter], [intra], np.array([index]), shape=shape, size=size, colour=index, name=name))
    max_inter = max(result.separation.inter for result in results)
    marks.insert(0, Line([0, max_inter], [0, max_inter], 1, True, colour="faint", name="No separation"))
    axes = Axis("Similarity between classes"), Axis("Within a class")
    return Figure("Intra- against inter-category similarity", *axes, marks)


def build_confusion_figure(confusion: ConfusionMatrix) -> Figure:
    """Return a heat map of `confusion`.

    A cell's id is its flat index. Its shade is the square root of its fraction of the row, to show rare errors.
    """
    counts, class_count = confusion.counts, confusion.size
    shades = np.ceil(_SHADE_COUNT * np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)))
    is_diagonal = np.eye(class_count, dtype=bool)
    layers = [(shades == 0, "hover", 1.0)] + [
        (mask & (shades == shade), colour, 0.75 * shade / _SHADE_COUNT)
        for mask, colour in ((is_diagonal, "hit"), (~is_diagonal, "miss"))
        for shade in range(1, _SHADE_COUNT + 1)
    ]
    marks: list[Mark] = []
    for cell_mask, colour, opacity in layers:
        y, x = np.nonzero(cell_mask)
        if len(x):
            marks.append(
                Bars(x - 0.47, x + 0.47, y - 0.47, y + 0.47, y * class_count + x, colour=colour, opacity=opacity)
            )
    if class_count <= _MAX_ANNOTATED_CLASS_COUNT:
        marks += [Text(x, y, f"{counts[y, x]:,}", colour="text") for y, x in np.argwhere(counts).tolist()]
    numbers, limits = [str(index + 1) for index in range(class_count)], (-0.5, class_count - 0.5)
    names = [f"{_elide_middle(name)}  {number}" for name, number in zip(confusion.names, numbers, strict=True)]
    x_axis = Axis("Classed as", limits=limits, names=numbers, has_grid=False)
    return Figure("Confusion matrix", x_axis, Axis(limits=limits, names=names, is_inverted=True, has_grid=False), marks)


def build_cell_outline(confusion: ConfusionMatrix, cell_index: int) -> Line:
    """Return the outline of the cell of `confusion` at the flat `cell_index`."""
    y, x = divmod(cell_index, confusion.size)
    return Line(x + np.array([-1, 1, 1, -1, -1]) / 2, y + np.array([-1, -1, 1, 1, -1]) / 2, 2, colour="text")


def build_neighbourhood_figure(title: str, neighbourhood: Neighbourhood, geometry: NeighbourDistances) -> Figure:
    """Return a radial plot, named `title`, of `neighbourhood` around its query story.

    Radii are the distances in `geometry`. Angles are evenly spaced and have no meaning.
    """
    directions = np.exp(2j * np.pi * np.arange(len(geometry.distances)) / len(geometry.distances))
    positions, circle = geometry.distances * directions, np.exp(1j * np.linspace(0, 2 * np.pi, 97))
    inner, outer = geometry.perimeter * circle, geometry.margin * circle
    marks: list[Mark] = [
        Area(outer.real, outer.imag, colour="false_alarm", opacity=0.08),
        Area(inner.real, inner.imag, colour="panel"),
        Area(inner.real, inner.imag, colour="hit", opacity=0.1),
        Line(outer.real, outer.imag, 1, True, colour="false_alarm", name="Margin"),
        Line(inner.real, inner.imag, 1, colour="hit"),
    ]
    for target in positions[geometry.relations == NeighbourRelation.TARGET]:
        marks.append(Line([0, target.real], [0, target.imag], 1, colour="hit", opacity=0.6))
    for relation, (name, colour, shape, size) in _RELATION_STYLES.items():
        relation_mask = geometry.relations == relation
        x, y, ids = (
            positions[relation_mask].real,
            positions[relation_mask].imag,
            neighbourhood.story_indices[relation_mask],
        )
        is_hollow = relation is NeighbourRelation.SAME_CLASS
        marks.append(Points(x, y, ids, name=name, colour=colour, shape=shape, size=size, is_hollow=is_hollow))
    marks.append(Points([0], [0], shape="diamond", size=11, colour="accent"))
    radius = 1.06 * max(geometry.margin, float(geometry.distances.max()))
    axis = Axis(limits=(-radius, radius), has_grid=False, is_visible=False)
    return Figure(title, axis, axis, marks, has_equal_aspect=True)


def _elide_middle(name: str) -> str:
    """Truncate the middle of `name`, since related class names tend to differ at one end."""
    half = _MAX_NAME_LENGTH // 2
    return name if len(name) <= _MAX_NAME_LENGTH else f"{name[: half - 1]}…{name[-half:]}"
