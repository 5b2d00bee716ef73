"""Input and lookup helpers for the Compare page."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.gui.driver import wait_until_idle


def click_at(window, widget, point):
    QTest.mouseClick(widget, Qt.MouseButton.LeftButton, pos=point)
    wait_until_idle(window)


def open_tab(window, tabs, title):
    tab_bar = tabs.tabBar()
    click_at(window, tab_bar, tab_bar.tabRect(list(tabs.pages).index(title)).center())
    return tabs.pages[title].ensure_content()


def open_compare_view(window, title):
    return open_tab(window, window.context.show_page("Compare"), title)


def map_to_viewport(plot, x, y):
    plot.canvas.grab()
    return plot.canvas.projection.to_point(x, y).toPoint()


def click_point(window, plot, x, y):
    click_at(window, plot.canvas.viewport(), map_to_viewport(plot, x, y))


def replace_text(window, control, text, press_enter=False):
    control.setFocus()
    QTest.keyClick(control, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
    QTest.keyClicks(control, text)
    if press_enter:
        QTest.keyClick(control, Qt.Key.Key_Return)
    wait_until_idle(window)


def get_legend_names(plot):
    return [entry.name for entry in plot.legend.entries]
