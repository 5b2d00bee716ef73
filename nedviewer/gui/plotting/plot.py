"""The widget that displays any figure."""

from collections.abc import Callable, Sequence
from typing import Literal

from PySide6.QtCore import Signal

from nedviewer.figures.figure import Figure, collect_legend_entries
from nedviewer.figures.marks import Mark
from nedviewer.gui.plotting.legend import Legend
from nedviewer.gui.plotting.pointer import InteractiveCanvas
from nedviewer.gui.widgets.empty_state import PlaceholderStack
from nedviewer.gui.widgets.layout import create_column, create_row, wrap_in_widget


class Plot(PlaceholderStack):
    """A figure with its legend, or a placeholder. The File menu exports any visible plot.

    `zoom` names the axes that can be zoomed and panned. `get_tooltip` maps an id to its tooltip. With
    `drag_anywhere`, any press starts a drag, and otherwise only a press on a draggable rule.
    """

    item_selected = Signal(int)  # the id of the point or bar that was clicked
    clicked = Signal(float, float)  # the position of any click, in data coordinates
    dragged = Signal(float, float)

    def __init__(
        self,
        zoom: Literal["", "x", "y", "xy"] = "",
        get_tooltip: Callable[[int], str] | None = None,
        *,
        drag_anywhere: bool = False,
    ) -> None:
        canvas, legend_widget = InteractiveCanvas(zoom, get_tooltip, drag_anywhere), Legend()
        header, body = create_row(legend_widget, stretch=legend_widget), create_row(canvas, spacing=0, stretch=canvas)
        super().__init__(wrap_in_widget(create_column(header, body, spacing=0, stretch=body)))
        self.header, self.body = header, body
        """The row layouts of the legend and the canvas, to which small controls may be added."""
        self.canvas, self.legend = canvas, legend_widget
        canvas.setMinimumSize(120, 64)
        canvas.item_selected.connect(self.item_selected)
        canvas.clicked.connect(self.clicked)
        canvas.dragged.connect(self.dragged)
        canvas.pressed_changed.connect(legend_widget.set_height_locked)
        self.show_placeholder("")

    @property
    def figure(self) -> Figure | None:
        """The displayed figure with its overlay and zoom, or None while the placeholder is displayed."""
        return None if self.is_empty else self.canvas.get_displayed_figure()

    def draw_figure(self, figure: Figure, overlay: Sequence[Mark] = ()) -> None:
        """Display `figure` under `overlay`. The figure is painted once and cached."""
        self.canvas.set_figure(figure)
        self.canvas.setAccessibleName(figure.title)
        self.set_overlay(overlay)
        self.show_content()

    def set_overlay(self, marks: Sequence[Mark]) -> None:
        """Replace the overlay with `marks`. It is fast enough for every frame of a drag."""
        self.canvas.set_overlay(marks)
        self.legend.set_entries(collect_legend_entries(self.canvas.marks))

    def show_message(self, title: str, hint: str = "") -> None:
        """Replace the figure with a placeholder of `title` and `hint`."""
        self.show_placeholder(title, hint)
