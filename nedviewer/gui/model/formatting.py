"""Formatting of numbers, times and messages for the window."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from nedviewer.detectors.options import Options, get_option_specs
from nedviewer.detectors.registry import DETECTORS, load_detector_type
from nedviewer.detectors.scores import NO_SCORE
from nedviewer.readers.options import DATE_ORDERS
from nedviewer.support.errors import OptionRef, format_message
from nedviewer.support.formatting import pluralize

_SECONDS_PER_UNIT = (("year", 365.25 * 86400), ("day", 86400.0), ("hour", 3600.0), ("minute", 60.0), ("second", 1.0))
_READ_CONTROLS: dict[str, tuple[str, Mapping[str, str]]] = {
    "date_order": ("Dates", {order: f"{order.title()} first" for order in DATE_ORDERS}),
    "skip_bad_lines": ("Skip bad lines", {}),
    "id_column": ("Id column", {"": "Number the rows"}),
    **{name: (name.title(), {}) for name in ("encoding", "labels", "sheet")},
}


def format_story_count(count: int) -> str:
    """Return `count` with its noun, such as "3 stories"."""
    return pluralize(count, "story", "stories")


def format_for_window(message: object, paths: Sequence[Path] = (), options_type: type[Options] = Options) -> str:
    """Return `message`, an error or a warning, with each option named by its control's label.

    A leading path from `paths` loses its directory. The labels of `options_type` take precedence.
    """
    text = format_message(message, partial(_format_option, options_type))
    path = next((path for path in paths if path.name and text.startswith(str(path))), None)
    return path.name + text.removeprefix(str(path)) if path else text


def _format_option(options_type: type[Options], option: OptionRef) -> str:
    label, choices = _READ_CONTROLS.get(option.name, (option.name.replace("_", " ").capitalize(), {}))
    if not (option.name in _READ_CONTROLS or option.name.endswith("_column")):
        # A generator, since loading each detector's type imports its module.
        types = chain([options_type], (load_detector_type(name).options_type for name in DETECTORS))
        if spec := next(filter(None, (get_option_specs(candidate).get(option.name) for candidate in types)), None):
            label, choices = spec.label, spec.choices
    if option.value is None:
        return f"“{label}”"
    value = ("on" if option.value else "off") if isinstance(option.value, bool) else str(option.value)
    return f"“{label}: {choices.get(value, value)}”"


def format_number(value: float) -> str:
    """Return `value` with three decimals, or with two significant digits if it is very small or large."""
    return f"{value:.3f}" if value == 0 or 0.001 <= abs(value) < 1000 else f"{value:.2g}"


def format_novelty(score: float) -> str:
    """Return `score` as text, or a dash for `NO_SCORE`."""
    return "–" if score == NO_SCORE else format_number(score)


def format_duration(seconds: float) -> str:
    """Return `seconds` rounded to its largest unit, such as "3 hours"."""
    unit, unit_seconds = next(
        ((unit, unit_seconds) for unit, unit_seconds in _SECONDS_PER_UNIT if seconds >= unit_seconds),
        _SECONDS_PER_UNIT[-1],
    )
    return pluralize(round(seconds / unit_seconds), unit)


def format_run_time(seconds: float) -> str:
    """Return `seconds` compactly, such as "0.4 s" or "3 min"."""
    if seconds >= 100:
        return f"{seconds / 60:.0f} min"
    return f"{seconds:.1f} s" if seconds >= 0.095 else f"{max(seconds, 0.01):.2f} s"


def format_timestamp(time: np.datetime64, *, with_year: bool = True, with_time: bool = True) -> str:
    """Return `time` in the form "14 Mar 2031, 09:12", or "" for NaT.

    `with_year` and `with_time` select those parts. Midnight is formatted as a date alone.
    """
    value = time.astype("datetime64[s]").item()
    if not isinstance(value, datetime):
        return ""
    day = f"{value.day} {value:%b}" + (f" {value.year}" if with_year else "")
    return f"{day}, {value:%H:%M}" if with_time and (value.hour or value.minute) else day


def format_time_gap(earlier: np.datetime64, later: np.datetime64) -> str:
    """Return the offset of `earlier` from `later`, such as "3 hours earlier", or "" if either is NaT."""
    if np.isnat(earlier) or np.isnat(later):
        return ""
    seconds = float((later - earlier) / np.timedelta64(1, "s"))
    if seconds == 0:
        return "same day" if later == later.astype("datetime64[D]") else "same time"
    return f"{format_duration(abs(seconds))} {'earlier' if seconds > 0 else 'later'}"
