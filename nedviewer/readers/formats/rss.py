"""Parser for RSS and Atom."""

import codecs
import hashlib
import io
import re
from calendar import timegm
from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from nedviewer.readers import limits
from nedviewer.readers.cells import build_text_column, encode_dictionary
from nedviewer.readers.dates import parse_dates
from nedviewer.readers.formats.html import strip_markup
from nedviewer.readers.table import InputTable
from nedviewer.stream.stream import is_web_url
from nedviewer.support.arrays import Times
from nedviewer.support.errors import InputError, LimitError, ReadError
from nedviewer.support.formatting import pluralize

_LONG_ENTITY = re.compile(rb"""<!ENTITY\s[^"'<>]{1,200}["']([^"']{40}|[^"']{0,40}&[^#])""")
_ITEM = re.compile(rb"<(?:item|entry)[\s>]", re.IGNORECASE)
_CATEGORY = re.compile(rb"<(?:\w{1,20}:)?(?:category|subject)[\s>]", re.IGNORECASE)
_END = re.compile(rb"</(\w+:)?(rss|feed|rdf)\s*>", re.IGNORECASE)
_DECLARATION = re.compile(r"\A[\s\ufeff]*(<\?xml[^>]*>)?")
_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]{0,99}encoding\s*=\s*["']([\w.:-]{1,40})""")
# Browsers read these as their supersets, and feeds rely on it.
_SUPERSET_ENCODINGS = {
    "iso8859-1": "cp1252",
    "ascii": "utf-8",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euc_kr": "cp949",
}
# feedparser takes the title and description of a picture for those of its item.
_MEDIA_MARKUP = re.compile(
    rb"<!\[CDATA\[.*?(?:\]\]>|\Z)"
    rb"|(?P<image><image\s*>(?:[^<]|<(?!/?(?:image|item|entry)\b))*+</image\s*>)"
    rb"|<(?P<start>/?)media:(?P<name>title|description)\b[^<>]*?(?P<end>/?)>",
    re.DOTALL,
)
# A date that ends in another name has a zone that feedparser would read as UTC.
_UNKNOWN_ZONE = re.compile(r"(?i)\d:\d\d(?:\s*[ap]m)?+[\s(]*+(?!(?:z|utc?|gmt|[ecmp][sd]t)\b)[^\W\d]")


def read_feed(name: str, data: bytes | bytearray, encoding: str | None = None) -> InputTable:
    """Return the distinct items in `data`, the feed `name`. `encoding` overrides the declared encoding."""
    import feedparser

    limits.check_size(name, len(data), "the feed", limits.MAX_FEED_BYTES)
    text, warnings = _decode_feed(name, data, encoding)
    data = _DECLARATION.sub("", text).encode(errors="replace")
    if _LONG_ENTITY.search(data):
        raise LimitError(f"{name}: defines XML entities that could unpack past the size limit")
    if any(len(_CATEGORY.findall(item)) > limits.MAX_FEED_CATEGORIES for item in _ITEM.split(data)):
        raise LimitError(f"{name}: an item has more than the limit of {limits.MAX_FEED_CATEGORIES:,} categories")
    try:
        feed = feedparser.parse(
            io.BytesIO(_MEDIA_MARKUP.sub(_rewrite_media_markup, data)),
            response_headers={"content-type": "application/xml; charset=utf-8"},
            sanitize_html=False,
            resolve_relative_uris=False,
        )
    except Exception as error:  # feedparser raises undocumented exception types on malformed markup.
        raise ReadError(f"{name}: is a malformed feed") from error
    if not feed.get("version"):
        raise ReadError(f"{name}: is not an RSS or Atom feed")
    if feed.bozo and not _END.search(data):
        raise ReadError(f"{name}: the feed is cut off before its end")
    return _build_table(name, feed).with_warning(*warnings)


def _decode_feed(name: str, data: bytes | bytearray, encoding: str | None) -> tuple[str, list[str]]:
    """Return the text of `data` and any warning. feedparser would decode all of it differently after one bad byte."""
    encoding = _select_encoding(data, encoding)
    with suppress(UnicodeError):
        return data.decode(encoding), []
    text = data.decode(encoding, "replace")
    invalid_count = text.count("\ufffd")
    if encoding == "utf-8" and 2 * invalid_count > len(text) - len(text.encode("ascii", "ignore")):
        # Most characters outside ASCII are invalid, so the feed is in another encoding.
        declared_encoding = _select_encoding(data, None)
        encoding = "cp1252" if declared_encoding == "utf-8" else declared_encoding
        return data.decode(encoding, "replace"), [f"{name}: is not UTF-8, so it is read as {encoding}"]
    return text, [f"{name}: has bytes that are not {encoding} text; they are shown as \ufffd"]


def _select_encoding(data: bytes | bytearray, encoding: str | None) -> str:
    """Return the codec of the first bytes of `data`, of `encoding` or of the XML declaration, or else UTF-8."""
    if data.startswith(codecs.BOM_UTF8):
        return "utf-8"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" in data[:2]:
        return "utf-16-le" if data[0] else "utf-16-be"
    declaration = _DECLARED_ENCODING.match(data)
    for candidate in filter(None, [encoding, declaration and declaration[1].decode()]):
        with suppress(LookupError, ValueError):
            if b"<?xml".decode(candidate, "replace") == "<?xml":
                codec_name = codecs.lookup(candidate).name
                return _SUPERSET_ENCODINGS.get(codec_name, codec_name)
    return "utf-8"


def _rewrite_media_markup(match: re.Match[bytes]) -> bytes:
    """Delete an `image` element, and rename a Media RSS tag to one that feedparser stores without interpreting it."""
    if match["name"]:
        return b"<%bcaption%b%b>" % (match["start"], match["name"], match["end"])
    return b"" if match["image"] else match[0]


def _get_media_text(entry: Any) -> str:
    """Return the description of the video or audio that `entry` consists of, or "" if it only has a picture."""
    is_playable = any(
        re.match(r"video|audio|application", media.get("medium") or media.get("type") or "")
        for media in entry.get("media_content", [])
    )
    description = entry.get("captiondescription")
    return description if is_playable and isinstance(description, str) else ""


def _build_table(name: str, feed: Any) -> InputTable:
    entries, source = feed.entries, _extract_text(feed.feed.get("title_detail"))
    titles = [" ".join(_extract_text(entry.get("title_detail")).split()) for entry in entries]
    texts = [
        max(map(_extract_text, [entry.get("summary_detail"), *entry.get("content", [])]), key=len)
        or _get_media_text(entry)
        for entry in entries
    ]
    ids = _assign_ids(feed, [title or text for title, text in zip(titles, texts, strict=True)])
    times, unreadable_dates = _parse_times(entries)
    columns = {
        "id": build_text_column(ids),
        "time": pa.chunked_array([pa.array(times, from_pandas=True)]),
        "title": build_text_column(titles),
        "text": build_text_column(texts),
        "category": build_text_column([[tag.get("term") for tag in entry.get("tags", [])] for entry in entries]),
        "source": build_text_column([entry.get("source", {}).get("title") or source for entry in entries]),
        "url": build_text_column([_get_link(entry) for entry in entries]),
    }
    if any(authors := [entry.get("author") for entry in entries]):
        columns["author"] = build_text_column(authors)
    table = InputTable.from_columns(name, columns, "item").with_plain_text()
    if unreadable_dates:
        table = table.with_warning(
            f"{name}: {pluralize(len(unreadable_dates), 'item')} with no time, "
            f"since a date such as {unreadable_dates[0][:60]!r} is unreadable, ambiguous or in an unknown time zone"
        )
    first_indices = np.unique(encode_dictionary(columns["id"])[0], return_index=True)[1]
    if duplicate_count := len(table) - len(first_indices):
        return table.take(first_indices).with_warning(f"{name}: skipped {pluralize(duplicate_count, 'repeated item')}")
    return table


def _get_link(entry: Any) -> str:
    """Return the link of `entry`. feedparser substitutes the guid for a missing one, even if that is not a URL."""
    link = entry.get("link") or ""
    return "" if entry.get("guidislink") and not is_web_url(link) else link


def _assign_ids(feed: Any, headlines: list[str]) -> list[str]:
    """Return each item's guid or link, or a hash of its content if that is missing or shared with other items."""
    declared_ids = [entry.get("id") or entry.get("link") or "" for entry in feed.entries]
    headline_counts = Counter(key for key, _ in set(zip(declared_ids, headlines, strict=True)))
    return [
        key
        if headline_counts[key] == 1 and key not in ("", feed.feed.get("link"))
        else hashlib.sha256(f"{key}\n{headline}".encode(errors="replace")).hexdigest()[:12]
        for key, headline in zip(declared_ids, headlines, strict=True)
    ]


def _extract_text(detail: Any) -> str:
    if not detail:
        return ""
    return detail["value"].strip() if detail.get("type") == "text/plain" else strip_markup(detail["value"])


def _parse_times(entries: list[Any]) -> tuple[Times, list[str]]:
    """Return the times and the unreadable dates.

    `parse_dates` supports more zones, and feedparser, the fallback, more malformed dates.
    """
    keys = ["published" if "published" in entry else "updated" for entry in entries]
    raw_dates = [dict.get(entry, key) or "" for entry, key in zip(entries, keys, strict=True)]
    unambiguous = [re.sub(r"^\W*\d\d?[-/.]\d\d?[-/.].*", "", raw_date) for raw_date in raw_dates]
    try:
        times = parse_dates(build_text_column(raw_dates), None, str).times.copy()
    except InputError:
        times = parse_dates(build_text_column(unambiguous), "day", str).times.copy()
    for row_index in np.flatnonzero(np.isnat(times)):
        parsed = dict.get(entries[row_index], f"{keys[row_index]}_parsed")
        if parsed and unambiguous[row_index] and not _UNKNOWN_ZONE.search(raw_dates[row_index]):
            times[row_index] = np.datetime64(timegm(parsed), "s")
    return times, [raw_dates[row_index] for row_index in np.flatnonzero(np.isnat(times)) if raw_dates[row_index]]
