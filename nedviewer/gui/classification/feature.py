"""Registers the Metrics page."""

from importlib import import_module

from PySide6.QtWidgets import QWidget

from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.layout import create_column, wrap_in_widget


def install(context: FeatureContext) -> None:
    """Add the Metrics page to `context`."""

    def create_page() -> QWidget:
        layout = create_column()

        def populate_page(_: object) -> None:
            from nedviewer.gui.classification.page import ClassificationPage

            layout.addWidget(page := ClassificationPage(context))
            page.show()
            context.preferences.restore_splitters(page)

        # Import scipy in a worker thread, so that the GUI thread does not block.
        context.jobs.start(
            lambda _: import_module("nedviewer.experiments.classification.detector_models"), populate_page
        )
        return wrap_in_widget(layout)

    context.add_page("Metrics", create_page)
