"""Training of detector models from a classification method, and the settings that compare a model with none.

A model is trained on a prefix of the stream, whichever split the experiment uses. A random split would leak the
follow-ups of the stories on which the model is evaluated.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from nedviewer.evaluation.trials import find_prefix_length
from nedviewer.experiments.classification.options import ClassificationMethod, ExperimentOptions
from nedviewer.experiments.classification.split import get_class_labels, validate_class_sizes
from nedviewer.experiments.classification.training_set import TrainingSet
from nedviewer.learning import term_model, topic_classifier
from nedviewer.learning.model_file import ModelFile, compute_fingerprints
from nedviewer.runs.settings import Settings
from nedviewer.stream.dropped_text import require_texts
from nedviewer.stream.labels import Labels
from nedviewer.stream.stream import Stream
from nedviewer.support.arrays import Array
from nedviewer.support.errors import OptionError, OptionRef
from nedviewer.support.progress import Progress, SubProgress
from nedviewer.text.corpus import Corpus
from nedviewer.text.counts import TermCounts

type ModelTrainer = Callable[[Stream, Corpus, ExperimentOptions, ClassificationMethod, Progress], ModelFile]


def has_learned_parameters(method: ClassificationMethod, options: ExperimentOptions) -> bool:
    """Return whether `method` learns term weights, a metric or a feature selection under `options`."""
    return method.has_projection or method.weighting in ("chi2", "ig", "tfidf-ie") or options.features > 0


def require_learned_parameters(method: ClassificationMethod, options: ExperimentOptions) -> None:
    """Raise `OptionError` if `method` learns no parameters under `options`."""
    if not has_learned_parameters(method, options):
        raise OptionError(
            t"{method.name} learns no weights and no metric, so there is no model to save; "
            t"set {OptionRef('weighting')} to chi2, ig or tfidf-ie, "
            t"{OptionRef('metric')} to pca, lda, rca or lmnn, or {OptionRef('features')} above 0"
        )


def train_weighting_model(
    stream: Stream, corpus: Corpus, options: ExperimentOptions, method: ClassificationMethod, progress: Progress
) -> ModelFile:
    """Return a model with the term weights and any metric of `method`, for detectors that compare vectors.

    It is trained on `stream`, tokenised through `corpus`, under `options`, and reports to `progress`.
    """
    require_learned_parameters(method, options)
    labels, training_set = _create_prefix_training_set(stream, corpus, options, SubProgress(progress, 0, 0.1))
    space = training_set.fit_space(method, options.features, SubProgress(progress, 0.1, 1))
    arrays = term_model.serialize_weighting(training_set.terms, training_set.table, space.weights)
    if space.projection:
        arrays |= term_model.serialize_metric(*space.projection)
    return _create_model_file(term_model.KIND, arrays, stream, labels, options, method)


def train_topic_model(
    stream: Stream, corpus: Corpus, options: ExperimentOptions, method: ClassificationMethod, progress: Progress
) -> ModelFile:
    """Return a cosine kNN model with the term weights of `method`, for the topic-conditioned detector.

    `stream`, `corpus`, `options` and `progress` are as in `train_weighting_model`.
    """
    labels, training_set = _create_prefix_training_set(stream, corpus, options, progress)
    weights = training_set.fit_term_weights(method.weighting, options.features)
    arrays = topic_classifier.TopicClassifier.to_arrays(
        training_set.terms, weights, training_set.counts, training_set.membership, labels.names, training_set.k
    )
    return _create_model_file(
        topic_classifier.KIND, arrays, stream, labels, options, ClassificationMethod(weighting=method.weighting)
    )


def _create_prefix_training_set(
    stream: Stream, corpus: Corpus, options: ExperimentOptions, progress: Progress
) -> tuple[Labels, TrainingSet]:
    """Return the labels and training set of the prefix before the last `options.test_share` of labelled stories."""
    labels = get_class_labels(stream, options.classes)
    labels = labels.take_stories(np.arange(find_prefix_length(labels, 1 - options.test_share)))
    validate_class_sizes(labels, f"{stream.name}, in the first {1 - options.test_share:.0%} that a model learns from")
    return labels, TrainingSet(
        stream.name,
        TermCounts.from_corpus(corpus, options.tokenizer_options),
        labels,
        np.flatnonzero(labels.is_labelled),
        options,
        progress,
    )


def _create_model_file(
    kind: str,
    arrays: dict[str, Array],
    stream: Stream,
    labels: Labels,
    options: ExperimentOptions,
    method: ClassificationMethod,
) -> ModelFile:
    details = {
        "wording": options.tokenizer_options.to_dict(),
        "options": {"tf": options.tf},
        "method": method.to_dict(),
        "setup": options.to_dict(),
    }
    require_texts(stream, "saving a model", slice(len(labels)))  # A fingerprint is a hash of the text.
    # Unlabelled stories in the prefix count as training stories too, since the model uses later stories.
    return ModelFile(kind, details, arrays, compute_fingerprints(stream.stories[: len(labels)]))


def create_weighting_settings_pair(
    current: Settings | None, options: ExperimentOptions, model_path: Path
) -> tuple[Settings, Settings]:
    """Return the `current` settings without and with `model_path`, using the tokenizer options and tf of `options`.

    `nn` replaces a detector that takes no weighting model.
    """
    if current is None or current.detector_type.model_kind != term_model.KIND:
        current = Settings.from_values("nn")
    values = current.values | options.tokenizer_options.to_dict() | {"tf": options.tf}
    baseline, weighted = (
        Settings.from_values(current.detector, values | {"model": path}) for path in ("", str(model_path))
    )
    return baseline, weighted


def create_topic_settings_pair(
    current: Settings | None, options: ExperimentOptions, model_path: Path
) -> tuple[Settings, Settings]:
    """Return settings for `nn` and for `topic-conditioned` with `model_path`.

    Both take the window of `current`, and the tokenizer options and tf of `options`.
    """
    window_option = {name: value for name, value in current.values.items() if name == "window"} if current else {}
    values = window_option | options.tokenizer_options.to_dict() | {"tf": options.tf}
    return Settings.from_values("nn", values), Settings.from_values(
        "topic-conditioned", values | {"model": str(model_path)}
    )
