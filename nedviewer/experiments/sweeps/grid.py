"""The grid of settings in a sweep."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from nedviewer.detectors.options import OptionKind, OptionSpec, OptionValue, get_option_specs, summarize_lines
from nedviewer.detectors.registry import DEFAULT_DETECTOR
from nedviewer.runs.settings import Settings
from nedviewer.support.errors import LimitError, OptionError, OptionRef

MAX_SETTINGS_COUNT = 5000
_LABEL_OVERRIDES = {"score relative": "relative score", "score paper": "paper's score"}
type ValueLists = Mapping[str, Sequence[object]]
"""The values to try, by the name of the option."""


def split_list(text: str) -> list[str]:
    """Return the comma-separated values of `text`. An existing path or a list of lines is one value.

    >>> split_list("10, 20,50")
    ['10', '20', '50']
    """
    if "\n" in text or os.path.exists(text):  # noqa: PTH110 - Path.exists raises on a list too long to be a name.
        return [text]
    return [part.strip() for part in text.split(",") if part.strip()] or [""]


def as_list(value: Any) -> list[Any]:
    """Return `value`, which is a scalar, an iterable or comma-separated text, as a list."""
    if isinstance(value, str):
        return split_list(value)
    return list(value) if isinstance(value, Iterable) else [value]


def build_grid(detectors: Sequence[str], value_lists: ValueLists) -> list[Settings]:
    """Return the distinct settings for every combination of `detectors` and `value_lists`.

    Each detector takes only its applicable options, so γ under a linear kernel adds no setting.

    >>> [settings.name for settings in build_grid(["nn", "kr"], {"gamma": [1, 5]})]
    ['nn', 'kr · gamma 1', 'kr · gamma 5']
    """
    defaults = [Settings.from_values(detector) for detector in detectors or [DEFAULT_DETECTOR]]
    lists_by_detector = [
        {name: value_lists[name] for name in value_lists if name in settings.values} for settings in defaults
    ]
    for name, choices in value_lists.items():
        if not any(name in options for options in lists_by_detector):
            names = " or ".join(settings.detector for settings in defaults)
            raise OptionError(t"{OptionRef(name)} is not an option of {names}")
        if not choices:
            raise OptionError(t"{OptionRef(name)} needs at least one value")
    settings_count = sum(math.prod(map(len, options.values())) for options in lists_by_detector)
    if not 0 < settings_count <= MAX_SETTINGS_COUNT:
        raise LimitError(f"these lists make {settings_count:,} settings, and a sweep takes 1 to {MAX_SETTINGS_COUNT:,}")
    combined = (
        Settings.from_values(settings.detector, dict(zip(options, combination, strict=True)))
        for settings, options in zip(defaults, lists_by_detector, strict=True)
        for combination in product(*options.values())
    )
    return list(
        dict.fromkeys(
            Settings.from_values(settings.detector, settings.options.get_non_default_values()) for settings in combined
        )
    )


def get_effective_values(settings: Settings) -> dict[str, OptionValue]:
    """Return the option values of `settings` that affect the scores, including defaults."""
    option_specs = get_option_specs(type(settings.options))
    return {
        name: value for name, value in settings.values.items() if settings.options.is_applicable(option_specs[name])
    }


def find_swept_options(settings_list: Sequence[Settings]) -> list[str]:
    """Return the options that vary within a detector in `settings_list`, by descending number of values."""
    values_by_option: dict[tuple[str, str], set[OptionValue]] = {}
    for settings in settings_list:
        for name, value in get_effective_values(settings).items():
            values_by_option.setdefault((settings.detector, name), set()).add(value)
    varying = sorted(
        (key for key in values_by_option if len(values_by_option[key]) > 1), key=lambda key: -len(values_by_option[key])
    )
    return list(dict.fromkeys(name for _, name in varying))


def format_option_value(option: OptionSpec, value: OptionValue) -> str:
    """Return the display text for `value` of `option`."""
    if option.kind is OptionKind.SWITCH:
        return "on" if value else "off"
    if option.kind is OptionKind.LINES:
        return summarize_lines(str(value))
    if not value and option.name in ("vlen", "window"):
        return "all"
    return (Path(str(value)).name or "none") if option.kind is OptionKind.FILE else str(value).removesuffix(".0")


def format_option_labels(settings: Settings, names: Sequence[str]) -> list[str]:
    """Return a label such as "vlen 20" for each of `names` that is an effective option of `settings`."""
    option_specs, values = get_option_specs(type(settings.options)), get_effective_values(settings)
    labels = [
        f"{name.replace('_', ' ')} {format_option_value(option_specs[name], values[name])}"
        for name in names
        if name in values
    ]
    return [_LABEL_OVERRIDES.get(label, label).replace("gamma ", "γ ") for label in labels]
