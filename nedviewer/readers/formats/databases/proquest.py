"""ProQuest text: records between rules of underscores, each a headline and then paragraphs of "Label: value"."""

import re
from collections.abc import Iterator

from nedviewer.readers.column_names import normalize_column_name
from nedviewer.readers.formats.databases.article import Article
from nedviewer.readers.formats.databases.document import Document, split_blocks
from nedviewer.readers.formats.html import unescape_entities
from nedviewer.support.errors import ReadError

RULE = r"_{40,}+"

# English, German, French, Spanish, Portuguese and Italian.
_LABEL_LISTS = {
    "text": "Full text, Volltext, Texte intégral, Texto completo, Texto integral, Testo completo",
    "abstract": "Abstract, Kurzfassung, Zusammenfassung, Résumé, Resumen, Resumo",
    "title": "Title, Titel, Titre, Título, Titolo",
    "time": "Publication date, Publikationsdatum, Veröffentlichungsdatum, Erscheinungsdatum, Date de publication, "
    "Fecha de publicación, Data de publicação, Data da publicação, Data di pubblicazione",
    "source": "Publication title, Titel der Publikation, Publikationstitel, Titre de publication, "
    "Titre de la publication, Título de publicación, Título de la publicación, Título da publicação, "
    "Titolo della pubblicazione, Titolo pubblicazione",
    "citation": "Publication info, Publikationsinfo, Informations de publication, Información de publicación",
    "id": "ProQuest document ID, ProQuest-Dokument-ID, ID de document ProQuest, ID de documento de ProQuest, "
    "ID del documento de ProQuest, ID do documento ProQuest, ID documento ProQuest",
    "url": "Document URL, Dokument-URL, URL du document, URL del documento, URL do documento",
    "index": "Subject, Business indexing term, Location, People, Company / organization, Identifier / keyword, "
    "Classification, Author, Publication year, Thema, Ort, Personen, Sujet, Lieu, Personnes, Materia, Lugar, "
    "Personas, Assunto, Local, Pessoas, Soggetto, Località, Persone",
}
_FIELD_BY_LABEL = {
    normalize_column_name(label): field for field, labels in _LABEL_LISTS.items() for label in labels.split(", ")
}
_LABEL = re.compile(r"([^:]{3,40}):")
_COUNTER = re.compile(r"Do[ck]umento? \d+ \w{2,3} \d+")
_CREDIT = re.compile(r"(CAPTION|CREDIT|Credit|Word count):")
_DOCUMENT_URL = re.compile(r"https?://\S*docview\S*")


def parse_proquest(document: Document) -> Iterator[Article]:
    """Yield the articles of `document`, without its search strategy, table of contents and contact details."""
    for record in re.split(rf"(?m)^{RULE}$", "\n".join(document.lines)):
        blocks = [block for block in split_blocks(record.split("\n")) if not _COUNTER.fullmatch(block[0])]
        fields = _parse_fields(blocks[1:])
        url = next((block[0] for block in blocks if _DOCUMENT_URL.fullmatch(block[0])), "")
        if fields.keys() - {"index"}:
            yield Article(
                fields.get("id", ""),
                fields.get("time") or fields.get("citation", "")[-100:],
                unescape_entities(" ".join(fields.get("title", " ".join(blocks[0])).split())),
                unescape_entities(_select_text(fields)),
                re.split(r" ?[;\n]", fields.get("source") or fields.get("citation", ""))[0],
                fields.get("url", url).partition("\n")[0],
            )
        elif url:
            raise ReadError(
                f"{document.name}: the ProQuest record {blocks[0][0][:60]!r} has no known field label, such as "
                "'Full text'; download it with the interface in English"
            )


def _parse_fields(blocks: list[list[str]]) -> dict[str, str]:
    """The full text extends to the next known label that does not occur again: an earlier occurrence is prose."""
    labels = [normalize_column_name(match[1]) if (match := _LABEL.match(block[0])) else "" for block in blocks]
    last_indices = {label: index for index, label in enumerate(labels) if label in _FIELD_BY_LABEL}
    lines_by_field: dict[str, list[str]] = {}
    field = ""
    for index, (label, block) in enumerate(zip(labels, blocks, strict=True)):
        is_prose = field == "text" and (last_indices.get(label) != index or _FIELD_BY_LABEL[label] == "text")
        if is_prose:
            lines_by_field[field] += block
        elif field := _FIELD_BY_LABEL.get(label, ""):
            lines_by_field[field] = [block[0].partition(":")[2].strip(), *block[1:]]
    return {field: "\n".join(lines).strip() for field, lines in lines_by_field.items()}


def _select_text(fields: dict[str, str]) -> str:
    for field in ("text", "abstract"):
        text = "\n".join(line for line in fields.get(field, "").split("\n") if not _CREDIT.match(line))
        if text and not re.fullmatch(r"(?i)(none|not) available\.?|nicht verfügbar\.?|no[n]? disponible\.?", text):
            return text
    return ""
