"""The `evaluate` command."""

import json
from pathlib import Path

import click
import numpy as np

from nedviewer.cli.options import (
    add_cost_options,
    add_read_options,
    files_argument,
    load_input_stream,
    threshold_option,
)
from nedviewer.cli.terminal import log_warning
from nedviewer.detectors.scores import NO_SCORE
from nedviewer.evaluation.costs import Costs
from nedviewer.evaluation.det import OperatingPoint
from nedviewer.evaluation.measurement import NO_TOPIC_WEIGHTING, Measurement, measure_scores
from nedviewer.evaluation.trials import Weighting
from nedviewer.figures.threshold_labels import format_threshold
from nedviewer.readers.options import ReadOptions
from nedviewer.readers.scores import read_novelty
from nedviewer.support.arrays import Floats
from nedviewer.support.formatting import format_cost, format_false_alarm_rate, format_miss_rate, pluralize


@click.command("evaluate")
@files_argument
@click.argument("scores", type=click.Path(path_type=Path))
@threshold_option
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON, with every digit.")
@add_cost_options
@add_read_options
def command(
    files: tuple[Path, ...],
    scores: Path,
    threshold: float | None,
    as_json: bool,
    costs: Costs | None,
    read_options: ReadOptions,
) -> None:
    """Measure SCORES, a table with id and novelty columns, against the event labels of FILE."""
    stream = load_input_stream(files, read_options)
    novelty = read_novelty(scores, stream)
    measurements = measure_scores(stream, novelty, costs or Costs())
    if Weighting.TOPIC not in measurements:
        log_warning(NO_TOPIC_WEIGHTING)
    if as_json:
        summary = {
            f"{weighting}_weighted": measurements[weighting].to_dict(threshold) if weighting in measurements else None
            for weighting in Weighting
        }
        click.echo(json.dumps(summary, indent=2))
    else:
        sorted_novelty = np.sort(novelty[novelty > NO_SCORE])
        click.echo("\n\n".join(_format_measurement(*item, threshold, sorted_novelty) for item in measurements.items()))


def _format_measurement(
    weighting: Weighting, measurement: Measurement, threshold: float | None, sorted_novelty: Floats
) -> str:
    lines = [
        f"{weighting.title()}-weighted, over {pluralize(measurement.event_count, 'event')}: "
        f"{pluralize(measurement.target_count, 'first story', 'first stories')} "
        f"and {measurement.non_target_count:,} later",
        _format_operating_point("Minimum cost", measurement.curve.minimum, sorted_novelty),
    ]
    if threshold is not None:
        lines.append(_format_operating_point("Cost", measurement.curve.find_point(threshold), sorted_novelty))
    return "\n".join(lines)


def _format_operating_point(name: str, point: OperatingPoint, sorted_novelty: Floats) -> str:
    return (
        f"  {name:<12} {format_cost(point.cost)}   Missed {format_miss_rate(point.p_miss):>6}   "
        f"False alarms {format_false_alarm_rate(point.p_fa):>7}   "
        f"Threshold {format_threshold(point.threshold, sorted_novelty)}"
    )
