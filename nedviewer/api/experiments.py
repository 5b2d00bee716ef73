"""Parameter sweeps and training: `sweep` and `train`."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from nedviewer.api.inputs import FilePath, StoriesLike, list_input_paths, load_stream, load_workspace
from nedviewer.evaluation.costs import Costs
from nedviewer.experiments import training
from nedviewer.experiments.paper import create_paper_settings
from nedviewer.experiments.sweeps.grid import as_list, build_grid
from nedviewer.experiments.sweeps.results import SweepEvaluator, build_columns, require_labels
from nedviewer.experiments.sweeps.sweep import Sweep
from nedviewer.runs.selection import get_ignore_paths
from nedviewer.runs.settings import Settings
from nedviewer.support.files import validate_output_path


def sweep(
    stories: StoriesLike,
    detector: str | Sequence[str] = (),
    *,
    paper: bool = False,
    scheduler: str = "",
    costs: Costs = Costs(),
    **options: Any,
) -> pd.DataFrame:
    """Return the minimum cost of every combination of detector and options, in a row for each.

    `stories` is as for `read`, with event labels. `options` are the read options and the detectors' options. `detector`
    and each detector option may be a value, a list or a comma-separated string. `paper` selects the settings of Zhang,
    Yang and Carbonell (2003) instead. `scheduler` is the address of a Dask scheduler, or "" to run locally. `costs`
    defines the cost function.

    The columns are `detector`, the options, `{topic,story}_{min_cost,threshold,p_miss,p_fa}`, `seconds` and `error`.
    Failed settings emit a warning, or raise `InputError` if all fail.

    >>> from nedviewer import SAMPLE
    >>> sweep(SAMPLE, "kr", gamma=[1, 50], stem=[True, False]).gamma.tolist()
    [1.0, 1.0, 50.0, 50.0]
    """
    stream = load_stream(stories, options)
    require_labels(stream)
    detectors, option_values = as_list(detector), {name: as_list(value) for name, value in options.items()}
    settings = (
        create_paper_settings(len(stream), detectors, option_values) if paper else build_grid(detectors, option_values)
    )
    completed_sweep = Sweep(stream.stories, settings).run_remaining(scheduler=scheduler)
    completed_sweep.raise_if_all_failed()
    if completed_sweep.failure_message:
        warnings.warn(completed_sweep.failure_message, stacklevel=2)
    return pd.DataFrame(build_columns(SweepEvaluator(stream, costs).evaluate_results(completed_sweep.results)))


def train(
    stories: StoriesLike,
    output: FilePath,
    detector: str = "fused",
    *,
    share: float = 1.0,
    costs: Costs = Costs(),
    **options: Any,
) -> pd.DataFrame:
    """Fit a detector's feature weights to event labels, and write a model for `detect(..., model=output)`.

    `stories` and `options` are as for `detect`. `detector` is a trainable detector, such as "fused" or "semantic".
    `share` is the initial fraction of the labelled stories to train on, and `costs` defines the cost function.

    Returns a row for each kind of evidence, with its maximum signed contribution to a similarity under the `built_in`
    and the `learned` weights.
    """
    input_paths = list_input_paths(stories, options)
    workspace = load_workspace(stories, options)
    settings = Settings.from_values(detector, options)
    validate_output_path(Path(output), *input_paths, *settings.files, *get_ignore_paths(options.get("ignore")))
    result = training.train_detector(workspace.corrected_stream, settings, share, costs, corpus=workspace.corpus)
    result.model.save(Path(output))
    table = pd.DataFrame({"built_in": result.built_in, "learned": result.learned})
    return table.rename(index=str).rename_axis("evidence")
