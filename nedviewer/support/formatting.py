"""Formatting of counts and lists for messages."""

from collections.abc import Sequence


def pluralize(count: int, singular: str, plural: str = "") -> str:
    """Return `count` followed by `singular` or `plural`, which defaults to `singular` with an "s"."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def format_list(names: Sequence[str], max_count: int = 5) -> str:
    """Return the first `max_count` of `names`, quoted and truncated, with a count of the remainder."""
    text = ", ".join(repr(name if len(name) <= 60 else f"{name[:60]}…") for name in names[:max_count])
    return text if len(names) <= max_count else f"{text} and {len(names) - max_count:,} more"


def format_cost(cost: float) -> str:
    """Return the normalised `cost` as the window, the report and the command line display it."""
    return f"{cost:.3f}"


def format_miss_rate(p_miss: float) -> str:
    """Return `p_miss` as a percentage."""
    return f"{p_miss:.1%}"


def format_false_alarm_rate(p_fa: float) -> str:
    """Return `p_fa` as a percentage. It has more decimals than a miss rate, since it is usually far smaller."""
    return f"{p_fa:.2%}"
