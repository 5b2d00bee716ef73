"""The terms that describe an event, and those that a story adds to it."""

import numpy as np

from nedviewer.support.arrays import Array, Floats, Ints, Mask
from nedviewer.support.jit import kernel
from nedviewer.text.counts import TermCounts
from nedviewer.text.sparse_rows import SparseRows
from nedviewer.text.tokenizer import NUMBER

_PRIOR_FREQUENCY = 5  # Keeps a term that occurs once in the stream from outranking those of a headline.
_NUMBER_WEIGHT = 0.01


def compute_term_rarity(counts: TermCounts, vectors: SparseRows) -> Floats:
    """Return, by term id, 1 / the smoothed number of `vectors` with the term. It is near 0 for a number."""
    rows, term_count = counts.get_rows(vectors.row_count), counts.get_vocabulary_size(vectors.row_count)
    return _compute_term_rarity(rows.terms, counts.flags, vectors.terms, term_count)


@kernel
def _compute_term_rarity(count_terms: Ints, flags: Array, vector_terms: Ints, term_count: int) -> Floats:
    weights, frequencies = np.ones(term_count), np.full(term_count, _PRIOR_FREQUENCY, np.int32)
    for entry in range(len(count_terms)):
        if flags[entry] & NUMBER:
            weights[count_terms[entry]] = _NUMBER_WEIGHT
    for term in vector_terms:
        frequencies[term] += 1
    return weights / frequencies


@kernel
def _insert_top(terms: Ints, scores: Floats, term: int, score: float) -> None:
    """Insert into the descending `scores`, dropping the last. Ties go to the earlier."""
    index = len(scores) - 1
    while index and scores[index - 1] < score:
        terms[index], scores[index] = terms[index - 1], scores[index - 1]
        index -= 1
    terms[index], scores[index] = term, score


@kernel
def find_keywords(
    vectors: SparseRows, members: Ints, member_offsets: Ints, is_reprint: Mask, rarity: Floats, keyword_count: int
) -> tuple[Ints, Ints]:
    """Return each event's most central story, and its keywords as term ids padded with -1.

    Event i has `members[member_offsets[i]:member_offsets[i + 1]]`, of which reprints are ignored. A term scores
    its summed weight × √(its stories in the event × `rarity`).
    """
    offsets, terms, values = vectors
    event_count = len(member_offsets) - 1
    central_stories, keywords = np.zeros(event_count, np.int64), np.full((event_count, keyword_count), -1, np.int32)
    sums, frequencies, top_scores = np.zeros(len(rarity)), np.zeros(len(rarity), np.int32), np.zeros(keyword_count)
    for event in range(event_count):
        stories = members[member_offsets[event] : member_offsets[event + 1]]
        for story in stories:
            if story == stories[0] or not is_reprint[story]:
                for entry in range(offsets[story], offsets[story + 1]):
                    sums[terms[entry]] += values[entry]
                    frequencies[terms[entry]] += 1
        best_product = -1.0
        for story in stories:
            if story == stories[0] or not is_reprint[story]:
                product = 0.0
                for entry in range(offsets[story], offsets[story + 1]):
                    product += sums[terms[entry]] * values[entry]
                # Two stories are equally central but for rounding: the earlier gives the title.
                if product > best_product + 1e-5:
                    central_stories[event], best_product = story, product
        for index in range(keyword_count):
            top_scores[index] = 0
        for story in stories:
            for entry in range(offsets[story], offsets[story + 1]):
                term = terms[entry]
                squared_score = sums[term] ** 2 * frequencies[term] * rarity[term]
                if squared_score > top_scores[-1]:
                    _insert_top(keywords[event], top_scores, term, squared_score)
                sums[term] = frequencies[term] = 0
    return central_stories, keywords


@kernel
def find_new_terms(counts: SparseRows, vectors: SparseRows, members: Ints, is_generic: Mask, max_count: int) -> Ints:
    """Return, for each of `members`, its heaviest terms that no earlier member's `counts` have, padded with -1.

    The terms in `is_generic`, of shape (terms,), are never new.
    """
    is_seen, new_terms = is_generic.copy(), np.full((len(members), max_count), -1, np.int32)
    for row, story in enumerate(members):
        top_scores = np.zeros(max_count)
        for entry in range(vectors.offsets[story], vectors.offsets[story + 1]):
            term, score = vectors.terms[entry], np.float64(vectors.values[entry])
            if max_count and not is_seen[term] and score > top_scores[-1]:
                _insert_top(new_terms[row], top_scores, term, score)
        for entry in range(counts.offsets[story], counts.offsets[story + 1]):
            is_seen[counts.terms[entry]] = True
    return new_terms
