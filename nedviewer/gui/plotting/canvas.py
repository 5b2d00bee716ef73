"""The widget that paints a figure and its overlay."""

from collections.abc import Sequence
from dataclasses import replace

import pyqtgraph as pg
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPixmap

from nedviewer.figures.figure import Axis, Figure, Span
from nedviewer.figures.marks import Mark, Rule, ScatterMark
from nedviewer.gui.plotting.axes import compute_plot_area, paint_axes, paint_rule_label
from nedviewer.gui.plotting.painting import paint_mark
from nedviewer.gui.plotting.point_cloud import ScatterImage
from nedviewer.gui.plotting.projection import AxisTransform, Projection
from nedviewer.gui.widgets.theme import get_theme

_MIN_SPAN_FRACTION = 1e-6


class Canvas(pg.GraphicsView):
    """Paints `figure` once into a cached pixmap, and `overlay` on every frame."""

    def __init__(self) -> None:
        super().__init__()
        self.figure = Figure("", Axis(), Axis())
        self.overlay: Sequence[Mark] = ()
        self.view_box = pg.ViewBox(enableMenu=False, enableMouse=False, defaultPadding=0)
        self.view_box.disableAutoRange()
        self._full_spans: list[Span] = [(0, 1), (0, 1)]
        self._min_left = 0.0
        self._axes_pixmap: QPixmap | None = None
        self._base_pixmap: QPixmap | None = None  # the axes with the figure's marks
        self._label_boxes: list[QRectF] = []
        self._scatter_images: list[ScatterImage] = []
        self.addItem(self.view_box)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.view_box.sigRangeChanged.connect(self._update_layout)
        self.sigDeviceRangeChanged.connect(self._update_layout)
        get_theme().changed.connect(self._reset_layout)

    @property
    def projection(self) -> Projection:
        frame, (x_span, y_span), figure = self.view_box.geometry(), self.spans, self.figure
        x_pixels, y_pixels = (frame.left(), frame.right()), (frame.bottom(), frame.top())
        return Projection(
            frame,
            AxisTransform(figure.x, x_span, x_pixels[::-1] if figure.x.is_inverted else x_pixels),
            AxisTransform(figure.y, y_span, y_pixels[::-1] if figure.y.is_inverted else y_pixels),
        )

    @property
    def marks(self) -> list[Mark]:
        """The figure's marks, followed by the overlay's."""
        return [*self.figure.marks, *self.overlay]

    @property
    def spans(self) -> list[Span]:
        """The visible ranges of x and y, in axis positions."""
        return [(low, high) for low, high in self.view_box.viewRange()]

    @property
    def zoomed_axes(self) -> list[bool]:
        """For x and y, whether the visible range is smaller than the figure's."""
        span_pairs = zip(self.view_box.targetRange(), self._full_spans, strict=True)
        return [visible[1] - visible[0] < 0.999 * (full[1] - full[0]) for visible, full in span_pairs]

    def set_figure(self, figure: Figure) -> None:
        """Display `figure`. An axis whose label and scale are unchanged retains its zoom."""
        previous, self.figure = self.figure, figure
        full_spans = [figure.compute_span("x"), figure.compute_span("y")]
        if (figure.x, figure.y, figure.has_equal_aspect, full_spans) == (
            previous.x,
            previous.y,
            previous.has_equal_aspect,
            self._full_spans,
        ):
            self._base_pixmap = None
            self.viewport().update()
            return
        is_same_axis = [
            (old.label, old.scale) == (new.label, new.scale)
            for old, new in ((previous.x, figure.x), (previous.y, figure.y))
        ]
        keep_zoom = [
            is_zoomed and is_unchanged for is_zoomed, is_unchanged in zip(self.zoomed_axes, is_same_axis, strict=True)
        ]
        visible_spans = self.view_box.targetRange()
        x, y = self._full_spans = full_spans
        self.view_box.blockSignals(True)
        self.view_box.setAspectLocked(figure.has_equal_aspect)
        self.view_box.invertX(figure.x.is_inverted)
        self.view_box.invertY(figure.y.is_inverted)
        x_limits, y_limits = [[None, None]] * 2 if figure.has_equal_aspect else [list(x), list(y)]
        self.view_box.setLimits(
            xMin=x_limits[0],
            xMax=x_limits[1],
            yMin=y_limits[0],
            yMax=y_limits[1],
            minXRange=(x[1] - x[0]) * _MIN_SPAN_FRACTION,
            minYRange=(y[1] - y[0]) * _MIN_SPAN_FRACTION,
        )
        self.view_box.setRange(
            xRange=visible_spans[0] if keep_zoom[0] else x, yRange=visible_spans[1] if keep_zoom[1] else y, padding=0
        )
        self.view_box.blockSignals(False)
        if not all(is_same_axis):
            self._min_left = 0.0
        self._update_layout()

    def set_overlay(self, marks: Sequence[Mark]) -> None:
        """Replace the overlay with `marks`."""
        self.overlay = marks
        self.viewport().update()

    def show_full_range(self) -> None:
        """Reset both axes to the figure's full range."""
        self.view_box.setRange(xRange=self._full_spans[0], yRange=self._full_spans[1], padding=0)

    def set_x_span(self, span: Span) -> None:
        """Set the visible range of x to `span`, in axis positions."""
        self.view_box.setRange(xRange=span, padding=0)

    def get_displayed_figure(self) -> Figure:
        """Return the figure with the overlay's marks and the visible ranges."""
        x, y = (
            replace(axis, limits=(axis.to_value(span[0]), axis.to_value(span[1]))) if is_zoomed else axis
            for axis, span, is_zoomed in zip((self.figure.x, self.figure.y), self.spans, self.zoomed_axes, strict=True)
        )
        return replace(self.figure, x=x, y=y, marks=self.marks)

    def paintEvent(self, event: QPaintEvent) -> None:
        """Paint marks directly, since scene items are slow to repaint. The view box only stores the ranges."""
        projection = self.projection
        if self._axes_pixmap is None or self._axes_pixmap.devicePixelRatio() != self.devicePixelRatioF():
            self._axes_pixmap, self._base_pixmap, self._scatter_images = self._render_axes(projection), None, []
        if self._base_pixmap is None:
            self._base_pixmap = self._axes_pixmap.copy()
            with QPainter(self._base_pixmap) as painter:
                self._paint_marks(painter, self.figure.marks, projection, [])
        with QPainter(self.viewport()) as painter:
            painter.drawPixmap(0, 0, self._base_pixmap)
            self._scatter_images = self._paint_marks(painter, self.overlay, projection, self._scatter_images)

    def _render_axes(self, projection: Projection) -> QPixmap:
        # At a scale such as 125%, rounding could otherwise leave the last row or column unpainted.
        pixmap = QPixmap(self.size() * self.devicePixelRatioF() + QSize(2, 2))
        pixmap.setDevicePixelRatio(self.devicePixelRatioF())
        pixmap.fill(QColor(get_theme().colours.panel))
        with QPainter(pixmap) as painter:
            self._label_boxes = paint_axes(painter, projection, self.size())
        return pixmap

    def _paint_marks(
        self, painter: QPainter, marks: Sequence[Mark], projection: Projection, previous_images: list[ScatterImage]
    ) -> list[ScatterImage]:
        """Paint `marks`, reusing `previous_images`, and return the scatter images for the next frame."""
        painter.setClipRect(projection.frame)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(get_theme().get_font("small"))
        images: list[ScatterImage] = []
        for mark in marks:
            if isinstance(mark, ScatterMark):
                cached_image = next(
                    (image for image in previous_images if image not in images and image.can_render(mark)), None
                )
                images.append(cached_image or ScatterImage(mark, projection, self.devicePixelRatioF()))
                images[-1].paint(painter, mark)
            else:
                paint_mark(painter, mark, projection)
        painter.setClipping(False)
        for mark in marks:
            if isinstance(mark, Rule) and mark.label:
                paint_rule_label(painter, mark, projection, self._label_boxes)
        return images

    def _reset_layout(self) -> None:
        self._min_left = 0.0
        self._update_layout()

    def _update_layout(self) -> None:
        frame = compute_plot_area(self.figure, self.spans[1], self.size(), self._min_left)
        # The margin never shrinks, so that scrolling categories do not move the frame.
        if self.figure.y.names is not None:
            self._min_left = frame.left()
        self.view_box.setGeometry(frame)
        self._axes_pixmap = None
        self.viewport().update()
