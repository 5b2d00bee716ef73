"""A view of a story's title and text with highlighted spans."""

import re
from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QResizeEvent, QTextBlockFormat, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QTextBrowser

from nedviewer.diagnostics.highlights import Highlight, StoryHighlights
from nedviewer.gui.widgets.layout import reserve_scroll_bar_space
from nedviewer.gui.widgets.theme import get_theme

type Spans = Sequence[tuple[int, int]]
_MAX_TITLE_LENGTH = 3000
_CHUNK_LENGTH = 800  # Text is inserted in chunks on scrolling, since laying out a long text blocks the GUI thread.
_MIN_SHADE_OPACITY = 0.14
_UNIFORM_SHADE = 0.25
_PASSAGE_LINE_COUNT = 3
_HARD_WRAP = re.compile(r"^(.{45,80})\n(?=\S)", re.MULTILINE)
_BLANK_LINES = re.compile(r"\n\s+")


class HighlightedTextView(QTextBrowser):
    """A read-only view that never interprets its text as markup. `name` is its accessible name."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.setUndoRedoEnabled(False)
        reserve_scroll_bar_space(self)
        self.document().setDocumentMargin(0)
        self._content = ("", "", StoryHighlights())
        self._max_share = 0.0
        self._passage_position = 0
        self._is_user_scrolled = False
        self._unwrapped_text = ""
        self._inserted_length = 0
        self.verticalScrollBar().valueChanged.connect(self._fill_viewport)
        self.verticalScrollBar().actionTriggered.connect(self._on_user_scrolled)
        get_theme().changed.connect(self._rebuild_document)

    def show_story(self, title: str, text: str, title_spans: Spans = (), text_spans: Spans = ()) -> None:
        """Display `title` and `text`. `title_spans` and `text_spans` are sorted (start, stop) character ranges."""
        title_highlights, text_highlights = (
            tuple(Highlight(start, stop, 0.0) for start, stop in spans) for spans in (title_spans, text_spans)
        )
        self.show_highlights(title, text, StoryHighlights(title_highlights, text_highlights))

    def show_highlights(self, title: str, text: str, highlights: StoryHighlights) -> None:
        """Display `title` and `text` with `highlights`, scrolled to their passage unless the user has scrolled."""
        content = (title, text, highlights)
        if content != self._content:
            self._is_user_scrolled &= content[:2] == self._content[:2]
            scroll_position = self.verticalScrollBar().value()
            self._content = content
            self._max_share = max((span.share or 0.0 for span in highlights.title + highlights.text), default=0.0)
            self._rebuild_document()
            if self._is_user_scrolled:
                self._scroll_to(scroll_position)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fill_viewport(self.verticalScrollBar().value())
        self._scroll_to_passage()

    def _on_user_scrolled(self) -> None:
        self._is_user_scrolled = True

    def _scroll_to(self, scroll_position: int) -> None:
        self._fill_viewport(scroll_position)
        self.verticalScrollBar().setValue(scroll_position)

    def _scroll_to_passage(self) -> None:
        """Scroll to the line before the passage, or to the top if the passage is visible from there."""
        if self._passage_position and not self._is_user_scrolled:
            cursor = QTextCursor(self.document())
            cursor.setPosition(self._passage_position)
            line_rect = self.cursorRect(cursor).translated(0, self.verticalScrollBar().value())
            if line_rect.top() + _PASSAGE_LINE_COUNT * line_rect.height() <= self.viewport().height():
                self._scroll_to(0)
            else:
                cursor.movePosition(QTextCursor.MoveOperation.Up)
                self._scroll_to(self.cursorRect(cursor).top() + self.verticalScrollBar().value())

    def _rebuild_document(self) -> None:
        title, text, highlights = self._content
        self._passage_position = 0
        self._unwrapped_text, self._inserted_length = "", 0
        self.clear()
        cursor = QTextCursor(self.document())
        cursor.beginEditBlock()
        if title:
            cursor.setBlockFormat(_create_block_format(100))
            self._insert_text(cursor, title, highlights.title, 0, _MAX_TITLE_LENGTH, bold=True)
            cursor.insertBlock()
        cursor.setBlockFormat(_create_block_format(112))
        cursor.endEditBlock()
        self.moveCursor(QTextCursor.MoveOperation.Start)
        self._unwrapped_text = _HARD_WRAP.sub(r"\1 ", text)
        if highlights.passage_start:
            self._append_text(highlights.passage_start)
            self._passage_position = self.document().characterCount() - 1
            self._append_text(highlights.passage_start + _CHUNK_LENGTH)
        self._fill_viewport(0)
        self._scroll_to_passage()

    def _fill_viewport(self, scroll_position: int) -> None:
        """Insert chunks until the document extends beyond the viewport at `scroll_position`."""
        while self._inserted_length < len(self._unwrapped_text):
            if (
                self._inserted_length
                and self.document().size().height() > scroll_position + 1.2 * self.viewport().height()
            ):
                return
            self._append_text(self._inserted_length + _CHUNK_LENGTH)

    def _append_text(self, stop: int) -> None:
        start, self._inserted_length = self._inserted_length, stop
        cursor = QTextCursor(self.document())
        cursor.movePosition(QTextCursor.MoveOperation.End)
        cursor.beginEditBlock()
        self._insert_text(cursor, self._unwrapped_text, self._content[2].text, start, stop, bold=False)
        cursor.endEditBlock()

    def _insert_text(
        self, cursor: QTextCursor, text: str, highlights: Sequence[Highlight], start: int, stop: int, *, bold: bool
    ) -> None:
        base_format = QTextCharFormat()
        base_format.setFont(get_theme().get_font("large" if bold else "body", bold=bold))
        for span_start, span_stop, share in highlights:
            span_start, span_stop = max(span_start, start), min(span_stop, stop)
            if span_start < span_stop:
                cursor.insertText(_BLANK_LINES.sub("\n", text[start:span_start]), base_format)
                cursor.insertText(text[span_start:span_stop], self._create_highlight_format(base_format, share))
                start = span_stop
        cursor.insertText(_BLANK_LINES.sub("\n", text[start:stop]), base_format)

    def _create_highlight_format(self, base_format: QTextCharFormat, share: float | None) -> QTextCharFormat:
        text_format = QTextCharFormat(base_format)
        if share is None:
            text_format.setFontUnderline(True)
            text_format.setToolTip("Not in the other story")
        elif self._max_share:
            text_format.setBackground(create_shade_colour(share / self._max_share))
            text_format.setToolTip(f"{share:.1%} of the similarity of the shared terms")
        else:
            text_format.setBackground(create_shade_colour(_UNIFORM_SHADE))
        return text_format


def create_shade_colour(relative_share: float) -> QColor:
    """Return the background of a term whose share is `relative_share`, from 0 to 1, of the largest share."""
    colour = QColor(get_theme().colours.shared_term)
    colour.setAlphaF(_MIN_SHADE_OPACITY + (1 - _MIN_SHADE_OPACITY) * relative_share)
    return colour


def _create_block_format(line_height_percent: int) -> QTextBlockFormat:
    block_format = QTextBlockFormat()
    block_format.setLineHeight(line_height_percent, QTextBlockFormat.LineHeightTypes.ProportionalHeight.value)
    block_format.setBottomMargin(4)
    return block_format
