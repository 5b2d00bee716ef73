"""The online pass: each story joins the best-scoring event among those of its neighbours, or starts one."""

from typing import NamedTuple

import numpy as np

from nedviewer.detectors.clustering import ClusterTable, add_member
from nedviewer.events import model
from nedviewer.events.model import KIND_INDICES, GroupingModel
from nedviewer.events.pairs import GAP_BIN_COUNT, PairFeatures, StoryBatch, get_gap_bin
from nedviewer.events.vectors import MAX_TERM_COUNT, keep_heaviest
from nedviewer.support.arrays import Floats, Ints
from nedviewer.support.jit import kernel
from nedviewer.text.sparse_rows import SparseRows

MAX_CANDIDATE_COUNT = 3
_MAX_CENTROID_TERM_COUNT, _PRUNED_TERM_COUNT = 128, 80
CENTROID_CAPACITY = _MAX_CENTROID_TERM_COUNT + MAX_TERM_COUNT
MAX_LOG_ODDS = 6.0
_MIN_STRENGTH = -8.0
_MIN_COHESION = 0.4  # Bounds the allowance for diffuse events, which would otherwise absorb the stream.
_PRIOR_STORY_COUNT = 10
# The baseline starts as if this many stories of a typical stream had arrived.
_PRIOR_MATCH_COUNT, _PRIOR_MARGIN = 20, 1.4
_PRIOR_LOG_ODDS, _PRIOR_SQUARED_LOG_ODDS = 2.0, 12.0
_MAX_MARGIN = 6.0
_MAX_SHORTNESS = 2.5
_PRIOR_LOG_GAP = np.log(3600e6)

# Indices into `EventState.statistics`.
(
    _MATCH_COUNT, _MARGIN_SUM, _MEAN_STRENGTH, _LOG_ODDS_SUM, _SQUARED_LOG_ODDS_SUM, _GAP_COUNT,
    _LOG_GAP_SUM, _STREAM_INTENSITY, STATISTIC_COUNT,
) = range(9)  # fmt: skip


class EventState(NamedTuple):
    """An event's id is the index of its first story, so all but the last two arrays have a row for each story."""

    cluster_ids: Ints
    squared_norms: Floats
    newest_indices: Ints
    sizes: Ints
    next_members: Ints
    """The next story of the same event."""
    intensities: Floats
    """The event's exponentially decayed story count, as of its newest story."""
    scaled_times: Floats
    """The story's time, in units of the stream's typical gap between matches."""
    gap_counts: Floats
    """Element b counts the strong matches whose event had been idle for a gap in bin b or above."""
    statistics: Floats

    @classmethod
    def create_empty(cls) -> EventState:
        dtypes = np.int32, np.float64, np.int32, np.int32, np.int32, np.float64, np.float64
        columns: list[np.ndarray] = [np.zeros(0, dtype) for dtype in dtypes]
        return cls._make([*columns, np.zeros(GAP_BIN_COUNT), np.zeros(STATISTIC_COUNT)])


class CentroidCache(NamedTuple):
    """Pruned sums of the events' vectors. A missing one is rebuilt from its stories, so none is stored."""

    slots: Ints
    """For each event, its row in `terms` and `values`. 0 means none: that row is scratch space."""
    lengths: Ints
    terms: Ints
    values: Floats
    slot_count: Ints
    """One element: the number of slots in use."""


class Assignments(NamedTuple):
    """A row for each story of a batch."""

    parents: Ints
    contributions: Floats
    join_scores: Floats
    candidates: Ints
    """The candidate events, padded with -1."""
    features: Floats
    """Shape (stories, candidates, features)."""


@kernel
def _add_to_centroid(cache: CentroidCache, slot: int, vectors: SparseRows, story: int, dense: Floats) -> None:
    terms, values, length = cache.terms[slot], cache.values[slot], cache.lengths[slot]
    entries = range(np.uint64(vectors.offsets[story]), np.uint64(vectors.offsets[story + 1]))
    for entry in entries:
        dense[np.uint32(vectors.terms[entry])] = vectors.values[entry]
    for index in range(length):
        values[index] += dense[np.uint32(terms[index])]
        dense[np.uint32(terms[index])] = 0
    for entry in entries:
        term = np.uint32(vectors.terms[entry])
        terms[length], values[length] = term, dense[term]
        length += dense[term] > 0
        dense[term] = 0
    if length > _MAX_CENTROID_TERM_COUNT:
        length = keep_heaviest(terms[:length], values[:length], _PRUNED_TERM_COUNT)
    cache.lengths[slot] = length


@kernel
def _build_centroid(cache: CentroidCache, state: EventState, vectors: SparseRows, event: int, dense: Floats) -> None:
    cache.slot_count[0] += 1
    slot, member = cache.slot_count[0], event
    cache.slots[event] = slot
    for _ in range(state.sizes[event]):
        _add_to_centroid(cache, slot, vectors, member, dense)
        member = int(np.int64(state.next_members[member]))


@kernel
def _compute_products(terms: Ints, values: Floats, dense: Floats) -> tuple[float, float]:
    """Return the sum of the termwise products of a sparse and a `dense` vector, and the sum of their squares."""
    total = squares = np.float32(0)
    for index in range(len(terms)):
        product = dense[np.uint32(terms[index])] * values[index]
        total += product
        squares += product * product
    return float(total), float(squares)


@kernel
def _compute_contributions(features: Floats, weights: GroupingModel, contributions: Floats) -> float:
    """Fill the float32 `contributions` of each kind of evidence, and return their sum."""
    for kind in range(model.KIND_COUNT):
        contributions[kind] = 0
    for feature in range(model.FEATURE_COUNT):
        contributions[KIND_INDICES[feature]] += weights.weights[feature] * (
            features[feature] - weights.references[feature]
        )
    constants = weights.constants
    baseline = contributions[-1] + constants[model.BIAS]
    contributions[-1] = min(max(baseline, constants[model.MIN_BASELINE]), constants[model.MAX_BASELINE])
    score = 0.0
    for contribution in contributions:
        score += contribution
    return score


@kernel
def _rank_neighbours(
    story: int, neighbours: Ints, features: Floats, weights: GroupingModel, ranks: Ints, strengths: Floats
) -> int:
    """Fill `ranks` and `strengths` for the valid `neighbours`, strongest first, and return their number."""
    count = 0
    for rank in range(len(neighbours)):
        strengths[rank] = _MIN_STRENGTH
    for rank in range(len(neighbours)):
        if not 0 <= neighbours[rank] < story:
            continue
        strength, index = weights.constants[model.PAIR_BIAS], count
        for feature in range(model.PAIR_FEATURE_COUNT):
            strength += weights.pair_weights[feature] * features[rank, feature]
        while index and strengths[index - 1] < strength:
            ranks[index], strengths[index] = ranks[index - 1], strengths[index - 1]
            index -= 1
        ranks[index], strengths[index] = rank, strength
        count += 1
    return count


@kernel
def _estimate_stream_features(statistics: Floats) -> tuple[float, float]:
    """Return the features `mean_margin` and `log_odds_deviation` from the running `statistics`."""
    count = _PRIOR_MATCH_COUNT + statistics[_MATCH_COUNT]
    margin = (_PRIOR_MATCH_COUNT * _PRIOR_MARGIN + statistics[_MARGIN_SUM]) / count
    mean = (_PRIOR_MATCH_COUNT * _PRIOR_LOG_ODDS + statistics[_LOG_ODDS_SUM]) / count
    mean_square = (_PRIOR_MATCH_COUNT * _PRIOR_SQUARED_LOG_ODDS + statistics[_SQUARED_LOG_ODDS_SUM]) / count
    return margin, np.sqrt(mean_square - mean * mean)


@kernel
def assign_events(
    batch: StoryBatch,
    pairs: PairFeatures,
    weights: GroupingModel,
    state: EventState,
    cache: CentroidCache,
    dense: Floats,
    labels: Ints,
) -> Assignments:
    """Assign the stories of `batch`, and update `state` and `cache`.

    `dense` is all-zero scratch space, indexed by term. `labels` is empty, except for teacher forcing in a fit.
    """
    start, neighbours, log_odds, vectors, _, times, sources = batch
    offsets, terms, values = vectors
    (
        cluster_ids, squared_norms, newest_indices, sizes, next_members, intensities, scaled_times,
        gap_counts, statistics,
    ) = state  # fmt: skip
    clusters, row_count = ClusterTable(cluster_ids, squared_norms, newest_indices), len(neighbours)
    parents, join_scores = np.full(row_count, -1, np.int32), np.full(row_count, -np.inf)
    contributions = np.zeros((row_count, model.KIND_COUNT), np.float32)
    candidates = np.full((row_count, MAX_CANDIDATE_COUNT), -1, np.int32)
    features = np.zeros((row_count, MAX_CANDIDATE_COUNT, model.FEATURE_COUNT), np.float32)
    ranks, strengths = np.zeros(neighbours.shape[1], np.int64), np.zeros(neighbours.shape[1])
    best_members = np.zeros(MAX_CANDIDATE_COUNT, np.int64)
    member_counts, same_source_counts = np.zeros(MAX_CANDIDATE_COUNT), np.zeros(MAX_CANDIDATE_COUNT)
    supports = np.zeros(MAX_CANDIDATE_COUNT)
    candidate_contributions = np.zeros(model.KIND_COUNT, np.float32)
    for row in range(row_count):
        story = start + row
        now, source = times[story], sources[story]
        if story:
            typical_gap = np.exp((_PRIOR_LOG_GAP + statistics[_LOG_GAP_SUM]) / (1 + statistics[_GAP_COUNT]))
            step = (now - times[story - 1]) / typical_gap
            scaled_times[story] = scaled_times[story - 1] + step
            statistics[_STREAM_INTENSITY] *= np.exp(-step)

        neighbour_count = _rank_neighbours(story, neighbours[row], pairs.values[row], weights, ranks, strengths)
        candidate_count = 0
        for member in range(neighbour_count):
            neighbour, index = neighbours[row, ranks[member]], 0
            event = int(np.int64(cluster_ids[neighbour]))
            while index < candidate_count and candidates[row, index] != event:
                index += 1
            if index == MAX_CANDIDATE_COUNT:
                continue
            if index == candidate_count:
                candidates[row, index], best_members[index] = event, member
                member_counts[index] = same_source_counts[index] = supports[index] = 0
                candidate_count += 1
                if sizes[event] > 1 and not cache.slots[event]:
                    _build_centroid(cache, state, vectors, event, dense)
            member_counts[index] += 1
            supports[index] += np.exp(0.5 * (strengths[member] - strengths[best_members[index]]))
            same_source_counts[index] += source >= 0 and sources[neighbour] == source

        # Without the detector's log odds, the residual is its reference value, which contributes 0.
        best_strength = min(max(strengths[0], -MAX_LOG_ODDS), MAX_LOG_ODDS)
        residual = log_odds[row] - best_strength
        if np.isnan(residual):
            residual = weights.references[model.NOVELTY_RESIDUAL]
        story_log_odds = best_strength + residual
        shortness = min(np.log(MAX_TERM_COUNT / max(offsets[story + 1] - offsets[story], 1)), _MAX_SHORTNESS)

        entries = range(np.uint64(offsets[story]), np.uint64(offsets[story + 1]))
        for entry in entries:
            dense[np.uint32(terms[entry])] = values[entry]
        mean_margin, log_odds_deviation = _estimate_stream_features(statistics)
        best_event, best_product = story, 0.0
        for index in range(candidate_count):
            event, member = int(np.int64(candidates[row, index])), best_members[index]
            size, slot, newest = sizes[event], cache.slots[event], newest_indices[event]
            if size > 1:
                length = cache.lengths[slot]
                product, squares = _compute_products(cache.terms[slot, :length], cache.values[slot, :length], dense)
            else:
                begin, end = offsets[event], offsets[event + 1]
                product, squares = _compute_products(terms[begin:end], values[begin:end], dense)
            norm = np.sqrt(squared_norms[event])
            cosine, evidence = min(product / norm, 1.0), features[row, index]
            for feature in range(model.PAIR_FEATURE_COUNT):
                evidence[feature] = pairs.values[row, ranks[member], feature]
            evidence[model.STRENGTH_DEFICIT] = strengths[member] - strengths[0]
            evidence[model.LINEAR_CROWDING] = pairs.crowding[row]
            evidence[model.CENTROID] = np.log(0.02 + cosine)
            evidence[model.SHARED_TERMS] = np.log((product * product + 1e-9) / (squares + 1e-9))
            evidence[model.COHESION] = np.log(max(norm / size, _MIN_COHESION)) if size > 1 else 0.0
            evidence[model.SINGLETON] = size == 1
            evidence[model.LOG_SIZE] = np.log(size)
            evidence[model.MATCH_COUNT] = np.log(member_counts[index])
            evidence[model.MATCH_SUPPORT] = np.log(supports[index])
            evidence[model.MATCH_COVERAGE] = member_counts[index] / min(size, neighbours.shape[1])
            evidence[model.SHORTNESS] = shortness
            evidence[model.SHORT_COSINE] = shortness * evidence[model.LOG_COSINE]
            evidence[model.SHORT_CONFLICT] = shortness * evidence[model.NAME_CONFLICT]
            evidence[model.SHORT_CENTROID] = shortness * evidence[model.CENTROID]
            evidence[model.SHORT_SIZE] = shortness * evidence[model.LOG_SIZE]
            if now > times[0]:
                gap = now - times[newest]
                intensity = intensities[event] * np.exp(scaled_times[newest] - scaled_times[story])
                evidence[model.RECENCY] = np.log((gap_counts[get_gap_bin(gap)] + 2) / (gap_counts[0] + 2))
                # Discounted for a diffuse event, whose growth would otherwise feed itself.
                recent_share = intensity / (statistics[_STREAM_INTENSITY] + _PRIOR_STORY_COUNT)
                evidence[model.RECENT_SHARE] = recent_share * np.sqrt(norm / size)
            source_share = same_source_counts[index] / member_counts[index]
            evidence[model.SOURCE_SHARE] = pairs.source_weights[row] * (1 - cosine) * source_share
            evidence[model.NOVELTY_RESIDUAL] = residual
            evidence[model.MEAN_MARGIN] = mean_margin
            evidence[model.LOG_ODDS_DEVIATION] = log_odds_deviation
            score = _compute_contributions(evidence, weights, candidate_contributions)
            if len(labels):
                score = float(size) if labels[event] == labels[story] else -1.0
            if score > join_scores[row]:
                best_event, best_product = event, product
                parents[row], join_scores[row] = neighbours[row, ranks[member]], score
                for kind in range(model.KIND_COUNT):
                    contributions[row, kind] = candidate_contributions[kind]
        for entry in entries:
            dense[np.uint32(terms[entry])] = 0

        # The baseline's statistics never depend on the grouping: feedback would make it diverge.
        if candidate_count:
            strength = max(strengths[0], _MIN_STRENGTH)
            statistics[_MATCH_COUNT] += 1
            statistics[_MARGIN_SUM] += min(strength - max(strengths[1], _MIN_STRENGTH), _MAX_MARGIN)
            statistics[_LOG_ODDS_SUM] += story_log_odds
            statistics[_SQUARED_LOG_ODDS_SUM] += story_log_odds * story_log_odds
            if strength > statistics[_MEAN_STRENGTH]:
                for gap_bin in range(get_gap_bin(now - times[newest_indices[candidates[row, 0]]]) + 1):
                    gap_counts[gap_bin] += 1
            statistics[_MEAN_STRENGTH] += (strength - statistics[_MEAN_STRENGTH]) / statistics[_MATCH_COUNT]
            gap = now - times[neighbours[row, ranks[0]]]
            if strength > 0 and gap > 0:
                statistics[_GAP_COUNT] += 1
                statistics[_LOG_GAP_SUM] += np.log(gap)

        event, product = (best_event, best_product) if join_scores[row] > 0 else (story, 0.0)
        if event != story:
            newest = newest_indices[event]
            next_members[newest] = story
            intensities[event] *= np.exp(scaled_times[newest] - scaled_times[story])
            if cache.slots[event]:
                _add_to_centroid(cache, np.int64(cache.slots[event]), vectors, story, dense)
        add_member(clusters, story, event, product)
        sizes[event] += 1
        intensities[event] += 1
        statistics[_STREAM_INTENSITY] += 1
    return Assignments(parents, contributions, join_scores, candidates, features)
