"""Models for tests."""

import numpy as np

from nedviewer.experiments.classification.detector_models import train_topic_model
from nedviewer.experiments.classification.options import ClassificationMethod, ExperimentOptions
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus
from tests.support import make_stream

HISTORY = {
    "weather": ["storm wind rain flood", "rain flood river gale", "storm gale port harbour"],
    "politics": ["council vote budget mayor", "mayor election vote", "budget council tax"],
}


def train_and_save_model(directory, learn, stream, method=None, **experiment_options):
    path = directory / "learned.nedmodel"
    learn(
        stream,
        Corpus(stream.stories),
        ExperimentOptions(**experiment_options),
        method or ClassificationMethod(),
        Progress(),
    ).save(path)
    return path


def create_topic_model(directory, **experiment_options):
    """Save a model for the topic-conditioned detector, trained on `HISTORY`, in `directory`."""
    texts, categories = np.concatenate(list(HISTORY.values())).tolist(), np.repeat(list(HISTORY), 3).tolist()
    return train_and_save_model(
        directory, train_topic_model, make_stream(texts, categories=categories), test_share=0.01, **experiment_options
    )
