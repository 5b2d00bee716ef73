"""The selected story's text, and the reason for its grouping."""

from functools import lru_cache

import numpy as np
from PySide6.QtCore import QRect
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QStackedWidget, QWidget

from nedviewer.events.grouping import JoinReason, Partition
from nedviewer.events.summary import EventStory, StoryRole
from nedviewer.gui.model.formatting import format_timestamp
from nedviewer.gui.services.context import FeatureContext
from nedviewer.gui.widgets.buttons import SegmentedControl, create_button
from nedviewer.gui.widgets.highlighted_text import HighlightedTextView, Spans
from nedviewer.gui.widgets.labels import ElidedLabel, Label
from nedviewer.gui.widgets.layout import create_column, create_row, wrap_in_widget
from nedviewer.gui.widgets.links import LinkButton, open_web_url
from nedviewer.gui.widgets.table import ItemTable, TableColumn
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.stream.stream import Stream
from nedviewer.text.counts import TermCounts, find_term_spans
from nedviewer.text.languages import TokenizerOptions

_TEXT_VIEW, _REASON_VIEW = range(2)
_MAX_HIGHLIGHTED_LENGTH = 20_000


class EventStoryPane(QWidget):
    """Displays a story with its new terms highlighted, or the evidence for its event."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__()
        self._context = context
        self._url, self._story_index, self._related_story = "", 0, 0
        self._partition: Partition | None = None
        self._displayed_key: object = None
        self._contributions: list[tuple[str, float]] = []
        self.view_switch = SegmentedControl("View of the story")
        self.view_switch.add_segment(_TEXT_VIEW, "Story", "Its text. Terms that are new to the event are highlighted.")
        self.view_switch.add_segment(_REASON_VIEW, "Why here", "The evidence that put the story in this event")
        self.metadata_label, self.link_button = ElidedLabel(role="small"), LinkButton()
        inspect_button = create_button(
            "Inspect", lambda: context.show_story(self._story_index), "link", "Show the story on the Inspect page"
        )
        self.text_view = HighlightedTextView("Text of the story")
        self.reason_label, self.related_label = Label(wrap=True), ElidedLabel(role="muted")
        self.related_button = create_button("Go to it", self._select_related_story, "link", "Select that story")
        columns = [
            TableColumn("Evidence", lambda row: self._contributions[row][0]),
            TableColumn("Against or for", lambda _: "", 130, paint=self._paint_contribution),
            TableColumn("Amount", lambda row: f"{self._contributions[row][1]:+.2f}", 56, numeric=True),
        ]
        self.evidence_table = ItemTable("Evidence", columns, row_height=20)
        self.evidence_table.horizontalHeader().hide()
        related_row = create_row(self.related_label, self.related_button, stretch=self.related_label)
        reason = create_column(self.reason_label, related_row, spacing=0, margin=(6, 0, 0, 0))
        self._views = QStackedWidget()
        self._views.addWidget(wrap_in_widget(create_column(self.text_view, margin=(6, 2, 0, 0))))
        self._views.addWidget(wrap_in_widget(create_column(reason, self.evidence_table, spacing=2)))
        self.view_switch.value_selected.connect(self._views.setCurrentIndex)
        self._views.currentChanged.connect(self._show_reason)
        context.state.run_changed.connect(self._clear_partition)
        heading = create_row(
            self.view_switch, self.metadata_label, self.link_button, inspect_button, stretch=self.metadata_label
        )
        self.setLayout(create_column(heading, self._views, spacing=6, margin=(0, 4, 0, 0), stretch=self._views))

    def hasHeightForWidth(self) -> bool:
        return False  # The wrapped reason must not resize the story table.

    def toggle_reason(self) -> None:
        """Switch between the text and the reason."""
        self.view_switch.set_value(1 - self.view_switch.value)
        self._views.setCurrentIndex(self.view_switch.value)

    def open_link(self) -> None:
        """Open the story's link, if it has an http or https one."""
        if self._url and self.isVisible():
            open_web_url(self._url)

    def show_story(self, partition: Partition, story: EventStory) -> None:
        """Display `story`, and the reason for its event in `partition`."""
        stream, self._partition = self._context.state.workspace.corrected_stream, partition
        if (key := (stream, partition.grouping.vectors, story)) != self._displayed_key:
            self._displayed_key = key
            self._show_text(stream, partition.grouping.vectors.counts, story)
        self._show_reason()

    def _show_text(self, stream: Stream, counts: TermCounts, story: EventStory) -> None:
        story_index = story.story_index
        self._story_index, self._url = story_index, stream.get_web_url(story_index)
        self.link_button.set_url(self._url)
        labels = ", ".join(stream.events[story_index])
        metadata = (
            stream.get_source(story_index),
            format_timestamp(stream.stories.times[story_index]),
            labels and f"Label: {labels}",
        )
        self.metadata_label.setText(" · ".join(filter(None, metadata)))
        language = counts.vocabulary.tokenizer_options, counts.get_language(story_index)
        words = () if story.role is StoryRole.REPRINT else story.new_terms
        title, text = stream.stories.get_title(story_index), stream.stories.get_text(story_index)
        self.text_view.show_story(
            title, text, _find_spans(title, words, *language), _find_spans(text, words, *language)
        )

    def _show_reason(self) -> None:
        """Update the reason only while it is the current view, since its text changes on every frame of a drag."""
        stream, partition = self._context.state.workspace.stream, self._partition
        if partition is None or self._views.currentIndex() != _REASON_VIEW:
            return
        reason = partition.explain_story(self._story_index)
        self.reason_label.setText(_format_reason(reason, partition.granularity))
        related_story = reason.candidate_story if reason.linked_story is None else reason.linked_story
        self.related_button.setVisible(related_story is not None)
        self.related_label.setVisible(related_story is not None)
        if related_story is not None:
            self._related_story = related_story
            self.related_label.setText(stream.stories.get_headline(related_story))
        contributions = {} if reason.is_edited else reason.contributions
        self._contributions = [(kind.value, amount) for kind, amount in contributions.items()]
        self.evidence_table.set_items(np.arange(len(self._contributions)))

    def _clear_partition(self) -> None:
        self._partition = self._displayed_key = None

    def _select_related_story(self) -> None:
        self._context.state.selection.select_story(self._related_story)

    def _paint_contribution(self, painter: QPainter, row: int, cell: QRect) -> None:
        colours, amount, centre = get_theme().colours, self._contributions[row][1], cell.center().x()
        width = round(abs(amount) / max(1, *(abs(other) for _, other in self._contributions)) * cell.width() / 2)
        left, colour = (centre + 1, colours.hit) if amount > 0 else (centre - width, colours.false_alarm)
        painter.fillRect(left, cell.top() + cell.height() // 4, width, cell.height() // 2, QColor(colour))
        painter.fillRect(centre, cell.top(), 1, cell.height(), QColor(colours.outline))


def _format_reason(reason: JoinReason, granularity: float) -> str:
    if reason.is_edited:
        if reason.linked_story is None:
            return "Your split made it the first story of this event."
        return "Your split or merge linked it to this story:"
    if reason.candidate_story is None:
        return "It starts the event: no earlier story resembles it."
    evidence, limit = f"the evidence is {reason.score:+.2f}", f"the granularity of {granularity:g}"
    if reason.linked_story is None:
        return f"It starts the event: for the best earlier one {evidence}, not above {limit}. The closest story there:"
    return f"It joined because {evidence}, above {limit}. The closest story in the event:"


@lru_cache(maxsize=8)
def _find_spans(text: str, words: tuple[str, ...], options: TokenizerOptions, language_code: str) -> Spans:
    if not words:
        return ()
    terms = {term for *_, term in find_term_spans(" ".join(words), options, language_code)}
    spans = find_term_spans(text[:_MAX_HIGHLIGHTED_LENGTH], options, language_code)
    return [(start, stop) for start, stop, term in spans if term in terms]
