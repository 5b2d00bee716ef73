"""Evaluation of classification methods on one train/test split of a stream."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nedviewer.detectors.vector_detector import get_top_indices
from nedviewer.experiments.classification.options import ClassificationMethod, ExperimentOptions
from nedviewer.experiments.classification.split import split_stream
from nedviewer.experiments.classification.training_set import FeatureSpace, TrainingSet
from nedviewer.learning.classifiers import (
    ClassSeparation,
    F1Scores,
    Prediction,
    compute_f1,
    compute_separation,
    predict_by_vote,
    predict_one_vs_rest,
    score_linear_svm,
    score_naive_bayes,
)
from nedviewer.learning.knn import KnnResult, KnnSearcher
from nedviewer.learning.matrices import build_membership, compute_class_means, normalize_rows
from nedviewer.stream.stream import Stream
from nedviewer.support.progress import Progress, SubProgress
from nedviewer.text.corpus import Corpus
from nedviewer.text.counts import TermCounts

type F1Curve = dict[int, float]
"""Micro-F1 at each value of a setting."""

_CURVE_KS = (1, 2, 3, 5, 10, 20, 30, 50)
_CURVE_FEATURE_COUNTS = (30, 100, 300, 1000, 3000, 10_000, 30_000)
_BASELINES = {"svm": score_linear_svm, "nb": score_naive_bayes}


@dataclass(frozen=True, eq=False)
class ClassificationResult:
    """One method's results on the test stories. Only kNN has `voters` (training row indices) and `f1_by_k`."""

    method: ClassificationMethod
    space: FeatureSpace
    prediction: Prediction
    f1: F1Scores
    separation: ClassSeparation
    voters: KnnResult | None
    f1_by_k: F1Curve

    @property
    def metrics(self) -> dict[str, float]:
        names = "micro_f1", "macro_f1", "intra_similarity", "inter_similarity"
        return dict(zip(names, (*self.f1, *self.separation), strict=True))


class Experiment:
    """A split of `stream` under `options`, on which any number of methods can be evaluated."""

    def __init__(self, stream: Stream, corpus: Corpus, options: ExperimentOptions, progress: Progress) -> None:
        self.stream, self.corpus, self.options = stream, corpus, options
        self.split = split = split_stream(stream, options)
        counts = TermCounts.from_corpus(corpus, options.tokenizer_options)
        self.training_set = TrainingSet(stream.name, counts, split.labels, split.train_indices, options, progress)
        self.truth = build_membership(split.labels.take_stories(split.test_indices))
        self.is_multi_label = bool((np.diff(split.labels.offsets) > 1).any())
        self._test_counts = self.training_set.get_counts(split.test_indices)

    @property
    def sizes(self) -> dict[str, int]:
        return {
            "classes": len(self.split.labels.names),
            "train": len(self.split.train_indices),
            "test": len(self.split.test_indices),
            "terms": self.term_count,
            "k": self.training_set.k,
        }

    def summarize_result(self, result: ClassificationResult) -> dict[str, Any]:
        """Return the table row for `result`: its method's options, its metrics and the split's sizes."""
        return result.method.to_dict() | result.metrics | self.sizes

    @property
    def term_count(self) -> int:
        return min(self.options.features or len(self.training_set.terms), len(self.training_set.terms))

    def evaluate_method(
        self, method: ClassificationMethod, progress: Progress, feature_count: int | None = None
    ) -> ClassificationResult:
        """Fit and test `method`, reporting to `progress`. `feature_count` overrides `options.features`."""
        fit_fraction = 0.85 if method.has_projection else 0.05
        feature_count = self.options.features if feature_count is None else feature_count
        space = self.training_set.fit_space(method, feature_count, SubProgress(progress, 0, fit_fraction))
        train, test = space.transform(self.training_set.counts), space.transform(self._test_counts)
        classify_progress, membership, k = (
            SubProgress(progress, fit_fraction, 1),
            self.training_set.membership,
            self.training_set.k,
        )
        voters, f1_by_k = None, {}
        if method.classifier == "knn":
            ks = sorted(
                {k, *(neighbour_count for neighbour_count in _CURVE_KS if neighbour_count <= membership.shape[0])}
            )
            neighbours = KnnSearcher(train, euclidean=method.metric != "cosine").find_nearest(
                test, ks[-1], classify_progress
            )
            f1_by_k = {
                neighbour_count: compute_f1(
                    self.truth, self._predict_by_vote(neighbours.take_first(neighbour_count)).classes
                ).micro
                for neighbour_count in ks
            }
            voters = neighbours.take_first(k)
            prediction = self._predict_by_vote(voters)
        else:
            prediction = predict_one_vs_rest(
                _BASELINES[method.classifier],
                normalize_rows(train),
                membership,
                normalize_rows(test),
                self.is_multi_label,
                classify_progress,
            )
        scores = compute_f1(self.truth, prediction.classes), compute_separation(test, self.truth)
        return ClassificationResult(method, space, prediction, *scores, voters, f1_by_k)

    def compute_f1_by_feature_count(self, result: ClassificationResult, progress: Progress) -> F1Curve:
        """Return micro-F1 by feature count, refitting the method of `result` for each and reporting to `progress`."""
        vocabulary_size = len(self.training_set.terms)
        feature_counts = [
            feature_count
            for feature_count in (*_CURVE_FEATURE_COUNTS, vocabulary_size)
            if feature_count <= vocabulary_size and feature_count != self.term_count
        ]
        curve = {self.term_count: result.f1.micro}
        for index, feature_count in enumerate(feature_counts):
            step_progress = SubProgress(progress, index / len(feature_counts), (index + 1) / len(feature_counts))
            curve[feature_count] = self.evaluate_method(result.method, step_progress, feature_count).f1.micro
        return dict(sorted(curve.items()))

    def find_top_terms(self, weighting: str, class_code: int | None, count: int) -> list[str]:
        """Return the `count` words with the highest mean `weighting` weight in `class_code`, or overall if None."""
        weights = self.training_set.fit_term_weights(weighting, self.options.features)
        rows = normalize_rows(weights.transform(self.training_set.counts))
        mean = (
            rows.mean(axis=0)
            if class_code is None
            else compute_class_means(rows, self.training_set.membership[:, [class_code]]).toarray()[0]
        )
        return [self.training_set.words[term] for term in get_top_indices(mean, count)]

    def _predict_by_vote(self, neighbours: KnnResult) -> Prediction:
        return predict_by_vote(
            neighbours, self.training_set.membership, self.options.vote_share if self.is_multi_label else None
        )
