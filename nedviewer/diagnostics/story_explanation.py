"""The data that a view needs to explain one story's score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nedviewer.detectors.explanation import Contribution, Explanation, Match, Query
from nedviewer.diagnostics.diagnosis import find_unshared_terms
from nedviewer.runs.run import Run
from nedviewer.text.vectors import TfidfVectors


@dataclass(frozen=True)
class ExplanationRequest:
    """The story of a run to explain."""

    run: Run
    story_index: int
    compared_index: int | None
    """The index of the earlier story to compare it with."""
    full_vectors: TfidfVectors | None
    """If set, the explanation includes the terms that the two stories do not share."""

    def compute_explanation(self) -> StoryExplanation:
        """Query the detector and return the explanation. Call it in a worker thread."""
        detector, query = self.run.detector, Query(self.story_index)
        if self.compared_index is None:
            return StoryExplanation(self, detector.explain_score(query), None, None)
        unshared_terms = (
            find_unshared_terms(self.full_vectors, self.story_index, self.compared_index) if self.full_vectors else None
        )
        return StoryExplanation(
            self, detector.explain_score(query), detector.match_story(query, self.compared_index), unshared_terms
        )


@dataclass(frozen=True)
class StoryExplanation:
    """The result of `request`. `match` and `unshared_terms` are None unless it asks for them."""

    request: ExplanationRequest
    explanation: Explanation
    match: Match | None
    unshared_terms: tuple[tuple[Contribution, ...], tuple[Contribution, ...]] | None


def round_to_thousandths(contributions: Sequence[Contribution], total: int) -> list[int]:
    """Return the amounts of `contributions` in thousandths, rounded so that they sum to `total`.

    >>> round_to_thousandths([Contribution("term", 0.1114)] * 3, 334)
    [112, 111, 111]
    """
    if not contributions:
        return []
    exact = np.array([1000 * contribution.amount for contribution in contributions])
    rounded = np.floor(exact).astype(int)
    increment, remainder = divmod(total - int(rounded.sum()), len(rounded))
    rounded[np.argsort(rounded - exact, kind="stable")[:remainder]] += 1
    return [int(amount) + increment for amount in rounded]
