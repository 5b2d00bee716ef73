"""The embeddings and neighbour lists that one model gives to a range of stories."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nedviewer.detectors.base import DetectorState
from nedviewer.detectors.explanation import Query
from nedviewer.detectors.fused.embedding_search import (
    CentredEmbeddings,
    QuantizedVectors,
    compute_candidate_cosines,
    find_nearest_embeddings,
)
from nedviewer.detectors.fused.lexical_features import LexicalSearch
from nedviewer.detectors.fused.neighbour_log import LinkLookup, NeighbourLog
from nedviewer.support.arrays import Floats, Ints
from nedviewer.support.progress import Progress
from nedviewer.text.embeddings.run_model import RunEmbeddingModel

_EMBEDDINGS_KEY = "embeddings"
_CANDIDATE_COUNT = 5


class EmbeddingMatches(NamedTuple):
    """The `candidates` (stories, candidates) that are nearest in meaning to consecutive stories, padded with -1."""

    candidates: Ints
    compare: Callable[[Ints], Floats]
    """Maps any candidates to their cosines, nearest cosines and best links: shape (3, stories, candidates)."""


class EmbeddingIndex:
    """The stories of `search` from `start`, embedded by `model` and restored from `stored_state`.

    Loading the model reports to `progress`. A story before `start` is never a candidate, and has a cosine of 0.
    """

    def __init__(
        self,
        model: RunEmbeddingModel,
        search: LexicalSearch,
        start: int,
        stored_state: DetectorState,
        progress: Progress,
    ) -> None:
        self.model, self._search, self._start = model, search, start
        if stored_state:
            embeddings = stored_state[_EMBEDDINGS_KEY]
        else:
            embeddings = np.zeros((0, model.load_encoder(progress).dimension_count), np.int8)
        # Both are indexed by row, which is the story index minus `start`.
        self._centred = CentredEmbeddings(embeddings)
        self._log = NeighbourLog(
            "meaning", _CANDIDATE_COUNT, len(search.corpus) - start, stored_state, nearest_only=search.is_legacy
        )

    @property
    def stop(self) -> int:
        """The index of the next story to embed."""
        return self._start + len(self._centred.embeddings)

    def get_state(self) -> DetectorState:
        """Return the arrays to store with the run."""
        return {_EMBEDDINGS_KEY: self._centred.embeddings, **self._log.get_state(), **self.model.get_state()}

    def advance_to(self, stop: int) -> EmbeddingMatches:
        """Embed the stories from `self.stop` to `stop`, and return their matches."""
        start = self.stop
        self._centred.extend(self.model.encode_stories(self._search.corpus.stories[start:stop]))
        queries = self._centred.get_range(start - self._start, stop - self._start)
        rows, cosines = self._find_nearest_rows(queries, start, self._search.get_history_starts(start, stop))
        return self._build_matches(queries, rows, self._log.extend(rows, cosines))

    def match_query(self, query: Query) -> EmbeddingMatches:
        """Return the matches of `query`, without changing any state."""
        row = query.story_index - self._start
        if query.query_story is None:
            queries = self._centred.get_range(row, row + 1)
        else:
            queries = self._centred.centre_query(self.model.encode_stories(query.query_story), row)
        history_starts = np.array([self._search.get_history_start(query)])
        rows, _ = self._find_nearest_rows(queries, query.story_index, history_starts)
        return self._build_matches(queries, rows, self._log.get_links_before(row))

    def _get_history(self) -> QuantizedVectors:
        return self._centred.get_range(0, self.stop - self._start)

    def _find_nearest_rows(self, queries: QuantizedVectors, start: int, history_starts: Ints) -> tuple[Ints, Floats]:
        first_rows = np.maximum(history_starts - self._start, 0)
        return find_nearest_embeddings(queries, self._get_history(), start - self._start, first_rows, _CANDIDATE_COUNT)

    def _build_matches(
        self, queries: QuantizedVectors, nearest_rows: Ints, look_up_links: LinkLookup
    ) -> EmbeddingMatches:
        history, log, start = self._get_history(), self._log, self._start

        def compare(candidates: Ints) -> Floats:
            rows = np.maximum(candidates - start, -1)
            cosines = compute_candidate_cosines(queries, history, rows).clip(0, 1)
            return np.where(rows >= 0, [cosines, log.get_nearest_cosines(rows), look_up_links(rows)], 0)

        return EmbeddingMatches(np.where(nearest_rows >= 0, nearest_rows + start, -1), compare)
