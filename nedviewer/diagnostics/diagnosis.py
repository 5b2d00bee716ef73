"""The diagnosis of one error: its cause, the evidence and the earlier story involved."""

from dataclasses import dataclass

import numpy as np

from nedviewer.detectors.explanation import Contribution, Match, Query
from nedviewer.detectors.vector_detector import build_term_contributions
from nedviewer.diagnostics.causes import Cause, CauseAnalysis
from nedviewer.diagnostics.pairing import compute_similarity_rank, find_event_neighbour, find_masking_story
from nedviewer.support.formatting import pluralize
from nedviewer.text.vectors import StoryVector, TfidfVectors

_EXCERPT_LENGTH = 80


@dataclass(frozen=True)
class Diagnosis:
    """The cause of one error, and the earlier story that explains it."""

    cause: Cause
    evidence: str
    """One or two sentences that can be checked against the stories."""
    match: Match | None
    """For a miss, the masking story. For a false alarm, the most similar earlier story of the same event."""
    rank: int
    """The 1-based rank of `match` among all earlier stories, by the detector's similarity."""
    query_only_terms: tuple[Contribution, ...]
    """The terms that the earlier story lacks, with their fractions of the query story's squared norm."""
    earlier_only_terms: tuple[Contribution, ...]


def diagnose_error(causes: CauseAnalysis, story_index: int) -> Diagnosis:
    """Return the diagnosis of the judged story `story_index` from `causes`. Call it in a worker thread."""
    cause, evidence = suggest_cause(causes, story_index)
    if causes.is_target[story_index]:
        earlier_index = find_masking_story(causes.run, story_index)
    else:
        earlier_index = find_event_neighbour(causes.run, causes.evaluation.stream.events, story_index)
    if earlier_index < 0:
        return Diagnosis(cause, evidence, None, 0, (), ())
    match = causes.run.detector.match_story(Query(int(story_index)), earlier_index)
    rank = compute_similarity_rank(causes.run, story_index, earlier_index)
    return Diagnosis(cause, evidence, match, rank, *find_unshared_terms(causes.vectors, story_index, earlier_index))


def suggest_cause(causes: CauseAnalysis, story_index: int) -> tuple[Cause, str]:
    """Return the cause of `story_index` in `causes`, and its evidence. It is fast: the detector is not queried."""
    cause = Cause(causes.codes[story_index])
    if cause is Cause.BOILERPLATE:
        return cause, _describe_boilerplate(causes, story_index)
    return cause, (_describe_miss if causes.is_target[story_index] else _describe_false_alarm)(
        causes, story_index, cause
    )


def find_unshared_terms(
    vectors: TfidfVectors, story_index: int, earlier_index: int
) -> tuple[tuple[Contribution, ...], tuple[Contribution, ...]]:
    """Return the terms in `vectors` exclusive to `story_index` and to `earlier_index`, by descending weight."""
    query_vector, earlier_vector = vectors.get_vector(story_index), vectors.get_vector(earlier_index)
    return _find_exclusive_terms(query_vector, earlier_vector), _find_exclusive_terms(earlier_vector, query_vector)


def _find_exclusive_terms(vector: StoryVector, other: StoryVector) -> tuple[Contribution, ...]:
    entries = np.flatnonzero(~np.isin(vector.terms, other.terms))
    return build_term_contributions(vector, entries, vector.weights[entries].astype(np.float64) ** 2)


def _describe_boilerplate(causes: CauseAnalysis, story_index: int) -> str:
    passage, fraction = causes.find_main_passage(story_index), min(causes.boilerplate_fractions[story_index], 1)
    total = "its cosine to the nearest story" if causes.is_target[story_index] else "its weight"
    excerpt = passage.text[:_EXCERPT_LENGTH] + "…" * (len(passage.text) > _EXCERPT_LENGTH)
    return (
        f"Text that repeats in unrelated stories makes {fraction:.0%} of {total}: "
        f"“{excerpt}” is in {len(passage.story_indices):,} stories."
    )


def _describe_miss(causes: CauseAnalysis, story_index: int, cause: Cause) -> str:
    nearest_index, cosine = causes.nearest_indices[story_index], causes.nearest_cosines[story_index]
    if cause is Cause.TOO_SHORT:
        return f"It has {_describe_length(causes, story_index)}, so there is little to set it apart."
    if nearest_index < 0:
        return "It shares no term with any story in its history, yet it scored below the threshold."
    label_clause = (
        "in another event" if causes.evaluation.stream.events.is_labelled[nearest_index] else "that is unjudged"
    )
    match cause:
        case Cause.WRONG_LABEL:
            return f"It is a near-copy (cosine {cosine:.2f}) of an earlier story {label_clause}."
        case Cause.CUT_BY_VLEN:
            return (
                f"Cut to {pluralize(causes.vlen, 'term')}, its cosine to an earlier story {label_clause} is "
                f"{causes.truncated_cosines[story_index]:.2f}. With all terms it is {cosine:.2f}."
            )
        case Cause.NOTHING_CLOSE:
            return (
                f"Its nearest story has a cosine of {cosine:.2f}, lower than for most first stories. "
                "Weak matches add up to hold it down, or the threshold is high."
            )
    return f"It resembles an earlier story {label_clause}, with a cosine of {cosine:.2f}."


def _describe_false_alarm(causes: CauseAnalysis, story_index: int, cause: Cause) -> str:
    neighbour_index, cosine = causes.event_neighbour_indices[story_index], causes.event_cosines[story_index]
    match cause:
        case Cause.OUTSIDE_WINDOW:
            return (
                f"A story of its event has a cosine of {cosine:.2f}, but had left the history: "
                f"it came {pluralize(int(story_index - neighbour_index), 'story', 'stories')} earlier."
            )
        case Cause.WRONG_LABEL if causes.is_near_duplicate[story_index]:
            return f"It is a near-copy (cosine {causes.nearest_cosines[story_index]:.2f}) of a story outside its event."
        case Cause.WRONG_LABEL:
            return f"It has almost nothing in common with its event's earlier stories (cosine {cosine:.3f})."
        case Cause.CUT_BY_VLEN:
            return (
                f"With all terms, its cosine to a story of its event is {cosine:.2f}. "
                f"Cut to {pluralize(causes.vlen, 'term')}, it is {causes.truncated_cosines[story_index]:.2f}."
            )
        case Cause.TOO_SHORT if causes.is_short[story_index]:
            return f"It has {_describe_length(causes, story_index)}, so there is little to match."
        case Cause.TOO_SHORT:
            return (
                f"The closest story of its event has {_describe_length(causes, neighbour_index)}, "
                "so there is little to match."
            )
        case Cause.CLOSE_MATCH_UNUSED:
            return (
                f"A story of its event has a cosine of {cosine:.2f}, higher than for most later stories. "
                "The detector gave it little weight, or the threshold is low."
            )
    return f"It shares few words with its event's earlier stories: the best cosine is {cosine:.2f}."


def _describe_length(causes: CauseAnalysis, story_index: int) -> str:
    return f"{pluralize(int(causes.lengths[story_index]), 'term')} where {causes.median_length:.0f} is usual"
