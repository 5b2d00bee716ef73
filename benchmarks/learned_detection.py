"""Whether learned weights and metrics help `nn`: learned on half of each stream, scored on the rest."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import read_event_streams
from nedviewer.evaluation.bootstrap import compute_bootstrap
from nedviewer.evaluation.costs import Costs
from nedviewer.evaluation.trials import Trials, Weighting
from nedviewer.experiments.classification.detector_models import ModelTrainer, train_topic_model, train_weighting_model
from nedviewer.experiments.classification.options import ClassificationMethod, ExperimentOptions
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings
from nedviewer.stream.stream import Stream
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus

METHODS = [
    *(ClassificationMethod(weighting=weighting) for weighting in ("chi2", "ig", "tfidf-ie")),
    *(ClassificationMethod(metric=metric) for metric in ("pca", "lda", "rca", "lmnn")),
]


def compare_methods(stream: Stream, model_path: Path) -> None:
    """Print the minimum cost on `stream` without and with each learned model, saved to `model_path`."""
    corpus = Corpus(stream.stories)
    baseline_run = Run(Settings.from_values("nn", {"tf": "log"}), corpus).score_remaining()
    cases: list[tuple[str, ModelTrainer, ClassificationMethod, str]] = [
        ("nn", train_weighting_model, method, "event") for method in METHODS
    ]
    if len(np.unique(stream.categories.codes)) > 1:
        cases.append(("topic-conditioned", train_topic_model, ClassificationMethod(), "category"))
    for detector, learn, method, classes in cases:
        learn(stream, corpus, ExperimentOptions(classes=classes, test_share=0.5), method, Progress()).save(model_path)
        scores = (
            Run(Settings.from_values(detector, {"tf": "log", "model": model_path}), corpus).score_remaining().scores
        )
        trials = Trials.from_labels(stream.events).filter_stories(scores.is_evaluated)
        baseline, learned = (
            compute_bootstrap(run_scores.novelty, trials, Weighting.TOPIC, Costs())
            for run_scores in (baseline_run.scores, scores)
        )
        assert baseline and learned
        name = method.name if detector == "nn" else detector
        difference = learned.compute_paired_difference(baseline)
        print(f"  {name:20}{baseline.min_cost.value:7.3f}{learned.min_cost.value:9.3f}   {difference}")


def main() -> None:
    print(f"{'Topic-weighted min cost':23}{'plain':>6}{'learned':>9}   difference, with its paired interval")
    with TemporaryDirectory() as directory:
        for name, stream in read_event_streams().items():
            print(name)
            compare_methods(stream, Path(directory) / "model")


if __name__ == "__main__":
    main()
