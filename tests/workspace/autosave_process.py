"""A process for tests to kill. It commits verdicts in a loop, and prints each story index after its commit."""

import sys
import threading
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from nedviewer.detectors.scores import NEIGHBOUR_COUNT, Scores
from nedviewer.runs.run import Run, RunSnapshot
from nedviewer.runs.settings import Settings
from nedviewer.support.progress import Progress
from nedviewer.workspace.autosave import AutosaveService
from nedviewer.workspace.workspace import Workspace
from tests.workspace.examples import add_stories, add_verdict, make_small_stream

INITIAL_STORY_COUNT = 5000


def generate_scores(seed):
    rng, shape = np.random.default_rng(seed), (INITIAL_STORY_COUNT, NEIGHBOUR_COUNT)
    neighbours = np.full(shape, -1, np.int32)
    return Scores(rng.random(shape[0]), neighbours, rng.random(shape, np.float32), np.ones(shape[0], bool))


def add_generated_run(workspace, seed):
    run = Run(Settings.from_values("nn"), workspace.corpus, RunSnapshot(generate_scores(seed), {}, 0.0), str(seed))
    return replace(workspace, runs=(*workspace.runs[-1:], run), current_run=run)


def main(directory, is_saving):
    autosave = AutosaveService(add_generated_run(Workspace.from_stream(make_small_stream(INITIAL_STORY_COUNT)), 0))
    autosave.start()

    def save_repeatedly():
        for iteration in count():
            autosave.save(directory / f"{iteration // 2 % 2}.nedwork", Progress())

    for story_index in count():
        autosave.commit_review(add_verdict(autosave.workspace, story_index))
        print(story_index, flush=True)
        if story_index == 3 and is_saving:
            threading.Thread(target=save_repeatedly).start()
        if story_index % 4 == 3:
            new_stream = make_small_stream(5, len(autosave.workspace.stream))
            autosave.schedule_save(add_generated_run(add_stories(autosave.workspace, new_stream), story_index))
            autosave.commit_review(add_verdict(autosave.workspace, len(autosave.workspace.stream) - 1))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] == "saving")
