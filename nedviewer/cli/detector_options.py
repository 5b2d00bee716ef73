"""The flags that select and configure a detector. Importing this module loads the detector registry."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import click

from nedviewer.cli.options import Command, add_flag_group, add_option_flags, format_default, threshold_option
from nedviewer.detectors.options import OptionSpec, get_option_specs
from nedviewer.detectors.registry import DEFAULT_DETECTOR, load_detectors
from nedviewer.runs.selection import DetectorSelection


def add_detector_flags(command: Command) -> Command:
    """Add `--detector` and every detector's options to `command`, which receives `detector` and `overrides`."""
    specs_by_name: defaultdict[str, dict[str, OptionSpec]] = defaultdict(dict)
    for detector, detector_class in load_detectors().items():
        for name, spec in get_option_specs(detector_class.options_type).items():
            specs_by_name[name][detector] = spec
    specs = [next(iter(by_detector.values())) for by_detector in specs_by_name.values()]
    notes = {name: _format_defaults(by_detector) for name, by_detector in specs_by_name.items()}
    help_text = f"One of {', '.join(load_detectors())}.  [default: {DEFAULT_DETECTOR}]"
    return click.option("--detector", metavar="NAME", help=help_text)(add_option_flags(specs, notes)(command))


def add_detector_options(command: Command) -> Command:
    """Add the detector flags, `--settings` and `--threshold` to `command`, which receives one `selection`."""

    def pop_selection(kwargs: dict[str, Any]) -> DetectorSelection:
        return DetectorSelection.from_options(*map(kwargs.pop, ("settings", "detector", "overrides", "threshold")))

    settings_option = click.option(
        "--settings",
        type=click.Path(path_type=Path),
        metavar="FILE",
        help="Detector, options, threshold and history from the window. Changing an option needs --threshold.",
    )
    return add_flag_group(command, [settings_option, threshold_option, add_detector_flags], "selection", pop_selection)


def _format_defaults(specs_by_detector: dict[str, OptionSpec]) -> str:
    """Return the help note that lists an option's default for each detector that accepts it."""
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for detector, spec in specs_by_detector.items():
        groups[format_default(spec)].append(detector)
    if len(groups) == 1 and len(specs_by_detector) == len(load_detectors()):
        return next(iter(groups))
    return "; ".join(f"{note} for {', '.join(names)}".strip() for note, names in groups.items())
