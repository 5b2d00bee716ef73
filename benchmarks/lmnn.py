"""LMNN against mlpack's on 4,000 stories of 20 Newsgroups in 200 dimensions: 50 L-BFGS steps each, k = 3."""

import mlpack
import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.common import get_corpus_path, time_call
from nedviewer.experiments.classification.experiment import Experiment
from nedviewer.experiments.classification.options import ClassificationMethod, ExperimentOptions
from nedviewer.learning.lmnn import PUSH_WEIGHT, ROUND_ITERATIONS, TARGET_COUNT, fit_lmnn
from nedviewer.readers.read import read_stream
from nedviewer.support.arrays import Floats
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus

TRAINING_STORY_COUNT = 4000


def main() -> None:
    stream = read_stream(get_corpus_path("categories/20newsgroups"))
    options = ExperimentOptions(test_share=1 - TRAINING_STORY_COUNT / len(stream))
    experiment = Experiment(stream, Corpus(stream.stories), options, Progress())
    training = experiment.training_set
    space = training.fit_space(ClassificationMethod(metric="pca"), 0, Progress())
    train, test = space.transform(training.counts), space.transform(training.get_counts(experiment.split.test_indices))
    classes = training.membership.indices

    def fit_nedviewer() -> Floats:
        return fit_lmnn(train, training.membership, Progress())

    def fit_mlpack() -> Floats:
        parameters = {
            "k": TARGET_COUNT,
            "regularization": PUSH_WEIGHT,
            "optimizer": "lbfgs",
            "max_iterations": sum(ROUND_ITERATIONS),
        }
        return mlpack.lmnn(input_=train.astype(np.float64), labels=classes, seed=1, **parameters)["output"]

    fit_lmnn(train[:50], training.membership[:50], Progress())  # Loads the compiled loops.
    print(f"{train.shape[0]:,} × {train.shape[1]}, tested on the other {len(test):,} stories")
    for name, learn in (
        ("no learning", lambda: np.eye(train.shape[1])),
        ("nedviewer", fit_nedviewer),
        ("mlpack", fit_mlpack),
    ):
        linear_map, seconds, cpu_seconds = time_call(learn)
        # mlpack's bindings may transpose the matrix, so the better orientation is used.
        maps = (linear_map, linear_map.T) if learn is fit_mlpack else (linear_map,)
        accuracy = max(
            KNeighborsClassifier(TARGET_COUNT)
            .fit(train @ transform, classes)
            .score(test @ transform, experiment.truth.indices)
            for transform in maps
        )
        print(f"{name:12}{seconds:7.1f} s{cpu_seconds:7.1f} s of CPU   error {1 - accuracy:.2%}")


if __name__ == "__main__":
    main()
