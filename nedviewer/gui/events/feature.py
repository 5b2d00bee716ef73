"""Registers the Events page and its commands."""

from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING

from nedviewer.gui.services.commands import EVENTS_PAGE, INSPECT_PAGE
from nedviewer.gui.services.context import FeatureContext

if TYPE_CHECKING:
    from nedviewer.gui.events.page import EventsPage


def install(context: FeatureContext) -> None:
    """Add the Events page and the Events menu to `context`. A stream without labels opens on the page."""

    @cache
    def get_page() -> EventsPage:
        from nedviewer.gui.events.page import EventsPage

        return EventsPage(context)

    def show_initial_page() -> None:
        if not context.state.workspace.stream.events.is_labelled.any():
            context.show_page(EVENTS_PAGE)
        elif context.current_page == EVENTS_PAGE:
            context.show_page(INSPECT_PAGE)

    def show_unread_events() -> None:
        from nedviewer.gui.events.list_model import MarkedList

        context.show_page(EVENTS_PAGE)
        get_page().event_list.set_order(MarkedList.UNREAD)

    context.marks.unread_list_requested.connect(show_unread_events)
    context.add_page(EVENTS_PAGE, get_page, "events_page")
    context.workspace_opened.connect(show_initial_page)
    _add_commands(context, get_page)


def _add_commands(context: FeatureContext, get_page: Callable[[], EventsPage]) -> None:
    def add_command(group: int, shortcut: str, text: str, handler: Callable[[], object]) -> None:
        context.commands.add_command(
            "Events",
            text,
            handler,
            shortcut,
            group=group,
            pages=(EVENTS_PAGE,),
            enabled=lambda: context.current_page == EVENTS_PAGE and context.events.table is not None,
        )

    add = partial(add_command, 0)
    add("next_event", "Next event", lambda: get_page().event_list.step_selection(1))
    add("previous_event", "Previous event", lambda: get_page().event_list.step_selection(-1))
    add("next_event_list", "Switch list", lambda: get_page().event_list.show_next_list())
    add = partial(add_command, 10)
    add("broaden_events", "Broader events", lambda: get_page().event_list.slider.step_by(-1))
    add("narrow_events", "Narrower events", lambda: get_page().event_list.slider.step_by(1))
    add("reset_granularity", "Reset the granularity", lambda: get_page().event_list.slider.reset_value())
    add = partial(add_command, 20)
    add("accept_event", "Accept the event", lambda: get_page().detail.accept_event())
    add("watch_event", "Watch or unwatch the event", lambda: get_page().detail.toggle_watching())
    add("rename_event", "Rename the event", lambda: get_page().detail.begin_renaming())
    add("split_event", "Split off the ticked stories", lambda: get_page().detail.split_event())
    add("merge_event", "Merge with another event…", lambda: get_page().detail.prompt_merge())
    add = partial(add_command, 30)
    add("explain_grouping", "Show or hide the reason", lambda: get_page().detail.story_pane.toggle_reason())
    add("open_link", "Open the story's link", lambda: get_page().detail.story_pane.open_link())
