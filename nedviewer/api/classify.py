"""Classification experiments: `classify` and `Classification`."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from nedviewer.api.inputs import (
    FilePath,
    InputNotice,
    StoriesLike,
    list_input_paths,
    load_workspace,
    reject_unknown_options,
)
from nedviewer.detectors.options import get_option_specs
from nedviewer.experiments.classification.confusion import ConfusionMatrix, explain_prediction
from nedviewer.experiments.classification.detector_models import ModelTrainer, train_topic_model, train_weighting_model
from nedviewer.experiments.classification.experiment import ClassificationResult, Experiment
from nedviewer.experiments.classification.options import (
    WEIGHTINGS,
    ClassificationMethod,
    ExperimentOptions,
    parse_experiment_options,
)
from nedviewer.support.errors import OptionError
from nedviewer.support.files import validate_output_path
from nedviewer.support.formatting import format_list
from nedviewer.support.progress import Progress


def classify(stories: StoriesLike, **options: Any) -> pd.DataFrame:
    """Train classifiers on part of `stories`, and measure them on the rest.

    `stories` is as for `read`, with category or event labels. `options` are the read options and the flags of
    `nedviewer classify`, with underscores. `weighting`, `metric` and `classifier` may be lists, and every combination
    is measured. Returns the table of `Classification.measure`.

    >>> texts = ["storm rain", "rain flood", "storm flood", "mayor vote", "vote tax", "mayor tax"]
    >>> stories = pd.DataFrame({"text": texts, "category": ["weather"] * 3 + ["politics"] * 3})
    >>> classify(stories, weighting=["tfidf", "chi2"]).micro_f1.to_dict()
    {'kNN · tf-idf': 1.0, 'kNN · χ²': 1.0}
    """
    methods = {name: options.pop(name) for name in get_option_specs(ClassificationMethod) if name in options}
    return Classification(stories, **options).measure(**methods)


class Classification:
    """One train/test split of labelled stories, with the results that the Metrics page shows.

    `stories` is as for `read`. `options` are the read options and the experiment flags of `nedviewer classify`, such as
    `classes`, `split`, `test_share`, `k` and `seed`. Each call selects a method with the keywords `weighting`, `metric`
    and `classifier`. A method is fitted once, and its result is cached.
    """

    def __init__(self, stories: StoriesLike, **options: Any) -> None:
        experiment_options = ExperimentOptions(
            **{name: options.pop(name) for name in get_option_specs(ExperimentOptions) if name in options}
        )
        self._input_paths = list_input_paths(stories, options)
        workspace = load_workspace(stories, options)
        reject_unknown_options(options)
        self._experiment = Experiment(workspace.corrected_stream, workspace.corpus, experiment_options, Progress())
        self._results: dict[ClassificationMethod, ClassificationResult] = {}
        for message in self._experiment.split.warnings:
            warnings.warn(message, InputNotice, stacklevel=2)

    def measure(self, **methods: Any) -> pd.DataFrame:
        """Return a row of metrics for each method, indexed by its name.

        In `methods`, each of `weighting`, `metric` and `classifier` may be a list, and every combination is measured.
        The columns include `micro_f1`, `macro_f1`, `intra_similarity` and `inter_similarity`.
        """
        reject_unknown_options(name for name in methods if name not in get_option_specs(ClassificationMethod))
        rows = {
            method.name: self._experiment.summarize_result(self._get_result(method))
            for method in parse_experiment_options(methods)[0]
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")

    def by_k(self, **method: Any) -> pd.Series[float]:
        """Return the micro-F1 of `method`, indexed by the neighbour count `k`. It is empty for SVM and naive Bayes."""
        return pd.Series(
            self._get_result(ClassificationMethod(**method)).f1_by_k, name="micro_f1", dtype=float
        ).rename_axis("k")

    def by_features(self, **method: Any) -> pd.Series[float]:
        """Return the micro-F1 of `method`, indexed by the number of selected features."""
        curve = self._experiment.compute_f1_by_feature_count(
            self._get_result(ClassificationMethod(**method)), Progress()
        )
        return pd.Series(curve, name="micro_f1").rename_axis("features")

    def confusion(self, **method: Any) -> pd.DataFrame:
        """Return the confusion matrix of `method`: story counts by true class (rows) and predicted class (columns)."""
        confusion = ConfusionMatrix(self._experiment, self._get_result(ClassificationMethod(**method)))
        return pd.DataFrame(
            confusion.counts, pd.Index(confusion.names, name="true"), pd.Index(confusion.names, name="predicted")
        )

    def predictions(self, **method: Any) -> pd.DataFrame:
        """Return a row for each test story, with its `id` and its `true` and `predicted` classes under `method`.

        The column `voters` maps each neighbour's id to its similarity, nearest first.
        """
        experiment, result = self._experiment, self._get_result(ClassificationMethod(**method))
        ids, rows = experiment.stream.ids.to_pylist(), []
        for story_index in experiment.split.test_indices.tolist():
            prediction = explain_prediction(experiment, result, story_index)
            voters = {ids[voter_index]: similarity for voter_index, similarity in prediction.voters.items()}
            rows.append((ids[story_index], experiment.split.labels[story_index], prediction.predicted, voters))
        return pd.DataFrame(rows, columns=["id", "true", "predicted", "voters"])

    def heaviest_terms(self, count: int = 20, of_class: str | None = None) -> pd.DataFrame:
        """Return the `count` terms with the largest weights, in a column for each weighting.

        `of_class` restricts the result to the class of that name. An unknown class raises `OptionError`.
        """
        experiment = self._experiment
        class_names = experiment.split.labels.names
        if of_class is not None and of_class not in class_names:
            raise OptionError(f"there is no class {of_class!r}; the classes are {format_list(class_names)}")
        class_code = None if of_class is None else class_names.index(of_class)
        return pd.DataFrame(
            {weighting: pd.Series(experiment.find_top_terms(weighting, class_code, count)) for weighting in WEIGHTINGS}
        )

    def save_model(self, path: FilePath, **method: Any) -> None:
        """Write the term weighting or metric of `method` to `path`, for `detect(..., model=path)`.

        The model is trained on the start of the stream, up to its last `test_share`.
        """
        self._fit_and_save(train_weighting_model, path, ClassificationMethod(**method))

    def save_topics(self, path: FilePath, weighting: str = ClassificationMethod.weighting) -> None:
        """Write a kNN topic classifier to `path`, for `detect(..., "topic-conditioned", model=path)`.

        It uses the term `weighting`, and is trained on the start of the stream, up to its last `test_share`.
        """
        self._fit_and_save(train_topic_model, path, ClassificationMethod(weighting=weighting))

    def _get_result(self, method: ClassificationMethod) -> ClassificationResult:
        if method not in self._results:
            self._results[method] = self._experiment.evaluate_method(method, Progress())
        return self._results[method]

    def _fit_and_save(self, train_model: ModelTrainer, path: FilePath, method: ClassificationMethod) -> None:
        validate_output_path(Path(path), *self._input_paths)
        experiment = self._experiment
        train_model(experiment.stream, experiment.corpus, experiment.options, method, Progress()).save(Path(path))
