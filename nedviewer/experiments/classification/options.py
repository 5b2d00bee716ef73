"""The options of a classification method, and the options that all methods of an experiment share."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from nedviewer.detectors.options import Options, get_option_specs, option, reuse_option
from nedviewer.detectors.vector_options import LanguageOptions, VectorOptions
from nedviewer.experiments.sweeps.grid import as_list
from nedviewer.support.errors import InputError, OptionError, OptionRef

WEIGHTINGS = {"binary": "Binary", "tf": "tf", "tfidf": "tf-idf", "chi2": "χ²", "ig": "IG", "tfidf-ie": "tf-idf-ie"}
METRICS = {"cosine": "Cosine", "euclidean": "Euclidean", "pca": "PCA", "lda": "LDA", "rca": "RCA", "lmnn": "LMNN"}
CLASSIFIERS = {"knn": "kNN", "svm": "Linear SVM", "nb": "Naive Bayes"}


@dataclass(frozen=True, kw_only=True)
class ClassificationMethod(Options):
    """A term weighting, a metric and a classifier.

    >>> ClassificationMethod(metric="lmnn").name
    'LMNN · tf-idf'
    """

    weighting: str = option("tfidf", "Term weights", "How much each term of a story weighs.", choices=WEIGHTINGS)
    metric: str = option("cosine", "Metric", "How the nearness of two stories is measured.", choices=METRICS)
    classifier: str = option("knn", "Classifier", "Nearest neighbours, or a baseline.", choices=CLASSIFIERS)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.classifier == "nb" and self.has_projection:
            raise OptionError(
                t"{OptionRef('classifier', 'nb')} needs term weights, "
                t"which {OptionRef('metric', self.metric)} does not keep"
            )

    @property
    def has_projection(self) -> bool:
        return self.metric not in ("cosine", "euclidean")

    @property
    def name(self) -> str:
        parts = [CLASSIFIERS[self.classifier]] if self.classifier != "knn" else []
        parts += [METRICS[self.metric]] if self.metric != "cosine" else []
        return " · ".join([*(parts or ["kNN"]), WEIGHTINGS[self.weighting]])


@dataclass(frozen=True, kw_only=True)
class ExperimentOptions(LanguageOptions):
    """The options that are constant across the methods of an experiment."""

    classes: str = option(
        "category",
        "Classes",
        "The labels to predict.",
        choices={"category": "Categories", "event": "Events"},
        aliases={"categories": "category", "events": "event"},
    )
    split: str = option(
        "random",
        "Split",
        "Test on a random share of each class, or on the end of the stream.",
        choices={"random": "At random", "time": "By time"},
    )
    test_share: float = option(
        0.3, "Test share", "The share of the stories kept back for the test.", minimum=0.01, maximum=0.99
    )
    k: int = option(
        0,
        "k (0 for automatic)",
        "How many neighbours vote. 0 takes the square root of the mean class size.",
        maximum=1000,
    )
    features: int = option(
        0, "Features", "Keep only this many terms, those that best tell the classes apart. 0 keeps all.", advanced=True
    )
    select_by: str = option(
        "chi2",
        "Select by",
        "The statistic that ranks terms for feature selection.",
        choices={"chi2": "χ²", "ig": "Information gain"},
        advanced=True,
    )
    combine: str = option(
        "max",
        "Across classes",
        "A term's χ² or information gain is its greatest over the classes, or its mean weighted by size.",
        choices={"max": "Greatest", "mean": "Mean"},
        advanced=True,
    )
    tf: str = reuse_option(VectorOptions, "tf", "log")
    dimensions: int = option(
        200,
        "Dimensions",
        "How many PCA keeps, also before RCA and LMNN, and before LDA if there are more classes than this.",
        minimum=1,
        maximum=1000,
        advanced=True,
    )
    vote_share: float = option(
        0.5,
        "Vote needed",
        "Where stories have several labels, kNN gives each class that has this share of the vote.",
        maximum=1,
        advanced=True,
    )
    seed: int = option(0, "Seed", "Another seed gives another random split.", maximum=2**32 - 1, advanced=True)


def parse_experiment_options(overrides: Mapping[str, object]) -> tuple[list[ClassificationMethod], ExperimentOptions]:
    """Return every valid method, and the experiment's options, from `overrides`.

    Each method option may be a list or comma-separated text.

    >>> methods, _ = parse_experiment_options({"metric": "cosine,pca", "classifier": ["knn", "nb"]})
    >>> [method.name for method in methods]
    ['kNN · tf-idf', 'Naive Bayes · tf-idf', 'PCA · tf-idf']
    """
    value_lists = {
        name: as_list(value) for name, value in overrides.items() if name in get_option_specs(ClassificationMethod)
    }
    parsed = [
        [(name, get_option_specs(ClassificationMethod)[name].parse_value(raw_value)) for raw_value in values]
        for name, values in value_lists.items()
    ]
    methods: dict[str, ClassificationMethod] = {}
    last_error: InputError = OptionError("the list of methods is empty; expected at least one")
    for combination in product(*parsed):
        try:
            method = ClassificationMethod(**{name: str(value) for name, value in combination})
            methods.setdefault(method.name, method)
        except InputError as error:  # Incompatible combinations are skipped.
            last_error = error
    if not methods:
        raise last_error
    experiment_values: dict[str, Any] = {name: value for name, value in overrides.items() if name not in value_lists}
    return list(methods.values()), ExperimentOptions(**experiment_values)
