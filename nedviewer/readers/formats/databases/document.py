"""A text, HTML, XML, RTF or DOCX file as lines or as an element tree. Entities are never resolved."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from nedviewer.readers import limits
from nedviewer.readers.formats.archive import ZipArchive
from nedviewer.readers.formats.html import strip_markup
from nedviewer.support.errors import LimitError, ReadError

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

type DocumentKind = Literal["text", "markup", "RTF", "DOCX"]

RTF_MAGIC = b"{\\rtf"
DOCX_PART = re.compile(r"word/document\d*\.xml")

_DOCX_FORMATTING = re.compile(rb"<w:([pr]Pr)>(?:[^<]*+<(?!/?w:\1>))*+[^<]*+</w:\1>")
_DOCX_SEPARATORS = {"t": "", "noBreakHyphen": "-", "tab": "\t", "br": " ", "cr": " "}
_RTF_PICTURE = re.compile(r"\{\\pict\b(?:[^{}]++|\{[^{}]*+\})*+\}")
# The first 48 characters stay: they may end a control word, or be the fallback of a Unicode escape.
_RTF_TEXT_RUN = re.compile(r'(?<=[\\{}\r\n])([^\\{}\r\n"]{48})([^\\{}\r\n]{16,})')
_RTF_HYPERLINK = re.compile(r'\("((?:https?|mailto|javascript):[^"]{0,2000})"\)')


@dataclass(frozen=True)
class Document:
    """`text` is the source of a text or markup file, and otherwise has a line for each paragraph.

    `urls` maps a line's index to the target of its first hyperlink.
    """

    name: str
    kind: DocumentKind
    text: str
    urls: dict[int, str] = field(default_factory=dict)

    @cached_property
    def lines(self) -> list[str]:
        """The lines of `text`, with whitespace collapsed."""
        _check_node_count(self.name, self.text.count("\n"))
        lines = self.text.split("\n")
        limits.check_size(self.name, max(map(len, lines)), "one paragraph", limits.MAX_STORY_BYTES)
        return [" ".join(line.split()) for line in lines]

    def split_markup(self, separator: str) -> list[list[str]]:
        """Return the plain-text lines of each non-empty part between matches of the regex `separator`."""
        _check_node_count(self.name, self.text.count("<"))
        return [text.split("\n") for part in re.split(separator, self.text) if (text := strip_markup(part))]

    def parse_html(self) -> Element:
        """Return the root element of `text`, which may be several HTML pages appended to one file."""
        from lxml import etree

        data = re.sub(r"(?i)</(body|html)>", "", self.text).encode()
        _check_node_count(self.name, data.count(b"<") + data.count(b"="))
        parser = etree.HTMLParser(encoding="utf-8", no_network=True, remove_comments=True)
        root = etree.fromstring(data, parser)
        if errors := parser.error_log.filter_from_fatals():  # The parser has discarded the rest of the file.
            raise ReadError(f"{self.name}, line {errors[0].line}: is not readable HTML: {errors[0].message.strip()}")
        return etree.Element("html") if root is None else root


def parse_xml(name: str, data: bytes, encoding: str | None = None) -> Element:
    """Return the root element of `data`, from the file `name`. `encoding` overrides the XML declaration."""
    from lxml import etree

    _check_node_count(name, data.count(b"<") + data.count(b"=") + data.count(b"&"))
    parser = etree.XMLParser(encoding=encoding, resolve_entities=False, no_network=True, load_dtd=False)
    try:
        root = etree.fromstring(data.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise ReadError(f"{name}: is not well-formed XML: {' '.join(str(error.msg).split())}") from error
    if root.getroottree().docinfo.internalDTD is not None:
        raise ReadError(f"{name}: has an XML document type declaration; entities are not resolved")
    return root


def detach_elements(elements: list[Element]) -> None:
    """Remove each of `elements` from its parent, so that an unclosed article does not contain the following ones."""
    for element in reversed(elements):
        if (parent := element.getparent()) is not None:
            parent.remove(element)


def extract_lines(*elements: Element) -> list[str]:
    """Return the plain text of the HTML `elements`, a line for each paragraph."""
    from lxml import etree

    markup = (etree.tostring(element, encoding="unicode", method="html", with_tail=False) for element in elements)
    return strip_markup("<br>".join(markup)).splitlines()


def split_blocks(lines: list[str]) -> list[list[str]]:
    """Return the runs of non-empty `lines`."""
    return [block.split("\n") for block in re.split(r"\n\n+", "\n".join(lines).strip("\n")) if block]


def load_rtf(name: str, data: bytes | bytearray) -> Document:
    """Return the paragraphs of the RTF file `name`, whose content is `data`."""
    from striprtf.striprtf import remove_pict_groups, rtf_to_text

    if not data.rstrip(b"\0 \t\r\n").endswith(b"}"):
        raise ReadError(f"{name}: is an incomplete RTF document: it does not end with '}}'")
    # striprtf iterates over characters in Python, so long runs of plain text bypass it as numbered placeholders.
    text_runs: list[str] = []

    def store_text_run(match: re.Match[str]) -> str:
        text_runs.append(match[2])
        return f"{match[1]}\ue000{len(text_runs) - 1}\ue001"

    source = remove_pict_groups(data.decode("cp1252", errors="replace"))
    source = _RTF_TEXT_RUN.sub(store_text_run, _RTF_PICTURE.sub("", source))
    limits.check_size(name, len(source), "the RTF markup", limits.MAX_RTF_MARKUP_BYTES)
    _check_node_count(name, source.count("{"))
    try:
        text = rtf_to_text(source, errors="replace")
        # `pop` refuses a placeholder that the file forges with Unicode escapes in order to repeat a run.
        unused_runs = dict(enumerate(text_runs))
        text = re.sub(r"\ue000(\d{1,9})\ue001", lambda match: unused_runs.pop(int(match[1])), text)
    except (LookupError, ValueError, TypeError) as error:
        raise ReadError(f"{name}: is a corrupt RTF document") from error
    _check_node_count(name, text.count("\n"))
    urls = {index: match[1] for index, line in enumerate(text.split("\n")) if (match := _RTF_HYPERLINK.search(line))}
    return Document(name, "RTF", _RTF_HYPERLINK.sub("", text), urls)


def load_docx(archive: ZipArchive) -> Document:
    """Return the paragraphs of the DOCX file `archive`, including those in tables, without headers and footers."""
    part_name = next(filter(DOCX_PART.fullmatch, archive.sizes))
    limits.check_size(archive.name, archive.sizes[part_name], "the uncompressed DOCX document", limits.MAX_DOCX_BYTES)
    # Formatting is nine tenths of the elements.
    root = parse_xml(archive.name, _DOCX_FORMATTING.sub(b"", archive.read_member(part_name)))
    targets = {}
    if (relationships_name := part_name.replace("/", "/_rels/") + ".rels") in archive.sizes:
        relationships = parse_xml(archive.name, bytes(archive.read_member(relationships_name)))
        targets = {relationship.get("Id"): relationship.get("Target", "") for relationship in relationships}
    namespace = str(root.tag).removesuffix("document")
    separators = {namespace + tag: separator for tag, separator in _DOCX_SEPARATORS.items()}
    paragraph_tag, parts, urls, line_index = namespace + "p", [], dict[int, str](), 0
    for element in root.iter(paragraph_tag, namespace + "hyperlink", *separators):
        if (tag := str(element.tag)) == paragraph_tag:
            parts.append("\n")
            line_index += 1
        elif tag in separators:
            parts.append(separators[tag] or (element.text or "").replace("\n", " "))
        elif target := next((targets.get(value) for key, value in element.items() if key.endswith("}id")), None):
            urls.setdefault(line_index, target)
    return Document(archive.name, "DOCX", "".join(parts), urls)


def _check_node_count(name: str, node_count: int) -> None:
    if node_count > limits.MAX_DOCUMENT_NODES:
        raise LimitError(f"{name}: has more than the limit of {limits.MAX_DOCUMENT_NODES:,} lines, tags and attributes")
