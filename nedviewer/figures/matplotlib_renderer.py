"""Renders a figure to PNG, SVG or PDF, without a display."""

import io
import threading
import warnings
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import figure, font_manager, lines, patches
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path as MarkerPath

from nedviewer.figures.figure import Figure, Span, collect_legend_entries
from nedviewer.figures.marks import (
    SHAPE_VERTICES,
    Area,
    Bars,
    Line,
    Mark,
    Marker,
    MarkStyle,
    Points,
    Rule,
    ScatterMark,
    Text,
    resolve_colour,
)
from nedviewer.figures.palette import LIGHT
from nedviewer.figures.ticks import compute_ticks
from nedviewer.support.arrays import Floats
from nedviewer.support.errors import WriteError
from nedviewer.support.files import atomic_output

FORMATS = ("png", "svg", "pdf")
_PIXELS_PER_INCH = 96
_POINTS_PER_PIXEL = 72 / _PIXELS_PER_INCH
_MAX_VECTOR_POINT_COUNT = 5000  # Larger scatters are rasterised, to keep viewers responsive.
_STYLE: Any = {
    "font.size": 9,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "nedviewer",
    "pdf.fonttype": 42,
    "text.color": LIGHT.text,
    "axes.labelcolor": LIGHT.muted,
    "axes.edgecolor": LIGHT.outline,
    "axes.axisbelow": True,
    "grid.color": LIGHT.border,
}
_CJK_FONTS = ("Noto Sans CJK JP", "Hiragino Sans", "Microsoft YaHei", "Arial Unicode MS")
_STYLE_LOCK = threading.Lock()  # matplotlib's style is global.


def save_figure(source_figure: Figure, path: Path, size: tuple[int, int] = (720, 480)) -> None:
    """Write `source_figure` to `path`, in the format of its suffix. `size` is (width, height) in screen pixels."""
    file_format = path.suffix.lower().lstrip(".")
    if file_format not in FORMATS:
        raise WriteError(f"{path}: the image file name must end in .png, .svg or .pdf, not {path.suffix!r}")
    content = render_figure(source_figure, file_format, size)
    with atomic_output(path) as temporary_path:
        temporary_path.write_bytes(content)


def render_figure(source_figure: Figure, file_format: str, size: tuple[int, int]) -> bytes:
    """Return `source_figure` encoded as `file_format`, in the light theme. `size` is in screen pixels."""
    installed = set(font_manager.get_font_names())
    fonts = ["DejaVu Sans", *(name for name in _CJK_FONTS if name in installed), "sans-serif"]
    with _STYLE_LOCK, matplotlib.rc_context({**_STYLE, "font.family": fonts}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = figure.Figure((size[0] / _PIXELS_PER_INCH, size[1] / _PIXELS_PER_INCH), layout="constrained")
        axes = canvas.add_subplot()
        spans = _configure_axes(axes, source_figure, size)
        for order, mark in enumerate(source_figure.marks):
            for artist in _draw_mark(axes, mark, source_figure, spans, size):
                artist.set_zorder(2 + order)
        if entries := collect_legend_entries(source_figure.marks):
            widths = [40 + 6.5 * len(entry.name) for entry in entries]
            canvas.legend(
                [_create_legend_handle(entry) for entry in entries],
                [entry.name for entry in entries],
                loc="outside lower center",
                ncols=len(widths) if sum(widths) < size[0] else max(1, int(size[0] / max(widths))),
                frameon=False,
                handlelength=1.5,
                columnspacing=1.2,
            )
        output = io.BytesIO()
        canvas.savefig(
            output,
            format=file_format,
            # In a vector file it applies only to dense scatters, which compress poorly.
            dpi=(2.5 if file_format == "png" else 1.5) * _PIXELS_PER_INCH,
            metadata={"Date": None} if file_format == "svg" else None,
        )
    return output.getvalue()


def _configure_axes(axes: Axes, source_figure: Figure, size: tuple[int, int]) -> tuple[Span, Span]:
    x, y = source_figure.compute_span("x"), source_figure.compute_span("y")
    x_ticks = compute_ticks(source_figure.x, x, 0.85 * size[0], lambda text: 7.5 * len(text) + 6)
    y_ticks = compute_ticks(source_figure.y, y, size[1] - 110, lambda text: 15)
    for mpl_axis, axis, axis_ticks in ((axes.xaxis, source_figure.x, x_ticks), (axes.yaxis, source_figure.y, y_ticks)):
        mpl_axis.set_ticks([position for position, _ in axis_ticks], [text for _, text in axis_ticks])
        mpl_axis.set_label_text(axis.label)
        mpl_axis.grid(axis.has_grid)
        mpl_axis.set_visible(axis.is_visible)
    axes.set_xlim(x[::-1] if source_figure.x.is_inverted else x)
    axes.set_ylim(y[::-1] if source_figure.y.is_inverted else y)
    axes.set_aspect("equal" if source_figure.has_equal_aspect else "auto")
    axes.set_title(source_figure.title, loc="left", fontweight="bold", fontsize=10)
    axes.tick_params(length=0, labelcolor=LIGHT.muted)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_visible(source_figure.x.is_visible)
    return x, y


def _draw_mark(
    axes: Axes, mark: Mark, source_figure: Figure, spans: tuple[Span, Span], size: tuple[int, int]
) -> list[Any]:
    to_x, to_y = source_figure.x.to_position, source_figure.y.to_position
    match mark:
        case Line():
            x, y = to_x(mark.x), to_y(mark.y)
            is_finite = np.isfinite(x + y)
            return axes.plot(x[is_finite], y[is_finite], **_to_line_kwargs(mark))
        case Area():
            return axes.fill(to_x(mark.x), to_y(mark.y), linewidth=0, **_to_colour_kwargs(mark))
        case Bars():
            sides = to_x(mark.left), to_y(mark.bottom), to_x(mark.right), to_y(mark.top)
            vertices = np.column_stack(np.broadcast_arrays(*sides))[:, [0, 1, 2, 1, 2, 3, 0, 3]]
            return [
                axes.add_collection(
                    PolyCollection(list(vertices.reshape(-1, 4, 2)), linewidth=0, **_to_colour_kwargs(mark))
                )
            ]
        case Points():
            return axes.plot(to_x(mark.x), to_y(mark.y), **_to_marker_kwargs(mark))
        case ScatterMark():
            return _draw_scatter(axes, mark, to_x(mark.x), to_y(mark.y), spans, 0.65 * size[0] * size[1])
        case Rule():
            return _draw_rule(axes, mark, source_figure, spans)
        case Text():
            horizontal_alignment = ("left", "center", "right")[round(2 * mark.anchor[0])]
            vertical_alignment = ("top", "center", "bottom")[round(2 * mark.anchor[1])]
            point = float(to_x(mark.x)), float(to_y(mark.y))
            return [
                axes.text(
                    *point,
                    mark.text,
                    ha=horizontal_alignment,
                    va=vertical_alignment,
                    clip_on=True,
                    **_to_colour_kwargs(mark),
                )
            ]


def _draw_scatter(
    axes: Axes, scatter: ScatterMark, x: Floats, y: Floats, spans: tuple[Span, Span], area: float
) -> list[Any]:
    (left, right), (bottom, top) = spans
    is_inside = (left <= x) & (x <= right) & (bottom <= y) & (y <= top)
    point_count = int(np.count_nonzero(is_inside))
    artists = []
    masks = [is_inside & (scatter.marker_indices == marker_index) for marker_index in range(len(scatter.markers))]
    markers = scatter.fit_markers([int(np.count_nonzero(mask)) for mask in masks], area)
    for marker, marker_mask in zip(markers, masks, strict=True):
        marker_kwargs = _to_marker_kwargs(marker)
        artists += axes.plot(
            x[marker_mask], y[marker_mask], rasterized=point_count > _MAX_VECTOR_POINT_COUNT, **marker_kwargs
        )
    return artists


def _draw_rule(axes: Axes, rule: Rule, source_figure: Figure, spans: tuple[Span, Span]) -> list[Artist]:
    x, y = source_figure.x, source_figure.y
    position = float((x if rule.axis == "x" else y).to_position(rule.value))
    placement: dict[str, Any]
    if rule.axis == "x":
        line = axes.axvline(position, **_to_line_kwargs(rule))
        placement = {"xy": (position, spans[1][not y.is_inverted]), "xytext": (0, -3), "ha": "center", "va": "top"}
    else:
        line = axes.axhline(position, **_to_line_kwargs(rule))
        placement = {"xy": (spans[0][x.is_inverted], position), "xytext": (3, 0), "ha": "left", "va": "center"}
    box = {"boxstyle": "round,pad=0.3", "linewidth": 0, "facecolor": resolve_colour(rule.colour, LIGHT)}
    return [
        line,
        axes.annotate(rule.label, color=LIGHT.panel, bbox=box, fontsize=8, textcoords="offset points", **placement),
    ]


def _create_legend_handle(style: MarkStyle) -> Artist:
    if isinstance(style, Line | Rule):
        return lines.Line2D([], [], **_to_line_kwargs(style))
    if isinstance(style, Marker):
        return lines.Line2D([], [], **_to_marker_kwargs(style, min(1, 9 / style.size)))
    return patches.Patch(linewidth=0, **_to_colour_kwargs(style))


def _to_colour_kwargs(style: MarkStyle) -> dict[str, Any]:
    return {"color": resolve_colour(style.colour, LIGHT), "alpha": style.opacity}


def _to_line_kwargs(line: Line | Rule) -> dict[str, Any]:
    return {
        **_to_colour_kwargs(line),
        "linewidth": line.width * _POINTS_PER_PIXEL,
        "linestyle": (0, (4, 3)) if line.is_dashed else "-",
    }


def _to_marker_kwargs(marker: Marker, scale: float = 1.0) -> dict[str, Any]:
    vertices = SHAPE_VERTICES.get(marker.shape)
    # matplotlib normalises a custom path to the marker size.
    extent = np.abs(vertices).max() if vertices else 1
    return {
        **_to_colour_kwargs(marker),
        "linestyle": "",
        "marker": MarkerStyle(MarkerPath([*vertices, vertices[0]], closed=True) if vertices else "o"),
        "markersize": marker.size * scale * extent * _POINTS_PER_PIXEL,
        "markeredgewidth": min(1.2, marker.size * scale / 5) if marker.is_hollow else 0,
        **({"markerfacecolor": "none"} if marker.is_hollow else {}),
    }
