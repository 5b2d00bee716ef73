"""Import and export of feed lists as OPML."""

import re
from pathlib import Path
from xml.etree import ElementTree

from nedviewer.monitor.sources import SourceList, Statuses
from nedviewer.readers import limits
from nedviewer.readers.decoding import read_bytes
from nedviewer.readers.live.status import SourceStatus
from nedviewer.readers.live.urls import find_secrets, get_host, is_url, may_be_private, parse_url, redact_secrets
from nedviewer.support.errors import InputError, ReadError
from nedviewer.support.files import atomic_output
from nedviewer.support.formatting import pluralize
from nedviewer.support.progress import Progress

_BARE_AMPERSAND = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)")
_INVALID_XML_CHARACTER = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def read_opml(path: Path) -> tuple[dict[str, str], str]:
    """Return the title of each feed in `path` by URL, and a summary for the user.

    Only HTTP and HTTPS URLs are taken, so that a list cannot name a local file.
    """
    data = read_bytes(path, Progress())
    limits.check_size(str(path), len(data), "the file", limits.MAX_FEED_BYTES)
    try:
        # Feed readers often leave the ampersands of a query unescaped. This also disables custom entities.
        root = ElementTree.fromstring(data if b"\0" in data else _BARE_AMPERSAND.sub(b"&amp;", data))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise ReadError(f"{path}: is not valid OPML: {error}") from error
    titles, skipped_count = dict[str, str](), 0
    for outline in root.iter("outline"):
        attributes = {name.lower(): value.strip() for name, value in outline.attrib.items()}
        if url := re.sub(r"^feed:(//)?", lambda match: "http://" if match[1] else "", attributes.get("xmlurl", "")):
            try:
                parse_url(url)
            except InputError:
                skipped_count += 1
                continue
            title = attributes.get("title") or attributes.get("text", "")
            # Many readers use the URL as the title of a feed that has none.
            titles.setdefault(
                url, "" if "/" in title and get_host(url) in title else redact_secrets(title, find_secrets(url))
            )
    if not titles:
        raise ReadError(f"{path}: lists no feed; expected outline elements with an http or https xmlUrl")
    skipped_text = f", and skipped {skipped_count:,} without a valid http or https URL" if skipped_count else ""
    return titles, f"Read {pluralize(len(titles), 'feed')} from {path.name}{skipped_text}."


def write_opml(path: Path, sources: SourceList, statuses: Statuses, *, include_private: bool = False) -> str:
    """Write the feeds of `sources` to `path`, at their redirect targets in `statuses`, and return a summary.

    A URL is useless without its token, so a feed that may be private is omitted whole unless `include_private`.
    """
    root = ElementTree.Element("opml", version="2.0")
    ElementTree.SubElement(ElementTree.SubElement(root, "head"), "title").text = "nedviewer sources"
    body, private_count = ElementTree.SubElement(root, "body"), 0
    for location in filter(is_url, sources.locations):
        url = statuses.get(location, SourceStatus()).redirect_url or location
        is_private = may_be_private(url) or may_be_private(location)
        private_count += is_private
        if include_private or not is_private:
            title = _INVALID_XML_CHARACTER.sub(" ", sources.get_title(location, statuses)) or get_host(url)
            ElementTree.SubElement(body, "outline", type="rss", text=title, xmlUrl=url)
    ElementTree.indent(root)
    with atomic_output(path) as temporary_path:
        if include_private:
            temporary_path.chmod(0o600)
        ElementTree.ElementTree(root).write(temporary_path, "utf-8", xml_declaration=True)
    summary = f"Wrote {pluralize(len(body), 'feed')} to {path.name}."
    if private_count and include_private:
        return f"{summary} {pluralize(private_count, 'URL')} may contain a password or token: keep it private."
    if private_count:
        summary += f" Left out {pluralize(private_count, 'feed')} whose URL may contain a password or token."
    return f"{summary} A token that looks like ordinary words is not recognised, so read the file before you share it."
