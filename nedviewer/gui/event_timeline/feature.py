"""Registers the Labelled events tab."""

from PySide6.QtWidgets import QWidget

from nedviewer.gui.services.context import FeatureContext


def install(context: FeatureContext) -> None:
    """Add the Labelled events tab to the timeline area of `context`."""

    def create_view() -> QWidget:
        from nedviewer.gui.event_timeline.view import EventTimelineView

        return EventTimelineView(context.state)

    tooltip = "A lane for each labelled event, from its first story on. Scroll for more; hold Ctrl to zoom."
    context.add_tab("timeline", "Labelled events", create_view, tooltip)
