"""Single-pass clustering with time decay, and the `cluster` detector."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nedviewer.detectors.base import DetectorState
from nedviewer.detectors.explanation import Query
from nedviewer.detectors.options import option
from nedviewer.detectors.search.exact import NeighbourSearchResult
from nedviewer.detectors.search.inverted_index import Postings, add_cosines
from nedviewer.detectors.vector_detector import VectorDetector
from nedviewer.detectors.vector_options import VectorOptions
from nedviewer.stream.clock import StreamClock
from nedviewer.support.arrays import AppendOnlyArray, Floats, Ints, ensure_capacity
from nedviewer.support.formatting import pluralize
from nedviewer.support.jit import kernel
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus
from nedviewer.text.vectors import StoryVector

_DAY_MICROSECONDS = 86_400e6


@dataclass(frozen=True, kw_only=True)
class ClusteringOptions(VectorOptions):
    """The join threshold and the decay time of single-pass clustering."""

    join: float = option(
        0.3,
        "Join at",
        "A story joins its closest cluster when their similarity reaches this; otherwise it starts a new "
        "one. It is not the alarm threshold.",
        minimum=0.001,
        maximum=1,
    )
    fade: float = option(
        60.0,
        "Fade (days)",
        "A cluster's similarity falls evenly to nothing over this many days after its last story. "
        "0 turns fading off, and an undated stream has none.",
        maximum=100_000,
    )


class ClusterTable(NamedTuple):
    """Arrays of shape (stories,). A cluster's id is the index of its first story. Detected events use it too."""

    cluster_ids: Ints
    squared_norms: Floats
    """For each cluster, the squared norm of the sum of its vectors in the window."""
    newest_indices: Ints


@kernel
def add_member(clusters: ClusterTable, story_index: int, cluster_id: int, product: float) -> None:
    """Add `story_index` to `cluster_id`, with whose sum its unit vector has the dot `product` (0 for a new cluster)."""
    clusters.cluster_ids[story_index], clusters.newest_indices[cluster_id] = cluster_id, story_index
    clusters.squared_norms[cluster_id] += 2 * product + 1


class OnlineClustering:
    """Incremental clustering under `options`, resumed from `stored_state` if that is not empty."""

    def __init__(self, options: ClusteringOptions, stored_state: DetectorState) -> None:
        self._join_threshold = options.join
        self._decay_rate = 1 / (options.fade * _DAY_MICROSECONDS) if options.fade else 0.0
        self._history_start = int(stored_state.get("clusters.oldest", [0])[0])
        self._cluster_ids = AppendOnlyArray(np.int32, initial=stored_state.get("clusters.groups", ()))
        self._clusters = ClusterTable(
            self.cluster_ids.copy(),
            np.array(stored_state.get("clusters.squares", ()), np.float64),
            np.array(stored_state.get("clusters.newest", ()), np.int32),
        )
        # Scratch buffers, all zero between uses.
        self._cosines, self._sums = np.zeros(0, np.float32), np.zeros(0)

    @property
    def cluster_ids(self) -> Ints:
        """For each story so far, the index of the first story of its cluster."""
        return self._cluster_ids.view

    def get_state(self) -> DetectorState:
        """Return the arrays that the constructor resumes from."""
        return {
            "clusters.oldest": np.array([self._history_start]),
            "clusters.groups": self.cluster_ids,
            "clusters.squares": self._clusters.squared_norms[: len(self.cluster_ids)].copy(),
            "clusters.newest": self._clusters.newest_indices[: len(self.cluster_ids)].copy(),
        }

    def assign_clusters(self, postings: Postings, clock: StreamClock, history_starts: Ints) -> Floats:
        """Cluster the next stories, and return each one's similarity to its closest cluster, of shape (batch,).

        `postings` and `clock` cover those stories. `history_starts` (batch,) is the oldest story in each one's window.
        """
        start = len(self.cluster_ids)
        stop = start + len(history_starts)
        self._clusters = ClusterTable(*(ensure_capacity(column, stop) for column in self._clusters))
        self._cosines, self._sums = ensure_capacity(self._cosines, stop), ensure_capacity(self._sums, stop)
        similarities = _assign_clusters(
            postings,
            self._clusters,
            self._cosines,
            self._sums,
            clock.arrival_times,
            clock.confirmed_times,
            clock.history_times,
            start,
            self._history_start,
            history_starts,
            self._join_threshold,
            self._decay_rate,
        )
        self._history_start = int(history_starts[-1])
        self._cluster_ids.extend(self._clusters.cluster_ids[start:stop])
        return similarities

    def compute_decay(self, ages: Ints) -> Floats:
        """Return the similarity multiplier of clusters whose newest stories are `ages` microseconds old."""
        return np.maximum(1 - ages * self._decay_rate, 0)


class ClusterDetector(VectorDetector[ClusteringOptions]):
    """Novelty is 1 minus the time-decayed similarity to the closest cluster centroid."""

    title = "Clustering"
    summary = "Groups stories as they arrive. A story is new when it fits no recent group."
    evicts_history = True
    options_type = ClusteringOptions
    scores_from_neighbours = False

    def __init__(
        self, options: ClusteringOptions, corpus: Corpus, stored_state: DetectorState, progress: Progress
    ) -> None:
        super().__init__(options, corpus, stored_state, progress)
        self._clustering = OnlineClustering(options, stored_state)

    def compute_novelty(self, start: int, stop: int, search_result: NeighbourSearchResult) -> Floats:
        postings = self.update_postings(start, stop)
        return 1 - self._clustering.assign_clusters(postings, self.corpus.clock, self.get_history_starts(start, stop))

    def get_state(self) -> DetectorState:
        return {**super().get_state(), **self._clustering.get_state()}

    def explain_novelty(self, query: Query, vector: StoryVector) -> tuple[float, str, Ints, Floats]:
        story_indices = self.find_window_stories(query)
        cosines = self.compute_cosines(vector, query.story_index)[story_indices]
        if not cosines.any():
            return 1.0, "It shares no term with any cluster.", story_indices[:0], cosines[:0]
        _, clusters = np.unique(self._clustering.cluster_ids[story_indices], return_inverse=True)
        sums, sizes = np.bincount(clusters, cosines), np.bincount(clusters)
        newest = np.zeros(len(sums), np.int64)
        np.maximum.at(newest, clusters, story_indices)
        clock = self.corpus.clock
        now = clock.arrival_times.take(query.story_index, mode="clip")
        decay_factors = self._clustering.compute_decay(now - clock.history_times[newest])

        # A sum of n non-negative unit vectors has a norm of at least √n. This bound prunes most centroids.
        upper_bounds = decay_factors * sums / np.sqrt(sizes)
        closest, best_similarity = 0, 0.0
        for cluster in np.argsort(-upper_bounds, kind="stable"):
            if upper_bounds[cluster] <= best_similarity:
                break
            similarity = (
                decay_factors[cluster] * sums[cluster] / self._compute_sum_norm(story_indices[clusters == cluster])
            )
            if similarity > best_similarity:
                closest, best_similarity = cluster, similarity
        if not best_similarity:
            return 1.0, "Every cluster that it shares a term with has faded away.", story_indices[:0], cosines[:0]
        size_text = pluralize(sizes[closest], "story", "stories")
        decay_text = (
            f", of which {decay_factors[closest]:.0%} is left after fading" if decay_factors[closest] < 1 else ""
        )
        summary = f"Novelty is 1 less the similarity to the centroid of the closest cluster ({size_text}){decay_text}."
        member_mask = clusters == closest
        return (
            1 - min(float(best_similarity), 1.0),
            summary,
            story_indices[member_mask],
            cosines[member_mask] / sums[closest],
        )

    def _compute_sum_norm(self, story_indices: Ints) -> float:
        """Return the norm of the sum of the vectors of `story_indices`."""
        rows = self.vectors.get_rows(story_indices[-1] + 1)
        terms, weights = (np.concatenate(column) for column in zip(*map(rows.get_row, story_indices), strict=True))
        return float(np.linalg.norm(np.bincount(terms, weights)))


@kernel
def _assign_clusters(
    postings: Postings,
    clusters: ClusterTable,
    cosines: Floats,
    sums: Floats,
    arrival_times: Ints,
    confirmed_times: Ints,
    history_times: Ints,
    start: int,
    history_start: int,
    history_starts: Ints,
    join_threshold: float,
    decay_rate: float,
) -> Floats:
    cluster_ids, squared_norms, newest_indices = clusters
    similarities = np.zeros(len(history_starts))
    active_start = history_start
    for row in range(len(history_starts)):
        story_index = start + row
        while history_start < history_starts[row]:
            _evict_story(postings, clusters, cosines, history_start)
            history_start += 1
        # A fully decayed cluster is never joined again, so its stories are skipped.
        active_start = max(active_start, history_start)
        while (
            active_start < story_index
            and (confirmed_times[story_index] - history_times[newest_indices[cluster_ids[active_start]]]) * decay_rate
            >= 1
        ):
            active_start += 1
        window = range(np.uint64(active_start), np.uint64(story_index))
        add_cosines(postings, story_index, 1.0, active_start, story_index, cosines)
        for other_index in window:
            sums[np.uint32(cluster_ids[other_index])] += cosines[other_index]
            cosines[other_index] = 0
        closest, best_similarity, product = story_index, 0.0, 0.0
        for other_index in window:
            cluster_id = np.uint32(cluster_ids[other_index])
            if sums[cluster_id] ** 2 > best_similarity**2 * squared_norms[cluster_id] and sums[cluster_id]:
                decay = 1 - (arrival_times[story_index] - history_times[newest_indices[cluster_id]]) * decay_rate
                similarity = decay * sums[cluster_id] / np.sqrt(squared_norms[cluster_id])
                if similarity > best_similarity:
                    closest, best_similarity, product = int(np.int64(cluster_id)), similarity, sums[cluster_id]
            sums[cluster_id] = 0
        if best_similarity < join_threshold:
            closest, product = story_index, 0.0
        add_member(clusters, story_index, closest, product)
        similarities[row] = min(best_similarity, 1.0)
    return similarities


@kernel
def _evict_story(postings: Postings, clusters: ClusterTable, cosines: Floats, story_index: int) -> None:
    """Subtract `story_index`, the oldest story in the window, from its cluster's centroid."""
    cluster_id = clusters.cluster_ids[story_index]
    stop = clusters.newest_indices[cluster_id] + 1
    add_cosines(postings, story_index, 1.0, story_index + 1, stop, cosines)
    product = 0.0
    for other_index in range(story_index + 1, stop):
        product += cosines[other_index] * (clusters.cluster_ids[other_index] == cluster_id)
        cosines[other_index] = 0
    clusters.squared_norms[cluster_id] -= 2 * product + 1
