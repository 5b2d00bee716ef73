"""The table of the selected story's nearest earlier stories."""

import numpy as np

from nedviewer.diagnostics.pairing import is_same_event
from nedviewer.gui.model import formatting
from nedviewer.gui.model.state import AppState
from nedviewer.gui.widgets.earlier_stories import EarlierStoryTable, format_story_age
from nedviewer.gui.widgets.refresh import DeferredUpdate
from nedviewer.gui.widgets.table import TableColumn

_SAME_EVENT_LABELS = {True: "Same", False: "Another", None: "Unjudged"}


class NeighbourTable(EarlierStoryTable):
    """Lists the neighbours that the current run stored for the selected story."""

    def __init__(self, state: AppState) -> None:
        self._state = state
        self._rows: dict[int, tuple[str, str, str, str]] = {}
        columns = [
            TableColumn("Similarity", lambda story_index: self._rows[story_index][0], 70, numeric=True),
            TableColumn("Earlier story", lambda story_index: self._rows[story_index][1]),
            TableColumn("Event", lambda story_index: self._rows[story_index][2], 82, muted=True),
            TableColumn("Before", lambda story_index: self._rows[story_index][3], 100, numeric=True, muted=True),
        ]
        super().__init__("Neighbours", columns, state.selection)
        DeferredUpdate(self, self._update_view, state.selection.changed, state.evaluation_changed)

    def compare_next_neighbour(self) -> None:
        """Make the next neighbour the compared story, wrapping around after the last."""
        state, story_index = self._state, self._state.scored_selection
        if state.evaluation and story_index is not None:
            neighbours = [
                neighbour for neighbour in state.evaluation.scores.neighbours[story_index].tolist() if neighbour >= 0
            ]
            compared_story = state.selection.compared_story
            if neighbours:
                next_index = neighbours.index(compared_story) + 1 if compared_story in neighbours else 0
                state.selection.set_compared_story(neighbours[next_index % len(neighbours)])

    def _update_view(self) -> None:
        stream, evaluation, story_index = self._state.stream, self._state.evaluation, self._state.scored_selection
        self._rows = {}
        self.empty_text = "Select a scored story to see the earlier stories most like it."
        if stream and evaluation and story_index is not None:
            self.empty_text = "No earlier story has anything in common with this one."
            neighbours, similarities = evaluation.scores.neighbours, evaluation.scores.similarities
            for neighbour, similarity in zip(neighbours[story_index].tolist(), similarities[story_index], strict=True):
                if neighbour >= 0:
                    self._rows[neighbour] = (
                        formatting.format_number(similarity),
                        stream.stories.get_headline(neighbour),
                        _SAME_EVENT_LABELS[is_same_event(stream.events, story_index, neighbour)],
                        format_story_age(stream.stories, neighbour, story_index),
                    )
        self.set_items(np.array(list(self._rows), np.int64))
