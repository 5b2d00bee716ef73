"""The detected events of a workspace's runs, and the stored parts that they use."""

from collections.abc import Mapping

import numpy as np

from nedviewer.events.grouper import get_grouper, group_run
from nedviewer.events.grouping import DEFAULT_GRANULARITY, Grouping, validate_granularity
from nedviewer.runs.run import Run
from nedviewer.support.arrays import Array
from nedviewer.support.errors import CorruptFileError
from nedviewer.support.progress import Progress
from nedviewer.workspace.parts import PARSE_ERRORS, StoredPart
from nedviewer.workspace.workspace import Workspace

GRANULARITY = StoredPart[float](
    "granularity",
    DEFAULT_GRANULARITY,
    serialize=lambda granularity: {"value": granularity},
    deserialize=lambda data: validate_granularity(data["value"]),
)
GROUPER_STATE = StoredPart[Mapping[str, Array]](
    "grouping",
    {},
    serialize=dict,
    deserialize=lambda data: {key: np.asarray(values) for key, values in data.items()},
    is_user_work=False,
)
"""For each run, the result of `EventGrouper.get_state`."""


def load_grouping(workspace: Workspace, run: Run, progress: Progress | None = None) -> Grouping:
    """Like `group_run`, but resume from the grouping of `run` that `workspace` has stored, if any."""
    grouper = get_grouper(run)
    if not len(grouper.grouping) and (state := workspace.get_part(GROUPER_STATE, run)):
        try:
            grouper.restore_state(state, len(workspace.stream))
        except PARSE_ERRORS as error:
            raise CorruptFileError(
                f"the events of the run “{run.name}” are corrupt: {error}; remove the run and start it again"
            ) from error
    return group_run(run, workspace.stream, progress)


def store_grouping(workspace: Workspace, run: Run, progress: Progress | None = None) -> Workspace:
    """Group the remaining stories of `run`, and return a copy of `workspace` that saves the grouping."""
    load_grouping(workspace, run, progress)
    return workspace.with_part(GROUPER_STATE, get_grouper(run).get_state(), run)
