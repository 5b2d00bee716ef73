"""The `train` command."""

from pathlib import Path

import click

from nedviewer.cli.options import (
    add_cost_options,
    add_option_flags,
    add_read_options,
    files_argument,
    load_input_workspace,
    validate_command_output,
)
from nedviewer.cli.terminal import log_warning, show_progress
from nedviewer.detectors.options import get_option_specs
from nedviewer.detectors.registry import DEFAULT_DETECTOR, list_trainable_detectors, load_detector_type
from nedviewer.evaluation.costs import Costs
from nedviewer.experiments.training import train_detector
from nedviewer.readers.options import ReadOptions
from nedviewer.runs.selection import get_ignore_paths
from nedviewer.runs.settings import Settings

_OPTIONS = {
    name: spec
    for detector in list_trainable_detectors()
    for name, spec in get_option_specs(load_detector_type(detector).options_type).items()
    if name != "model"
}


@click.command("train")
@files_argument
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), metavar="MODEL", help="The file to write."
)
@click.option(
    "--detector", metavar="NAME", help=f"{' or '.join(list_trainable_detectors())}.  [default: {DEFAULT_DETECTOR}]"
)
@click.option(
    "--share",
    type=float,
    default=1.0,
    metavar="X",
    help="Learn from this initial fraction of the labelled stories, and hold out the rest.  [default: 1]",
)
@add_option_flags(_OPTIONS.values())
@add_cost_options
@add_read_options
def command(
    files: tuple[Path, ...],
    output: Path,
    detector: str | None,
    share: float,
    overrides: dict[str, object],
    costs: Costs | None,
    read_options: ReadOptions,
) -> None:
    """Fit the weights of the evidence to a labelled stream or a workspace, for detect --model MODEL.

    Prints the most that each kind of evidence can add to a similarity or take from it.
    """
    settings = Settings.from_values(detector or DEFAULT_DETECTOR, overrides)
    validate_command_output(output, read_options, *files, *settings.files, *get_ignore_paths(overrides.get("ignore")))
    workspace = load_input_workspace(files, read_options)
    with show_progress("Learning") as progress:
        training = train_detector(
            workspace.corrected_stream, settings, share, costs or Costs(), progress, workspace.corpus
        )
    training.model.save(output)
    click.echo(f"{'Evidence':20}{'Built in':>9}{'Learned':>9}")
    for kind, max_contribution in training.learned.items():
        click.echo(f"{kind:20}{training.built_in[kind]:+9.2f}{max_contribution:+9.2f}")
    log_warning(f"{training.summary} No cost counts them when this model is in use.")
