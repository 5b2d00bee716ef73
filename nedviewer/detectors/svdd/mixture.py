"""The `svdd-mixture` detector."""

from dataclasses import dataclass, replace

import numpy as np

from nedviewer.detectors.base import DetectorState
from nedviewer.detectors.clustering import ClusteringOptions, OnlineClustering
from nedviewer.detectors.explanation import Query
from nedviewer.detectors.search.inverted_index import Postings
from nedviewer.detectors.svdd.ball import Ball, find_closest_ball
from nedviewer.detectors.svdd.base import BallDetector, BallOptions
from nedviewer.support.arrays import Floats, Ints
from nedviewer.support.formatting import pluralize
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus
from nedviewer.text.vectors import StoryVector


@dataclass(frozen=True, kw_only=True)
class SvddMixtureOptions(ClusteringOptions, BallOptions):
    """Clustering and ball options."""

    vlen: int = 100


class SvddMixtureDetector(BallDetector[SvddMixtureOptions]):
    """Each cluster has its own ball, and novelty is the minimum over the balls."""

    title = "SVDD mixture"
    summary = "Keeps a ball around each cluster of stories. A story is new when it falls outside them all."
    options_type = SvddMixtureOptions

    def __init__(
        self, options: SvddMixtureOptions, corpus: Corpus, stored_state: DetectorState, progress: Progress
    ) -> None:
        super().__init__(options, corpus, stored_state, progress)
        self._clustering = OnlineClustering(options, stored_state)

    @property
    def cluster_ids(self) -> Ints:
        """For each story so far, the index of the first story of its ball."""
        return self._clustering.cluster_ids

    def count_balls(self, stop: int) -> Ints:
        """Return how many balls have a member in the window of each of the first `stop` stories."""
        story_indices = self.vectors.get_rows(stop).find_non_empty_rows()
        cluster_ids, newest = self.cluster_ids[story_indices], np.full(stop, -1)
        np.maximum.at(newest, cluster_ids, story_indices)
        first_indices = story_indices[cluster_ids == story_indices]
        expired_counts = np.searchsorted(np.sort(newest[first_indices]), self.get_history_starts(0, stop))
        return np.searchsorted(first_indices, np.arange(stop)) - expired_counts

    def assign_clusters(self, postings: Postings, start: int, stop: int) -> Ints:
        self._clustering.assign_clusters(postings, self.corpus.clock, self.get_history_starts(start, stop))
        return self.cluster_ids

    def get_state(self) -> DetectorState:
        return {**super().get_state(), **self._clustering.get_state()}

    def get_ball(self, query: Query) -> Ball:
        return self._find_closest_ball(query, self.get_vector(query))[0]

    def explain_novelty(self, query: Query, vector: StoryVector) -> tuple[float, str, Ints, Floats]:
        ball, contributions = self._find_closest_ball(query, vector)
        support = float(contributions.sum())
        if not support:
            return 1.0, "It shares no term with a support vector of any ball.", ball.support_indices, contributions
        size_text = pluralize(len(ball.member_indices), "story", "stories")
        summary = (
            f"Novelty is 1 less the pull of the support vectors of the closest ball, which is around {size_text}: "
            "0 on its surface, and negative inside."
        )
        return 1 - support, summary, ball.support_indices, contributions / support

    def _find_closest_ball(self, query: Query, vector: StoryVector) -> tuple[Ball, Floats]:
        full_ball, cluster_ids = self.decode_full_ball(query), self.cluster_ids
        contributions = full_ball.compute_contributions(
            self.compute_cosines(vector, query.story_index)[full_ball.support_indices]
        )
        closest, _ = find_closest_ball(cluster_ids, full_ball.support_indices, contributions)
        mask, member_indices = (
            cluster_ids[full_ball.support_indices] == closest,
            full_ball.member_indices[cluster_ids[full_ball.member_indices] == closest],
        )
        ball = replace(
            full_ball,
            member_indices=member_indices,
            support_indices=full_ball.support_indices[mask],
            weights=full_ball.weights[mask],
        )
        return ball, contributions[mask]
