"""Registers the explanation tabs on the Inspect page."""

from functools import cache
from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from nedviewer.gui.explanation.remedy_commands import (
    SEARCH_TITLE,
    StoryTextIgnorer,
    can_ignore,
    can_search,
    create_popup_menu,
    format_ignore_action,
    open_ignore_dialog,
)
from nedviewer.gui.services.commands import INSPECT_PAGE
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.highlighted_text import HighlightedTextView

if TYPE_CHECKING:
    from nedviewer.gui.explanation.cause_finder import ErrorAnalysisLoader
    from nedviewer.gui.explanation.remedy_session import RemedySession

_TEXT_QUERY_TITLE, _REMEDIES_TITLE = "Try a text", "Remedies"


def install(context: FeatureContext) -> None:
    """Add the explanation, text query, causes and remedies tabs to `context`."""

    @cache
    def get_loader() -> ErrorAnalysisLoader:
        from nedviewer.gui.explanation.cause_finder import ErrorAnalysisLoader

        return ErrorAnalysisLoader(context)

    @cache
    def get_session() -> RemedySession:
        from nedviewer.gui.explanation.remedy_session import RemedySession

        session = RemedySession(context)
        session.started.connect(lambda: context.show_tab(_REMEDIES_TITLE))
        return session

    def show_term_menu(stem: str, word: str, global_position: QPoint) -> None:
        if can_ignore(context.state):
            menu = create_popup_menu(context.root_widget)
            menu.addAction(format_ignore_action(word), lambda: get_session().ignore_term(stem))
            menu.popup(global_position)

    def connect_term_menu(view: QWidget) -> QWidget:
        from nedviewer.gui.explanation.rich_text import HtmlDetailView

        for detail_view in view.findChildren(HtmlDetailView):
            detail_view.term_selected.connect(show_term_menu)
        return view

    def create_remedies_view() -> QWidget:
        from nedviewer.gui.explanation.remedies_view import RemediesView

        return RemediesView(context, get_session(), get_loader())

    def create_story_view() -> QWidget:
        from nedviewer.gui.explanation.story_view import StoryExplanationView

        return connect_term_menu(StoryExplanationView(context, get_loader()))

    def create_causes_view() -> QWidget:
        from nedviewer.gui.explanation.causes_view import CausesView

        return CausesView(context, get_loader(), get_session())

    def create_text_query_view() -> QWidget:
        from nedviewer.gui.explanation.text_query_view import TextQueryView

        return connect_term_menu(TextQueryView(context))

    def focus_text_query() -> None:
        context.show_tab(_TEXT_QUERY_TITLE).findChildren(QPlainTextEdit)[0].setFocus()

    context.add_tab("story", "Why", create_story_view, "The terms that made the score, and an error's likely cause.")
    context.add_tab(
        "story",
        _TEXT_QUERY_TITLE,
        create_text_query_view,
        "How any text would have scored at the selected story's moment.",
    )
    context.add_tab("timeline", "Causes", create_causes_view, "Errors by cause, source, category and length.")
    context.add_tab("timeline", _REMEDIES_TITLE, create_remedies_view, "Changes to try, and what they fix and break.")
    for view in context.pages[INSPECT_PAGE].findChildren(HighlightedTextView):
        StoryTextIgnorer(context, view, get_session)
    context.commands.add_command(
        "Run",
        "Ignore list…",
        lambda: open_ignore_dialog(context, get_session()),
        group=40,
        enabled=lambda: can_ignore(context.state),
    )
    context.commands.add_command(
        "Run", SEARCH_TITLE, lambda: get_session().start_search(), group=40, enabled=lambda: can_search(context)
    )
    context.commands.add_command("View", _TEXT_QUERY_TITLE, focus_text_query, "try_text", group=20)
