from dataclasses import replace

import numpy as np
import pytest

from nedviewer.detectors.explanation import Query
from nedviewer.experiments.classification.detector_models import train_topic_model, train_weighting_model
from nedviewer.experiments.classification.options import ClassificationMethod, ExperimentOptions
from nedviewer.experiments.classification.training_set import TrainingSet
from nedviewer.learning.matrices import normalize_rows
from nedviewer.learning.model_file import load_model
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings
from nedviewer.support.errors import InputError
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus
from nedviewer.text.counts import TermCounts
from tests.models import create_topic_model, train_and_save_model
from tests.support import make_stream, run_detector

MODELS = {
    "weighting": (train_weighting_model, ClassificationMethod(weighting="tfidf-ie")),
    "metric": (train_weighting_model, ClassificationMethod(metric="lmnn")),
    "topics": (train_topic_model, ClassificationMethod()),
}
MODEL_DETECTOR_PAIRS = [
    (kind, detector) for kind in ("weighting", "metric") for detector in ("nn", "kr", "svdd", "svdd-mixture", "cluster")
]


@pytest.mark.parametrize(("kind", "detector"), [*MODEL_DETECTOR_PAIRS, ("topics", "topic-conditioned")])
@pytest.mark.slow
def test_model_run_resumes_and_explains_after_file_is_deleted(sample, tmp_path, kind, detector):
    trainer, method = MODELS[kind]
    path = train_and_save_model(tmp_path, trainer, sample, method, dimensions=20, test_share=0.5)
    run = run_detector(sample, detector, model=path)
    first_evaluated = run.scores.is_evaluated.argmax()
    assert first_evaluated == pytest.approx(len(sample) / 2, abs=10)
    assert run.scores.is_evaluated[first_evaluated:].mean() > 0.98  # All but duplicates of training stories.

    partial_run = Run(run.settings, Corpus(sample.stories[:200])).score_remaining()
    path.unlink()
    resumed_run = Run(run.settings, Corpus(sample.stories), partial_run.take_snapshot()).score_remaining()
    assert (resumed_run.scores.novelty == run.scores.novelty).all()
    assert (resumed_run.scores.neighbours == run.scores.neighbours).all()

    for query in (Query(250), Query(250, sample.stories[250:251])):
        assert resumed_run.detector.explain_score(query).novelty == pytest.approx(run.scores.novelty[250], abs=1e-4)
        match = run.detector.match_story(query, run.scores.neighbours[250, 0])
        assert match.similarity == pytest.approx(run.scores.similarities[250, 0], abs=1e-5)
        assert sum(contribution.amount for contribution in match.terms) == pytest.approx(match.similarity, abs=1e-5)


@pytest.mark.parametrize(
    "method",
    [ClassificationMethod(weighting="chi2"), ClassificationMethod(metric="rca")],
    ids=lambda method: method.name,
)
def test_unseen_terms_keep_baseline_weights(sample, tmp_path, method):
    later = make_stream(["zorble quax quax", "zorble frimp", "police zorble"])
    path = train_and_save_model(tmp_path, train_weighting_model, sample, method, dimensions=20)
    learned, baseline = run_detector(later, model=path).scores, run_detector(later, tf="log").scores
    assert learned.novelty[:2] == pytest.approx(baseline.novelty[:2])
    assert learned.is_evaluated.all()


def test_detection_applies_metric_to_training_terms(sample, tmp_path):
    method, experiment_options = ClassificationMethod(weighting="ig", metric="lda"), ExperimentOptions(dimensions=20)
    path = train_and_save_model(tmp_path, train_weighting_model, sample, method, dimensions=20)
    later = make_stream(["police court police", "council court"])
    combined = sample.concatenate(later)
    train_indices = np.flatnonzero(sample.categories.is_labelled)
    train_indices = train_indices[: round(0.7 * len(train_indices))]
    training_set = TrainingSet(
        "",
        TermCounts(Corpus(combined.stories), experiment_options.tokenizer_options),
        combined.categories,
        train_indices,
        experiment_options,
        Progress(),
    )
    points = normalize_rows(
        training_set.fit_space(method, 0, Progress()).transform(training_set.get_counts(len(sample) + np.arange(2)))
    )
    learned = np.maximum(points[0] * points[1], 0).sum()
    similarities = run_detector(later, model=path).detector.compute_similarities(Query(1))
    path = train_and_save_model(tmp_path, train_weighting_model, sample, ClassificationMethod(weighting="ig"))
    term_similarity = run_detector(later, model=path).scores.similarities[1, 0]
    assert similarities == pytest.approx([(learned + term_similarity) / 2], abs=1e-4)


def test_topic_conditioned_scores_categories_independently(tmp_path):
    weather = ["storm hits Arden", "storm and rain in Brill", "Arden storm ends", "flood storm Brill"]
    politics = ["Arden council vote", "Brill mayor vote", "Arden budget vote", "council tax Brill"]
    mixed = make_stream([text for pair in zip(weather, politics, strict=True) for text in pair])
    for window, category_window in (("", ""), ("4", "2")):
        run = run_detector(mixed, "topic-conditioned", model=create_topic_model(tmp_path), window=window)
        for first, texts in enumerate((weather, politics)):
            expected = run_detector(make_stream(texts), window=category_window).scores
            assert (run.scores.novelty[first::2] == expected.novelty).all()
            neighbours = np.where(expected.neighbours < 0, -1, 2 * expected.neighbours + first)
            assert (run.scores.neighbours[first::2] == neighbours).all()
    assert "“politics”" in run.detector.explain_score(Query(5)).summary
    assert run.detector.compute_similarities(Query(5))[::2].tolist() == [0, 0, 0]


def test_incompatible_model_is_rejected(sample, tmp_path):
    path = create_topic_model(tmp_path)
    for detector, options, message in (
        ("topic-conditioned", {}, "needs a model"),
        ("topic-conditioned", {"model": path, "stem": False}, "was trained with stem=True"),
        ("nn", {"model": path}, "is a “topics” model"),
    ):
        with pytest.raises(InputError, match=message):
            run_detector(sample, detector, **options)
    with pytest.raises(InputError, match="no model to save"):
        train_and_save_model(tmp_path, train_weighting_model, sample)


@pytest.mark.parametrize(("kind", "detector"), [("metric", "nn"), ("topics", "topic-conditioned")])
def test_model_with_inconsistent_arrays_is_rejected(sample, tmp_path, kind, detector):
    trainer, method = MODELS[kind]
    path = train_and_save_model(tmp_path, trainer, sample, method, dimensions=5)
    model = load_model(path)
    for name, values in model.arrays.items():
        invalid = values + 10**6 if values.dtype.kind == "i" else values[:1]
        replace(model, arrays={**model.arrays, name: invalid}).save(path)
        with pytest.raises(InputError, match="corrupt"):
            Run(Settings.from_values(detector, {"model": path}), Corpus(sample.stories)).score_remaining()
