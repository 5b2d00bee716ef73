"""Nexis Uni DOCX and RTF: the headline, the source, the date, fields, "Body", the text, fields, "End of Document"."""

import re
from collections.abc import Iterator

from nedviewer.readers.formats.databases.article import COPYRIGHT, Article, is_date_line
from nedviewer.readers.formats.databases.document import Document

END_MARKER = r"End of Document|Ende des Dokuments|Fin du document|Fin del documento|Einde van (?:het )?document"

_END_MARKER = re.compile(END_MARKER)
_BODY_HEADINGS = {"Body", "Text", "Texte", "Corps", "Cuerpo", "Tekst"}
_FIELD = re.compile(r"(Section|Length|Byline|Dateline|Highlight|Rubrik|Länge|Autor|Rubrique|Longueur|Auteur) ?:")
_FOOTER = re.compile(r"(Graphic|Grafik|Graphique|Classification|Klassifizierung)$|(Load-Date|Date de chargement) ?:")
_MAX_TITLE_LINES = 2
_MAX_MASTHEAD_LINES = 8


def parse_nexis_uni(document: Document) -> Iterator[Article]:
    """Yield the articles of `document`. A cover page may precede any of them."""
    lines: list[str] = []
    urls: list[str] = []
    for index, line in enumerate(document.lines):
        if _END_MARKER.fullmatch(line):
            if lines:
                yield _parse_article(lines, urls)
            lines, urls = [], []
        elif line:
            lines.append(line)
            urls.append(document.urls.get(index, ""))
    if _BODY_HEADINGS.intersection(lines):
        yield _parse_article(lines, urls)


def _parse_article(lines: list[str], urls: list[str]) -> Article:
    heading_index = next((index for index, line in enumerate(lines) if line in _BODY_HEADINGS), len(lines))
    header_stop = next(
        (index for index, line in enumerate(lines[:heading_index]) if index > 1 and _is_field(line)), heading_index
    )
    date_index = next(
        (index for index in range(header_stop)[::-1][:_MAX_MASTHEAD_LINES] if is_date_line(lines[index])), None
    )
    if date_index is None:
        has_date = re.search(r"\d{4}", lines[header_stop - 1])  # Such as "Spring 2024".
        date_index = header_stop - 1 if has_date and header_stop else header_stop
    title_stop = max(date_index - 1, min(date_index, 1))
    title_start = 0 if title_stop <= _MAX_TITLE_LINES else title_stop - 1
    body = lines[heading_index + 1 :]
    if heading_index == len(lines):
        body = [line for line in lines[date_index + 1 :] if not _is_field(line)]
    footer_indices = {match[0]: index for index, line in enumerate(body) if (match := _FOOTER.match(line))}
    return Article(
        time="".join(lines[date_index:header_stop][:1]),
        title=" ".join(lines[title_start:title_stop]),
        text="\n".join(body[: min(footer_indices.values(), default=len(body))]),
        source="".join(lines[title_stop:date_index]),
        url=urls[title_start],
    )


def _is_field(line: str) -> bool:
    return bool(_FIELD.match(line) or COPYRIGHT.match(line))
