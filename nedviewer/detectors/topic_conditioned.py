"""The `topic-conditioned` detector."""

from collections.abc import Callable, Generator
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np

from nedviewer.detectors.base import Detector, DetectorState
from nedviewer.detectors.explanation import Explanation, Match, Query
from nedviewer.detectors.nearest_neighbour import NearestNeighbourDetector
from nedviewer.detectors.options import OptionKind, option, reuse_option
from nedviewer.detectors.scores import NEIGHBOUR_COUNT, Scores
from nedviewer.detectors.vector_detector import PrefetchBuffer
from nedviewer.detectors.vector_options import TextOptions, VectorOptions
from nedviewer.stream.stream import Stories
from nedviewer.support.arrays import AppendOnlyArray, Floats, Ints
from nedviewer.support.concurrency import IncrementalComputation
from nedviewer.support.errors import OptionError, OptionRef
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus

_BATCH_SIZE = 2048


@dataclass(frozen=True, kw_only=True)
class TopicOptions(TextOptions):
    """Text and vector options, with the file of labelled stories for the classifier."""

    model: str = option(
        "",
        "Model",
        "The labelled history that gives each story its category, from the Metrics page or "
        "the topics that `nedviewer classify` saves.",
        kind=OptionKind.FILE,
    )
    vlen: int = reuse_option(VectorOptions, "vlen")
    tf: str = reuse_option(VectorOptions, "tf")


@dataclass(frozen=True)
class _TopicQuery(Query):
    """A query whose indices are local to one category."""

    history_start: int = 0


class _TopicDetector(NearestNeighbourDetector):
    """Nearest neighbour on one category's stories, as a separate corpus with its own idf.

    The window is that of the full stream, where `story_indices` holds each story's index.
    """

    def __init__(self, parent: NearestNeighbourDetector) -> None:
        super().__init__(replace(parent.options, window=""), Corpus(Stories.from_texts([])), {}, Progress())
        self.story_indices = AppendOnlyArray(np.int64)
        self._parent = parent

    def add_stories(self, stories: Stories, story_indices: Ints) -> None:
        self.corpus.grow_to(self.corpus.stories.concatenate(stories))
        self.counts.assign_languages(self._parent.counts.get_languages(story_indices[-1] + 1)[story_indices])
        self.story_indices.extend(story_indices)

    def count_before(self, story_index: int) -> int:
        """Return how many of the category's stories precede `story_index` in the full stream."""
        return int(np.searchsorted(self.story_indices.view, story_index))

    def get_history_starts(self, start: int, stop: int) -> Ints:
        clock, story_indices = self._parent.corpus.clock, self.story_indices.view
        batch_indices = story_indices[start:stop]
        return np.searchsorted(story_indices, self._parent.window.compute_starts(clock, batch_indices))

    def get_history_start(self, query: Query) -> int:
        assert isinstance(query, _TopicQuery)
        return query.history_start


class TopicConditionedDetector(Detector[TopicOptions]):
    """Classifies each story by kNN, and scores it by nearest neighbour within its category."""

    title = "Topic-conditioned"
    summary = "Sorts stories into categories learned from labels, and looks for the nearest within each."
    options_type = TopicOptions
    model_kind = "topics"
    requires_model = True

    def __init__(self, options: TopicOptions, corpus: Corpus, stored_state: DetectorState, progress: Progress) -> None:
        from nedviewer.learning.topic_classifier import TopicClassifier

        super().__init__(options, corpus, stored_state, progress)
        if not options.model:
            raise OptionError(
                t"topic-conditioned detection needs a {OptionRef('model')} of your categories: "
                t"make one with “Detect by category” on the Metrics page, "
                t"or with classify and {OptionRef('save_topics')}"
            )
        self._model_file = self.load_model_file(options.model)
        self._classifier = TopicClassifier(self._model_file)
        # It never scores: it provides the window and the term counts of the full stream.
        self._parent = NearestNeighbourDetector(
            VectorOptions(**asdict(replace(options, model=""))), corpus, {}, progress
        )
        self._category_codes = AppendOnlyArray(np.int64)
        self._topics: dict[int, _TopicDetector] = {}
        self._prefetched = PrefetchBuffer[Scores]()
        self._classification = IncrementalComputation(_BATCH_SIZE)

    def prefetch(self, start: int, progress: Progress) -> Generator[int]:
        # Large chunks, because every batch has a fixed cost for each category.
        stop = len(self.corpus)

        chunks = ((first, min(first + _BATCH_SIZE, stop)) for first in range(start, stop, _BATCH_SIZE))
        return self._prefetched.compute_chunks(self._compute_scores, chunks, progress)

    def score_batch(self, start: int, stop: int) -> Scores:
        return self._prefetched.get_or_compute(self._compute_scores, start, stop)

    def _compute_scores(self, start: int, stop: int, raise_if_cancelled: Callable[[], None] = lambda: None) -> Scores:
        codes = self._get_categories(stop, raise_if_cancelled)[start:]
        novelty, neighbours = np.empty(len(codes)), np.empty((len(codes), NEIGHBOUR_COUNT), np.int32)
        similarities = np.empty(neighbours.shape, np.float32)
        for code in np.unique(codes).tolist():
            raise_if_cancelled()
            topic, row_mask = self._topics[code], codes == code
            topic_scores = topic.score_batch(topic.count_before(start), topic.count_before(stop))
            novelty[row_mask], similarities[row_mask] = topic_scores.novelty, topic_scores.similarities
            neighbours[row_mask] = np.where(
                topic_scores.neighbours < 0, -1, topic.story_indices.view[topic_scores.neighbours]
            )
        is_evaluated = ~self._model_file.compute_training_mask(self.corpus.original.stories[start:stop])
        return Scores(novelty, neighbours, similarities, is_evaluated)

    def explain_score(self, query: Query) -> Explanation:
        code, topic, topic_query = self._to_topic_query(query)
        explanation = topic.explain_score(topic_query)
        matches = tuple(
            replace(match, story_index=int(topic.story_indices.view[match.story_index]))
            for match in explanation.matches
        )
        summary = f"It was put in “{self._classifier.names[code]}”, and compared with that category alone."
        return replace(explanation, summary=f"{summary} {explanation.summary}", matches=matches)

    def match_story(self, query: Query, earlier_index: int) -> Match:
        code, topic, topic_query = self._to_topic_query(query)
        if self._get_categories(earlier_index + 1)[earlier_index] != code:
            return Match(int(earlier_index), 0.0, ())
        return replace(
            topic.match_story(topic_query, topic.count_before(earlier_index)), story_index=int(earlier_index)
        )

    def compute_similarities(self, query: Query) -> Floats:
        _, topic, topic_query = self._to_topic_query(query)
        similarities = np.zeros(query.story_index)
        similarities[topic.story_indices.view[: topic_query.story_index]] = topic.compute_similarities(topic_query)
        return similarities

    def get_history_start(self, query: Query) -> int:
        return self._parent.get_history_start(query)

    def _to_topic_query(self, query: Query) -> tuple[int, _TopicDetector, _TopicQuery]:
        if query.query_story is None:
            code = int(self._get_categories(query.story_index + 1)[-1])
        else:
            self._get_categories(query.story_index)
            code = int(
                self._classifier.predict_categories(
                    self._parent.counts.count_query(query.query_story, query.story_index), 0, 1
                )[0]
            )
        topic = self._get_topic(code)
        history_start = topic.count_before(self.get_history_start(query))
        return code, topic, _TopicQuery(topic.count_before(query.story_index), query.query_story, history_start)

    def _get_categories(self, stop: int, raise_if_cancelled: Callable[[], None] = lambda: None) -> Ints:
        """Return the category codes of the first `stop` stories, classifying any that are new."""
        self._classification.advance_to(stop, partial(self._classify_batch, raise_if_cancelled))
        return self._category_codes.view[:stop]

    def _classify_batch(self, raise_if_cancelled: Callable[[], None], start: int, stop: int) -> None:
        raise_if_cancelled()
        codes, batch = (
            self._classifier.predict_categories(self._parent.counts, start, stop),
            self.corpus.stories[start:stop],
        )
        for code in np.unique(codes).tolist():
            rows = np.flatnonzero(codes == code)
            stories = Stories(batch.titles.take(rows), batch.texts.take(rows), batch.times[rows])
            self._get_topic(code).add_stories(stories, start + rows)
        self._category_codes.extend(codes)

    def _get_topic(self, code: int) -> _TopicDetector:
        return self._topics.get(code) or self._topics.setdefault(code, _TopicDetector(self._parent))
