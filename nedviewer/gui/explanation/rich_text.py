"""HTML fragments for explanations, and the widget that displays them."""

from collections.abc import Callable, Sequence
from html import escape
from urllib.parse import quote, unquote

from PySide6.QtCore import QPoint, Qt, QUrl, Signal
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QTextBrowser

from nedviewer.gui.widgets.layout import reserve_scroll_bar_space
from nedviewer.gui.widgets.theme import get_theme

_MAX_TERM_LENGTH = 40
_CAPTION_WIDTH = 112


def format_strong(text: str) -> str:
    """Return `text`, escaped and in bold."""
    return f"<span style='font-weight: 600'>{escape(text)}</span>"


def format_muted(text: str) -> str:
    """Return `text`, escaped and in the muted colour."""
    return f"<span style='color: {get_theme().colours.muted}'>{escape(text)}</span>"


def format_story_link(story_index: int, headline: str) -> str:
    """Return a link to the story at `story_index`, with the escaped `headline` as its text."""
    return _format_link(f"story:{story_index}", headline, get_theme().colours.text)


def format_expand_link(key: str, text: str) -> str:
    """Return a link that expands the list named `key`, labelled with the escaped `text`."""
    return _format_link(f"expand:{key}", text, get_theme().colours.accent)


def format_chip(term: str, amount: str, colour: str, stem: str = "") -> str:
    """Return `term` and `amount`, escaped, as a non-breaking span with the background `colour`.

    With a `stem`, it is a link that emits `HtmlDetailView.term_selected`.
    """
    url = f"term:{quote(stem, safe='')}/{quote(term, safe='')}"
    term = term if len(term) <= _MAX_TERM_LENGTH else term[:_MAX_TERM_LENGTH] + "…"
    label = _format_link(url, term, get_theme().colours.text) if stem else escape(term)
    content = f"&nbsp;{label}&nbsp;" + (f"{format_muted(amount)}&nbsp;" if amount else "")
    return f"<span style='background: {colour}; white-space: nowrap'>{content}</span>"


def format_table(rows: Sequence[tuple[str, str]]) -> str:
    """Return a two-column table of `rows`, which are (caption, body) pairs of already escaped HTML."""
    width = get_theme().scale_px(_CAPTION_WIDTH)
    cell_style = "style='padding-top: 3px; line-height: 112%'"
    lines = (
        f"<tr><td width={width} {cell_style}>{caption}</td><td {cell_style}>{body}</td></tr>" for caption, body in rows
    )
    return f"<table width='100%' cellspacing=0>{''.join(lines)}</table>"


def _format_link(url: str, text: str, colour: str) -> str:
    return f"<a href='{url}' style='color: {colour}; text-decoration: none'>{escape(text)}</a>"


class HtmlDetailView(QTextBrowser):
    """Displays the HTML that `render_html` returns for the set of list keys that the user has expanded."""

    story_selected = Signal(int)  # a story index
    term_selected = Signal(str, str, QPoint)  # its stem, its word, and the global position for a menu

    def __init__(self, name: str, render_html: Callable[[set[str]], str]) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setOpenLinks(False)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(
            lambda position: self._emit_term(self.anchorAt(position), self.viewport().mapToGlobal(position))
        )
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        reserve_scroll_bar_space(self)
        self.document().setDocumentMargin(6)
        self._render_html = render_html
        self._html = ""
        self._content_key: object = None
        self._expanded_keys: set[str] = set()
        self.anchorClicked.connect(self._on_link_clicked)

    def refresh_html(self, content_key: object) -> None:
        """Render the HTML again. A changed `content_key` collapses all lists and scrolls to the top."""
        scroll_position = self.verticalScrollBar().value()
        if content_key != self._content_key:
            self._content_key, self._expanded_keys, scroll_position = content_key, set(), 0
        html = self._render_html(self._expanded_keys)
        if html != self._html:
            self._html = html
            self.setHtml(html)
            self.verticalScrollBar().setValue(scroll_position)

    def _emit_term(self, url: str, global_position: QPoint) -> None:
        if url.startswith("term:"):
            self.term_selected.emit(*map(unquote, url.removeprefix("term:").split("/")), global_position)

    def _on_link_clicked(self, url: QUrl) -> None:
        if url.scheme() == "story":
            self.story_selected.emit(int(url.path()))
        elif url.scheme() == "term":
            self._emit_term(bytes(url.toEncoded().data()).decode(), QCursor.pos())
        else:
            self._expanded_keys.add(url.path())
            self.refresh_html(self._content_key)
