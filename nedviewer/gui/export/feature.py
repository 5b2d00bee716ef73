"""Registers the export commands and the plot export menus."""

from functools import partial

from PySide6.QtCore import QObject, QPoint, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMenu, QWidget

from nedviewer.gui.export.exports import Exporter
from nedviewer.gui.plotting.plot import Plot
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.buttons import escape_mnemonics

_MENU_GROUP = 60
_MIN_IMAGE_SIZE = (640, 440)
_TITLE_AND_LEGEND_HEIGHT = 70


def install(context: FeatureContext) -> None:
    """Add the export commands to the File menu of `context`."""
    state, exporter = context.state, Exporter(context)
    add_command = partial(context.commands.add_command, "File", group=_MENU_GROUP, enabled=lambda: state.evaluation)
    add_command("Export the list…", exporter.export_list, "export_list")
    add_command("Export the corrected stream…", exporter.export_corrected_stream, enabled=lambda: state.original_stream)
    add_command(
        "Export the settings…",
        exporter.export_settings,
        enabled=lambda: state.evaluation and state.run and not state.run.is_imported,
    )
    PlotMenus(context.root_widget, context.commands.add_submenu("File", "Export a plot", group=_MENU_GROUP), exporter)
    add_command("Write a report…", exporter.export_report, "report")


class PlotMenus(QObject):
    """Lists the visible plots under `root_widget` in `menu`, and gives each an export context menu."""

    def __init__(self, root_widget: QWidget, menu: QMenu, exporter: Exporter) -> None:
        super().__init__(root_widget)
        self._root_widget, self._menu, self._exporter = root_widget, menu, exporter
        menu.aboutToShow.connect(self._populate_menu)
        root_widget.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        root_widget.customContextMenuRequested.connect(self._show_context_menu)

    @property
    def _visible_plots(self) -> list[Plot]:
        return [plot for plot in self._root_widget.findChildren(Plot) if plot.isVisible() and not plot.is_empty]

    def _populate_menu(self) -> None:
        self._menu.clear()
        for plot in self._visible_plots:
            self._menu.addAction(escape_mnemonics(f"{plot.canvas.figure.title}…"), partial(self._export_plot, plot))
        if self._menu.isEmpty():
            self._menu.addAction("No plot is in view").setEnabled(False)

    def _show_context_menu(self, position: QPoint) -> None:
        for plot in self._visible_plots:
            if plot.rect().contains(plot.mapFrom(self._root_widget, position)):
                menu = QMenu(plot)
                menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
                menu.addAction("Export this plot…", partial(self._export_plot, plot))
                menu.addAction("Copy as a picture", partial(_copy_to_clipboard, plot))
                menu.popup(self._root_widget.mapToGlobal(position))

    def _export_plot(self, plot: Plot) -> None:
        width, height = plot.canvas.width(), plot.canvas.height() + _TITLE_AND_LEGEND_HEIGHT
        size = max(width, _MIN_IMAGE_SIZE[0]), max(height, _MIN_IMAGE_SIZE[1])
        self._exporter.export_figure(plot.canvas.get_displayed_figure(), size)


def _copy_to_clipboard(plot: Plot) -> None:
    QGuiApplication.clipboard().setPixmap(plot.grab())
