"""Read-only access to a workspace file: `SavedWorkspace`."""

from pathlib import Path

import numpy as np
import pandas as pd

from nedviewer.api.detection import to_dataframe
from nedviewer.api.inputs import FilePath
from nedviewer.diagnostics.causes import Cause, CauseAnalysis
from nedviewer.evaluation.assessment import Outcome, RunEvaluation
from nedviewer.export.tables import build_detection_columns, build_extra_columns, build_story_columns
from nedviewer.runs.run import Run
from nedviewer.stream.stream import Stream
from nedviewer.support.errors import InputError, OptionError
from nedviewer.support.formatting import format_list
from nedviewer.workspace.reader import read_workspace

_RUN_COLUMNS = ["name", "detector", "options", "scored", "threshold", "cost", "original_cost"]


class SavedWorkspace:
    """The stories, runs and scores of the workspace file at `path`.

    The file is read once and never modified, so it may be open in a window at the same time.
    """

    def __init__(self, path: FilePath) -> None:
        self._path = Path(path)
        self._workspace = read_workspace(self._path)

    def stories(self) -> pd.DataFrame:
        """Return the table of `read` with corrected events, and `original_event`, `verdict`, `note` after `text`."""
        workspace, story_indices = self._workspace, np.arange(len(self._workspace.stream))
        reviews = [workspace.review[story_index] for story_index in story_indices.tolist()]
        return to_dataframe(
            build_story_columns(workspace.corrected_stream, story_indices)
            | {
                "time": workspace.stream.stories.times,
                "original_event": build_story_columns(workspace.stream, story_indices)["event"],
                "verdict": [review.verdict.label for review in reviews],
                "note": [review.note for review in reviews],
            }
            | build_extra_columns(workspace.stream)
        )

    def runs(self) -> pd.DataFrame:
        """Return a row for each run.

        The columns are `name`, `detector`, `options`, `scored` (the number of stories), `threshold`, and the cost at
        that threshold under the corrected labels (`cost`) and under the original ones (`original_cost`).
        """
        rows = []
        for run in self._workspace.runs:
            corrected, threshold = self._evaluate_corrected(run)
            curves = corrected.curve, self._evaluate_run(self._workspace.stream, run).curve
            costs = (curve.find_point(threshold).cost if curve else np.nan for curve in curves)
            detector = "imported" if run.is_imported and not run.is_plugin_missing else run.settings.detector
            options = run.settings.values if run.is_plugin_missing else run.settings.options.get_non_default_values()
            rows.append((run.name, detector, options, len(run.scores), threshold, *costs))
        return pd.DataFrame(rows, columns=_RUN_COLUMNS)

    def scores(self, run: int | str | None = None) -> pd.DataFrame:
        """Return the table of `detect`, plus each story's `outcome` and each error's suggested `cause`.

        `run` is a name or a row index of `runs()`. The default is the run that was last selected in the window.
        """
        selected_run = self._find_run(run)
        evaluation, threshold = self._evaluate_corrected(selected_run)
        outcomes = np.array([outcome.label for outcome in Outcome])[evaluation.compute_outcomes(threshold)]
        causes = np.array([cause.label for cause in Cause])[CauseAnalysis(selected_run, evaluation).codes]
        outcome_columns = {"outcome": outcomes, "cause": np.where(evaluation.get_error_mask(threshold), causes, "")}
        return to_dataframe(build_detection_columns(self._workspace.stream, selected_run, threshold) | outcome_columns)

    def _find_run(self, name_or_index: int | str | None) -> Run:
        runs = self._workspace.runs
        for index, run in enumerate(runs):
            if name_or_index in (index, run.name) or (name_or_index is None and run is self._workspace.current_run):
                return run
        if not runs:
            raise InputError(f"{self._path}: holds no run")
        raise OptionError(
            f"{self._path}: has no run {name_or_index!r}; it has {format_list([run.name for run in runs])}"
        )

    def _evaluate_corrected(self, run: Run) -> tuple[RunEvaluation, float]:
        evaluation = self._evaluate_run(self._workspace.corrected_stream, run)
        return evaluation, self._workspace.thresholds.get(run, evaluation.default_threshold)

    def _evaluate_run(self, stream: Stream, run: Run) -> RunEvaluation:
        return RunEvaluation(
            stream, run.scores, self._workspace.costs, self._workspace.weighting, run.detector_threshold
        )
