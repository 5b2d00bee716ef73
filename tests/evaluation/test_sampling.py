import numpy as np
import pytest

from nedviewer.evaluation.costs import Costs
from nedviewer.evaluation.sampling import SampleDesign, estimate_confidence

STORY_COUNT = 2000
NOVELTY = np.linspace(0, 1, STORY_COUNT)
IS_TARGET = np.random.default_rng(0).random(STORY_COUNT) < 1 / (1 + np.exp(-15 * (NOVELTY - 0.7)))


def draw_weights(label_count, seed=0):
    design = SampleDesign.from_novelty(NOVELTY, np.arange(STORY_COUNT), seed)
    is_labelled = np.zeros(STORY_COUNT, bool)
    for stop in np.linspace(0, label_count, 7, dtype=int)[1:]:
        is_labelled[design.compute_draw_order(is_labelled, IS_TARGET, is_labelled, Costs())[:stop]] = True
    return design.compute_weights(is_labelled, is_labelled)


def test_weights_remove_the_bias_of_the_allocation():
    weights = np.array([draw_weights(120, seed) for seed in range(50)])
    assert weights.sum(axis=1) == pytest.approx(STORY_COUNT)
    assert (weights @ IS_TARGET).mean() == pytest.approx(IS_TARGET.sum(), rel=0.03)
    assert ((weights > 0) & IS_TARGET).sum(axis=1).mean() / 120 > 1.3 * IS_TARGET.mean()


def test_most_labels_are_near_the_threshold():
    assert np.mean(np.abs(NOVELTY[draw_weights(240) > 0] - 0.75) < 0.15) > 0.6


def test_weights_require_a_label_in_every_stratum():
    assert draw_weights(10) is None
    assert np.count_nonzero(draw_weights(11)) == 11


def test_story_labelled_out_of_order_has_no_weight():
    design = SampleDesign.from_novelty(NOVELTY, np.arange(STORY_COUNT))
    is_labelled = np.zeros(STORY_COUNT, bool)
    is_labelled[[stratum[0] for stratum in design.strata]] = is_labelled[design.strata[-1][5]] = True
    assert design.compute_weights(is_labelled, is_labelled)[design.strata[-1][5]] == 0


@pytest.mark.parametrize(("label_count", "threshold", "expected"), [(24, 0.75, 0), (2000, 0.75, 1), (2000, 0.3, 0)])
def test_confidence_requires_labels_and_a_low_cost(label_count, threshold, expected):
    weights = draw_weights(label_count)
    columns = (column[weights > 0] for column in (NOVELTY, IS_TARGET, weights))
    assert estimate_confidence(*columns, threshold, Costs()) == expected
