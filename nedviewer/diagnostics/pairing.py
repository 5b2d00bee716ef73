"""Selection of the earlier story to compare a story with, and the terms that the two share."""

from dataclasses import dataclass

import numpy as np

from nedviewer.detectors.explanation import Query
from nedviewer.diagnostics.highlights import StoryHighlights, find_differing_terms
from nedviewer.runs.run import Run
from nedviewer.stream.labels import Labels
from nedviewer.text.counts import TermCounts, find_term_spans
from nedviewer.text.vectors import TfidfVectors, TfidfWeighting


@dataclass(frozen=True)
class PairExplanation:
    """The similarity between a query story and an earlier story, and the text spans that produce it."""

    earlier_index: int
    similarity: float
    rank: int
    """The 1-based rank of the earlier story by similarity."""
    query_highlights: StoryHighlights
    earlier_highlights: StoryHighlights


def is_same_event(events: Labels, story_index: int, other_index: int) -> bool | None:
    """Return whether `story_index` and `other_index` share a label in `events`, or None if either is unjudged."""
    story_events, other_events = (
        set(events.get_codes(story_index).tolist()),
        set(events.get_codes(other_index).tolist()),
    )
    return bool(story_events & other_events) if story_events and other_events else None


def find_event_neighbour(run: Run, events: Labels, story_index: int) -> int:
    """Return the earlier story most similar to `story_index` in `run` that shares a label in `events`. One must exist.

    Ties, as when vlen leaves no shared term, are broken by the cosine of untruncated vectors.
    """
    candidates = events.find_related_stories(story_index)
    candidates = candidates[candidates < story_index]
    similarities = run.detector.compute_similarities(Query(story_index))[candidates]
    best_indices = candidates[similarities == similarities.max()]
    if len(best_indices) == 1:
        return int(best_indices[0])
    rows = create_full_vectors(run).get_rows(story_index + 1)
    return int(best_indices[rows.compute_dot_products(*rows.get_row(story_index))[best_indices].argmax()])


def find_masking_story(run: Run, story_index: int) -> int:
    """Return the earlier story that most lowered the novelty of `story_index` in `run`, or -1.

    Imported scores have no explanation, so they use the nearest neighbour.
    """
    matches = () if run.is_imported else run.detector.explain_score(Query(story_index)).matches
    return matches[0].story_index if matches else int(run.scores.neighbours[story_index, 0])


def compute_similarity_rank(run: Run, story_index: int, earlier_index: int) -> int:
    """Return the 1-based rank of `earlier_index` by similarity to `story_index` in `run`."""
    positions = np.flatnonzero(run.scores.neighbours[story_index] == earlier_index)
    if len(positions):
        return int(positions[0]) + 1
    similarities = run.detector.compute_similarities(Query(story_index))
    return int((similarities > similarities[earlier_index]).sum()) + 1


def explain_pair(run: Run, story_index: int, earlier_index: int) -> PairExplanation:
    """Return the similarity, rank and highlights of `story_index` and `earlier_index` in `run`."""
    match = run.detector.match_story(Query(story_index), earlier_index)
    tokenizer_options = run.settings.tokenizer_options
    amounts = {contribution.term: max(contribution.amount, 0.0) for contribution in match.terms}
    total_amount = sum(amounts.values()) or 1.0
    shares = {term: amount / total_amount for term, amount in amounts.items()}
    counts = TermCounts.from_corpus(run.corpus, tokenizer_options)

    def find_highlights(index: int, other_index: int) -> StoryHighlights:
        title_spans, text_spans = (
            find_term_spans(text, tokenizer_options, counts.get_language(index))
            for text in run.corpus.get_masked_texts(index)
        )
        differing_terms = find_differing_terms(counts, index, other_index)
        return StoryHighlights.from_term_spans(title_spans, text_spans, shares, differing_terms)

    return PairExplanation(
        earlier_index,
        match.similarity,
        compute_similarity_rank(run, story_index, earlier_index),
        find_highlights(story_index, earlier_index),
        find_highlights(earlier_index, story_index),
    )


def create_full_vectors(run: Run) -> TfidfVectors:
    """Return tf-idf vectors with the tokenizer options and tf of `run`, but not its vlen, background or model."""
    return TfidfVectors.from_counts(
        TermCounts.from_corpus(run.corpus, run.settings.tokenizer_options),
        TfidfWeighting(run.settings.values.get("tf") == "log"),
    )
