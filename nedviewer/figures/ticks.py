"""Tick positions and labels for each axis scale."""

import math
from collections.abc import Callable

import numpy as np

from nedviewer.figures.figure import Axis, Span, to_epoch_seconds

type Tick = tuple[float, str]
_MAX_NAME_LENGTH = 48
_LOGIT_LABELS = ("0.0001", "0.001", "0.01", "0.1", "0.5", "0.9", "0.99", "0.999", "0.9999")
_DAY_SECONDS = 86_400
# The numpy unit, its length in seconds, its allowed tick steps and their strftime pattern.
_TIME_UNITS = (
    ("s", 1, (1, 5, 15, 30), "%H:%M:%S"),
    ("m", 60, (1, 5, 15, 30), "%H:%M"),
    ("h", 3600, (1, 3, 6, 12), "%H:%M"),
    ("D", _DAY_SECONDS, (1, 2, 4, 7, 14), "%d %b"),
    ("M", 30.5 * _DAY_SECONDS, (1, 2, 3, 6), "%b %Y"),
    ("Y", 365.25 * _DAY_SECONDS, (1, 2, 5, 10, 20, 50, 100, 500, 5000), "%Y"),
)
_YEARS_1_TO_9999 = (-62_135_596_800, 253_402_300_799)


def compute_ticks(axis: Axis, span: Span, pixel_length: float, measure_label: Callable[[str], float]) -> list[Tick]:
    """Return non-overlapping ticks of `axis` within `span`, which is drawn `pixel_length` long.

    `measure_label` returns the pixels that a label needs along the axis.
    """
    units_per_pixel = (span[1] - span[0]) / max(pixel_length, 1)
    if axis.ticks is not None:
        candidates = [(float(axis.to_position(value)), text) for value, text in axis.ticks]
    elif axis.names is not None:
        step = math.ceil(measure_label("") * units_per_pixel)
        first, stop = math.ceil(max(span[0], 0) / step) * step, min(int(span[1]) + 1, len(axis.names))
        candidates = [(index, elide_end(axis.names[index], _MAX_NAME_LENGTH)) for index in range(first, stop, step)]
    elif axis.scale == "time":
        candidates = _compute_date_ticks(span, 1.2 * measure_label("28 Mar 2000") * units_per_pixel)
    elif axis.scale == "log":
        candidates = _compute_log_ticks(span)
    elif axis.scale == "logit":
        step = math.ceil(1.1 * measure_label("0.999") * units_per_pixel / math.log(9))
        candidates = [(float(axis.to_position(float(text))), text) for text in _LOGIT_LABELS[4 % step :: step]]
    else:
        min_step = 1.5 * measure_label(f"{span[1]:,.0f}.0") * units_per_pixel
        candidates = compute_linear_ticks(span, max(min_step, 1) if axis.scale == "integer" else min_step)
    retained, previous_end = [], -math.inf
    for position, text in sorted(candidates):
        half_width = measure_label(text) * units_per_pixel / 2
        if span[0] <= position <= span[1] and position - half_width * 0.999 >= previous_end:
            retained.append((position, text))
            previous_end = position + half_width
    return retained


def compute_linear_ticks(span: Span, min_step: float) -> list[Tick]:
    """Return ticks within `span`, at the smallest step of 1, 2 or 5 × 10ⁿ that is at least `min_step`."""
    power = math.floor(math.log10(min_step))
    step = next(factor * 10.0**power for factor in (1, 2, 5, 10) if factor * 10.0**power >= min_step)
    decimals = max(0, -math.floor(math.log10(step * 1.01)))
    multiples = range(math.ceil(span[0] / step), math.floor(span[1] / step) + 1)
    return [(multiple * step, f"{multiple * step:,.{decimals}f}".replace("-", "−")) for multiple in multiples]


def _compute_log_ticks(span: Span) -> list[Tick]:
    steps = (1, 2, 5) if span[1] - span[0] < 3 else (1,)
    powers = range(math.floor(span[0]), math.ceil(span[1]) + 1)
    return [(power + math.log10(step), f"{step * 10.0**power:,.12g}") for power in powers for step in steps]


def _compute_date_ticks(span: Span, min_step: float) -> list[Tick]:
    choices = [
        (unit, multiple, multiple * length, pattern)
        for unit, length, steps, pattern in _TIME_UNITS
        for multiple in steps
    ]
    unit, step, _, pattern = next((choice for choice in choices if choice[2] >= min_step), choices[-1])
    bounds = np.clip(span, *_YEARS_1_TO_9999).astype("datetime64[s]").astype(f"datetime64[{unit}]")
    first, last = bounds.astype(np.int64)
    times = np.arange(first + -first % step, last + 1, step).astype(bounds.dtype).astype("datetime64[s]")
    times = times[to_epoch_seconds(times) >= span[0]]
    date_ticks, previous = [], None
    for position, time in zip(to_epoch_seconds(times).tolist(), times.tolist(), strict=True):
        # The larger unit is included at the first tick, and again when it changes.
        if unit in "smh" and time.date() != (previous and previous.date()):
            text = time.strftime("%d %b" if position % _DAY_SECONDS == 0 else f"%d %b {pattern}").lstrip("0")
        elif unit == "D":
            text = time.strftime(pattern if previous and previous.year == time.year else f"{pattern} %Y").lstrip("0")
        else:
            text = time.strftime(pattern)
        date_ticks.append((position, text))
        previous = time
    return date_ticks


def elide_end(name: str, max_length: int) -> str:
    """Return `name` with whitespace collapsed, truncated to `max_length` characters with an ellipsis."""
    name = " ".join(name.split())
    return name if len(name) <= max_length else name[: max(max_length - 1, 0)].rstrip() + "…"
