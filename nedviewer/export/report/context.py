"""The input of a report: one run of a workspace, at one threshold."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nedviewer.detectors.scores import NO_SCORE
from nedviewer.evaluation.assessment import RunEvaluation
from nedviewer.evaluation.costs import Costs
from nedviewer.evaluation.trials import Weighting
from nedviewer.figures.threshold_labels import format_threshold
from nedviewer.runs.settings import Settings
from nedviewer.support.errors import InputError, OptionError, OptionRef
from nedviewer.support.progress import Progress
from nedviewer.workspace.workspace import Workspace

DEFAULT_ERROR_COUNT, MAX_ERROR_COUNT = 10, 1000
EXPORTED_STREAM_NAME = "stories.jsonl"
_EXPORTED_HISTORY_PATH = Path("history.jsonl")


def validate_error_count(error_count: int) -> None:
    """Raise `OptionError` unless `error_count` is from 0 to `MAX_ERROR_COUNT`."""
    if not 0 <= error_count <= MAX_ERROR_COUNT:
        raise OptionError(t"{OptionRef('errors')} must be an integer from 0 to {MAX_ERROR_COUNT:,}, not {error_count}")


class ReportHistory(NamedTuple):
    """The first `story_count` stories of a workspace, which a report excludes, and the `paths` that contain them."""

    story_count: int = 0
    paths: Sequence[Path] = ()


_NO_HISTORY = ReportHistory()


class ReportContext:
    """The current run of `workspace`, evaluated at `threshold`: by default the run's fixed or default threshold.

    The stories of `history` are treated as a warm-up: they raise no alarm, and no cost counts them.
    """

    def __init__(
        self, workspace: Workspace, threshold: float | None = None, history: ReportHistory = _NO_HISTORY
    ) -> None:
        assert workspace.current_run is not None
        self.workspace, self.run = workspace, workspace.current_run
        self.history, scores = history, self.run.scores
        self.reported_mask = np.arange(len(workspace.stream)) >= history.story_count
        """Whether each story follows the history."""
        if history.story_count:
            scores = replace(
                scores,
                novelty=np.where(self.reported_mask, scores.novelty, NO_SCORE),
                is_evaluated=scores.is_evaluated & self.reported_mask,
            )
        self.evaluation = RunEvaluation(
            workspace.corrected_stream,
            scores,
            workspace.costs,
            workspace.weighting,
            self.run.detector_threshold,
        )
        fixed_threshold = workspace.thresholds.get(self.run) if threshold is None else threshold
        self.threshold = self.evaluation.default_threshold if fixed_threshold is None else fixed_threshold
        self.threshold_text = format_threshold(self.threshold, self.evaluation.sorted_novelty)

    @classmethod
    def from_overrides(
        cls,
        workspace: Workspace,
        settings: Settings | None,
        threshold: float | None,
        costs: Costs | None,
        weighting: Weighting | None,
        progress: Progress,
        history: ReportHistory = _NO_HISTORY,
    ) -> ReportContext:
        """Return a context for `workspace`, with each of `settings`, `threshold`, `costs` and `weighting` that is set.

        A stored run with the same settings is reused. Any remaining scoring reports to `progress`. Raises
        `InputError` if every story is in `history`.
        """
        if history.story_count == len(workspace.stream) > 0:
            raise InputError(
                t"{workspace.stream.name}: its history already has every story; report on the history with "
                t"{OptionRef('since')}, or on these stories alone with {OptionRef('history', False)}"
            )
        run = workspace.select_run(settings)
        costs, weighting = costs or workspace.costs, weighting or workspace.weighting
        run.score_remaining(progress)
        return cls(replace(workspace, current_run=run, costs=costs, weighting=weighting), threshold, history)

    @property
    def detect_command(self) -> str:
        """The shell command that reproduces the scores and alarms."""
        return self._format_command("detect", self.workspace.stream.arguments, "-o", "scores.csv")

    @property
    def report_command(self) -> str:
        """The shell command that reproduces the report's metrics."""
        workspace, costs, defaults = self.workspace, self.workspace.costs, Costs()
        cost_flags = (
            ("--miss-cost", costs.miss, defaults.miss),
            ("--false-alarm-cost", costs.false_alarm, defaults.false_alarm),
            ("--prior", costs.prior, defaults.prior),
        )
        flags = [token for flag, value, default in cost_flags if value != default for token in (flag, str(value))]
        if workspace.weighting is not Weighting.TOPIC:
            flags += ["--weighting", workspace.weighting]
        input_arguments = () if workspace.review.has_corrections else workspace.stream.arguments
        return self._format_command("report", input_arguments, *flags, "-o", "report.html")

    def _format_command(self, name: str, input_arguments: tuple[str, ...], *extra_arguments: str) -> str:
        """Return a command line. Without `input_arguments` it reads the stream that the user is told to export."""
        input_arguments = input_arguments or (EXPORTED_STREAM_NAME, "--order", "file")
        flags: tuple[str, ...] = *self.run.settings.to_flags(), "--threshold", self.threshold_text
        if self.history.story_count:
            for path in self.history.paths or [_EXPORTED_HISTORY_PATH]:
                flags += "--history", str(path)
        return shlex.join(["nedviewer", name, *input_arguments, *flags, *extra_arguments])
