"""LexisNexis TXT, HTML and RTF: a counter, the source, the date, the headline, fields, the body, more fields."""

import re
from collections.abc import Iterator
from itertools import pairwise

from nedviewer.readers.formats.databases.article import COPYRIGHT, Article, is_date_line
from nedviewer.readers.formats.databases.document import Document, split_blocks

COUNTER = (
    r"(?:FOCUS - )?(?:\d+ (?:of|de|van|von|di) \d+ DO[CK]UMENT(?:S|EN|E|OS|I)?"
    r"|Do[ck]umento? \d+ (?:von|de|sur|van|di) \d+)"
)

_COUNTER = re.compile(COUNTER)
_FIELD = re.compile(r"([A-ZÀ-Ý][A-ZÀ-Ý -]{1,24}):\s*(.*)", re.DOTALL)
# English, German, French, Dutch, Spanish and Italian.
_LENGTH_LABELS = {"LENGTH", "LÄNGE", "LONGUEUR", "LENGTE", "LONGITUD", "EXTENSIÓN", "LUNGHEZZA"}
_TITLE_LABELS = {"HEADLINE", "ÜBERSCHRIFT", "TITRE", "TITULAR", "TITOLO"}
_BODY_LABELS = {"BODY", "TEXT", "TEXTE", "TEXTE-ARTICLE"}
_SUMMARY_LABELS = {"HIGHLIGHT", "ABSTRACT", "ENCART"}
_HEADER_LABELS = {
    *("BYLINE", "SECTION", "DATELINE", "SOURCE", "SERIES", "NAME", "DISTRIBUTION", "AUTOR", "RUBRIK", "QUELLE"),
    *("AUTEUR", "RUBRIQUE", "ORIGINE-DEPECHE", "SECTIE", "SECCIÓN", "AUTORE", "SEZIONE"),
    *(_LENGTH_LABELS | _TITLE_LABELS | _SUMMARY_LABELS),
}
_CAPTION_LABELS = {"GRAPHIC", "GRAFIK", "GRAPHIQUE"}
_FOOTER_LABELS = {
    *("LOAD-DATE", "LANGUAGE", "PUBLICATION-TYPE", "DOCUMENT-TYPE", "JOURNAL-CODE", "SPRACHE", "ZEITUNGS-CODE"),
    *("DATE-CHARGEMENT", "LANGUE", "TYPE-PUBLICATION", "TAAL", "IDIOMA", "FECHA-CARGA", "LINGUA"),
}
# These also start paragraphs of a body, so they are fields only directly above the footer.
_AMBIGUOUS_FOOTER_LABELS = {
    *("UPDATE", "URL", "NOTES", "TYPE", "SUBJECT", "PERSON", "COMPANY", "ORGANIZATION", "GEOGRAPHIC", "INDUSTRY"),
    *("COUNTRY", "STATE", "CITY", "TICKER", "CORRECTION", "CORRECTION-DATE", "SUJET", "SOCIETE"),
}
_MAX_HEADER_BLOCKS = 12
_MAX_FOOTER_FIELD_LENGTH = 80


def parse_nexis(document: Document) -> Iterator[Article]:
    """Yield the articles of `document`."""
    blocks = document.split_markup(r"(?i)</div>") if document.kind == "markup" else split_blocks(document.lines)
    starts = [index for index, block in enumerate(blocks) if _COUNTER.fullmatch(block[0])]
    line_separator = " " if document.kind == "text" else "\n"  # Only TXT wraps its paragraphs.
    for start, stop in pairwise([*starts, len(blocks)]):
        yield _parse_article(list(filter(None, [blocks[start][1:], *blocks[start + 1 : stop]])), line_separator)


def _parse_article(blocks: list[list[str]], line_separator: str) -> Article:
    source, time, blocks = _split_masthead(blocks)
    paragraphs = [line_separator.join(block) for block in blocks]
    matches = [_FIELD.match(paragraph) for paragraph in paragraphs]
    labels = [match[1] if match else "" for match in matches]
    body_start = _find_body_start(labels)
    body_stop = _find_body_stop(labels, paragraphs, body_start)
    fields = {match[1]: match[2] for match in matches[:body_start] + matches[body_stop:] if match}
    title = _get_field(fields, _TITLE_LABELS)
    if not title and body_start and labels[0] not in _HEADER_LABELS:
        title = paragraphs[0]
    body = paragraphs[body_start:body_stop]
    if body and labels[body_start] in _BODY_LABELS:
        body[0] = body[0].partition(":")[2]
    text = "\n".join(body).strip() or _get_field(fields, _SUMMARY_LABELS)
    return Article("", time, " ".join(title.split()), text, source, fields.get("URL", "").replace(" ", ""))


def _split_masthead(blocks: list[list[str]]) -> tuple[str, str, list[list[str]]]:
    """Return the source, the date line and the blocks below them. A copyright notice may precede the source."""
    source = ""
    for index, block in enumerate(blocks[:4]):
        for line in block:
            if source and is_date_line(line):
                return source, line, blocks[index + 1 :]
            if not COPYRIGHT.match(line):
                source = line
    blocks = blocks[1:] if blocks and COPYRIGHT.match(blocks[0][0]) else blocks
    has_date = len(blocks) > 1 and re.search(r"\d{4}", blocks[1][0])  # Such as "Spring 2024".
    return blocks[0][-1] if blocks else "", blocks[1][0] if has_date else "", blocks[2 if has_date else 1 :]


def _find_body_start(labels: list[str]) -> int:
    """Only known labels are fields, since a body may start with a dateline such as "NEW DELHI:"."""
    start = 1 + next((index for index, label in enumerate(labels[:_MAX_HEADER_BLOCKS]) if label in _LENGTH_LABELS), 0)
    while start < len(labels) and labels[start] in _HEADER_LABELS:
        start += 1
    return min(start, len(labels))


def _find_body_stop(labels: list[str], paragraphs: list[str], body_start: int) -> int:
    last_indices = {
        label: index
        for index, label in enumerate(labels[body_start:], body_start)
        if label in _CAPTION_LABELS or (label in _FOOTER_LABELS and len(paragraphs[index]) <= _MAX_FOOTER_FIELD_LENGTH)
    }
    stop = min(last_indices.values(), default=len(labels))
    while stop > body_start and (labels[stop - 1] in _AMBIGUOUS_FOOTER_LABELS or COPYRIGHT.match(paragraphs[stop - 1])):
        # In English downloads, which have a load date, "UPDATE:" is the author's own text.
        if labels[stop - 1] == "UPDATE" and "LOAD-DATE" in last_indices:
            break
        stop -= 1
    return stop


def _get_field(fields: dict[str, str], labels: set[str]) -> str:
    return next((value for label, value in fields.items() if label in labels), "")
