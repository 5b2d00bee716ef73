"""Factiva HTML, RTF and XML. HTML and RTF have a plain layout, and an indexed one with field codes such as HD."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import TYPE_CHECKING

from nedviewer.readers.formats.databases.article import COPYRIGHT, Article, is_date_line
from nedviewer.readers.formats.databases.document import (
    Document,
    detach_elements,
    extract_lines,
    parse_xml,
    split_blocks,
)

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

# "Document", in the language of the interface, and the accession number.
END_MARKER = r"(?:AN ?[|\t] ?)?[^\W\d]{2,12} ([A-Za-z0-9]{8}(?:19|20)\d{6}[A-Za-z0-9]{9}) ?\|?"

_END_MARKER = re.compile(END_MARKER)
_URL = "https://global.factiva.com/redir/default.aspx?P=sa&an={}&cat=a&ep=ASE"
_ARTICLE_CLASS = re.compile(r"article [\w-]*Article")
_WORD_COUNT = re.compile(r"\d[\d,. ]{0,8}[^\W\d]{1,12}")
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d\b.{0,12}")
_FIELD_CODE = re.compile(r"([A-Z]{2,3}) ?\|(.*)")


def parse_factiva_html(document: Document) -> Iterator[Article]:
    """Yield the articles of `document`."""
    divisions = document.parse_html().iter("div")
    elements = [element for element in divisions if _ARTICLE_CLASS.fullmatch(element.get("class", ""))]
    detach_elements(elements)
    return map(_parse_html_article, elements)


def parse_factiva_rtf(document: Document) -> Iterator[Article]:
    """Yield the articles of `document`, without the search summary at its end."""
    lines = document.lines
    stops = [index + 1 for index, line in enumerate(lines) if _END_MARKER.fullmatch(line)]
    for start, stop in pairwise([0, *stops]):
        yield _parse_rtf_article(lines[start:stop])
    if stops and _find_date_index(lines[stops[-1] :]) is not None:
        yield _parse_rtf_article([*lines[stops[-1] :], ""])


def parse_factiva_xml(document: Document) -> Iterator[Article]:
    """Yield the articles of `document`."""
    elements = parse_xml(document.name, document.text.encode(), "utf-8").findall(".//{*}ppsarticle/{*}article")
    detach_elements(elements)
    for element in elements:
        yield _create_article(
            _get_xml_text(element, "accessionNo"),
            _get_xml_text(element, "publicationDate"),
            _get_xml_text(element, "headline").split("\n"),
            [_get_xml_text(element, "leadParagraph"), _get_xml_text(element, "tailParagraphs")],
            _get_xml_text(element, "sourceName"),
        )


def _get_xml_text(article: Element, tag: str) -> str:
    paragraphs = article.findall(f"{{*}}{tag}/{{*}}paragraph") or article.findall(f"{{*}}{tag}")
    return "\n".join(" ".join("".join(paragraph.itertext()).split()) for paragraph in paragraphs)


def _parse_html_article(element: Element) -> Article:
    if code_cells := element.xpath("(table|table/tbody)/tr/td[@class='index']"):
        return _convert_fields(
            {"".join(cell.itertext()).strip(): extract_lines(*cell.itersiblings()) for cell in code_cells}
        )
    header = [" ".join("".join(child.itertext()).split()) for child in element.iterchildren("div")]
    time, source = _parse_header(header, _find_date_index(header))
    return _create_article(
        _find_accession_number(extract_lines(*element.findall("p")[-3:])),
        time,
        extract_lines(*element.xpath("(div[@id='hd']|div/*[contains(@class, 'Headline')])[1]")),
        extract_lines(*element.xpath("*[contains(@class, 'articleParagraph')]|pre")),
        source,
    )


def _parse_rtf_article(lines: list[str]) -> Article:
    if any(line.startswith(("PD|", "PD |")) for line in lines):
        fields, code = defaultdict(list), ""
        for line in lines:
            if match := _FIELD_CODE.match(line):
                code, line = match.groups()
            fields[code].append(line.strip("| "))
        return _convert_fields(fields)
    accession_number, date_index = _find_accession_number(lines[-1:]), _find_date_index(lines)
    if date_index is None:
        return _create_article(accession_number, "", [], lines[:-1], "")
    time, source = _parse_header(lines, date_index)
    # The headline ends the block above the byline and the word count. A section name may start that block.
    leading_blocks = split_blocks(lines[:date_index])
    title = leading_blocks[-2][-1:] if len(leading_blocks) > 1 else leading_blocks[0][:-1][:1]
    header, *body_blocks = split_blocks(lines[date_index:-1]) or [[]]
    body = [line for block in body_blocks for line in block if not re.fullmatch(r"Released: \S+", line)]
    if body and any(COPYRIGHT.search(line) and body[-1].rstrip(".") in line for line in header):
        body.pop()  # The publisher's name.
    return _create_article(accession_number, time, title, body, source)


def _find_date_index(lines: list[str]) -> int | None:
    """The date follows the word count."""
    candidates = (index for index in range(1, len(lines)) if _WORD_COUNT.fullmatch(lines[index - 1]))
    return next((index for index in candidates if re.search(r"\d{4}", lines[index][:40])), None)


def _parse_header(lines: list[str], date_index: int | None) -> tuple[str, str]:
    """Return the date with its optional time of day, and the source, which follows them."""
    if date_index is None:
        date_index = next((index for index in reversed(range(len(lines))) if is_date_line(lines[index])), len(lines))
    date, second_line, third_line = [*lines[date_index : date_index + 3], "", "", ""][:3]
    return (f"{date} {second_line}", third_line) if _TIME_OF_DAY.fullmatch(second_line) else (date, second_line)


def _convert_fields(fields: Mapping[str, list[str]]) -> Article:
    return _create_article(
        _find_accession_number(fields.get("AN", [])),
        " ".join([*fields.get("PD", []), *fields.get("ET", [])]),
        fields.get("HD", []),
        [*fields.get("LP", []), *fields.get("TD", [])],
        " ".join(fields.get("SN", [])).strip(),
    )


def _find_accession_number(lines: list[str]) -> str:
    return next((match[1] for line in lines if (match := _END_MARKER.fullmatch(line))), "")


def _create_article(accession_number: str, time: str, title: list[str], body: list[str], source: str) -> Article:
    url = _URL.format(accession_number) if accession_number else ""
    return Article(accession_number, time, " ".join(title).strip(), "\n".join(filter(None, body)), source, url)
