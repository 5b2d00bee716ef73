"""Search over a stream's events, for relabelling a story."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nedviewer.stream.stream import Stream, create_text_column
from nedviewer.support.arrays import Floats, Ints, Mask


class EventIndex:
    """The events of `stream`, ranked as targets for `story_index`.

    The events of its `neighbours` come first, then the others by the distance to their first story.
    """

    def __init__(self, stream: Stream, story_index: int, neighbours: Ints) -> None:
        labels = stream.events
        self.names = labels.names
        self.sizes = np.bincount(labels.codes, minlength=len(self.names))
        self.first_story_indices = np.full(len(self.names), len(stream) - 1)
        np.minimum.at(self.first_story_indices, labels.codes, labels.story_indices)
        distances: Floats = np.abs(self.first_story_indices - story_index).astype(float)
        for rank, neighbour in reversed(list(enumerate(neighbours[neighbours >= 0]))):
            distances[labels.get_codes(neighbour)] = rank - len(neighbours)
        is_candidate = self.sizes > 0
        if len(labels.get_codes(story_index)) == 1:
            is_candidate[labels.get_codes(story_index)] = False
        order = np.argsort(distances, kind="stable")
        self._order = order[is_candidate[order]]
        self._names = create_text_column(self.names).take(self._order)
        first_indices = self.first_story_indices[self._order]
        titles, texts = stream.stories.titles.take(first_indices), stream.stories.texts.take(first_indices)
        self._headlines = pc.if_else(pc.equal(titles, ""), pc.utf8_slice_codeunits(texts, 0, 160), titles)

    def is_in_use(self, name: str) -> bool:
        """Return whether the event `name` has any stories."""
        return name in self.names and bool(self.sizes[self.names.index(name)])

    def find_events(self, query: str) -> Ints:
        """Return the codes of the events whose name or first headline has each word of `query`, an exact name first."""
        match_mask = np.ones(len(self._order), bool)
        for word in query.split():
            match_mask &= _match_substring(self._names, word) | _match_substring(self._headlines, word)
        matches = self._order[match_mask]
        exact_code = self.names.index(query.strip()) if query.strip() in self.names else -1
        return matches[np.argsort(matches != exact_code, kind="stable")]


def _match_substring(column: pa.ChunkedArray, word: str) -> Mask:
    return pc.match_substring(column, word, ignore_case=True).to_numpy()
