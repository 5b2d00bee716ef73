"""`python -m nedviewer.precompile NAME` runs a task on a few stories, to compile its kernels.

NAME is a detector, "bootstrap", "causes" or "events".
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from nedviewer.detectors.explanation import Query
from nedviewer.detectors.fused.embedding_search import (
    CentredEmbeddings,
    compute_candidate_cosines,
    find_nearest_embeddings,
)
from nedviewer.detectors.registry import load_detector_type
from nedviewer.diagnostics.causes import CauseAnalysis
from nedviewer.diagnostics.svdd import StoryBallAnalysis
from nedviewer.evaluation import bootstrap
from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.events.grouper import group_run
from nedviewer.events.listing import EventListing
from nedviewer.events.summary import EventSummariser
from nedviewer.figures import raster
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings
from nedviewer.stream.labels import Labels
from nedviewer.stream.search import search_stories
from nedviewer.stream.stream import TIME_DTYPE, Stories, Stream, create_text_column
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus

_TEXTS = ["Storm closes Port Arden", "Port Arden shut by a storm", "Council passes budget", "Storm ends"] * 8


def run_warm_up(name: str) -> None:
    """Compile the kernels that the task `name` and the window use."""
    texts, labels = create_text_column(_TEXTS), Labels.from_lists([text] for text in _TEXTS)
    stories = Stories(texts, texts, np.arange(len(_TEXTS)).astype("datetime64[h]").astype(TIME_DTYPE), texts)
    stream = Stream("", texts, stories, labels, labels)
    raster.warm_up()
    search_stories(stream, "storm", Progress())
    match name:
        case "bootstrap":
            bootstrap.precompile_bootstrap()
        case "events":
            summariser = EventSummariser(stream, group_run(_run_detector("nn", stream.stories), stream))
            partition = summariser.grouping.create_partition()
            EventListing(summariser.summarise_events(partition), np.zeros(1, np.int64)).get_summary(0)
            summariser.describe_stories(partition, 0)
        case "causes":
            run = _run_detector("nn", stories)
            CauseAnalysis(run, RunEvaluation(stream, run.scores))
        case _ if load_detector_type(name).requires_model:
            _warm_up_learning(stream)
        case _ if load_detector_type(name).uses_embeddings:  # The window downloads the model, with a progress bar.
            _run_detector("fused", stories)
            vectors = CentredEmbeddings(np.eye(2, dtype=np.int8)).get_range(0, 2)
            compute_candidate_cosines(
                vectors, vectors, find_nearest_embeddings(vectors, vectors, 0, np.zeros(2, np.int64), 1)[0]
            )
        case _ if load_detector_type(name).has_support_vectors:
            StoryBallAnalysis(_run_detector(name, stories), len(stories) - 1)
        case _:
            _run_detector(name, stories)


def _warm_up_learning(stream: Stream) -> None:
    """Train and run a topic model on `stream`, which also compiles the Metrics page's kernels."""
    from nedviewer.experiments.classification.detector_models import train_topic_model
    from nedviewer.experiments.classification.experiment import Experiment
    from nedviewer.experiments.classification.options import ClassificationMethod, ExperimentOptions

    corpus, progress = Corpus(stream.stories), Progress()
    experiment = Experiment(stream, corpus, ExperimentOptions(), progress)
    for metric in ("cosine", "lmnn"):
        experiment.evaluate_method(ClassificationMethod(metric=metric), progress)
    with TemporaryDirectory() as directory:
        path = Path(directory) / "topics"
        train_topic_model(stream, corpus, ExperimentOptions(), ClassificationMethod(), progress).save(path)
        _run_detector("topic-conditioned", stream.stories, model=path)


def _run_detector(detector_name: str, stories: Stories, **options: object) -> Run:
    run, query = (
        Run(Settings.from_values(detector_name, options), Corpus(stories)).score_remaining(),
        Query(len(stories) - 1),
    )
    run.detector.explain_score(query)
    run.detector.compute_similarities(query)
    return run


if __name__ == "__main__":
    run_warm_up(sys.argv[1])
