"""Registers the Compare page and its commands."""

from typing import TYPE_CHECKING, cast

from PySide6.QtWidgets import QWidget

from nedviewer.gui.compare.run_import import import_scores
from nedviewer.gui.services.context import FeatureContext

if TYPE_CHECKING:
    from nedviewer.gui.compare.page import ComparePage

COMPARE = "Compare"


def install(context: FeatureContext) -> None:
    """Add the Compare page and its menu commands to `context`."""

    def create_page() -> QWidget:
        from nedviewer.gui.compare.page import ComparePage

        return ComparePage(context)

    def show_page() -> ComparePage:
        return cast("ComparePage", context.show_page(COMPARE))

    context.add_page(COMPARE, create_page)
    for menu, text, handler, group in (
        ("File", "Load another system's scores…", lambda: import_scores(context), 15),
        ("Run", "Sweep…", lambda: show_page().show_view("Sweep"), 60),
        ("Run", "The paper's experiments", lambda: show_page().run_experiments(), 60),
    ):
        context.commands.add_command(menu, text, handler, group=group, enabled=lambda: context.state.stream)
