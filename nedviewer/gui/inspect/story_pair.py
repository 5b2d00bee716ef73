"""The selected and the compared story side by side, with their shared terms highlighted."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QLabel, QWidget

from nedviewer.detectors.scores import NO_SCORE
from nedviewer.diagnostics.highlights import StoryHighlights
from nedviewer.diagnostics.pairing import is_same_event
from nedviewer.evaluation.assessment import Outcome
from nedviewer.gui.inspect.auto_selection import ComparedStorySelector
from nedviewer.gui.model import formatting
from nedviewer.gui.model.jobs import JobManager
from nedviewer.gui.model.state import AppState
from nedviewer.gui.widgets.buttons import create_icon_button
from nedviewer.gui.widgets.empty_state import PlaceholderStack
from nedviewer.gui.widgets.filter_popup import format_column_name, format_column_value
from nedviewer.gui.widgets.highlighted_text import HighlightedTextView
from nedviewer.gui.widgets.labels import ElidedLabel, Label, format_tooltip
from nedviewer.gui.widgets.layout import create_column, create_row, wrap_in_widget
from nedviewer.gui.widgets.links import LinkButton
from nedviewer.gui.widgets.outcome_icon import get_outcome_icon
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.stream.stream import Stream

_OUTCOME_TOOLTIPS = {
    Outcome.HIT: "The first story of its event, and it raised an alarm.",
    Outcome.MISS: "The first story of its event, but it raised no alarm.",
    Outcome.FALSE_ALARM: "It raised an alarm, but its event had been reported before.",
    Outcome.CORRECT_REJECT: "Its event had been reported before, and it raised no alarm.",
    Outcome.UNJUDGED_ALARM: "It raised an alarm. It is unjudged, so no cost includes it.",
    Outcome.UNJUDGED: "It raised no alarm. It is unjudged, so no cost includes it.",
}
_SAME_EVENT_LABELS = {True: "same event", False: "another event", None: ""}
_MAX_TOOLTIP_COLUMNS = 30
_NO_HIGHLIGHTS = StoryHighlights()
_LOADING_DELAY_MS = 40  # The pairing usually arrives within this delay, so the texts are laid out only once.


class StoryPane(QWidget):
    """One story's heading, metadata and text. `name` is the accessible name, and `buttons` end the header row."""

    def __init__(self, name: str, *buttons: QWidget) -> None:
        super().__init__()
        self.marker = QLabel()
        self.marker.hide()
        self.heading = Label(role="strong")
        self.score_label = ElidedLabel(role="muted")
        self.score_label.optional_prefix = "novelty "
        self.details_label = ElidedLabel(role="small")
        self.columns_label = ElidedLabel(role="small")
        self.link_button = LinkButton()
        self.text = HighlightedTextView(name)
        header = create_row(
            self.marker,
            self.heading,
            self.score_label,
            create_row(self.link_button, *buttons, spacing=0),
            spacing=6,
            stretch=self.score_label,
        )
        self.setLayout(
            create_column(header, self.details_label, self.columns_label, self.text, spacing=3, stretch=self.text)
        )

    def show_story(self, stream: Stream, story_index: int, time_text: str, highlights: StoryHighlights) -> None:
        """Display story `story_index` of `stream` with `time_text` and `highlights`."""
        events = ", ".join(stream.events[story_index])
        self.details_label.setText(
            _join_parts(time_text, events and f"Event: {events}", stream.get_source(story_index))
        )
        metadata = {
            "Id": stream.get_id(story_index),
            "Time (UTC)": formatting.format_timestamp(stream.stories.times[story_index]),
            "Source": stream.get_source(story_index),
            "Event": events,
            "Category": ", ".join(stream.categories[story_index]),
        }
        self.details_label.setToolTip(
            format_tooltip("\n".join(f"{name}: {value}" for name, value in metadata.items() if value))
        )
        self.text.show_highlights(
            stream.stories.get_title(story_index), stream.stories.get_text(story_index), highlights
        )
        self._show_extra_columns(stream, story_index)

    def _show_extra_columns(self, stream: Stream, story_index: int) -> None:
        values = stream.get_detail_values(story_index)
        self.link_button.set_url(stream.get_url(story_index))
        lines = [f"{format_column_name(name)}: {format_column_value(value)}" for name, value in values.items()]
        if len(lines) > _MAX_TOOLTIP_COLUMNS:
            lines[_MAX_TOOLTIP_COLUMNS:] = [f"{len(lines) - _MAX_TOOLTIP_COLUMNS:,} more"]
        self.columns_label.setText(_join_parts(*lines))
        self.columns_label.setToolTip(format_tooltip("\n".join(lines)))
        self.columns_label.setVisible(bool(lines))


class StoryPairView(PlaceholderStack):
    """The panes of the selected and the compared story, or a placeholder if no story is selected."""

    def __init__(self, state: AppState, jobs: JobManager) -> None:
        self._state, selection = state, state.selection
        self.back_button = create_icon_button("left", "Back", selection.navigate_back)
        self.forward_button = create_icon_button("right", "Forward", selection.navigate_forward)
        self.selected_pane = StoryPane("The selected story", self.back_button, self.forward_button)
        self.compared_pane = StoryPane(
            "The earlier story", create_icon_button("go", "Go to this story", self.select_compared_story)
        )
        self._compared_stack = PlaceholderStack(self.compared_pane)
        pane_row = create_row(self.selected_pane, self._compared_stack, spacing=20, margin=(8, 0, 4, 0))
        pane_row.setStretch(0, 1)
        pane_row.setStretch(1, 1)
        super().__init__(wrap_in_widget(pane_row))
        self._render_key: object = None
        signals = (selection.changed, selection.compared_story_changed, state.outcomes_changed, state.stream_changed)
        self._deferred_update = DeferredUpdate(self, self._update_view, *signals, get_theme().changed)
        self._selector = ComparedStorySelector(state, jobs, self._deferred_update.schedule_update)
        self._loading_delay_timer = QTimer(self, singleShot=True, interval=_LOADING_DELAY_MS)
        self._loading_delay_timer.timeout.connect(lambda: self._update_view(allow_delay=False))

    def select_compared_story(self) -> None:
        """Make the compared story the selected one, if there is one."""
        if self._state.selection.compared_story is not None:
            self._state.selection.select_story(self._state.selection.compared_story)

    def _update_view(self, *, allow_delay: bool = True) -> None:
        self._selector.update()
        if not (allow_delay and self._selector.is_pending):
            self._show_panes()
        elif not self._loading_delay_timer.isActive():
            self._loading_delay_timer.start()

    def _show_panes(self) -> None:
        self._loading_delay_timer.stop()
        state, story_index = self._state, self._state.selection.story_index
        outcome = None if story_index is None else state.get_outcome(story_index)
        pairing, style_key = self._selector.pairing, (get_theme().colours, get_theme().scale)
        is_excluded = story_index is not None and self._is_excluded_from_cost(story_index, outcome)
        render_key = (
            state.stream,
            state.run,
            story_index,
            outcome,
            is_excluded,
            state.selection.compared_story,
            pairing,
            style_key,
        )
        self.back_button.setEnabled(state.selection.can_go_back)
        self.forward_button.setEnabled(state.selection.can_go_forward)
        if state.stream is None or story_index is None:
            self.show_placeholder(
                "No story selected", "Click a point or a row to read it beside its nearest neighbour."
            )
        elif state.replay_position is not None and story_index >= state.replay_position:
            self.show_placeholder("This story has not arrived yet", "Play on, or leave the replay.")
        else:
            self.show_content()
            if render_key != self._render_key:
                self._render_key = render_key
                self._show_selected_story(state.stream, story_index, outcome)
                self._show_compared_story(state.stream, story_index, outcome)

    def _is_excluded_from_cost(self, story_index: int, outcome: Outcome | None) -> bool:
        """Return whether `outcome` is an error to which the weighting assigns no cost."""
        evaluation, is_error = self._state.evaluation, outcome in (Outcome.MISS, Outcome.FALSE_ALARM)
        return is_error and evaluation is not None and not evaluation.error_costs[story_index]

    def _show_selected_story(self, stream: Stream, story_index: int, outcome: Outcome | None) -> None:
        pane, evaluation, pairing = self.selected_pane, self._state.evaluation, self._selector.pairing
        pane.marker.setVisible(outcome is not None)
        pane.heading.setText("Not scored yet" if outcome is None else outcome.label.capitalize())
        pane.heading.setToolTip(format_tooltip("" if outcome is None else _OUTCOME_TOOLTIPS[outcome]))
        score_text = ""
        if outcome is not None and evaluation:
            pane.marker.setPixmap(get_outcome_icon(outcome).pixmap(get_theme().scale_px(16)))
            novelty = evaluation.novelty[story_index]
            score_text = f"novelty {formatting.format_novelty(novelty)}"
            if novelty == NO_SCORE:
                score_text = "no terms" if evaluation.scores.is_evaluated[story_index] else "no score"
            if self._is_excluded_from_cost(story_index, outcome):
                score_text += " · outside the cost"
        pane.score_label.setText(score_text)
        pane.score_label.setToolTip(format_tooltip(score_text))
        time_text = formatting.format_timestamp(stream.stories.times[story_index]) or f"No. {story_index + 1:,}"
        pane.show_story(stream, story_index, time_text, pairing.query_highlights if pairing else _NO_HIGHLIGHTS)

    def _show_compared_story(self, stream: Stream, story_index: int, outcome: Outcome | None) -> None:
        compared_story, pairing, run = self._state.selection.compared_story, self._selector.pairing, self._state.run
        if compared_story is None or run is None:
            has_no_match = outcome not in (None, Outcome.FALSE_ALARM)
            self._compared_stack.show_placeholder("", "No earlier story is like this one." if has_no_match else "")
            return
        self._compared_stack.show_content()
        is_related = is_same_event(stream.events, story_index, compared_story)
        suffix = _SAME_EVENT_LABELS[is_related]
        if outcome is Outcome.FALSE_ALARM and is_related:
            heading, suffix = "Its own event", f"rank {pairing.rank:,}" if pairing else ""
        elif outcome is Outcome.MISS and compared_story == self._selector.default_story:
            heading = "Masked by"
        elif compared_story == run.scores.neighbours[story_index, 0]:
            heading = "Nearest"
        else:
            heading = f"Neighbour {pairing.rank:,}" if pairing else "Neighbour"
        self.compared_pane.heading.setText(heading)
        self.compared_pane.score_label.setText(
            _join_parts(formatting.format_number(pairing.similarity), suffix) if pairing else ""
        )
        self.compared_pane.score_label.setToolTip(format_tooltip("Its similarity to the selected story."))
        time_gap = formatting.format_time_gap(stream.stories.times[compared_story], stream.stories.times[story_index])
        time_text = time_gap.capitalize() or f"{formatting.format_story_count(story_index - compared_story)} earlier"
        self.compared_pane.show_story(
            stream, compared_story, time_text, pairing.earlier_highlights if pairing else _NO_HIGHLIGHTS
        )


def _join_parts(*parts: str) -> str:
    return " · ".join(filter(None, parts))
