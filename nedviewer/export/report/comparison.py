"""The report of a comparison between two runs."""

import shlex
from pathlib import Path

from nedviewer.detectors.registry import load_detectors
from nedviewer.evaluation.comparison import RunComparison, compare_runs, evaluate_holdout, find_middle_split
from nedviewer.evaluation.difference import Change, RunDifference
from nedviewer.evaluation.trials import Role
from nedviewer.export.report.context import DEFAULT_ERROR_COUNT, ReportContext, validate_error_count
from nedviewer.export.report.images import HALF_WIDTH_SIZE, render_image_url
from nedviewer.export.report.templates import load_template
from nedviewer.figures.comparison import build_det_comparison_figure, build_rank_figure
from nedviewer.figures.threshold_labels import build_alarm_cell
from nedviewer.runs.run import Run
from nedviewer.runs.settings import Settings, read_settings
from nedviewer.support.errors import OptionError, OptionRef
from nedviewer.support.formatting import format_list
from nedviewer.support.progress import Progress
from nedviewer.workspace.workspace import Workspace


def render_baseline_report(context: ReportContext, baseline: str, error_count: int, progress: Progress) -> bytes:
    """Return the UTF-8 HTML report that compares the run of `context` with `baseline`, reporting to `progress`.

    `baseline` is a stored run's name, a detector's name or a settings file's path. `error_count` is as for
    `render_comparison`.
    """
    workspace = context.workspace
    baseline_run = _select_baseline(workspace, baseline)
    is_same = baseline_run.settings == context.run.settings and not (
        baseline_run.is_imported or context.run.is_imported
    )
    if is_same or baseline_run is context.run:
        raise OptionError(
            t"{OptionRef('baseline')} must differ from the reported run, but both are {context.run.name!r}"
        )
    runs = [baseline_run.score_remaining(progress), context.run]
    comparison = compare_runs(workspace.corrected_stream, runs, workspace.costs, workspace.weighting, progress)
    difference = RunDifference.from_entries(comparison.entries[baseline_run], comparison.entries[context.run])
    return render_comparison(comparison, difference, find_middle_split(difference.baseline.evaluation), error_count)


def render_comparison(
    comparison: RunComparison, difference: RunDifference, split_index: int, error_count: int = DEFAULT_ERROR_COUNT
) -> bytes:
    """Return the UTF-8 HTML report of `comparison`, which concludes with `difference` between two of its runs.

    Held-out costs are tuned on the stories before `split_index`. Up to `error_count` fixed stories are listed, and as
    many broken ones.
    """
    validate_error_count(error_count)
    entries = list(comparison.entries.values())
    colours = {entry.run: index for index, entry in enumerate(entries)}
    figures = build_det_comparison_figure(comparison, colours, show_bands=True), build_rank_figure(difference)
    page = load_template("comparison.html").render(
        comparison=comparison,
        difference=difference,
        evaluation=difference.baseline.evaluation,
        recommended=difference.challenger
        if difference.is_significant and difference.cost.high < 0
        else difference.baseline,
        entries=entries,
        holdouts={entry: evaluate_holdout(entry.evaluation, split_index) for entry in entries},
        alarm_cells={
            entry: build_alarm_cell(entry.evaluation, entry.bootstrap.curve.minimum.threshold) for entry in entries
        },
        flags={entry: shlex.join(entry.run.settings.to_flags()) for entry in entries if not entry.run.is_imported},
        split_index=split_index,
        error_count=error_count,
        images={figure.title: render_image_url(figure, HALF_WIDTH_SIZE) for figure in figures},
        Change=Change,
        Role=Role,
    )
    return page.encode(errors="replace")  # A file name can contain surrogate escapes.


def _select_baseline(workspace: Workspace, baseline: str) -> Run:
    if stored_run := next((run for run in workspace.runs if run.name == baseline), None):
        return stored_run
    if baseline in load_detectors():
        return workspace.select_run(Settings.from_values(baseline))
    if Path(baseline).is_file():
        return workspace.select_run(read_settings(Path(baseline))[0])
    names = format_list([*(run.name for run in workspace.runs), *load_detectors()], 20)
    raise OptionError(t"{OptionRef('baseline')} must be a settings file or one of {names}, not {baseline!r}")
