"""Features of a story and each of its neighbours. They depend neither on the weights nor on the grouping."""

from typing import NamedTuple

import numpy as np

from nedviewer.events import model
from nedviewer.events.vectors import MAX_NAME_SCORE
from nedviewer.support.arrays import Array, Floats, Ints
from nedviewer.support.jit import kernel
from nedviewer.text.sparse_rows import SparseRows

GAP_BIN_COUNT = 96
_REPRINT_COSINE = 0.85
_CROWDING_RANK = 7
_MIN_MATCH_COSINE, _SURE_MATCH_COSINE = 0.2, 0.5


class StoryBatch(NamedTuple):
    """The stories from `start` on. `neighbours` and `log_odds` have a row for each; the rest cover the history too."""

    start: int
    neighbours: Ints
    log_odds: Floats
    """The detector's log odds of a follow-up, or NaN if it gives none."""
    vectors: SparseRows
    name_scores: Array
    times: Ints
    """Non-decreasing microseconds; constant in an undated stream."""
    sources: Ints
    """Integer codes; -1 for no source."""


class PairState(NamedTuple):
    best_links: Floats
    """Each story's highest cosine so far, to a neighbour or as a neighbour."""
    gap_weights: Floats
    """Element b is the weight of the close matches whose time gap is in bin b or above."""
    same_source_count: Ints
    """One element: the number of stories whose closest neighbour had their source."""


class PairFeatures(NamedTuple):
    values: Floats
    """Shape (stories, neighbours, pair features)."""
    crowding: Floats
    """Each story's eighth highest cosine."""
    source_weights: Floats
    """Near 0 where most matches share a source, as in a stream of one source; otherwise near 1."""
    is_reprint: Array


@kernel
def get_gap_bin(microseconds: int) -> int:
    """Return the bin of a time gap: two bins for each doubling of the seconds."""
    return min(int(2 * np.log2(1 + microseconds * 1e-6)), GAP_BIN_COUNT - 1) if microseconds > 0 else 0


@kernel
def _apply_log_scale(value: float) -> float:
    return np.log(np.float32(1 + 50 * min(max(value, 0.0), 1.0))) / np.log(51.0)


@kernel
def compare_neighbours(batch: StoryBatch, state: PairState, dense: Floats) -> PairFeatures:
    """Compute the features of `batch`, and update `state`. `dense` is all-zero scratch space, indexed by term."""
    start, neighbours, _, (offsets, terms, values), name_scores, times, sources = batch
    best_links, gap_weights, same_source_count = state
    row_count, neighbour_count = neighbours.shape
    features = np.zeros((row_count, neighbour_count, model.PAIR_FEATURE_COUNT), np.float32)
    crowding, source_weights, is_reprint = np.zeros(row_count), np.zeros(row_count), np.zeros(row_count, np.bool_)
    for row in range(row_count):
        story = start + row
        entries = range(np.uint64(offsets[story]), np.uint64(offsets[story + 1]))
        story_names = np.float32(0)
        for entry in entries:
            dense[np.uint32(terms[entry])] = values[entry]
            story_names += np.float32(name_scores[entry]) * values[entry] * values[entry]
        source_weights[row] = (1 - (same_source_count[0] + 1) / (story + 2)) ** 4
        closest, best_cosine = -1, 0.0
        for rank in range(neighbour_count):
            neighbour = neighbours[row, rank]
            if not 0 <= neighbour < story:
                continue
            product = max_product = shared_names = matched_names = other_names = np.float32(0)
            for entry in range(np.uint64(offsets[neighbour]), np.uint64(offsets[neighbour + 1])):
                weight, value = dense[np.uint32(terms[entry])], values[entry]
                name_score = np.float32(name_scores[entry])
                product += weight * value
                max_product = max(max_product, weight * value)
                shared_names += name_score * weight * value
                matched_names += name_score * weight * weight
                other_names += name_score * value * value * np.float32(weight == 0)
            cosine, pair = min(float(product), 1.0), features[row, rank]
            pair[model.COSINE] = cosine
            pair[model.LOG_COSINE] = _apply_log_scale(cosine)
            pair[model.BREADTH] = _apply_log_scale(cosine - max_product)
            pair[model.SHARED_NAMES] = _apply_log_scale(shared_names / MAX_NAME_SCORE)
            pair[model.NAME_CONFLICT] = (
                np.sqrt(other_names * max(float(story_names - matched_names), 0.0)) / MAX_NAME_SCORE
            )
            pair[model.BEST_LINK] = _apply_log_scale(float(best_links[neighbour]))
            # Time and source count only as far as the stories differ: a reprint may come at any time.
            if times[story] > times[0]:
                survival = (gap_weights[get_gap_bin(times[story] - times[neighbour])] + 2) / (gap_weights[0] + 2)
                newer_share = (story - _find_first_simultaneous(times, neighbour)) / story
                pair[model.GAP_SURVIVAL] = (1 - cosine) * np.log(survival)
                pair[model.NEWER_SHARE] = (1 - cosine) * np.log((newer_share + 0.02) / 1.02)
            if sources[story] >= 0 and sources[story] == sources[neighbour]:
                pair[model.SAME_SOURCE] = (1 - cosine) * source_weights[row]
            best_links[neighbour] = max(best_links[neighbour], cosine)
            if cosine > best_cosine:
                closest, best_cosine = neighbour, cosine
        for entry in entries:
            dense[np.uint32(terms[entry])] = 0

        for rank in range(neighbour_count):
            at_least_count = 0
            for other_rank in range(neighbour_count):
                at_least_count += features[row, other_rank, model.COSINE] >= features[row, rank, model.COSINE]
            if at_least_count > _CROWDING_RANK:
                crowding[row] = max(crowding[row], features[row, rank, model.COSINE])
        scaled_crowding = _apply_log_scale(crowding[row])
        for rank in range(neighbour_count):
            features[row, rank, model.CROWDING] = scaled_crowding

        best_links[story], is_reprint[row] = best_cosine, best_cosine >= _REPRINT_COSINE
        if closest >= 0:
            same_source_count[0] += sources[story] >= 0 and sources[story] == sources[closest]
            confidence = (best_cosine - _MIN_MATCH_COSINE) / (_SURE_MATCH_COSINE - _MIN_MATCH_COSINE)
            for gap_bin in range(get_gap_bin(times[story] - times[closest]) + 1):
                gap_weights[gap_bin] += min(max(confidence, 0.0), 1.0)
    return PairFeatures(features, crowding, source_weights, is_reprint)


@kernel
def _find_first_simultaneous(times: Ints, story: int) -> int:
    """Return the first index whose time equals that of `story`, so that the order of ties is no evidence."""
    if story == 0 or times[story - 1] < times[story]:
        return story
    return int(np.searchsorted(times[:story], times[story]))
