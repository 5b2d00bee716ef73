"""Which news database a document comes from, and its articles as a table."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from nedviewer.readers import limits
from nedviewer.readers.cells import build_text_column
from nedviewer.readers.column_names import count_recognized_names
from nedviewer.readers.decoding import SNIFF_BYTES
from nedviewer.readers.formats.databases import europresse, factiva, nexis, nexis_uni, proquest
from nedviewer.readers.formats.databases.article import Article, extract_date
from nedviewer.readers.formats.databases.document import Document, DocumentKind
from nedviewer.readers.table import InputTable
from nedviewer.support.errors import LimitError, ReadError
from nedviewer.support.formatting import format_list
from nedviewer.support.progress import Progress

DATABASE_COLUMN = "news database"

_CLOCK = re.compile(r"\d:\d\d")


class UnsupportedFormatError(ReadError):
    """The file is intact, but in no format that holds stories. In a directory or ZIP it is skipped, with a warning."""


class DatabaseFormat(NamedTuple):
    """`signature` is a regex that the text of a document of one of `kinds` contains."""

    database: str
    kinds: tuple[DocumentKind, ...]
    signature: str
    parse: Callable[[Document], Iterator[Article]]


def _match_line(pattern: str) -> str:
    return rf"(?m)^[^\S\n]*+(?:{pattern})[^\S\n]*+$"


# Both services number their documents alike, but ProQuest has a rule above the first counter.
_PROQUEST_SIGNATURE = (
    rf"(?m)\A(?:(?![^\S\n]*+(?:{nexis.COUNTER}|{proquest.RULE})[^\S\n]*+$).*+\n)*+{proquest.RULE}"
    r"(?s:.*?)(?:ProQuest|/docview/|^Publication info:|^Full text:)"
)

# The first match wins.
FORMATS = (
    DatabaseFormat("ProQuest", ("text",), _PROQUEST_SIGNATURE, proquest.parse_proquest),
    DatabaseFormat("LexisNexis", ("text", "RTF", "DOCX"), _match_line(nexis.COUNTER), nexis.parse_nexis),
    DatabaseFormat("LexisNexis", ("markup",), rf"<DOCFULL>|>{nexis.COUNTER}</SPAN>", nexis.parse_nexis),
    DatabaseFormat("Nexis Uni", ("RTF", "DOCX"), _match_line(nexis_uni.END_MARKER), nexis_uni.parse_nexis_uni),
    DatabaseFormat("Factiva", ("RTF", "DOCX"), _match_line(factiva.END_MARKER), factiva.parse_factiva_rtf),
    DatabaseFormat("Factiva", ("markup",), r"""class=["']article [\w-]{0,8}Article""", factiva.parse_factiva_html),
    DatabaseFormat("Factiva", ("markup",), r"<ppsarticle[\s>]", factiva.parse_factiva_xml),
    DatabaseFormat("Europresse", ("markup",), r"""class=["']DocPublicationName""", europresse.parse_europresse),
)
_DESCRIPTIONS: dict[DocumentKind, str] = {
    "text": "plain text, but not",
    "markup": "HTML or XML, but not RSS, Atom, TDT, Reuters-21578 or",
    "RTF": "an RTF document, but not",
    "DOCX": "a Word document (DOCX), but not",
}


def find_database_format(kind: DocumentKind, text: str) -> DatabaseFormat | None:
    """Return the format of a document of `kind` that contains `text`, or None if there is none."""
    return next((row for row in FORMATS if kind in row.kinds and re.search(row.signature, text)), None)


def is_text_download(data: bytes | bytearray) -> bool:
    """Return whether `data`, in any encoding, starts a text download, and not a table whose cells hold downloads."""
    head = data[:SNIFF_BYTES].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    text = head.replace(b"\r", b"\n").decode(errors="replace")
    has_header = count_recognized_names(re.split(r"[,;\t|]", text[:2048].partition("\n")[0])) > 0
    return not has_header and find_database_format("text", text) is not None


def read_document(document: Document, progress: Progress) -> InputTable:
    """Return a row for each article of `document`. `progress` is polled for cancellation."""
    name, articles = document.name, list[Article]()
    database_format = find_database_format(document.kind, document.text)
    for article in database_format.parse(document) if database_format else ():
        progress.raise_if_cancelled()
        articles.append(article)
        if len(articles) > limits.MAX_DOCUMENT_ARTICLES:
            raise LimitError(f"{name}: has more than the limit of {limits.MAX_DOCUMENT_ARTICLES:,} articles")
    if database_format is None or not any(article.time or article.source for article in articles):
        databases = ", ".join(dict.fromkeys(row.database for row in FORMATS if document.kind in row.kinds))
        raise UnsupportedFormatError(
            f"{name}: is {_DESCRIPTIONS[document.kind]} a download of articles from a news database ({databases})"
        )
    columns = dict(zip(Article._fields, map(build_text_column, zip(*articles, strict=True)), strict=True))
    columns[DATABASE_COLUMN] = build_text_column([database_format.database] * len(articles))
    return convert_date_lines(InputTable.from_columns(name, columns, "article").with_plain_text())


def convert_date_lines(table: InputTable) -> InputTable:
    """Return `table` with only the dates in its `time` column, and a warning that lists the lines that have none."""
    lines = table.get_text("time").to_pylist()
    dates = {line: extract_date(line) for line in dict.fromkeys(lines)}
    table = replace(table, columns={**table.columns, "time": build_text_column([dates[line] for line in lines])})
    for part, unreadable_lines in {
        "date": [line for line, date in dates.items() if line.strip() and not date],
        "time of day": [line for line, date in dates.items() if date and _CLOCK.search(line) and ":" not in date],
    }.items():
        if unreadable_lines:
            examples = format_list([line[:60] for line in unreadable_lines])
            table = table.with_warning(f"{table.name}: cannot read the {part} in {examples}")
    return table
