"""Per-term attributes, fixed at each story's arrival: position, document frequency and name score."""

from typing import NamedTuple

import numpy as np

from nedviewer.stream.stream import Stories
from nedviewer.support.arrays import AppendOnlyArray, Array, Floats, Ints, Mask, ensure_capacity
from nedviewer.support.concurrency import IncrementalComputation
from nedviewer.support.jit import kernel
from nedviewer.text.counts import LOWER_CASE, PROPER_NOUN
from nedviewer.text.sparse_rows import SparseRows
from nedviewer.text.tokenizer import NUMBER
from nedviewer.text.vectors import StoryVector, TfidfVectors

# Column indices of `attributes`, of `totals`, and of the result of `compute_overlaps`.
_POSITION, _FREQUENCY, _NAME_SCORE, _IS_NUMBER = range(4)
_LEAD_NORM, _NAME_WEIGHT, _RARITY, _OPENING_NORM, _NUMBER_WEIGHT = range(5)
WORDS, LEAD, OPENING, BREADTH, NAMES, RARE_WORDS, NAME_CONFLICT, NUMBER_CONFLICT = range(OVERLAP_COUNT := 8)

_UINT16_MAX = np.iinfo(np.uint16).max
# The first-occurrence positions at which the lead and opening weights fall to 1/2, and the earliness to 1/√2.
_LEAD_TERMS, _OPENING_TERMS, _EARLY_TERMS = 60, 12, 30
_CASELESS_NAME_SCORE = 0.7


class TermProfile(NamedTuple):
    """Sparse vectors, with uint16 `attributes` (entries, 4) and `totals` (stories, 5)."""

    offsets: Ints
    terms: Ints
    values: Floats
    attributes: Array
    totals: Floats


class _NameContext(NamedTuple):
    """The inputs of the name score, other than capitalisation, for the stories from `first_index`."""

    uses_rarity: bool
    first_index: int
    is_german: Mask
    """Shape (stories,). German capitalises every noun."""
    is_caseless: Mask
    """By term id."""


class TermProfileStore:
    """The profiles of the stories of `vectors`, computed on demand. Thread-safe.

    With `uses_rarity`, rarity identifies names where capitals do not: in caseless scripts and stories, and in German.
    """

    def __init__(self, vectors: TfidfVectors, uses_rarity: bool) -> None:
        self._uses_rarity, self._is_caseless = uses_rarity, AppendOnlyArray(np.bool_)
        self._vectors, self._counts = vectors, vectors.counts
        self._attributes, self._totals = AppendOnlyArray(np.uint16, 4), AppendOnlyArray(np.float64, 5)
        self._usage = np.zeros((0, 2), np.int32)
        self._computation = IncrementalComputation()

    def get_prefix(self, stop: int) -> TermProfile:
        """Return the profiles of the first `stop` stories."""
        rows = self._vectors.get_rows(stop)
        self._computation.advance_to(stop, self._compute_batch)
        return TermProfile(*rows, self._attributes.view[: len(rows.terms)], self._totals.view[:stop])

    def build_query_profile(self, query_story: Stories, vector: StoryVector, story_index: int) -> TermProfile:
        """Return the profile of `query_story`, whose vector is `vector`, as if it were the story at `story_index`."""
        query_counts = self._counts.count_query(query_story, story_index)
        counts, history = query_counts.get_rows(1), self._counts.get_rows(story_index).terms
        local_ids = np.array([query_counts.vocabulary.ids[stem] for stem in vector.stems], np.int32)
        usage = np.zeros((len(counts.terms), 2), np.int32)
        usage[local_ids] = _count_usage(history, self._counts.flags, vector.terms)
        context = _NameContext(
            self._uses_rarity,
            story_index,
            query_counts.get_languages(1) == "de",
            _find_caseless_terms(query_counts.vocabulary.terms),
        )
        attributes = _compute_attributes(
            counts.offsets, counts.terms, query_counts.flags, query_counts.positions, *counts[:2], usage, context
        )[local_ids]
        rows = SparseRows(np.array([0, len(local_ids)]), vector.terms, vector.weights)
        return TermProfile(*rows, attributes, _compute_totals(rows.offsets, rows.values, attributes))

    def _compute_batch(self, start: int, stop: int) -> None:
        rows, counts = self._vectors.get_rows(stop), self._counts.get_rows(stop)
        vocabulary_size = self._counts.get_vocabulary_size(stop)
        self._usage = ensure_capacity(self._usage, vocabulary_size)
        self._is_caseless.extend(
            _find_caseless_terms(self._counts.vocabulary.terms[len(self._is_caseless) : vocabulary_size])
        )
        is_german = self._counts.get_languages(stop)[start:] == "de"
        context = _NameContext(self._uses_rarity, start, is_german, self._is_caseless.view)
        count_columns = counts.offsets[start:], counts.terms, self._counts.flags, self._counts.positions
        self._attributes.extend(
            _compute_attributes(*count_columns, rows.offsets[start:], rows.terms, self._usage, context)
        )
        self._totals.extend(_compute_totals(rows.offsets[start:], rows.values, self._attributes.view))


def _find_caseless_terms(terms: list[str]) -> Mask:
    return np.array([term == term.upper() for term in terms], np.bool_)


def _count_usage(terms: Ints, flags: Array, term_ids: Ints) -> Ints:
    """Return, for `term_ids`, how many stories contain each and how many never in lower case: shape (terms, 2)."""
    entries = np.flatnonzero(np.isin(terms, term_ids, kind="table"))
    name_entries = entries[flags[entries] & LOWER_CASE == 0]
    term_count = int(term_ids.max(initial=0)) + 1
    return np.column_stack(
        [np.bincount(terms[subset], minlength=term_count)[term_ids] for subset in (entries, name_entries)]
    )


@kernel
def _compute_attributes(
    offsets: Ints,
    terms: Ints,
    flags: Array,
    positions: Array,
    vector_offsets: Ints,
    vector_terms: Ints,
    usage: Ints,
    context: _NameContext,
) -> Array:
    """Add each story to `usage`, and return the attributes of the terms that its vector retains."""
    attributes = np.empty((vector_offsets[-1] - vector_offsets[0], 4), np.uint16)
    vector_entry = vector_offsets[0]
    for story_index in range(len(offsets) - 1):
        has_capital, rare_frequency = False, 2 + (context.first_index + story_index) / 100
        for entry in range(offsets[story_index], offsets[story_index + 1]):
            has_capital |= flags[entry] & (LOWER_CASE | NUMBER) == 0 or flags[entry] & PROPER_NOUN > 0
        for entry in range(offsets[story_index], offsets[story_index + 1]):
            term = terms[entry]
            usage[term, 0] += 1
            usage[term, 1] += flags[entry] & LOWER_CASE == 0
            if vector_entry < vector_offsets[story_index + 1] and vector_terms[vector_entry] == term:
                row = vector_entry - vector_offsets[0]
                attributes[row, _POSITION], attributes[row, _FREQUENCY] = (
                    positions[entry],
                    min(usage[term, 0], _UINT16_MAX),
                )
                # A capital at the start of a sentence or in a title is weak evidence until it recurs.
                smoothing = 0.1 if flags[entry] & (PROPER_NOUN | NUMBER) else 1.5
                name_score, is_number = (
                    _UINT16_MAX * usage[term, 1] / (usage[term, 0] + smoothing),
                    flags[entry] & NUMBER > 0,
                )
                if context.uses_rarity and not is_number:
                    if context.is_caseless[term] or not has_capital:
                        name_score = _UINT16_MAX * _CASELESS_NAME_SCORE / (1 + usage[term, 0] / rare_frequency)
                    elif context.is_german[story_index]:
                        name_score /= 1 + usage[term, 0] / rare_frequency
                attributes[row, _NAME_SCORE], attributes[row, _IS_NUMBER] = name_score, is_number
                vector_entry += 1
    return attributes


@kernel
def _apply_lead_weight(value: float, position: int) -> float:
    return value * _LEAD_TERMS / (_LEAD_TERMS + position)


@kernel
def _apply_opening_weight(value: float, position: int) -> float:
    return value * _OPENING_TERMS / (_OPENING_TERMS + position)


@kernel
def _compute_conflict(query_weight: float, candidate_weight: float) -> float:
    """Return the geometric mean of two unshared weights. A weight within rounding error of 0 counts as 0."""
    return np.sqrt(query_weight * candidate_weight) if min(query_weight, candidate_weight) > 1e-12 else 0.0


@kernel
def _compute_earliness(position: int) -> float:
    return np.sqrt(_EARLY_TERMS / (_EARLY_TERMS + position))


@kernel
def _compute_totals(offsets: Ints, values: Floats, attributes: Array) -> Floats:
    totals = np.zeros((len(offsets) - 1, 5))
    for story_index in range(len(totals)):
        squares = opening_squares = names = numbers = rarity = 0.0
        for entry in range(offsets[story_index], offsets[story_index + 1]):
            lead = _apply_lead_weight(values[entry], attributes[entry, _POSITION])
            squares += lead**2
            opening_squares += _apply_opening_weight(values[entry], attributes[entry, _POSITION]) ** 2
            numbers += lead**2 * attributes[entry, _IS_NUMBER]
            names += (lead * attributes[entry, _NAME_SCORE] / _UINT16_MAX) ** 2
            rarity += _compute_earliness(attributes[entry, _POSITION]) ** 2 / attributes[entry, _FREQUENCY]
        totals[story_index, _LEAD_NORM] = np.sqrt(squares) if squares else 1.0
        totals[story_index, _NAME_WEIGHT] = names / squares if squares else 0.0
        totals[story_index, _RARITY] = rarity
        totals[story_index, _OPENING_NORM] = np.sqrt(opening_squares) if squares else 1.0
        totals[story_index, _NUMBER_WEIGHT] = numbers / squares if squares else 0.0
    return totals


@kernel
def compute_overlaps(
    queries: TermProfile,
    first_row: int,
    history: TermProfile,
    candidates: Ints,
    term_count: int,
    start: int,
    stop: int,
    sums: Floats,
) -> None:
    """Write `sums[:, i]` for i from `start` to `stop`, where `sums` has shape (OVERLAP_COUNT, stories, candidates).

    Row `first_row + i` of `queries` is compared with the rows `candidates[i]` of `history`. `term_count` exceeds every
    term id. WORDS, LEAD and OPENING are cosines, and BREADTH is LEAD without its largest addend. NAMES counts the
    shared names, weighted by rarity. RARE_WORDS is the fraction of the candidate's rare words that recur. A conflict is
    the geometric mean, over the two stories, of the weight of the names or numbers that only that story has.
    """
    entry_by_term = np.zeros(term_count, np.int32)
    shared_entries = np.empty(term_count + 1, np.uint32)
    for row in range(start, stop):
        story_index = first_row + row
        begin, end = queries.offsets[story_index], queries.offsets[story_index + 1]
        for entry in range(begin, end):
            entry_by_term[queries.terms[entry]] = entry - begin + 1
        for column in range(candidates.shape[1]):
            other_index = candidates[row, column]
            if other_index < 0:
                continue
            # Finding the shared terms first keeps an unpredictable branch out of the longer loop.
            shared_count = 0
            for entry in range(np.uint64(history.offsets[other_index]), np.uint64(history.offsets[other_index + 1])):
                shared_entries[np.uint64(shared_count)] = entry
                shared_count += entry_by_term[np.uint32(history.terms[entry])] > 0
            cosine = lead = names = rare = query_names = candidate_names = 0.0
            opening = max_lead = query_numbers = candidate_numbers = 0.0
            for candidate_entry in shared_entries[:shared_count]:
                query_entry = np.uint64(begin + entry_by_term[np.uint32(history.terms[candidate_entry])] - 1)
                query_position, candidate_position = (
                    queries.attributes[query_entry, _POSITION],
                    history.attributes[candidate_entry, _POSITION],
                )
                query_lead, candidate_lead = (
                    _apply_lead_weight(queries.values[query_entry], query_position),
                    _apply_lead_weight(history.values[candidate_entry], candidate_position),
                )
                rarity = _EARLY_TERMS / np.sqrt((_EARLY_TERMS + query_position) * (_EARLY_TERMS + candidate_position))
                rarity /= max(queries.attributes[query_entry, _FREQUENCY] - 1, 1)
                cosine += np.float64(queries.values[query_entry]) * history.values[candidate_entry]
                lead += query_lead * candidate_lead
                max_lead = max(max_lead, query_lead * candidate_lead)
                query_opening = _apply_opening_weight(queries.values[query_entry], query_position)
                opening += query_opening * _apply_opening_weight(history.values[candidate_entry], candidate_position)
                query_numbers += query_lead**2 * queries.attributes[query_entry, _IS_NUMBER]
                candidate_numbers += candidate_lead**2 * history.attributes[candidate_entry, _IS_NUMBER]
                names += rarity * queries.attributes[query_entry, _NAME_SCORE]
                rare += rarity
                query_names += (query_lead * queries.attributes[query_entry, _NAME_SCORE]) ** 2
                candidate_names += (candidate_lead * history.attributes[candidate_entry, _NAME_SCORE]) ** 2
            query_norm, candidate_norm = (
                queries.totals[story_index, _LEAD_NORM],
                history.totals[other_index, _LEAD_NORM],
            )
            query_names = queries.totals[story_index, _NAME_WEIGHT] - query_names / (_UINT16_MAX * query_norm) ** 2
            candidate_names = (
                history.totals[other_index, _NAME_WEIGHT] - candidate_names / (_UINT16_MAX * candidate_norm) ** 2
            )
            sums[WORDS, row, column] = min(cosine, 1.0)
            sums[LEAD, row, column] = lead / (query_norm * candidate_norm)
            sums[NAMES, row, column] = names / _UINT16_MAX
            sums[RARE_WORDS, row, column] = rare / (history.totals[other_index, _RARITY] + 0.3)
            opening_norm = queries.totals[story_index, _OPENING_NORM] * history.totals[other_index, _OPENING_NORM]
            sums[OPENING, row, column] = opening / opening_norm
            sums[BREADTH, row, column] = (lead - max_lead) / (query_norm * candidate_norm)
            sums[NAME_CONFLICT, row, column] = _compute_conflict(query_names, candidate_names)
            sums[NUMBER_CONFLICT, row, column] = _compute_conflict(
                queries.totals[story_index, _NUMBER_WEIGHT] - query_numbers / query_norm**2,
                history.totals[other_index, _NUMBER_WEIGHT] - candidate_numbers / candidate_norm**2,
            )
        for entry in range(begin, end):
            entry_by_term[queries.terms[entry]] = 0
