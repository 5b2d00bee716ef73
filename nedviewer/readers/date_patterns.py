"""Parsing of date templates, which are dates with every digit replaced by 0, such as "00 Jul 0000".

A column of any length has few templates, so each is parsed once here, and `dates` then extracts the digits of all rows
with array operations. The word tables are in lower case.
"""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from datetime import timedelta, timezone, tzinfo
from typing import Literal
from zoneinfo import ZoneInfo

from nedviewer.readers.date_words import ENGLISH_WORDS, WORD, DateWords, load_locale_words

_ZONES = {
    -10: "hst",
    -9: "akst",
    -8: "pst akdt",
    -7: "mst pdt",
    -6: "cst mdt",
    -5: "est cdt",
    -4: "edt",
    -3: "brt art adt",
    0: "z ut utc gmt wet",
    1: "cet mez bst west wat met",
    2: "cest mesz eet sast mest cat",
    3: "eest msk мск eat trt",
    5: "pkt",
    5.5: "ist",
    7: "wib ict",
    8: "hkt sgt awst pht myt",
    9: "jst kst",
    9.5: "acst",
    10: "aest",
    10.5: "acdt",
    11: "aedt",
    12: "nzst",
    13: "nzdt",
}
ZONE_HOURS = {name: hours for hours, names in _ZONES.items() for name in names.split()}
# These zones observe daylight saving time.
REGIONS = {"et": "America/New_York", "ct": "America/Chicago", "mt": "America/Denver", "pt": "America/Los_Angeles"}


type Span = tuple[int, int]

_MISSING = re.compile(r"|-+|\?+|#?n/?a|n\.d\.|nan|nat|null|none|unknown|undated|\\n")
_NUMBER = re.compile(r"-?0+(\.0+)?(e\+?0+)?")
_REGION = re.compile(r"[A-Z][a-z]+(/[A-Z][A-Za-z_-]+)+")
_MERIDIEM = r"\s*(?P<meridiem>[ap])\.?\s?m\b\.?"
_OFFSET = r"(\s*(utc|gmt|z)?\s*(?P<sign>[+-])(?P<zone_hour>00?):?(?P<zone_minute>00)?(?![-/.0a-z])(\s*\(.*\))?)?"
_FRACTION = r"([.,](?P<fraction>0{1,6})0*)?"
_TIME_OF_DAY_REGEXES = [
    re.compile(pattern + _OFFSET)
    for pattern in (
        rf"(?<!0)(?P<hour>00?)[:h](?P<minute>00)(:(?P<second>00){_FRACTION})?(?!0)({_MERIDIEM})?",
        rf"(?<=0{{8}})[t _-]?(?P<hour>00)(?P<minute>00)((?P<second>00){_FRACTION})?(?!0)",
        rf"(?<=[ t])(?P<hour>00?)\.(?P<minute>00)(\.(?P<second>00))?(?![.0])({_MERIDIEM})?",
        rf"(?<!0)(?P<hour>00?){_MERIDIEM}",
        "(?<!0)(?P<hour>00?) ?(时|時|点|시) ?(?P<minute>00?) ?(分|분)( ?(?P<second>00?) ?(秒|초))?".encode().decode(
            "latin-1"
        ),
    )
]
_UNSPACED_WORD = re.compile(r"(?<=0)[年月日]|[上下]午|午[前後]")
_TIME_OF_DAY_UNITS = {"h", "hs", "hrs", "min"}
_MAX_DATE_WORDS = 8
_MAX_ZONE_LENGTH = 4
_TIME_OF_DAY_PARTS = ("hour", "minute", "second", "fraction", "zone_hour", "zone_minute")


@dataclass
class DatePattern:
    """A parsed template.

    `spans` maps each part to the byte range of its digits. A date of three numbers in an unknown order has the parts
    "first", "middle" and "last".
    """

    kind: Literal["missing", "number", "date", "clock", "unreadable"]
    spans: dict[str, Span] = field(default_factory=dict)
    month: int = 0
    meridiem: str = ""
    offset_sign: int = 1
    zone: tzinfo | None = None
    can_start_with_year: bool = False


def parse_date_pattern(template: bytes) -> DatePattern:
    """Return the pattern of the UTF-8 `template`. It is processed as Latin-1, so that spans are byte offsets."""
    text = template.replace("\u00a0".encode(), b"  ").replace("\u202f".encode(), b"   ")
    remaining = text.lower().decode("latin-1")
    if _MISSING.fullmatch(remaining):
        return DatePattern("missing")
    if _NUMBER.fullmatch(remaining) and len(remaining) not in (8, 12, 14):
        return DatePattern("number")
    pattern = DatePattern("date")
    if region := _REGION.search(text.decode("latin-1")):
        try:
            pattern.zone = ZoneInfo(region[0])
        except KeyError, OSError, ValueError:
            return DatePattern("unreadable")
        remaining = _mask_span(remaining, region.span())
    remaining = _parse_time_of_day(pattern, remaining)
    decoded = unicodedata.normalize("NFC", remaining.encode("latin-1").decode()).lower()
    words = WORD.findall(_UNSPACED_WORD.sub(r" \g<0> ", decoded))
    if "hour" in pattern.spans:
        words = [word for word in words if word not in _TIME_OF_DAY_UNITS]
    result = _parse_date(pattern, remaining, words, ENGLISH_WORDS)
    if result is None and _has_date_shape(pattern, remaining, words):
        locale_words = load_locale_words()
        # A short word in capitals may be a time zone, such as PT, and is never skipped as a weekday.
        capitals = {word.lower() for word in WORD.findall(text.decode()) if word.isupper()}
        zone_names = {word for word in capitals if len(word) <= _MAX_ZONE_LENGTH} - ENGLISH_WORDS.weekdays
        words = [
            word
            for word in words
            if word not in locale_words.weekdays or word in zone_names or word in locale_words.months
        ]
        # "mar" is Tuesday or March.
        if sum(word in locale_words.months for word in words) > 1 and words[0] in locale_words.weekdays:
            del words[0]
        result = _parse_date(pattern, remaining, words, locale_words._replace(weekdays=set()))
    return result or DatePattern("number" if _NUMBER.fullmatch(text.decode("latin-1")) else "unreadable")


def _has_date_shape(pattern: DatePattern, text: str, words: list[str]) -> bool:
    """Return whether `text` could be a date in another language, so that prose does not load the locale data."""
    max_word_count = _MAX_DATE_WORDS if len(re.findall("0+", text)) > 1 else 3
    return 0 < len(words) <= max_word_count and any(
        _parse_date_parts(replace(pattern, spans=dict(pattern.spans), month=month), text) for month in (0, 1)
    )


def _parse_date(pattern: DatePattern, text: str, words: list[str], date_words: DateWords) -> DatePattern | None:
    """Return a copy of `pattern` with the date in `text` and `words`, or None if `date_words` cannot read it."""
    pattern = replace(pattern, spans=dict(pattern.spans))
    is_readable = all(_parse_word(pattern, word, date_words) for word in words) and _parse_date_parts(pattern, text)
    return pattern if is_readable else None


def _mask_span(text: str, span: Span) -> str:
    return text[: span[0]] + " " * (span[1] - span[0]) + text[span[1] :]


def _parse_time_of_day(pattern: DatePattern, text: str) -> str:
    match = next(filter(None, (regex.search(text) for regex in _TIME_OF_DAY_REGEXES)), None)
    if match is None:
        return text
    parts = match.groupdict()
    pattern.spans |= {part: match.span(part) for part in _TIME_OF_DAY_PARTS if parts.get(part)}
    pattern.meridiem = parts.get("meridiem") or ""
    pattern.offset_sign = -1 if parts["sign"] == "-" else 1
    return _mask_span(text, match.span())


def _parse_word(pattern: DatePattern, word: str, date_words: DateWords) -> bool:
    if word in date_words.months and not pattern.month:
        pattern.month = date_words.months[word]
    elif word in date_words.meridiems:
        pattern.meridiem = date_words.meridiems[word]
    elif word in ZONE_HOURS:
        pattern.zone = timezone(timedelta(hours=ZONE_HOURS[word]))
    elif word in REGIONS:
        pattern.zone = ZoneInfo(REGIONS[word])
    else:
        return word in date_words.weekdays or word in date_words.connectives
    return True


def _parse_date_parts(pattern: DatePattern, text: str) -> bool:
    if "zone_hour" in pattern.spans:
        pattern.zone = None  # A numeric offset takes precedence over a zone name.
    spans = [number.span() for number in re.finditer("0+", text)]
    # One letter for each number: s (1 or 2 digits), y (year) or c (compact date).
    lengths = "".join({1: "s", 2: "s", 4: "y", 8: "c"}.get(stop - start, "?") for start, stop in spans)
    if lengths == "c" and not pattern.month:
        start = spans[0][0]
        spans, lengths = [(start, start + 4), (start + 4, start + 6), (start + 6, start + 8)], "yss"
    if not lengths and not pattern.month and "hour" in pattern.spans:
        pattern.kind = "clock"
        return True
    if pattern.month:
        layouts = {"sy": "day year", "ss": "day year", "ys": "year day", "y": "year"}
    else:
        layouts = {"yss": "year month day", "ys": "year month", "sy": "month year"}
        layouts |= dict.fromkeys(["ssy", "sss"], "first middle last")
        pattern.can_start_with_year = lengths == "sss" and "-" in text
    if lengths not in layouts:
        return False
    pattern.spans |= dict(zip(layouts[lengths].split(), spans, strict=True))
    return True
