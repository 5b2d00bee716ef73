"""The `svdd` detector."""

from dataclasses import dataclass, replace

import numpy as np

from nedviewer.detectors.explanation import Query
from nedviewer.detectors.options import option
from nedviewer.detectors.scores import NO_SCORE, Scores
from nedviewer.detectors.search.inverted_index import Postings
from nedviewer.detectors.svdd.ball import Ball
from nedviewer.detectors.svdd.base import BallDetector, BallOptions
from nedviewer.support.arrays import Floats, Ints
from nedviewer.support.formatting import pluralize
from nedviewer.text.vectors import StoryVector


@dataclass(frozen=True, kw_only=True)
class SvddOptions(BallOptions):
    """Ball options, with the soft margin and the score's scale."""

    nu: float = option(
        0.0,
        "Soft margin ν",
        "The largest share of earlier stories that may be left outside the ball. At 0 the margin is hard.",
        maximum=0.99,
    )
    score: str = option(
        "relative",
        "Score",
        "Relative novelty keeps one scale as the ball grows. The paper's score, the squared distance from "
        "the centre less R², shrinks as the stream goes on.",
        choices={"relative": "Relative to the ball", "paper": "The paper's distance"},
        advanced=True,
    )


class SvddDetector(BallDetector[SvddOptions]):
    """Novelty is the distance outside the minimum enclosing ball of the stories in the window."""

    title = "SVDD"
    summary = "A story is new when it falls outside the smallest ball around all earlier stories."
    options_type = SvddOptions

    def assign_clusters(self, postings: Postings, start: int, stop: int) -> Ints:
        return np.zeros(0, np.int32)

    def get_ball(self, query: Query) -> Ball:
        return self.decode_full_ball(query)

    def get_score_scale(self, ball: Ball) -> float:
        return 2 * ball.rho if self.options.score == "paper" else 1.0

    def build_scores(self, start: int, novelty: Floats, neighbours: Ints, similarities: Floats) -> Scores:
        relative = super().build_scores(start, novelty, neighbours, similarities)
        return self.to_paper_scores(relative, start) if self.options.score == "paper" else relative

    def to_paper_scores(self, relative: Scores, start: int = 0) -> Scores:
        """Convert this run's `relative` scores, whose first row is story `start`, to the paper's scale."""
        distances = 2 * self.rhos[start : start + len(relative)] * relative.novelty
        return replace(relative, novelty=np.where(relative.novelty == NO_SCORE, NO_SCORE, distances))

    def explain_novelty(self, query: Query, vector: StoryVector) -> tuple[float, str, Ints, Floats]:
        ball = self.get_ball(query)
        contributions = ball.compute_contributions(
            self.compute_cosines(vector, query.story_index)[ball.support_indices]
        )
        support = float(contributions.sum())
        summary = (
            f"Novelty is 1 less the pull of the ball's {pluralize(len(ball.support_indices), 'support vector')}: "
            "0 on its surface, and negative inside."
        )
        scale = self.get_score_scale(ball)
        if self.options.score == "paper":
            summary += f" The paper's score is that times 2ρ = {scale:.3g}."
        return scale * (1 - support), summary, ball.support_indices, contributions / (support or 1)
