"""Europresse HTML: an `article` element for each article, or before 2015 a table cell."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import TYPE_CHECKING

from nedviewer.readers.formats.databases.article import Article, extract_date
from nedviewer.readers.formats.databases.document import Document, detach_elements, extract_lines

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_DOCUMENT_NUMBER = re.compile(r"\b[a-z]{2,12}·(\d{4})(\d\d)(\d\d)·\S+")
_ORIGIN_NOTE = re.compile(r"Cet article est paru dans|This article appeared in|Aussi paru dans")


def parse_europresse(document: Document) -> Iterator[Article]:
    """Yield the articles of `document`."""
    root = document.parse_html()
    elements = root.findall(".//article") or root.xpath("//td[span[@class='DocPublicationName']]")
    detach_elements(elements)
    return map(_parse_article, elements)


def _parse_article(element: Element) -> Article:
    elements_by_class: dict[str, list[Element]] = {}
    for descendant in element.iterfind(".//*[@class]"):
        for class_name in descendant.get("class", "").lower().split():
            elements_by_class.setdefault(class_name, []).append(descendant)

    def get_lines(*class_names: str) -> list[str]:
        candidates = (extract_lines(*elements_by_class.get(class_name, [])[:1]) for class_name in class_names)
        return next(filter(None, candidates), [])

    title = get_lines("titrearticlevisu", "titrearticle")
    body = get_lines("dococurrcontainer", "doctext")
    if not body and element.tag == "td":
        lines = extract_lines(element)
        body = lines[lines.index(title[-1]) + 1 :] if title and title[-1] in lines else lines
        body = list(takewhile(lambda line: not line.startswith("©") and not _DOCUMENT_NUMBER.search(line), body))
    # The last match: the text may cite other documents.
    numbers = list(_DOCUMENT_NUMBER.finditer(" ".join(element.itertext())))
    header = " ".join(header_part.text or "" for header_part in elements_by_class.get("docheader", []))
    header = " ".join(get_lines("docheader")) if not extract_date(header) else header
    links = (link.get("href", "") for link in element.iter("a") if _ORIGIN_NOTE.match(_get_leading_text(link)))
    return Article(
        numbers[-1][0] if numbers else "",
        header if extract_date(header) or not numbers else "-".join(numbers[-1].groups()),
        " ".join(title),
        "\n".join(line for line in body if not _ORIGIN_NOTE.match(line)),
        re.sub(r",? no\. \S+$", "", "".join(get_lines("docpublicationname")[:1])),
        next(links, ""),
    )


def _get_leading_text(element: Element) -> str:
    return next((text.strip() for text in element.itertext() if text.strip()), "")
