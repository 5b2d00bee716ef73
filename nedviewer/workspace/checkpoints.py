"""The stored checkpoints of a workspace's runs, which shorten resuming and never change a score."""

import numpy as np

from nedviewer.detectors.base import DetectorState
from nedviewer.runs.run import Run
from nedviewer.workspace.parts import StoredPart
from nedviewer.workspace.workspace import Workspace

_STORY_COUNT_KEY = "checkpoint story count"

CHECKPOINT = StoredPart[DetectorState](
    "checkpoint",
    {},
    serialize=dict,
    deserialize=lambda data: {key: np.asarray(values) for key, values in data.items()},
    is_user_work=False,
)
"""For each run, a result of `Run.take_checkpoint`."""


def store_checkpoint(workspace: Workspace, run: Run, min_story_count: int) -> Workspace:
    """Return `workspace` with a new checkpoint of `run`, unless the stored one covers `min_story_count` stories."""
    if np.sum(workspace.get_part(CHECKPOINT, run).get(_STORY_COUNT_KEY, 0)) >= min_story_count:
        return workspace
    if not (arrays := run.take_checkpoint()):
        return workspace
    run.checkpoint = {**arrays, _STORY_COUNT_KEY: np.array([len(run.scores)])}
    return workspace.with_part(CHECKPOINT, run.checkpoint, run)
