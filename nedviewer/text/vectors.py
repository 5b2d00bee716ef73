"""Unit-length tf-idf vectors, each fixed when its story arrives."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc

from nedviewer.stream.stream import Stories
from nedviewer.support.arrays import AppendOnlyArray, Array, Floats, Ints, ensure_capacity, get_validated_array
from nedviewer.support.concurrency import IncrementalComputation
from nedviewer.support.jit import kernel
from nedviewer.support.progress import Progress
from nedviewer.text.boilerplate import SourceFrequencies, compute_query_probabilities
from nedviewer.text.counts import TermCounts
from nedviewer.text.sparse_rows import AppendOnlyRows, SparseRows


@dataclass(frozen=True)
class TermTable:
    """A value for each term, from outside the stream, with a `default`. Equal keys imply equal tables."""

    key: Hashable
    values: Mapping[str, float] = field(compare=False)
    default: float


@dataclass(frozen=True)
class TfidfWeighting:
    """A term's weight is tf · ln((N + 1) / df) · multiplier. Each vector retains its `vlen` largest weights."""

    log_tf: bool = False
    vlen: int = 0
    is_static: bool = False
    """Whether N and df come only from the background and the warm-up."""
    warm_up: int = 0
    background_size: int = 0
    background: TermTable = TermTable(None, {}, 0)
    """Document frequencies."""
    multipliers: TermTable = TermTable(None, {}, 1)
    discounts_boilerplate: bool = False
    """Whether a term's frequency within the story's source limits its idf."""


@dataclass(frozen=True, eq=False)
class StoryVector:
    """One story's sparse vector, with the stem and the display word of each term."""

    terms: Ints
    weights: Floats
    stems: list[str]
    words: list[str]
    vocabulary_size: int
    """Terms with this id or higher occur in no earlier story."""


class TfidfVectors:
    """The vectors of `counts` under `weighting`, computed on demand. Thread-safe."""

    def __init__(self, counts: TermCounts, weighting: TfidfWeighting) -> None:
        self.counts = counts
        self.weighting = weighting
        self._rows = AppendOnlyRows()
        self._frequencies, self._multipliers = np.zeros(0), AppendOnlyArray(np.float64)
        self._source_frequencies = SourceFrequencies()
        self._computation = IncrementalComputation()

    @classmethod
    def from_counts(cls, counts: TermCounts, weighting: TfidfWeighting) -> TfidfVectors:
        """Return the shared instance for `counts` and `weighting`."""
        key = cls, counts.vocabulary.tokenizer_options, weighting
        return counts.corpus.get_or_create(key, lambda: cls(counts, weighting))

    def get_rows(self, stop: int, progress: Progress | None = None) -> SparseRows:
        """Return the vectors of the first `stop` stories. Computing new ones reports to `progress`.

        Under static idf, the corpus must contain the warm-up.
        """
        self._computation.advance_to(stop, self._weight_batch, progress)
        return self._rows.rows.get_prefix(stop)

    def get_checkpoint(self) -> dict[str, Array]:
        """Return the arrays from which `restore_checkpoint` continues. There are none if a vector omits a term."""
        with self._computation.pause():
            rows = self._rows.rows
            if not rows.row_count or len(rows.terms) != len(self.counts.get_rows(rows.row_count).terms):
                return {}
            return {
                "vectors.story count": np.array([rows.row_count], np.int64),
                "vectors.weights": rows.values,
                "vectors.frequencies": self._frequencies[: len(self._multipliers)].copy(),
                **self._source_frequencies.get_checkpoint(),
            }

    def restore_checkpoint(self, arrays: Mapping[str, Array]) -> None:
        """Continue from any result of `get_checkpoint` in `arrays`. Raises ValueError if it is inconsistent."""
        if "vectors.story count" not in arrays:
            return
        story_count = int(get_validated_array(arrays, "vectors.story count", np.int64, 1)[0])
        if not 0 < story_count <= len(self.counts.corpus):
            raise ValueError(f"it has {story_count} vectors; expected 1 to {len(self.counts.corpus)}")

        def restore() -> None:
            weighting, counts = self.weighting, self.counts.get_rows(story_count)
            term_count = self.counts.get_vocabulary_size(max(story_count, weighting.warm_up * weighting.is_static))
            weights = get_validated_array(arrays, "vectors.weights", np.float32, len(counts.terms))
            frequencies = get_validated_array(arrays, "vectors.frequencies", np.float64, term_count)
            if not 0 <= weights.min(initial=0) <= weights.max(initial=0) <= 1:
                raise ValueError("vectors.weights must be from 0 to 1")
            sources = pc.unique(self.counts.corpus.original.stories.sources[:story_count]).to_pylist()
            self._source_frequencies = SourceFrequencies.from_checkpoint(arrays, sources)
            self._frequencies = frequencies.copy()
            self._multipliers.extend(_look_up_terms(weighting.multipliers, self.counts.vocabulary.terms[:term_count]))
            self._rows.extend(counts._replace(values=weights))

        self._computation.skip_to(story_count, restore)

    def get_vector(self, story_index: int) -> StoryVector:
        """Return the vector of `story_index`."""
        terms, weights = self.get_rows(story_index + 1).get_row(story_index)
        vocabulary = self.counts.vocabulary
        stems, words = [vocabulary.terms[t] for t in terms], [vocabulary.words[t] for t in terms]
        return StoryVector(terms, weights, stems, words, self.counts.get_vocabulary_size(story_index))

    def build_query_vector(self, query_story: Stories, story_index: int) -> StoryVector:
        """Return the vector of `query_story` as if it were the story at `story_index`, without changing any state."""
        query_counts = self.counts.count_query(query_story, story_index)
        _, counts = query_counts.get_rows(1).get_row(0)
        stems, vocabulary_size = query_counts.vocabulary.terms, self.counts.get_vocabulary_size(story_index)
        history = self.counts.get_rows(self.weighting.warm_up if self.weighting.is_static else story_index)
        ids = np.array([self.counts.vocabulary.ids.get(stem, -1) for stem in stems], np.int32)
        frequencies = _look_up_terms(self.weighting.background, stems)
        frequencies += np.bincount(history.terms, minlength=int(ids.max(initial=0)) + 1)[ids] * (ids >= 0)
        is_unseen = (ids < 0) | (ids >= vocabulary_size)
        ids[is_unseen] = vocabulary_size + np.arange(is_unseen.sum())
        order = np.argsort(ids)
        local = SparseRows(np.array([0, len(ids)]), np.arange(len(ids), dtype=np.int32), counts[order])
        multipliers = _look_up_terms(self.weighting.multipliers, stems)
        min_probabilities: Floats = np.zeros(0)
        if self.weighting.discounts_boilerplate and (source := query_story.sources[0].as_py()):
            same_source = np.flatnonzero(pc.equal(self.counts.corpus.stories.sources[:story_index], source))
            min_probabilities = compute_query_probabilities(self.counts.get_rows(story_index), same_source, ids[order])
        _, retained, weights = self._apply_weighting(
            local, history.row_count, frequencies[order], multipliers[order], min_probabilities
        )
        retained = order[retained]
        return StoryVector(
            ids[retained],
            weights,
            [stems[k] for k in retained],
            [query_counts.vocabulary.words[k] for k in retained],
            vocabulary_size,
        )

    def _weight_batch(self, start: int, stop: int) -> None:
        warm_up = self.weighting.warm_up if self.weighting.is_static else 0
        counts = self.counts.get_rows(max(stop, warm_up))
        old_size, new_size = len(self._multipliers), self.counts.get_vocabulary_size(counts.row_count)
        stems = self.counts.vocabulary.terms[old_size:new_size]
        self._multipliers.extend(_look_up_terms(self.weighting.multipliers, stems))
        self._frequencies = ensure_capacity(self._frequencies, new_size)
        self._frequencies[old_size:new_size] = _look_up_terms(self.weighting.background, stems)
        if start == 0:
            self._frequencies[:new_size] += np.bincount(counts.get_prefix(warm_up).terms, minlength=new_size)
        batch = counts._replace(offsets=counts.offsets[start : stop + 1])
        story_count = warm_up if self.weighting.is_static else start
        min_probabilities: Floats = np.zeros(0)
        if self.weighting.discounts_boilerplate and any(
            sources := self.counts.corpus.original.stories.sources[start:stop].to_pylist()
        ):
            min_probabilities = self._source_frequencies.add_stories(
                sources, batch.offsets[:-1], batch.offsets[1:], batch.terms
            )
        self._rows.extend(
            self._apply_weighting(batch, story_count, self._frequencies, self._multipliers.view, min_probabilities)
        )

    def _apply_weighting(
        self, counts: SparseRows, story_count: int, frequencies: Floats, multipliers: Floats, min_probabilities: Floats
    ) -> SparseRows:
        weighting = self.weighting
        document_count = weighting.background_size + story_count
        return SparseRows(
            *_compute_tfidf(
                *counts,
                frequencies,
                document_count,
                multipliers,
                min_probabilities,
                weighting.log_tf,
                weighting.is_static,
                weighting.vlen,
            )
        )


def _look_up_terms(table: TermTable, stems: list[str]) -> Floats:
    if not table.values:
        return np.full(len(stems), table.default, np.float64)
    return np.array([table.values.get(stem, table.default) for stem in stems], np.float64)


@kernel
def _compute_tfidf(
    bounds: Ints,
    count_terms: Ints,
    counts: Floats,
    frequencies: Floats,
    document_count: int,
    multipliers: Floats,
    min_probabilities: Floats,
    log_tf: bool,
    is_static: bool,
    vlen: int,
) -> tuple[Ints, Ints, Floats]:
    """Return unit vectors in CSR layout. Unless `is_static`, each story is first added to `frequencies`.

    `min_probabilities` is empty, or holds a lower bound on df / (N + 1) for each entry.
    """
    capacity = bounds[-1] - bounds[0]
    offsets = np.zeros(len(bounds), np.int64)
    terms, weights, raw_weights = np.empty(capacity, np.int32), np.empty(capacity, np.float32), np.empty(capacity)
    entry_count = 0
    for story_index in range(len(bounds) - 1):
        begin, size = bounds[story_index], bounds[story_index + 1] - bounds[story_index]
        document_count += not is_static
        for i in range(size):
            term, tf = count_terms[begin + i], np.float64(counts[begin + i])
            frequencies[term] += not is_static
            if log_tf and tf > 1:
                tf = 1 + np.log(tf)
            frequency = max(frequencies[term], 1)
            if len(min_probabilities):
                frequency = max(frequency, min_probabilities[begin - bounds[0] + i] * (document_count + 1))
            raw_weights[i] = tf * np.log((document_count + 1) / frequency) * multipliers[term]
        if 0 < vlen < size:
            _prune_weights(raw_weights[:size], vlen)
        squares = 0.0
        for i in range(size):
            squares += raw_weights[i] ** 2
        norm = np.sqrt(squares)
        for i in range(size):
            if raw_weights[i] > 0:
                terms[entry_count], weights[entry_count] = count_terms[begin + i], raw_weights[i] / norm
                entry_count += 1
        offsets[story_index + 1] = entry_count
    return offsets, terms[:entry_count], weights[:entry_count]


@kernel
def _prune_weights(weights: Floats, max_count: int) -> None:
    """Zero all but the `max_count` largest `weights`, with ties broken by the lower index."""
    # Bisect for the smallest retained weight. It is branch-free, and compiles far faster than a sort.
    low, high, larger_count = 0.0, 0.0, 0
    for weight in weights:
        high = max(high, weight)
    while larger_count < max_count:
        middle, above_count = (low + high) / 2, 0
        if middle in (low, high):
            break
        for i in range(len(weights)):
            above_count += weights[i] > middle
        if above_count > max_count:
            low = middle
        else:
            high, larger_count = middle, above_count
    tie_count = max_count - larger_count
    for i in range(len(weights)):
        if weights[i] == high and tie_count:
            tie_count -= 1
        elif weights[i] <= high:
            weights[i] = 0
