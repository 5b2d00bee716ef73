"""The queries that a detector answers, and its explanations of scores."""

from dataclasses import dataclass

from nedviewer.stream.stream import Stories


@dataclass(frozen=True)
class Query:
    """The story at `story_index`, or a `query_story` from outside the stream, scored as if it had that index."""

    story_index: int
    query_story: Stories | None = None


@dataclass(frozen=True)
class Contribution:
    """One addend of a sum. For a term, `label` is the word to display and `term` is the stem to highlight."""

    label: str
    amount: float
    term: str = ""


@dataclass(frozen=True)
class Estimate:
    """A property of the story or the stream that a detector inferred: its `label`, and a `description` for the user."""

    label: str
    description: str


@dataclass(frozen=True)
class Match:
    """The similarity of a query to one earlier story. Contributions are in descending order."""

    story_index: int
    similarity: float
    terms: tuple[Contribution, ...]
    """The shared terms. They sum to `similarity` or, if there is `evidence`, to its "Words" contribution."""
    evidence: tuple[Contribution, ...] = ()
    """The contribution of each kind of evidence, for a detector that fuses several. They sum to `similarity`."""


@dataclass(frozen=True)
class Explanation:
    """A query's novelty, with the earlier stories and the terms that determine it."""

    novelty: float
    summary: str
    """One sentence for the user on how the novelty follows from the matches."""
    matches: tuple[Match, ...]
    """The earlier stories that determine the score, the most influential first."""
    influence: tuple[float, ...]
    """Each match's fraction of the reduction in novelty, from 0 to 1. Unlisted stories account for the remainder."""
    unseen_terms: tuple[Contribution, ...]
    """The terms that occur in no earlier story, each with its fraction of the query's squared norm."""
    log_odds: tuple[Contribution, ...] = ()
    """If `novelty` is a probability below 1, the addends of ln(novelty / (1 - novelty))."""
    estimates: tuple[Estimate, ...] = ()
