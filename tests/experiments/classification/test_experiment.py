from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix

from nedviewer.experiments.classification.confusion import MAX_CLASS_COUNT, ConfusionMatrix, explain_prediction
from nedviewer.experiments.classification.experiment import Experiment
from nedviewer.experiments.classification.neighbourhood import NeighbourhoodAnalyzer, NeighbourRelation
from nedviewer.experiments.classification.options import METRICS, WEIGHTINGS, ClassificationMethod, ExperimentOptions
from nedviewer.experiments.classification.split import split_stream
from nedviewer.stream.stream import Stories
from nedviewer.support.errors import InputError
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus
from tests.support import make_stream

METHODS = [
    *(ClassificationMethod(weighting=weighting) for weighting in WEIGHTINGS),
    *(ClassificationMethod(metric=metric) for metric in list(METRICS)[1:]),
    ClassificationMethod(classifier="svm"),
    ClassificationMethod(classifier="svm", metric="lda"),
    ClassificationMethod(classifier="nb"),
]


def create_experiment(stream, **options):
    return Experiment(stream, Corpus(stream.stories), ExperimentOptions(**options), Progress())


def generate_class_stream(classes):
    """Return a stream in which each story has terms specific to its `classes`, and one noise term."""
    rng = np.random.default_rng(0)
    texts = [
        " ".join([f"{name}{word}" for name in names for word in rng.choice(8, 6)] + [f"x{rng.integers(9)}"])
        for names in classes
    ]
    return make_stream(texts, categories=[list(names) for names in classes])


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
def test_methods_classify_separable_classes_and_accept_tiny_streams(method):
    result = create_experiment(generate_class_stream("abc" * 30), dimensions=8).evaluate_method(method, Progress())
    assert result.f1 == (1, 1)
    assert 0 <= result.separation.inter < result.separation.intra <= 1
    for texts in (["red", "red", "blue", "blue"], ["red"] * 4, ["red", "green", "blue", ""]):
        tiny = create_experiment(make_stream(texts, categories="aabb"), test_share=0.5)
        assert all(0 <= value <= 1 for value in tiny.evaluate_method(method, Progress()).metrics.values())


@pytest.mark.parametrize(
    "method",
    [ClassificationMethod(), ClassificationMethod(metric="lmnn"), *METHODS[-3:]],
    ids=lambda method: method.name,
)
def test_multi_label_story_gets_several_classes(method):
    experiment = create_experiment(generate_class_stream(["a", "b", "c", "ab"] * 30), dimensions=8)
    result = experiment.evaluate_method(method, Progress())
    assert result.f1.micro > 0.95
    multi_label_index = next(story_index for story_index in experiment.split.test_indices if story_index % 4 == 3)
    assert explain_prediction(experiment, result, multi_label_index).predicted == ("a", "b")


@pytest.mark.parametrize(
    "method", [ClassificationMethod(weighting="tfidf-ie"), ClassificationMethod(weighting="ig", metric="lmnn")]
)
@pytest.mark.slow
def test_fitting_ignores_test_stories(sample, method):
    first = create_experiment(sample, split="time", features=500, dimensions=20)
    texts, titles = sample.stories.texts.to_pylist(), sample.stories.titles.to_pylist()
    for story_index in first.split.test_indices[1:]:
        texts[story_index] = "police storm council zebra"
    second = create_experiment(replace(sample, stories=Stories.from_texts(texts, titles)), **vars(first.options))
    before, after = (experiment.evaluate_method(method, Progress()).voters for experiment in (first, second))
    assert (before.rows[0] == after.rows[0]).all()
    assert before.similarities[0] == pytest.approx(after.similarities[0])


@given(st.lists(st.integers(4, 40), min_size=2, max_size=6), st.floats(0.25, 0.7), st.integers(0, 99))
def test_random_split_is_stratified(sizes, test_share, seed):
    classes = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(sizes)), sizes))
    stream = make_stream([""] * len(classes), categories=classes.astype(str).tolist())
    split = split_stream(stream, ExperimentOptions(test_share=test_share, seed=seed))
    assert sorted([*split.train_indices, *split.test_indices]) == list(range(len(classes)))
    assert (
        np.abs(np.bincount(classes[split.test_indices], minlength=len(sizes)) - test_share * np.array(sizes)).max() <= 1
    )


def test_time_split_warns_about_excluded_classes():
    stream = make_stream([""] * 12, [*"aabb", None, "alone", *"ababcc"])
    split = split_stream(stream, ExperimentOptions(classes="event", split="time", test_share=0.4))
    assert (split.train_indices.tolist(), split.test_indices.tolist()) == ([0, 1, 2, 3, 6, 7], [8, 9])
    assert split.warnings == (
        "Left out for having only one story: 1 class ('alone').",
        "Left out for having no training story: 1 class ('c').",
    )


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ({}, {}, "no story has a label for its category; add a “category” column"),
        ({"events": "aabb"}, {}, 'classes="event"'),
        ({"categories": "aaaa"}, {}, r"only 1 class \('a'\)"),
        ({"categories": "aaab"}, {}, r"only one story in 1 class \('b'\)"),
        ({"categories": "aabb"}, {"split": "time", "test_share": 0.5}, "training part: has only 1 class"),
        ({"categories": "aabb"}, {"test_share": 0.01}, "left for the test"),
        ({"categories": "aabb"}, {}, "no words"),
    ],
)
def test_experiment_rejects_unusable_labels(labels, options, message):
    with pytest.raises(InputError, match=message):
        create_experiment(make_stream(["the"] * 4, **labels), **options)


def test_f1_curves_match_separate_experiments(sample):
    experiment = create_experiment(sample)
    result = experiment.evaluate_method(ClassificationMethod(), Progress())
    assert (
        result.f1_by_k[3] == create_experiment(sample, k=3).evaluate_method(ClassificationMethod(), Progress()).f1.micro
    )
    reduced_f1 = create_experiment(sample, features=30).evaluate_method(ClassificationMethod(), Progress()).f1.micro
    assert experiment.compute_f1_by_feature_count(result, Progress())[30] == reduced_f1 < result.f1.micro


def test_confusion_cells_match_story_predictions(sample):
    experiment = create_experiment(sample, features=100)
    result = experiment.evaluate_method(ClassificationMethod(), Progress())
    confusion = ConfusionMatrix(experiment, result)
    assert (confusion.counts == confusion_matrix(experiment.truth.indices, result.prediction.top_classes)).all()
    for cell in confusion.list_cells():
        true, predicted = (confusion.names[index] for index in divmod(cell, confusion.size))
        for story_index in confusion.get_story_indices(cell):
            prediction = explain_prediction(experiment, result, story_index)
            assert (sample.categories[story_index], prediction.predicted) == ((true,), (predicted,))
            assert next(iter(prediction.vote_fractions), predicted) == predicted
            assert set(prediction.voters) <= set(experiment.split.train_indices)


def test_confusion_merges_excess_classes_into_last_row(sample):
    experiment = create_experiment(sample, classes="event")
    confusion = ConfusionMatrix(experiment, experiment.evaluate_method(ClassificationMethod(), Progress()))
    assert confusion.size == MAX_CLASS_COUNT
    assert confusion.names[-1].endswith("others")
    assert confusion.counts.sum() == experiment.truth.nnz


def test_supervised_weights_rank_class_terms_first():
    stream = make_stream(["news news news goal"] * 9 + ["news news news vote"] * 9, categories="a" * 9 + "b" * 9)
    experiment = create_experiment(stream)
    assert experiment.find_top_terms("tf", 0, 5) == ["news", "goal"]
    assert experiment.find_top_terms("chi2", 1, 5) == ["vote"]


@pytest.mark.slow
def test_lmnn_reduces_impostors_and_keeps_targets(sample):
    experiment = create_experiment(sample)
    analyzer = NeighbourhoodAnalyzer(
        experiment, experiment.evaluate_method(ClassificationMethod(metric="lmnn"), Progress()).space
    )
    neighbourhoods = {
        story_index: analyzer.compute_neighbourhood(story_index) for story_index in experiment.split.train_indices[:20]
    }
    for story_index, neighbourhood in neighbourhoods.items():
        targets = neighbourhood.story_indices[neighbourhood.after.relations == NeighbourRelation.TARGET]
        assert [sample.categories[target] for target in targets] == [sample.categories[story_index]] * 3
        assert (
            neighbourhood.after.distances[neighbourhood.after.relations == NeighbourRelation.BEYOND_MARGIN]
            >= neighbourhood.after.margin - 1e-6
        ).all()
    assert (
        sum(neighbourhood.after.impostor_count for neighbourhood in neighbourhoods.values())
        < sum(neighbourhood.before.impostor_count for neighbourhood in neighbourhoods.values()) / 10
    )
