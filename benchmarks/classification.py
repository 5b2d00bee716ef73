"""F1 of every weighting, metric and baseline on a random 70/30 split, against the published figures."""

import argparse
import time
from functools import partial

from benchmarks.common import get_corpus_path, get_peak_memory_mb, time_call
from nedviewer.experiments.classification.experiment import Experiment
from nedviewer.experiments.classification.options import METRICS, WEIGHTINGS, ClassificationMethod, ExperimentOptions
from nedviewer.readers.read import read_stream
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus

METHODS = [
    *(ClassificationMethod(weighting=weighting) for weighting in WEIGHTINGS),
    *(ClassificationMethod(metric=metric) for metric in METRICS if metric != "cosine"),
    *(
        ClassificationMethod(classifier=classifier, weighting=weighting)
        for classifier in ("svm", "nb")
        for weighting in ("tfidf", "tfidf-ie")
    ),
]
# Gharaibeh (2009): table 1, and section 5.3, whose figures are for k = 3.
PUBLISHED_F1 = {
    "ohscal": {
        ClassificationMethod(): 66.39,
        ClassificationMethod(weighting="tfidf-ie"): 68.28,
        ClassificationMethod(classifier="svm"): 71.03,
        ClassificationMethod(classifier="svm", weighting="tfidf-ie"): 73.42,
        ClassificationMethod(classifier="nb"): 68.61,
        ClassificationMethod(classifier="nb", weighting="tfidf-ie"): 70.95,
    },
    "20newsgroups": {
        ClassificationMethod(metric="euclidean"): 100 - 48.57,
        ClassificationMethod(metric="pca"): 100 - 18.22,
        ClassificationMethod(metric="lmnn"): 100 - 14.98,
    },
}


def benchmark_corpus(corpus_name: str, seed: int, tf: str) -> None:
    """Print the F1 and time of each method on `corpus_name`, for the split `seed` and term frequency `tf`."""
    start_time = time.perf_counter()
    stream = read_stream(get_corpus_path(f"categories/{corpus_name}"))
    has_real_words = corpus_name != "ohscal"  # Its terms are synthetic.
    options = ExperimentOptions(seed=seed, tf=tf, stem=has_real_words, stop_words=has_real_words)
    experiment = Experiment(stream, Corpus(stream.stories), options, Progress())
    print(f"\n{corpus_name}: {experiment.sizes}, read and counted in {time.perf_counter() - start_time:.1f} s")
    print(f"{'':24}{'micro':>7}{'k = 3':>7}{'macro':>7}{'intra':>7}{'inter':>7}{'published':>11}{'seconds':>9}")
    for method in METHODS:
        result, seconds, _ = time_call(partial(experiment.evaluate_method, method, Progress()))
        f1_at_k3 = f"{100 * result.f1_by_k[3]:.2f}" if result.f1_by_k else ""
        published = f"{PUBLISHED_F1[corpus_name][method]:.2f}" if method in PUBLISHED_F1[corpus_name] else ""
        print(
            f"{method.name:24}{100 * result.f1.micro:7.2f}{f1_at_k3:>7}{100 * result.f1.macro:7.2f}"
            f"{result.separation.intra:7.3f}{result.separation.inter:7.3f}{published:>11}"
            f"{seconds:9.1f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tf", choices=("raw", "log"), default="log")
    arguments = parser.parse_args()
    for name in PUBLISHED_F1:
        benchmark_corpus(name, arguments.seed, arguments.tf)
    print(f"\nPeak memory: {get_peak_memory_mb():,.0f} MB. RCA and LMNN reuse PCA's work: add its time.")


if __name__ == "__main__":
    main()
