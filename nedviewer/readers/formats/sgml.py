"""Parsers for the SGML of the TDT corpora, their relevance tables, and Reuters-21578."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from nedviewer.readers import limits
from nedviewer.readers.cells import build_text_column
from nedviewer.readers.formats.html import unescape_entities
from nedviewer.readers.table import InputTable
from nedviewer.support.errors import ReadError
from nedviewer.support.formatting import pluralize
from nedviewer.support.progress import Progress

type Record = dict[str, str | list[str]]

_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_PARAGRAPH = re.compile(r"\s{0,80}</?(P|TURN)>\s*", re.IGNORECASE)
# Wire-service typesetting codes, such as &LR; and &QL;. Upper case distinguishes them from HTML entities.
_TYPESETTING = re.compile(r"&(?!(AMP|LT|GT|QUOT);)[A-Z][A-Z0-9]{1,5};")
_MONTH_FIRST = re.compile(r"^(\d\d?)/(\d\d?)/(\d{4})")
_REUTERS_TIME = re.compile(r"\d\d?-[A-Za-z]{3}-\d{4} +\d\d?:\d\d:\d\d(\.\d+)?")
_REUTERS_INDEX_TAGS = ("places", "people", "orgs", "exchanges")
_JUDGEMENT = re.compile(r"<ONTOPIC\b[^<>]*", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""\b(\w{1,40})\s{0,9}=\s{0,9}["']?([^\s"'>]+)""")


def read_tdt(name: str, data: bytearray, progress: Progress) -> InputTable:
    """Return the news documents in `data`, the TDT file `name`, reporting to `progress`."""

    def parse_record(element: str) -> Record | None:
        if _extract_text(_extract_content(element, "DOCTYPE")).upper() not in ("", "NEWS", "NEWS STORY"):
            return None
        return {
            "id": _extract_text(_extract_content(element, "DOCNO")),
            "time": _MONTH_FIRST.sub(r"\3-\1-\2", _extract_text(_extract_content(element, "DATE_TIME"))),
            "title": " ".join(_extract_text(_extract_content(element, "HEADLINE")).split()),
            "text": _extract_text(_extract_content(element, "TEXT")),
        }

    return _build_table(name, data, "DOC", parse_record, progress)


def read_reuters(name: str, data: bytearray, progress: Progress) -> InputTable:
    """Return the stories in `data`, the Reuters-21578 file `name`, reporting to `progress`."""

    def parse_record(element: str) -> Record:
        time = _REUTERS_TIME.search(_extract_content(element, "DATE"))
        title, text = _extract_content(element, "TITLE"), _extract_content(element, "TEXT")
        attributes = _parse_attributes(element.partition(">")[0])
        return {
            "id": attributes.get("newid", ""),
            "time": time[0] if time else "",
            "title": " ".join(_extract_text(title).split()),
            # Without a BODY, the text after a title is filler. With no title either, TEXT is the story.
            "text": _extract_text(_extract_content(text, "BODY") or ("" if title else text)),
            "category": _TAG.split(_extract_content(element, "TOPICS")),
            "lewissplit": attributes.get("lewissplit", ""),
            **{tag: ", ".join(filter(None, _TAG.split(_extract_content(element, tag)))) for tag in _REUTERS_INDEX_TAGS},
        }

    return _build_table(name, data, "REUTERS", parse_record, progress)


def read_relevance(name: str, data: bytearray) -> InputTable:
    """Return the judgements in `data`, the TDT relevance file `name`, as `docno`, `topicid` and `level` columns."""
    rows, line_numbers, text = [], [], data.decode()
    line_number, counted_offset = 1, 0
    for match in _JUDGEMENT.finditer(text):
        line_number, counted_offset = line_number + text.count("\n", counted_offset, match.start()), match.start()
        rows.append({"level": "YES"} | _parse_attributes(match[0]))
        line_numbers.append(line_number)
        if not {"topicid", "docno"} <= rows[-1].keys():
            raise ReadError(f"{name}, line {line_number}: needs both a topicid and a docno")
    columns = {key: build_text_column([row[key] for row in rows]) for key in ("docno", "topicid", "level")}
    return InputTable(name, columns, "line", np.array(line_numbers, np.int64))


def _build_table(
    name: str, data: bytearray, tag: str, parse_record: Callable[[str], Record | None], progress: Progress
) -> InputTable:
    records, line_numbers, skipped_count = [], [], 0
    for line_number, element in _iter_elements(name, data, tag, progress):
        if (record := parse_record(element)) is None:
            skipped_count += 1
        else:
            records.append(record)
            line_numbers.append(line_number)
    columns = {key: build_text_column([record[key] for record in records]) for key in (records[0] if records else ())}
    warnings = (
        (f"{name}: left out {pluralize(skipped_count, 'document')} whose DOCTYPE is not news",) if skipped_count else ()
    )
    return InputTable(name, columns, "line", np.array(line_numbers, np.int64), warnings).with_plain_text()


def _iter_elements(name: str, data: bytearray, tag: str, progress: Progress) -> Iterator[tuple[int, str]]:
    """Yield the starting line number and the content of each `tag` element in `data`."""
    line_number, counted_offset, start = 1, 0, None
    for match in re.finditer(rf"<(/?){tag}[\s>]".encode(), data, re.IGNORECASE):
        if start is not None and not match[1]:
            break
        if start is None:
            line_number += data.count(b"\n", counted_offset, match.start())
            counted_offset = start = match.start()
            if match[1]:
                raise ReadError(f"{name}, line {line_number}: </{tag}> has no <{tag}> before it")
            continue
        limits.check_size(f"{name}, line {line_number}", match.start() - start)
        progress.report(start / len(data))
        yield line_number, data[start : match.start()].decode()
        start = None
    if start is not None:
        raise ReadError(f"{name}, line {line_number}: <{tag}> is never closed")


def _extract_content(element: str, tag: str) -> str:
    if opening := re.search(rf"<{tag}(\s[^<>]*)?>", element, re.IGNORECASE):
        return re.split(rf"</{tag}\s*>", element[opening.end() :], maxsplit=1, flags=re.IGNORECASE)[0]
    return ""


def _extract_text(content: str) -> str:
    paragraphs = (_TAG.sub("", part).strip() for part in _PARAGRAPH.sub("\0", content).split("\0"))
    return unescape_entities(_TYPESETTING.sub("", "\n\n".join(filter(None, paragraphs)))).strip()


def _parse_attributes(tag: str) -> dict[str, str]:
    return {key.lower(): value for key, value in _ATTRIBUTE.findall(tag)}
