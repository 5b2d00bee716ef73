"""A story's position relative to the SVDD ball at its arrival, and the history of a run's balls."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nedviewer.detectors.explanation import Query
from nedviewer.detectors.svdd.ball import compute_ball_novelty
from nedviewer.detectors.svdd.base import BallDetector
from nedviewer.detectors.svdd.mixture import SvddMixtureDetector
from nedviewer.detectors.svdd.solver_loop import TOLERANCE
from nedviewer.runs.run import Run
from nedviewer.support.arrays import Floats, Ints

_MAX_PLOTTED_MEMBERS = 3000  # More points would only overplot.
_TOP_CONTRIBUTOR_COUNT = 5


@dataclass(frozen=True)
class MixtureMembership:
    """A story's relation to the balls of a mixture."""

    ball_count: int
    has_joined: bool
    """Whether the story then joined the nearest ball."""
    has_created_ball: bool
    """Whether the story created a new ball."""


class StoryBallAnalysis:
    """Story `story_index` of `run` against the ball at its arrival. Construct it in a worker thread."""

    def __init__(self, run: Run, story_index: int) -> None:
        self._detector = detector = _get_ball_detector(run)
        query = Query(story_index)
        self._vector = detector.get_vector(query)
        self.story_index = story_index
        self.ball = ball = detector.get_ball(query)
        self.contributions = ball.compute_contributions(
            detector.compute_cosines(self._vector, story_index)[ball.support_indices]
        )
        """One value per support vector."""
        self.novelty = 1 - float(self.contributions.sum())
        """On the relative scale, whichever scale the run uses."""
        self.score_scale = detector.get_score_scale(ball)
        self.contribution_fractions: Floats = self.contributions / (self.contributions.sum() or 1)
        self.alphas, self.is_bounded = ball.alphas, ball.is_bounded
        self.contribution_order = np.lexsort((-self.alphas, -self.contributions))
        """Support vector indices by descending contribution, then by descending alpha."""
        self.top_contributors = self.contribution_order[
            : min(_TOP_CONTRIBUTOR_COUNT, np.count_nonzero(self.contributions))
        ]

        # Support vectors below their bound are on the surface. The other members' novelty must be computed.
        surface_indices = ball.support_indices[~self.is_bounded]
        other_indices = _downsample_members(np.setdiff1d(ball.member_indices, surface_indices, assume_unique=True))
        other_indices = np.union1d(other_indices, ball.support_indices[self.top_contributors])
        self.plotted_indices = np.union1d(other_indices, surface_indices)
        """All members or, for a large ball, those on the surface and an evenly spaced sample of the rest."""
        self.plotted_novelty = np.zeros(len(self.plotted_indices))
        self.plotted_novelty[np.searchsorted(self.plotted_indices, other_indices)] = compute_ball_novelty(
            ball, detector.vectors.get_rows(story_index), other_indices
        )

        self.mixture: MixtureMembership | None = None
        if isinstance(detector, SvddMixtureDetector):
            clusters = detector.cluster_ids
            has_joined = bool(len(ball.member_indices) and clusters[ball.member_indices[0]] == clusters[story_index])
            self.mixture = MixtureMembership(
                int(detector.count_balls(story_index + 1)[-1]), has_joined, clusters[story_index] == story_index
            )

    @property
    def has_terms(self) -> bool:
        return len(self._vector.terms) > 0

    @property
    def side(self) -> str:
        return "on" if abs(self.novelty) <= TOLERANCE else "outside" if self.novelty > 0 else "inside"

    def get_score(self, story_index: int) -> float:
        """Return the novelty of `story_index`, the query or a plotted member, against this ball on the run's scale."""
        is_query = story_index == self.story_index
        novelty = self.novelty if is_query else self.plotted_novelty[np.searchsorted(self.plotted_indices, story_index)]
        return float(novelty) * self.score_scale

    def find_shared_words(self, earlier_index: int) -> list[str]:
        """Return the words shared with story `earlier_index`, by descending contribution."""
        return [contribution.label for contribution in self._detector.match_vector(self._vector, earlier_index).terms]


@dataclass(frozen=True, eq=False)
class BallHistory:
    """Ball statistics at each story's arrival. The arrays have shape (story count,)."""

    support_vector_counts: Floats
    sizes: Floats | Ints
    """ρ or, for a mixture, the number of balls."""
    is_mixture: bool

    @classmethod
    def from_run(cls, run: Run, story_count: int) -> BallHistory:
        """Return the history of the first `story_count` stories of `run`."""
        detector = _get_ball_detector(run)
        counts = detector.support_vector_counts[:story_count]
        if isinstance(detector, SvddMixtureDetector):
            return cls(counts, detector.count_balls(story_count), True)
        return cls(counts, np.where(counts > 0, detector.rhos[:story_count], np.nan), False)


def _get_ball_detector(run: Run) -> BallDetector[Any]:
    assert isinstance(run.detector, BallDetector), f"expected a BallDetector, not {type(run.detector).__name__}"
    return run.detector


def _downsample_members(story_indices: Ints) -> Ints:
    return story_indices[
        np.linspace(0, len(story_indices) - 1, min(len(story_indices), _MAX_PLOTTED_MEMBERS)).round().astype(int)
    ]
