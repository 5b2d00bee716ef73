"""The base class of the detectors that compare tf-idf vectors."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import ClassVar

import numpy as np

from nedviewer.detectors.base import Detector, DetectorState
from nedviewer.detectors.explanation import Contribution, Explanation, Match, Query
from nedviewer.detectors.history_window import HistoryWindow
from nedviewer.detectors.scores import NEIGHBOUR_COUNT, NO_SCORE, Scores
from nedviewer.detectors.search.exact import BATCH_SIZE, NeighbourSearchResult, find_neighbours
from nedviewer.detectors.search.inverted_index import InvertedIndex, Postings
from nedviewer.detectors.vector_options import VectorOptions
from nedviewer.support.arrays import Floats, Ints
from nedviewer.support.concurrency import map_prefetched
from nedviewer.support.errors import OptionError, OptionRef
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus
from nedviewer.text.counts import TermCounts
from nedviewer.text.vectors import StoryVector, TfidfVectors, TfidfWeighting

_MIN_CHUNK_SIZE = 256


class PrefetchBuffer[Result: (Scores, NeighbourSearchResult)]:
    """Holds the latest chunk of per-story results that worker threads have computed ahead of scoring.

    It stores no reference to the detector's method: that cycle would delay freeing a released detector.
    """

    _chunk: tuple[int, int, Result] | None = None

    def compute_chunks(
        self, compute: Callable[..., Result], chunks: Iterable[tuple[int, int]], progress: Progress
    ) -> Generator[int]:
        """Buffer `compute(start, stop, raise_if_cancelled)` for each of `chunks` in turn, and yield its `stop`.

        `progress` cancels it.
        """

        def compute_chunk(chunk: tuple[int, int], raise_if_cancelled: Callable[[], None]) -> tuple[int, int, Result]:
            return *chunk, compute(*chunk, raise_if_cancelled)

        with closing(map_prefetched(compute_chunk, chunks, progress)) as results:
            for start, stop, result in results:
                self._chunk = start, stop, result
                yield stop

    def get_or_compute(self, compute: Callable[[int, int], Result], start: int, stop: int) -> Result:
        """Return the results of stories `start` to `stop` from the buffer, or else from `compute`."""
        if self._chunk:
            chunk_start, chunk_stop, result = self._chunk
            if chunk_start <= start and stop <= chunk_stop:
                return result[start - chunk_start : stop - chunk_start]
        return compute(start, stop)


class VectorDetector[OptionsT: VectorOptions](Detector[OptionsT]):
    """Provides vectors, the window, neighbour search, and the handling of empty and warm-up stories."""

    evicts_history: ClassVar[bool] = False
    """Whether a story leaves the window permanently. `get_history_starts` then never decreases."""
    model_kind = "weighting"
    needs_history_text = False
    scores_from_neighbours: ClassVar[bool] = True

    def __init__(self, options: OptionsT, corpus: Corpus, stored_state: DetectorState, progress: Progress) -> None:
        super().__init__(options, corpus, stored_state, progress)
        self.window = HistoryWindow.from_text(options.window)
        if self.window.unit and len(corpus) and not corpus.stories.has_times:
            raise OptionError(
                t"{OptionRef('window', str(self.window))} is a time span, but the stories have no times; "
                t"give a number of stories"
            )
        if options.idf == "static" and options.warm_up > len(corpus):
            raise OptionError(
                t"{OptionRef('warm_up', options.warm_up)} is longer than the stream's {len(corpus):,} stories"
            )
        self.counts = TermCounts.from_corpus(corpus, options.tokenizer_options)
        weighting = self.build_weighting(progress)
        self._model_file = self.load_model_file(options.model) if options.model else None
        if self._model_file:
            from nedviewer.learning.term_model import create_model_vectors

            self.vectors: TfidfVectors = create_model_vectors(self._model_file, self.counts, weighting)
        else:
            self.vectors = TfidfVectors.from_counts(self.counts, weighting)
            self.vectors.restore_checkpoint(stored_state)
        self._prefetched = PrefetchBuffer[NeighbourSearchResult]()
        self._index = InvertedIndex()

    @abstractmethod
    def compute_novelty(self, start: int, stop: int, search_result: NeighbourSearchResult) -> Floats:
        """Return the novelty of stories `start` to `stop`, of shape (stories,), given their `search_result`.

        The value for an empty story is ignored.
        """

    @abstractmethod
    def explain_novelty(self, query: Query, vector: StoryVector) -> tuple[float, str, Ints, Floats]:
        """Explain `query`, whose `vector` is not empty.

        Returns its novelty, a summary sentence, and the indices and influence of the stories that determine it.
        """

    def build_weighting(self, progress: Progress) -> TfidfWeighting:
        """Return the tf-idf weighting of the options. Reading a background corpus reports to `progress`."""
        options = self.options
        weighting = TfidfWeighting(options.tf == "log", options.vlen, options.idf == "static", options.warm_up)
        if options.background:
            from nedviewer.detectors.background import BackgroundCorpus, with_background

            path = Path(options.background)
            self._background = BackgroundCorpus.from_path(self.corpus, path, options.tokenizer_options)
            arrays = self.load_or_restore("background", lambda: self._background.count_frequencies(progress))
            return with_background(weighting, arrays)
        return weighting

    @property
    def exponent_scale(self) -> float:
        """If positive, the search also computes `NeighbourSearchResult.means` with it."""
        return 0.0

    def get_checkpoint(self) -> DetectorState:
        return {} if self._model_file else self.vectors.get_checkpoint()

    def prefetch(self, start: int, progress: Progress) -> Generator[int]:
        return self._prefetched.compute_chunks(self._run_search, _iter_chunks(start, len(self.corpus)), progress)

    def search_neighbours(self, start: int, stop: int) -> NeighbourSearchResult:
        """Return the neighbours of stories `start` to `stop`."""
        return self._prefetched.get_or_compute(self._run_search, start, stop)

    def _run_search(
        self, start: int, stop: int, raise_if_cancelled: Callable[[], None] = lambda: None
    ) -> NeighbourSearchResult:
        rows = self.vectors.get_rows(stop)  # Prefetched even if the search is skipped.
        if not (self.scores_from_neighbours or self.needs_neighbours):
            shape = stop - start, NEIGHBOUR_COUNT
            return NeighbourSearchResult(np.full(shape, -1, np.int32), np.zeros(shape), np.zeros(stop - start))
        return find_neighbours(
            rows, start, self.get_history_starts(start, stop), NEIGHBOUR_COUNT, self.exponent_scale, raise_if_cancelled
        )

    def score_batch(self, start: int, stop: int) -> Scores:
        search_result = self.search_neighbours(start, stop)
        return self.build_scores(
            start, self.compute_novelty(start, stop, search_result), search_result.neighbours, search_result.cosines
        )

    def build_scores(self, start: int, novelty: Floats, neighbours: Ints, similarities: Floats) -> Scores:
        """Return `novelty`, `neighbours` and `similarities` of the stories from `start` as `Scores`.

        Empty, warm-up and training stories are marked.
        """
        stop = start + len(novelty)
        has_terms = np.diff(self.vectors.get_rows(stop).offsets[start:]) > 0
        is_evaluated = np.arange(start, stop) >= self.options.warm_up
        novelty = np.where(has_terms & is_evaluated, novelty, NO_SCORE)
        if self._model_file:
            is_evaluated &= ~self._model_file.compute_training_mask(self.corpus.original.stories[start:stop])
        return Scores(novelty, neighbours, similarities.astype(np.float32), is_evaluated)

    def get_history_starts(self, start: int, stop: int) -> Ints:
        """Return the oldest story in the window of each story from `start` to `stop`."""
        clock, story_indices = self.corpus.clock, np.arange(start, stop)
        now = clock.confirmed_times.take(story_indices, mode="clip") if self.evicts_history else None
        return self.window.compute_starts(clock, story_indices, now)

    def update_postings(self, start: int, stop: int) -> Postings:
        """Index stories `start` to `stop`. The result covers their windows and the stories that they evict."""
        previous = max(start - 1, 0)
        history_start = int(self.get_history_starts(previous, previous + 1)[0])
        return self._index.update_postings(self.vectors.get_rows(stop), history_start)

    def get_history_start(self, query: Query) -> int:
        return int(self.get_history_starts(query.story_index, query.story_index + 1)[0])

    def find_window_stories(self, query: Query) -> Ints:
        """Return the indices of the non-empty stories in the window of `query`."""
        return self.vectors.get_rows(query.story_index).find_non_empty_rows(self.get_history_start(query))

    def get_vector(self, query: Query) -> StoryVector:
        """Return the tf-idf vector of `query`."""
        if query.query_story is None:
            return self.vectors.get_vector(query.story_index)
        return self.vectors.build_query_vector(query.query_story, query.story_index)

    def compute_cosines(self, vector: StoryVector, stop: int) -> Floats:
        """Return the cosine of `vector` to each of the first `stop` stories."""
        return np.minimum(self.vectors.get_rows(stop).compute_dot_products(vector.terms, vector.weights), 1)

    def compute_similarities(self, query: Query) -> Floats:
        return self.compute_cosines(self.get_vector(query), query.story_index)

    def match_story(self, query: Query, earlier_index: int) -> Match:
        return self.match_vector(self.get_vector(query), earlier_index)

    def match_vector(self, vector: StoryVector, earlier_index: int) -> Match:
        """Return the cosine of `vector` to the story `earlier_index`, with each shared term's contribution."""
        terms, weights = self.vectors.get_rows(earlier_index + 1).get_row(earlier_index)
        _, query_entries, earlier_entries = np.intersect1d(vector.terms, terms, assume_unique=True, return_indices=True)
        products = vector.weights[query_entries].astype(np.float64) * weights[earlier_entries]
        return Match(
            int(earlier_index),
            min(float(products.sum()), 1.0),
            build_term_contributions(vector, query_entries, products),
        )

    def explain_score(self, query: Query) -> Explanation:
        vector = self.get_vector(query)
        if not len(vector.terms):
            return Explanation(NO_SCORE, "It has no terms, so it is never an alarm.", (), (), ())
        novelty, summary, story_indices, influence = self.explain_novelty(query, vector)
        if query.story_index < self.options.warm_up:
            novelty, summary = NO_SCORE, "It is part of the warm-up, so it has no score."
        top_indices = get_top_indices(influence)
        matches = tuple(self.match_vector(vector, story_index) for story_index in story_indices[top_indices])
        return Explanation(novelty, summary, matches, tuple(influence[top_indices].tolist()), find_unseen_terms(vector))


def _iter_chunks(start: int, stop: int) -> Iterator[tuple[int, int]]:
    """Split `start` to `stop` into chunks of growing size, so that a new run shows results promptly."""
    while start < stop:
        end = min(start + min(max(start // 3, _MIN_CHUNK_SIZE), BATCH_SIZE), stop)
        yield start, end
        start = end


def get_top_indices(values: Floats, max_count: int = NEIGHBOUR_COUNT) -> Ints:
    """Return the indices of the `max_count` largest positive `values`, descending, with ties by lower index."""
    cutoff = np.partition(values, -max_count)[-max_count] if len(values) > max_count else 0
    indices = np.flatnonzero((values >= cutoff) & (values > 0))
    return indices[np.argsort(-values[indices], kind="stable")[:max_count]]


def build_term_contributions(vector: StoryVector, entries: Iterable[int], amounts: Floats) -> tuple[Contribution, ...]:
    """Return `amounts` as contributions of the terms at `entries` of `vector`, in descending order."""
    totals: defaultdict[tuple[str, str], float] = defaultdict(float)
    for entry, amount in zip(entries, amounts.tolist(), strict=True):
        totals[vector.words[entry], vector.stems[entry]] += amount  # A learned metric's axes have one name.
    contributions = [Contribution(word, amount, stem) for (word, stem), amount in totals.items()]
    return tuple(sorted(contributions, key=lambda contribution: -contribution.amount))


def find_unseen_terms(vector: StoryVector) -> tuple[Contribution, ...]:
    """Return the terms of `vector` that occur in no earlier story, with their squared weights."""
    entries = np.flatnonzero(vector.terms >= vector.vocabulary_size)
    return build_term_contributions(vector, entries, vector.weights[entries].astype(np.float64) ** 2)
