"""One article of a download, and the date in its header."""

import re
from functools import lru_cache
from typing import NamedTuple

from nedviewer.readers.dates import classify_time_values

_MONTH = r"(?<![^\W\d])[^\W\d]{3,12}\.?"
_DATE_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        rf"(?<!\d)\d\d?(?:\.|er|st|nd|rd|th)? (?:de )?{_MONTH},? (?:de )?\d{{4}}(?!\d)",
        rf"{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}}(?!\d)",
        r"\d{4} ?[年년] ?\d\d? ?[月월] ?\d\d? ?[日일]",
        r"(?<!\d)(?:\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4})(?!\d)",
        rf"{_MONTH},? (?:de )?\d{{4}}(?!\d)",
    )
]
_TIME_OF_DAY = re.compile(
    r"(?<!\d)\d\d?[:h]\d\d(?::\d\d)?(?: ?[AaPp]\.?[Mm]\b\.?)?(?: ?[A-Z]{1,5}\b)?(?: ?[+-]\d\d?(?::?\d\d)?\b)?"
)
_MAX_DATE_LINE_LENGTH = 200
_MAX_WEEKDAY_LENGTH = 16
_MAX_DATE_END = 42
COPYRIGHT = re.compile(r"(?i)copyright\b|©|\(c\)|all rights reserved")


class Article(NamedTuple):
    """The fields are table columns. `time` is the header's date line, which may include a weekday or an edition."""

    id: str = ""
    time: str = ""
    title: str = ""
    text: str = ""
    source: str = ""
    url: str = ""


def extract_date(line: str) -> str:
    """Return the date and time of day in `line`, as `parse_dates` reads them, or "" if there is no readable date."""
    line = " ".join(line[:_MAX_DATE_LINE_LENGTH].split())
    if _is_date(line):
        return line
    if (match := _search_date(line)) is None:
        return ""
    time_of_day = _TIME_OF_DAY.search(line, match.end())
    return f"{match[0]} {time_of_day[0]}" if time_of_day and _is_date(f"{match[0]} {time_of_day[0]}") else match[0]


def is_date_line(line: str) -> bool:
    """Return whether `line` starts with a readable date, optionally after a weekday."""
    match = _search_date(line[:_MAX_DATE_END]) if len(line) <= _MAX_DATE_LINE_LENGTH else None
    prefix = line[: match.start()] if match else ""
    return bool(match) and len(prefix) <= _MAX_WEEKDAY_LENGTH and ":" not in prefix and len(prefix.split()) <= 1


def _search_date(line: str) -> re.Match[str] | None:
    if not re.search(r"\d{4}", line):
        return None
    return next((match for pattern in _DATE_PATTERNS for match in pattern.finditer(line) if _is_date(match[0])), None)


def _is_date(text: str) -> bool:
    return _is_date_template(re.sub(r"[0-9]", "0", text))


@lru_cache(maxsize=4096)
def _is_date_template(template: str) -> bool:
    return len(template) < 60 and classify_time_values([template]) == "date"
